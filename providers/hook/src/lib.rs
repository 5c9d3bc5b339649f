//! Kinds whose provider is a web service in any language.
//!
//! A HookProvider is the `connection` that defines such a `kind`. The service only observes, creates, updates and
//! deletes, as `protocol` and `openapi.yaml` say; `planning` decides which of those is due.

mod connection;
mod kind;
mod planning;
mod protocol;

use fairlead_core::pass::Registry;

/// Adds HookProvider to a registry.
pub fn register(registry: &mut Registry) {
    registry.connector(connection::HookProvider);
}
