//! KeycloakIdentityProvider.

use std::{collections::BTreeMap, sync::LazyLock};

use async_trait::async_trait;
use fairlead_core::{Inputs, KindInfo, Lookup, Mark, Object, Place, Result, Site, spec::SecretRef};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Identifier, LongText, Text, flow, info, settings, shared::FlowAlias};
use crate::{
    api::{Admin, Choice, search::find_provider},
    engine::{
        Desired, Entity, Found, Marks, Table,
        links::{self, Link, Wish},
        realm_path,
    },
    fields,
    parent::RealmRef,
    sets::Mappers,
};

const SECRET: &str = "config.clientSecret";
pub const FLOWS: [&str; 2] = ["firstBrokerLoginFlowAlias", "postBrokerLoginFlowAlias"];

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The KeycloakRealm that the provider is in.
    realm_ref: RealmRef,
    /// What URLs call the provider. The default is the resource's name. Fixed once the provider exists.
    alias: Option<Identifier>,
    /// Its type: oidc, saml, or a social one such as github. Fixed once the provider exists.
    provider_id: Identifier,
    /// The secret of Keycloak's client at the provider.
    client_secret_ref: Option<SecretRef>,
    /// The provider's mappers. Others are deleted.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    mappers: Option<Vec<Mapper>>,
    #[serde(flatten)]
    settings: Settings,
}

settings! {
    Settings {
        /// Whether people can log in through it.
        enabled: bool = true,
        /// The name on the login page.
        displayName: Text = "",
        /// Take its e-mail addresses for verified.
        trustEmail: bool = false,
        /// Keep the tokens that it issues.
        storeToken: bool = false,
        /// Let new users read those tokens.
        addReadTokenRoleOnCreate: bool = false,
        /// Only link accounts, and log nobody in.
        linkOnly: bool = false,
        /// Leave it off the login page.
        hideOnLogin: bool = false,
        /// The flow at somebody's first login through it. The default is the realm's.
        firstBrokerLoginFlowAlias: FlowAlias = "",
        /// A flow after every login through it.
        postBrokerLoginFlowAlias: FlowAlias = "",
        /// Its settings, such as clientId and authorizationUrl. Keys that are not declared are left alone.
        config: BTreeMap<String, LongText> = null,
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Mapper {
    /// The mapper's name, unique within the provider.
    name: Identifier,
    /// Its type, such as oidc-user-attribute-idp-mapper.
    identity_provider_mapper: Identifier,
    /// All its settings. The default syncMode is INHERIT.
    #[serde(default)]
    config: BTreeMap<String, LongText>,
}

static DEFAULTS: LazyLock<Value> = LazyLock::new(Settings::defaults);

pub struct IdentityProvider;

#[async_trait]
impl Entity for IdentityProvider {
    type Spec = Spec;
    type Context = ();

    const INFO: KindInfo = KindInfo {
        description: "An OpenID Connect, SAML or social identity provider that people log in to a Keycloak realm through.",
        ..info("KeycloakIdentityProvider", "keycloakidentityproviders", "identity provider", "provider")
    };

    const TABLE: Table = Table {
        key: "alias",
        label: "provider",
        collection: &["identity-provider", "instances"],
        address: "alias",
        marks: Marks::Config,
        defaults: |_| &DEFAULTS,
        fixed: &["providerId"],
        secrets: &[SECRET],
        links: &[Link::new("mappers", &Mappers::OfProvider)],
        ..Table::PLAIN
    };

    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        Ok(Site::named(spec.realm_ref.own(resource, lookup)?.then("provider", &Self::name(resource, spec))))
    }

    fn name(resource: &Object, spec: &Spec) -> String {
        spec.alias.as_deref().unwrap_or(resource.key.name()).into()
    }

    async fn resolve(spec: &Spec, inputs: Inputs<'_>) -> Result<Desired<()>> {
        let mut desired = Desired::new(inputs.place, fields::declared(&spec.settings), ());
        desired.fields.insert("providerId".into(), json!(spec.provider_id));
        if let Some(reference) = &spec.client_secret_ref {
            let secret = reference.read("spec.clientSecretRef", inputs.resource.key.namespace(), inputs.lookup).await?;
            desired.secrets.insert(SECRET, secret);
        }
        let entry = |mapper: &Mapper| {
            let mut config = mapper.config.clone();
            config.entry("syncMode".into()).or_insert(LongText("INHERIT".into()));
            config.retain(|_, value| !value.is_empty());
            links::entry(
                "name",
                json!({"name": mapper.name, "identityProviderMapper": mapper.identity_provider_mapper, "config": config}),
            )
        };
        desired.links =
            links::wishes([("mappers", spec.mappers.as_ref().map(|all| Wish::defining(all.iter().map(entry))))]);
        let choice = |it: &Mapper| {
            Choice::new(
                &format!("mappers[{}].identityProviderMapper", &*it.name),
                &it.identity_provider_mapper,
                "identity-provider-mapper",
            )
        };
        desired.choices.extend(spec.mappers.iter().flatten().map(choice));
        Ok(desired)
    }

    async fn read(api: &Admin, place: &Place, _: &Mark) -> Result<Found> {
        Ok(Found::among(find_provider(api, &realm_path(place)?, place.name()).await?, |_| true))
    }

    fn needs(desired: &Desired<()>, _: &dyn Lookup) -> Vec<(String, Place)> {
        flow::Named::places(desired, &FLOWS)
    }

    async fn surroundings(api: &Admin, desired: &Desired<()>, _: Option<&Value>) -> Result<Value> {
        let flows = flow::Named::read(api, desired, &FLOWS).await?;
        flows.missing.map_or(Ok(Value::Null), Err)
    }
}
