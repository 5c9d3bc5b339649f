//! `fairlead reconcile`

use std::{collections::BTreeSet, process::ExitCode, time::Duration};

use anyhow::{Context, Result, bail};
use clap::Args;
use fairlead_core::{Condition, Key, Reason, Status, pass::Registry};
use fairlead_runtime::{Cluster, inspection::Snapshot};
use jiff::Timestamp;
use serde_json::json;

use super::resource;
use crate::{
    access::Access,
    kinds,
    terminal::{self, BAD, GOOD, inert},
};

/// The first and the longest pause between two looks at the status.
const PAUSES: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(1));

#[derive(Args)]
pub struct Options {
    /// The resource, as KIND/NAME or KIND NAME
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    resource: Vec<String>,
    /// How long to wait
    #[arg(long, value_name = "TIME", default_value = "5m")]
    timeout: humantime::Duration,
}

pub async fn run(registry: &Registry, access: &Access, options: &Options) -> Result<ExitCode> {
    let (cluster, namespace) = access.cluster(registry).await?;

    let key = if let Ok(key) = resource::parse(registry, &options.resource, &namespace) {
        key
    } else {
        let none = BTreeSet::new();
        let mut snapshot = Snapshot::read(registry, access.cluster(registry).await?.0, &none, false).await?;
        let (registry, _) = kinds::extend(registry, &mut [], &namespace, &mut snapshot, &none).await?;
        cluster.include(&registry);
        resource::parse(&registry, &options.resource, &namespace)?
    };
    let request = Timestamp::now().to_string();
    let patch = json!({"metadata": {"annotations": {Status::REQUEST: request}}});
    cluster.patch(&key, &patch).await?.with_context(|| format!("{key} does not exist. Check the name, and -n"))?;

    let (spinner, mut seen) = (terminal::progress("Waiting for the operator", None), None);
    let outcome = tokio::time::timeout(*options.timeout, wait(&cluster, &key, &mut seen)).await;
    drop(spinner);
    match (outcome, seen) {
        (Ok(Err(error)), _) => Err(error),
        (Ok(Ok(())), Some(Condition { reason, message, .. })) => {
            let style = if reason == Reason::Synced { GOOD } else { BAD };
            terminal::print(&format!("{key}: {style}{reason:?}{style:#}. {}\n", inert(&message)))?;
            Ok(u8::from(reason != Reason::Synced).into())
        }
        (_, Some(Condition { reason, message, .. })) => {
            bail!("{key} is still {reason:?} after {}: {message}", options.timeout)
        }
        (_, None) => bail!("the operator has not looked at {key} within {}. Check that it is running", options.timeout),
    }
}

/// Waits until the operator has answered the latest request, and has nothing under way. `seen` is its latest answer.
async fn wait(cluster: &Cluster, key: &Key, seen: &mut Option<Condition>) -> Result<()> {
    let mut pause = PAUSES.0;
    loop {
        tokio::time::sleep(pause).await;
        let resource = cluster.get(key).await?.with_context(|| format!("{key} has been deleted"))?;
        let status = resource.status();
        if status.last_handled_reconcile == resource.request() && status.observed_generation == resource.generation {
            *seen = status.ready().cloned();
            if seen
                .as_ref()
                .is_some_and(|it| !matches!(it.reason, Reason::Creating | Reason::Updating | Reason::Deleting))
            {
                return Ok(());
            }
        }
        pause = pause.mul_f32(1.5).min(PAUSES.1);
    }
}
