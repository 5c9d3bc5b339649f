//! What Helm, Flux and Argo CD make of a status.

use std::{fs, thread};

use fairlead_lab::{checkout, install};

use crate::{keycloak::Sso, support::*};

/// Installs a chart that holds one client, and waits as Flux does.
fn release(sso: &Sso, name: &str, spec: Value, timeout: &str) -> Ran {
    let chart = sso.folder().join(name);
    fs::create_dir_all(chart.join("templates")).unwrap();
    let client = manifest("KeycloakClient", name, merged(&json!({"realmRef": {"name": "corp"}}), &spec));
    fs::write(chart.join("templates/client.yaml"), client.to_string()).unwrap();
    fs::write(chart.join("Chart.yaml"), json!({"apiVersion": "v2", "name": name, "version": "1.0.0"}).to_string())
        .unwrap();
    let mut helm = install::tool("helm").unwrap();
    helm.args(["install", name]).arg(chart).args(["-n", &sso.ns, "--wait", "--timeout", timeout]);
    Ran::of(sso.plane().aim(&mut helm), "")
}

#[test]
fn helm_waits_for_a_new_client_and_does_not_pass_a_stalled_one() {
    let sso = Sso::new();
    sso.kill();
    release(&sso, "unseen", json!({}), "10s").ends(1, &["KeycloakClient", "InProgress"]);
    thread::scope(|scope| {
        let waiting = scope.spawn(|| {
            release(&sso, "shop", json!({}), "60s").ends(0, &["deployed"]);
            sso.kube.secret(&sso.ns, "shop-oidc").unwrap();
        });
        eventually(|| sso.kube.get(&Handle::new("KeycloakClient", &sso.ns, "shop")));
        assert!(!waiting.is_finished());
        sso.start();
    });
    release(&sso, "twin", json!({"clientId": "shop"}), "20s").ends(1, &["KeycloakClient", "Failed"]);
    sso.expect(&Handle::new("KeycloakClient", &sso.ns, "twin"), "Conflict", &[]);
}

fn lua(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Null => "nil".into(),
        Value::Array(items) => table(items.iter().map(lua).collect()),
        Value::Object(fields) => table(fields.iter().map(|(key, it)| format!("[{key:?}]={}", lua(it))).collect()),
        Value::String(text) => format!("{text:?}"),
        plain => plain.to_string(),
    }
}

/// What the script that Argo CD would pick for a resource says of it.
fn health(sso: &Sso, resource: &Handle) -> String {
    let settings: Value =
        serde_saphyr::from_str(&fs::read_to_string(checkout("deploy/argocd/argocd-cm.yaml")).unwrap()).unwrap();
    let key = format!("resource.customizations.health.keycloak.fairlead.dev_{}", resource.kind);
    let (object, script) = (lua(&sso.get(resource)), settings["data"][key].as_str().unwrap());
    let program = format!("obj = {object}\nlocal it = (function() {script} end)()\nprint(it.status, it.message)");
    Ran::of(install::tool("lua").unwrap().arg("-"), program).ends(0, &[]).out
}

#[test]
fn argo_cds_script_tells_every_state_of_a_resource() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    for resource in [&sso.connection, &sso.realm, &client] {
        assert!(health(&sso, resource).starts_with("Healthy"));
    }
    for (name, spec, reason, expected) in [
        ("early", json!({"realmRef": {"name": "later"}}), "WaitingForReference", "Progressing"),
        ("twin", json!({"clientId": "shop"}), "Conflict", "Degraded"),
        ("paused", json!({"mode": "Paused"}), "Paused", "Suspended"),
    ] {
        let resource = sso.apply_client(name, spec);
        let status = sso.expect(&resource, reason, &[]);
        assert_eq!(
            health(&sso, &resource),
            format!("{expected}\t{}\n", status["conditions"][0]["message"].as_str().unwrap())
        );
    }
    sso.kill();
    sso.edit(&client, json!({"name": "Edited"}));
    sso.delete(&sso.realm);
    for unseen in [&client, &sso.realm, &sso.apply_client("new", json!({}))] {
        assert!(health(&sso, unseen).starts_with("Progressing"));
    }
}
