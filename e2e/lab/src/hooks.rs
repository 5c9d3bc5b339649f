//! Users' own services: Python scripts, and the PostgreSQL that one of them manages.

use std::{fs, os::unix::fs::MetadataExt, process::Command};

use anyhow::{Result, ensure};

use crate::{Process, Scratch, free_port, install, process::random_word};

/// A running script, which was told where to listen in `$LISTEN`.
pub struct Script {
    /// Its process.
    pub process: Process,
    /// Its address.
    pub url: String,
    _scratch: Scratch,
}

impl Script {
    /// Starts one with this source, at this port.
    pub fn start(source: &str, port: u16, environment: &[(&str, &str)]) -> Result<Self> {
        let (scratch, mut command) = (Scratch::new()?, Command::new(install::python()?.join("python")));
        command
            .arg(scratch.write("script.py", source)?)
            .env("LISTEN", format!("127.0.0.1:{port}"))
            .envs(environment.iter().copied());
        let mut process = Process::spawn(&mut command, scratch.path().join("script.log"))?;
        process.await_port(port)?;
        Ok(Self { process, url: format!("http://127.0.0.1:{port}"), _scratch: scratch })
    }
}

/// A running PostgreSQL.
pub struct Postgres {
    /// An administrator's connection string.
    pub url: String,
    _process: Process,
    _scratch: Scratch,
}

impl Postgres {
    /// Starts it.
    pub fn start() -> Result<Self> {
        let (scratch, port, password, programs) = (Scratch::new()?, free_port()?, random_word(), install::python()?);
        let (data, is_root) = (scratch.path().join("data"), fs::metadata(scratch.path())?.uid() == 0);
        let program = |name: &str| {
            // It refuses to run as root. In a user namespace of its own it has another id, and can still read its files.
            let mut command = Command::new(if is_root { "unshare".into() } else { programs.join(name) });
            if is_root {
                command.args(["--map-user=1000", "--map-group=1000"]).arg(programs.join(name));
            }
            command.arg("-D").arg(&data);
            command
        };
        let file = format!("--pwfile={}", scratch.write("password", &password)?);
        let made = program("initdb")
            .args(["--username=admin", "--auth=scram-sha-256", "--no-locale", "--encoding=UTF8", "--no-sync", &file])
            .output()?;
        ensure!(made.status.success(), "initdb failed: {}", String::from_utf8_lossy(&made.stderr));

        let options = ["-F", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()];
        let mut process = Process::spawn(program("postgres").args(options), scratch.path().join("postgres.log"))?;
        let url = format!("postgresql://admin:{password}@127.0.0.1:{port}/postgres");
        process.await_ready(|| Self::query(&url, "SELECT 1").map(drop))?;
        Ok(Self { url, _process: process, _scratch: scratch })
    }

    /// Runs a statement as the administrator.
    pub fn execute(&self, statement: &str) -> Result<()> {
        Self::query(&self.url, statement).map(drop)
    }

    /// What a statement gives to whoever this connection string is of.
    pub fn query(url: &str, statement: &str) -> Result<String> {
        let output = Command::new(install::python()?.join("psql")).args([url, "-XAtc", statement]).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim().into())
    }
}
