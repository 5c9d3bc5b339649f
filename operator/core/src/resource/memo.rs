//! The record that a resource carries of where its thing lives.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Key, Place};

/// A resource's write-ahead record, saved before any step acts.
///
/// It is an annotation because restores drop status. Users can edit it, so it only ever says where to look:
/// the mark says whose a thing is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memo {
    /// The resource that it was written for.
    pub owner: String,
    /// Where the thing lives.
    pub place: Place,
    /// What the kind asked to have remembered, such as an idempotency token.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub notes: Value,
    /// Whether the thing has existed, and must never be made again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub irreplaceable: bool,
}

impl Memo {
    /// The annotation that holds the memo.
    pub const ANNOTATION: &str = "fairlead.dev/memo";
    /// The finalizer that is added with the first memo.
    pub const FINALIZER: &str = "fairlead.dev/finalizer";

    /// A memo that only says where the thing of `resource` lives.
    pub fn new(resource: &Key, place: &Place) -> Self {
        Self { owner: resource.as_str().into(), place: place.clone(), notes: Value::Null, irreplaceable: false }
    }
}
