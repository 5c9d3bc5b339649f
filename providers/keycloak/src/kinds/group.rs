//! KeycloakGroup.

use std::sync::LazyLock;

use async_trait::async_trait;
use fairlead_core::{Inputs, KindInfo, Lookup, Mark, Object, Place, Result, Site};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Text, info, settings,
    shared::{GroupPath, Lists, Roles},
};
use crate::{
    api::{Admin, Path, search::find_group},
    engine::{
        Desired, Entity, Found, Marks, Table, absent,
        links::{self, Link},
        realm_path,
    },
    fields::{self, text},
    parent::RealmRef,
    sets::Mappings,
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The KeycloakRealm that the group is in.
    realm_ref: RealmRef,
    /// The group's path, such as /staff/sales. The default is the resource's name. Fixed once the group exists.
    path: Option<GroupPath>,
    /// All the roles that the group gives to its members.
    roles: Option<Roles>,
    #[serde(flatten)]
    settings: Settings,
}

settings! {
    Settings {
        /// What the group is for.
        description: Text = "",
        /// Attributes. Keys that are not declared are left alone.
        attributes: Lists = null,
    }
}

static DEFAULTS: LazyLock<Value> = LazyLock::new(Settings::defaults);

pub struct Group;

#[async_trait]
impl Entity for Group {
    type Spec = Spec;
    type Context = ();

    const INFO: KindInfo = KindInfo {
        description: "A group of users in a Keycloak realm, at any depth.",
        surveyed: true,
        ..info("KeycloakGroup", "keycloakgroups", "group", "group")
    };

    const TABLE: Table = Table {
        label: "group",
        collection: &["groups"],
        marks: Marks::Lists(Mark::PREFIX),
        defaults: |_| &DEFAULTS,
        links: &[Link::new("roles", &Mappings::Own)],
        ..Table::PLAIN
    };

    /// Each group on the path is a level of the place, so a group waits for those below it before it is deleted.
    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        let realm = spec.realm_ref.own(resource, lookup)?;
        Ok(Site::named(names(resource, spec).fold(realm, |place, name| place.then("group", name))))
    }

    fn name(resource: &Object, spec: &Spec) -> String {
        names(resource, spec).last().unwrap_or_default().into()
    }

    async fn resolve(spec: &Spec, inputs: Inputs<'_>) -> Result<Desired<()>> {
        let links = links::wishes([("roles", spec.roles.as_ref().map(Roles::wish))]);
        Ok(Desired { links, ..Desired::new(inputs.place, fields::declared(&spec.settings), ()) })
    }

    async fn read(api: &Admin, place: &Place, _: &Mark) -> Result<Found> {
        Ok(find_group(api, &realm_path(place)?, place.all("group").collect()).await?.into())
    }

    async fn listing(api: &Admin, parent: &Place) -> Result<Path> {
        let (realm, names) = (realm_path(parent)?, parent.all("group").collect::<Vec<_>>());
        if names.is_empty() {
            return Ok(realm.join(&["groups"]));
        }
        let message = format!("spec.path lies in the group /{}, which does not exist. Create it.", names.join("/"));
        let parent = find_group(api, &realm, names).await?.ok_or_else(|| absent(message))?;
        Ok(realm.join(&["groups", text(&parent["id"]), "children"]))
    }

    async fn surroundings(api: &Admin, desired: &Desired<()>, group: Option<&Value>) -> Result<Value> {
        if group.is_none() {
            Self::listing(api, &desired.place.parent()).await?;
        }
        Ok(Value::Null)
    }

    fn needs(desired: &Desired<()>, _: &dyn Lookup) -> Vec<(String, Place)> {
        Vec::from_iter(Some(desired.place.parent()).filter(|it| it.label() == "group").map(|it| ("path".into(), it)))
    }

    /// Keycloak would delete them too, and they are not this resource's.
    async fn obstacle(api: &Admin, place: &Place, group: &Value) -> Result<Option<String>> {
        let below: Vec<Value> = api.get(&Self::TABLE.path(place, group)?.join(&["children"])).await?;
        Ok(below.first().map(|child| format!("it holds the group {}. Delete that first", child["path"])))
    }

    async fn create(api: &Admin, place: &Place, group: Value) -> Result<Option<String>> {
        api.post(&Self::listing(api, &place.parent()).await?, &group).await
    }
}

fn names<'a>(resource: &'a Object, spec: &'a Spec) -> impl Iterator<Item = &'a str> {
    spec.path.as_deref().unwrap_or(resource.key.name()).split('/').filter(|name| !name.is_empty())
}
