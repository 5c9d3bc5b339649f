//! Connections are split among Deployments by a label.

use crate::{keycloak::Sso, support::*};

fn wrote(relay: &Relay, name: &str) -> bool {
    relay.writes().iter().any(|write| write.contains(&format!("/{name}")))
}

#[test]
fn each_shard_serves_its_own_connections_and_a_connection_moves_with_its_label() {
    let sso = Sso::new();
    sso.upgrade(json!({"shards": ["blue"]}));
    let blue = sso.replica("fairlead-blue", "blue-0");
    let label = |shard: Value| json!({"metadata": {"labels": {"fairlead.dev/shard": shard}}});

    let far = Handle::new("KeycloakConnection", "", "far");
    sso.kube
        .apply(&far.manifest(merged(&label("blue".into()), &json!({"spec": sso.connection_spec(json!({}))}))))
        .unwrap();
    let realm = format!("{}-far", sso.ns);
    // Until its realm exists, nobody knows whose it is.
    let remote = sso.apply_client("remote", json!({"realmRef": {"name": realm}}));
    sso.expect(&remote, "WaitingForReference", &[&realm]);
    sso.kube_relay.forget();
    sso.expect_lost_writes();
    sso.apply(&Handle::new("KeycloakRealm", &sso.ns, &realm), json!({"connectionRef": {"name": "far"}}));
    sso.ready(&remote);
    sso.client("local", json!({}));
    let writers = |name| [wrote(&sso.kube_relay, name), wrote(&blue.relay, name)];
    assert_eq!(["local", "remote-oidc", "far"].map(writers), [[true, false], [false, true], [false, true]]);
    assert!(
        blue.operator.metrics().contains("KeycloakConnection/far")
            && !blue.operator.metrics().contains("KeycloakConnection/default")
    );

    sso.kube.patch(&far, &label(Value::Null)).unwrap();
    becomes(
        || [sso.operator().metrics(), blue.operator.metrics()].map(|it| it.contains("KeycloakConnection/far")),
        [true, false],
    );
    blue.relay.forget();
    sso.edit(&remote, json!({"name": "Moved"}));
    sso.ready(&remote);
    sso.remove(&remote);
    assert_none(blue.relay.writes());
    assert_eq!(sso.relay.writes().iter().filter(|write| write.starts_with("DELETE")).count(), 1);
}
