//! The `fairlead` binary: registers the providers, and has one module for each command.
//!
//! The commands that take files share one road: `manifests` reads them, `review` holds them against the `schema` and
//! the operator's own checks, and what is wrong comes out as `findings`.

mod access;
mod commands;
mod kinds;
mod logging;
mod manifests;
mod providers;
mod review;
mod schema;
mod spelling;
mod terminal;
mod yaml;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    access::Access,
    commands::{crds, import, plan, reconcile, render, rights, run, status, validate},
};

/// Keeps things behind imperative APIs equal to Kubernetes resources.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  fairlead plan -f manifests/")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    access: Access,
}

#[derive(Subcommand)]
enum Command {
    /// Run the operator
    #[command(
        after_help = "Replicas elect a leader by a Lease in --namespace, which is fairlead-system by default.\n\n\
                            Example:\n  fairlead run --context kind-dev --listen 127.0.0.1:8080"
    )]
    Run(run::Options),
    /// Print the CustomResourceDefinitions
    #[command(after_help = "Example:\n  fairlead crds | kubectl apply --server-side -f -")]
    Crds(crds::Options),
    /// Print the RBAC rules that the operator needs in all namespaces, or what a Blueprint needs
    #[command(after_help = "Examples:\n  fairlead rights --providers keycloak\n  fairlead rights -f blueprint.yaml")]
    Rights(rights::Options),
    /// Check manifests, without a cluster or a provider
    #[command(after_help = "Example:\n  fairlead validate -R -f clusters/production")]
    Validate(validate::Options),
    /// Show what applying manifests would change, and change nothing
    #[command(after_help = "Exits with 0 for no changes, 2 for changes and 1 for an error or a refusal.\n\n\
                            Example:\n  kustomize build . | fairlead plan -f - --base main.yaml -o markdown")]
    Plan(plan::Options),
    /// Print manifests for what exists
    #[command(subcommand, after_help = "Example:\n  fairlead import keycloak --realm corp -n platform > corp.yaml")]
    Import(import::Source),
    /// Print what the instances of Blueprints expand into, without a cluster
    #[command(
        after_help = "Hooks are called at the addresses in the files.\n\nExample:\n  fairlead render -f blueprint.yaml -f instance.yaml"
    )]
    Render(render::Options),
    /// Show resources as a tree, with what each waits for
    #[command(after_help = "Examples:\n  fairlead status -A --orphans\n  fairlead status keycloakclient/shop -n shop")]
    Status(status::Options),
    /// Have the operator look at a resource now, and wait for the result
    #[command(after_help = "Exits with 0 if the resource is Ready, and else with 1.\n\n\
                            Example:\n  fairlead reconcile keycloakclient/shop -n shop")]
    Reconcile(reconcile::Options),
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(fairlead completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    match Arguments::try_parse().map(execute) {
        Ok(Ok(code)) => code,
        Ok(Err(error)) => {
            terminal::complain(&format!("{error:#}"));
            ExitCode::FAILURE
        }
        // clap would exit with 2, which scripts take for a plan with changes.
        Err(usage) => ExitCode::from(u8::from(usage.print().is_err() || usage.use_stderr())),
    }
}

// Passes mostly wait for the network. One thread keeps up with them, and saves memory and switches.
#[tokio::main(flavor = "current_thread")]
async fn execute(Arguments { command, access }: Arguments) -> Result<ExitCode> {
    let registry = providers::Choice::default().registry();
    match command {
        Command::Run(options) => run::run(&access, &options).await,
        Command::Crds(options) => crds::run(&options),
        Command::Rights(options) => rights::run(&access, &options),
        Command::Validate(options) => validate::run(&registry, &access, &options).await,
        Command::Plan(options) => plan::run(&registry, &access, &options).await,
        Command::Import(source) => import::run(&registry, &access, &source).await,
        Command::Render(options) => render::run(&registry, &access, &options).await,
        Command::Status(options) => status::run(&registry, &access, &options).await,
        Command::Reconcile(options) => reconcile::run(&registry, &access, &options).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "fairlead", &mut script);
            terminal::print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
        }
    }
}
