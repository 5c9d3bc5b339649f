//! Real logins: people through a proxy and a directory, and the operator without a stored secret.

use fairlead_lab::{Browser, Directory, Keycloak, Proxy, Scratch, examples, free_port};

use super::{admin, claims, is_oldest};
use crate::support::*;

#[test]
fn in_the_company_example_a_user_and_a_person_from_ldap_log_in_through_a_tenants_proxy() {
    if fairlead_lab::install::openldap().unwrap().is_none() {
        return eprintln!("skipped: slapd comes from apt, which this machine lacks");
    }
    let (scene, directory, port) =
        (Scene::new(), Directory::start("dora", "her-ldap-password").unwrap(), free_port().unwrap());
    scene.guard(&directory.password);
    examples::connection(&scene.kube, admin()).unwrap();
    examples::company(&scene.kube, &directory).unwrap();
    let (client, home) = (Handle::new("KeycloakClient", "storefront", "web"), format!("http://127.0.0.1:{port}"));
    scene.edit(&client, json!({"redirectUris": [format!("{home}/oauth2/callback")]}));
    scene.ready(&client);
    let _proxy = Proxy::start(port, &scene.kube.secret("storefront", "web-oidc").unwrap()).unwrap();

    let token_of = |username: &str, password: &str| {
        let mut browser = Browser::new().unwrap();
        let page = browser.log_in(&home, username, password).unwrap();
        let token =
            browser.open(&format!("{home}/oauth2/auth"), &[]).unwrap().headers.remove("x-auth-request-access-token");
        token.map(|token| claims(token.to_str().unwrap())).ok_or(format!("{}: {}", page.url, page.text))
    };
    let ada = token_of("ada", &scene.kube.secret("platform", "ada-user").unwrap()["password"]).unwrap();
    assert_eq!((&ada["groups"], &ada["realm_access"]["roles"]), (&json!(["/staff/sales"]), &json!(["reader"])));
    assert_eq!(ada["resource_access"], json!({"warehouse.stock": {"roles": ["read"]}}));

    let dora = token_of("dora", "her-ldap-password").unwrap();
    assert_eq!((&dora["email"], &dora["realm_access"]["roles"]), (&json!("dora@example.com"), &json!(["reader"])));
    assert!(token_of("dora", "another-password").is_err());
}

#[test]
#[ignore = "starts a Keycloak of its own: cargo xtask test --full"]
fn the_operator_logs_in_with_its_service_accounts_token() {
    let (scene, scratch) = (Scene::new(), Scratch::new().unwrap());
    let server = Keycloak::trusting(Some(&scene.kube.authority)).unwrap();
    let (admin, rbac) = (&server.admin, "rbac.authorization.k8s.io");
    let binding = json!({
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "system:service-account-issuer-discovery"},
        "subjects": [{"apiGroup": rbac, "kind": "Group", "name": "system:unauthenticated"}],
    });
    scene.kube.apply(&Handle::new("ClusterRoleBinding", "", "discovery").manifest(binding)).unwrap();
    scene.kube.apply(&Handle::new("ServiceAccount", &scene.ns, "fairlead").manifest(json!({}))).unwrap();

    let mut provider = json!({"alias": "cluster", "providerId": "kubernetes", "config": {"issuer": scene.kube.url}});
    if is_oldest() {
        provider["config"]["jwksUrl"] = format!("{}/openid/v1/jwks", scene.kube.url).into();
        for setting in ["useJwksUrl", "validateSignature", "supportsClientAssertions", "supportsClientAssertionReuse"] {
            provider["config"][setting] = "true".into();
        }
    }
    admin.send("POST", "/master/identity-provider/instances", &provider).unwrap();
    let attributes = json!({"jwt.credential.issuer": "cluster", "jwt.credential.sub": format!("system:serviceaccount:{}:fairlead", scene.ns)});
    let client = json!({"clientId": "operator", "id": "operator", "clientAuthenticatorType": "federated-jwt", "serviceAccountsEnabled": true, "attributes": attributes});
    admin.send("POST", "/master/clients", &client).unwrap();
    let account = admin.get("/master/clients/operator/service-account-user").unwrap();
    let mappings = format!("/master/users/{}/role-mappings/realm", account["id"].as_str().unwrap());
    admin.send("POST", &mappings, &json!([admin.get("/master/roles/admin").unwrap()])).unwrap();

    let steps = admin.get("/master/authentication/flows/clients/executions").unwrap();
    if !steps.to_string().contains("federated-jwt") {
        // An older realm lacks the step, and a built-in flow takes none.
        admin.send("POST", "/master/authentication/flows/clients/copy", &json!({"newName": "federated"})).unwrap();
        let flows = admin.get("/master/authentication/flows").unwrap();
        let copy = flows.as_array().unwrap().iter().find(|flow| flow["alias"] == "federated").unwrap();
        let step = json!({"parentFlow": copy["id"], "authenticator": "federated-jwt", "requirement": "ALTERNATIVE", "priority": 1});
        admin.send("POST", "/master/authentication/executions", &step).unwrap();
        admin.send("PUT", "/master", &json!({"clientAuthenticationFlow": "federated"})).unwrap();
    }

    let project = |audience: &str| {
        let arguments =
            ["create", "token", "fairlead", "--duration=10m", "--namespace", &scene.ns, "--audience", audience];
        let token = String::from_utf8(scene.plane().kubectl().args(arguments).output().unwrap().stdout).unwrap();
        scene.guard(token.trim());
        scratch.write("token", &token).unwrap()
    };
    let auth = json!({"serviceAccountToken": {"clientId": "operator", "path": scratch.path().join("token")}});
    let spec = json!({"url": admin.url, "auth": auth, "admins": {"namespaces": [scene.ns]}});
    let connection = scene.apply(&Handle::new("KeycloakConnection", "", "default"), spec);
    scene.expect(&connection, "ProviderError", &["spec.auth.serviceAccountToken.path"]);
    project("somebody-else");
    scene.expect(&connection, "ProviderError", &["audience"]);
    project(&format!("{}/realms/master", admin.url));
    scene.ready(&scene.apply(&Handle::new("KeycloakRealm", &scene.ns, "corp"), json!({})));
}
