//! The names of the kinds that others refer to.

use fairlead_core::ObjectType;

pub const GROUP: &str = "keycloak.fairlead.dev";
pub const CONNECTION: ObjectType = ObjectType::custom(GROUP, "KeycloakConnection", "keycloakconnections");
pub const REALM: &str = "KeycloakRealm";
pub const CLIENT: &str = "KeycloakClient";
pub const ROLE: &str = "KeycloakRole";
