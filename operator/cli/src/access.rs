//! The way to the cluster, and to the providers behind its connections.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use fairlead_core::{Api, Key, Lookup, pass::Registry};
use fairlead_runtime::{
    Cluster,
    inspection::{Credentials, Snapshot},
};
use kube::config::{Config, KubeConfigOptions, Kubeconfig};

use crate::{manifests::Manifests, review, terminal};

#[derive(Args)]
#[command(next_help_heading = "As in kubectl")]
pub struct Access {
    /// The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context to use within it
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The namespace to look in, and that of manifests which name none
    #[arg(short, long, global = true, value_name = "NAME", value_parser = short_name)]
    pub namespace: Option<String>,
}

/// The name of a namespace or of a shard.
pub fn short_name(name: &str) -> Result<String, &'static str> {
    let is_valid = crate::schema::matches(crate::schema::NAMESPACE_PATTERN, name);
    is_valid.then(|| name.into()).ok_or("use up to 63 small letters, digits and hyphens")
}

impl Access {
    pub async fn config(&self) -> Result<Config> {
        let choice = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let found = async {
            anyhow::Ok(match (&self.kubeconfig, &self.context) {
                (Some(path), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &choice).await?,
                (None, Some(_)) => Config::from_kubeconfig(&choice).await?,
                (None, None) => Config::infer().await?,
            })
        };
        found.await.context("cannot find a cluster; pass --kubeconfig or set KUBECONFIG")
    }

    /// The cluster, and the namespace that is meant there.
    pub async fn cluster(&self, registry: &Registry) -> Result<(Cluster, String)> {
        let config = self.config().await?;
        let namespace = self.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        Ok((Cluster::new(registry, config)?, namespace))
    }

    /// The namespace that is meant where there is no cluster.
    pub fn namespace_or_default(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    /// Whether the user has said which cluster is meant.
    pub fn names_a_cluster(&self) -> bool {
        self.kubeconfig.is_some()
            || self.context.is_some()
            || std::env::var_os("KUBECONFIG").is_some_and(|it| !it.is_empty())
    }
}

/// Reads the cluster, and says what may not be read there.
pub async fn snapshot(
    registry: &Registry,
    cluster: Cluster,
    namespaces: &BTreeSet<String>,
    with_owned: bool,
) -> Result<Snapshot> {
    let spinner = terminal::progress("Reading the cluster", None);
    let snapshot = Snapshot::read(registry, cluster, namespaces, with_owned).await?;
    drop(spinner);
    let kinds: BTreeSet<&str> = snapshot.unseen().map(|(kind, _)| kind).collect();
    if !kinds.is_empty() {
        let kinds = Vec::from_iter(kinds).join(", ");
        terminal::warn(&format!(
            "Your account may not read all of these kinds, so some are not taken into account: {kinds}."
        ));
    }
    Ok(snapshot)
}

#[derive(Args)]
pub struct Trusted {
    /// Manifests of connections and their Secrets, to reach providers with in place of the cluster's
    #[arg(long, value_name = "PATH")]
    credentials: Vec<PathBuf>,
}

impl Trusted {
    pub fn read(&self, registry: &Registry, namespace: &str) -> Result<Snapshot> {
        let manifests = Manifests::read(registry, &self.credentials, false, namespace);
        review::require_well_formed(registry, &manifests)?;
        Ok(Snapshot::of(registry, manifests.objects()))
    }
}

/// Opens a connection that the user vouches for, or else the cluster's.
pub async fn open(registry: &Registry, key: &Key, trusted: &Snapshot, cluster: &Snapshot) -> Result<Api> {
    let credentials = Credentials { trusted, proposed: &Snapshot::default(), present: cluster };
    Ok(credentials.open(registry, key).await.with_context(|| format!("cannot use {key}"))?.api)
}

/// The same, and reads the cluster only if that is needed.
pub async fn open_alone(registry: &Registry, access: &Access, key: &Key, trusted: &Snapshot) -> Result<Api> {
    let cluster = match trusted.get(key) {
        Some(_) => Snapshot::default(),
        None => Snapshot::read(registry, access.cluster(registry).await?.0, &BTreeSet::new(), false).await?,
    };
    open(registry, key, trusted, &cluster).await
}
