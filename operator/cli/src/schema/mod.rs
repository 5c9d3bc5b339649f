//! The checks that the API server makes of a manifest, made from the same definitions.

mod editors;
mod node;
mod rules;

use std::collections::HashMap;

use fairlead_core::{ObjectType, pass::Registry};
use serde_json::{Value, json};

use self::node::Node;
pub use self::{editors::for_editors, node::Fault, rules::matches};

pub const NAMESPACE_PATTERN: &str = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$";

/// The schema of each kind's manifests.
pub struct Schemas(HashMap<String, serde_json::Result<Node>>);

impl Schemas {
    pub fn new(registry: &Registry) -> Self {
        let definitions = registry.definitions();
        let ours =
            definitions.iter().map(|it| (it["spec"]["names"]["kind"].as_str().unwrap_or_default(), of_manifest(it)));
        let texts = json!({"type": "object", "additionalProperties": {"type": "string"}});
        let secret = json!({"data": texts, "stringData": texts, "type": {}, "immutable": {}});
        let others = [(ObjectType::SECRET.kind, secret), (ObjectType::NAMESPACE.kind, json!({"spec": {}}))];
        let others =
            others.map(|(kind, fields)| (kind, with_envelope(json!({"type": "object", "properties": fields}))));
        Self(ours.chain(others).map(|(kind, schema)| (kind.into(), serde_json::from_value(schema))).collect())
    }

    pub fn check(&self, kind: &str, manifest: &Value) -> Vec<Fault> {
        let node = self.0.get(kind).and_then(|node| node.as_ref().ok());
        let mut faults = node.map(|node| node.check(manifest, kind == ObjectType::SECRET.kind)).unwrap_or_default();
        if let Some(Err(error)) = manifest["spec"]["defines"]["kind"].as_str().and_then(|defined| self.0.get(defined)) {
            let path = "spec.defines.schema";
            let message = format!("{path} is no schema that Kubernetes takes ({error}). Correct it.");
            faults.push(Fault { path: path.into(), message, is_sensitive: false });
        }
        faults
    }
}

/// The schema of a whole manifest, from a CustomResourceDefinition.
fn of_manifest(definition: &Value) -> Value {
    with_envelope(definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone())
}

fn with_envelope(mut schema: Value) -> Value {
    let texts = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let mut fields = json!({
        "name": schemars::schema_for!(fairlead_core::spec::Name),
        "namespace": {"type": "string", "pattern": format!("^$|{NAMESPACE_PATTERN}")},
        "labels": texts,
        "annotations": texts,
    });
    fields["name"].as_object_mut().map(|name| name.remove("$schema"));
    let kept_by_kubernetes = "creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers generateName \
                              generation managedFields ownerReferences resourceVersion selfLink uid";
    kept_by_kubernetes.split(' ').for_each(|name| fields[name] = json!({}));
    schema["properties"]["metadata"] = json!({"type": "object", "required": ["name"], "properties": fields});
    for name in ["apiVersion", "kind", "status"] {
        schema["properties"][name] = json!({});
    }
    let required = schema["required"].as_array().into_iter().flatten().cloned();
    schema["required"] = required.chain(["metadata".into()]).collect();
    schema
}
