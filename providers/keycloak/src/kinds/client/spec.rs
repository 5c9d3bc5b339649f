//! The spec of a KeycloakClient.

use std::collections::BTreeMap;

use fairlead_core::{Namespaces, spec::SecretRef};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{authorization::Authorization, rotation::Schedule};
use crate::{
    kinds::{
        Identifier, LongText, Protocol, Text,
        mappers::Mapper,
        settings,
        shared::{FlowAlias, Roles},
    },
    parent::RealmRef,
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!has(self.serviceAccountRoles) || has(self.serviceAccountsEnabled) && self.serviceAccountsEnabled",
        "message": "serviceAccountRoles needs serviceAccountsEnabled: true",
    },
    {
        "rule": "!has(self.authorizationSettings) || has(self.serviceAccountsEnabled) && self.serviceAccountsEnabled",
        "message": "authorizationSettings needs serviceAccountsEnabled: true",
    },
    {
        "rule": "!has(self.secretRef) || !has(self.secretRotation)",
        "message": "secretRotation is for a generated secret, so it cannot go with secretRef",
    },
    {
        "rule": "!has(self.secretRef) && !has(self.secretRotation) && !(has(self.serviceAccountsEnabled) && self.serviceAccountsEnabled) || \
                 !(has(self.publicClient) && self.publicClient) && !(has(self.bearerOnly) && self.bearerOnly) && \
                 !(has(self.protocol) && self.protocol == 'saml')",
        "message": "secretRef, secretRotation and serviceAccountsEnabled are not for public, bearer-only or SAML clients",
    },
]))]
pub struct Spec {
    /// The KeycloakRealm that the client is in.
    pub realm_ref: RealmRef,
    /// The client's id. The default is the resource's name, behind a tenant's prefix. Fixed once the client exists.
    pub client_id: Option<Identifier>,
    /// The client's secret. Without this one is generated, and follows Keycloak if it is regenerated there.
    pub secret_ref: Option<SecretRef>,
    /// Replaces the generated secret on a schedule.
    pub secret_rotation: Option<Schedule>,
    /// Turns on authorization services, with all their settings. Removing this deletes them.
    pub authorization_settings: Option<Authorization>,
    /// The client's own mappers. Others are deleted.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub protocol_mappers: Option<Vec<Mapper>>,
    /// The scopes that every token has. basic and service_account stay even if they are not listed.
    pub default_client_scopes: Option<Vec<Identifier>>,
    /// The scopes that the client may ask for.
    pub optional_client_scopes: Option<Vec<Identifier>>,
    /// The roles that the client defines. Others are deleted, and so taken from everybody who has them.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub roles: Option<Vec<Role>>,
    /// All the roles of the client's service account, besides the realm's default ones.
    pub service_account_roles: Option<Roles>,
    /// Add serviceAccountRoles to the scope mappings, so that they reach its token. The default is true, unless
    /// fullScopeAllowed is.
    pub map_service_account_roles: Option<bool>,
    /// All the roles that may appear in the client's tokens, besides its own and serviceAccountRoles.
    pub scope_mappings: Option<Roles>,
    #[serde(flatten)]
    pub settings: Settings,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Role {
    /// The role's name.
    pub name: Identifier,
    /// What the role is for.
    pub description: Option<Text>,
    /// The tenants that may give this role to their clients, and name this client as an audience.
    #[expect(dead_code, reason = "it is read for the tenant that asks")]
    grant_to: Option<Namespaces>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Overrides {
    /// The flow for logins in a browser, by alias.
    browser: Option<FlowAlias>,
    /// The flow for the password grant, by alias.
    direct_grant: Option<FlowAlias>,
}

settings! {
    Settings {
        /// The protocol. The default is openid-connect. Fixed once the client exists.
        protocol: Protocol = "openid-connect",
        /// Whether the client can be used. Held at true unless declared.
        enabled: bool = true,
        /// The name that people see.
        name: Text = "",
        /// What the client is for.
        description: Text = "",
        /// List it in the account console even without a session.
        alwaysDisplayInConsole: bool = false,

        /// Put before the client's relative URLs.
        rootUrl: Text = "",
        /// Where Keycloak links to the application.
        baseUrl: Text = "",
        /// Where Keycloak sends revocations.
        adminUrl: Text = "",
        /// Where a browser may be sent after login.
        redirectUris: Vec<Identifier> = [],
        /// Origins allowed by CORS. `+` stands for those of the redirect URIs.
        webOrigins: Vec<Identifier> = [],

        /// The client has no secret, as in a browser or on a phone. PKCE is then required.
        /// Held at false unless declared.
        publicClient: bool = false,
        /// The client only checks tokens, and never logs anybody in.
        bearerOnly: bool = false,
        /// How the client proves who it is, such as client-secret or client-jwt.
        clientAuthenticatorType: Identifier = "client-secret",
        /// Allow the authorization code flow.
        standardFlowEnabled: bool = true,
        /// Allow the implicit flow. Held at false unless declared.
        implicitFlowEnabled: bool = false,
        /// Allow the password grant. Held at false unless declared.
        directAccessGrantsEnabled: bool = false,
        /// Allow the client credentials grant.
        serviceAccountsEnabled: bool = false,
        /// Ask users to consent.
        consentRequired: bool = false,
        /// Log out through the browser. The default is true for SAML.
        frontchannelLogout: bool = false,
        /// Put all of a user's roles into tokens, not just scopeMappings.
        /// Held at false unless declared.
        fullScopeAllowed: bool = false,
        /// Keycloak's flag of that name, which exports carry.
        surrogateAuthRequired: bool = false,
        /// Seconds within which cluster nodes must register again. -1 means never.
        #[schemars(range(min = -1, max = i32::MAX))]
        nodeReRegistrationTimeout: i32 = (-1),

        /// Flows to use in place of the realm's.
        authenticationFlowBindingOverrides: Overrides = null,

        /// Further settings, such as post.logout.redirect.uris. Keys that are not declared are left alone.
        attributes: BTreeMap<String, LongText> = null,
    }
}
