//! The guards on a client's own fields.

use fairlead_core::{Lookup, Result};
use serde_json::Value;

use super::{GrantType, Tenancy, never, urls::Visitor};
use crate::fields::{Fields, list, text};

const RESERVED_IDS: [&str; 7] = [
    "account",
    "account-console",
    "admin-cli",
    "admin-permissions",
    "broker",
    "realm-management",
    "security-admin-console",
];

const GRANT_TYPES: [(&str, GrantType); 5] = [
    ("directAccessGrantsEnabled", GrantType::Password),
    ("implicitFlowEnabled", GrantType::Implicit),
    ("attributes.oauth2.device.authorization.grant.enabled", GrantType::Device),
    ("attributes.oidc.ciba.grant.enabled", GrantType::Ciba),
    ("attributes.standard.token.exchange.enabled", GrantType::TokenExchange),
];

/// Fields with URLs that a browser is sent to or loads.
const BROWSER_URLS: &str = "rootUrl baseUrl redirectUris webOrigins post.logout.redirect.uris frontchannel.logout.url \
    logoUri policyUri tosUri saml_assertion_consumer_url_post saml_assertion_consumer_url_redirect \
    saml_single_logout_service_url_post saml_single_logout_service_url_redirect";
/// Fields with URLs that Keycloak itself calls.
const SERVER_URLS: &str = "adminUrl backchannel.logout.url jwks.url request.uris \
    ciba.backchannel.client.notification.endpoint saml.metadataDescriptorUrl saml_artifact_binding_url \
    saml_artifact_resolution_service_url saml_single_logout_service_url_artifact saml_single_logout_service_url_soap";
const LIFESPANS: &str = "access.token.lifespan client.session.idle.timeout client.session.max.lifespan \
    client.offline.session.idle.timeout client.offline.session.max.lifespan oauth2.device.code.lifespan \
    saml.assertion.lifespan";
/// Attributes that concern nobody but the client.
const HARMLESS: &str = "backchannel.logout.revoke.offline.tokens backchannel.logout.session.required \
    client.use.lightweight.access.token.enabled client_credentials.use_refresh_token consent.screen.text \
    display.on.consent.screen dpop.bound.access.tokens exclude.session.state.from.auth.response \
    frontchannel.logout.session.required jwks.string jwt.credential.certificate jwt.credential.issuer \
    require.pushed.authorization.requests saml.authnstatement saml.assertion.signature saml.client.signature \
    saml.encrypt saml.encryption.certificate saml.force.post.binding saml.server.signature saml.signature.algorithm \
    saml.signing.certificate saml_force_name_id_format saml_name_id_format tls.client.certificate.bound.access.tokens \
    token.endpoint.auth.signing.alg use.jwks.string use.jwks.url use.refresh.tokens";
const PKCE: &str = "pkce.code.challenge.method";
const DEFAULT_LIFESPAN: u64 = 3600;

pub(super) fn is_one_of(names: &str, name: &str) -> bool {
    names.split(' ').any(|it| it == name)
}

impl Tenancy {
    /// Refuses the first of a client's fields that the grant does not allow.
    pub fn check_client(&self, client_id: &str, fields: &Fields, lookup: &dyn Lookup) -> Result<()> {
        self.check_standing()?;
        let (what, lowered) = (format!("spec.clientId is {client_id:?}"), client_id.to_lowercase());
        never(
            RESERVED_IDS.contains(&&*lowered) || lowered.ends_with("-realm"),
            &format!("{what}, one of Keycloak's own"),
        )?;
        let is_ours = client_id.starts_with(self.prefix()) || self.may_adopt(client_id);
        self.require(is_ours, &format!("{what} and does not begin with {:?}", self.prefix()), "clientIdPrefix")?;

        for (path, value) in fields {
            self.check_field(client_id, path, value, fields, lookup)?;
        }
        Ok(())
    }

    fn check_field(&self, client_id: &str, path: &str, value: &Value, all: &Fields, lookup: &dyn Lookup) -> Result<()> {
        let (what, name) = (format!("spec.{path} is {value}"), path.strip_prefix("attributes.").unwrap_or(path));
        // Keycloak would put one of the server's secrets there.
        never(value.to_string().contains("${vault."), &format!("spec.{path} refers to the vault"))?;
        if let Some((_, grant_type)) = GRANT_TYPES.iter().find(|(field, _)| *field == path) {
            let is_off = *value == false || *value == "false";
            return self.require(is_off || self.grant.grant_types.contains(grant_type), &what, "grantTypes");
        }
        for (names, visitor) in [(BROWSER_URLS, Visitor::Browser), (SERVER_URLS, Visitor::Server)] {
            if is_one_of(names, name) {
                let root = all.get("rootUrl").map_or("", text);
                let texts = list(value).iter().chain([value]).filter_map(Value::as_str);
                // Keycloak keeps the lists in attributes with this separator.
                return texts
                    .flat_map(|it| it.split("##"))
                    .try_for_each(|url| self.check_url(path, url, root, visitor));
            }
        }
        match name {
            // A visiting administrator's token would hand the tenant all their roles.
            "fullScopeAllowed" => never(*value == true, &what),
            "authorizationServicesEnabled" => never(*value == true, "spec.authorizationSettings is set"),
            _ if path.starts_with("authenticationFlowBindingOverrides") => {
                never(true, &format!("{what}, and can skip a login's steps"))
            }
            "protocolMappers" => list(value).iter().try_for_each(|mapper| self.check_mapper(client_id, mapper, lookup)),
            _ if name == path => Ok(()),
            PKCE => never(
                *value != "S256" && all.get("publicClient") == Some(&true.into()),
                &format!("{what} on a public client"),
            ),
            _ if is_one_of(LIFESPANS, name) => {
                let longest = self.grant.max_token_lifespan.map_or(DEFAULT_LIFESPAN, |it| it.as_secs());
                let is_short = *value == "" || text(value).parse().is_ok_and(|seconds: u64| seconds <= longest);
                self.require(is_short, &format!("{what} and not at most {longest} seconds"), "maxTokenLifespan")
            }
            "jwt.credential.sub" => {
                let is_own = text(value).starts_with(&format!("system:serviceaccount:{}:", self.namespace));
                never(!is_own, &format!("{what}, no ServiceAccount of this namespace"))
            }
            "saml_idp_initiated_sso_url_name" => {
                self.require(text(value).starts_with(self.prefix()), &what, "clientIdPrefix")
            }
            _ => {
                let is_reserved =
                    ["fairlead.dev", "client.secret."].iter().any(|start| name.to_lowercase().starts_with(start));
                never(is_reserved, &format!("spec.attributes has the reserved key {name:?}"))?;
                let is_allowed = is_one_of(HARMLESS, name) || self.grant.attributes.iter().any(|it| it == name);
                self.require(is_allowed, &format!("spec.attributes has the key {name:?}"), "attributes")
            }
        }
    }
}
