//! The sorts of links that Keycloak's objects have.

mod authorization;
mod defined;
mod named;
mod realm;
mod roles;

use serde_json::Value;

pub use self::{
    authorization::Authorization,
    defined::{ClientRoles, ComponentMappers, Mappers},
    named::{Groups, OrganizationMembers, OrganizationProviders, Scopes},
    realm::{ClientPolicies, RequiredActions, Texts, UserProfile},
    roles::{Composites, Mappings, find_client, find_role},
};
use crate::engine::{
    fields,
    links::{Member, Members},
};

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
