//! `cargo xtask bench`

mod clients;
mod commands;
mod edits;
mod instances;
mod neighbours;
mod takeover;

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use fairlead_lab::{Handle, Keycloak};
use serde_json::json;

use crate::stage::Stage;

const NAMESPACE: &str = "bench";

#[derive(clap::Args)]
pub struct Options {
    /// How many clients, and how many instances, to create in a run
    #[arg(long, default_value_t = 1000)]
    clients: usize,
    /// How many measured runs each side gets, after two that warm the servers
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Run only this part
    #[arg(long)]
    only: Option<Part>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Clients,
    Commands,
    Instances,
    Takeover,
    Edits,
    Neighbours,
}

pub fn run(binary: &Path, options: &Options) -> Result<()> {
    let stage = Stage::start(binary)?;
    stage.plane.kube.apply(&Handle::new("Namespace", "", NAMESPACE).manifest(json!({})))?;
    stage.plane.kube.put_secret(NAMESPACE, "keycloak", &[("secret", &stage.keycloak.admin.secret)])?;
    connect(&stage, "default", &stage.keycloak.admin.url)?;
    for part in Part::value_variants().iter().filter(|part| options.only.is_none_or(|only| only == **part)) {
        match part {
            Part::Clients => clients::run(&stage, options)?,
            Part::Commands => commands::run(&stage, options)?,
            Part::Instances => instances::run(&stage, options)?,
            Part::Takeover => takeover::run(&stage, options)?,
            Part::Edits => edits::run(&stage)?,
            Part::Neighbours => neighbours::run(&stage)?,
        }
    }
    Ok(())
}

fn connect(stage: &Stage, name: &str, url: &str) -> Result<Handle> {
    let secret = json!({"namespace": NAMESPACE, "name": "keycloak", "key": "secret"});
    let auth = json!({"clientCredentials": {"clientId": Keycloak::ACCOUNT, "clientSecretRef": secret}});
    let spec = json!({"url": url, "auth": auth, "admins": {"namespaces": [NAMESPACE]}});
    stage.plane.kube.apply(&Handle::new("KeycloakConnection", "", name).manifest(json!({"spec": spec})))
}

fn print_table<'a>(title: &str, rows: impl IntoIterator<Item = (&'a str, Vec<f64>)>) {
    println!("\n{title}\n\n| | median | least | most |\n|---|---|---|---|");
    for (row, mut values) in rows {
        values.sort_by(f64::total_cmp);
        println!("| {row} | {:.2} | {:.2} | {:.2} |", values[values.len() / 2], values[0], values[values.len() - 1]);
    }
}
