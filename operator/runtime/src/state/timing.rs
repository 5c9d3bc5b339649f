//! When a job that has ended runs again.

use std::time::{Duration, Instant};

use fairlead_core::{ConnectionSettings, Key, Next};

use super::{Job, State, readers::Reads, store::hash};
use crate::scheduler::{Health, LaneId, MOST_DOUBLINGS, Outcome, Urgency};

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
/// Long enough for a watch to catch up.
const FIRST_REPEAT: Duration = Duration::from_millis(20);
const FIRST_POLL: Duration = Duration::from_millis(250);
/// A provider cannot ask for a longer pause than this.
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

/// How a job ended.
pub struct Ending {
    pub next: Next,
    pub reads: Reads,
    /// The lane in which it has to run instead.
    pub moved_to: Option<LaneId>,
}

impl State {
    /// Ends a job, and plans its next run.
    pub fn finish(&mut self, job: &Job, lane: &LaneId, ending: Ending, now: Instant) {
        let outcome = match ending.moved_to {
            Some(lane) => Outcome::Move(lane),
            None => match self.outcome(job, lane, ending.next, now) {
                Outcome::After(wait, urgency) => Outcome::After(wait, self.promote(job, urgency)),
                Outcome::Backoff(wait, urgency) => Outcome::Backoff(wait, self.promote(job, urgency)),
                other => other,
            },
        };
        self.scheduler.finish(job, outcome, now);
        match job {
            Job::Pass(key) => self.depend(key, ending.reads),
            // Nothing rests below its place any more.
            Job::Survey(..) if self.scheduler.is_idle(job) => self.scheduler.forget(job),
            Job::Survey(..) | Job::Feed(_) => {}
        }
    }

    /// Takes note that a survey found a resting resource as it should be.
    pub fn confirm(&mut self, key: &Key, lane: &LaneId, sweep: bool, reads: Reads, now: Instant) {
        if sweep {
            let job = Job::Pass(key.clone());
            let at = now + self.until_sweep(&job, lane, now);
            self.scheduler.wake_by(&job, at, Urgency::Drift);
        }
        self.depend(key, reads);
    }

    fn outcome(&mut self, job: &Job, lane: &LaneId, next: Next, now: Instant) -> Outcome {
        let drift_interval = *self.settings(job, lane).drift_interval;
        let until_drift = self.scheduler.shorten(drift_interval);
        match next {
            Next::Rest => Outcome::Rest,
            Next::Survey { sweep } => {
                let Job::Pass(key) = job else { return Outcome::Rest };
                // Without a place no survey would cover it: somebody took its memo off during the pass.
                let Some(survey) = self.survey_of(key) else { return self.outcome(job, lane, Next::Again, now) };
                self.resting.insert(key.clone());
                self.scheduler.wake_by(&survey, now + until_drift, Urgency::Drift);
                if sweep { self.outcome(job, lane, Next::Sweep, now) } else { Outcome::Rest }
            }
            Next::Drift => Outcome::After(until_drift, Urgency::Drift),
            Next::Sweep => Outcome::After(self.until_sweep(job, lane, now), Urgency::Drift),
            Next::After(wait) if *lane == LaneId::Probes || matches!(job, Job::Feed(_)) => {
                Outcome::After(wait, Urgency::Retry)
            }
            // A resource that waits for hours still has its drift put back meanwhile.
            Next::After(wait) => Outcome::After(wait.min(until_drift), Urgency::Retry),
            Next::Soon(most) => {
                let doublings = self.scheduler.failures(job).min(MOST_DOUBLINGS);
                Outcome::Backoff(FIRST_POLL.min(most.min(drift_interval) / (1 << doublings)), Urgency::Retry)
            }
            Next::Backoff => Outcome::Backoff(FIRST_BACKOFF, Urgency::Retry),
            Next::Again => Outcome::Backoff(FIRST_REPEAT, Urgency::Retry),
            Next::Suspect => {
                if let LaneId::Of(connection) = lane
                    && self.scheduler.lane(lane).health == Health::Up
                    && !self.scheduler.is_running(&Job::Pass(connection.clone()))
                {
                    self.wake(connection, Urgency::Retry);
                }
                Outcome::Backoff(FIRST_BACKOFF, Urgency::Retry)
            }
            Next::Throttle(asked) => {
                let paused = &mut self.scheduler.lane(lane).paused_until;
                *paused = (*paused).max(Some(now + asked.unwrap_or(FIRST_BACKOFF).min(LONGEST_PAUSE)));
                Outcome::Backoff(FIRST_BACKOFF, Urgency::Retry)
            }
        }
    }

    /// Each job has its own moment in the sweep interval, so sweeps are spread out.
    fn until_sweep(&self, job: &Job, lane: &LaneId, now: Instant) -> Duration {
        let interval = self.settings(job, lane).sweep_interval.as_millis().max(1);
        let elapsed = self.started.map_or(0, |started| (now - started).as_millis());
        let remaining = interval - (elapsed + u128::from(hash(job))) % interval;
        Duration::from_millis(remaining.try_into().unwrap_or(u64::MAX))
    }

    fn settings(&self, job: &Job, lane: &LaneId) -> &ConnectionSettings {
        static DEFAULT: std::sync::LazyLock<ConnectionSettings> = std::sync::LazyLock::new(ConnectionSettings::default);
        let ((_, LaneId::Of(key)) | (Job::Pass(key), _)) = (job, lane) else { return &DEFAULT };
        self.links.get(key).map_or(&DEFAULT, |link| &link.settings)
    }
}
