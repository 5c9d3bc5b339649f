//! KeycloakRealm.

mod settings;
mod spec;

use std::{collections::BTreeMap, sync::LazyLock};

use async_trait::async_trait;
use fairlead_core::{
    Change, Class, Forecast, IfVanished, Inputs, KindInfo, Lookup, Mark, Object, Offers, Outputs, Place, Result, Site,
    Strings, Wait, spec::ConnectionRef,
};
use serde_json::{Value, json};

use self::{settings::Settings, spec::Spec};
use super::{flow::Named, info};
use crate::{
    api::{Admin, Choice},
    built_in,
    engine::{Desired, Draft, Entity, FEATURE, Found, Observed, Table, links::Link, realm_path},
    fields,
    names::{CONNECTION, REALM},
    parent::require_admin,
    sets::{ClientPolicies, Composites, DOCUMENT, Groups, RequiredActions, Scopes, Texts, UserProfile, profile},
};

pub const BINDINGS: [&str; 7] = [
    "browserFlow",
    "registrationFlow",
    "directGrantFlow",
    "resetCredentialsFlow",
    "clientAuthenticationFlow",
    "dockerAuthenticationFlow",
    "firstBrokerLoginFlow",
];

/// Outputs that a realm passes on to its clients, with their names in its discovery document.
pub const ENDPOINTS: [(&str, &str); 6] = [
    ("issuer", "issuer"),
    ("authorizationEndpoint", "authorization_endpoint"),
    ("tokenEndpoint", "token_endpoint"),
    ("userinfoEndpoint", "userinfo_endpoint"),
    ("jwksUri", "jwks_uri"),
    ("endSessionEndpoint", "end_session_endpoint"),
];

const PASSWORD: &str = "smtpServer.password";
const TOKEN_SECRET: &str = "smtpServer.authTokenClientSecret";

static DEFAULTS: LazyLock<Value> = LazyLock::new(Settings::defaults);

pub struct Realm;

#[async_trait]
impl Entity for Realm {
    type Spec = Spec;
    type Context = ();

    const INFO: KindInfo = KindInfo {
        description: "A Keycloak realm and its settings. A setting that is not declared is left alone.",
        columns: &[("Realm", ".status.outputs.realm"), ("Connection", ".status.outputs.connection")],
        pins: &[(CONNECTION.kind, "connectionRef"), ("realm", "realm")],
        if_vanished: IfVanished::RecreateUnlessAdopted,
        ..info(REALM, "keycloakrealms", "realm", "realm")
    };

    const TABLE: Table = Table {
        defaults: |_| &DEFAULTS,
        recent: &[
            "maxSecondaryAuthFailures",
            "webAuthnPolicyResidentKey",
            "webAuthnPolicyPasswordlessResidentKey",
            "webAuthnPolicyPasswordlessPasskeysEnabled",
        ],
        ordered: &["webAuthnPolicySignatureAlgorithms", "webAuthnPolicyPasswordlessSignatureAlgorithms"],
        custom: &BINDINGS,
        secrets: &[PASSWORD, TOKEN_SECRET],
        reserved: &["attributes._browser_header.", "attributes.webAuthnPolicy", "attributes.realmReusableOtpCode"],
        links: &[
            Link::new("userProfile", &UserProfile),
            Link::new("requiredActions", &RequiredActions),
            Link::new("localizationTexts", &Texts),
            Link::new("clientProfiles", &ClientPolicies("profiles")),
            Link::new("clientPolicies", &ClientPolicies("policies")),
            Link::new("defaultRoles", &Composites),
            Link::new("defaultGroups", &Groups("default-groups")),
            Link {
                rival: "defaultOptionalClientScopes",
                ..Link::new("defaultDefaultClientScopes", &Scopes { sort: "default", of_realm: true })
            },
            Link {
                rival: "defaultDefaultClientScopes",
                ..Link::new("defaultOptionalClientScopes", &Scopes { sort: "optional", of_realm: true })
            },
        ],
        ..Table::OF_REALMS
    };

    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        let connection = ConnectionRef::key(spec.connection_ref.as_ref(), CONNECTION.kind);
        require_admin(&*lookup.follow(resource, "spec.connectionRef", &connection)?, resource.key.namespace(), lookup)?;
        let place = Place::on(&connection).then("realm", &Self::name(resource, spec));
        Ok(Site::named(place))
    }

    fn name(resource: &Object, spec: &Spec) -> String {
        spec.realm.as_deref().unwrap_or(resource.key.name()).into()
    }

    async fn resolve(spec: &Spec, inputs: Inputs<'_>) -> Result<Desired<()>> {
        let (settings, mut secrets) = (&spec.settings, BTreeMap::new());
        let mut fields = fields::declared(settings);
        if let Some(policy) = &settings.passwordPolicy {
            // Keycloak shows the rules with single spaces between them.
            let rules: Vec<&str> = policy.split(" and ").map(str::trim).collect();
            fields.insert("passwordPolicy".into(), rules.join(" and ").into());
        }
        if settings.duplicateEmailsAllowed == Some(true) {
            // Keycloak turns this off along with it. Declared, it comes back when duplicates are no longer allowed.
            fields.insert("loginWithEmailAllowed".into(), false.into());
        }
        if let Some(smtp) = settings.smtpServer.as_ref().filter(|smtp| smtp.user.is_some()) {
            // Without these, Keycloak drops the credentials.
            fields.insert("smtpServer.auth".into(), "true".into());
            let logins =
                [(PASSWORD, "basic", &smtp.password_ref), (TOKEN_SECRET, "token", &smtp.auth_token_client_secret_ref)];
            for (path, auth_type, reference) in logins {
                let Some(reference) = reference else { continue };
                let field = format!("spec.{path}Ref");
                secrets.insert(path, reference.read(&field, inputs.resource.key.namespace(), inputs.lookup).await?);
                fields.insert("smtpServer.authType".into(), auth_type.into());
            }
        }

        let algorithm = settings
            .defaultSignatureAlgorithm
            .iter()
            .map(|it| Choice::new("defaultSignatureAlgorithm", it, "signature"));
        let listeners =
            settings.eventsListeners.iter().flatten().map(|it| Choice::new("eventsListeners", it, "eventsListener"));
        let choices = algorithm.chain(listeners).collect();
        Ok(Desired { secrets, choices, links: spec.wishes()?, ..Desired::new(inputs.place, fields, ()) })
    }

    async fn read(api: &Admin, place: &Place, _: &Mark) -> Result<Found> {
        Ok(api.find_realm(&realm_path(place)?).await?.into())
    }

    async fn surroundings(api: &Admin, desired: &Desired<()>, realm: Option<&Value>) -> Result<Value> {
        let Some(realm) = realm else { return Ok(Value::Null) };
        api.feeds.follow(&desired.place, realm["adminEventsEnabled"] == true);
        let flows = Named::read(api, desired, &BINDINGS).await?.ids;
        let doubt = missing_theme(api, desired).await?;
        Ok(json!({"discovery": api.discover(desired.place.name()).await?, "flows": flows, "doubt": doubt}))
    }

    /// A flow belongs to the realm that names it, so the realm must exist, and go on, without it.
    fn amend(draft: &mut Draft, desired: &Desired<()>) {
        for path in BINDINGS {
            match desired.fields.get(path).and_then(Value::as_str) {
                alias if draft.current.is_null() => {
                    draft.changes.extend(alias.map(|alias| Change::new(path, &Value::Null, &alias.into())));
                    fields::remove(&mut draft.body, path);
                }
                Some(alias) if draft.surroundings["flows"].get(alias).is_some() => draft.set(path, &alias.into()),
                Some(alias) => draft.wait = Some(Wait::Blocked(Named::wait_for(path, alias))),
                None if draft.was_removed(path) => draft.set(path, &DEFAULTS[path]),
                None => {}
            }
        }
    }

    fn needs(desired: &Desired<()>, _: &dyn Lookup) -> Vec<(String, Place)> {
        Named::places(desired, &BINDINGS)
    }

    fn forecast(forecast: &mut Forecast, desired: &Desired<()>, is_new: bool, _: &dyn Lookup) -> Result<()> {
        let (place, brings) = (&desired.place, &mut forecast.brings);
        if is_new {
            brings.extend(built_in::places(place));
        }
        if desired.fields.get("organizationsEnabled") == Some(&true.into()) {
            brings.push(desired.beside(FEATURE, "organizationsEnabled"));
        }
        for declared in
            desired.links.get("userProfile").iter().flat_map(|it| it.members.values()).map(|it| &it[DOCUMENT])
        {
            let names = fields::list(&declared["attributes"]).iter().map(|it| fields::text(&it["name"]));
            let names = names.chain(profile::takes_any(declared).then_some("*"));
            brings.extend(names.map(|name| desired.beside(profile::ATTRIBUTE, name)));
        }
        for (name, value) in [("connection", place.get(CONNECTION.kind)), ("realm", Some(place.name()))] {
            forecast.outputs.extend(value.map(|value| (name.into(), value.into())));
        }
        Ok(())
    }

    fn doubts(_: &Desired<()>, realm: Option<&Observed>) -> Vec<String> {
        realm.and_then(|it| it.surroundings["doubt"].as_str()).map(String::from).into_iter().collect()
    }

    fn offers(_: &Desired<()>) -> Offers {
        ["connection", "realm", "id"]
            .into_iter()
            .chain(ENDPOINTS.map(|endpoint| endpoint.0))
            .map(|name| (name, None))
            .collect()
    }

    fn outputs(desired: &Desired<()>, observed: &Observed) -> Result<Outputs> {
        let discovered = ENDPOINTS.map(|(output, name)| (output, observed.surroundings["discovery"][name].as_str()));
        let own = [
            ("connection", desired.place.get(CONNECTION.kind)),
            ("realm", Some(desired.place.name())),
            // A realm that was made again has a new id, and that change wakes its clients.
            ("id", observed.body["id"].as_str()),
        ];
        let values: Strings =
            own.into_iter().chain(discovered).filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
        Ok(Outputs { values, ..Outputs::default() })
    }
}

/// Says which declared theme the server lacks. That is no refusal: Keycloak shows its own until the theme is installed.
async fn missing_theme(api: &Admin, desired: &Desired<()>) -> Result<Option<String>> {
    let choice = |field: &str| {
        let name = desired.fields.get(field)?.as_str().filter(|name| !name.is_empty())?;
        Some(Choice::new(field, name, field))
    };
    let choices: Vec<Choice> =
        ["loginTheme", "accountTheme", "adminTheme", "emailTheme"].into_iter().filter_map(choice).collect();
    match api.check(&choices).await {
        Err(error) if error.is_invalid() => Ok(Some(error.message)),
        // An account that may not read the server's lists can still manage a realm.
        Err(error) if error.class == Class::Failed => Ok(None),
        outcome => outcome.map(|()| None),
    }
}
