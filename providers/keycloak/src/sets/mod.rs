//! The sorts of links that Keycloak's objects have.

mod authorization;
mod defined;
mod named;
pub mod profile;
mod realm;
mod roles;

use serde_json::Value;

pub use self::{
    authorization::Authorization,
    defined::{ClientRoles, ComponentMappers, Mappers, SALT, config_as_lists, config_as_text, is_forced},
    named::{Groups, OrganizationMembers, OrganizationProviders, Scopes},
    realm::{ClientPolicies, ROTATION_POLICY, RequiredActions, Texts, UserProfile},
    roles::{Composites, Mappings, UMA_PROTECTION, find_role, role_place},
};
use crate::{
    engine::links::{Member, Members},
    fields,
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
