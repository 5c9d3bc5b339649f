//! Reaching Keycloak, and logging in to it.

use fairlead_lab::{Authority, Keycloak};

use super::{Sso, admin};
use crate::support::*;

/// Makes an ordinary client in `realm` with these roles, and has the connection log in as it.
fn log_in_as_new_client(sso: &Sso, realm: &str, container: Option<&str>, roles: &[&str]) {
    let id = format!("{}-operator", sso.ns);
    let client = json!({"clientId": id, "secret": "the-accounts-own-secret", "serviceAccountsEnabled": true});
    admin().send("POST", &format!("/{realm}/clients"), &client).unwrap();
    let uuid = |id: &str| admin().client(realm, id).unwrap().unwrap()["id"].as_str().unwrap().to_owned();
    let user = admin().get(&format!("/{realm}/clients/{}/service-account-user", uuid(&id))).unwrap();
    let source = container.map(|container| format!("/clients/{}", uuid(container)));
    let roles = roles
        .iter()
        .map(|role| admin().get(&format!("/{realm}{}/roles/{role}", source.as_deref().unwrap_or(""))).unwrap());
    let mappings = format!(
        "/{realm}/users/{}/role-mappings{}",
        user["id"].as_str().unwrap(),
        source.as_deref().unwrap_or("/realm")
    );
    admin().send("POST", &mappings, &roles.collect()).unwrap();

    sso.put_secret("account", "secret", "the-accounts-own-secret");
    sso.edit(&sso.connection, json!({"auth": {"realm": realm, "clientCredentials": {"clientId": id, "clientSecretRef": {"name": "account"}}}}));
    sso.ready(&sso.connection);
}

#[test]
fn a_password_login_keeps_to_one_session_while_its_tokens_expire() {
    let sso = Sso::vigilant();
    sso.by_hand("PUT", "", json!({"accessTokenLifespan": 2}));
    let credentials = json!([{"type": "password", "value": "the-users-password"}]);
    let user = json!({"username": "operator", "enabled": true, "email": "op@example.com", "firstName": "O", "lastName": "P", "credentials": credentials});
    sso.by_hand("POST", "/users", user);
    sso.put_secret("user", "password", "the-users-password\n");
    let password =
        json!({"username": "operator", "passwordRef": {"namespace": sso.ns, "name": "user", "key": "password"}});
    let auth = json!({"realm": sso.ns, "password": password, "clientCredentials": null});
    sso.ready(&sso.connect("user", json!({"auth": auth, "driftInterval": "1s"})));

    becomes(|| sso.relay.count(|call| call.body.contains("grant_type=refresh_token")) >= 2, true);
    assert_eq!(sso.by_hand("GET", &format!("{}/session-count", sso.path("admin-cli")), Value::Null)["count"], 1);
    sso.by_hand("POST", "/logout-all", Value::Null);
    becomes(|| sso.relay.count(|call| call.body.contains("grant_type=password")) >= 2, true);
}

#[test]
fn one_token_serves_many_resources() {
    let sso = Sso::new();
    let logins = || sso.relay.count(fairlead_lab::Call::is_login);
    let before = logins();
    for client in (0..20).map(|index| sso.apply_client(&format!("c{index}"), json!({}))).collect::<Vec<_>>() {
        sso.ready(&client);
    }
    assert!(logins() <= before + 1);
}

#[test]
fn an_account_that_is_local_to_one_realm_manages_that_realm_and_is_told_of_others() {
    let sso = Sso::without_realm();
    sso.make_realm_by_hand();
    log_in_as_new_client(&sso, &sso.ns, Some("realm-management"), &["manage-realm", "manage-clients", "manage-users"]);
    sso.ready(&sso.apply_realm(json!({"adopt": true, "displayName": "Local"})));
    let mapper = json!({"name": "name", "protocolMapper": "oidc-full-name-mapper"});
    let roles = json!({"realm": ["offline_access"]});
    let spec = json!({"serviceAccountsEnabled": true, "serviceAccountRoles": roles, "protocolMappers": [mapper], "defaultClientScopes": []});
    let client = sso.client("shop", spec);
    sso.log_in("shop-oidc").unwrap();
    sso.remove(&client);

    let other = sso.apply(&Handle::new("KeycloakRealm", &sso.ns, &format!("{}-other", sso.ns)), json!({}));
    sso.expect(&other, "ProviderError", &["403", "create-realm"]);
}

#[test]
fn an_ordinary_account_that_may_only_create_realms_can_use_one_at_once() {
    let sso = Sso::without_realm();
    log_in_as_new_client(&sso, "master", None, &["create-realm"]);
    sso.apply_client("shop", json!({}));
    sso.apply_realm(json!({}));
    sso.client("shop", json!({}));
    assert!(!sso.kube_relay.calls().iter().any(|call| call.body.contains("ProviderError")));
}

#[test]
fn a_token_that_is_refused_is_renewed_once() {
    let sso = Sso::new();
    sso.kube_relay.forget();
    for (status, name) in [(403, "first"), (401, "second")] {
        let mut fault = Some(Fault::Answer(status, r#"{"error":"refused"}"#));
        sso.relay.intercept(move |call| if call.is_write() { fault.take() } else { None });
        sso.relay.forget();
        sso.client(name, json!({}));
        let calls = sso.relay.calls();
        let last: Vec<bool> = calls[calls.len() - 3..].iter().map(fairlead_lab::Call::is_login).collect();
        assert_eq!(last, [false, true, false], "{calls:#?}");
    }
    assert!(!sso.kube_relay.calls().iter().any(|call| call.body.contains("ProviderError")));
}

#[test]
fn a_token_too_large_for_the_server_gets_a_message_that_names_lightweight_tokens() {
    let sso = Sso::without_realm();
    // Long role names make the token as large as a hundred and fifty realms do.
    let realm = &sso.ns;
    let roles: Vec<Value> = (0..300).map(|index| json!({"name": format!("{index:0250}")})).collect();
    let names: Vec<&Value> = roles.iter().map(|role| &role["name"]).collect();
    let user = json!({"username": "service-account-big", "enabled": true, "serviceAccountClientId": "big", "realmRoles": names});
    let client = json!({"clientId": "big", "secret": admin().secret, "serviceAccountsEnabled": true});
    admin()
        .send(
            "POST",
            "",
            &json!({"realm": realm, "enabled": true, "roles": {"realm": roles}, "clients": [client], "users": [user]}),
        )
        .unwrap();
    let connection = sso.connect(
        "big",
        json!({"url": admin().url, "auth": {"realm": realm, "clientCredentials": {"clientId": "big"}}}),
    );
    sso.expect(&connection, "ProviderError", &["lightweight access tokens"]);
}

#[test]
fn a_server_behind_a_base_path_a_private_authority_and_client_certificates_is_reached() {
    let sso = Sso::without_realm();
    let authority = Authority::new().unwrap();
    let gateway = Relay::gateway(&admin().url, "/auth", &authority).unwrap();
    let (certificate, key) = authority.issue().unwrap();
    sso.guard(key.lines().nth(1).unwrap());
    let pem = authority.pem().replace('\n', "\r\n");
    sso.kube.put_secret(&sso.ns, "tls", &[("ca.crt", &pem), ("tls.crt", &certificate), ("tls.key", &key)]).unwrap();

    let tls = |key: &str| json!({"namespace": sso.ns, "name": "tls", "key": key});
    for (patch, reason, words) in [
        (
            json!({"url": gateway.url.trim_end_matches("/auth")}),
            "ProviderUnavailable",
            ["UnknownIssuer", "spec.caBundleRef"],
        ),
        (json!({"caBundleRef": tls("tls.key")}), "InvalidSpec", ["spec.caBundleRef", "no PEM certificate"]),
        (
            json!({"caBundleRef": tls("ca.crt")}),
            "ProviderUnavailable",
            ["cannot be reached", "spec.clientCertificateRef"],
        ),
        (
            json!({"clientCertificateRef": {"namespace": sso.ns, "name": "tls"}}),
            "ProviderUnavailable",
            ["spec.url", "/auth"],
        ),
    ] {
        sso.edit(&sso.connection, patch);
        sso.expect(&sso.connection, reason, &words);
    }
    sso.edit(&sso.connection, json!({"url": format!("{}/", gateway.url)}));
    sso.apply_realm(json!({}));
    sso.client("shop", json!({}));
    // The server knows nothing of /auth, which shows that addresses come from its discovery document.
    assert!(!sso.secret("shop-oidc")["issuer"].contains("/auth"));
}

#[test]
fn each_mistake_in_a_connection_has_its_own_message_and_mending_it_is_enough() {
    let sso = Sso::without_realm();
    let website = Relay::to(&admin().url).unwrap();
    website.intercept(|_| Some(Fault::Answer(200, "<html>Welcome</html>")));
    sso.put_secret("wrong", "secret", "a-wrong-password");
    let secret = |name: &str, key: &str| json!({"namespace": sso.ns, "name": name, "key": key});
    let client = |secret: Value| json!({"auth": {"clientCredentials": {"clientSecretRef": secret}}});
    let user = |secret: Value| json!({"auth": {"clientCredentials": null, "password": {"username": Keycloak::ACCOUNT, "passwordRef": secret}}});
    let closed = format!("http://127.0.0.1:{}", fairlead_lab::free_port().unwrap());
    for (patch, reason, words) in [
        (
            client(secret("absent", "secret")),
            "WaitingForReference",
            ["clientSecretRef", "absent, which does not exist"],
        ),
        (client(secret("wrong", "secrte")), "WaitingForReference", ["\"secrte\"", "[\"secret\"]"]),
        (client(secret("wrong", "secret")), "ProviderError", ["login of the client \"fairlead\"", "clientSecretRef"]),
        (user(secret("wrong", "secret")), "ProviderError", ["Invalid user credentials", "passwordRef"]),
        (json!({"auth": {"realm": "nowhere"}}), "ProviderError", ["spec.auth.realm", "nowhere"]),
        (json!({"url": website.url}), "ProviderUnavailable", ["no Keycloak", "spec.url"]),
        (json!({"url": format!("{}/admin", sso.relay.url)}), "ProviderUnavailable", ["Keycloak", "spec.url"]),
        (json!({"url": closed}), "ProviderUnavailable", ["refused", "spec.url"]),
        (json!({"url": "http://127.0.0.1:99999"}), "InvalidSpec", ["spec.url", "port"]),
        (user(secret("wrong", "secret")), "ProviderError", ["login of the user", "passwordRef"]),
    ] {
        sso.expect(&sso.connect("default", patch), reason, &words);
    }
    sso.expect(&sso.apply_realm(json!({})), "ProviderUnavailable", &["KeycloakConnection default", "passwordRef"]);
    assert_none(sso.relay.writes());

    sso.put_secret("wrong", "secret", &admin().secret);
    sso.ready(&sso.realm);
}
