//! KeycloakClient.

mod authorization;
mod defaults;
mod outputs;
pub mod rotation;
mod spec;
mod tenant;

use async_trait::async_trait;
use fairlead_core::{
    Error, Forecast, Inputs, KindInfo, Lookup, Mark, Object, Offers, Outputs, Place, Result, Site, Step, Strings,
    spec::{Common, DeletionPolicy, Mode},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

pub use self::outputs::{is_secret_hidden, uses_secret};
use self::{rotation::Rotation, spec::Spec};
use super::{OIDC, Realm, flow::Named, info, mappers, shared::Roles};
use crate::{
    api::{Admin, Choice},
    engine::{
        Desired, Draft, Entity, Found, MASK, Observed, Op, Restraint, Table,
        links::{self, Link, Wish, Wishes},
        realm_of, realm_path,
    },
    fields,
    names::CLIENT,
    parent::Parent,
    sets::{Authorization, ClientRoles, DOCUMENT, Mappings, Scopes, UMA_PROTECTION, document},
    tenancy::Tenancy,
};

const SAML: &str = "saml";
const SECRET: &str = "secret";
const DEFAULT_SCOPES: &str = "defaultClientScopes";
const OPTIONAL_SCOPES: &str = "optionalClientScopes";
const ROLE_LINKS: [&str; 2] = ["serviceAccountRoles", "scopeMappings"];
const AUTHORIZES: &str = "authorizationServicesEnabled";

pub struct Client;

impl Client {
    /// The fields that hold the ids of flows, and in a spec their aliases.
    pub const OVERRIDES: [&str; 2] =
        ["authenticationFlowBindingOverrides.browser", "authenticationFlowBindingOverrides.direct_grant"];
}

pub struct Context {
    /// The realm's outputs.
    realm: Strings,
    /// The secret that pods hold.
    held: Option<SecretString>,
    rotation: Rotation,
    /// Nothing in the realm's own namespace.
    tenancy: Option<Tenancy>,
}

#[async_trait]
impl Entity for Client {
    type Spec = Spec;
    type Context = Context;

    const INFO: KindInfo = KindInfo {
        description: "An OpenID Connect or SAML client in a Keycloak realm, and a Secret with all that an application \
                      needs to use it.",
        columns: &[("Realm", ".spec.realmRef.name"), ("Client ID", ".status.outputs.clientId")],
        deletion_policy: DeletionPolicy::Delete,
        secret_by_default: true,
        surveyed: true,
        ..info(CLIENT, "keycloakclients", "client", "oidc")
    };

    const TABLE: Table = Table {
        key: "clientId",
        label: "clientId",
        collection: &["clients"],
        defaults: defaults::of,
        fixed: &["protocol"],
        custom: &[mappers::FIELD, SECRET, Self::OVERRIDES[0], Self::OVERRIDES[1]],
        secrets: &[SECRET, rotation::OLD],
        // Sending a secret back would undo a regeneration that happened since the read.
        not_sent_back: &[SECRET, rotation::OLD, "notBefore", "registeredNodes", "attributes.realm_client"],
        merges_maps: true,
        reserved: &[
            "attributes.client.secret.",
            "attributes.saml.signing.private.key",
            "attributes.saml.encryption.private.key",
            "attributes.realm_client",
        ],
        links: &[
            Link::new("roles", &ClientRoles),
            Link { rival: OPTIONAL_SCOPES, ..essential(DEFAULT_SCOPES, &Scopes { sort: "default", of_realm: false }) },
            Link { rival: DEFAULT_SCOPES, ..essential(OPTIONAL_SCOPES, &Scopes { sort: "optional", of_realm: false }) },
            essential(ROLE_LINKS[0], &Mappings::OfAccount),
            essential(ROLE_LINKS[1], &Mappings::InScope),
            Link::new("authorizationSettings", &Authorization),
        ],
        ..Table::PLAIN
    };

    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        let realm = spec.realm_ref.follow(resource, lookup)?;
        let Some(tenancy) = Tenancy::of(&realm, resource.key.namespace(), lookup)? else {
            return Ok(Site::named(realm.place.then("clientId", &Self::name(resource, spec))));
        };
        // A client that has lost its grant, or its prefix, is still looked at, since it has to be disabled.
        let mut outputs = resource.status().outputs;
        let earlier = outputs.remove("clientId").filter(|_| outputs.get("issuer") == realm.outputs.get("issuer"));
        if earlier.is_none() && resource.memo().is_none() {
            tenancy.check_standing()?;
        }
        let name = resource.key.name();
        let by_default = earlier.filter(|id| id.ends_with(name)).unwrap_or_else(|| [tenancy.prefix(), name].concat());
        let client_id = spec.client_id.as_deref().map_or(by_default, String::from);
        let exclusion = tenancy.exclusion().filter(|_| outputs.is_empty());
        Ok(Site { exclusion, ..Site::named(realm.place.then("clientId", &client_id)) })
    }

    fn name(resource: &Object, spec: &Spec) -> String {
        spec.client_id.as_deref().unwrap_or(resource.key.name()).into()
    }

    fn check_grant(resource: &Object, place: &Place, lookup: &dyn Lookup) -> Result<()> {
        let realm = realm_of(place);
        let by_spec = resource.spec::<Spec>().and_then(|spec| spec.realm_ref.follow(resource, lookup));
        let by_place = lookup.occupants(&realm).into_iter().map(|it| Parent::of(it, resource, lookup));
        let grants = |it: Parent| {
            let tenancy = Tenancy::of(&it, resource.key.namespace(), lookup);
            it.place == realm && tenancy.is_ok_and(|tenancy| tenancy.is_none_or(|it| it.check_standing().is_ok()))
        };
        if by_place.chain([by_spec]).flatten().any(grants) {
            Ok(())
        } else {
            Realm::check_grant(resource, place, lookup)
        }
    }

    async fn resolve(spec: &Spec, inputs: Inputs<'_>) -> Result<Desired<Context>> {
        let Inputs { resource, lookup, .. } = inputs;
        let (settings, realm) = (&spec.settings, spec.realm_ref.follow(resource, lookup)?);
        if !realm.outputs.contains_key("issuer") {
            return Err(Error::missing(
                "The realm shows its addresses over HTTPS only. Use https in the connection's spec.url, or relax the \
                 realm's spec.sslRequired.",
            ));
        }
        // Whoever can write the Secret must not have Keycloak resolve a secret of its own for them.
        let held = inputs
            .held
            .get("clientSecret")
            .filter(|it| !it.contains("${vault.") && *it != MASK)
            .map(|secret| secret.as_str().into());
        let request = resource
            .annotations()
            .remove(rotation::ANNOTATION)
            .filter(|it| !it.is_empty() && spec.secret_ref.is_none());
        let rotation =
            Rotation::new(spec.secret_rotation, request, realm.resource.shared_spec::<Common>()?.mode == Mode::Manage)?;
        let tenancy = Tenancy::of(&realm, resource.key.namespace(), lookup)?;
        let context = Context { realm: realm.outputs, held, rotation, tenancy: None };
        let mut desired = Desired::new(inputs.place, fields::declared(settings), context);

        let protocol = settings.protocol.as_ref().map_or(OIDC, |protocol| &protocol.0);
        desired.fields.extend(spec.authorization_settings.as_ref().map(|_| (AUTHORIZES.into(), true.into())));
        desired.safe_defaults = defaults::safe(protocol == OIDC && settings.publicClient == Some(true));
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
        if let Some(mut tenancy) = tenancy {
            if resource.status().outputs.is_empty() {
                tenancy.count_foreseen(&resource.key, lookup);
            }
            desired.refusal = tenant::confine(&tenancy, &mut desired, inputs).err();
            desired.context.tenancy = Some(tenancy);
        }
        desired.verbatim = protocol == OIDC
            && desired.choices.is_empty()
            && !desired.context.rotation.is_declared()
            && settings.attributes.is_none()
            && settings.authenticationFlowBindingOverrides.is_none()
            && settings.rootUrl.is_none();
        match &desired.refusal {
            // There is no client to restrain.
            Some(refusal) if resource.memo().is_none() && resource.status().outputs.is_empty() => Err(refusal.clone()),
            _ => Ok(desired),
        }
    }

    async fn read(api: &Admin, place: &Place, _: &Mark) -> Result<Found> {
        let search = Self::TABLE.collection_path(place)?.with("clientId", place.require("clientId")?);
        Ok(Found::among(api.find(&search).await?, |client| client["clientId"] == place.name()))
    }

    async fn surroundings(api: &Admin, desired: &Desired<Context>, client: Option<&Value>) -> Result<Value> {
        if let Some(tenancy) = &desired.context.tenancy {
            tenant::vet(api, tenancy, desired, client).await?;
        }
        // No client may exist without the flow that is to protect it.
        let flows = Named::read(api, desired, &Self::OVERRIDES).await?;
        flows.missing.map_or(Ok(()), Err)?;
        Ok(
            json!({"flows": flows.ids, "overlap": desired.context.rotation.readiness(api, &realm_path(&desired.place)?).await?}),
        )
    }

    async fn restrain(
        api: &Admin,
        desired: &Desired<Context>,
        observed: &Observed,
        lookup: &dyn Lookup,
    ) -> Result<Restraint> {
        match &desired.context.tenancy {
            Some(tenancy) => tenant::restrain(api, tenancy, desired.place.name(), observed, lookup).await,
            None => Ok(Restraint::default()),
        }
    }

    fn prepare(_: &Desired<Context>, observed: &Observed) -> Option<Step<Op>> {
        Rotation::preparation(&observed.surroundings["overlap"])
    }

    async fn create(api: &Admin, place: &Place, mut client: Value) -> Result<Option<String>> {
        for path in Self::OVERRIDES {
            if let Some(alias) = fields::get(&client, path).as_str() {
                let id =
                    Named::ids(api, place).await?.get(alias).cloned().ok_or_else(|| Named::wait_for(path, alias))?;
                *fields::slot(&mut client, path) = id;
            }
        }
        api.post(&Self::TABLE.collection_path(place)?, &client).await
    }

    fn amend(draft: &mut Draft, desired: &Desired<Context>) {
        for path in Self::OVERRIDES {
            match desired.fields.get(path) {
                Some(alias) => draft.set(path, draft.surroundings["flows"].get(fields::text(alias)).unwrap_or(alias)),
                None if draft.was_removed(path) => draft.set(path, &"".into()),
                None => {}
            }
            // People know a flow by its alias, and one that is yet to be made has no id.
            if let Some(change) = draft.changes.last_mut().filter(|change| change.field == path) {
                change.to = desired.fields.get(path).map(Value::to_string);
            }
        }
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
        if uses_secret(&draft.body) {
            desired.context.rotation.amend(draft, desired.context.held.as_ref());
        }
    }

    fn needs(desired: &Desired<Context>, _: &dyn Lookup) -> Vec<(String, Place)> {
        Named::places(desired, &Self::OVERRIDES)
    }

    fn forecast(forecast: &mut Forecast, desired: &Desired<Context>, is_new: bool, lookup: &dyn Lookup) -> Result<()> {
        let roles = desired.links.get("roles").into_iter().flat_map(|wish| wish.members.keys()).map(|role| &*role.1);
        let roles = roles.chain(desired.fields.contains_key(AUTHORIZES).then_some(UMA_PROTECTION));
        forecast.brings.extend(roles.map(|name| desired.place.clone().then("role", name)));
        let tenancy = desired.context.tenancy.as_ref().filter(|_| is_new);
        tenancy.map_or(Ok(()), |tenancy| tenant::vet_unseen(tenancy, desired, lookup))
    }

    fn doubts(desired: &Desired<Context>, _: Option<&Observed>) -> Vec<String> {
        let uris = desired.fields.get("redirectUris").map(fields::list).unwrap_or_default().iter().map(fields::text);
        let doubt = |uri| format!("spec.redirectUris has {uri:?}, which no login will match. Begin it with https://.");
        uris.filter(|uri| lacks_scheme(uri)).map(doubt).collect()
    }

    fn offers(desired: &Desired<Context>) -> Offers {
        outputs::offers(desired)
    }

    fn outputs(desired: &Desired<Context>, observed: &Observed) -> Result<Outputs> {
        outputs::of(desired, &observed.body)
    }
}

/// Whether a redirect URI begins with a host. An app's own scheme has a colon too, but no port behind that.
fn lacks_scheme(uri: &str) -> bool {
    let start = uri.split('/').next().unwrap_or_default();
    uri.starts_with(char::is_alphanumeric)
        && !["http*", "https*"].contains(&uri)
        && start.split_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok())
}

const fn essential(field: &'static str, set: &'static dyn links::Set) -> Link {
    Link { is_essential: true, ..Link::new(field, set) }
}

fn wishes(spec: &Spec) -> Result<Wishes> {
    let role = |role: &spec::Role| links::entry("name", json!({"name": role.name, "description": role.description}));
    let authorization = spec.authorization_settings.as_ref().map(authorization::Authorization::export).transpose()?;
    // With full scope off, a role reaches the service account's token only if it is also in scope.
    let maps_them = spec.map_service_account_roles.unwrap_or(spec.settings.fullScopeAllowed != Some(true));
    let implied = spec.service_account_roles.iter().filter(|_| maps_them);
    let in_scope: Vec<&Roles> = spec.scope_mappings.iter().chain(implied).collect();
    let mappings = (!in_scope.is_empty()).then(|| Wish {
        whole: spec.scope_mappings.is_some(),
        ..Wish::only(in_scope.into_iter().flat_map(Roles::members))
    });
    Ok(links::wishes([
        ("roles", spec.roles.as_ref().map(|roles| Wish::defining(roles.iter().map(role)))),
        (DEFAULT_SCOPES, spec.default_client_scopes.as_deref().map(Wish::naming)),
        (OPTIONAL_SCOPES, spec.optional_client_scopes.as_deref().map(Wish::naming)),
        (ROLE_LINKS[0], spec.service_account_roles.as_ref().map(Roles::wish)),
        (ROLE_LINKS[1], mappings),
        (
            "authorizationSettings",
            authorization.map(|it| Wish::defining([(document(), [(DOCUMENT.into(), it)].into())])),
        ),
    ]))
}
