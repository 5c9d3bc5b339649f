//! What a pass has to say, and the status that follows from it.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::{Class, Condition, Error, Reason, Status, Strings, Summary, contract::plan::shorten};

/// An Event's message holds a kilobyte.
const LONGEST_MESSAGE: usize = 1000;

/// When a resource needs its next pass, if nothing that it read changes first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    /// Never.
    Rest,
    /// When a survey finds a difference, and every sweep interval if listings omit something that it declares.
    Survey {
        /// Whether it needs those sweeps.
        sweep: bool,
    },
    /// After the drift interval.
    Drift,
    /// After the sweep interval.
    Sweep,
    /// After this long.
    After(Duration),
    /// After a wait that starts short and grows to this. What is applied together mostly arrives soon.
    Soon(Duration),
    /// After a wait that grows with each failure.
    Backoff,
    /// The same, and its connection is probed.
    Suspect,
    /// The same, and its whole connection pauses.
    Throttle(Option<Duration>),
    /// As soon as possible.
    Again,
}

/// An Event to leave on the resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    /// One word for it.
    pub reason: String,
    /// The sentence.
    pub message: String,
}

impl Notice {
    /// The reason of the notice that an outside change has been put back.
    pub const DRIFT_REPAIRED: &str = "DriftRepaired";

    /// A notice, cut to what an Event holds.
    pub fn new(reason: impl Into<String>, message: &str) -> Self {
        Self { reason: reason.into(), message: shorten(message, LONGEST_MESSAGE) }
    }
}

/// The outcome of a pass.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// The reason and message for the Ready condition. None leaves the status as it is.
    pub ready: Option<(Reason, String)>,
    /// The outputs that are not secret. None keeps those already published.
    pub outputs: Option<Strings>,
    /// Steps not yet taken.
    pub plan: Vec<Summary>,
    /// For a kind whose status has fields of its own: all of those, to go beside the conditions.
    pub beside: Option<Map<String, Value>>,
    /// Events to leave.
    pub notices: Vec<Notice>,
    /// When to come back.
    pub next: Next,
}

impl Report {
    /// A report that leaves the status as it is.
    pub fn silent(next: Next) -> Self {
        Self { ready: None, outputs: None, plan: Vec::new(), beside: None, notices: Vec::new(), next }
    }

    /// A report that sets the Ready condition.
    pub fn new(reason: Reason, message: &str, next: Next) -> Self {
        Self { ready: Some((reason, shorten(message, LONGEST_MESSAGE))), ..Self::silent(next) }
    }

    /// The report of a resource that is Ready, whatever its `doubts`.
    pub fn synced(message: &str, doubts: &[String], next: Next) -> Self {
        Self::new(Reason::Synced, &[&[message.into()], doubts].concat().join(" "), next)
    }

    /// The status that follows from this report, if it says anything.
    pub fn status(
        &self,
        previous: &Status,
        generation: i64,
        request: Option<String>,
        now: Timestamp,
    ) -> Option<Status> {
        let (reason, message) = self.ready.as_ref()?;
        let condition = |kind: &str, status: &str| {
            let unchanged = previous.conditions.iter().find(|old| old.kind == kind && old.status == status);
            Condition {
                kind: kind.into(),
                status: status.into(),
                reason: *reason,
                message: message.clone(),
                observed_generation: generation,
                last_transition_time: unchanged
                    .map_or_else(|| format!("{now:.0}"), |old| old.last_transition_time.clone()),
            }
        };
        let ready = match reason {
            Reason::Synced => "True",
            Reason::Paused => "Unknown",
            _ => "False",
        };
        let companion = reason.companion().map(|kind| condition(kind, "True"));
        Some(Status {
            observed_generation: generation,
            conditions: [condition("Ready", ready)].into_iter().chain(companion).collect(),
            plan: self.plan.iter().map(Summary::abridged).collect(),
            last_handled_reconcile: request,
            outputs: self.outputs.as_ref().unwrap_or(&previous.outputs).clone(),
        })
    }
}

impl From<Error> for Report {
    fn from(Error { class, message }: Error) -> Self {
        let (reason, next) = match class {
            Class::Refused(Reason::InvalidSpec) | Class::Rejected => (Reason::InvalidSpec, Next::Sweep),
            // These can end through a change outside Kubernetes, which nothing tells us of.
            Class::Refused(reason) => (reason, Next::Drift),
            Class::Waiting(
                reason @ (Reason::WaitingForReference | Reason::Forbidden | Reason::ProviderUnavailable),
                Some(most),
            ) => (reason, Next::Soon(most)),
            Class::Waiting(reason, after) => (reason, after.map_or(Next::Rest, Next::After)),
            Class::Failed => (Reason::ProviderError, Next::Backoff),
            Class::Unavailable => (Reason::ProviderUnavailable, Next::Suspect),
            Class::Throttled(after) => (Reason::ProviderUnavailable, Next::Throttle(after)),
            Class::Interrupted => return Self::silent(Next::Again),
        };
        Self::new(reason, &message, next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(previous: &Status, error: Error, second: i64) -> Status {
        Report::from(error).status(previous, 1, None, Timestamp::from_second(second).unwrap()).unwrap()
    }

    #[test]
    fn a_transition_time_moves_only_with_its_conditions_status() {
        let waiting = after(&Status::default(), Error::missing("a"), 0);
        let stalled = after(&waiting, Error::invalid("b"), 60);
        let times: Vec<_> = stalled.conditions.iter().map(|c| (&*c.kind, &*c.last_transition_time)).collect();
        assert_eq!(times, [("Ready", "1970-01-01T00:00:00Z"), ("Stalled", "1970-01-01T00:01:00Z")]);
    }

    #[test]
    fn the_same_report_gives_the_same_status_later() {
        let first = after(&Status::default(), Error::failed("é".repeat(2000)), 0);
        assert_eq!(after(&first, Error::failed("é".repeat(2000)), 60), first);
        assert!(first.conditions[0].message.len() < 1024);
    }
}
