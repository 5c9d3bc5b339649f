//! AWS connections, Amazon FSx and IAM roles as Fairlead kinds.
//!
//! `api` is an open connection, and says what AWS's errors mean. `grant` decides what a namespace may name, and
//! `tags` keeps the mark and the record of what was declared. `fsx` is one engine with a table for each kind;
//! `iam` is one kind.

mod api;
mod client;
mod connection;
mod credentials;
mod fault;
mod fsx;
mod grant;
mod iam;
mod places;
mod spec;
mod tags;

use fairlead_core::pass::Registry;

pub use crate::fsx::import;

const GROUP: &str = "aws.fairlead.dev";

/// Adds the AWS kinds to a registry.
pub fn register(registry: &mut Registry) {
    registry.connector(connection::Connection);
    fsx::register(registry);
    registry.kind(iam::Role);
}
