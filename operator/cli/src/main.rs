//! The `fairlead` binary: registers the providers, and has one module for each command.

mod crds;
mod run;

use std::process::ExitCode;

use clap::Parser;
use fairlead_core::pass::Registry;

/// Keeps things behind imperative APIs equal to Kubernetes resources.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run the operator
    #[command(after_help = "Example:\n  fairlead run --context kind-dev --listen 127.0.0.1:8080")]
    Run(run::Options),
    /// Print the CustomResourceDefinitions
    #[command(after_help = "Example:\n  fairlead crds | kubectl apply --server-side -f -")]
    Crds,
}

fn main() -> ExitCode {
    let mut registry = Registry::default();
    fairlead_keycloak::register(&mut registry);
    fairlead_aws::register(&mut registry);

    let outcome = match Command::parse() {
        Command::Run(options) => run::run(registry, &options),
        Command::Crds => crds::print(&registry),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
