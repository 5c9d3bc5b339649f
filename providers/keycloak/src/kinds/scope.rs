//! KeycloakClientScope.

use std::{collections::BTreeMap, sync::LazyLock};

use async_trait::async_trait;
use fairlead_core::{Inputs, KindInfo, Lookup, Mark, Object, Place, Result, Site, spec::DeletionPolicy};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Identifier, OIDC, Protocol, Text, info, mappers::Mapper, settings, shared::Roles};
use crate::{
    api::Admin,
    engine::{
        Desired, Entity, Found, Table,
        links::{self, Link, Wish},
    },
    fields,
    parent::RealmRef,
    sets::{Mappers, Mappings},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The KeycloakRealm that the scope is in.
    realm_ref: RealmRef,
    /// The scope's name. The default is the resource's. Fixed once the scope exists.
    #[schemars(regex(pattern = r"^[!#-\[\]-~]+$"))]
    name: Option<Identifier>,
    /// The scope's mappers. Others are deleted, unless the scope was adopted.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    protocol_mappers: Option<Vec<Mapper>>,
    /// All the roles that the scope lets into tokens. If there are any, only users with one of them get the scope.
    scope_mappings: Option<Roles>,
    #[serde(flatten)]
    settings: Settings,
}

settings! {
    Settings {
        /// The protocol. The default is openid-connect. Fixed once the scope exists.
        protocol: Protocol = "openid-connect",
        /// What the scope is for.
        description: Text = "",
        /// Further settings, such as include.in.token.scope. Keys that are not declared are left alone.
        attributes: BTreeMap<String, Text> = null,
    }
}

static DEFAULTS: LazyLock<Value> = LazyLock::new(Settings::defaults);

pub struct ClientScope;

#[async_trait]
impl Entity for ClientScope {
    type Spec = Spec;
    type Context = ();

    const INFO: KindInfo = KindInfo {
        description: "A client scope in a Keycloak realm: mappers and roles that clients share.",
        deletion_policy: DeletionPolicy::Delete,
        surveyed: true,
        ..info("KeycloakClientScope", "keycloakclientscopes", "client scope", "scope")
    };

    const TABLE: Table = Table {
        label: "scope",
        collection: &["client-scopes"],
        is_paged: false,
        defaults: |_| &DEFAULTS,
        fixed: &["protocol"],
        not_sent_back: &["protocolMappers"],
        merges_maps: true,
        links: &[
            Link { spares_adopted: true, ..Link::new("protocolMappers", &Mappers::OfScope) },
            Link::new("scopeMappings", &Mappings::InScope),
        ],
        ..Table::PLAIN
    };

    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        Ok(Site::named(spec.realm_ref.own(resource, lookup)?.then("scope", &Self::name(resource, spec))))
    }

    fn name(resource: &Object, spec: &Spec) -> String {
        spec.name.as_deref().unwrap_or(resource.key.name()).into()
    }

    async fn resolve(spec: &Spec, inputs: Inputs<'_>) -> Result<Desired<()>> {
        let protocol = spec.settings.protocol.as_ref().map_or(OIDC, |protocol| &protocol.0);
        let mappers = spec.protocol_mappers.as_ref();
        let links = links::wishes([
            (
                "protocolMappers",
                mappers.map(|all| Wish::defining(all.iter().map(|it| links::entry("name", it.to_value(protocol))))),
            ),
            ("scopeMappings", spec.scope_mappings.as_ref().map(Roles::wish)),
        ]);
        let choices = mappers.into_iter().flatten().map(|mapper| mapper.choice(protocol)).collect();
        Ok(Desired { links, choices, ..Desired::new(inputs.place, fields::declared(&spec.settings), ()) })
    }

    async fn read(api: &Admin, place: &Place, _: &Mark) -> Result<Found> {
        Ok(Found::among(api.find(&Self::TABLE.collection_path(place)?).await?, |scope| scope["name"] == place.name()))
    }
}
