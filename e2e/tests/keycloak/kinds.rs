//! What holds for every kind within a realm, and what is particular to some.

use super::{
    Sso, snapshot,
    specs::{ldap, oidc, password_only},
};
use crate::support::*;

/// Each kind with a spec that has something of everything, and the field that names its thing.
fn all(sso: &Sso) -> [(&'static str, Value, &'static str); 8] {
    sso.ready(&sso.apply_realm(json!({"organizationsEnabled": true})));
    sso.put_secret("given", "it", "a-given-Secret-1");
    let (roles, secret) = (json!({"realm": ["offline_access"]}), json!({"name": "given", "key": "it"}));
    let mapper =
        json!({"name": "name", "protocolMapper": "oidc-full-name-mapper", "config": {"id.token.claim": "true"}});
    let provider_mapper = json!({"name": "a", "identityProviderMapper": "oidc-user-attribute-idp-mapper"});
    let ldap_mapper =
        json!({"name": "ours", "providerId": "hardcoded-ldap-role-mapper", "config": {"role": "offline_access"}});
    [
        ("ClientScope", json!({"description": "Ours", "protocolMappers": [mapper], "scopeMappings": roles}), "name"),
        ("Role", json!({"description": "Ours", "composites": roles}), "name"),
        ("Group", json!({"description": "Ours", "roles": roles}), "path"),
        ("User", json!({"firstName": "Ours", "roles": roles, "passwordRef": secret}), "username"),
        ("Organization", json!({"description": "Ours", "domains": [{"name": "example.com"}]}), "name"),
        (
            "IdentityProvider",
            merged(&oidc(), &json!({"displayName": "Ours", "clientSecretRef": secret, "mappers": [provider_mapper]})),
            "alias",
        ),
        ("AuthenticationFlow", json!({"description": "Ours", "authenticationExecutions": password_only()}), "alias"),
        (
            "Component",
            merged(
                &ldap(),
                &json!({"config": {"bindDn": "cn=Ours"}, "bindCredentialRef": secret, "mappers": [ldap_mapper]}),
            ),
            "name",
        ),
    ]
}

#[test]
fn every_kind_is_quiet_repaired_owned_pinned_found_again_and_deleted() {
    let sso = Sso::new();
    for (kind, spec, key) in all(&sso) {
        let name = |name: &str| json!({key: if key == "path" { format!("/{name}") } else { name.into() }});
        let resource = sso.provide(kind, "subject", doomed(spec.clone()));
        sso.assert_quiet(&resource);
        let (before, (stored, path)) =
            (snapshot::thing(&sso, kind, "subject"), snapshot::find(&sso, kind, "subject").unwrap());

        sso.by_hand("PUT", &path, serde_json::from_str(&stored.to_string().replace("Ours", "Theirs")).unwrap());
        sso.poke(&resource);
        becomes(|| snapshot::thing(&sso, kind, "subject"), before.clone());
        becomes(|| sso.events(&resource, "DriftRepaired").is_empty(), false);

        assert_none(sso.writes_during(|| {
            let rival = sso.declare(
                kind,
                "rival",
                merged(&doomed(spec.clone()), &merged(&name("subject"), &json!({"adopt": true}))),
            );
            sso.expect(&rival, "Conflict", &[&format!("Keycloak{kind}/{}/subject", sso.ns)]);
            sso.remove(&rival);
            sso.edit(&resource, name("renamed"));
            sso.expect(&resource, "Immutable", &[&format!("spec.{key}")]);
            let stranger = Handle::new(&resource.kind, &sso.new_namespace(), "subject");
            sso.apply(&stranger, merged(&spec, &json!({"realmRef": {"name": "corp", "namespace": sso.ns}})));
            sso.expect(&stranger, "Forbidden", &["only clients"]);

            sso.kill();
            sso.rip_out(&resource);
            sso.start();
            sso.provide(kind, "subject", doomed(spec.clone()));
        }));

        let heir = sso.declare(kind, "heir", merged(&doomed(spec.clone()), &name("subject")));
        sso.remove(&resource);
        sso.ready(&heir);
        assert_eq!(snapshot::find(&sso, kind, "subject").unwrap().1, path, "{kind}");
        sso.remove(&heir);
        assert_eq!(snapshot::thing(&sso, kind, "subject"), Value::Null, "{kind}");
    }
    assert!(!sso.stored_realm()["attributes"].to_string().contains("subject"));
}

#[test]
fn what_names_each_other_converges_in_any_order_and_is_deleted_in_any_order() {
    let steps = json!({"authenticationExecutions": password_only()});
    let role_of =
        |client: &str| json!({"serviceAccountsEnabled": true, "serviceAccountRoles": {"clients": {client: ["use"]}}});
    let manifests = [
        (
            "Realm",
            "corp",
            json!({"browserFlow": "login", "defaultGroups": ["/staff/sales"], "defaultDefaultClientScopes": ["team"], "organizationsEnabled": true}),
        ),
        ("AuthenticationFlow", "login", steps),
        ("ClientScope", "team", json!({"scopeMappings": {"clients": {"a": ["use"]}}})),
        (
            "Client",
            "a",
            merged(
                &role_of("b"),
                &json!({"defaultClientScopes": ["team"], "authenticationFlowBindingOverrides": {"browser": "login"}}),
            ),
        ),
        ("Client", "b", role_of("a")),
        ("Role", "a-use", json!({"clientId": "a", "name": "use"})),
        ("Role", "b-use", json!({"clientId": "b", "name": "use", "composites": {"clients": {"a": ["use"]}}})),
        ("Group", "staff", json!({})),
        ("Group", "sales", json!({"path": "/staff/sales", "roles": {"clients": {"b": ["use"]}}})),
        ("User", "ada", json!({"groups": ["/staff/sales"]})),
        ("IdentityProvider", "partner", merged(&oidc(), &json!({"postBrokerLoginFlowAlias": "login"}))),
        (
            "Organization",
            "acme",
            json!({"members": ["ada"], "identityProviders": ["partner"], "domains": [{"name": "example.com"}]}),
        ),
    ];
    for stride in [1, 5, 11] {
        let sso = Sso::without_realm();
        let order = (0..manifests.len()).map(|index| &manifests[(index + 1) * stride % manifests.len()]);
        let apply = |(kind, name, spec): &(&str, &str, Value)| match *kind {
            "Realm" => sso.apply_realm(doomed(spec.clone())),
            _ => sso.declare(kind, name, if stride == 5 { spec.clone() } else { doomed(spec.clone()) }),
        };
        let resources: Vec<Handle> = order.map(apply).collect();
        for resource in &resources {
            sso.ready(resource);
        }
        assert_eq!(sso.stored_realm()["browserFlow"], "login");
        for resource in &resources {
            sso.delete(resource);
        }
        for resource in &resources {
            sso.gone(resource);
        }
        assert_eq!(sso.stored_realm(), Value::Null, "{stride}");
    }
}

#[test]
fn a_role_is_found_whatever_its_name_and_never_by_the_call_whose_404_keycloak_may_cache_for_good() {
    let (sso, names) = (Sso::new(), ["read", "READ", "Écrire 100%", r"corp\staff_*", "日本"]);
    sso.client("api", json!({"roles": names.map(|name| json!({"name": name}))}));
    let roles = names.iter().enumerate().map(|(index, name)| {
        sso.provide("Role", &format!("r{index}"), json!({"name": name, "composites": {"clients": {"api": [name]}}}))
    });
    for (role, name) in roles.zip(names) {
        sso.assert_quiet(&role);
        let id = sso.ready(&role)["outputs"]["id"].take();
        let composites = sso.read(&format!("/roles-by-id/{}/composites", id.as_str().unwrap()));
        assert_eq!(snapshot::each(&composites, "name"), json!([name]));
    }
    assert_none(sso.relay.calls().into_iter().filter(|call| call.path.contains("/roles/")).collect());
}

#[test]
fn a_built_in_scope_is_adopted_by_name_and_keeps_its_own_mappers() {
    let sso = Sso::new();
    let before = snapshot::thing(&sso, "ClientScope", "profile");
    let mapper =
        json!({"name": "team", "protocolMapper": "oidc-usermodel-attribute-mapper", "config": {"claim.name": "team"}});
    let scope = sso.provide("ClientScope", "profile", json!({"adopt": true, "protocolMappers": [mapper]}));
    let count = |scope: &Value| scope["protocolMappers"].as_array().unwrap().len();
    assert_eq!(count(&snapshot::thing(&sso, "ClientScope", "profile")), count(&before) + 1);
    sso.assert_quiet(&scope);
    sso.remove(&sso.provide("ClientScope", "profile", json!({"adopt": true})));
    assert_eq!(snapshot::thing(&sso, "ClientScope", "profile"), before);
}

#[test]
fn a_group_is_not_moved_and_takes_no_subgroup_with_it_and_a_typo_removes_nothing() {
    let sso = Sso::new();
    let parent =
        sso.provide("Group", "staff", json!({"deletionPolicy": "Delete", "roles": {"realm": ["offline_access"]}}));
    sso.edit(&parent, json!({"path": "/staff/deeper"}));
    sso.expect(&parent, "Immutable", &["spec.path"]);
    sso.edit(&parent, json!({"path": null, "roles": {"realm": ["ofline_access"]}}));
    sso.expect(&parent, "WaitingForReference", &["spec.roles", "ofline_access"]);
    assert_eq!(snapshot::thing(&sso, "Group", "staff")["roles"], json!({"realm": ["offline_access"]}));

    sso.remove(&sso.provide("Group", "sales", json!({"path": "/staff/sales & more"})));
    sso.delete(&parent);
    sso.expect(&parent, "WaitingForDependents", &["/staff/sales & more", "Retain"]);
    sso.remove(&sso.provide("Group", "sales", json!({"path": "/staff/sales & more", "deletionPolicy": "Delete"})));
    sso.gone(&parent);
}

fn person(patch: Value) -> Value {
    merged(&json!({"email": "Ada@Example.com", "firstName": "Ada", "lastName": "King"}), &patch)
}

#[test]
fn a_generated_password_works_and_is_set_only_once() {
    let sso = Sso::new();
    let (user, spec) = (
        Handle::new("KeycloakUser", &sso.ns, "ada"),
        person(json!({"generatePassword": true, "deletionPolicy": "Delete"})),
    );
    sso.provide("User", "ada", spec);
    sso.log_in_as("ada", &sso.secret("ada-user")["password"]).unwrap();
    let path = snapshot::find(&sso, "User", "ada").unwrap().1;
    sso.by_hand("PUT", &format!("{path}/reset-password"), json!({"type": "password", "value": "her-own"}));
    sso.delete(&Handle::new("Secret", &sso.ns, "ada-user"));
    assert_eq!(sso.secret("ada-user").get("password"), None);
    sso.edit(&user, json!({"lastName": "Lovelace"}));
    sso.ready(&user);
    sso.log_in_as("ada", "her-own").unwrap();
}

#[test]
fn a_generated_password_outlives_a_renaming_whose_secret_is_handed_over_late() {
    let sso = Sso::new();
    let spec = person(json!({"username": "ada", "generatePassword": true}));
    let old = sso.provide("User", "old", spec.clone());
    let (password, new) = (sso.secret("old-user").remove("password"), sso.declare("User", "new", spec));
    sso.expect(&new, "Conflict", &[]);
    sso.kube_relay.intercept(|call| call.path.contains("/secrets/old-user").then_some(Fault::Answer(500, "")));
    sso.delete(&old);
    sso.ready(&new);
    sso.kube_relay.heal();
    sso.gone(&Handle::new("Secret", &sso.ns, "old-user"));
    assert_eq!(sso.secret("new-user").remove("password"), password);
}

#[test]
fn a_lockout_and_finished_actions_are_no_drift_and_a_retained_user_is_disabled_until_declared_again() {
    let sso = Sso::new();
    sso.put_secret("given", "it", "her-first-password");
    let spec =
        person(json!({"passwordRef": {"name": "given", "key": "it"}, "temporaryPassword": true, "enabled": true}));
    let user = sso.provide("User", "ada", spec.clone());
    let (mut stored, path) = snapshot::find(&sso, "User", "ada").unwrap();
    assert_eq!(stored["requiredActions"], json!(["UPDATE_PASSWORD"]));
    stored["requiredActions"] = json!([]);
    sso.by_hand("PUT", &path, merged(&stored, &json!({"enabled": false})));
    sso.edit(&user, json!({"firstName": "Augusta"}));
    sso.ready(&user);
    assert_eq!(sso.read(&path)["enabled"], false);

    sso.by_hand("PUT", &path, stored);
    sso.log_in_as("ada", "her-first-password").unwrap();
    sso.remove(&user);
    assert_eq!(sso.read(&path)["enabled"], false);
    becomes(|| sso.events(&user, "Retained").iter().any(|it| it.contains("only disabled")), true);
    sso.provide("User", "ada", spec);
    sso.log_in_as("ada", "her-first-password").unwrap();

    sso.edit(&user, json!({"mode": "Observe"}));
    sso.remove(&user);
    sso.log_in_as("ada", "her-first-password").unwrap();
}

#[test]
fn a_users_mark_survives_every_write_of_the_profile_and_an_unknown_attribute_waits_for_it() {
    let sso = Sso::new();
    let bare = sso.read("/users/profile");
    let user = sso.provide("User", "ada", json!({}));
    sso.edit(&user, json!({"attributes": {"team": ["a"]}}));
    sso.expect(&user, "WaitingForReference", &[r#""team""#, "spec.userProfile"]);
    let mut profile = bare.clone();
    profile["attributes"].as_array_mut().unwrap().push(json!({"name": "team", "permissions": {"edit": ["admin"]}}));
    sso.ready(&sso.apply_realm(json!({"userProfile": profile})));
    sso.ready(&user);
    sso.assert_quiet(&sso.realm);

    sso.by_hand("PUT", "/users/profile", profile);
    sso.poke(&user);
    sso.assert_quiet(&user);
    assert_none(sso.events(&user, "Conflict"));
    assert_eq!(snapshot::thing(&sso, "User", "ada")["attributes"], json!({"team": ["a"]}));
    sso.expect(&sso.declare("User", "service-account-shop", json!({})), "InvalidSpec", &["spec.username"]);
}

#[test]
fn a_masked_secret_is_written_only_when_its_source_changes_and_never_belongs_in_config() {
    let sso = Sso::new();
    let reference = json!({"name": "given", "key": "it"});
    let directory = sso.declare("Component", "directory", merged(&ldap(), &json!({"bindCredentialRef": reference})));
    let pem = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem();
    sso.put_secret("signing", "it", &pem);
    let spec =
        json!({"providerId": "rsa", "privateKeyRef": {"name": "signing", "key": "it"}, "config": {"priority": 200}});
    let key = sso.provide("Component", "signing", spec);
    sso.assert_quiet(&sso.provide("Component", "generated", json!({"providerId": "rsa-generated"})));
    let saml = json!({"providerId": "saml", "config": {"singleSignOnServiceUrl": "https://id.example.com/saml"}});
    for (name, spec) in [("saml", saml), ("github", json!({"providerId": "github", "config": {"clientId": "corp"}}))] {
        sso.assert_quiet(&sso.provide("IdentityProvider", name, spec));
    }
    for secret in ["the-first-bind-password", "the-second-bind-password"] {
        sso.put_secret("given", "it", secret);
        becomes(|| sso.relay.count(|call| call.body.contains(secret)), 1);
        for resource in [&directory, &key] {
            sso.ready(resource);
            sso.poke(resource);
            sso.assert_quiet(resource);
        }
    }
    sso.edit(&directory, json!({"config": {"bindCredential": "plain"}}));
    sso.expect(&directory, "InvalidSpec", &["spec.bindCredentialRef"]);
}

/// Authorization settings with every type of policy, of which one decides who may read orders.
fn settings(deciding: &str) -> Value {
    json!({
        "decisionStrategy": "AFFIRMATIVE",
        "scopes": [{"name": "read", "displayName": "Read", "iconUri": "https://example.com/read.png"}, {"name": "write"}],
        "resources": [{"name": "orders", "displayName": "Orders", "type": "urn:orders", "ownerManagedAccess": true, "iconUri": "https://example.com/orders.png", "uris": ["/b", "/a"], "scopes": ["read", "write"], "attributes": {"a": ["1"]}}],
        "policies": [
            {"name": "any", "type": "aggregate", "policies": ["clerks", "ourselves"], "decisionStrategy": "AFFIRMATIVE"},
            {"name": "clerks", "type": "role", "roles": {"realm": ["clerk"], "clients": {"account": ["view-groups"]}}, "description": "Clerks"},
            {"name": "staff", "type": "group", "groups": ["/staff"]},
            {"name": "not ada", "type": "user", "users": ["ada"], "logic": "NEGATIVE"},
            {"name": "ourselves", "type": "client", "clients": ["shop"]},
            {"name": "later", "type": "time", "config": {"nbf": "2099-01-01 00:00:00"}},
        ],
        "permissions": [{"name": "reading", "type": "scope", "resources": ["orders"], "scopes": ["read"], "policies": [deciding]}],
    })
}

#[test]
fn authorization_settings_decide_and_are_changed_pruned_and_removed() {
    let sso = Sso::new();
    sso.provide("Role", "clerk", json!({}));
    sso.provide("Group", "staff", json!({}));
    sso.provide("User", "ada", json!({}));
    let apply = |settings: Value| {
        let client = sso.client(
            "shop",
            merged(&json!({"serviceAccountsEnabled": true}), &json!({"authorizationSettings": settings})),
        );
        sso.assert_quiet(&client);
    };
    let may_read = || {
        let secret = sso.secret("shop-oidc");
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:uma-ticket"),
            ("audience", "shop"),
            ("permission", "orders#read"),
        ];
        let request =
            fairlead_lab::http().post(&secret["tokenEndpoint"]).basic_auth("shop", Some(&secret["clientSecret"]));
        request.form(&form).send().unwrap().status().is_success()
    };
    for (deciding, expected) in [("any", true), ("clerks", false), ("not ada", true), ("later", false)] {
        apply(settings(deciding));
        assert_eq!(may_read(), expected, "{deciding}");
    }

    let export = || sso.read(&format!("{}/authz/resource-server/settings", sso.path("shop")));
    apply(
        json!({"policyEnforcementMode": "PERMISSIVE", "scopes": [{"name": "read"}], "resources": [{"name": "orders", "scopes": ["read"]}]}),
    );
    let left = export();
    assert_eq!(
        (snapshot::each(&left["scopes"], "name"), &left["policies"], may_read()),
        (json!(["read"]), &json!([]), true)
    );
    apply(json!({"allowRemoteResourceManagement": true}));
    assert_eq!(snapshot::each(&export()["resources"], "name"), json!(["orders"]));

    let broken = json!({"serviceAccountsEnabled": true, "authorizationSettings": settings("nobody")});
    sso.expect(&sso.apply_client("shop", broken), "InvalidSpec", &["policies lacks \"nobody\""]);
    apply(Value::Null);
    assert_eq!(sso.stored("shop").get("authorizationServicesEnabled"), None);
}

#[test]
fn a_role_with_a_resource_of_its_own_and_keycloaks_own_ldap_mappers_are_left_to_their_owners() {
    let sso = Sso::new();
    let role = sso.declare("Role", "read", json!({"clientId": "shop", "description": "Its own"}));
    sso.client("shop", json!({"roles": []}));
    sso.ready(&role);
    sso.client("shop", json!({"roles": [{"name": "read", "description": "The client's"}]}));
    sso.assert_quiet(&role);

    let username =
        json!({"name": "username", "providerId": "user-attribute-ldap-mapper", "config": {"read.only": true}});
    sso.provide("Component", "directory", merged(&ldap(), &json!({"mappers": [username]})));
    sso.assert_quiet(&sso.provide("Component", "directory", ldap()));
    assert_eq!(sso.read("/components?name=username").as_array().unwrap().len(), 1);
}

#[test]
fn a_scopes_pairwise_mapper_keeps_its_salt_and_no_plan_shows_it() {
    let sso = Sso::new();
    let spec = |config: Value| json!({"protocolMappers": [{"name": "sub", "protocolMapper": "oidc-sha256-pairwise-sub-mapper", "config": config}]});
    let salt = || {
        snapshot::thing(&sso, "ClientScope", "private")["protocolMappers"][0]["config"]["pairwiseSubAlgorithmSalt"]
            .take()
    };
    let scope = sso.provide("ClientScope", "private", spec(json!({"pairwiseSubAlgorithmSalt": "a-salt-of-our-own"})));
    sso.provide("ClientScope", "private", spec(json!({"id.token.claim": "true"})));
    assert_eq!(salt(), "a-salt-of-our-own");
    sso.declare(
        "ClientScope",
        "private",
        merged(&spec(json!({"id.token.claim": "false"})), &json!({"mode": "Observe"})),
    );
    assert!(!sso.expect(&scope, "Drifted", &[]).to_string().contains("salt"));
}
