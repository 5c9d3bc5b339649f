//! The sorts of links that Keycloak's objects have.

mod authorization;
mod defined;
mod named;
mod realm;
mod roles;

use fairlead_core::{Place, Result};
use serde_json::Value;

pub use self::{
    authorization::Authorization,
    defined::{ClientRoles, ComponentMappers, Mappers},
    named::{Groups, OrganizationMembers, OrganizationProviders, Scopes},
    realm::{ClientPolicies, RequiredActions, Texts, UserProfile},
    roles::{Composites, Mappings, UMA_PROTECTION, find_role, role_place, roles_of, search_role},
};
use crate::{
    api::Admin,
    engine::{
        fields,
        links::{Member, Members},
        realm_path,
    },
    kinds::{find_group, find_provider, find_user},
};

/// Whether there is no member to be had at a place. Scopes are looked for before anything that names them is made.
pub async fn lacks(api: &Admin, place: &Place) -> Result<bool> {
    let (realm, name) = (realm_path(place)?, place.name());
    Ok(match place.label() {
        "role" => {
            find_role(api, &realm, &Member(place.get("clientId").map(String::from), name.into())).await?.is_none()
        }
        "group" => find_group(api, &realm, place.all("group").collect()).await?.is_none(),
        "username" => find_user(api, &realm, name).await?.unwrap_or_default().is_empty(),
        "provider" => find_provider(api, &realm, name).await?.unwrap_or_default().is_empty(),
        _ => false,
    })
}

/// The items of a listing, each under the name in its field `key`.
fn by(key: &str, items: impl IntoIterator<Item = Value>) -> Members {
    items.into_iter().map(|item| (Member::named(fields::text(&item[key])), item)).collect()
}

/// The one member of a link that stands for a whole document.
pub fn document() -> Member {
    Member::named("")
}

/// The field of that member which holds the document.
pub const DOCUMENT: &str = "document";
