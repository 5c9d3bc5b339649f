//! What a client has where its spec says nothing.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{AUTHORIZES, SAML, spec::Settings};
use crate::fields::Fields;

static OIDC_DEFAULTS: LazyLock<Value> = LazyLock::new(|| {
    let mut defaults = Settings::defaults();
    defaults["attributes"] =
        json!({"backchannel.logout.session.required": "true", "backchannel.logout.revoke.offline.tokens": "false"});
    defaults[AUTHORIZES] = false.into();
    defaults
});

static SAML_DEFAULTS: LazyLock<Value> = LazyLock::new(|| {
    let mut defaults = Settings::defaults();
    defaults["protocol"] = SAML.into();
    defaults["frontchannelLogout"] = true.into();
    defaults["attributes"] = json!({
        "saml.allow.ecp.flow": "false",
        "saml.authnstatement": "true",
        "saml.client.signature": "true",
        "saml.force.post.binding": "true",
        "saml.server.signature": "true",
        "saml.signature.algorithm": "RSA_SHA256",
        "saml_force_name_id_format": "false",
        "saml_name_id_format": "username",
        "saml_signature_canonicalization_method": "http://www.w3.org/2001/10/xml-exc-c14n#",
    });
    defaults
});

/// Those of a client's protocol.
pub fn of(client: &Value) -> &'static Value {
    if client["protocol"] == SAML { &SAML_DEFAULTS } else { &OIDC_DEFAULTS }
}

/// Keycloak's own defaults are a public client with the password grant and every role of every user.
pub fn safe(needs_pkce: bool) -> Fields {
    let names =
        ["protocol", "enabled", "publicClient", "directAccessGrantsEnabled", "implicitFlowEnabled", "fullScopeAllowed"];
    let pkce = needs_pkce.then(|| ("attributes.pkce.code.challenge.method".into(), "S256".into()));
    names.into_iter().map(|name| (name.into(), OIDC_DEFAULTS[name].clone())).chain(pkce).collect()
}
