//! Keycloak connections, realms and clients as Fairlead kinds.
//!
//! `api` is the one Admin API client. `engine` is the one implementation of the provider contract: read the
//! object, overlay what is declared, put it back, then mend its links. Each module in `kinds` gives the engine
//! a spec and a table of how Keycloak treats that object.

mod api;
mod connection;
mod engine;
mod kinds;

use fairlead_core::pass::Registry;

const GROUP: &str = "keycloak.fairlead.dev";

/// Adds the Keycloak kinds to a registry.
pub fn register(registry: &mut Registry) {
    registry.connector(connection::Keycloak);
    registry.kind(engine::Engine(kinds::realm::Realm));
    registry.kind(engine::Engine(kinds::client::Client));
}
