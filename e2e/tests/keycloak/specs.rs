//! Specs that the tests of several kinds use.

use crate::support::*;

pub fn oidc() -> Value {
    let config = json!({"clientId": "corp", "authorizationUrl": "https://id.example.com/auth", "tokenUrl": "https://id.example.com/token"});
    json!({"providerId": "oidc", "config": config})
}

/// A directory that is turned off, so that nothing calls it.
pub fn ldap() -> Value {
    let config = json!({
        "enabled": false, "connectionUrl": "ldap://127.0.0.1:1", "usersDn": "dc=example,dc=com", "vendor": "other",
        "editMode": "READ_ONLY", "usernameLDAPAttribute": "uid", "rdnLDAPAttribute": "uid", "uuidLDAPAttribute": "entryUUID",
    });
    json!({"providerId": "ldap", "config": config})
}

pub fn password_only() -> Value {
    json!([{"authenticator": "auth-username-password-form", "requirement": "REQUIRED"}])
}

pub fn with_otp(role: &str) -> Value {
    let second = json!({"alias": "second factor", "requirement": "CONDITIONAL", "authenticationExecutions": [
        {"authenticator": "conditional-user-role", "requirement": "REQUIRED", "config": {"condUserRole": role}},
        {"authenticator": "auth-otp-form", "requirement": "REQUIRED"},
    ]});
    let forms = json!({"alias": "our forms", "requirement": "ALTERNATIVE", "authenticationExecutions": [password_only()[0], second]});
    json!([forms, {"authenticator": "auth-cookie", "requirement": "ALTERNATIVE"}])
}

pub fn with_roles(roles: Value) -> Value {
    json!({"serviceAccountsEnabled": true, "serviceAccountRoles": roles})
}

/// Applies a workload for a Secret to roll.
pub fn deployment(scene: &Scene, name: &str) -> Handle {
    let pod = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "app", "image": "app"}]}});
    scene.apply(
        &Handle::new("Deployment", &scene.ns, name),
        json!({"selector": {"matchLabels": {"app": name}}, "template": pod}),
    )
}
