//! The account that a Blueprint names, and the rights that it and the operator need.

use fairlead_core::{
    ObjectType, Result, Rights,
    definition::{Defines, plural_of},
    json::text,
};
use serde::Deserialize;
use serde_json::{Value, json};

const GROUP: &str = "rbac.authorization.k8s.io";

/// For the manifest of a Blueprint: its ServiceAccount, a role and a binding for that, and a role for the operator.
pub fn manifests(blueprint: &Value) -> Result<Vec<Value>> {
    let spec = &blueprint["spec"];
    let by_plural = |it: &Value| ObjectType::named(text(&it["apiVersion"]), "", text(&it["resource"]));
    let by_kind = |it: &Value| ObjectType::named(text(&it["apiVersion"]), "", &plural(text(&it["kind"])));
    let entries = |field: &str| spec[field].as_array().into_iter().flatten();
    let templated = entries("resources").map(|it| by_kind(&it["template"]));
    let children: Vec<ObjectType> = entries("childResources").map(by_plural).chain(templated).collect();
    let defined = Defines::deserialize(&spec["defines"]).ok().map(|it| it.object_type()).transpose()?;
    let parent = defined.unwrap_or_else(|| by_plural(&spec["parentResource"]));

    let writing = children.iter().flat_map(|it| Rights::to(&["get", "list", "create", "patch", "delete"], *it));
    let operating = children.iter().flat_map(|it| Rights::to_watch(*it)).chain(Rights::to_operate(parent));
    let (name, account) = (format!("blueprint-{}", text(&blueprint["metadata"]["name"])), &spec["serviceAccount"]);
    let api_version = format!("{GROUP}/v1");
    let role = |metadata: Value, rights: Rights| json!({"apiVersion": api_version, "kind": "ClusterRole", "metadata": metadata, "rules": rights.rules()});
    Ok(vec![
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account}),
        role(json!({"name": name}), writing.collect()),
        json!({
            "apiVersion": api_version, "kind": "ClusterRoleBinding", "metadata": {"name": name},
            "roleRef": {"apiGroup": GROUP, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": account["namespace"], "name": account["name"]}],
        }),
        role(json!({"name": format!("{name}-operator"), "labels": {Rights::AGGREGATE: "true"}}), operating.collect()),
    ])
}

/// With no cluster to ask, this is a guess. Of Kubernetes' own kinds, one does not follow the rule.
fn plural(kind: &str) -> String {
    if kind == "Endpoints" { kind.to_lowercase() } else { plural_of(kind) }
}
