//! Kinds that expand into other resources.
//!
//! ```text
//! Blueprint --define--> revisions of its logic --> instance --expand--> wanted children --plan--> steps
//!                       (templates or hooks)                  ^------------ act -----------------'
//! ```
//!
//! `blueprint` is the connection: it compiles its spec into a `logic`, keeps earlier ones as `revisions`, and defines
//! the kind. `instance` is the pass over one resource of that kind. Both `templates` and `hooks` give an `Expansion`,
//! and `children` alone decides what to write for one.

mod blueprint;
mod children;
mod hooks;
mod instance;
mod logic;
pub mod metacontroller;
pub mod rbac;
mod revisions;
mod spec;
mod templates;
mod types;

use fairlead_core::pass::Registry;

/// Adds Blueprint to a registry.
pub fn register(registry: &mut Registry) {
    registry.connector(blueprint::Blueprint);
}
