//! Which fields of a thing differ from its spec, and whether they can change. Pure.

use fairlead_core::{Mark, Result};
use serde_json::Value;

use super::{
    desired::Desired,
    entity::{Entity, immutable},
    observed::Observed,
};
use crate::{
    region::fields::{self, Fields},
    tags::Record,
};

/// What a thing should be, beside what it is.
pub struct Comparison {
    /// What is declared, and the defaults of what no longer is.
    pub wanted: Fields,
    /// The thing's fields once the updates that are under way have ended.
    pub expected: Fields,
    shown: Fields,
    /// What each field that can be reset returns to.
    pub defaults: Fields,
}

impl Comparison {
    pub fn new<E: Entity>(desired: &Desired, observed: &Observed, former: &Record) -> Self {
        let defaults = E::defaults(&observed.view, &desired.fields);
        let mut wanted: Fields = defaults.clone().into_iter().filter(|(path, _)| former.had(path)).collect();
        wanted.extend(desired.fields.clone().into_iter().filter(|(path, _)| !fields::is_under(path, E::TABLE.sealed)));
        let shown = fields::flatten(&observed.view);
        let mut expected = shown.clone();
        // The target of a change of aliases lists only those that come or go.
        let targets = observed.updates.under_way().flat_map(|update| update.target.clone());
        expected.extend(targets.filter(|(path, _)| !path.ends_with("aliases")));
        Self { wanted, expected, shown, defaults }
    }

    /// The wanted fields that no update has been asked for yet.
    pub fn changes(&self) -> Fields {
        self.wanted.clone().into_iter().filter(|(path, _)| !self.agrees(&self.expected, path)).collect()
    }

    /// Whether a field is as wanted, and no update is about to change that.
    pub fn is_shown(&self, path: &str) -> bool {
        self.agrees(&self.shown, path) && self.agrees(&self.expected, path)
    }

    /// AWS leaves out some blocks that have nothing but defaults. A missing number is zero, whatever its default.
    fn agrees(&self, actual: &Fields, path: &str) -> bool {
        let implied = self.defaults.get(path).filter(|default| default.is_string());
        let [actual, wanted] =
            [actual.get(path).or(implied), self.wanted.get(path)].map(|it| it.unwrap_or(&Value::Null));
        fields::same(path, actual, wanted)
    }

    /// Refuses what would need a new thing.
    pub fn check<E: Entity>(
        &self,
        desired: &Desired,
        observed: &Observed,
        former: &Record,
        mark: Option<&Mark>,
    ) -> Result<()> {
        let changes = self.changes();
        if let Some((path, to)) = changes.iter().find(|(path, _)| fields::is_under(path, E::TABLE.fixed)) {
            return Err(immutable::<E>(path, self.shown.get(path), to));
        }
        let was_created_here = former.is_whole() && mark.is_some_and(|mark| !mark.adopted);
        for (path, value) in desired.fields.iter().filter(|(path, _)| fields::is_under(path, E::TABLE.sealed)) {
            let shown = self.shown.get(path);
            let agrees = match (shown.and_then(Value::as_str), value.as_str()) {
                // A key comes back as its ARN, which says nothing of an alias.
                (Some(shown), Some(given)) if !given.contains("alias/") => shown.ends_with(given),
                _ => former.holds(path, &seal(path, value)).unwrap_or(!was_created_here),
            };
            if !agrees {
                return Err(immutable::<E>(path, shown, value));
            }
        }
        let mut now = observed.view.clone();
        for (path, value) in &self.expected {
            *fields::slot(&mut now, path) = value.clone();
        }
        E::check_changes(&now, &changes)
    }
}

/// The form in which the record keeps the value of a sealed field.
pub fn seal(path: &str, value: &Value) -> String {
    fields::canonical(path, value).to_string()
}
