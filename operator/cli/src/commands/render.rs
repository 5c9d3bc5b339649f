//! `fairlead render`

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use fairlead_core::{Mark, pass::Registry};
use serde_json::Value;

use crate::{
    access::Access,
    kinds,
    manifests::{Inputs, Manifests},
    review::{self, field_in},
    terminal, yaml,
};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
}

pub async fn run(registry: &Registry, access: &Access, options: &Options) -> Result<ExitCode> {
    let (Inputs { files, recursive }, namespace) = (&options.inputs, access.namespace_or_default());
    let mut manifests = Manifests::read(registry, files, *recursive, namespace);
    let registry = &kinds::extend_offline(registry, &mut manifests, namespace).await?;
    review::require_well_formed(registry, &manifests)?;
    let expanded = kinds::expand(registry, &mut manifests, true).await;
    ensure!(
        !expanded.is_empty(),
        "the input holds no instance of a Blueprint. Pass both the Blueprint and the instance"
    );

    let failures =
        expanded.iter().filter_map(|(key, outcome)| manifests.documents.get(key).zip(outcome.as_ref().err()));
    review::refuse(
        failures.map(|(document, error)| document.error(field_in(&error.message), &error.message)).collect(),
    )?;
    let children = expanded.into_iter().flat_map(|(_, outcome)| outcome.unwrap_or_default());
    terminal::print(&yaml::documents(children.map(tidy))?)?;
    Ok(ExitCode::SUCCESS)
}

/// A child without the marks that only the operator can put on it, and with no secret in it.
fn tidy(mut child: Value) -> Value {
    if let Some(Value::Object(metadata)) = child.get_mut("metadata") {
        metadata.remove("ownerReferences");
        for entries in metadata.values_mut().filter_map(Value::as_object_mut) {
            entries.retain(|key, value| !key.starts_with(Mark::PREFIX) && (key != "controller-uid" || value != ""));
        }
        metadata.retain(|_, value| value.as_object().is_none_or(|entries| !entries.is_empty()));
    }
    if child["kind"] == "Secret"
        && let Some(Value::Object(data)) = child.as_object_mut().and_then(|it| it.remove("data"))
    {
        child["stringData"] = data.into_iter().map(|(key, _)| (key, "(redacted)")).collect();
    }
    child
}
