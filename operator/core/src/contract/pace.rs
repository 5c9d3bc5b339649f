//! The gate that every call to a provider goes through: it keeps the rate limit, and takes the time.

use std::{
    num::NonZeroU32,
    sync::Arc,
    time::{Duration, Instant},
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

use crate::Limits;

/// Is told how long each call took.
pub type Stopwatch = Arc<dyn Fn(Duration) + Send + Sync>;

/// A connection's rate limit.
pub struct Pace {
    limiter: DefaultDirectRateLimiter,
    stopwatch: Option<Stopwatch>,
}

impl Pace {
    /// Spreads calls evenly, but for a burst of a tenth of a second's worth.
    pub fn new(limits: Limits, stopwatch: Option<Stopwatch>) -> Self {
        let at_least_one = |count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN);
        let quota = Quota::per_second(at_least_one(limits.requests_per_second));
        let limiter = RateLimiter::direct(quota.allow_burst(at_least_one(limits.requests_per_second / 10)));
        Self { limiter, stopwatch }
    }

    /// Resolves when the next call may go.
    pub async fn wait(&self) -> Call<'_> {
        self.limiter.until_ready().await;
        Call { began: Instant::now(), stopwatch: self.stopwatch.as_ref() }
    }
}

/// A call that is under way, until this is dropped.
#[must_use = "keep it until the reply is in"]
pub struct Call<'a> {
    began: Instant,
    stopwatch: Option<&'a Stopwatch>,
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if let Some(stopwatch) = self.stopwatch {
            stopwatch(self.began.elapsed());
        }
    }
}
