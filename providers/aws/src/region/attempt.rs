//! A creation whose outcome may not be known yet.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::LAG;

/// What the memo says of a creation, from before the call until the thing has been seen complete.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub token: String,
    pub attempted_at: Timestamp,
}

impl Attempt {
    pub fn read(notes: &Value) -> Option<Self> {
        Self::deserialize(notes).ok()
    }

    /// Whether a read that began at this time may have missed what the attempt made.
    pub fn may_be_hidden(&self, began: Timestamp) -> bool {
        began.duration_since(self.attempted_at).as_secs_f64() < LAG.as_secs_f64()
    }
}
