//! Secrets are rotated without a failed login.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Duration,
};

use super::{Sso, admin, specs::deployment};
use crate::support::*;

fn rotating(every: &str, overlap: Option<&str>) -> Value {
    merged(&json!({"serviceAccountsEnabled": true}), &json!({"secretRotation": {"every": every, "overlap": overlap}}))
}

fn secret(sso: &Sso) -> String {
    sso.secret("shop-oidc")["clientSecret"].clone()
}

fn works(sso: &Sso, secret: &str) -> bool {
    admin().log_in(&format!("{}/realms/{}/protocol/openid-connect/token", admin().url, sso.ns), "shop", secret).is_ok()
}

#[test]
fn what_the_secret_held_a_moment_ago_works_across_ten_rotations_and_a_crash_in_one() {
    let sso = Sso::new();
    let client = sso.client("shop", rotating("6s", Some("6s")));
    let (first, done) = (secret(&sso), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let logins = scope.spawn(|| {
            let mut seen = BTreeSet::new();
            while seen.len() <= 10 || !done.load(SeqCst) {
                let held = secret(&sso);
                std::thread::sleep(Duration::from_millis(200));
                assert!(works(&sso, &held), "a login failed after {} secrets", seen.len());
                seen.insert(held);
            }
        });
        for rotations in 1..=9 {
            becomes(|| sso.events(&client, "SecretRotated").len() >= rotations, true);
        }
        // The overlap must have room for a restart on a busy machine.
        sso.client("shop", rotating("20s", Some("20s")));
        sso.relay.intercept(|call| call.is_write().then_some(Fault::HangAfter));
        becomes(|| sso.relay.hung(), 1);
        sso.kill();
        sso.relay.heal();
        sso.start();
        done.store(true, SeqCst);
        logins.join().unwrap();
    });
    assert!(!works(&sso, &first));
    assert_none(sso.events(&client, "DriftRepaired"));
}

#[test]
fn a_long_outage_in_a_rotation_never_rotates_past_the_secret_that_pods_hold() {
    let sso = Sso::new();
    sso.client("shop", rotating("12s", Some("12s")));
    sso.relay.intercept(|call| call.is_write().then_some(Fault::HangAfter));
    becomes(|| sso.relay.hung(), 1);
    sso.kill();
    let held = secret(&sso);
    sso.relay.heal();
    let rotated = sso.stored("shop")["secret"].take();
    becomes(|| works(&sso, &held), false);
    sso.start();
    becomes(|| secret(&sso) != held, true);
    assert_eq!((json!(secret(&sso)), works(&sso, &held)), (rotated, true));
}

#[test]
fn the_annotation_and_a_regeneration_end_the_old_secret_at_once_and_workloads_roll() {
    let sso = Sso::vigilant();
    let deployment = deployment(&sso, "shop");
    let restart = json!({"output": {"restart": [{"kind": "Deployment", "name": "shop"}]}});
    let client = sso.client("shop", merged(&rotating("720h", Some("24h")), &restart));
    sso.assert_quiet(&client);
    for round in 1..=3 {
        let old = secret(&sso);
        if round == 3 {
            sso.by_hand("POST", &format!("{}/client-secret", sso.path("shop")), Value::Null);
        } else {
            sso.kube
                .patch(&client, &json!({"metadata": {"annotations": {"fairlead.dev/rotate": round.to_string()}}}))
                .unwrap();
        }
        becomes(|| sso.get(&deployment)["metadata"]["generation"].take(), round + 1);
        assert!(works(&sso, &secret(&sso)) && !works(&sso, &old), "{round}");
        sso.poke(&client);
        sso.assert_quiet(&client);
    }
}

#[test]
fn the_policy_lives_beside_the_realms_own_and_without_it_the_client_says_so_and_is_not_rotated() {
    let sso = Sso::new();
    sso.ready(&sso.apply_realm(json!({"mode": "Observe"})));
    let client = sso.apply_client("shop", rotating("1s", Some("1s")));
    sso.expect(&client, "InvalidSpec", &["not rotated", "Manage mode"]);
    let held = secret(&sso);
    std::thread::sleep(Duration::from_secs(2));
    sso.poke(&client);
    assert_eq!((secret(&sso), sso.read("/client-policies/policies")["policies"].take()), (held.clone(), json!([])));

    sso.ready(&sso.apply_realm(json!({"clientPolicies": {"policies": []}, "clientProfiles": {"profiles": []}})));
    becomes(|| secret(&sso) != held, true);
    sso.client("shop", json!({}));
    sso.assert_quiet(&sso.realm);
    assert_eq!(sso.read("/client-policies/policies")["policies"][0]["name"], "fairlead-secret-rotation");
    sso.expect(&sso.apply_client("shop", rotating("1h", Some("2h"))), "InvalidSpec", &["overlap is longer"]);
}
