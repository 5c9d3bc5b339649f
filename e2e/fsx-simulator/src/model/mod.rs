//! What exists, and how it changes as time passes. Nothing here judges a request.

mod kind;
mod resource;
mod scope;
mod store;
mod update;

pub(crate) use kind::Kind;
pub(crate) use resource::Resource;
pub(crate) use scope::{Scope, random_hex, random_id, random_ip, random_uuid};
pub(crate) use store::{Receipt, Store};
pub(crate) use update::{ALIASES, Aspect, Effect, Update};

/// Whether pending work waits for the clock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    WhenDue,
    AtOnce,
}
