//! A thing as FSx describes it, and what its lifecycle means.

use fairlead_core::{Mark, Strings, Thing, digest};
use serde_json::Value;

use crate::{
    region::{calls::Collection, fields, updates::Updates},
    tags,
};

pub struct Observed {
    /// The description, in the shape of a spec.
    pub view: Value,
    pub tags: Strings,
    pub updates: Updates,
    collection: Collection,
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
    /// `reshape` gives the description, and the targets of its updates, the shape of a spec.
    pub(super) fn new(collection: Collection, mut description: Value, tags: Strings, reshape: fn(&mut Value)) -> Self {
        let updates = Updates::of(&description, reshape);
        reshape(&mut description);
        Self { view: description, tags, updates, collection }
    }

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
