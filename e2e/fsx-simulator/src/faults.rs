//! The misbehaviour that a test has asked for.

use std::time::Duration;

use crate::refusal::{Evidence::Assumed, Outcome, Refusal, refuse_as};
use crate::time::TOKEN_LIFETIME;

pub(crate) struct Faults {
    pub token_lifetime: Duration,
    pub token_reuse_after_delete: bool,
    pub listing_lag: Duration,
    pub short_pages: Option<usize>,
    /// Sizes the short pages, the same way in every run.
    pub page_dice: fastrand::Rng,
    pub throttled: bool,
    /// Operations to refuse once each, oldest first.
    pub refusals: Vec<(String, Refusal)>,
    /// Operations whose reply to lose once each.
    pub lost_replies: Vec<String>,
    pub creation_failure: Option<String>,
    pub update_failure: Option<String>,
}

impl Default for Faults {
    fn default() -> Self {
        Self {
            token_lifetime: TOKEN_LIFETIME,
            token_reuse_after_delete: false,
            listing_lag: Duration::ZERO,
            short_pages: None,
            page_dice: fastrand::Rng::with_seed(1),
            throttled: false,
            refusals: Vec::new(),
            lost_replies: Vec::new(),
            creation_failure: None,
            update_failure: None,
        }
    }
}

impl Faults {
    /// Strikes before the operation has any effect.
    pub fn before(&mut self, operation: &str) -> Outcome {
        refuse_as("ThrottlingException", self.throttled, Assumed, "Rate exceeded")?;
        let planned = self.refusals.extract_if(.., |(name, _)| name == operation).next();
        planned.map_or(Ok(()), |(_, refusal)| Err(refusal))
    }

    /// Strikes after the operation has succeeded.
    pub fn after(&mut self, operation: &str) -> Outcome {
        let lost = self.lost_replies.extract_if(.., |name| name == operation).next().is_some();
        refuse_as("InternalServerError", lost, Assumed, "The reply was lost.")
    }
}
