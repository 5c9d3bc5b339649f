//! Instances of a Blueprint with three children each, by the operator and by the bare calls.

use std::time::Instant;

use anyhow::{Result, ensure};
use fairlead_lab::{Handle, chart};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    NAMESPACE, Options,
    clients::{Bench, compare},
};
use crate::stage::Stage;

pub fn run(stage: &Stage, options: &Options) -> Result<()> {
    let (kube, bench) = (&stage.plane.kube, Bench::new(stage, options.clients)?);
    let account = json!({"kind": "ServiceAccount", "namespace": NAMESPACE, "name": "default"});
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"});
    kube.apply(
        &Handle::new("ClusterRoleBinding", "", NAMESPACE).manifest(json!({"roleRef": role, "subjects": [account]})),
    )?;
    let resource = |(index, template)| json!({"id": format!("child{index}"), "template": template});
    let spec = json!({
        "defines": {"group": "example.com", "version": "v1", "kind": "App"},
        "serviceAccount": {"namespace": NAMESPACE, "name": "default"},
        "tenants": [{"namespaces": [NAMESPACE]}],
        "resources": children("$(self.metadata.name)", "$(self.spec.host)").into_iter().enumerate().map(resource).collect::<Value>(),
    });
    chart::list_account(kube, NAMESPACE, "default")?;
    chart::aggregate(kube, "apps", &["configmaps", "serviceaccounts", "podtemplates"])?;
    let operator = stage.operator()?;
    let blueprint = kube.apply(&Handle::new("Blueprint", "", "apps").manifest(json!({"spec": spec})))?;
    kube.await_condition(&blueprint, "Ready")?;
    drop(operator);

    let floor = || trial(stage, &bench, || bare_calls(&bench));
    let ours = || trial(stage, &bench, || bench.operator("All its children are ready"));
    compare(&format!("{} instances with three children", options.clients), options, floor, ours)?;
    kube.patch(&blueprint, &json!({"metadata": {"finalizers": null}}))?;
    kube.delete(&blueprint)
}

fn app(name: &str) -> Handle {
    Handle { api_version: "example.com/v1".into(), ..Handle::new("App", NAMESPACE, name) }
}

fn children(name: &str, host: &str) -> [Value; 3] {
    let labels = json!({"metadata": {"labels": {"app": name}}});
    let [mut settings, account, mut pod] = ["ConfigMap", "ServiceAccount", "PodTemplate"]
        .map(|kind| Handle::new(kind, NAMESPACE, name).manifest(labels.clone()));
    settings["data"] = json!({"host": host, "url": format!("https://{host}/")});
    pod["template"] = json!({"spec": {"containers": [{"name": "app", "image": "app:1", "args": [host]}]}});
    [settings, account, pod]
}

/// Runs `contender` over new instances, checks its work, and clears up.
fn trial<T>(stage: &Stage, bench: &Bench<'_>, contender: impl FnOnce() -> Result<T>) -> Result<T> {
    let kube = &stage.plane.kube;
    bench.each(async |name| {
        let manifest = app(name).manifest(json!({"spec": {"host": format!("{name}.example.com")}}));
        bench.call(Method::POST, &app("").path(), &manifest).await.map(drop)
    })?;
    let result = contender()?;
    for instance in kube.get(&app(""))?["items"].as_array().into_iter().flatten() {
        ensure!(instance["status"]["conditions"][0]["status"] == "True", "not Ready: {instance}");
    }
    // Each deletion fails unless its child is there.
    bench.each(async |name| {
        for child in children(name, "") {
            bench.call(Method::DELETE, &Handle::of(&child).path(), &json!({})).await?;
        }
        bench.call(Method::PATCH, &app(name).path(), &json!({"metadata": {"finalizers": null}})).await?;
        bench.call(Method::DELETE, &app(name).path(), &json!({})).await.map(drop)
    })?;
    Ok(result)
}

/// Seconds for what any operator must do for each instance: finalizer, three children that it owns, status.
fn bare_calls(bench: &Bench<'_>) -> Result<f64> {
    let began = Instant::now();
    bench.each(async |name| {
        let held = bench
            .call(Method::PATCH, &app(name).path(), &json!({"metadata": {"finalizers": ["example.com/floor"]}}))
            .await?;
        let uid = serde_json::from_str::<Value>(&held)?["metadata"]["uid"].take();
        for mut child in children(name, &format!("{name}.example.com")) {
            child["metadata"]["ownerReferences"] =
                json!([{"apiVersion": "example.com/v1", "kind": "App", "name": name, "uid": uid, "controller": true}]);
            bench.call(Method::PATCH, &(Handle::of(&child).path() + "?fieldManager=floor"), &child).await?;
        }
        let status = json!({"status": {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]}});
        bench.call(Method::PATCH, &(app(name).path() + "/status"), &status).await.map(drop)
    })?;
    Ok(began.elapsed().as_secs_f64())
}
