//! The rights that the operator needs, and whether it has them.

use std::{ops::Add, time::Duration};

use fairlead_core::{Error, ObjectType, Reason, Result, Right, Rights, pass::Registry};
use http::Method;
use serde_json::{Value, json};

use super::{Cluster, EVENT};

/// Nothing tells us when a right is granted, so what needs one is tried again this often at the least.
pub const POLL: Duration = Duration::from_secs(10);
/// No namespace can have this name, so the rules that hold in it are those that hold in all.
const ANYWHERE: &str = "any namespace";

/// All that an operator of these kinds does in every namespace.
pub fn needed_by(registry: &Registry) -> Rights {
    let reading = [ObjectType::NAMESPACE, ObjectType::SECRET].map(|it| Rights::to(&["get", "list", "watch"], it));
    let managed = registry.managed.iter().map(|kind| kind.info().owns.iter().copied().map(Rights::to_own));
    (registry.types().map(Rights::to_operate))
        .chain(registry.connections.iter().map(|kind| kind.rights()))
        .chain(managed.map(|owning| owning.fold(Rights::to_publish(), Add::add)))
        .chain(reading)
        .fold(Rights::to(&["create"], EVENT), Add::add)
}

impl Cluster {
    /// Those of `rights` that this account lacks in some namespace. One call, if it lacks none.
    pub(crate) async fn lacking(&self, rights: Rights) -> Result<Rights> {
        let listed = self.review("Rules", json!({"namespace": ANYWHERE})).await?["resourceRules"].take();
        let is_listed = |right: &Right| listed.as_array().into_iter().flatten().any(|rule| gives(rule, right));
        let mut lacking = Vec::new();
        // An authorizer other than RBAC, such as that of EKS, does not list what it allows.
        for right in rights.into_iter().filter(|right| !is_listed(right)) {
            let (resource, subresource) = right.resource.split_once('/').unwrap_or((&right.resource, ""));
            let asked =
                json!({"group": right.group, "resource": resource, "subresource": subresource, "verb": right.verb});
            if self.review("Access", json!({"resourceAttributes": asked})).await?["allowed"] != true {
                lacking.push(right);
            }
        }
        Ok(lacking.into_iter().collect())
    }

    /// See [`fairlead_core::Kubernetes::require`].
    pub(crate) async fn require(&self, rights: Rights) -> Result<()> {
        let lacking = self.lacking(rights).await?;
        if lacking.is_empty() {
            return Ok(());
        }
        let message = format!(
            "The operator lacks rights. Put these rules into a ClusterRole with the label {}: \"true\": [{lacking}]",
            Rights::AGGREGATE
        );
        Err(Error::settling(Reason::Forbidden, POLL, message))
    }

    async fn review(&self, of: &str, spec: Value) -> Result<Value> {
        let path = format!("/apis/authorization.k8s.io/v1/selfsubject{}reviews", of.to_lowercase());
        let review =
            json!({"apiVersion": "authorization.k8s.io/v1", "kind": format!("SelfSubject{of}Review"), "spec": spec});
        let reply = self.send(Method::POST, &path, "application/json", Some(&review)).await;
        let reply =
            reply.map_err(|failure| Error::failed(format!("Cannot ask for our rights: {}", failure.message)))?;
        Ok(serde_json::from_str::<Value>(&reply)
            .unwrap_or_default()
            .get("status")
            .cloned()
            .filter(Value::is_object)
            .unwrap_or_default())
    }
}

fn gives(rule: &Value, right: &Right) -> bool {
    let has = |list: &str, entry: &str| rule[list].as_array().into_iter().flatten().any(|it| it == entry || it == "*");
    has("apiGroups", &right.group)
        && has("resources", &right.resource)
        && has("verbs", &right.verb)
        && rule["resourceNames"].as_array().is_none_or(Vec::is_empty)
}
