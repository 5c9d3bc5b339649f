//! Processes and folders that go when their owner does.
//!
//! Destructors do not run after Ctrl-C, `kill -9` or the end of a test binary. So each has a guardian: a shell
//! that waits on a pipe from us, and cleans up when the pipe closes, which the kernel sees to.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::Write,
    net::{Ipv4Addr, TcpListener, TcpStream},
    os::unix::{fs::DirBuilderExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use anyhow::{Context, Result, bail};

use crate::{PATIENCE, within};

struct Guardian(Child);

impl Guardian {
    fn new(cleanup: &str, argument: impl AsRef<OsStr>) -> Result<Self> {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read _ || {{ {cleanup}; }}"), "fairlead-lab-guardian"]).arg(argument);
        Ok(Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?))
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        // A line dismisses it: its ward has been cleaned up in the ordinary way.
        let _ = self.0.stdin.take().map(|mut pipe| writeln!(pipe));
        let _ = self.0.wait();
    }
}

/// A running program, whose output goes to a file.
pub struct Process {
    child: Child,
    command: Command,
    pub(crate) log: PathBuf,
    _guardian: Guardian,
}

impl Process {
    /// Takes `command`, and starts it in a process group of its own, appending its output to `log`.
    pub fn spawn(command: &mut Command, log: PathBuf) -> Result<Self> {
        let file = File::options().create(true).append(true).open(&log)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).process_group(0);
        let child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let guardian = Guardian::new(r#"kill -s KILL -- "-$1""#, child.id().to_string())?;
        let command = std::mem::replace(command, Command::new(""));
        Ok(Self { child, command, log, _guardian: guardian })
    }

    /// Starts it again, as it was started, once it has ended.
    pub fn revive(&mut self) -> Result<()> {
        *self = Self::spawn(&mut self.command, self.log.clone())?;
        Ok(())
    }

    /// Waits until `check` succeeds, and gives up at once if the program ends.
    pub fn await_ready(&mut self, mut check: impl FnMut() -> Result<()>) -> Result<()> {
        // Keycloak's start is all computing, and gets only its share of two cores beside the running tests.
        let ended = within(PATIENCE * 3, || match self.child.try_wait()? {
            None => check().map(|()| None),
            ended => Ok(ended),
        });
        match ended.with_context(|| format!("not ready in time:\n{}", self.log_tail()))? {
            Some(status) => bail!("ended with {status}:\n{}", self.log_tail()),
            None => Ok(()),
        }
    }

    /// The same, until it listens on this port of loopback.
    pub(crate) fn await_port(&mut self, port: u16) -> Result<()> {
        self.await_ready(|| Ok(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).map(drop)?))
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// All that it has printed.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// The last of that.
    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<&str> = log.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }

    /// Sends a signal such as `TERM` to its whole group.
    pub fn signal(&mut self, signal: &str) -> Result<()> {
        if self.child.try_wait()?.is_none() {
            Command::new("sh").args(["-c", &format!("kill -s {signal} -- -{}", self.id())]).status()?;
        }
        Ok(())
    }

    /// The same, and waits for it to end.
    pub fn stop(&mut self, signal: &str) -> Result<ExitStatus> {
        self.signal(signal)?;
        Ok(self.child.wait()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.stop("KILL");
    }
}

/// A temporary folder that only this user can read.
pub struct Scratch {
    path: PathBuf,
    _guardian: Guardian,
}

impl Scratch {
    /// Makes a new one.
    pub fn new() -> Result<Self> {
        let path = std::env::temp_dir().join(format!("fairlead-lab-{}", random_word()));
        fs::DirBuilder::new().mode(0o700).create(&path)?;
        // The pause lets the other guardians end the processes that write here.
        Ok(Self { _guardian: Guardian::new(r#"sleep 1; rm -rf "$1""#, &path)?, path })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file into it, and gives that file's path.
    pub fn write(&self, name: &str, contents: &str) -> Result<String> {
        fs::write(self.path.join(name), contents)?;
        Ok(self.path.join(name).display().to_string())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// A loopback port that nothing listens on. It lies below the range that outgoing connections are given, so
/// none of them can take it before the server starts.
pub fn free_port() -> Result<u16> {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let candidate =
        || u16::try_from(10_000 + (std::process::id() % 40 * 500 + NEXT.fetch_add(1, Relaxed)) % 20_000).ok();
    let is_free = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
    std::iter::from_fn(candidate).take(20_000).find(is_free).context("no free port")
}

/// Letters and digits that nobody can guess.
pub(crate) fn random_word() -> String {
    use rand::distr::{Alphanumeric, SampleString};
    Alphanumeric.sample_string(&mut rand::rng(), 20)
}
