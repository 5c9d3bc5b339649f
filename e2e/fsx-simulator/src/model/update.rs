//! An accepted update, from PENDING to COMPLETED, and the administrative actions that show it.

use serde_json::{Value, json};

use super::{Kind, Pace};
use crate::json::Json;
use crate::time::{COOL_DOWN, Moment, OPTIMISATION, UPDATE, UPDATE_START};

/// Where a Windows file system lists its aliases.
pub(crate) const ALIASES: &str = "WindowsConfiguration.Aliases";

/// A side of a file system whose changes can get in each other's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aspect {
    Storage,
    Throughput,
    Iops,
    Metadata,
    Version,
    Directory,
    Auditing,
}

/// What an update does to the description when it takes effect.
pub(crate) enum Effect {
    Patch(Value),
    /// The aliases in the update's target become AVAILABLE.
    AddAliases,
    /// The aliases in the update's target go.
    RemoveAliases,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Pending,
    InProgress,
    Optimising,
    Completed,
    Failed,
}

pub(crate) struct Update {
    pub aspects: Vec<Aspect>,
    /// Why it is going to fail, or did.
    pub failure: Option<String>,
    requested: Moment,
    status: Status,
    /// The values that were asked for, in the shape of a description.
    target: Value,
    effect: Effect,
}

impl Update {
    pub fn new(requested: Moment, target: Value, effect: Effect) -> Self {
        Self { aspects: Vec::new(), failure: None, requested, status: Status::Pending, target, effect }
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.status, Status::Pending | Status::InProgress)
    }

    pub fn is_in_progress(&self) -> bool {
        self.status == Status::InProgress
    }

    pub fn is_optimising(&self) -> bool {
        self.status == Status::Optimising
    }

    /// A cool-down runs from the request, and a failed update starts none. Evidence: documented, and assumed.
    pub fn is_cooling_down(&self, now: Moment) -> bool {
        self.status != Status::Failed && now.since(self.requested) < COOL_DOWN
    }

    /// Moves on as far as is due. Returns how it went if this is the step at which it takes effect or fails; until
    /// then `description` keeps its old values. Evidence: documented.
    pub fn progress(&mut self, description: &mut Value, now: Moment, pace: Pace) -> Option<Result<(), String>> {
        let was_under_way = self.is_under_way();
        if !was_under_way && !self.is_optimising() {
            return None;
        }
        let has_taken = |time| pace == Pace::AtOnce || now.since(self.requested) >= time;
        self.status = if !has_taken(UPDATE_START) {
            Status::Pending
        } else if !has_taken(UPDATE) {
            Status::InProgress
        } else if self.failure.is_some() {
            Status::Failed
        } else if self.aspects.contains(&Aspect::Storage) && !has_taken(UPDATE + OPTIMISATION) {
            Status::Optimising
        } else {
            Status::Completed
        };
        (was_under_way && !self.is_under_way()).then(|| self.take_effect(description))
    }

    fn take_effect(&self, description: &mut Value) -> Result<(), String> {
        if let Some(message) = &self.failure {
            return Err(message.clone());
        }
        if let Effect::Patch(patch) = &self.effect {
            description.merge(patch);
            return Ok(());
        }
        let mut aliases = description.list(ALIASES).to_vec();
        let is_target = |alias: &Value| self.target.list(ALIASES).contains(alias);
        if matches!(self.effect, Effect::AddAliases) {
            aliases.iter_mut().filter(|alias| is_target(alias)).for_each(|alias| alias.put("Lifecycle", "AVAILABLE"));
        } else {
            aliases.retain(|alias| !is_target(alias));
        }
        description.put(ALIASES, aliases);
        Ok(())
    }

    /// The update's own action and, for a change of storage, that of its optimisation. Evidence: documented.
    pub fn actions(&self, kind: Kind, now: Moment) -> Vec<Value> {
        let action = |action_type: &str, status: &str| {
            let requested = now.timestamp_of(self.requested);
            json!({"AdministrativeActionType": action_type, "RequestTime": requested, "Status": status})
        };
        let action_type = match self.effect {
            Effect::AddAliases => "FILE_SYSTEM_ALIAS_ASSOCIATION",
            Effect::RemoveAliases => "FILE_SYSTEM_ALIAS_DISASSOCIATION",
            Effect::Patch(_) if kind == Kind::Volume => "VOLUME_UPDATE",
            Effect::Patch(_) => "FILE_SYSTEM_UPDATE",
        };
        let (status, optimisation) = match self.status {
            Status::Pending => ("PENDING", Some("PENDING")),
            Status::InProgress => ("IN_PROGRESS", Some("PENDING")),
            Status::Optimising => ("UPDATED_OPTIMIZING", Some("IN_PROGRESS")),
            Status::Completed => ("COMPLETED", Some("COMPLETED")),
            Status::Failed => ("FAILED", None),
        };
        let mut own = action(action_type, status);
        own.put(&format!("Target{}Values", kind.noun()), self.target.clone());
        if self.status == Status::Failed {
            own.put("FailureDetails.Message", self.failure.clone());
        }
        let mut actions = vec![own];
        if let Some(status) = optimisation.filter(|_| self.aspects.contains(&Aspect::Storage)) {
            let mut optimisation = action("STORAGE_OPTIMIZATION", status);
            let spent = now.since(self.requested).saturating_sub(UPDATE).as_secs();
            optimisation.put("ProgressPercent", self.is_optimising().then(|| spent * 100 / OPTIMISATION.as_secs()));
            actions.push(optimisation);
        }
        actions
    }
}
