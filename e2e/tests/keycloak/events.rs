//! Where a realm keeps admin events, an outside change is put back without waiting for a drift check.

use std::time::Instant;

use super::{Sso, snapshot, specs::with_roles};
use crate::support::*;

fn polls(sso: &Sso) -> usize {
    sso.relay.count(|call| call.path.contains("/admin-events?dateFrom"))
}

#[test]
fn outside_changes_are_put_back_by_their_events_and_our_own_cause_no_pass() {
    // Drift checks are an hour apart here.
    let sso = Sso::new();
    sso.ready(&sso.apply_realm(json!({"adminEventsEnabled": true, "displayName": "Ours"})));
    let roles = json!({"realm": ["offline_access"]});
    let client = sso
        .client("shop", merged(&with_roles(roles.clone()), &json!({"clientId": "Shop", "roles": [{"name": "read"}]})));
    let bystander = sso.client("other", json!({}));
    sso.provide("Group", "staff", json!({"roles": roles}));
    sso.provide("User", "ada", json!({"groups": ["/staff"]}));
    let await_polls = || {
        let before = polls(&sso);
        becomes(|| polls(&sso) > before + 1, true);
    };
    await_polls();
    let passes = || [&client, &bystander].map(|it| sso.passes(it));
    let before = passes();
    sso.edit(&client, json!({"name": "Shop"}));
    sso.ready(&client);
    await_polls();
    assert_eq!(passes(), [before[0] + 1, before[1]]);

    let state = || {
        json!([
            snapshot::client(&sso, "Shop"),
            snapshot::thing(&sso, "Group", "staff"),
            snapshot::thing(&sso, "User", "ada"),
            sso.stored_realm()["displayName"]
        ])
    };
    let (declared, path) = (state(), sso.path("Shop"));
    let [group, user] =
        [("Group", "staff"), ("User", "ada")].map(|(kind, name)| snapshot::find(&sso, kind, name).unwrap().1);
    let account = format!("/users/{}", sso.read(&format!("{path}/service-account-user"))["id"].as_str().unwrap());
    let role = json!([sso.read("/roles/offline_access")]);
    for (method, path, body) in [
        ("PUT", path.clone(), json!({"enabled": false})),
        ("POST", format!("{path}/roles"), json!({"name": "backdoor"})),
        ("DELETE", format!("{account}/role-mappings/realm"), role.clone()),
        ("DELETE", format!("{group}/role-mappings/realm"), role),
        ("DELETE", format!("{user}{group}"), Value::Null),
        ("PUT", String::new(), json!({"displayName": "Theirs"})),
    ] {
        sso.by_hand(method, &path, body);
        becomes(state, declared.clone());
    }
    assert_eq!(sso.passes(&bystander), before[1]);
    sso.by_hand("DELETE", &group, Value::Null);
    becomes(|| snapshot::thing(&sso, "User", "ada")["groups"].take(), json!(["/staff"]));
    sso.by_hand("DELETE", &path, Value::Null);
    becomes(|| sso.stored("Shop").is_object(), true);
}

#[test]
fn many_realms_share_one_budget_and_a_realm_without_events_costs_no_call() {
    let sso = Sso::new();
    let realms: Vec<Handle> =
        (0..16).map(|index| Handle::new("KeycloakRealm", &sso.ns, &format!("{}-{index}", sso.ns))).collect();
    for realm in &realms {
        sso.ready(&sso.apply(realm, json!({"adminEventsEnabled": true, "deletionPolicy": "Delete"})));
    }
    let began = Instant::now();
    sso.relay.forget();
    let polled =
        |realm: &str| sso.relay.calls().iter().any(|call| call.path.contains(&format!("/{realm}/admin-events")));
    becomes(|| polls(&sso) > 40 && realms.iter().all(|realm| polled(&realm.name)), true);
    assert!(polls(&sso) as u128 <= 12 * (began.elapsed().as_millis() / 1500 + 2) && !polled(&sso.ns));
    for realm in &realms {
        sso.remove(realm);
    }
}
