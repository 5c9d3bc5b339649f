//! Kinds whose provider is a web service in any language.
//!
//! A HookProvider is the `connection` that defines such a `kind`. The service only observes, creates, updates and
//! deletes, as `protocol` and `openapi.yaml` say. `planning` decides which of those is due, from the spec, the state
//! that the service shows, and the `notes` in the resource's memo.
//!
//! ```text
//! connection -> kind -> planning -> protocol, notes -> document
//! ```

mod connection;
mod document;
mod kind;
mod notes;
mod planning;
mod protocol;
mod spec;

use fairlead_core::pass::Registry;

/// Adds HookProvider to a registry.
pub fn register(registry: &mut Registry) {
    registry.connector(connection::HookProvider);
}
