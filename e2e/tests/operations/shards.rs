//! Connections are split among Deployments by a label.

use std::time::{Duration, Instant};

use fairlead_lab::chart;

use crate::{keycloak::Sso, support::*};

fn in_shard(shard: Option<&str>, spec: &Value) -> Value {
    json!({"metadata": {"labels": shard.map(|it| json!({"fairlead.dev/shard": it}))}, "spec": spec})
}

#[test]
fn each_shard_serves_its_own_connections_and_one_that_moves_is_never_served_by_two() {
    let sso = Sso::new();
    sso.upgrade(json!({"shards": ["blue"]}));
    let blue = sso.replica("fairlead-blue", "blue-0");
    let (far, spec) = (Handle::new("KeycloakConnection", "", "far"), sso.connection_spec(json!({})));
    sso.kube.apply(&far.manifest(in_shard(Some("blue"), &spec))).unwrap();

    // Until its realm is Ready, nobody knows whose it is.
    let realm = format!("{}-far", sso.ns);
    let remote = sso.apply_client("remote", json!({"realmRef": {"name": realm}}));
    sso.expect(&remote, "WaitingForReference", &[&realm]);
    sso.apply(&Handle::new("KeycloakRealm", &sso.ns, &realm), json!({"connectionRef": {"name": "far"}}));
    sso.ready(&remote);
    let on_remote = sso.kube_relay.calls().into_iter().filter(|it| it.is_write() && it.path.contains("/remote"));
    assert_none(on_remote.filter(|it| !it.body.contains("WaitingForReference")).collect());
    sso.kube_relay.forget();
    sso.client("local", json!({}));
    sso.edit(&remote, json!({"name": "Edited"}));
    sso.ready(&remote);
    let writers = |name: &str| {
        [&sso.kube_relay, &blue.relay].map(|relay| relay.writes().iter().any(|it| it.contains(&format!("s/{name}"))))
    };
    assert_eq!(["local", "remote", "far"].map(writers), [[true, false], [false, true], [false, true]]);
    let reporters = |text: &str| [sso.operator().metrics(), blue.operator.metrics()].map(|it| it.contains(text));
    assert_eq!(["Connection/default", "Connection/far"].map(reporters), [[true, false], [false, true]]);
    assert_eq!(reporters(r#"fairlead_connections{shard="blue"} 1"#), [true, true]);

    // It moves while the old shard is about to create a client.
    let mut delay = Some(Fault::Delay(Duration::from_secs(10)));
    sso.relay.intercept(move |call| delay.take_if(|_| call.path.contains("clientId=moving")));
    sso.relay.forget();
    let moving = sso.apply_client("moving", json!({"realmRef": {"name": realm}}));
    becomes(|| sso.relay.calls().iter().any(|call| call.path.contains("clientId=moving")), true);
    blue.relay.forget();
    let moved = Instant::now();
    sso.kube.patch(&far, &in_shard(None, &spec)).unwrap();
    sso.ready(&moving);
    assert!(moved.elapsed() > Duration::from_secs(12));
    sso.remove(&remote);
    assert_none(blue.relay.writes());
    assert_eq!(sso.relay.writes().iter().map(|it| &it[..4]).collect::<Vec<_>>(), ["POST", "DELE"]);
    assert_eq!(reporters("Connection/far"), [true, false]);
}

#[test]
fn a_kind_that_another_shard_serves_is_a_conflict() {
    let scene = Scene::new();
    let account = json!({"namespace": scene.ns, "name": "apps"});
    scene.upgrade(json!({"shards": ["blue"], "serviceAccounts": [account]}));
    let _blue = scene.replica("fairlead-blue", "blue-0");
    let (kind, plural) = (format!("App{}", scene.ns), format!("app{}s", scene.ns));
    chart::aggregate(&scene.kube, &plural, &["configmaps"]).unwrap();

    let template = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "it"}});
    let declare = |name, shard, parent: Value| {
        let spec =
            merged(&parent, &json!({"serviceAccount": account, "resources": [{"id": "it", "template": template}]}));
        scene.kube.apply(&Handle::new("Blueprint", "", name).manifest(in_shard(shard, &spec))).unwrap()
    };
    scene.ready(&declare(
        "first",
        Some("blue"),
        json!({"defines": {"group": "example.com", "version": "v1", "kind": kind}}),
    ));
    let second =
        declare("second", None, json!({"parentResource": {"apiVersion": "example.com/v1", "resource": plural}}));
    scene.expect(&second, "Conflict", &["already handled by Blueprint first"]);
}
