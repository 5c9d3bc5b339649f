//! `fairlead status`

mod orphans;
mod tree;

use std::{collections::BTreeSet, process::ExitCode};

use anyhow::{Result, ensure};
use clap::Args;
use fairlead_core::{Key, Lookup, ObjectType, pass::Registry};

use self::tree::Forest;
use super::{Format, resource};
use crate::{
    access::{self, Access, Trusted},
    kinds, terminal,
};

#[derive(Args)]
pub struct Options {
    /// Show only this resource, with those above and below it; as KIND/NAME or KIND NAME
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, conflicts_with = "orphans")]
    resource: Vec<String>,
    /// Show all namespaces
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Also ask the providers for things that this cluster marked, and whose resource is gone
    #[arg(long)]
    orphans: bool,
    #[command(flatten)]
    trusted: Trusted,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub async fn run(registry: &Registry, access: &Access, options: &Options) -> Result<ExitCode> {
    let (cluster, namespace) = access.cluster(registry).await?;
    let namespaces = BTreeSet::from([namespace.clone()]);
    let mut snapshot = access::snapshot(registry, cluster, &namespaces, false).await?;
    let (registry, _) = &kinds::extend(registry, &mut [], &namespace, &mut snapshot, &namespaces).await?;
    let scope = (!options.all_namespaces).then_some(namespace.as_str());
    // What a deleted namespace has left behind can still be asked for.
    let exists = snapshot.is_partial() || snapshot.get(&Key::global(ObjectType::NAMESPACE.kind, &namespace)).is_some();
    if scope.is_some() && !exists {
        terminal::warn(&format!("The namespace {namespace} does not exist. Check -n."));
    }
    let forest = if options.resource.is_empty() {
        Forest::of(registry, &snapshot, scope)
    } else {
        let key = resource::parse(registry, &options.resource, &namespace)?;
        ensure!(snapshot.get(&key).is_some(), "{key} does not exist. Check the name, and -n");
        Forest::around(registry, &snapshot, &key)
    };
    let mut search = None;
    if options.orphans {
        search = Some(orphans::search(registry, &snapshot, &options.trusted.read(registry, &namespace)?, scope).await);
    }

    terminal::print(&match options.output {
        Format::Text => forest.text(scope) + &search.as_ref().map(orphans::Search::text).unwrap_or_default(),
        Format::Json => {
            let mut all = forest.json();
            if let Some(search) = &search {
                all["orphans"] = serde_json::json!(search.found);
            }
            format!("{all:#}\n")
        }
    })?;
    let failures = search.map(|search| search.failures).unwrap_or_default();
    for failure in &failures {
        terminal::complain(&format!("{failure:#}"));
    }
    Ok(u8::from(!failures.is_empty()).into())
}
