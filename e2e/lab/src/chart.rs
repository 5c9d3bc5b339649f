//! The checkout's Helm chart, and the rights that a platform team adds to it.

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Handle, Kube, checkout, install};

/// Where the lab installs it.
pub const NAMESPACE: &str = "fairlead-system";

/// A command that does something with the chart, such as `template`, with these values.
pub fn helm(action: &str, values: &Value) -> Result<Command> {
    let mut helm = install::tool("helm")?;
    helm.args(action.split(' ')).arg("fairlead").arg(checkout("deploy/chart"));
    helm.args(["--namespace", NAMESPACE, "--set-json", &values.to_string()]);
    Ok(helm)
}

/// Applies what the chart adds when its values list this ServiceAccount. An upgrade would take seconds.
pub fn list_account(kube: &Kube, namespace: &str, name: &str) -> Result<()> {
    let values = json!({"installCRDs": false, "serviceAccounts": [{"namespace": namespace, "name": name}]});
    let roles = install::output(helm("template", &values)?.args(["--show-only", "templates/blueprint-accounts.yaml"]))?;
    kube.apply(&Handle::new("Namespace", "", namespace).manifest(json!({})))?;
    kube.apply_yaml(&roles).map(drop)
}

/// Lets the operator run a kind in `example.com`, and watch these children, as the manual says.
pub fn aggregate(kube: &Kube, plural: &str, children: &[&str]) -> Result<Handle> {
    let rule = |group: &str, resources: &[&str], verbs: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
    let mut rules = vec![
        rule("example.com", &[plural], &["get", "list", "watch", "patch"]),
        rule("example.com", &[&format!("{plural}/status")], &["patch"]),
    ];
    rules.extend((!children.is_empty()).then(|| rule("*", children, &["list", "watch"])));
    let role = json!({"metadata": {"labels": {"fairlead.dev/aggregate-to-operator": "true"}}, "rules": rules});
    kube.apply(&Handle::new("ClusterRole", "", &format!("{plural}-operator")).manifest(role))
}
