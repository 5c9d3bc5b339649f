//! One module for each kind, and the types that their specs share.

mod client;
mod component;
mod flow;
mod group;
mod mappers;
mod organization;
mod provider;
mod realm;
mod role;
mod scope;
mod shared;
mod user;

use fairlead_core::{KindInfo, ObjectType, text_type};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    client::{Client, is_secret_hidden, rotation, uses_secret},
    component::{Component, KEYS, STORAGE},
    flow::{Flow, NOT_IN_ALIASES},
    group::Group,
    organization::Organization,
    provider::IdentityProvider,
    realm::Realm,
    role::Role,
    scope::ClientScope,
    user::{User, marked_users},
};
use crate::names::{CONNECTION, GROUP};

pub const OIDC: &str = "openid-connect";

/// What holds for most kinds within a realm.
const fn info(kind: &'static str, plural: &'static str, noun: &'static str, suffix: &'static str) -> KindInfo {
    KindInfo {
        columns: &[("Realm", ".spec.realmRef.name")],
        pins: &[
            (CONNECTION.kind, "realmRef"),
            ("realm", "realmRef"),
            ("scope", "name"),
            ("role", "name"),
            ("group", "path"),
            ("organization", "name"),
            ("provider", "alias"),
            ("flow", "alias"),
            ("component", "name"),
        ],
        secret_suffix: suffix,
        ..KindInfo::new(ObjectType::custom(GROUP, kind, plural), noun, "")
    }
}

text_type!(
    /// Text that Keycloak keeps in a column of 255 characters.
    pub Text,
    ("maxLength" = 255)
);

text_type!(
    /// Text that names something.
    pub Identifier,
    ("minLength" = 1, "maxLength" = 255)
);

text_type!(
    /// Text that Keycloak keeps at any length.
    pub LongText,
    ("maxLength" = 65_536)
);

text_type!(
    /// The name of a realm.
    pub RealmName,
    ("maxLength" = 200, "x-kubernetes-validations" = [{
        "rule": r"self.matches(r'^[^\s/\\:;?#@!$&()*+,=<>\[\]{}|^`%.][^\s/\\:;?#@!$&()*+,=<>\[\]{}|^`%]*$')",
        "message": "must be a name that fits into a URL, such as corp or my-realm_2",
    }])
);

/// A number that Keycloak keeps in 32 bits.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Count(#[schemars(range(max = i32::MAX))] u32);

/// Declares settings that carry Keycloak's own names, each beside the default that it returns to when removed.
macro_rules! settings {
    ($(#[$outer:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty = $default:tt,)* }) => {
        $(#[$outer])*
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[allow(non_snake_case, reason = "the names are Keycloak's, as users type them")]
        pub struct $name {
            $($(#[$meta])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$type>,)*
        }

        impl $name {
            pub fn defaults() -> serde_json::Value {
                let entries = [$((stringify!($field), serde_json::json!($default)),)*];
                entries.into_iter().collect()
            }
        }
    };
}

use settings;

/// Declares text that is one of a few values.
macro_rules! one_of {
    ($name:ident: $values:tt) => {
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[schemars(extend("enum" = $values))]
        pub struct $name(pub String);
    };
}

use one_of;

one_of!(Protocol: ["openid-connect", "saml"]);
