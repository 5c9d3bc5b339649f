//! `fairlead plan`

mod report;

use std::{collections::BTreeSet, path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use fairlead_core::{Object, pass::Registry};
use fairlead_runtime::{
    Cluster,
    inspection::{self, Proposal, Snapshot, parent_of},
};

use self::report::Report;
use crate::{
    access::{self, Access, Trusted},
    kinds,
    manifests::{Inputs, Manifests, NONE_FOUND},
    review, terminal,
};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// The manifests as they were before; what only they have is planned as deleted
    #[arg(long, value_name = "PATH")]
    base: Vec<PathBuf>,
    /// Use no cluster, and take connections and Secrets from files alone
    #[arg(long)]
    no_cluster: bool,
    #[command(flatten)]
    trusted: Trusted,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// For a comment on a pull request
    Markdown,
}

pub async fn run(registry: &Registry, access: &Access, options: &Options) -> Result<ExitCode> {
    let (cluster, namespace) = find_cluster(registry, access, options).await?.unzip();
    let namespace = namespace.as_deref().unwrap_or(access.namespace_or_default());
    let [mut manifests, mut base] = [&options.inputs.files, &options.base]
        .map(|paths| Manifests::read(registry, paths, options.inputs.recursive, namespace));
    ensure!(!manifests.is_empty() || !base.is_empty(), NONE_FOUND);
    review::require_well_formed(registry, &manifests)?;
    // The change may be what mends a field of the base, which only has to say what there was.
    review::refuse(base.findings.clone())?;
    let trusted = options.trusted.read(registry, namespace)?;

    let has_cluster = cluster.is_some();
    let others = manifests.others().chain(base.others()).filter_map(|it| it["metadata"]["namespace"].as_str());
    let mut namespaces = namespaces(registry, manifests.objects().iter().chain(&base.objects()));
    namespaces.extend(others.chain([namespace]).map(String::from));
    let mut present = match cluster {
        Some(cluster) => {
            let read = access::snapshot(registry, cluster, &namespaces, true).await;
            read.context("cannot read the cluster; to plan without it, pass --no-cluster")?
        }
        None => Snapshot::default(),
    };
    let built_in = registry;
    let (registry, objections) =
        kinds::extend(built_in, &mut [&mut manifests, &mut base], namespace, &mut present, &namespaces).await?;
    let registry = &registry;
    if registry.managed.len() > built_in.managed.len() {
        review::require_well_formed(registry, &manifests)?;
    }

    let (objects, former, cluster) = (manifests.objects(), base.objects(), has_cluster.then_some(present));
    let bar = terminal::progress("Planning", Some(manifests.count_resources(registry)));
    let proposal = Proposal { manifests: &objects, veiled: manifests.veiled.clone(), base: &former, objections };
    let outcomes = inspection::plan(registry, proposal, &trusted, cluster.as_ref(), &|done| bar.inc(done as u64)).await;
    drop(bar);

    let report = Report { outcomes: &outcomes, manifests: &manifests };
    terminal::print(&match options.output {
        Format::Text => report.text(),
        Format::Json => format!("{:#}\n", report.json()),
        Format::Markdown => report.markdown(),
    })?;
    Ok(report.exit_code().into())
}

async fn find_cluster(registry: &Registry, access: &Access, options: &Options) -> Result<Option<(Cluster, String)>> {
    if options.no_cluster {
        return Ok(None);
    }
    match access.cluster(registry).await {
        Err(_) if !access.names_a_cluster() => {
            terminal::warn("No cluster was found, so connections and Secrets come from files alone.");
            Ok(None)
        }
        found => found.map(Some),
    }
}

/// Those of these objects, and of their parents.
fn namespaces<'a>(registry: &Registry, objects: impl Iterator<Item = &'a Arc<Object>>) -> BTreeSet<String> {
    let keys = objects.flat_map(|object| [Some(object.key.clone()), parent_of(registry, object)]).flatten();
    keys.map(|key| key.namespace().to_owned()).filter(|namespace| !namespace.is_empty()).collect()
}
