//! Applies the checkout's examples to the lab, for the demo and for the tests that keep them true.

use std::fs;

use anyhow::Result;
use serde_json::json;

use crate::{Admin, Cloud, Directory, Handle, Kube, chart, checkout};

/// Applies `examples/quickstart`, and waits until it is Ready.
pub fn quickstart(kube: &Kube, keycloak: &Admin) -> Result<()> {
    connection(kube, keycloak)?;
    apply(kube, "quickstart/2-shop.yaml", str::to_owned)
}

/// The same, for its connection alone.
pub fn connection(kube: &Kube, keycloak: &Admin) -> Result<()> {
    kube.put_secret(chart::NAMESPACE, "keycloak", &[("clientSecret", &keycloak.secret)])?;
    apply(kube, "quickstart/1-platform.yaml", |text| with_keycloak(text, keycloak))
}

/// An example whose connection leads to this Keycloak.
pub fn with_keycloak(example: &str, keycloak: &Admin) -> String {
    example.replace("https://sso.example.com", &keycloak.url)
}

/// An example whose connection leads to this simulator, which makes things at once from now on.
pub fn with_cloud(example: &str, cloud: &Cloud) -> String {
    cloud.fsx.set_instant(true);
    example.replace("  region:", &format!("  endpointUrl: {}\n  driftInterval: 2s\n  region:", cloud.relay.url))
}

/// Applies `examples/fsx`, and waits until it is Ready.
pub fn fsx(kube: &Kube, cloud: &Cloud) -> Result<()> {
    apply(kube, "fsx", |text| with_cloud(text, cloud))
}

/// Applies `examples/company` with this directory, and waits until it is Ready. It needs the quickstart's connection.
pub fn company(kube: &Kube, directory: &Directory) -> Result<()> {
    kube.apply(&Handle::new("Namespace", "", "platform").manifest(json!({})))?;
    kube.put_secret("platform", "logins", &[("ldap", &directory.password), ("github", "a-secret-from-github")])?;
    apply(kube, "company", |text| text.replace("ldaps://ldap.example.com", &directory.url))
}

/// Applies `examples/project`, and waits until it is Ready. It needs the quickstart's connection.
pub fn project(kube: &Kube, cloud: &Cloud) -> Result<()> {
    apply(kube, "project/1-platform.yaml", |text| with_cloud(text, cloud))?;
    chart::list_account(kube, "platform", "projects")?;
    apply(kube, "project/2-blueprint.yaml", str::to_owned)?;
    let instances = kube.apply_yaml(&fs::read_to_string(checkout("examples/project/3-vision.yaml"))?)?;
    kube.await_condition(&instances[0], "Ready").map(drop)
}

/// Applies a file, or those of a folder in order, each as `localise` rewrites it, and waits until all is Ready.
pub fn apply(kube: &Kube, example: &str, localise: impl Fn(&str) -> String) -> Result<()> {
    let path = checkout("examples").join(example);
    let mut files = match fs::read_dir(&path) {
        Ok(entries) => entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?,
        Err(_) => vec![path],
    };
    files.sort();
    let mut applied = Vec::new();
    for file in files {
        applied.extend(kube.apply_yaml(&localise(&fs::read_to_string(file)?))?);
    }
    let mut resources = applied.iter().filter(|handle| handle.api_version.contains("fairlead.dev"));
    resources.try_for_each(|resource| kube.await_condition(resource, "Ready").map(drop))
}
