//! The account that a Blueprint names, and the rights that it and the operator need.

use fairlead_core::{
    ObjectType, Result, Rights,
    definition::{Defines, plural_of},
    json::text,
};
use serde::Deserialize;
use serde_json::{Value, json};

const GROUP: &str = "rbac.authorization.k8s.io";
/// Kubernetes' roles for a namespace, and what each gains. `edit` includes `view`.
const TEAMS: [(&str, &[&str]); 2] =
    [("view", &["get", "list", "watch"]), ("edit", &["create", "update", "patch", "delete", "deletecollection"])];

/// For the manifest of a Blueprint: its ServiceAccount, a role and a binding for that, and a role for the operator. A new
/// kind in namespaces also gets roles for those who edit or view a namespace, as Fairlead's own kinds have.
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
    let for_teams = |(to, verbs): (&str, &[&str])| {
        let labels = json!({format!("{GROUP}/aggregate-to-{to}"): "true"});
        role(json!({"name": format!("{name}-{to}"), "labels": labels}), Rights::to(verbs, parent))
    };
    let teams = TEAMS.into_iter().filter(|_| defined.is_some() && spec["defines"]["scope"] != "Cluster").map(for_teams);
    let own = [
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account}),
        role(json!({"name": name}), writing.collect()),
        json!({
            "apiVersion": api_version, "kind": "ClusterRoleBinding", "metadata": {"name": name},
            "roleRef": {"apiGroup": GROUP, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": account["namespace"], "name": account["name"]}],
        }),
        role(json!({"name": format!("{name}-operator"), "labels": {Rights::AGGREGATE: "true"}}), operating.collect()),
    ];
    Ok(own.into_iter().chain(teams).collect())
}

/// With no cluster to ask, this is a guess. Of Kubernetes' own kinds, one does not follow the rule.
fn plural(kind: &str) -> String {
    if kind == "Endpoints" { kind.to_lowercase() } else { plural_of(kind) }
}
