//! The kinds that HookProviders and Blueprints define, be those in files or in the cluster.

use std::collections::BTreeSet;

use anyhow::Result;
use fairlead_core::{Error, Key, ObjectType, Served, definition::plural_of, pass::Registry};
use fairlead_runtime::inspection::{self, Snapshot};
use serde_json::Value;

use crate::{manifests::Manifests, review::field_in};

/// Blueprints may expand into instances of others, down to this depth.
const DEEPEST: usize = 8;

/// All kinds with those that the files and the cluster define, and what is wrong with the definitions in the files.
/// The files, and then the cluster, take in their resources of these kinds.
pub async fn extend(
    registry: &Registry,
    files: &mut [&mut Manifests],
    namespace: &str,
    present: &mut Snapshot,
    namespaces: &BTreeSet<String>,
) -> Result<(Registry, Vec<(Key, Error)>)> {
    let presume = |value: &Value| {
        let (api_version, kind) = value["apiVersion"].as_str().zip(value["kind"].as_str())?;
        Some((api_version.to_owned(), kind.to_owned()))
    };
    let seen: BTreeSet<(String, String)> = files.iter().flat_map(|it| it.others()).filter_map(presume).collect();
    let served = |(api_version, kind): &(String, String)| {
        // Those that a Blueprint names by their plural are otherwise not known by their spelling.
        Served {
            object_type: ObjectType::named(api_version, kind, &plural_of(kind)),
            is_namespaced: true,
            has_status: true,
        }
    };
    present.presumed = seen.iter().filter(|(api_version, _)| !is_kubernetes_own(api_version)).map(served).collect();

    let is_definer = |key: &Key| registry.find_connection(key.kind()).is_some();
    let documents = files.iter().flat_map(|it| it.documents.values()).filter(|it| is_definer(&it.key));
    let given: Vec<_> = documents.map(|it| it.object().into()).collect();
    let mut extended = registry.clone();
    let mut objections = inspection::define(&mut extended, given.iter().chain(present.objects()), present).await;
    objections.retain(|(key, _)| files.first().is_some_and(|it| it.documents.contains_key(key)));
    for manifests in files {
        manifests.admit(&extended, namespace);
    }
    present.catch_up(registry, &extended, namespaces).await?;
    Ok((extended, objections))
}

fn is_kubernetes_own(api_version: &str) -> bool {
    !api_version.contains('.') || api_version.contains(".k8s.io/")
}

/// The same for files alone, which get a finding for each faulty definition.
pub async fn extend_offline(registry: &Registry, manifests: &mut Manifests, namespace: &str) -> Result<Registry> {
    let (registry, objections) =
        extend(registry, &mut [manifests], namespace, &mut Snapshot::default(), &BTreeSet::new()).await?;
    // The schema has more to say of a spec that cannot be read.
    for (key, error) in objections.into_iter().filter(|it| !it.1.message.contains("cannot be read")) {
        let finding = manifests.documents.get(&key).map(|it| it.error(field_in(&error.message), &error.message));
        manifests.findings.extend(finding);
    }
    Ok(registry)
}

/// Expands the instances among the manifests, and those among their children, which join the manifests. Gives the
/// children of each, or why there are none.
pub async fn expand(
    registry: &Registry,
    manifests: &mut Manifests,
    calls_hooks: bool,
) -> Vec<(Key, Result<Vec<Value>, Error>)> {
    let (mut all, mut done) = (Vec::new(), BTreeSet::new());
    for _ in 0..DEEPEST {
        let is_instance =
            |key: &&Key| registry.find_managed(key.kind()).is_some_and(fairlead_core::pass::Managed::needs_whole);
        let keys: Vec<Key> =
            manifests.documents.keys().filter(is_instance).filter(|key| done.insert((*key).clone())).cloned().collect();
        if keys.is_empty() {
            break;
        }
        for (key, outcome) in inspection::render(registry, &manifests.objects(), &keys, calls_hooks).await {
            manifests.add_children(registry, &key, outcome.clone().unwrap_or_default());
            all.push((key, outcome));
        }
    }
    all
}
