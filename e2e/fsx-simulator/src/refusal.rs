//! The errors that FSx answers with, and the evidence for each.

use std::fmt;

pub(crate) type Outcome<T = ()> = Result<T, Refusal>;

/// Why we believe that AWS follows a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// The API model or a user guide says so.
    Documented,
    /// A recording of the real service shows it.
    Recorded,
    /// Another project says that it met it.
    Reported,
    /// It is our guess, or a fault that a test asked for.
    Assumed,
}

/// An error answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The error's `__type`, such as `BadRequest`.
    pub code: String,
    /// The error's `Message`.
    pub message: String,
    /// Why we believe that AWS would refuse too. It is not sent to the client.
    pub evidence: Evidence,
}

impl Refusal {
    pub(crate) fn new(code: &str, evidence: Evidence, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), evidence }
    }

    pub(crate) fn bad_request(evidence: Evidence, message: impl Into<String>) -> Self {
        Self::new("BadRequest", evidence, message)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {} ({:?})", self.code, self.message, self.evidence)
    }
}

impl std::error::Error for Refusal {}

/// Refuses with `code` if the rule is `broken`.
pub(crate) fn refuse_as(code: &str, broken: bool, evidence: Evidence, message: impl Into<String>) -> Outcome {
    if broken { Err(Refusal::new(code, evidence, message)) } else { Ok(()) }
}

/// Refuses with `BadRequest`, which covers lasting mistakes and passing conflicts alike, if the rule is `broken`.
pub(crate) fn refuse_if(broken: bool, evidence: Evidence, message: impl Into<String>) -> Outcome {
    refuse_as("BadRequest", broken, evidence, message)
}
