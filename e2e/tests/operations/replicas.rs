//! One replica works, and another takes over.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fairlead_lab::chart;
use parking_lot::Mutex;

use crate::{keycloak::Sso, support::*};

const STOOD_DOWN: &str = "all work has stopped";

fn holder(sso: &Sso) -> Value {
    sso.get(&Handle::new("Lease", chart::NAMESPACE, "fairlead"))["spec"]["holderIdentity"].take()
}

/// Ends the leader while the replies to some of many creations are on their way, and gives the time until the standby led.
fn interrupt_creations(signal: &str) -> Duration {
    let sso = Sso::new();
    let standby = sso.replica("fairlead", "standby");
    // The leader hears of them only once all are applied, so that no call hangs for as long as its deadline.
    sso.kube_relay.watches().hold_at("KeycloakClient");
    let count = sample::size(500, 100);
    let clients: Vec<Handle> = (0..count).map(|index| sso.apply_client(&format!("c{index}"), json!({}))).collect();
    let mut made = 0;
    sso.relay.intercept(move |call| {
        made += usize::from(call.is_write());
        (call.is_write() && made > count / 5).then_some(Fault::HangAfter)
    });
    sso.relay.forget();
    sso.kube_relay.watches().release();
    becomes(|| sso.relay.hung(), 7);
    assert_none(standby.relay.writes());
    standby.relay.forget();

    let began = Instant::now();
    sso.operator().process.stop(signal).unwrap();
    sso.relay.heal();
    becomes(|| holder(&sso), "standby");
    let took = began.elapsed();

    for client in &clients {
        sso.ready(client);
    }
    assert_eq!(
        sso.relay.writes().iter().filter(|write| write.starts_with("POST") && write.ends_with("/clients")).count(),
        count
    );
    let stored = sso.read("/clients?max=1000");
    for client in &clients {
        let secret = sso.kube.secret(&sso.ns, &format!("{}-oidc", client.name)).unwrap();
        let named = stored.as_array().unwrap().iter().filter(|it| it["clientId"] == secret["clientId"]);
        assert_eq!(named.map(|it| &it["secret"]).collect::<Vec<_>>(), [&secret["clientSecret"]]);
    }
    let is_listing = |path: &str| path.contains("/keycloakclients?") && !path.contains("watch=");
    assert_none(standby.relay.calls().into_iter().filter(|call| is_listing(&call.path)).collect());
    took
}

#[test]
fn a_standby_with_warm_caches_finishes_many_creations_once_the_lease_of_a_killed_leader_has_run_out() {
    assert!(interrupt_creations("KILL") > Duration::from_secs(9));
}

#[test]
fn a_leader_that_is_stopped_during_many_creations_hands_over_before_its_lease_runs_out() {
    assert!(interrupt_creations("TERM") < Duration::from_secs(9));
}

#[test]
fn a_leader_that_is_cut_off_calls_no_provider_once_another_may_lead_and_goes_on_when_it_is_back() {
    let sso = Sso::vigilant();
    let client = sso.client("shop", json!({}));
    let standby = sso.replica("fairlead", "standby");
    let times = Arc::new(Mutex::new(Vec::new()));
    let clock = times.clone();
    sso.relay.intercept(move |_| {
        clock.lock().push(Instant::now());
        None
    });
    // From here on the standby can take the Lease, and cannot work: whatever calls Keycloak is the old leader.
    standby
        .relay
        .intercept(|call| (call.method == "PUT" && call.path.contains("/leases/")).then_some(Fault::HangAfter));
    sso.kube_relay.intercept(|_| Some(Fault::Hang));
    let cut = Instant::now();

    becomes(|| holder(&sso), "standby");
    let taken = Instant::now();
    drop(standby);
    becomes(|| sso.log().contains(STOOD_DOWN), true);
    sso.kube_relay.heal();
    sso.edit(&client, json!({"name": "Edited"}));
    // The standby's Lease runs for 15 s.
    sso.ready(&client);
    let times = times.lock();
    assert!(times.iter().any(|time| (cut..taken).contains(time)));
    assert_none(times.iter().filter(|time| (taken..taken + Duration::from_secs(10)).contains(*time)).collect());
    assert_eq!(sso.stored("shop")["name"], "Edited");
}

#[test]
fn a_leader_that_was_frozen_beyond_its_lease_wakes_up_to_no_call() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    let standby = sso.replica("fairlead", "standby");
    sso.operator().process.signal("STOP").unwrap();
    becomes(|| holder(&sso), "standby");
    sso.client("shop", json!({"name": "By the standby"}));
    drop(standby);

    sso.edit(&client, json!({"name": "For nobody"}));
    sso.relay.forget();
    sso.operator().process.signal("CONT").unwrap();
    becomes(|| sso.log().contains(STOOD_DOWN), true);
    assert!(sso.operator().process.stop("TERM").unwrap().success());
    assert_none(sso.relay.calls());
    assert_eq!(holder(&sso), "standby");
}

#[test]
fn a_standby_outlasts_the_refusals_of_an_api_server_that_is_starting() {
    let scene = Scene::new();
    becomes(|| scene.log().contains("leading"), true);
    let standby = scene.replica("fairlead", "standby");
    let is_attempt = |call: &fairlead_lab::Call| call.path.contains("/leases/fairlead");
    becomes(|| standby.relay.count(is_attempt) > 1, true);
    let refusal = Fault::Answer(403, r#"{"kind":"Status","status":"Failure","reason":"Forbidden","code":403}"#);
    standby.relay.intercept(move |call| is_attempt(call).then_some(refusal));
    becomes(|| standby.operator.process.log().contains("cannot read or take the Lease"), true);
    standby.relay.heal();
    scene.operator().process.stop("TERM").unwrap();
    becomes(|| standby.operator.process.log().contains("leading"), true);
}
