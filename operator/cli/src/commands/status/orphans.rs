//! Things that outlive their resources.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Error, Result, anyhow};
use fairlead_core::{ConnectionSettings, Mark, Object, pass::Registry};
use fairlead_runtime::inspection::Snapshot;
use futures::future::join_all;
use serde::Serialize;

use crate::{
    access,
    terminal::{self, count, inert},
};

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Orphan {
    connection: String,
    /// The resource that it belonged to.
    owner: String,
    thing: String,
}

#[derive(Default)]
pub struct Search {
    pub found: BTreeSet<Orphan>,
    /// Why there may be more.
    pub failures: Vec<Error>,
}

/// Looks behind every connection, for what was left by one namespace or by any.
pub async fn search(registry: &Registry, cluster: &Snapshot, trusted: &Snapshot, scope: Option<&str>) -> Search {
    let mut search = Search::default();
    if cluster.cluster_id() == Mark::NOWHERE
        || cluster.unseen().next().is_some()
        || scope.is_none() && cluster.is_partial()
    {
        search.failures.push(anyhow!("orphans are not shown, since your account cannot see all that might own them"));
        return search;
    }
    let _spinner = terminal::progress("Looking for orphans", None);
    let owners: BTreeSet<String> = cluster.objects().map(|it| Mark::owner_of(&it.key)).collect();
    let behind = async |connection: &Object| -> Result<Vec<Orphan>> {
        let key = &connection.key;
        let Some(kind) = registry.find_connection(key.kind()) else { return Ok(Vec::new()) };
        let api = access::open(registry, key, trusted, cluster).await?;
        let forerunners = connection.spec::<ConnectionSettings>()?.take_over_from;
        let mut marked = kind.marked(&api).await.with_context(|| format!("cannot list what is behind {key}"))?;
        marked.retain(|(_, mark)| {
            (mark.cluster == cluster.cluster_id() || forerunners.contains(&mark.cluster))
                && scope.is_none_or(|namespace| Mark::home_of(&mark.owner) == namespace)
                && !owners.contains(&mark.owner)
        });
        Ok(marked
            .into_iter()
            .map(|(thing, mark)| Orphan { connection: key.to_string(), owner: mark.owner, thing })
            .collect())
    };
    let connections = cluster.objects().filter(|it| registry.find_connection(it.key.kind()).is_some());
    for outcome in join_all(connections.map(|it| behind(it))).await {
        match outcome {
            Ok(orphans) => search.found.extend(orphans),
            Err(error) => search.failures.push(error),
        }
    }
    search
}

impl Search {
    pub fn text(&self) -> String {
        // Two connections may lead to one account.
        let mut things: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
        for Orphan { connection, owner, thing } in &self.found {
            things.entry((owner, thing)).or_default().push(connection);
        }
        let line = |((owner, thing), on): (&(&str, &str), &Vec<&str>)| {
            inert(&format!("  {thing} on {}, left by {owner}", on.join(" and "))) + "\n"
        };
        match things.len() {
            0 if self.failures.is_empty() => "\nThere are no orphans.\n".into(),
            0 => String::new(),
            number => format!(
                "\n{}. To have one again, apply its resource; to destroy it, delete that with deletionPolicy: Delete.\n{}",
                count(number, "orphan"),
                things.iter().map(line).collect::<String>()
            ),
        }
    }
}
