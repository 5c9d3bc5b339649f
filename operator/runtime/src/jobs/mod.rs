//! Runs each job from start to end: the pass, probe or survey itself, then its status and Events.

mod define;
mod feed;
pub mod probe;
mod shard;
mod status;
mod survey;
mod world;

use std::{
    panic::AssertUnwindSafe,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use fairlead_core::{Error, Key, Next, Object, Report};
use futures::FutureExt;
use tokio::task::JoinSet;
use tracing::Instrument;

use self::world::JobWorld;
use crate::{
    lease::Term,
    operator::Operator,
    scheduler::{Health, LaneId},
    state::Job,
};

/// Every call has a deadline of its own. This one is for a kind that forgets that.
const DEADLINE: Duration = Duration::from_mins(15);
/// A settled resource hears of trouble on a healthy connection only when it lasts this many passes.
const PATIENCE: u32 = 2;

/// Starts each job when the scheduler says so, for ever.
pub async fn dispatch(operator: &Arc<Operator>, term: &Term, running: &mut JoinSet<()>) {
    loop {
        let deadline = {
            let (mut state, now) = (operator.state.lock(), Instant::now());
            while let Some((job, lane, waited)) = state.scheduler.next(now) {
                if let LaneId::Of(connection) = &lane
                    && state.has_lane(connection)
                {
                    operator.metrics.waited(connection, waited);
                }
                running.spawn(term.clone().bound(Box::pin(run(operator.clone(), job, lane))));
            }
            state.scheduler.deadline(now).unwrap_or(now + Duration::from_hours(1))
        };
        while running.try_join_next().is_some() {}
        let _ = tokio::time::timeout_at(deadline.into(), operator.state.updated()).await;
    }
}

async fn run(operator: Arc<Operator>, job: Job, lane: LaneId) {
    let world = JobWorld::new(&operator, &job, &lane);
    let next = shard::until_moved(&world, pin!(work(&world))).await;
    let ending = world.end(next);
    operator.state.update(|state| state.finish(&job, &lane, ending, Instant::now()));
}

async fn work(world: &JobWorld<'_>) -> Next {
    match world.job {
        Job::Pass(key) => {
            let (kind, namespace, name) = (key.kind(), key.namespace(), key.name());
            pass(world, key).instrument(tracing::error_span!("pass", kind, namespace, name, pass = new_id())).await
        }
        Job::Survey(kind, parent) => {
            let span = tracing::error_span!("survey", kind, %parent, pass = new_id());
            contain(survey::run(world, kind, parent)).instrument(span).await.unwrap_or(Next::Backoff)
        }
        Job::Feed(connection) => contain(feed::run(world, connection)).await.unwrap_or(Next::Backoff),
    }
}

async fn pass(world: &JobWorld<'_>, key: &Key) -> Next {
    let (registry, (resource, defined)) = (&world.operator.registry, {
        let mut state = world.operator.state.lock();
        state.resting.remove(key);
        (state.store.object(key), state.defined(key.kind()).map(|(_, it)| it.definition.kind.clone()))
    });
    let Some(resource) = resource.filter(|resource| shard::claims(world, resource)) else { return Next::Rest };
    let began = Instant::now();
    let report = match registry.find_managed(key.kind()).or(defined.as_deref()) {
        Some(kind) => {
            let report = contain(kind.reconcile(resource.clone(), world)).await.unwrap_or_else(Report::from);
            if is_blip(world, &resource, &report) { Report::silent(report.next) } else { report }
        }
        None => match registry.find_connection(key.kind()) {
            Some(kind) => probe::run(world, kind, &resource).await,
            None => Report::silent(Next::Rest),
        },
    };
    world.operator.metrics.passed(key, began, &report);
    tracing::debug!(ready = ?report.ready, next = ?report.next, "pass ended");
    match status::publish(world, &resource, &report).await {
        Ok(()) => report.next,
        Err(error) => {
            tracing::warn!(%error, "cannot write the status; retrying");
            Next::Backoff
        }
    }
}

/// What tells the log lines of one job from those of others.
fn new_id() -> String {
    format!("{:08x}", fastrand::u32(..))
}

/// Whether a check of a settled resource merely could not be made. An outage shows on the connection, and
/// does not rewrite the status of everything behind it.
fn is_blip(world: &JobWorld, resource: &Object, report: &Report) -> bool {
    let status = resource.status();
    let is_at_rest = status.is_settled(resource.generation) && status.last_handled_reconcile == resource.request();
    if !matches!(report.next, Next::Suspect | Next::Throttle(_)) || !is_at_rest {
        return false;
    }
    let scheduler = &mut world.operator.state.lock().scheduler;
    scheduler.lane(world.lane).health != Health::Up || scheduler.failures(world.job) < PATIENCE
}

/// Keeps a kind's panic or hang to the one job.
async fn contain<T>(work: impl Future<Output = T>) -> Result<T, Error> {
    match tokio::time::timeout(DEADLINE, AssertUnwindSafe(work).catch_unwind()).await {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(_)) => Err(Error::failed("The operator hit a bug on this resource, and will retry. Please report it.")),
        Err(_) => Err(Error::failed("The pass did not end in 15 minutes, and will be retried.")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_becomes_a_failure_that_does_not_quote_it() {
        let error = contain::<()>(async { panic!("hunter2") }).await.unwrap_err();
        assert_eq!(Report::from(error.clone()).next, Next::Backoff);
        assert!(!error.message.contains("hunter2"));
    }
}
