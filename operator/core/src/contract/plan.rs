//! What a kind intends to do, in a form that can be both shown and carried out.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Mark, Notice};

/// How much of a value a status shows.
const LONGEST_VALUE: usize = 512;

/// The steps to take now. The thing is observed again afterwards, so a plan need not see to the end.
pub struct Plan<Op> {
    /// Taken in order.
    pub steps: Vec<Step<Op>>,
    /// Steps that cannot be taken yet.
    pub deferred: Vec<Summary>,
    /// What remains to wait for, once there are no steps.
    pub wait: Option<Wait>,
    /// Replaces the notes in the memo, once there are no steps.
    pub notes: Option<Value>,
}

impl<Op> From<Vec<Step<Op>>> for Plan<Op> {
    fn from(steps: Vec<Step<Op>>) -> Self {
        Self { steps, deferred: Vec::new(), wait: None, notes: None }
    }
}

impl<Op> Plan<Op> {
    /// No step, until something else has happened.
    pub fn blocked(error: Error) -> Self {
        Self { wait: Some(Wait::Blocked(error)), ..Vec::new().into() }
    }

    pub(crate) fn summaries(&self) -> Vec<Summary> {
        self.steps.iter().map(|step| &step.summary).chain(&self.deferred).cloned().collect()
    }
}

/// Why a plan does not reach the desired state yet.
pub enum Wait {
    /// The resource is not Ready meanwhile. Outputs are still published.
    Blocked(Error),
    /// The thing is usable meanwhile, so the resource is Ready.
    InBackground {
        /// What is going on.
        message: String,
        /// When to look again.
        after: Duration,
    },
    /// Only for a deletion: the thing is retained, for this reason.
    Stays(&'static str),
}

/// One write to a provider.
pub struct Step<Op> {
    /// What people see.
    pub summary: Summary,
    /// What the kind is handed to carry out. It may hold secrets, and is never shown.
    pub op: Op,
    /// Steps on one connection that name the same exclusion run one at a time.
    pub exclusion: Option<String>,
    /// The Event to leave, for a step that is routine and no repair of drift.
    pub notice: Option<Notice>,
    /// Saved in the memo before the step acts, and taken back if it certainly did nothing.
    pub notes: Option<Value>,
}

impl<Op> Step<Op> {
    /// A step that can run beside any other.
    pub fn new(action: Action, target: impl Into<String>, changes: Vec<Change>, op: Op) -> Self {
        Self { summary: Summary::new(action, target, changes), op, exclusion: None, notice: None, notes: None }
    }
}

/// A step that has not been taken yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    /// What the step does.
    pub action: Action,
    /// What it does that to.
    pub target: String,
    /// The fields that change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// When the provider will take it, if it has to wait until a known time.
    #[serde(rename = "notBefore", skip_serializing_if = "Option::is_none")]
    pub not_before: Option<String>,
}

impl Summary {
    /// A step that can be taken at any time.
    pub fn new(action: Action, target: impl Into<String>, changes: Vec<Change>) -> Self {
        Self { action, target: target.into(), changes, not_before: None }
    }

    /// Whether it changes nothing but the record, beside the mark, of what has been declared.
    pub fn is_bookkeeping(&self) -> bool {
        let is_record =
            |it: &Change| ["declared", "values"].contains(&it.field.rsplit(Mark::PREFIX).next().unwrap_or(""));
        !self.changes.is_empty() && self.changes.iter().all(|it| it.field.contains(Mark::PREFIX) && is_record(it))
    }

    /// The same, with values that are short enough for a status.
    pub(crate) fn abridged(&self) -> Self {
        let cut = |value: &Option<String>| value.as_deref().map(|text| shorten(text, LONGEST_VALUE));
        let change = |it: &Change| Change { field: it.field.clone(), from: cut(&it.from), to: cut(&it.to) };
        Self { changes: self.changes.iter().map(change).collect(), ..self.clone() }
    }

    /// Says which of this step's values a provider's complaint is about, or all of them if that is not clear.
    pub(crate) fn blame(&self, error: Error) -> Error {
        let letters = |text: &str| text.replace(|character: char| !character.is_alphanumeric(), "").to_lowercase();
        let complaint = letters(&error.message);
        let is_named = |change: &&Change| {
            let field = change.field.rsplit('.').next().unwrap_or_default().trim_end_matches('s');
            let value = change.to.as_deref().unwrap_or_default();
            [letters(field), letters(value)].iter().any(|word| word.len() > 4 && complaint.contains(word))
        };
        let any_named = self.changes.iter().any(|change| is_named(&change));
        // Nobody can correct a mark.
        let suspects =
            self.changes.iter().filter(|it| !it.field.contains(Mark::PREFIX) && (!any_named || is_named(it)));
        let values: Vec<String> = suspects
            .map(|it| format!("{}: {}", it.field, shorten(it.to.as_deref().unwrap_or("none"), LONGEST_VALUE)))
            .collect();
        if values.is_empty() { error } else { error.advising(&format!("Correct the spec at {}.", values.join(", "))) }
    }
}

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Action {
    /// Makes something.
    Create,
    /// Changes something in place.
    Update,
    /// Destroys something.
    Delete,
}

/// One field of a step's diff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// The field, as the spec names it.
    pub field: String,
    /// Its present value, as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Its new value, as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

impl Change {
    /// A change of a field that is not secret. Null stands for no value.
    pub fn new(field: impl Into<String>, from: &Value, to: &Value) -> Self {
        let show = |value: &Value| (!value.is_null()).then(|| value.to_string());
        Self { field: field.into(), from: show(from), to: show(to) }
    }

    /// The changes from one document to another, as deep within them as both have the same shape.
    pub fn within(field: &str, from: &Value, to: &Value) -> Vec<Self> {
        fn parts(value: &Value) -> Option<BTreeMap<String, &Value>> {
            match value {
                Value::Object(entries) => Some(entries.iter().map(|(key, it)| (format!(".{key}"), it)).collect()),
                Value::Array(items) => {
                    items.iter().map(|it| Some((format!("[{}]", it["name"].as_str()?), it))).collect()
                }
                _ => None,
            }
        }
        let mut changes = Vec::new();
        if let (Some(old), Some(new)) = (parts(from), parts(to)) {
            for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                let [from, to] = [&old, &new].map(|parts| parts.get(name).copied().unwrap_or(&Value::Null));
                changes.extend(Self::within(&format!("{field}{name}"), from, to));
            }
        }
        if changes.is_empty() && from != to { vec![Self::new(field, from, to)] } else { changes }
    }

    /// A change whose values are never shown.
    pub fn secret(field: impl Into<String>) -> Self {
        Self { field: field.into(), from: None, to: Some("(redacted)".into()) }
    }
}

/// At most `length` bytes of `text`, and an ellipsis if there was more.
pub(crate) fn shorten(text: &str, length: usize) -> String {
    if text.len() <= length { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(length)]) }
}
