//! `fairlead plan`, against Keycloak.

use super::{Sso, admin, specs};
use crate::support::{
    promise::{Subject, hold_plans_against_steps},
    *,
};

fn client(name: &str, spec: Value) -> Value {
    manifest("KeycloakClient", name, merged(&json!({"realmRef": {"name": "corp"}}), &spec))
}

fn realm(sso: &Sso, spec: Value) -> Value {
    manifest("KeycloakRealm", "corp", merged(&json!({"realm": sso.ns}), &spec))
}

fn connection(sso: &Sso, patch: Value) -> Value {
    manifest("KeycloakConnection", "default", sso.connection_spec(patch))
}

fn secret(sso: &Sso, name: &str, key: &str, value: &str) -> Value {
    Handle::new("Secret", &sso.ns, name).manifest(json!({"stringData": {key: value}}))
}

#[test]
fn over_random_edits_the_operator_takes_the_steps_that_were_planned() {
    let sso = Sso::without_realm();
    for name in ["one", "two"] {
        sso.put_secret(name, "it", &format!("the-secret-called-{name}"));
    }
    let secrets = json!([{"name": "one", "key": "it"}, {"name": "two", "key": "it"}]);
    let roles =
        json!([null, {}, {"realm": ["reader"]}, {"realm": ["reader", "offline_access"], "clients": {"api": ["read"]}}]);
    let (texts, flags) = (json!([null, "One", "Zwölf"]), json!([null, true, false]));
    let attributes = json!([null, {"a": "1"}, {"a": "2", "b": "3"}]);
    let mapper = |claim: &str| json!({"name": "m", "protocolMapper": "oidc-hardcoded-claim-mapper", "config": {"claim.name": claim}});
    let mappers = json!([null, [], [mapper("a")], [mapper("b")]]);
    let cookie = json!([{"authenticator": "auth-cookie", "requirement": "ALTERNATIVE"}]);
    let within = |kind, name, is_leaf, spec: Value, choices| Subject {
        kind,
        name,
        is_leaf,
        choices,
        spec: merged(&json!({"realmRef": {"name": "corp"}}), &spec),
    };
    let doomed = json!({"deletionPolicy": "Delete"});
    let subjects = [
        Subject {
            kind: "KeycloakRealm",
            name: "corp",
            spec: json!({"realm": sso.ns}),
            choices: json!({"displayName": texts, "rememberMe": flags, "attributes": attributes, "accessTokenLifespan": [null, 60, 120]}),
            is_leaf: false,
        },
        within("KeycloakRole", "reader", false, json!({}), json!({"description": texts})),
        within("KeycloakGroup", "staff", false, json!({}), json!({"roles": roles, "description": texts})),
        within(
            "KeycloakClientScope",
            "extra",
            false,
            json!({}),
            json!({"protocolMappers": mappers, "scopeMappings": roles}),
        ),
        within(
            "KeycloakClient",
            "api",
            false,
            json!({"roles": [{"name": "read"}]}),
            json!({
                "roles": [[{"name": "read"}], [{"name": "read", "description": "Reads"}, {"name": "write"}]], "name": texts,
            }),
        ),
        within(
            "KeycloakClient",
            "shop",
            true,
            json!({"serviceAccountsEnabled": true}),
            json!({
                "redirectUris": [null, ["https://a.example.com/"], ["https://a.example.com/", "https://b.example.com/"]],
                "serviceAccountRoles": roles, "protocolMappers": mappers, "secretRef": secrets, "attributes": attributes,
                "defaultClientScopes": [null, ["profile"], ["email", "extra"]], "consentRequired": flags,
            }),
        ),
        within("KeycloakRole", "boss", true, doomed.clone(), json!({"composites": roles, "description": texts})),
        within(
            "KeycloakUser",
            "ada",
            true,
            json!({}),
            json!({"firstName": texts, "roles": roles, "groups": [null, [], ["/staff"]]}),
        ),
        within(
            "KeycloakIdentityProvider",
            "partner",
            true,
            merged(&specs::oidc(), &doomed),
            json!({"displayName": texts, "clientSecretRef": secrets}),
        ),
        within(
            "KeycloakAuthenticationFlow",
            "entry",
            true,
            json!({}),
            json!({
                "description": texts, "authenticationExecutions": [cookie, specs::password_only()],
            }),
        ),
        within(
            "KeycloakComponent",
            "directory",
            true,
            merged(&specs::ldap(), &doomed),
            json!({"bindCredentialRef": secrets}),
        ),
    ];
    let seed = std::env::var("FAIRLEAD_SEED").map_or(1, |_| sample::dice().u64(..));
    hold_plans_against_steps(&sso, &subjects, seed, sample::size(25, 10));
}

#[test]
fn a_plan_writes_nothing_shows_no_secret_and_ends_with_0_2_or_1() {
    let sso = Sso::without_realm();
    sso.kill();
    let given = secret(&sso, "given", "it", "a-Secret-from-a-file");
    let shop = |name: &str| client("shop", json!({"name": name, "secretRef": {"name": "given", "key": "it"}}));
    let files =
        |name| yaml(&[shop(name), realm(&sso, json!({})), given.clone(), manifest("Deployment", "shop", json!({}))]);
    let (relay, kubeconfig) = sso.plane().relay().unwrap();
    let plan =
        |name, format| fairlead(&format!("plan -f - -o {format} -n {} --kubeconfig {kubeconfig}", sso.ns), files(name));

    for format in ["text", "json", "markdown"] {
        let shown = plan("Shop", format).ends(2, &["shop-oidc", "(redacted)", "Shop"]);
        assert!(!shown.said("a-Secret-from-a-file") && !shown.said("\u{1b}"), "{shown:?}");
    }
    assert_none([sso.relay.writes(), relay.writes()].concat());

    sso.start();
    sso.apply_all(&yaml(&[shop("Shop"), realm(&sso, json!({})), given.clone()]));
    plan("Shop", "text").ends(0, &["No changes: 3 unchanged."]);
    plan("Store", "text").ends(2, &["will be changed", r#"name: "Shop" -> "Store""#]);
    let comment = plan("```\n# Approved", "markdown").ends(2, &["### Plan: 1 to change"]).out;
    assert_eq!(comment.lines().filter(|line| line.trim_start().starts_with(['`', '#'])).count(), 3, "{comment}");

    let changed = yaml(&[shop("Shop"), secret(&sso, "given", "it", "another-Secret-from-a-file")]);
    assert!(!sso.fairlead("plan -f -", &changed).ends(2, &["secret: (redacted)"]).said("Secret-from-a-file"));
    let moved = yaml(&[client("shop", json!({"clientId": "store"}))]);
    sso.fairlead("plan -f -", &moved).ends(1, &["will be refused (<stdin>:", "spec.clientId would move"]);
    let typo = yaml(&[client("new", json!({"defaultClientScopes": ["profil"]}))]);
    sso.fairlead("plan -f -", &typo).ends(1, &["will wait", "profil"]);
    let twins = yaml(&["a", "b"].map(|name| client(name, json!({"clientId": "same"}))));
    sso.fairlead("plan -f -", &twins).ends(1, &["1 to create, 1 refused", "declares the clientId \"same\" too"]);
    sso.fairlead("plan --no-such-option", "").ends(1, &["--no-such-option"]);
}

#[test]
fn a_base_shows_what_is_deleted_retained_handed_over_or_held_back_with_a_cluster_or_without() {
    let sso = Sso::without_realm();
    let platform = [connection(&sso, json!({})), secret(&sso, "keycloak", "secret", &admin().secret)];
    let role = manifest(
        "KeycloakRole",
        "reader",
        json!({"realmRef": {"name": "corp"}, "composites": {"clients": {"goes": ["read"]}}}),
    );
    let corp = realm(&sso, json!({"deletionPolicy": "Delete"}));
    let stays = client("stays", json!({}));
    let before = [
        corp.clone(),
        role.clone(),
        stays.clone(),
        client("goes", json!({"roles": [{"name": "read"}]})),
        client("old", json!({"clientId": "app"})),
    ];
    sso.apply_all(&yaml(&before));
    let base = sso.file("base.yaml", &yaml(&[&before[..], &platform].concat()));

    for way in ["", " --no-cluster"] {
        let plan = |after: &[Value]| {
            sso.fairlead(&format!("plan -f - --base {base}{way}"), &yaml(&[after, &platform].concat()))
        };
        plan(&before).ends(0, &[]);
        plan(&[corp.clone(), stays.clone(), client("new", json!({"clientId": "app"}))]).ends(
            2,
            &[
                "goes will be deleted",
                "The role stays, with its mark",
                &format!("The client goes to KeycloakClient {}/new", sso.ns),
                "1 to delete, 2 to retain",
            ],
        );
        plan(std::slice::from_ref(&stays)).ends(1, &["corp will wait", "such as KeycloakClient"]);
        plan(&[corp.clone(), role.clone()]).ends(1, &["reader will wait", "which goes with KeycloakClient"]);
        plan(&[]).ends(2, &["corp will be deleted"]);
    }
}

#[test]
fn a_credential_of_the_cluster_or_of_this_machine_never_goes_to_an_address_from_a_file() {
    let (sso, trap) = (Sso::new(), Relay::to(&admin().url).unwrap());
    let shop = client("shop", json!({}));
    let token = json!({"clientCredentials": null, "serviceAccountToken": {"clientId": "x", "path": sso.file("token", "a-local-token")}});
    let other = manifest("KeycloakConnection", "other", sso.connection_spec(json!({"url": trap.url})));
    let lure = manifest("KeycloakRealm", "lure", json!({"connectionRef": {"name": "other"}}));
    for files in [
        [connection(&sso, json!({"url": trap.url})), shop.clone()],
        [connection(&sso, json!({"url": trap.url, "auth": token})), shop.clone()],
        [other, lure],
    ] {
        sso.fairlead("plan -f -", &yaml(&files)).ends(1, &["--credentials", "It holds up 1 other resource"]);
    }
    let trusted = sso.file(
        "trusted.yaml",
        &yaml(&[connection(&sso, json!({})), secret(&sso, "keycloak", "secret", &admin().secret)]),
    );
    let redirected = yaml(&[connection(&sso, json!({"url": trap.url})), realm(&sso, json!({})), shop.clone()]);
    sso.fairlead(&format!("plan -f - --no-cluster --credentials {trusted}"), &redirected).ends(2, &["1 to create"]);
    assert_none(trap.calls());

    sso.fairlead("plan -f -", &yaml(&[connection(&sso, json!({"driftInterval": "5m"})), shop.clone()])).ends(2, &[]);
    let whole = [connection(&sso, json!({"url": trap.url})), secret(&sso, "keycloak", "secret", &admin().secret), shop];
    sso.fairlead("plan -f -", &yaml(&whole)).ends(2, &["1 to create"]);
    assert!(!trap.calls().is_empty());
}

#[test]
fn unchanged_clients_cost_a_listing_and_a_narrowed_grant_shows_whom_it_refuses() {
    let sso = Sso::without_realm();
    let team = sso.new_namespace();
    let grant = |most: usize| realm(&sso, json!({"tenants": [{"namespaces": [team], "maxClients": most}]}));
    let theirs = |name: &str| {
        merged(&client(name, json!({"realmRef": {"namespace": sso.ns}})), &json!({"metadata": {"namespace": team}}))
    };
    let ours: Vec<Value> = (0..30).map(|index| client(&format!("app-{index}"), json!({}))).chain([grant(2)]).collect();
    sso.apply_all(&yaml(&ours));
    sso.ready(&sso.kube.apply(&theirs("first")).unwrap());
    sso.kill();

    sso.tamper("app-7", json!({"enabled": false}));
    sso.relay.forget();
    sso.fairlead("plan -f -", &yaml(&ours)).ends(2, &["app-7 will be changed", "1 to change, 31 unchanged"]);
    assert!(sso.relay.calls().len() < 12, "{:#?}", sso.relay.calls());

    sso.fairlead("plan -f -", &yaml(&[theirs("second"), theirs("third")]))
        .ends(1, &["1 to create, 1 refused", "maxClients", "another of them may be the one"]);
    sso.fairlead("plan -f -", &yaml(&[realm(&sso, json!({}))])).ends(1, &[&format!("{team}/first will be refused")]);
}

#[test]
fn an_account_that_sees_only_its_own_namespace_and_no_secret_can_plan_with_credentials_of_its_own() {
    let sso = Sso::new();
    sso.client("shop", json!({}));
    let kubectl = |line: &str| sso.kubectl(&format!("{line} -n {}", sso.ns), "").ends(0, &[]).out;
    kubectl("create serviceaccount ci");
    kubectl("create role reader --verb=get,list --resource=keycloakrealms,keycloakclients");
    kubectl(&format!("create rolebinding ci --role=reader --serviceaccount={}:ci", sso.ns));
    let as_admin = std::fs::read_to_string(&sso.plane().kubeconfig).unwrap();
    let kubeconfig = sso.file("kubeconfig", &as_admin.replace(&sso.kube.token, kubectl("create token ci").trim()));
    let trusted = sso.file(
        "trusted.yaml",
        &yaml(&[connection(&sso, json!({})), secret(&sso, "keycloak", "secret", &admin().secret)]),
    );
    let as_ci = |line: &str, spec| {
        fairlead(&format!("{line} --kubeconfig {kubeconfig} -n {}", sso.ns), yaml(&[client("shop", spec)]))
    };

    as_ci(&format!("plan -f - --credentials {trusted}"), json!({})).ends(0, &["may not read"]);
    as_ci(&format!("plan -f - --credentials {trusted}"), json!({"name": "Shop"})).ends(2, &["1 to change"]);
    as_ci("plan -f -", json!({})).ends(1, &["KeycloakConnection default"]);
    as_ci("status", json!({})).ends(0, &["KeycloakConnection default  Unknown", "2 of 2 resources Ready"]);
    as_ci("status --orphans", json!({})).ends(1, &["cannot see all"]);
}
