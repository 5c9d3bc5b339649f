//! A thing as FSx describes it: its lifecycle, and the updates that it has been through.

use fairlead_core::{Mark, Strings, Thing, digest};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    fsx::{
        calls::Collection,
        fields::{self, Fields},
    },
    tags,
};

pub struct Observed {
    /// The description, in the shape of a spec.
    pub view: Value,
    pub tags: Strings,
    pub updates: Updates,
    pub(super) collection: Collection,
}

/// What a lifecycle means for planning.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Creating,
    Usable,
    Updating,
    /// It has data, and an update may mend it.
    Misconfigured,
    Failed,
    Deleting,
}

impl Observed {
    pub fn text(&self, path: &str) -> &str {
        fields::text(&self.view, path)
    }

    /// The values at these paths, each under its name.
    pub fn pick(&self, paths: &[(&'static str, &str)]) -> Vec<(&'static str, Value)> {
        paths.iter().map(|(name, path)| (*name, fields::get(&self.view, path).clone())).collect()
    }

    pub fn id(&self) -> &str {
        self.text(self.collection.id())
    }

    pub fn phase(&self) -> Phase {
        Phase::of(self.text("lifecycle"))
    }

    /// AWS's account of what is wrong.
    pub fn trouble(&self) -> &str {
        let accounts = ["failureDetails.message", "lifecycleTransitionReason.message"].map(|path| self.text(path));
        accounts.into_iter().find(|text| !text.is_empty()).unwrap_or("no cause is given").trim_end_matches('.')
    }

    /// Differs after any change that shows.
    pub(super) fn fingerprint(&self) -> String {
        digest(&format!("{} {:?}", self.view, self.tags))
    }
}

impl Phase {
    pub fn of(lifecycle: &str) -> Self {
        match lifecycle {
            "CREATING" | "PENDING" | "TRANSFERRING" | "COPYING" => Self::Creating,
            "AVAILABLE" | "CREATED" | "" => Self::Usable,
            "MISCONFIGURED" | "MISCONFIGURED_UNAVAILABLE" => Self::Misconfigured,
            "FAILED" => Self::Failed,
            "DELETING" | "DELETED" => Self::Deleting,
            _ => Self::Updating,
        }
    }

    /// Whether the thing has come to exist, with all its fields.
    pub fn is_established(self) -> bool {
        matches!(self, Self::Usable | Self::Updating | Self::Misconfigured)
    }
}

impl Thing for Observed {
    fn mark(&self) -> Option<Mark> {
        tags::read_mark(&self.tags)
    }

    fn identity(&self) -> (&'static str, &str) {
        (self.collection.id(), self.id())
    }
}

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
