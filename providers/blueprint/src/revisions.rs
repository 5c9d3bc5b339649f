//! The logics that a Blueprint has had, kept as ControllerRevisions beside its ServiceAccount.
//!
//! Whoever can write there can use that account anyway. An instance only names a revision, so its author cannot
//! supply one.

use std::collections::BTreeSet;

use fairlead_core::{Error, Kubernetes, Object, ObjectType, Result, Target, Verb, digest};
use serde_json::{Value, json};

use crate::logic::Logic;

const TYPE: ObjectType = ObjectType::builtin("apps", "ControllerRevision", "controllerrevisions");
const LABEL: &str = "fairlead.dev/blueprint";
/// So many stay though no instance names them, since one may be about to.
const SPARE: usize = 5;

pub struct Revisions<'a> {
    kubernetes: &'a dyn Kubernetes,
    blueprint: &'a Object,
    namespace: &'a str,
    /// The latest first.
    stored: Vec<Value>,
}

impl<'a> Revisions<'a> {
    pub async fn read(kubernetes: &'a dyn Kubernetes, blueprint: &'a Object, namespace: &'a str) -> Result<Self> {
        let selector = format!("{LABEL}={}", digest(blueprint.key.name()));
        let mut stored = kubernetes.list(Target::own(TYPE, namespace, ""), &selector).await.map_err(|error| {
            let message = format!(
                "The operator may not keep revisions beside spec.serviceAccount, in {namespace}. Add that account to \
                 serviceAccounts in the chart's values."
            );
            if error.is_forbidden() { Error { message, ..error } } else { error }
        })?;
        stored.sort_by_key(|it| std::cmp::Reverse(it["revision"].as_i64()));
        Ok(Self { kubernetes, blueprint, namespace, stored })
    }

    /// Their sources, the latest first.
    pub fn sources(&self) -> impl Iterator<Item = &Value> {
        self.stored.iter().map(|it| &it["data"])
    }

    /// Makes this the latest.
    pub async fn record(&mut self, source: &Value) -> Result<()> {
        if self.sources().next() == Some(source) {
            return Ok(());
        }
        let (key, number) =
            (&self.blueprint.key, self.stored.first().and_then(|it| it["revision"].as_i64()).unwrap_or(0) + 1);
        let name = format!("{:.200}-{}", key.name(), Logic::revision(source)).replace(".-", "-");
        let owner = json!({"apiVersion": "fairlead.dev/v1alpha1", "kind": key.kind(), "name": key.name(), "uid": self.blueprint.uid});
        let metadata = json!({"name": name, "labels": {LABEL: digest(key.name())}, "ownerReferences": [owner]});
        let revision = json!({"apiVersion": TYPE.api_version(), "kind": TYPE.kind, "metadata": metadata, "revision": number, "data": source});
        let (target, renumbering) = (Target::own(TYPE, self.namespace, &name), json!({"revision": number}));
        let earlier = self.stored.extract_if(.., |it| it["data"] == *source).count();
        self.kubernetes
            .call(target, if earlier > 0 { Verb::Patch(&renumbering) } else { Verb::Create(&revision) })
            .await?;
        self.stored.insert(0, revision);
        Ok(())
    }

    /// Deletes the old ones that are not `in_use`.
    pub async fn prune(&mut self, in_use: &BTreeSet<String>) -> Result<()> {
        let spare = SPARE.min(self.stored.len());
        let unused: Vec<Value> =
            self.stored.extract_if(spare.., |it| !in_use.contains(&Logic::revision(&it["data"]))).collect();
        for revision in &unused {
            let [name, uid] = ["name", "uid"].map(|field| revision["metadata"][field].as_str().unwrap_or_default());
            self.kubernetes.call(Target::own(TYPE, self.namespace, name), Verb::Delete(uid)).await?;
        }
        Ok(())
    }

    pub fn may_have_unused(&self) -> bool {
        self.stored.len() > SPARE
    }
}
