//! KeycloakRole.

use std::sync::LazyLock;

use async_trait::async_trait;
use fairlead_core::{Inputs, KindInfo, Lookup, Mark, Namespaces, Object, Place, Result, Site};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Identifier, Text, info, settings,
    shared::{Lists, Roles},
};
use crate::{
    api::{
        Admin, Path,
        search::{roles_of, search_role},
    },
    engine::{
        Desired, Entity, Found, Marks, Table, absent,
        links::{self, Link},
        realm_path,
    },
    fields,
    names::ROLE,
    parent::RealmRef,
    sets::Composites,
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The KeycloakRealm that the role is in.
    realm_ref: RealmRef,
    /// The client whose role this is. Without it, this is a realm role. Fixed once the role exists.
    client_id: Option<Identifier>,
    /// The role's name. The default is the resource's. Fixed once the role exists.
    name: Option<Identifier>,
    /// All the roles that this one includes.
    composites: Option<Roles>,
    /// The tenants that may give this role to their clients.
    #[expect(dead_code, reason = "it is read for the tenant that asks")]
    grant_to: Option<Namespaces>,
    #[serde(flatten)]
    settings: Settings,
}

settings! {
    Settings {
        /// What the role is for.
        description: Text = "",
        /// Attributes. Keys that are not declared are left alone.
        attributes: Lists = null,
    }
}

static DEFAULTS: LazyLock<Value> = LazyLock::new(Settings::defaults);

pub struct Role;

#[async_trait]
impl Entity for Role {
    type Spec = Spec;
    type Context = ();

    const INFO: KindInfo = KindInfo {
        description: "A role of a Keycloak realm, or of one of its clients.",
        surveyed: true,
        ..info(ROLE, "keycloakroles", "role", "keycloak-role")
    };

    const TABLE: Table = Table {
        label: "role",
        collection: &["roles-by-id"],
        marks: Marks::Lists(Mark::PREFIX),
        defaults: |_| &DEFAULTS,
        links: &[Link::new("composites", &Composites)],
        ..Table::PLAIN
    };

    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        let realm = spec.realm_ref.own(resource, lookup)?;
        let container = spec.client_id.iter().fold(realm, |realm, client| realm.then("clientId", client));
        Ok(Site::named(container.then("role", &Self::name(resource, spec))))
    }

    fn name(resource: &Object, spec: &Spec) -> String {
        spec.name.as_deref().unwrap_or(resource.key.name()).into()
    }

    async fn resolve(spec: &Spec, inputs: Inputs<'_>) -> Result<Desired<()>> {
        let links = links::wishes([("composites", spec.composites.as_ref().map(Roles::wish))]);
        Ok(Desired { links, ..Desired::new(inputs.place, fields::declared(&spec.settings), ()) })
    }

    async fn read(api: &Admin, place: &Place, _: &Mark) -> Result<Found> {
        Ok(match siblings(api, place).await? {
            Some(roles) => search_role(api, roles, place.name()).await?.into(),
            None => Found::NoParent(no_client(&place.parent())),
        })
    }

    async fn listing(api: &Admin, parent: &Place) -> Result<Path> {
        siblings(api, parent).await?.ok_or_else(|| absent(no_client(parent)))
    }

    fn needs(desired: &Desired<()>, _: &dyn Lookup) -> Vec<(String, Place)> {
        let client = desired.place.get("clientId").map(|id| ("clientId".into(), desired.beside("clientId", id)));
        client.into_iter().collect()
    }

    async fn create(api: &Admin, place: &Place, role: Value) -> Result<Option<String>> {
        api.post(&Self::listing(api, &place.parent()).await?, &role).await
    }
}

/// The roles of the realm or the client, if that exists.
async fn siblings(api: &Admin, place: &Place) -> Result<Option<Path>> {
    roles_of(api, &realm_path(place)?, place.get("clientId")).await
}

fn no_client(client: &Place) -> String {
    format!("spec.clientId names {:?}, which does not exist. Create it, or correct the name.", client.name())
}
