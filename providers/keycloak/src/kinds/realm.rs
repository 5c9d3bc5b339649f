//! KeycloakRealm.

use std::{collections::BTreeMap, sync::LazyLock};

use async_trait::async_trait;
use fairlead_core::{
    Connector, IfVanished, Inputs, KindInfo, Lookup, Object, ObjectType, Offers, Outputs, Place, Result, Site, Strings,
    spec::{ConnectionRef, DeletionPolicy},
};
use serde_json::Value;

use super::realm_spec::{Settings, Spec};
use crate::{
    GROUP,
    api::{Admin, Choice},
    connection::{Keycloak, require_admin},
    engine::{Desired, Entity, Observed, Table, fields},
};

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
        object_type: ObjectType::custom(GROUP, "KeycloakRealm", "keycloakrealms"),
        description: "A Keycloak realm and its settings. A setting that is not declared is left alone.",
        columns: &[("Realm", ".status.outputs.realm"), ("Connection", ".status.outputs.connection")],
        noun: "realm",
        pins: &[(Keycloak::TYPE.kind, "connectionRef"), ("realm", "realm")],
        deletion_policy: DeletionPolicy::Retain,
        if_vanished: IfVanished::RecreateUnlessAdopted,
        secret_suffix: "realm",
        secret_by_default: false,
        owns: &[],
        // Listing realms takes seconds on a server that has many.
        surveyed: false,
    };

    const TABLE: Table = Table {
        key: "realm",
        collection: None,
        defaults: |_| &DEFAULTS,
        recent: &[
            "maxSecondaryAuthFailures",
            "webAuthnPolicyResidentKey",
            "webAuthnPolicyPasswordlessResidentKey",
            "webAuthnPolicyPasswordlessPasskeysEnabled",
        ],
        fixed: &[],
        ordered: &["webAuthnPolicySignatureAlgorithms", "webAuthnPolicyPasswordlessSignatureAlgorithms"],
        custom: &[],
        secrets: &[PASSWORD, TOKEN_SECRET],
        not_sent_back: &["clientProfiles", "clientPolicies", "notBefore"],
        merges_maps: false,
        reserved_attributes: &["_browser_header.", "webAuthnPolicy", "realmReusableOtpCode"],
        // Each creation and deletion changes a role in master, and those changes race.
        exclusion: Some("realms"),
        links: &[],
    };

    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        let connection = ConnectionRef::key(spec.connection_ref.as_ref(), Keycloak::TYPE.kind);
        require_admin(&*lookup.follow(resource, "spec.connectionRef", &connection)?, resource.key.namespace(), lookup)?;
        let place = Place::on(&connection).then("realm", &Self::name(resource, spec));
        Ok(Site { place, named: true, may_adopt: true })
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
        Ok(Desired { fields, secrets, choices: algorithm.chain(listeners).collect(), ..Desired::new(inputs.place, ()) })
    }

    async fn surroundings(api: &Admin, place: &Place) -> Result<Value> {
        Ok(api.discover(place.name()).await?.unwrap_or_default())
    }

    fn offers(_: &Desired<()>) -> Offers {
        ["connection", "realm", "id"]
            .into_iter()
            .chain(ENDPOINTS.map(|endpoint| endpoint.0))
            .map(|name| (name, None))
            .collect()
    }

    fn outputs(desired: &Desired<()>, observed: &Observed) -> Result<Outputs> {
        let discovered = ENDPOINTS.map(|(output, name)| (output, observed.surroundings[name].as_str()));
        let own = [
            ("connection", desired.place.get(Keycloak::TYPE.kind)),
            ("realm", Some(desired.place.name())),
            // A realm that was made again has a new id, and that change wakes its clients.
            ("id", observed.body["id"].as_str()),
        ];
        let values: Strings =
            own.into_iter().chain(discovered).filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
        Ok(Outputs { values, ..Outputs::default() })
    }
}
