//! How FSx treats one sort of thing, as data.

use crate::region::{calls::Collection, fields};

/// A name in these lists stands for every field whose path runs through it.
pub struct Table {
    pub collection: Collection,
    /// What only a new thing can differ in.
    pub fixed: &'static [&'static str],
    /// The same, but AWS does not show it as it was given, so the record stands in for it.
    pub sealed: &'static [&'static str],
    /// The paths of passwords. The spec has a `...Ref` for each.
    pub passwords: &'static [&'static str],
    /// Changes that each need a call of their own, in the order that AWS needs. All others go first, together.
    pub stages: &'static [Stage],
}

#[derive(Clone, Copy)]
pub struct Stage(pub Timing, pub &'static [&'static str]);

/// What a change waits for, besides any update that is under way.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Timing {
    Anytime,
    /// The end of a storage optimisation.
    AfterOptimising,
    /// That, and six hours from the last change of the same fields.
    Rationed,
}

impl Table {
    /// The position of the stage that changes this field, where zero is that of all others.
    pub(super) fn rank(&self, path: &str) -> usize {
        self.stages.iter().position(|stage| fields::is_under(path, stage.1)).map_or(0, |index| index + 1)
    }

    pub(super) fn timing(&self, rank: usize) -> Timing {
        rank.checked_sub(1).and_then(|index| self.stages.get(index)).map_or(Timing::Anytime, |stage| stage.0)
    }
}
