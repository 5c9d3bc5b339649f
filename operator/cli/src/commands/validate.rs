//! `fairlead validate`

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use fairlead_core::pass::Registry;
use serde_json::json;

use super::Format;
use crate::{
    access::Access,
    kinds,
    manifests::{
        Inputs, Manifests, NONE_FOUND,
        findings::{self, Finding},
    },
    review::review,
    terminal::{self, count},
};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub async fn run(registry: &Registry, access: &Access, options: &Options) -> Result<ExitCode> {
    let Inputs { files, recursive } = &options.inputs;
    let mut manifests = Manifests::read(registry, files, *recursive, access.namespace_or_default());
    ensure!(!manifests.is_empty(), NONE_FOUND);
    let registry = &kinds::extend_offline(registry, &mut manifests, access.namespace_or_default()).await?;
    let resources = manifests.count_resources(registry);
    // The review tells of an instance that cannot be expanded.
    kinds::expand(registry, &mut manifests, false).await;
    let found = review(registry, &manifests).await;
    terminal::print(&match options.output {
        Format::Text => {
            format!("{}{}: {}.\n", findings::render(&found), count(resources, "resource"), findings::tally(&found))
        }
        Format::Json => {
            format!(
                "{:#}\n",
                json!({"resources": resources, "findings": found.iter().map(Finding::to_json).collect::<Vec<_>>()})
            )
        }
    })?;
    Ok(u8::from(found.iter().any(|finding| finding.is_error || options.strict)).into())
}
