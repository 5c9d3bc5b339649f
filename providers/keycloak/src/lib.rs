//! Keycloak's realms and all that is in them, as Fairlead kinds.
//!
//! Each module imports only those before it:
//!
//! - `fields` compares Keycloak's JSON, and `api` is the one Admin API client. `parent` follows a `realmRef`.
//! - `engine` is the one implementation of the provider contract: read the object, overlay what is declared, put it
//!   back, then mend its links, which `sets` list and change. `tenancy` guards what other namespaces declare.
//! - Each module in `kinds` gives the engine a spec, and a table of how Keycloak treats that object.
//! - `export` reads a whole realm, for `import` to turn into specs and for `marked` to search. `feed` tells from admin
//!   events what to look at, and `connection` offers both to the runtime.

mod api;
mod built_in;
mod connection;
mod engine;
mod export;
mod feed;
mod fields;
pub mod import;
mod kinds;
mod marked;
mod names;
mod parent;
mod sets;
mod tenancy;

use fairlead_core::pass::Registry;

use crate::engine::Engine;

/// Adds the Keycloak kinds to a registry.
pub fn register(registry: &mut Registry) {
    registry.connector(connection::Keycloak);
    registry.kind(Engine(kinds::Realm));
    registry.kind(Engine(kinds::Client));
    registry.kind(Engine(kinds::ClientScope));
    registry.kind(Engine(kinds::Role));
    registry.kind(Engine(kinds::Group));
    registry.kind(Engine(kinds::User));
    registry.kind(Engine(kinds::Organization));
    registry.kind(Engine(kinds::IdentityProvider));
    registry.kind(Engine(kinds::Flow));
    registry.kind(Engine(kinds::Component));
}
