//! KeycloakOrganization.

use std::sync::LazyLock;

use async_trait::async_trait;
use fairlead_core::{Inputs, KindInfo, Lookup, Mark, Object, Place, Result, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Identifier, Text, info, settings, shared::Lists};
use crate::{
    api::Admin,
    engine::{
        Desired, Entity, FEATURE, Found, Marks, Table,
        links::{self, Link, Member, Wish},
        realm_path,
    },
    fields,
    parent::RealmRef,
    sets::{OrganizationMembers, OrganizationProviders},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The KeycloakRealm that the organization is in. It needs organizationsEnabled.
    realm_ref: RealmRef,
    /// The organization's name. The default is the resource's. Fixed once the organization exists.
    name: Option<Identifier>,
    /// All its members by username, besides those who came through one of its identity providers.
    members: Option<Vec<Identifier>>,
    /// All its identity providers, by alias.
    identity_providers: Option<Vec<Identifier>>,
    #[serde(flatten)]
    settings: Settings,
}

settings! {
    Settings {
        /// What tokens call it. The default is its name, which must then have no spaces. Fixed.
        alias: Identifier = null,
        /// Whether it is in use.
        enabled: bool = true,
        /// What it is.
        description: Text = "",
        /// Where its members are sent after they register.
        redirectUrl: Text = "",
        /// The domains of its members' e-mail addresses.
        domains: Vec<Domain> = [],
        /// Attributes. Keys that are not declared are left alone.
        attributes: Lists = null,
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Domain {
    /// The domain, in lower case.
    #[schemars(regex(pattern = "^[^A-Z]+$"))]
    name: Identifier,
    /// Whether it is known to be the organization's.
    #[serde(default)]
    verified: bool,
}

static DEFAULTS: LazyLock<Value> = LazyLock::new(Settings::defaults);

pub struct Organization;

#[async_trait]
impl Entity for Organization {
    type Spec = Spec;
    type Context = ();

    const INFO: KindInfo = KindInfo {
        description: "An organization in a Keycloak realm, with its domains, members and identity providers.",
        ..info("KeycloakOrganization", "keycloakorganizations", "organization", "organization")
    };

    const TABLE: Table = Table {
        label: "organization",
        collection: &["organizations"],
        marks: Marks::Lists(Mark::PREFIX),
        defaults: |_| &DEFAULTS,
        fixed: &["alias"],
        links: &[Link::new("members", &OrganizationMembers), Link::new("identityProviders", &OrganizationProviders)],
        ..Table::PLAIN
    };

    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        Ok(Site::named(spec.realm_ref.own(resource, lookup)?.then("organization", &Self::name(resource, spec))))
    }

    fn name(resource: &Object, spec: &Spec) -> String {
        spec.name.as_deref().unwrap_or(resource.key.name()).into()
    }

    async fn resolve(spec: &Spec, inputs: Inputs<'_>) -> Result<Desired<()>> {
        let members =
            spec.members.as_ref().map(|names| Wish::only(names.iter().map(|name| Member::named(&name.to_lowercase()))));
        let links = links::wishes([
            ("members", members),
            ("identityProviders", spec.identity_providers.as_deref().map(Wish::naming)),
        ]);
        let mut desired = Desired { links, ..Desired::new(inputs.place, fields::declared(&spec.settings), ()) };
        desired.safe_defaults.insert("alias".into(), inputs.place.name().into());
        Ok(desired)
    }

    async fn read(api: &Admin, place: &Place, _: &Mark) -> Result<Found> {
        if api.find_realm(&realm_path(place)?).await?.is_none_or(|realm| realm["organizationsEnabled"] != true) {
            return Ok(Found::NoParent(
                "The realm has no organizations. Set its spec.organizationsEnabled: true.".into(),
            ));
        }
        let search = Self::TABLE.collection_path(place)?.with("search", place.name()).with("exact", "true");
        Ok(Found::among(api.find(&search.with("briefRepresentation", "false")).await?, |it| it["name"] == place.name()))
    }

    fn needs(desired: &Desired<()>, _: &dyn Lookup) -> Vec<(String, Place)> {
        vec![("realmRef".into(), desired.beside(FEATURE, "organizationsEnabled"))]
    }

    /// Keycloak would delete the accounts of those who came through its providers.
    async fn obstacle(api: &Admin, place: &Place, organization: &Value) -> Result<Option<String>> {
        let members = Self::TABLE.path(place, organization)?.join(&["members"]);
        let managed = api.all(&members, |member| member["membershipType"] == "MANAGED").await?.unwrap_or_default();
        Ok(managed
            .first()
            .map(|it| format!("the account of {} would go with it. Remove such members first", it["username"])))
    }
}
