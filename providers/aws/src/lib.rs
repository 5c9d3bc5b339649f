//! AWS connections, Amazon FSx and IAM roles as Fairlead kinds.
//!
//! An AWSConnection opens one account and region. `fsx` is one engine with a table for each kind, and `iam` is one
//! kind. AWS refuses the operator nothing and knows no owners, so both ask `grant` what a namespace may name, and keep
//! in `tags` the mark and the record of what was declared.
//!
//! ```text
//! connection -> fsx, iam -> grant -> spec, places
//!                      '--> api -> region -> client -> fault
//! ```
//!
//! A pass is given the open connection as `api`: the client, and what the FSx kinds on it know of its `region`.

mod api;
mod client;
mod connection;
mod credentials;
mod fault;
mod fsx;
mod grant;
mod iam;
mod places;
mod region;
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
