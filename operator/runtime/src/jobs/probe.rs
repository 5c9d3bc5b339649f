//! The pass over a connection, which alone opens and closes its lane's breaker.

use std::time::{Duration, Instant};

use fairlead_core::{
    Api, Class, Error, Next, Object, Report, Result, Strings,
    pass::{Connection, admit},
};

use super::{contain, define::define, world::JobWorld};
use crate::{
    scheduler::{Health, LaneId},
    state::Opened,
};

/// How often a dead endpoint is called, and how long a probe may take.
const PERIOD: Duration = Duration::from_secs(10);

pub async fn run(world: &JobWorld<'_>, kind: &dyn Connection, resource: &Object) -> Report {
    // What depends on a connection that defines a kind is not known until that is watched.
    let defined = contain(define(world, kind, resource)).await.flatten();
    let is_unsure = |error: &Error| match error.class {
        _ if error.is_forbidden() => !world.operator.state.lock().watches_kind_of(&resource.key),
        Class::Refused(_) | Class::Waiting(..) => false,
        _ => true,
    };
    let admission = if defined.as_ref().is_err_and(is_unsure) { Ok(true) } else { admit(resource, world).await };
    if admission == Ok(false) {
        set_health(world, resource, Some(Error::missing("It is being deleted.")));
        return Report::silent(Next::Rest);
    }
    let began = Instant::now();
    let (outcome, defined) = match defined {
        Ok(defined) => {
            (contain(async { probe_in_time(kind, &open(world, kind, resource).await?).await }).await.flatten(), defined)
        }
        Err(error) => (Err(error), None),
    };
    // An endpoint that asks us to slow down is alive, and its lane pauses by itself.
    let fault = outcome.as_ref().err().filter(|error| !matches!(error.class, Class::Throttled(_)));
    set_health(world, resource, fault.cloned());

    let (objection, outputs) = defined.map(|it| (it.objection, it.outputs)).unzip();
    let synced = |message| Report::synced(message, &kind.doubts(resource), Next::Drift);
    let report = match objection.flatten().map_or(outcome, Err) {
        Ok(_) if outputs.is_some() => synced("Its kind is served."),
        Ok(outputs) => Report { outputs: Some(outputs), ..synced("The endpoint answers.") },
        Err(error @ Error { class: Class::Unavailable | Class::Throttled(_), .. }) => {
            Report { next: Next::After(PERIOD.saturating_sub(began.elapsed())), ..error.into() }
        }
        Err(error) => error.into(),
    };
    let report = Report { outputs: outputs.or(report.outputs), ..report };
    match admission.map_err(Report::from) {
        Err(held) if held.next == Next::Rest => Report { next: report.next, ..held },
        Err(failed) => failed,
        Ok(_) => report,
    }
}

pub async fn probe_in_time(kind: &dyn Connection, api: &Api) -> Result<Strings> {
    tokio::time::timeout(PERIOD, kind.probe(api)).await.unwrap_or_else(|_| {
        Err(Error::unavailable("The endpoint did not answer within 10 s. Check its address, and that it is running."))
    })
}

/// The open connection, with its tokens and sockets, unless what it was opened with has changed.
async fn open(world: &JobWorld<'_>, kind: &dyn Connection, resource: &Object) -> Result<Api> {
    let current = {
        let state = world.operator.state.lock();
        state.links.get(&resource.key).and_then(|link| link.open.clone()).filter(|open| {
            (&open.uid, open.generation) == (&resource.uid, resource.generation)
                && open.reads.iter().all(|(key, stamp)| state.store.stamp(key) == *stamp)
        })
    };
    if let Some(open) = current {
        world.inherit(&open.reads);
        return Ok(open.api);
    }

    let lookup = JobWorld::new(world.operator, world.job, world.lane);
    let api = kind.connect(resource, &lookup, Some(world.operator.metrics.stopwatch(&resource.key))).await;
    let reads = lookup.end(Next::Rest).reads;
    world.inherit(&reads);
    let open = Opened { api: api?, uid: resource.uid.clone(), generation: resource.generation, reads };
    if let Some(link) = world.operator.state.lock().links.get_mut(&resource.key) {
        link.open = Some(open.clone());
    }
    Ok(open.api)
}

fn set_health(world: &JobWorld, resource: &Object, fault: Option<Error>) {
    world.operator.state.update(|state| {
        // After an edit the lane stays held, for the probe of the new spec.
        let probed = |now: &std::sync::Arc<Object>| (&now.uid, now.generation) == (&resource.uid, resource.generation);
        if state.store.object(&resource.key).as_ref().is_some_and(probed)
            && let Some(link) = state.links.get_mut(&resource.key)
        {
            let health = if fault.is_some() { Health::Down } else { Health::Up };
            state.scheduler.set_health(&LaneId::Of(resource.key.clone()), health);
            link.fault = fault;
        }
    });
}
