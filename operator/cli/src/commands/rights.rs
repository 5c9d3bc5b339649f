//! `fairlead rights`

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use clap::Args;
use fairlead_blueprint::rbac;
use serde_json::Value;

use crate::{access::Access, manifests::Manifests, providers::Choice, review, terminal, yaml};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    choice: Choice,
    /// Print the accounts and roles that the Blueprints in this file or folder need; may be repeated
    #[arg(short, long = "filename", value_name = "PATH", conflicts_with = "providers")]
    files: Vec<PathBuf>,
}

pub fn run(access: &Access, options: &Options) -> Result<ExitCode> {
    let registry = options.choice.registry();
    if options.files.is_empty() {
        terminal::print(&serde_saphyr::to_string(&fairlead_runtime::rights(&registry).rules())?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let manifests = Manifests::read(&registry, &options.files, false, access.namespace_or_default());
    review::require_well_formed(&registry, &manifests)?;
    let blueprints: Vec<&Value> =
        manifests.documents.values().map(|it| &it.value).filter(|it| it["kind"] == "Blueprint").collect();
    ensure!(!blueprints.is_empty(), "the input holds no Blueprint. For the operator's own rules, leave out -f");
    let all = blueprints.iter().copied().map(rbac::manifests).collect::<Result<Vec<_>, _>>()?;
    terminal::print(&yaml::documents(all.into_iter().flatten())?)?;
    let accounts: Value = blueprints.iter().map(|it| it["spec"]["serviceAccount"].clone()).collect();
    terminal::tell(&format!("Apply these, and have serviceAccounts in the chart's values include {accounts}."));
    Ok(ExitCode::SUCCESS)
}
