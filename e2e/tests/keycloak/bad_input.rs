//! Bad input is refused with the field, the value and the way out, and changes nothing.

use super::{Sso, snapshot};
use crate::support::*;

#[test]
fn the_schema_refuses_what_it_can_at_apply() {
    let sso = Sso::without_realm();
    let client = |spec: Value| {
        (Handle::new("KeycloakClient", &sso.ns, "shop"), merged(&json!({"realmRef": {"name": "corp"}}), &spec))
    };
    let realm = |spec: Value| (sso.realm.clone(), spec);
    let connection = |patch: Value| (Handle::new("KeycloakConnection", "", "other"), sso.connection_spec(patch));
    let secret = json!({"name": "a", "key": "b"});
    let password = json!({"username": "a", "passwordRef": {"namespace": "a", "name": "a", "key": "b"}});
    for ((resource, spec), words) in [
        (client(json!({"realmRef": null, "name": "x"})), "spec.realmRef: Required"),
        (client(json!({"redirectUri": []})), "redirectUri"),
        (client(json!({"secret": "plain"})), "secret"),
        (client(json!({"enabled": "yes"})), "spec.enabled"),
        (client(json!({"clientId": "x".repeat(256)})), "spec.clientId: Too long"),
        (client(json!({"redirectUris": vec!["x"; 1001]})), "spec.redirectUris: Too many"),
        (client(json!({"mode": "Watch"})), "\"Manage\", \"Observe\", \"Paused\""),
        (client(json!({"roles": [{"name": "a"}, {"name": "a"}]})), "duplicate"),
        (client(json!({"publicClient": true, "secretRef": secret})), "not for public"),
        (client(json!({"protocol": "saml", "serviceAccountsEnabled": true})), "SAML"),
        (client(json!({"serviceAccountRoles": {}})), "needs serviceAccountsEnabled"),
        (client(json!({"output": {"secretName": "Not_A_Name"}})), "spec.output.secretName"),
        (realm(json!({"realm": "a/b"})), "fits into a URL"),
        (realm(json!({"realm": ".."})), "fits into a URL"),
        (realm(json!({"accessTokenLifespan": 3_000_000_000_u32})), "spec.accessTokenLifespan"),
        (realm(json!({"accessTokenLifespan": -5})), "spec.accessTokenLifespan"),
        (realm(json!({"smtpServer": {"from": "a@example.com", "passwordRef": secret}})), "needs user"),
        (connection(json!({"url": "sso.example.com"})), "http:// or https://"),
        (connection(json!({"url": "https://a:b@sso.example.com"})), "no user, password"),
        (connection(json!({"auth": {"password": password}})), "exactly one"),
        (connection(json!({"driftInterval": "1 day"})), "such as 90s"),
        (connection(json!({"driftInterval": "0s"})), "a second or more"),
        (connection(json!({"limits": {"concurrency": 0}})), "spec.limits.concurrency"),
    ] {
        let refusal = sso.refusal(&resource, spec);
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn a_bad_client_is_neither_created_nor_changed_and_recovers_when_mended() {
    let sso = Sso::new();
    sso.client("old", json!({}));
    sso.put_secret("masked", "secret", "**********");
    let before = snapshot::client(&sso, "old");
    let template = |key: &str, text: &str| json!({"output": {"template": {key: text}}});
    let (invalid, waiting) = ("InvalidSpec", "WaitingForReference");
    for (spec, reason, words) in [
        (json!({"redirectUris": ["https://a.example.com/#x"]}), invalid, ["redirectUris", "/#x"]),
        (json!({"baseUrl": "javascript:x"}), invalid, ["baseUrl", "javascript:x"]),
        (json!({"rootUrl": "javascript:x"}), invalid, ["rootUrl", "javascript:x"]),
        (json!({"attributes": {"fairlead.dev/owner": "x"}}), invalid, ["spec.attributes", "reserved"]),
        (json!({"attributes": {"saml.signing.private.key": "x"}}), invalid, ["spec.attributes", "secret"]),
        (json!({"clientAuthenticatorType": "magic"}), invalid, ["\"magic\"", "client-jwt"]),
        (
            json!({"protocolMappers": [{"name": "a", "protocolMapper": "oidc-audience"}]}),
            invalid,
            ["protocolMappers[a]", "oidc-audience-mapper"],
        ),
        (json!({"defaultClientScopes": ["email"], "optionalClientScopes": ["email"]}), invalid, ["both list", "email"]),
        (json!({"secretRef": {"name": "masked", "key": "secret"}}), invalid, ["spec.secretRef", "asterisks"]),
        (json!({"defaultClientScopes": ["emial"]}), waiting, ["spec.defaultClientScopes", "emial"]),
        (json!({"optionalClientScopes": ["role_list"]}), waiting, ["role_list", "for this protocol"]),
        (json!({"scopeMappings": {"realm": ["raeder"]}}), waiting, ["spec.scopeMappings", "raeder"]),
        (json!({"roles": [{"name": ".."}], "scopeMappings": {"realm": [".."]}}), invalid, ["\"..\"", "Rename"]),
        (template("A", "$(isuser)"), invalid, ["spec.output.template.A", "issuer"]),
        (template("A", "$(int(clientSecret))"), invalid, ["spec.output.template.A", "fails"]),
        (template("a b", "x"), invalid, ["spec.output.template", "\"a b\""]),
        (template("clientSecret", "x"), invalid, ["spec.output.template", "own names"]),
        (json!({"output": {"labels": {"team": "a b"}}}), invalid, ["spec.output.labels", "\"a b\""]),
    ] {
        for name in ["new", "old"] {
            sso.expect(&sso.apply_client(name, merged(&spec, &json!({"description": "Edited"}))), reason, &words);
        }
        assert_eq!((sso.stored("new"), snapshot::client(&sso, "old")), (Value::Null, before.clone()), "{spec}");
    }
    for name in ["new", "old"] {
        sso.client(name, json!({}));
        sso.secret(&format!("{name}-oidc"));
    }
}

#[test]
fn a_bad_realm_is_neither_created_nor_changed_and_recovers_when_mended() {
    let sso = Sso::without_realm();
    for exists in [false, true] {
        let before = sso.stored_realm();
        for (spec, words) in [
            (json!({"passwordPolicy": "lenght(8)"}), ["passwordPolicy", "lenght(8)"]),
            (json!({"smtpServer": {"host": "mail", "from": "nobody"}}), ["smtpServer.from", "nobody"]),
            (json!({"defaultSignatureAlgorithm": "RS265"}), ["spec.defaultSignatureAlgorithm", "RS256"]),
            (json!({"eventsListeners": ["emial"]}), ["spec.eventsListeners", "email"]),
            (json!({"attributes": {"displayName": "x"}}), ["spec.attributes", "field of the spec"]),
        ] {
            if super::is_oldest() && spec.get("smtpServer").is_some() {
                // That server takes any sender.
                continue;
            }
            sso.expect(&sso.apply_realm(merged(&spec, &json!({"rememberMe": true}))), "InvalidSpec", &words);
            assert_eq!(sso.stored_realm(), before, "{spec}, exists: {exists}");
        }
        sso.ready(&sso.apply_realm(json!({})));
    }
}

#[test]
fn a_secret_that_keycloak_quotes_in_a_complaint_is_not_passed_on() {
    let sso = Sso::new();
    sso.put_secret("given", "secret", "the-quoted-secret");
    sso.relay.intercept(|call| {
        call.is_write().then_some(Fault::Answer(400, r#"{"error":"the-quoted-secret is too weak"}"#))
    });
    let client = sso.apply_client("shop", json!({"secretRef": {"name": "given", "key": "secret"}}));
    sso.expect(&client, "InvalidSpec", &["(redacted) is too weak"]);
}

#[test]
fn what_keycloak_would_drop_or_half_build_is_refused_and_its_own_objections_name_their_fields() {
    let sso = Sso::new();
    let steps = json!([{"alias": "a/b", "requirement": "REQUIRED", "authenticationExecutions": []}]);
    for (index, (kind, spec, words)) in [
        ("User", json!({"requiredActions": ["UPDATE_PASWORD"]}), ["spec.requiredActions", "UPDATE_PASSWORD"]),
        ("User", json!({"firstName": "A (b)", "lastName": "C (d)"}), ["firstName: error", "lastName: error"]),
        ("AuthenticationFlow", json!({"authenticationExecutions": steps}), ["spec.authenticationExecutions", "a/b"]),
    ]
    .into_iter()
    .enumerate()
    {
        sso.expect(&sso.declare(kind, &format!("case-{index}"), spec), "InvalidSpec", &words);
    }
}

#[test]
fn an_address_that_another_user_has_is_a_conflict_that_names_the_field() {
    let sso = Sso::new();
    let address = json!({"email": "ada@example.com"});
    sso.provide("User", "ada", address.clone());
    sso.expect(&sso.declare("User", "new", address.clone()), "Conflict", &["spec.email", "duplicateEmailsAllowed"]);
    let edited = sso.provide("User", "edited", json!({"output": {}}));
    sso.edit(&edited, address);
    sso.expect(&edited, "Conflict", &["spec.email"]);
    let secret = Handle::new("Secret", &sso.ns, "edited-user");
    sso.delete(&secret);
    becomes(|| sso.kube.find(&secret).unwrap().is_some(), true);
}

#[test]
fn https_to_a_port_without_tls_points_at_the_scheme() {
    let sso = Sso::without_realm();
    let connection = sso.connect("plain", json!({"url": super::admin().url.replace("http:", "https:")}));
    sso.expect(&connection, "ProviderUnavailable", &["does not speak TLS"]);
}
