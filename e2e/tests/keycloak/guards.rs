//! For each guard, a tenant's manifest that is refused with nothing written, beside the nearest that is allowed.

use super::{specs::with_roles, tenants::Shared};
use crate::support::*;

/// A spec that is refused with these words, and the spec and the grant with which it is allowed.
type Case = (Value, &'static str, Value, Value);

fn run(shared: &Shared, cases: Vec<Case>) {
    for (refused, words, allowed, grant) in cases {
        shared.grant(json!({}));
        let client = Handle::new("KeycloakClient", &shared.team, "shop");
        assert_none(shared.writes_during(|| drop(shared.expect(&shared.ask("shop", refused), "Forbidden", &[words]))));
        shared.grant(grant);
        shared.ready(&shared.ask("shop", merged(&allowed, &json!({"deletionPolicy": "Delete"}))));
        shared.remove(&client);
    }
}

/// A spec that no grant allows, and a near one that needs none.
fn never(refused: Value, words: &'static str, allowed: Value) -> Case {
    (refused, words, allowed, json!({}))
}

/// A spec that is allowed once the grant has this setting.
fn until(spec: Value, setting: &'static str, value: Value) -> Case {
    (spec.clone(), setting, spec, json!({setting: value}))
}

fn mapper(kind: &str, config: Value) -> Value {
    json!({"protocolMappers": [{"name": "it", "protocolMapper": kind, "config": config}]})
}

fn attribute(key: &str, value: &str) -> Value {
    json!({"attributes": {key: value}})
}

fn onto(claim: &str, source: &str) -> Value {
    mapper("oidc-usermodel-attribute-mapper", json!({"claim.name": claim, "user.attribute": source}))
}

fn roles(claim: &str, prefix: &str) -> Value {
    let config = json!({"claim.name": claim, "usermodel.realmRoleMapping.rolePrefix": prefix});
    mapper("oidc-usermodel-realm-role-mapper", config)
}

#[test]
fn mappers_forge_no_role_claim_or_audience() {
    let shared = Shared::new(json!({}));
    let audience = |key: &str, id: &str| mapper("oidc-audience-mapper", json!({key: id}));
    let saml = |name: &str| {
        merged(
            &mapper("saml-user-attribute-mapper", json!({"attribute.name": name, "user.attribute": "team"})),
            &json!({"protocol": "saml"}),
        )
    };
    let (own, hardcoded) =
        (format!("{}.shop", shared.team), mapper("oidc-hardcoded-claim-mapper", json!({"claim.name": "tier"})));
    run(
        &shared,
        vec![
            never(
                mapper("oidc-hardcoded-role-mapper", json!({"role": "realm-management.realm-admin"})),
                "no grant allows",
                roles("roles", ""),
            ),
            never(
                mapper("oidc-role-name-mapper", json!({})),
                "protocolMappers[it].protocolMapper",
                roles("realm_access.roles", ""),
            ),
            until(hardcoded, "mapperTypes", json!(["oidc-hardcoded-claim-mapper"])),
            never(onto("sub", "team"), "claim.name", onto("team", "team")),
            never(
                onto("resource_access.realm-management.roles", "team"),
                "part of the token",
                onto(r"resource_access\.x", "team"),
            ),
            never(
                roles("realm_access.roles", "admin-"),
                "part of the token",
                mapper("oidc-group-membership-mapper", json!({"claim.name": "groups"})),
            ),
            never(onto("Email", "team"), "protected claim", onto("email", "email")),
            until(onto("groups", "team"), "claims", json!(["groups"])),
            never(saml("Role"), "attribute.name", saml("team")),
            never(
                audience("included.client.audience", "account"),
                "grantTo",
                audience("included.client.audience", &own),
            ),
            never(
                audience("included.custom.audience", "payments"),
                "grantTo",
                audience("included.custom.audience", &own),
            ),
        ],
    );
}

#[test]
fn roles_and_scopes_come_only_by_grant_and_never_an_administrators() {
    let shared = Shared::new(json!({}));
    shared.provide("Role", "reader", json!({}));
    shared.provide("Role", "helper", json!({"composites": {"clients": {"realm-management": ["view-users"]}}}));
    shared.provide(
        "Role",
        "harmless",
        json!({"composites": {"realm": ["helper"]}, "grantTo": {"namespaces": [shared.team]}}),
    );
    shared.provide("ClientScope", "payments", json!({}));
    let own = merged(
        &with_roles(json!({"clients": {format!("{}.shop", shared.team): ["own"]}})),
        &json!({"roles": [{"name": "own"}]}),
    );
    run(
        &shared,
        vec![
            until(with_roles(json!({"realm": ["reader"]})), "realmRoles", json!(["reader"])),
            until(json!({"scopeMappings": {"realm": ["reader"]}}), "realmRoles", json!(["reader"])),
            never(
                with_roles(json!({"clients": {"realm-management": ["realm-admin"]}})),
                "no grant allows",
                own.clone(),
            ),
            never(with_roles(json!({"clients": {"broker": ["read-token"]}})), "no grant allows", own.clone()),
            never(with_roles(json!({"realm": ["harmless"]})), "and so realm-management:view-users", own),
            never(json!({"fullScopeAllowed": true}), "spec.fullScopeAllowed", json!({"fullScopeAllowed": false})),
            until(json!({"defaultClientScopes": ["profile", "payments"]}), "clientScopes", json!(["payments"])),
            until(json!({"optionalClientScopes": ["offline_access"]}), "clientScopes", json!(["offline_access"])),
            never(
                json!({"serviceAccountsEnabled": true, "authorizationSettings": {}}),
                "authorizationSettings",
                json!({"serviceAccountsEnabled": true}),
            ),
        ],
    );
}

#[test]
fn urls_lead_only_to_granted_hosts() {
    let shared = Shared::new(json!({}));
    let (home, evil) = (format!("https://shop.{}.example.com", shared.team), "https://evil.example.net");
    let redirect = |url: &str| json!({"redirectUris": [url]});
    let mut cases = vec![
        never(redirect("*"), "spec.redirectUris", redirect(&format!("{home}/*"))),
        never(redirect(&format!("{home}*")), "spec.redirectUris", redirect(&home)),
        never(redirect(&home.replace("https", "http")), "https", redirect(&home)),
        never(redirect("/cb"), "spec.redirectUris", json!({"rootUrl": home, "redirectUris": ["/cb"]})),
        never(json!({"webOrigins": ["*"]}), "spec.webOrigins", json!({"webOrigins": ["+", home]})),
        until(redirect(evil), "hosts", json!(["evil.example.net"])),
        until(redirect("http://localhost:3000/cb"), "allowLoopbackRedirects", json!(true)),
        never(json!({"adminUrl": "http://127.0.0.1:9000"}), "Keycloak's own machine", json!({"adminUrl": home})),
        never(
            attribute("post.logout.redirect.uris", &format!("{home}##{evil}")),
            "evil",
            attribute("post.logout.redirect.uris", &format!("{home}##+")),
        ),
    ];
    for key in [
        "backchannel.logout.url",
        "jwks.url",
        "request.uris",
        "ciba.backchannel.client.notification.endpoint",
        "saml_artifact_binding_url",
    ] {
        cases.push(never(attribute(key, evil), "hosts", attribute(key, &home)));
    }
    run(&shared, cases);

    shared.grant(json!({"mapperTypes": ["oidc-sha256-pairwise-sub-mapper"]}));
    let pairwise = mapper("oidc-sha256-pairwise-sub-mapper", json!({"sectorIdentifierUri": "https://127.0.0.1:1/"}));
    shared.expect(&shared.ask("shop", pairwise), "Forbidden", &["sectorIdentifierUri"]);
}

#[test]
fn grant_types_flows_attributes_and_secrets_stay_within_the_grant() {
    let shared = Shared::new(json!({}));
    for (name, secret) in [("vault", "${vault.smtp}"), ("plain", "a-plain-secret")] {
        shared.kube.put_secret(&shared.team, name, &[("it", secret)]).unwrap();
    }
    let given = |name: &str| json!({"secretRef": {"name": name, "key": "it"}});
    let public =
        |method: &str| merged(&attribute("pkce.code.challenge.method", method), &json!({"publicClient": true}));
    let subject = |namespace: &str| attribute("jwt.credential.sub", &format!("system:serviceaccount:{namespace}:app"));
    let sso_name = |name: &str| attribute("saml_idp_initiated_sso_url_name", name);
    run(
        &shared,
        vec![
            never(json!({"authenticationFlowBindingOverrides": {"browser": "direct grant"}}), "skip", json!({})),
            until(json!({"directAccessGrantsEnabled": true}), "grantTypes", json!(["password"])),
            until(json!({"implicitFlowEnabled": true}), "grantTypes", json!(["implicit"])),
            until(attribute("oauth2.device.authorization.grant.enabled", "TRUE"), "grantTypes", json!(["device"])),
            until(attribute("oidc.ciba.grant.enabled", "true"), "grantTypes", json!(["ciba"])),
            until(attribute("standard.token.exchange.enabled", "true"), "grantTypes", json!(["token-exchange"])),
            never(public(""), "public client", public("S256")),
            until(attribute("access.token.lifespan", "7200"), "maxTokenLifespan", json!("2h")),
            never(
                attribute("access.token.lifespan", "-1"),
                "maxTokenLifespan",
                attribute("access.token.lifespan", "60"),
            ),
            until(attribute("acr.loa.map", "{}"), "attributes", json!(["acr.loa.map"])),
            never(attribute("fairlead.dev/owner", "me"), "reserved", attribute("use.refresh.tokens", "false")),
            never(attribute("client.secret.rotated", "mine"), "reserved", json!({})),
            never(subject("kube-system"), "ServiceAccount", subject(&shared.team)),
            never(sso_name("payroll"), "clientIdPrefix", sso_name(&format!("{}.shop", shared.team))),
            never(given("vault"), "vault", given("plain")),
        ],
    );

    // The schema has no such fields at all.
    let client = Handle::new("KeycloakClient", &shared.team, "shop");
    let foreign = json!({"secretRef": {"name": "keycloak", "key": "secret", "namespace": shared.ns}});
    for spec in [json!({"defaultRoles": ["a"]}), json!({"registeredNodes": {"a": 1}}), json!({"id": "a"}), foreign] {
        assert!(
            shared
                .refusal(&client, merged(&spec, &json!({"realmRef": {"name": "corp"}})))
                .contains("not declared in schema")
        );
    }
    shared.expect(&shared.ask("shop", json!({"output": {"secretName": "plain"}})), "Conflict", &["/plain"]);
}

#[test]
fn ids_stay_behind_the_prefix_adoption_is_by_name_and_master_takes_no_tenants() {
    let shared = Shared::new(json!({}));
    shared.by_hand("POST", "/clients", json!({"clientId": "legacy", "fullScopeAllowed": true}));
    let id = |id: &str| json!({"clientId": id});
    run(
        &shared,
        vec![
            until(id("payroll"), "clientIdPrefix", json!("")),
            never(json!({"mode": "Observe"}), "adoptClientIds", json!({})),
            (
                json!({"adopt": true}),
                "adoptClientIds",
                json!({"clientId": "legacy", "adopt": true}),
                json!({"adoptClientIds": ["legacy"]}),
            ),
        ],
    );

    shared.grant(json!({"clientIdPrefix": "", "adoptClientIds": ["Admin-CLI"]}));
    assert_none(shared.writes_during(|| {
        for reserved in ["Admin-CLI", "realm-management", "master-realm"] {
            shared.expect(&shared.ask("shop", id(reserved)), "Forbidden", &["Keycloak's own"]);
        }
        let master = json!({"mode": "Observe", "tenants": [{"namespaces": [shared.team]}]});
        shared.ready(&shared.apply(&Handle::new("KeycloakRealm", &shared.ns, "master"), master));
        shared.expect(&shared.ask("shop", json!({"realmRef": {"name": "master"}})), "Forbidden", &["takes no tenants"]);
    }));
}
