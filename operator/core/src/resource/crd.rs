//! CustomResourceDefinitions, generated from the spec types.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Map, Value, json};

use crate::{ObjectType, Status};

/// The limit on every list and map in a spec that states none of its own.
const MOST_ENTRIES: usize = 1000;

const MAP_TYPE: &str = "x-kubernetes-map-type";

/// The definition of a kind whose spec has the fields of both the schema `spec` and `Shared`.
pub(crate) fn definition<Shared: JsonSchema>(
    mut spec: Value,
    object_type: ObjectType,
    scope: &str,
    description: &str,
    columns: &[(&str, &str)],
) -> Value {
    if let (Some(own), Value::Object(shared)) =
        (spec["properties"].as_object_mut(), schema::<Shared>(true)["properties"].take())
    {
        own.extend(shared);
    }
    // Several parties may each apply some of its fields.
    spec.as_object_mut().map(|spec| spec.remove(MAP_TYPE));
    assemble(&spec, schema::<Status>(false), object_type, scope, description, columns)
}

/// The definition of a kind whose spec is all its own, and whose status may have any further fields.
pub fn open_definition(
    spec: &Value,
    object_type: ObjectType,
    scope: &str,
    description: &str,
    columns: &[(&str, &str)],
) -> Value {
    let any = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let mut status = any.clone();
    status["properties"] =
        json!({"observedGeneration": {"type": "integer"}, "conditions": {"type": "array", "items": any}});
    assemble(spec, status, object_type, scope, description, columns)
}

fn assemble(
    spec: &Value,
    mut status: Value,
    object_type: ObjectType,
    scope: &str,
    description: &str,
    columns: &[(&str, &str)],
) -> Value {
    let required = if spec.get("required").is_some() { vec!["spec"] } else { Vec::new() };
    // Without this, Flux and Helm take a resource that the operator has not seen yet for healthy.
    status["default"] = json!({"observedGeneration": -1});

    let ready = |field: &str| format!(".status.conditions[?(@.type==\"Ready\")].{field}");
    let column = |name: &str, path: &str| json!({"name": name, "type": "string", "jsonPath": path});
    let mut printed: Vec<Value> = columns.iter().map(|(name, path)| column(name, path)).collect();
    printed.extend([
        column("Ready", &ready("status")),
        column("Reason", &ready("reason")),
        json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}),
        json!({"name": "Message", "type": "string", "jsonPath": ready("message"), "priority": 1}),
    ]);

    let ObjectType { group, version, kind, plural } = object_type;
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": plural, "singular": kind.to_lowercase(), "categories": ["fairlead"]},
            "scope": scope,
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": printed,
                "schema": {"openAPIV3Schema": {
                    "type": "object",
                    "description": description,
                    "required": required,
                    "properties": {"spec": spec, "status": status},
                }},
            }],
        },
    })
}

pub(crate) fn schema<T: JsonSchema>(bounded: bool) -> Value {
    let settings = SchemaSettings::draft07()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None))
        .with_transform(RecursiveTransform(move |schema: &mut Schema| {
            if let Some(node) = schema.as_object_mut() {
                make_structural(node, bounded);
            }
        }));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Rewrites one node of a JSON Schema into the subset that Kubernetes accepts.
fn make_structural(node: &mut Map<String, Value>, bounded: bool) {
    // An optional field is simply not required; Kubernetes drops nulls.
    if let Some(Value::Array(choices)) = node.remove("anyOf")
        && let Some(Value::Object(inner)) = choices.into_iter().next()
    {
        for (keyword, value) in inner {
            node.entry(keyword).or_insert(value);
        }
    }
    if let Some(Value::Array(types)) = node.get("type")
        && let Some(first) = types.first().cloned()
    {
        node.insert("type".into(), first);
    }
    if let Some(Value::Array(values)) = node.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }

    let text = |value: &Value| value.as_str().unwrap_or_default().replace('\n', " ");
    let mut description: Vec<String> = node.get("description").map(text).into_iter().collect();
    if let Some(Value::Array(variants)) = node.remove("oneOf") {
        description.extend(variants.iter().map(|it| format!("{}: {}", text(&it["const"]), text(&it["description"]))));
        node.insert("type".into(), "string".into());
        node.insert("enum".into(), variants.iter().map(|variant| variant["const"].clone()).collect());
    }
    if !description.is_empty() {
        node.insert("description".into(), description.join(" ").into());
    }

    // Otherwise a server-side apply that empties such a map turns it into null, and is refused.
    if bounded && node.get("type").is_some_and(|it| it == "object") && !node.contains_key("required") {
        node.insert(MAP_TYPE.into(), "atomic".into());
    }
    // A schema default would make an omitted field look declared.
    for keyword in ["default", "title", "format", "writeOnly"] {
        node.remove(keyword);
    }
    for (contents, limit) in [("items", "maxItems"), ("additionalProperties", "maxProperties")] {
        if bounded && node.contains_key(contents) {
            node.entry(limit).or_insert(MOST_ENTRIES.into());
        }
    }
}
