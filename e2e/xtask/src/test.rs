//! `cargo xtask test`

use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use fairlead_lab::{checkout, install};

use crate::cargo;

const SOAK: &str = "in_a_soak";

pub fn run(filter: Option<&str>, full: bool) -> Result<()> {
    // Installed here, where the progress shows, and beside Clippy, since it mostly waits.
    let installation = std::thread::spawn(install::everything);
    if filter.is_none() {
        lint()?;
    }
    installation.join().map_err(|_| anyhow!("the installation has panicked"))??;
    let tests = |threads: &str| {
        let mut tests = cargo();
        tests.args(["test", "--workspace", "--locked", "--no-fail-fast", "--", "--test-threads", threads]);
        // A failure shows its line and the operator's log, which backtraces would bury.
        tests.env("RUST_BACKTRACE", "0");
        tests
    };
    // The end-to-end tests mostly wait, and each thread has a control plane of its own.
    if !full {
        return succeed(tests("4").args(filter));
    }
    let everything = [("FAIRLEAD_FULL", "1"), ("PROPTEST_CASES", "2000")];
    if filter.is_some() {
        return succeed(tests("6").envs(everything).arg("--include-ignored").args(filter));
    }
    succeed(tests("6").envs(everything).args(["--include-ignored", "--skip", SOAK]))?;
    succeed(tests("4").env("FAIRLEAD_POSTGRES", "1").arg("keycloak::"))?;
    succeed(tests("6").envs(everything).args(["--ignored", SOAK]))
}

fn lint() -> Result<()> {
    succeed(cargo().args(["fmt", "--all", "--check"]))?;
    succeed(cargo().args(["clippy", "--workspace", "--all-targets", "--locked", "--", "--deny=warnings"]))?;
    succeed(install::cargo_deny()?.args(["--locked", "check", "licenses", "bans"]).current_dir(checkout(".")))?;
    for (program, arguments) in [("ruff", &["format", "--check"][..]), ("ruff", &["check"]), ("mypy", &[])] {
        succeed(Command::new(install::python()?.join(program)).args(arguments).current_dir(checkout(".")))?;
    }
    succeed(install::tool("actionlint")?.arg(checkout(".github/workflows/ci.yaml")))
}

fn succeed(command: &mut Command) -> Result<()> {
    ensure!(command.status()?.success(), "failed: {command:?}");
    Ok(())
}
