//! Trouble stays with the resources that have it.

use std::time::{Duration, Instant};

use super::{Sso, admin};
use crate::support::*;

#[test]
fn a_connection_that_hangs_under_fifty_resources_delays_no_edit_on_another() {
    let sso = Sso::new();
    let (relay, name) = (Relay::to(&admin().url).unwrap(), format!("{}-far", sso.ns));
    let far = sso.connect("far", json!({"url": relay.url}));
    sso.ready(&sso.apply(&Handle::new("KeycloakRealm", &sso.ns, &name), json!({"connectionRef": {"name": "far"}})));
    let near = sso.client("near", json!({}));

    relay.intercept(|_| Some(Fault::Hang));
    let stuck: Vec<Handle> =
        (0..50).map(|index| sso.apply_client(&format!("far{index}"), json!({"realmRef": {"name": name}}))).collect();
    becomes(|| relay.hung() > 0, true);
    sso.client("near", json!({"name": "Edited"}));
    // Not one of the hanging calls has even timed out yet.
    assert!(stuck.iter().all(|client| sso.get(client)["status"]["observedGeneration"] == -1));

    sso.expect(&far, "ProviderUnavailable", &["did not answer"]);
    sso.expect(&stuck[49], "ProviderUnavailable", &["KeycloakConnection far"]);
    sso.ready(&near);
    relay.heal();
    for client in &stuck {
        sso.ready(client);
    }
}

#[test]
fn an_outage_is_probed_once_in_ten_seconds_and_leaves_settled_resources_alone() {
    let sso = Sso::vigilant();
    let (settled, edited) = (sso.client("settled", json!({"roles": []})), sso.client("edited", json!({})));
    let before = sso.get(&settled);
    sso.relay.intercept(|_| Some(Fault::Answer(503, "")));
    sso.expect(&sso.connection, "ProviderUnavailable", &["503"]);
    sso.edit(&edited, json!({"name": "Edited"}));
    sso.expect(&edited, "ProviderUnavailable", &["KeycloakConnection default", "503"]);

    let (began, calls) = (Instant::now(), sso.relay.calls().len());
    becomes(|| sso.relay.calls().len() >= calls + 2, true);
    assert!(began.elapsed() > Duration::from_secs(9));
    sso.relay.heal();
    sso.ready(&edited);
    assert_eq!((sso.get(&settled), &sso.stored("edited")["name"]), (before, &json!("Edited")));
}

#[test]
fn keycloaks_own_500_at_a_probe_is_an_outage() {
    let sso = Sso::vigilant();
    sso.relay.intercept(|_| Some(Fault::Answer(500, r#"{"error":"unknown_error"}"#)));
    sso.expect(&sso.connection, "ProviderUnavailable", &["500"]);
}

#[test]
fn one_failing_resource_backs_off_alone_and_an_edit_tries_it_at_once() {
    let sso = Sso::new();
    sso.relay
        .intercept(|call| call.body.contains("poison").then_some(Fault::Answer(500, r#"{"error":"unknown_error"}"#)));
    let began = Instant::now();
    let client = sso.apply_client("bad", json!({"name": "poison"}));
    sso.expect(&client, "ProviderError", &["500"]);
    sso.client("good", json!({}));
    becomes(|| sso.relay.count(|call| call.body.contains("poison")) >= 4, true);
    assert!(began.elapsed() > Duration::from_secs(5));
    assert_eq!(sso.kube_relay.writes().iter().filter(|write| write.contains("/bad/status")).count(), 1);
    sso.ready(&sso.connection);
    sso.client("bad", json!({}));
}

#[test]
fn a_resource_that_cannot_be_parsed_affects_only_itself() {
    let sso = Sso::new();
    // As if it had been stored under an earlier, looser schema.
    let definition = definition_of("KeycloakClient");
    sso.use_up_plane();
    let mut loose = sso.get(&definition)["spec"]["versions"].take();
    loose[0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["roles"] =
        json!({"x-kubernetes-preserve-unknown-fields": true});
    sso.kube.patch(&definition, &json!({"spec": {"versions": loose}})).unwrap();
    let broken = Handle::new("KeycloakClient", &sso.ns, "broken");
    eventually(|| sso.kube.apply(&broken.manifest(json!({"spec": {"realmRef": {"name": "corp"}, "roles": 7}}))));

    sso.restart();
    sso.expect(&broken, "InvalidSpec", &["spec.roles", "7"]);
    sso.client("good", json!({}));
    sso.remove(&broken);
}

#[test]
fn a_namespace_whose_calls_all_hang_leaves_a_slot_for_another() {
    let sso = Sso::new();
    let other = sso.new_namespace();
    sso.edit(&sso.connection, json!({"admins": {"namespaces": [sso.ns, other]}}));
    sso.ready(&sso.apply(&Handle::new("KeycloakRealm", &other, "corp"), json!({"realm": sso.ns, "mode": "Observe"})));
    sso.relay.intercept(|call| (call.method == "POST" && call.body.contains("greedy")).then_some(Fault::Hang));
    for index in 0..20 {
        sso.apply_client(&format!("greedy{index}"), json!({}));
    }
    becomes(|| sso.relay.hung(), 7);
    sso.ready(&sso.apply(&Handle::new("KeycloakClient", &other, "modest"), json!({"realmRef": {"name": "corp"}})));
    assert_eq!(sso.relay.hung(), 7);
}

#[test]
fn an_edit_goes_ahead_of_another_namespaces_crowd_of_failing_resources() {
    let (sso, crowd) = (Sso::new(), sample::size(5000, 400));
    let other = sso.new_namespace();
    sso.apply_realm(json!({"tenants": [{"namespaces": [other]}]}));
    let (modest, realm) =
        (Handle::new("KeycloakClient", &other, "modest"), json!({"name": "corp", "namespace": sso.ns}));
    sso.ready(&sso.apply(&modest, json!({"realmRef": realm})));
    sso.kill();
    for index in 0..crowd {
        sso.apply_client(&format!("failing{index}"), json!({}));
    }
    let failure = Fault::Answer(500, r#"{"error":"unknown_error"}"#);
    sso.relay.intercept(move |call| call.body.contains("failing").then_some(failure));
    sso.start();

    let failures = |calls: &[fairlead_lab::Call]| calls.iter().filter(|call| call.body.contains("failing")).count();
    becomes(|| failures(&sso.relay.calls()) > 0, true);
    sso.edit(&modest, json!({"name": "Edited"}));
    let before = sso.relay.calls().len();
    sso.ready(&modest);
    let calls = sso.relay.calls();
    let edit = calls.iter().position(|call| call.body.contains("Edited")).unwrap();
    assert!(failures(&calls[..edit]) < crowd && failures(&calls[before.min(edit)..edit]) < 100);
}

#[test]
fn a_429_pauses_the_lane_without_opening_its_breaker_and_the_rate_limit_holds() {
    let sso = Sso::new();
    let mut fault = Some(Fault::Answer(429, ""));
    sso.relay.intercept(move |call| if call.is_write() { fault.take() } else { None });
    let client = sso.client("throttled", json!({}));
    assert!(sso.events(&client, "ProviderUnavailable")[0].contains("fewer calls"));
    assert_none(
        sso.kube_relay
            .calls()
            .into_iter()
            .filter(|call| call.path.contains("connections") && call.body.contains("False"))
            .collect(),
    );

    sso.edit(&sso.connection, json!({"limits": {"requestsPerSecond": 5}}));
    sso.ready(&sso.connection);
    let (began, calls) = (Instant::now(), sso.relay.calls().len());
    for client in ["a", "b", "c", "d", "e"].map(|name| sso.apply_client(name, json!({}))) {
        sso.ready(&client);
    }
    assert!(sso.relay.calls().len() >= calls + 10 && began.elapsed() > Duration::from_millis(1700));
}
