//! What a resource remembers of its thing between passes.

use std::{collections::BTreeMap, time::Duration};

use fairlead_core::{Error, Reason, Result, json::at};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::document::put;

/// How often a thing that is settling is looked at.
pub const POLL: Duration = Duration::from_secs(2);

/// How long a service may take to show what it has made.
const LAG: Duration = Duration::from_mins(2);

/// What the memo holds.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Notes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The values of the immutable fields, as the thing was made with them.
    pub pinned: BTreeMap<String, Value>,
    /// The fields that the service was last sent. It alone knows their defaults, so it has to hear of a removal.
    pub declared: Vec<String>,
    /// How many things have been made and seen. It tells a repeated creation from the next one.
    pub lives: u32,
    /// When a creation was last sent, until the thing has been seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempted_at: Option<Timestamp>,
    /// Whether the service has answered that one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_taken: bool,
}

impl Notes {
    /// Users can edit a memo, so what cannot be read counts as nothing.
    pub fn read(notes: &Value) -> Self {
        Self::deserialize(notes).unwrap_or_default()
    }

    /// Waits if a thing that does not show may yet do so. A creation that got no answer is repeated, under its key.
    pub fn await_creation(&self, now: Timestamp, is_wanted: bool) -> Result<()> {
        let is_recent =
            self.attempted_at.is_some_and(|then| now.duration_since(then).as_secs_f64() < LAG.as_secs_f64());
        if is_recent && (self.is_taken || !is_wanted) {
            let reason = if is_wanted { Reason::Creating } else { Reason::Deleting };
            return Err(Error::settling(
                reason,
                POLL,
                "The hook was asked to create the thing, and does not show it yet.",
            ));
        }
        Ok(())
    }

    /// A spec with its immutable fields as they were.
    pub fn pin(&self, spec: &Value) -> Value {
        let mut spec = spec.clone();
        for (path, value) in &self.pinned {
            if at(&spec, path) != value {
                put(&mut spec, path, value);
            }
        }
        spec
    }
}
