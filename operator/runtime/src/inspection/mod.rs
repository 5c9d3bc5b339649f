//! The operator's own passes, run once over manifests and without a write.
//!
//! A [`Snapshot`] is what the cluster holds. A `stage` lays manifests over it, and `rounds` previews them there until
//! each has seen what the others will make. [`check`] does that with no call at all, and [`plan`] with the real
//! providers, which `connections` opens.

mod check;
mod connections;
mod kinds;
mod lineage;
mod objects;
mod plan;
mod rounds;
mod snapshot;
mod stage;

pub use self::{
    check::{Objection, check},
    connections::{Credentials, Opened},
    kinds::{define, render},
    lineage::parent_of,
    plan::{Outcome, Proposal, Verdict, plan},
    snapshot::Snapshot,
};
