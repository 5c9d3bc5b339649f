//! The real `fairlead` binary, seen from outside.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use crate::{Process, free_port};

/// A running operator.
pub struct Operator {
    /// Its process.
    pub process: Process,
    /// Where its health endpoints are.
    pub url: String,
}

impl Operator {
    /// What `fairlead crds` prints.
    pub fn definitions(binary: &Path) -> Result<String> {
        let output = Command::new(binary).arg("crds").output()?;
        ensure!(output.status.success(), "fairlead crds failed");
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Starts it, and waits until it is ready.
    pub fn start(binary: &Path, kubeconfig: &str, log_level: &str, log: PathBuf) -> Result<Self> {
        let address = format!("127.0.0.1:{}", free_port()?);
        let mut command = Command::new(binary);
        command.args(["run", "--kubeconfig", kubeconfig, "--listen", &address, "--log-level", log_level]);
        command.env_clear().envs(crate::aws::offline()?);
        let (mut process, url) = (Process::spawn(&mut command, log)?, format!("http://{address}"));
        let http = reqwest::blocking::Client::new();
        process.await_ready(|| Ok(http.get(format!("{url}/readyz")).send()?.error_for_status().map(drop)?))?;
        Ok(Self { process, url })
    }

    /// The most memory that it has held, in MiB. Linux only.
    pub fn peak_memory(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }

    /// The processor time that it has used. Linux only.
    pub fn cpu_time(&self) -> Result<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.id()))?;
        let ticks: Result<u64, _> = stat.split(' ').skip(13).take(2).map(str::parse::<u64>).sum();
        Ok(Duration::from_millis(ticks? * 10))
    }
}
