//! From a CompositeController to a Blueprint that behaves as it did.

use fairlead_core::{Error, Result, json::text};
use serde_json::{Value, json};

use crate::rbac;

/// What takes the place of one controller.
pub struct Conversion {
    /// The Blueprint, its ServiceAccount, and the rights of that and of the operator.
    pub manifests: Vec<Value>,
    /// What is not carried over, and what is left to do.
    pub notes: Vec<String>,
}

/// Converts a manifest if it is one of Metacontroller's. The ServiceAccount goes into `namespace`.
pub fn convert(controller: &Value, namespace: &str) -> Result<Option<Conversion>> {
    let name = text(&controller["metadata"]["name"]);
    match text(&controller["kind"]) {
        "CompositeController"
            if controller["spec"]["parentResource"].is_object() && controller["spec"]["hooks"].is_object() => {}
        "CompositeController" => {
            return Err(Error::invalid(format!("{name:?} lacks spec.parentResource or spec.hooks. Add that.")));
        }
        "DecoratorController" => {
            return Err(Error::invalid(format!(
                "{name:?} is a DecoratorController, and a Blueprint only expands kinds of its own. Leave it with Metacontroller."
            )));
        }
        _ => return Ok(None),
    }
    let (mut spec, mut notes, account) = (controller["spec"].clone(), Vec::new(), format!("blueprint-{name}"));
    simplify(&mut spec, &mut notes)?;
    (spec["upgrade"], spec["allowEmpty"]) = ("Automatic".into(), true.into());
    (spec["serviceAccount"], spec["tenants"]) =
        (json!({"namespace": namespace, "name": account}), json!([{"namespaceSelector": {}}]));
    notes.push(format!("Add {{namespace: {namespace}, name: {account}}} to serviceAccounts in the chart's values."));
    if spec["hooks"].get("customize").is_some() {
        notes.push(format!(
            "Only the customize hook knows which objects it asks for. Add get and list on those to the ClusterRole {account}, and \
             list and watch to {account}-operator; until then, each instance names what is missing."
        ));
    }

    let blueprint =
        json!({"apiVersion": "fairlead.dev/v1alpha1", "kind": "Blueprint", "metadata": {"name": name}, "spec": spec});
    let mut manifests = rbac::manifests(&blueprint)?;
    manifests.push(blueprint);
    Ok(Some(Conversion { manifests, notes }))
}

/// Takes out the fields that a Blueprint lacks, and refuses those that it cannot do without.
fn simplify(spec: &mut Value, notes: &mut Vec<String>) -> Result<()> {
    let take = |object: &mut Value, field: &str| object.as_object_mut().and_then(|fields| fields.remove(field));
    // Only rolling updates read these two.
    take(&mut spec["parentResource"], "revisionHistory");
    for (index, child) in spec.get_mut("childResources").and_then(Value::as_array_mut).into_iter().flatten().enumerate()
    {
        let Some(strategy) = child.get_mut("updateStrategy") else { continue };
        take(strategy, "statusChecks");
        if let Some(method) = strategy["method"].as_str().filter(|method| method.starts_with("Rolling")) {
            return Err(Error::invalid(format!(
                "spec.childResources[{index}].updateStrategy.method is {method}, and rolling updates are not supported. Change it to \
                 InPlace, Recreate or OnDelete, or leave this controller with Metacontroller."
            )));
        }
    }
    for (name, webhook) in
        spec["hooks"].as_object_mut().into_iter().flatten().filter_map(|it| Some((it.0, it.1.get_mut("webhook")?)))
    {
        for (field, why) in [
            ("etag", "an unchanged input causes no call anyway"),
            ("responseUnMarshallMode", "unknown fields of a reply are always ignored"),
            ("caBundle", "put the certificates into a Secret, and set caBundleRef"),
            ("authorization", "put the token into a Secret, and set bearerTokenRef"),
            ("basicAuth", "only bearerTokenRef is supported"),
            ("clientTLS", "only bearerTokenRef is supported"),
        ] {
            notes
                .extend(take(webhook, field).map(|_| format!("spec.hooks.{name}.webhook.{field} is left out: {why}.")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use fairlead_fuzz::{mutated, seeded};

    use super::*;

    fn controller() -> Value {
        let webhook = json!({"url": "http://hook", "etag": {"enabled": true}, "authorization": {"token": "a"}});
        let strategy = json!({"method": "InPlace", "statusChecks": {"conditions": []}});
        json!({"kind": "CompositeController", "metadata": {"name": "a"}, "spec": {
            "parentResource": {"apiVersion": "example.com/v1", "resource": "apps", "revisionHistory": {}},
            "childResources": [{"apiVersion": "apps/v1", "resource": "deployments", "updateStrategy": strategy}],
            "hooks": {"sync": {"webhook": webhook}, "customize": {"webhook": {"url": "http://hook"}}},
        }})
    }

    proptest::proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn the_account_gets_rights_on_the_children_alone_and_no_credential_is_carried_over(
            controller in mutated(controller(), &["RollingInPlace", "DecoratorController", "v1", "secrets"]),
        ) {
            let Ok(Some(Conversion { manifests, .. })) = convert(&controller, "platform") else { return Ok(()) };
            let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
            let children = list(&controller["spec"]["childResources"]);
            for resource in list(&manifests[1]["rules"]).iter().flat_map(|rule| list(&rule["resources"])) {
                assert!(children.iter().any(|child| resource == text(&child["resource"])));
            }
            let hooks = manifests[4]["spec"]["hooks"].as_object().unwrap();
            assert!(hooks.values().all(|hook| hook["webhook"].get("authorization").is_none()));
        }
    }
}
