//! The updates that a thing has been through, or is going through.

use jiff::Timestamp;
use serde_json::Value;

use super::fields::{self, Fields};

/// A thing's administrative actions.
pub struct Updates {
    /// The oldest first.
    pub all: Vec<Update>,
    pub is_optimising: bool,
}

pub struct Update {
    pub requested: Timestamp,
    /// The values that were asked for. The thing's own fields keep the old ones until it is done.
    pub target: Fields,
    pub failure: Option<String>,
    is_under_way: bool,
    pub is_cancelled: bool,
}

impl Updates {
    /// Reads them from a description. `reshape` gives their targets the shape of a spec.
    pub fn of(description: &Value, reshape: impl Fn(&mut Value)) -> Self {
        let actions = fields::list(&description["administrativeActions"]);
        let is_running =
            |action: &Value| ["PENDING", "IN_PROGRESS", "PAUSED"].contains(&fields::text(action, "status"));
        let is_update = |action: &&Value| {
            let name = fields::text(action, "administrativeActionType");
            name.ends_with("_UPDATE") || name.starts_with("FILE_SYSTEM_ALIAS")
        };
        let update = |action: &Value| {
            let mut target = action.get("targetVolumeValues").unwrap_or(&action["targetFileSystemValues"]).clone();
            reshape(&mut target);
            Update {
                requested: Timestamp::from_second(action["requestTime"].as_i64().unwrap_or(0)).unwrap_or_default(),
                target: fields::flatten(&target),
                failure: (action["status"] == "FAILED").then(|| fields::text(action, "failureDetails.message").into()),
                is_under_way: is_running(action),
                is_cancelled: action["status"] == "CANCELLED",
            }
        };
        // AWS lists the newest first, which settles ties.
        let mut all: Vec<Update> = actions.iter().rev().filter(is_update).map(update).collect();
        all.sort_by_key(|update| update.requested);
        let is_optimising = actions.iter().any(|action| {
            fields::text(action, "status").ends_with("OPTIMIZING")
                || is_running(action) && fields::text(action, "administrativeActionType").ends_with("OPTIMIZATION")
        });
        Self { all, is_optimising }
    }

    pub fn under_way(&self) -> impl Iterator<Item = &Update> {
        self.all.iter().filter(|update| update.is_under_way)
    }
}
