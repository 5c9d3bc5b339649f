//! KeycloakClient.

use std::{collections::BTreeMap, sync::LazyLock};

use async_trait::async_trait;
use fairlead_core::{
    Connector, Error, IfVanished, Inputs, Key, KindInfo, Lookup, Object, ObjectType, Offers, Outputs, Place, Result,
    Site, Strings, spec::DeletionPolicy,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{
    Identifier,
    client_spec::{Roles, Settings, Spec},
    mappers,
    realm::{ENDPOINTS, Realm},
};
use crate::{
    GROUP,
    api::Choice,
    connection::{Keycloak, require_admin},
    engine::{
        Desired, Draft, Entity, MASK, Observed, Table,
        fields::{self, Fields},
        links::{Link, Member, Shape, Wish, Wishes},
    },
};

const OIDC: &str = "openid-connect";
const SAML: &str = "saml";
const SECRET: &str = "secret";
const DEFAULT_SCOPES: &str = "defaultClientScopes";
const OPTIONAL_SCOPES: &str = "optionalClientScopes";

static OIDC_DEFAULTS: LazyLock<Value> = LazyLock::new(|| {
    let mut defaults = Settings::defaults();
    defaults["attributes"] =
        json!({"backchannel.logout.session.required": "true", "backchannel.logout.revoke.offline.tokens": "false"});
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

pub struct Client;

pub struct Context {
    /// The realm's outputs.
    realm: Strings,
    /// The secret that pods hold.
    held: Option<SecretString>,
}

#[async_trait]
impl Entity for Client {
    type Spec = Spec;
    type Context = Context;

    const INFO: KindInfo = KindInfo {
        object_type: ObjectType::custom(GROUP, "KeycloakClient", "keycloakclients"),
        description: "An OpenID Connect or SAML client in a Keycloak realm, and a Secret with all that an application \
                      needs to use it.",
        columns: &[("Realm", ".spec.realmRef.name"), ("Client ID", ".status.outputs.clientId")],
        noun: "client",
        pins: &[(Keycloak::TYPE.kind, "realmRef"), ("realm", "realmRef"), ("clientId", "clientId")],
        deletion_policy: DeletionPolicy::Delete,
        if_vanished: IfVanished::Recreate,
        secret_suffix: "oidc",
        secret_by_default: true,
        owns: &[],
        surveyed: true,
    };

    const TABLE: Table = Table {
        key: "clientId",
        collection: Some("clients"),
        defaults: |client| if client["protocol"] == SAML { &SAML_DEFAULTS } else { &OIDC_DEFAULTS },
        recent: &[],
        fixed: &["protocol"],
        ordered: &[],
        custom: &[mappers::FIELD, SECRET],
        secrets: &[SECRET],
        // Sending the secret back would undo a regeneration that happened since the read.
        not_sent_back: &[SECRET, "notBefore", "registeredNodes", "attributes.realm_client"],
        merges_maps: true,
        reserved_attributes: &[
            "client.secret.",
            "saml.signing.private.key",
            "saml.encryption.private.key",
            "realm_client",
        ],
        exclusion: None,
        links: &[
            Link { field: "roles", shape: Shape::OwnRoles },
            Link {
                field: DEFAULT_SCOPES,
                shape: Shape::Scopes {
                    path: "default-client-scopes",
                    rival: OPTIONAL_SCOPES,
                    kept: &["basic", "service_account"],
                },
            },
            Link {
                field: OPTIONAL_SCOPES,
                shape: Shape::Scopes { path: "optional-client-scopes", rival: DEFAULT_SCOPES, kept: &[] },
            },
            Link { field: "serviceAccountRoles", shape: Shape::AccountRoles },
            Link { field: "scopeMappings", shape: Shape::ScopeMappings },
        ],
    };

    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        let outputs = realm_outputs(resource, spec, lookup)?;
        let (Some(realm), Some(connection)) = (outputs.get("realm"), outputs.get("connection")) else {
            return Err(Error::missing("spec.realmRef leads to a resource whose status is incomplete. See there."));
        };
        let connection = Key::global(Keycloak::TYPE.kind, connection);
        require_admin(&*lookup.follow(resource, "spec.realmRef", &connection)?, resource.key.namespace(), lookup)?;
        let place = Place::on(&connection).then("realm", realm).then("clientId", &Self::name(resource, spec));
        Ok(Site { place, named: true, may_adopt: true })
    }

    fn name(resource: &Object, spec: &Spec) -> String {
        spec.client_id.as_deref().unwrap_or(resource.key.name()).into()
    }

    async fn resolve(spec: &Spec, inputs: Inputs<'_>) -> Result<Desired<Context>> {
        let Inputs { resource, lookup, .. } = inputs;
        let (settings, realm) = (&spec.settings, realm_outputs(resource, spec, lookup)?);
        if !realm.contains_key("issuer") {
            return Err(Error::missing(
                "The realm shows its addresses over HTTPS only. Use https in the connection's spec.url, or relax the \
                 realm's spec.sslRequired.",
            ));
        }
        let held = inputs.held.get("clientSecret").map(|secret| secret.as_str().into());
        let mut desired = Desired::new(inputs.place, Context { realm, held });

        let protocol = settings.protocol.as_ref().map_or(OIDC, |protocol| &protocol.0);
        desired.fields = fields::declared(settings);
        desired.safe_defaults = safe_defaults(protocol == OIDC && settings.publicClient == Some(true));
        desired.links = wishes(spec)?;
        let authenticator = settings.clientAuthenticatorType.iter();
        desired
            .choices
            .extend(authenticator.map(|it| Choice::new("clientAuthenticatorType", it, "client-authenticator")));
        if let Some(list) = &spec.protocol_mappers {
            desired.fields.insert(mappers::FIELD.into(), list.iter().map(|mapper| mapper.to_value(protocol)).collect());
            desired.choices.extend(list.iter().map(|mapper| mapper.choice(protocol)));
        }
        if let Some(reference) = &spec.secret_ref {
            desired.secrets.insert(SECRET, reference.read("spec.secretRef", resource.key.namespace(), lookup).await?);
        }
        desired.verbatim = protocol == OIDC
            && desired.links.is_empty()
            && desired.choices.is_empty()
            && settings.attributes.is_none()
            && settings.rootUrl.is_none();
        Ok(desired)
    }

    fn amend(draft: &mut Draft, desired: &Desired<Context>) {
        match desired.fields.get(mappers::FIELD) {
            Some(wanted) => mappers::set(draft, wanted),
            None if draft.was_removed(mappers::FIELD) => mappers::set(draft, &Value::Null),
            None => {}
        }
        if draft.current.is_null() && desired.fields.contains_key("rootUrl") {
            // Keycloak derives these from the root URL, but only on creation, and with a wildcard.
            for path in ["adminUrl", "redirectUris", "webOrigins"] {
                draft.reset_later(path);
            }
        }
        let lacks_secret = draft.current[SECRET].is_null() || draft.was_removed(SECRET);
        if lacks_secret && uses_secret(&draft.body) && !desired.secrets.contains_key(SECRET) {
            match desired.context.held.as_ref().filter(|_| draft.current.is_null()) {
                // The client vanished, and pods go on working if it comes back with the secret that they have.
                Some(held) => draft.set(SECRET, &held.expose_secret().into()),
                None => draft.generate(SECRET, "/secret".into()),
            }
        }
    }

    fn offers(desired: &Desired<Context>) -> Offers {
        let declared = json!(desired.fields);
        let mut offers = addresses(&declared, &desired.context.realm);
        offers.push(("clientId", desired.place.name().into()));
        offers.extend(uses_secret(&declared).then(|| ("clientSecret", "x".repeat(64))));
        offers.into_iter().map(|(name, value)| (name, Some(value))).collect()
    }

    fn outputs(desired: &Desired<Context>, observed: &Observed) -> Result<Outputs> {
        let client = &observed.body;
        let values =
            addresses(client, &desired.context.realm).into_iter().chain([("clientId", desired.place.name().into())]);
        let mut secrets = BTreeMap::new();
        match client[SECRET].as_str().filter(|_| uses_secret(client)) {
            Some(MASK) => {
                return Err(Error::failed(
                    "Keycloak hides the client's secret. Give the connection's account manage-clients.",
                ));
            }
            Some(secret) => drop(secrets.insert("clientSecret".into(), secret.into())),
            None => {}
        }
        Ok(Outputs {
            values: values.map(|(name, value)| (name.into(), value)).collect(),
            secrets,
            ..Outputs::default()
        })
    }
}

/// The outputs of the client's realm, which it has only while it exists and is its resource's to use.
fn realm_outputs(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Strings> {
    let own = resource.key.namespace();
    let key = Key::new(
        Realm::INFO.object_type.kind,
        spec.realm_ref.namespace.as_deref().unwrap_or(own),
        &spec.realm_ref.name,
    );
    if key.namespace() != own {
        return Err(Error::forbidden(format!(
            "spec.realmRef names {key}, but only a realm's own namespace may declare clients in it. Move this resource \
             to the namespace {}.",
            key.namespace()
        )));
    }
    let outputs = lookup.follow(resource, "spec.realmRef", &key)?.status().outputs;
    if !outputs.contains_key("realm") {
        return Err(Error::missing(format!("spec.realmRef leads to {key}, which has no realm yet. See its status.")));
    }
    Ok(outputs)
}

/// Keycloak's own defaults are a public client with the password grant and every role of every user.
fn safe_defaults(needs_pkce: bool) -> Fields {
    let names =
        ["protocol", "enabled", "publicClient", "directAccessGrantsEnabled", "implicitFlowEnabled", "fullScopeAllowed"];
    let pkce = needs_pkce.then(|| ("attributes.pkce.code.challenge.method".into(), "S256".into()));
    names.into_iter().map(|name| (name.into(), OIDC_DEFAULTS[name].clone())).chain(pkce).collect()
}

fn wishes(spec: &Spec) -> Result<Wishes> {
    let (default, optional) = (spec.default_client_scopes.as_ref(), spec.optional_client_scopes.as_ref());
    if let Some(Identifier(name)) =
        default.into_iter().flatten().find(|name| optional.is_some_and(|it| it.contains(name)))
    {
        return Err(Error::invalid(format!(
            "spec.{DEFAULT_SCOPES} and spec.{OPTIONAL_SCOPES} both list {name:?}. Keep one."
        )));
    }
    let scopes = |names: &Vec<Identifier>| Wish::only(names.iter().map(|name| Member::named(name)));
    let roles = spec.roles.as_ref().map(|roles| {
        let details = |role: &super::client_spec::Role| json!({"name": role.name, "description": role.description});
        Wish { members: roles.iter().map(|role| (Member::named(&role.name), details(role))).collect(), whole: true }
    });
    // With full scope off, a role reaches the service account's token only if it is also in scope.
    let in_scope: Vec<&Roles> = spec.scope_mappings.iter().chain(&spec.service_account_roles).collect();
    let mappings = (!in_scope.is_empty()).then(|| Wish {
        whole: spec.scope_mappings.is_some(),
        ..Wish::only(in_scope.into_iter().flat_map(Roles::members))
    });
    let all = [
        ("roles", roles),
        (DEFAULT_SCOPES, default.map(scopes)),
        (OPTIONAL_SCOPES, optional.map(scopes)),
        ("serviceAccountRoles", spec.service_account_roles.as_ref().map(|roles| Wish::only(roles.members()))),
        ("scopeMappings", mappings),
    ];
    Ok(all.into_iter().filter_map(|(field, wish)| Some((field, wish?))).collect())
}

fn uses_secret(client: &Value) -> bool {
    client["protocol"] != SAML
        && client["publicClient"] != true
        && client["bearerOnly"] != true
        && client["clientAuthenticatorType"]
            .as_str()
            .is_none_or(|authenticator| authenticator.starts_with("client-secret"))
}

/// Where an application with this client finds the realm.
fn addresses(client: &Value, realm: &Strings) -> Vec<(&'static str, String)> {
    let discovered = ENDPOINTS.into_iter().filter_map(|(name, _)| Some((name, realm.get(name)?.clone())));
    match realm.get("issuer").filter(|_| client["protocol"] == SAML) {
        Some(issuer) => vec![
            ("issuer", issuer.clone()),
            ("samlEndpoint", format!("{issuer}/protocol/saml")),
            ("samlDescriptor", format!("{issuer}/protocol/saml/descriptor")),
        ],
        None => discovered.collect(),
    }
}
