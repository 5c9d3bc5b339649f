//! The provider contract, and one pass over it.
//!
//! A [`Kind`] says where its thing lives, reads it, and plans steps that make it equal to a resource. A
//! [`Connector`] opens the endpoint that kinds talk to. Everything that all kinds share is in [`pass`]:
//!
//! ```text
//! locate -> resolve -> observe -> whose is it? -> plan -> act -> outputs -> report
//!                         ^-------------------------------'
//! ```
//!
//! `contract` has those traits and what goes through them, `resource` what Kubernetes holds, and `access` who may do
//! what. This crate opens no connection. Kubernetes arrives through [`Lookup`] and [`World`], and a provider's API
//! through the kind itself.

mod access;
mod contract;
mod error;
pub mod expression;
pub mod import;
pub mod json;
pub mod pass;
mod resource;

pub use access::{
    grant::{Namespaces, Selector},
    mark::{Mark, digest},
    rights::{Right, Rights},
};
pub use contract::{
    connection::{Api, ConnectionSettings, Connector, Destination, Hint, InUse, Limits, typed},
    definition,
    kind::{IfVanished, Inputs, Kind, KindInfo, Offers, Outputs, Page, Query, Site, Situation, Thing},
    kubernetes::{INSTANCE_LABEL, Kubernetes, Served, Target, Verb, Visitor},
    pace::{Call, Pace, Stopwatch},
    plan::{Action, Change, Plan, Step, Summary, Wait},
    preview::{Depth, Forecast, Preview, RIVALRY, UNKNOWN},
    report::{Next, Notice, Report},
    world::{Lookup, World},
};
pub use error::{Class, Error, Result, root_cause};
pub use pass::{
    owned::{ORIGINAL, OWNER_LABEL},
    secret::SECRET_SINCE,
};
pub use resource::{
    crd::open_definition,
    key::{Key, ObjectType, intern},
    memo::Memo,
    object::{Manifest, Object, Strings, drop_nulls},
    place::Place,
    spec,
    status::{Condition, Reason, Status},
};
