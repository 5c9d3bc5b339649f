//! Commands for people who work on Fairlead: `cargo xtask --help`.

mod bench;
mod demo;
mod dist;
mod stage;
mod test;

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use fairlead_lab::{Keycloak, Scratch, checkout, generated, install};
use serde_json::{Value, json};

/// Commands for people who work on Fairlead.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the main job on this machine, against real servers
    Demo(Binary),
    /// Keep the servers and the operator up, until Ctrl-C
    Lab,
    /// Keep Keycloak and the simulated AWS up, with connections to them in kubectl's cluster, until Ctrl-C
    Providers,
    /// Build the release archive and the packaged chart into target/dist
    Dist,
    /// Run all that CI runs: format, Clippy, ruff, mypy, actionlint, cargo-deny, and the tests with a sample of the faults
    Test {
        /// Run only the tests whose names contain this, and no other check
        filter: Option<String>,
        /// Run every fault, the slow tests, the Keycloak tests on PostgreSQL, and the soak
        #[arg(long)]
        full: bool,
    },
    /// Rewrite the generated files
    Generate {
        /// Also ask a real Keycloak what a new realm has, which imports leave out
        #[arg(long)]
        built_in: bool,
    },
    /// Measure what docs/performance.md shows, which takes over an hour
    Bench {
        #[command(flatten)]
        binary: Binary,
        #[command(flatten)]
        options: bench::Options,
    },
}

#[derive(clap::Args)]
struct Binary {
    /// Use this binary, such as an installed one, and build none
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

impl Binary {
    fn or_build(self, profile: &str) -> Result<PathBuf> {
        self.binary.map_or_else(|| build(profile), |path| Ok(std::path::absolute(path)?))
    }
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Demo(binary) => demo::run(&binary.or_build("dev")?),
        Task::Providers => demo::keep_providers_up(),
        Task::Dist => dist::run(&build("release")?),
        Task::Lab => demo::keep_up(&build("dev")?),
        Task::Test { filter, full } => test::run(filter.as_deref(), full),
        Task::Generate { built_in } => generate(built_in),
        Task::Bench { binary, options } => bench::run(&binary.or_build("release")?, &options),
    }
}

fn generate(built_in: bool) -> Result<()> {
    if built_in {
        let admin = &Keycloak::start()?.admin;
        admin.send("POST", "", &json!({"realm": "new", "enabled": true}))?;
        let export =
            admin.send("POST", "/new/partial-export?exportClients=true&exportGroupsAndRoles=true", &Value::Null)?;
        // If xtask itself linked the provider, nothing else could start until that was compiled.
        let scratch = Scratch::new()?;
        let mut digests = cargo();
        digests.args(["run", "--example=built_in", &scratch.write("export.json", &export.to_string())?]);
        fs::write(checkout("providers/keycloak/src/built_in.json"), install::output(&mut digests)?)?;
    }
    let files = generated::files(&build("dev")?)?;
    for folder in generated::FOLDERS.map(checkout).iter().filter(|folder| folder.exists()) {
        fs::remove_dir_all(folder)?;
    }
    let write = |(path, text): generated::File| {
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        anyhow::Ok(fs::write(path, text)?)
    };
    files.into_iter().try_for_each(write)?;
    write(generated::plain_manifest()?)
}

/// Builds the operator, and gives the path of the binary.
fn build(profile: &str) -> Result<PathBuf> {
    let mut build = cargo();
    build.args([
        "build",
        // A release has the features that `cargo install` gives it. Otherwise all that the tests have built is used.
        if profile == "release" { "--package=fairlead" } else { "--workspace" },
        "--bin=fairlead",
        "--message-format=json-render-diagnostics",
        "--profile",
        profile,
    ]);
    let output = build.stderr(std::process::Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the operator does not build");
    let mut messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    messages.find_map(|message| message["executable"].as_str().map(PathBuf::from)).context("cargo built no binary")
}

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // Build scripts watch the variables that `cargo run` sets for us, and would run again and again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|start| name.to_string_lossy().starts_with(start)) {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(checkout("."));
    cargo
}
