//! `fairlead status` and `fairlead reconcile`.

use super::{Sso, specs};
use crate::support::*;

#[test]
fn status_puts_the_root_cause_first_and_says_what_waits_for_it() {
    let sso = Sso::new();
    sso.client("fine", json!({}));
    sso.expect(
        &sso.apply(&Handle::new("KeycloakRealm", &sso.ns, "lost"), json!({"connectionRef": {"name": "gone"}})),
        "WaitingForReference",
        &[],
    );
    sso.expect(&sso.apply_client("behind", json!({"realmRef": {"name": "lost"}})), "WaitingForReference", &[]);
    sso.expect(&sso.apply_client("account", json!({})), "Conflict", &[]);

    let shown = sso.fairlead("status", "").ends(0, &[]).out.replace(&format!("{}/", sso.ns), "");
    let (causes, tree) = shown.split_at(shown.find("\n\nKeycloakConnection default").unwrap());
    assert!(
        causes.starts_with("KeycloakConnection gone: Missing, and holds up 2 other resources")
            && causes.contains("spec.adopt"),
        "{shown}"
    );
    let expected = "KeycloakConnection default  Synced
└─ KeycloakRealm corp  Synced
   ├─ KeycloakClient account  Conflict
   └─ KeycloakClient fine  Synced
KeycloakConnection gone  Missing
└─ KeycloakRealm lost  WaitingForReference (waits for KeycloakConnection gone)
   └─ KeycloakClient behind  WaitingForReference (waits for KeycloakConnection gone)

3 of 6 resources Ready.";
    assert_eq!(tree.trim(), expected);

    let one =
        sso.fairlead("status keycloakrealm/lost", "").ends(0, &["gone  Missing", "behind", "0 of 2 resources Ready"]);
    assert!(!one.out.contains("corp"), "{}", one.out);
    sso.fairlead("status keycloakclient nope", "").ends(1, &["does not exist"]);

    let json = sso.fairlead("status -A -o json", "").json();
    assert_eq!([&json["causes"][0]["name"], &json["causes"][0]["holdsUp"]], [&json!("gone"), &json!(2)]);
    assert_eq!(json["resources"][1]["children"][0]["children"][0]["waitsFor"], "KeycloakConnection//gone");
}

#[test]
fn orphans_of_every_kind_are_listed_and_what_has_a_resource_is_not() {
    let sso = Sso::without_realm();
    sso.ready(&sso.apply_realm(json!({"organizationsEnabled": true})));
    let things = [
        ("Client", json!({})),
        ("ClientScope", json!({})),
        ("Role", json!({})),
        ("Group", json!({})),
        ("User", json!({})),
        ("Organization", json!({"domains": [{"name": "example.com"}]})),
        ("IdentityProvider", specs::oidc()),
        ("AuthenticationFlow", json!({"authenticationExecutions": specs::password_only()})),
        ("Component", specs::ldap()),
    ];
    let retained = json!({"deletionPolicy": "Retain"});
    let resources = things.map(|(kind, spec)| sso.provide(kind, "left", merged(&spec, &retained)));
    sso.client("kept", json!({}));
    for resource in &resources {
        sso.remove(resource);
    }
    // Other tests delete realms meanwhile, and Keycloak fails on one that is half gone.
    let orphans = eventually(|| {
        let ran = sso.fairlead("status --orphans -o json", "");
        ensure!(ran.code == 0, "{ran:#?}");
        Ok(ran.json()["orphans"].take())
    });
    let mut expected = resources.map(|it| format!("{}/{}/left", it.kind, sso.ns));
    expected.sort();
    assert_eq!(super::snapshot::each(&orphans, "owner"), json!(expected));
}

#[test]
fn reconcile_looks_now_and_ends_with_the_result() {
    let sso = Sso::new();
    sso.client("shop", json!({"name": "Shop"}));
    sso.tamper("shop", json!({"name": "Tampered"}));
    sso.fairlead("reconcile keycloakclient/shop", "").ends(0, &["Synced"]);
    assert_eq!(sso.stored("shop")["name"], "Shop");
    sso.fairlead("reconcile KeycloakConnection default", "").ends(0, &["The endpoint answers"]);

    sso.apply_client("account", json!({}));
    sso.fairlead("reconcile keycloakclients/account", "").ends(1, &["Conflict", "spec.adopt"]);
    sso.fairlead("reconcile keycloakclient/nothing", "").ends(1, &["does not exist"]);
    sso.fairlead("reconcile keycloakclint/shop", "").ends(1, &["Did you mean KeycloakClient?"]);
    sso.kill();
    sso.fairlead("reconcile keycloakclient/shop --timeout 1s", "").ends(1, &["Check that it is running"]);
}

#[test]
fn a_reference_or_a_command_that_names_the_wrong_namespace_is_told_so() {
    let sso = Sso::new();
    let (other, kubeconfig) = (sso.new_namespace(), &sso.plane().kubeconfig);
    let client = sso.apply(&Handle::new("KeycloakClient", &other, "shop"), json!({"realmRef": {"name": "corp"}}));
    sso.expect(&client, "WaitingForReference", &["spec.realmRef.namespace"]);
    let status = |namespace: &str| fairlead(&format!("status --kubeconfig {kubeconfig} -n {namespace}"), "");
    status(&other).ends(0, &[&format!("If KeycloakRealm {}/corp is meant", sso.ns)]);
    status("misspelt").ends(0, &["misspelt does not exist"]);
}

#[test]
fn what_is_allowed_but_probably_not_meant_is_told_in_the_ready_message() {
    let sso = Sso::new();
    let realm = sso.apply_realm(json!({"loginTheme": "keyclaok", "emailTheme": "keycloak"}));
    sso.expect(&realm, "Synced", &["spec.loginTheme has \"keyclaok\"", "keycloak.v2"]);
    sso.assert_quiet(&realm);

    let spec = json!({"realmRef": {"name": "corp"}, "redirectUris": ["shop.example.com/*"]});
    let file = yaml(&[Handle::new("KeycloakClient", &sso.ns, "shop").manifest(json!({"spec": spec}))]);
    sso.fairlead("plan -f -", &file).ends(2, &["no login will match"]);
    sso.expect(&sso.apply_client("shop", spec), "Synced", &["no login will match"]);

    let user = sso.declare("User", "ada", json!({"generatePassword": true, "firstName": "Ada"}));
    sso.expect(&user, "Synced", &["no lastName or email", "password grant"]);
    let password = &sso.secret("ada-user")["password"];
    assert!(sso.log_in_as("ada", password).is_err());
    sso.edit(&user, json!({"lastName": "Lovelace", "email": "ada@example.com"}));
    sso.ready(&user);
    assert_eq!(sso.get(&user)["status"]["conditions"][0]["message"], "The user is as declared.");
    sso.log_in_as("ada", password).unwrap();
}

#[test]
fn the_scope_openid_and_a_group_without_its_slash_get_their_own_way_out() {
    let sso = Sso::new();
    let client = sso.apply_client("shop", json!({"defaultClientScopes": ["openid", "email"]}));
    sso.expect(&client, "WaitingForReference", &["Remove it"]);
    let user = manifest("KeycloakUser", "ada", json!({"realmRef": {"name": "corp"}, "groups": ["SRE"]}));
    sso.kubectl(&format!("apply -n {} -f -", sso.ns), &yaml(&[user])).ends(1, &["such as /staff/sales"]);
}
