//! A resource's status, and the reasons in it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Strings, Summary};

/// Why a resource is Ready, or is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "docs/troubleshooting.md explains each")]
pub enum Reason {
    Synced,
    Creating,
    Updating,
    Deleting,
    Drifted,
    Paused,
    WaitingForReference,
    WaitingForDependents,
    ProviderUnavailable,
    ProviderError,
    InvalidSpec,
    Forbidden,
    Conflict,
    Immutable,
    Lost,
}

impl Reason {
    /// The condition that is true beside Ready, if any.
    pub(crate) fn companion(self) -> Option<&'static str> {
        match self {
            Self::Synced | Self::Drifted | Self::Paused => None,
            Self::InvalidSpec | Self::Forbidden | Self::Conflict | Self::Immutable | Self::Lost => Some("Stalled"),
            _ => Some("Reconciling"),
        }
    }

    /// Whether somebody should look into it.
    pub fn is_trouble(self) -> bool {
        self.companion() == Some("Stalled") || matches!(self, Self::ProviderError | Self::ProviderUnavailable)
    }
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The generation that this status describes; -1 until the operator has seen the resource.
    pub observed_generation: i64,
    /// Ready is always there. Reconciling or Stalled is there only while true.
    pub conditions: Vec<Condition>,
    /// Steps not yet taken: in Observe mode, or while waiting.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<Summary>,
    /// The outputs that are not secret.
    #[serde(skip_serializing_if = "Strings::is_empty")]
    pub outputs: Strings,
    /// The value that the annotation fairlead.dev/reconcile had when the operator last looked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_handled_reconcile: Option<String>,
}

impl Status {
    /// The annotation that asks for a pass, and for the status to tell when that has been.
    pub const REQUEST: &str = "fairlead.dev/reconcile";

    /// The types of the conditions that the operator writes.
    const CONDITIONS: [&str; 3] = ["Ready", "Reconciling", "Stalled"];

    /// What the operator has written of a status that others write too.
    pub(crate) fn among(all: &Value) -> Self {
        let conditions =
            all["conditions"].as_array().into_iter().flatten().filter_map(|it| Condition::deserialize(it).ok());
        Self {
            observed_generation: all["observedGeneration"].as_i64().unwrap_or_default(),
            conditions: conditions.collect(),
            last_handled_reconcile: all["lastHandledReconcile"].as_str().map(String::from),
            ..Self::default()
        }
    }

    /// The rest of such a status.
    pub fn others(all: &Value) -> Map<String, Value> {
        let mut rest = all.as_object().cloned().unwrap_or_default();
        rest.retain(|field, _| !["observedGeneration", "lastHandledReconcile", "conditions"].contains(&&**field));
        let is_theirs = |it: &&Value| !Self::CONDITIONS.iter().any(|ours| it["type"] == *ours);
        let theirs: Vec<Value> =
            all["conditions"].as_array().into_iter().flatten().filter(is_theirs).cloned().collect();
        rest.extend((!theirs.is_empty()).then(|| ("conditions".into(), theirs.into())));
        rest
    }

    /// The whole status, with these other fields and conditions.
    pub fn beside(&self, others: &Map<String, Value>) -> Value {
        let theirs = others.get("conditions").and_then(Value::as_array).into_iter().flatten().cloned();
        let mut all = others.clone();
        all.insert("conditions".into(), self.conditions.iter().map(|it| json!(it)).chain(theirs).collect());
        all.insert("observedGeneration".into(), self.observed_generation.into());
        all.extend(self.last_handled_reconcile.iter().map(|it| ("lastHandledReconcile".into(), json!(it))));
        all.into()
    }

    /// The Ready condition.
    pub fn ready(&self) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == "Ready")
    }

    /// Whether this generation was found equal to its thing, with nothing left to do.
    pub fn is_settled(&self, generation: i64) -> bool {
        self.observed_generation == generation
            && self.plan.is_empty()
            && self.ready().is_some_and(|ready| ready.reason == Reason::Synced)
    }
}

/// One aspect of a resource's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// Ready, Reconciling or Stalled.
    #[serde(rename = "type")]
    pub kind: String,
    /// True, False or Unknown.
    pub status: String,
    /// One word for the cause.
    pub reason: Reason,
    /// The cause, and the way out.
    pub message: String,
    /// The generation that this condition describes.
    pub observed_generation: i64,
    /// When `status` last changed.
    pub last_transition_time: String,
}
