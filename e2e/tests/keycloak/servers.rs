//! A Keycloak that is restarted or restored, or stops taking the connection's password.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fairlead_lab::Keycloak;

use super::Sso;
use crate::{
    faults::{Cast, GIVEN, keycloak::KINDS},
    support::*,
};

#[test]
#[ignore = "starts Keycloak four times: cargo xtask test --full"]
fn every_kind_outlasts_a_restart_an_older_database_and_an_empty_one() {
    let server: &Keycloak = Box::leak(Keycloak::on_postgres().unwrap().into());
    let sso = Sso::on(&server.admin);
    sso.put_secret(GIVEN, "it", "a-given-Secret-1");
    sso.edit(&sso.connection, json!({"driftInterval": "2s", "sweepInterval": "4s"}));
    let (cast, postgres) = (Cast::on(sso, KINDS), server.postgres.as_ref().unwrap());
    let (clean, identities, secrets) =
        ([1, 0].map(|version| cast.provide_all(version)), cast.identities(), cast.secrets());
    let replace_database = |template: &str| {
        postgres.execute("DROP DATABASE keycloak WITH (FORCE)")?;
        postgres.execute(&format!("CREATE DATABASE keycloak TEMPLATE {template}"))
    };
    let recover = || {
        // Nothing asks for these repairs. What is read in the middle of one may vanish under the reader.
        let state = || catch_unwind(AssertUnwindSafe(|| (cast.state(), cast.secrets()))).ok();
        becomes(state, Some((clean[0].clone(), secrets.clone())));
        cast.assert_silent();
    };

    let back_up_and_edit = || {
        cast.declare_all(1);
        eventually(|| postgres.execute("CREATE DATABASE older TEMPLATE keycloak"));
        Ok(())
    };
    server.restart(back_up_and_edit).unwrap();
    recover();
    assert_eq!(cast.identities(), identities);

    server.restart(|| replace_database("older")).unwrap();
    recover();
    assert_eq!(cast.identities(), identities);

    server.restart(|| replace_database("template0")).unwrap();
    recover();
    cast.log_in("subject-oidc").unwrap();
}

#[test]
fn a_changed_password_holds_work_up_until_its_secret_follows_and_nothing_is_taken_for_gone() {
    let sso = Sso::new();
    let credentials = |value: &str| json!({"type": "password", "value": value});
    let user =
        json!({"username": "operator", "enabled": true, "email": "op@example.com", "firstName": "O", "lastName": "P"});
    sso.by_hand("POST", "/users", merged(&user, &json!({"credentials": [credentials("the-first-password")]})));
    let (user, management) = (super::snapshot::find(&sso, "User", "operator").unwrap().1, sso.path("realm-management"));
    let role = sso.read(&format!("{management}/roles/realm-admin"));
    sso.by_hand("POST", &format!("{user}/role-mappings{management}"), json!([role]));
    sso.put_secret("user", "it", "the-first-password");
    let password = json!({"username": "operator", "passwordRef": {"namespace": sso.ns, "name": "user", "key": "it"}});
    sso.edit(&sso.connection, json!({"auth": {"realm": sso.ns, "password": password, "clientCredentials": null}}));
    sso.ready(&sso.connection);
    let [edited, deleted] = ["edited", "deleted"].map(|name| sso.client(name, json!({})));

    sso.by_hand("PUT", &format!("{user}/reset-password"), credentials("the-second-password"));
    sso.by_hand("POST", &format!("{user}/logout"), Value::Null);
    sso.edit(&edited, json!({"name": "Edited"}));
    sso.delete(&deleted);
    sso.expect(&sso.connection, "ProviderError", &["refuses the login", "passwordRef"]);
    for client in [&edited, &deleted] {
        sso.expect(client, "ProviderUnavailable", &["refuses the login"]);
    }

    sso.put_secret("user", "it", "the-second-password");
    sso.ready(&edited);
    sso.gone(&deleted);
    assert_eq!([&sso.stored("edited")["name"], &sso.stored("deleted")], [&json!("Edited"), &Value::Null]);
}
