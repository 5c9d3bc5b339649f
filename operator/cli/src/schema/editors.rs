//! JSON Schemas, with which editors complete and check manifests as they are typed.

use serde_json::{Value, json};

const DIALECT: &str = "http://json-schema.org/draft-07/schema#";

/// The name and the contents of a file for each kind, and of `all.json`, which picks among them.
pub fn for_editors(definitions: &[Value]) -> Vec<(String, Value)> {
    let (mut files, mut choices) = (Vec::new(), Vec::new());
    for definition in definitions {
        let text = |pointer| definition.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let (kind, version) = (text("/spec/names/kind"), text("/spec/versions/0/name"));
        let identity =
            json!({"apiVersion": {"const": format!("{}/{version}", text("/spec/group"))}, "kind": {"const": kind}});
        let (name, mut schema) = (format!("{}_{version}.json", kind.to_lowercase()), super::of_manifest(definition));
        close(&mut schema);
        schema["$schema"] = DIALECT.into();
        for field in ["apiVersion", "kind"] {
            schema["properties"][field] = identity[field].clone();
        }
        choices
            .push(json!({"if": {"properties": identity, "required": ["apiVersion", "kind"]}, "then": {"$ref": name}}));
        files.push((name, schema));
    }
    files.push(("all.json".into(), json!({"$schema": DIALECT, "allOf": choices})));
    files
}

/// Has unknown fields refused, as kubectl does, and leaves out what only Kubernetes understands.
fn close(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if keywords.contains_key("properties") && !keywords.contains_key("x-kubernetes-preserve-unknown-fields") {
        keywords.entry("additionalProperties").or_insert(false.into());
    }
    keywords.retain(|keyword, _| !keyword.starts_with("x-kubernetes-"));
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(close),
            ("items" | "additionalProperties", below) => close(below),
            _ => {}
        }
    }
}
