//! The spec of a HookProvider.

use fairlead_core::{
    Error, Namespaces, Result,
    definition::{Defines, Scope},
    spec::Common,
};
use fairlead_webhook::{Address, Settings};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The kind. Its spec also gets mode, adopt, deletionPolicy and output.
    pub defines: Defines,
    /// The service. Each verb is posted to the path of its name below this.
    pub url: Address,
    #[serde(flatten)]
    pub settings: Settings,
    /// Fields of the spec, with dots between levels, that cannot change once the thing exists.
    #[serde(default)]
    pub immutable: Vec<String>,
    /// Fields that together name a thing. They are immutable too, and let a renamed resource keep its thing.
    #[serde(default)]
    pub identity: Vec<String>,
    /// Who besides the admins may declare the kind. Only admins may adopt or observe.
    #[serde(default)]
    #[expect(dead_code, reason = "each pass reads it from the resource")]
    tenants: Vec<Namespaces>,
}

impl Spec {
    /// Refuses what the CRD's schema cannot.
    pub fn check(&self) -> Result<()> {
        if self.defines.scope == Some(Scope::Cluster) {
            return Err(Error::invalid(
                "spec.defines.scope is Cluster, but such a kind's resources are in namespaces. Remove it.",
            ));
        }
        let schema = self.defines.spec_schema();
        if let Some(field) = Common::FIELDS.into_iter().find(|field| schema["properties"].get(field).is_some()) {
            return Err(Error::invalid(format!(
                "spec.defines.schema has the field {field}, which Fairlead adds. Rename yours."
            )));
        }
        for (list, paths) in [("immutable", &self.immutable), ("identity", &self.identity)] {
            if let Some(path) = paths.iter().find(|path| !allows(&schema, path)) {
                return Err(Error::invalid(format!("spec.{list} has {path:?}, which the schema lacks. Correct it.")));
            }
        }
        Ok(())
    }
}

/// Whether a schema has a field at this path, or takes anything there.
fn allows(schema: &Value, path: &str) -> bool {
    let is_open = |node: &Value| node.get("x-kubernetes-preserve-unknown-fields").is_some();
    path.split('.')
        .try_fold(schema, |node, name| node["properties"].get(name).or(is_open(node).then_some(node)))
        .is_some()
}
