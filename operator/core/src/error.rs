//! The one error type. Its class decides the condition that users see and when the resource is tried again.

use std::time::Duration;

use crate::Reason;

/// The result of anything that a pass does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a pass cannot go on. The message is shown to users, so it names the way out and holds no secret.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What happens next.
    pub class: Class,
    /// What went wrong, and what to do about it.
    pub message: String,
}

/// What happens after an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// Trying again cannot help until somebody changes something.
    Refused(Reason),
    /// The provider turned a call down as malformed. It counts as invalid once that has happened twice.
    Rejected,
    /// Wait for something that the pass read to change, or for this long.
    Waiting(Reason, Option<Duration>),
    /// Back off this resource.
    Failed,
    /// Suspect the whole connection. A write that ends this way may or may not have happened.
    Unavailable,
    /// Slow the whole connection down, for as long as the provider asked.
    Throttled(Option<Duration>),
    /// The pass must start again, for a reason that users need not hear of.
    Interrupted,
}

macro_rules! constructors {
    ($($(#[$doc:meta])* $name:ident => $class:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(message: impl Into<String>) -> Self {
            Self::new($class, message)
        }
    )*};
}

impl Error {
    /// An error of any class.
    pub fn new(class: Class, message: impl Into<String>) -> Self {
        Self { class, message: message.into() }
    }

    constructors! {
        /// The spec cannot be carried out as written.
        invalid => Class::Refused(Reason::InvalidSpec);
        /// No grant allows what the spec asks for.
        forbidden => Class::Refused(Reason::Forbidden);
        /// The thing belongs to somebody else.
        conflict => Class::Refused(Reason::Conflict);
        /// The edit would need the thing to be replaced.
        immutable => Class::Refused(Reason::Immutable);
        /// The thing held data and is gone.
        lost => Class::Refused(Reason::Lost);
        /// See [`Class::Rejected`].
        rejected => Class::Rejected;
        /// Something that the spec refers to is not there yet.
        missing => Class::Waiting(Reason::WaitingForReference, None);
        /// See [`Class::Failed`].
        failed => Class::Failed;
        /// See [`Class::Unavailable`].
        unavailable => Class::Unavailable;
        /// See [`Class::Interrupted`].
        interrupted => Class::Interrupted;
    }

    /// A slow operation is under way: look again `after` a while.
    pub fn settling(reason: Reason, after: Duration, message: impl Into<String>) -> Self {
        Self::new(Class::Waiting(reason, Some(after)), message)
    }

    /// Whether only an edit can help.
    pub fn is_invalid(&self) -> bool {
        self.class == Class::Refused(Reason::InvalidSpec)
    }

    /// Whether a grant is lacking, be that for good or for now.
    pub fn is_forbidden(&self) -> bool {
        matches!(self.class, Class::Refused(Reason::Forbidden) | Class::Waiting(Reason::Forbidden, _))
    }

    /// The same error, without these secrets. A provider's complaint may quote what it was sent.
    pub fn redacting<'a>(self, secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let redact = |message: String, secret: &str| {
            let in_json = serde_json::Value::from(secret).to_string();
            message.replace(secret, "(redacted)").replace(&in_json[1..in_json.len() - 1], "(redacted)")
        };
        Self::new(self.class, secrets.into_iter().filter(|secret| !secret.is_empty()).fold(self.message, redact))
    }

    /// The same error, with one more sentence, which may be empty.
    pub fn advising(self, advice: &str) -> Self {
        Self::new(self.class, format!("{}. {advice}", self.message.trim_end_matches('.')).trim_end())
    }
}

/// The innermost error, which is the one that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
