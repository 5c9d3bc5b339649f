//! A drift check of all resting resources below one parent, for the cost of listing it.
//!
//! A listing is only a hint. Whatever it does not show to be in order gets an ordinary pass.

use std::{collections::HashMap, time::Instant};

use async_trait::async_trait;
use fairlead_core::{
    Key, Next, Place, Report,
    pass::{Listed, Surveyor},
};

use super::{PATIENCE, status, world::JobWorld};
use crate::scheduler::Urgency;

pub async fn run(world: &JobWorld<'_>, kind: &str, parent: &Place) -> Next {
    let operator = world.operator;
    let mut round = Round { world, unseen: HashMap::new(), suspects: Vec::new() };
    let failures = {
        let state = operator.state.lock();
        for (place, key) in state.store.within(parent) {
            if key.kind() == kind && state.resting.contains(key) && place.parent() == *parent {
                round.suspects.extend(round.unseen.insert(place.name().into(), key.clone()));
            }
        }
        state.scheduler.failures(world.job)
    };
    let Some(kind) = operator.registry.find_managed(kind).filter(|_| !round.unseen.is_empty()) else {
        return Next::Rest;
    };

    let mut next = Next::Drift;
    if let Err(error) = kind.survey(parent, world, &mut round).await {
        tracing::warn!(%error, "survey failed");
        let retry = Report::from(error).next;
        // If listing cannot work, each resource is looked at by itself, and says what is wrong.
        if matches!(retry, Next::Suspect | Next::Throttle(_) | Next::Again) && failures < PATIENCE {
            round.unseen.clear();
            next = retry;
        }
    }
    operator.state.update(|state| {
        for key in round.unseen.values().chain(&round.suspects) {
            if state.resting.contains(key) {
                state.wake(key, Urgency::Drift);
            }
        }
    });
    next
}

struct Round<'a> {
    world: &'a JobWorld<'a>,
    /// The resting resources that the listing has not shown yet, by the name of their thing.
    unseen: HashMap<String, Key>,
    suspects: Vec<Key>,
}

#[async_trait]
impl Surveyor for Round<'_> {
    fn unseen(&self) -> usize {
        self.unseen.len()
    }

    async fn visit(&mut self, name: &str, thing: &dyn Listed) {
        let Some(key) = self.unseen.remove(name) else { return };
        let (operator, lane) = (self.world.operator, self.world.lane);
        let Some(resource) = operator.state.lock().store.object(&key) else { return };

        let world = JobWorld::new(operator, self.world.job, lane);
        let report = thing.review(resource.clone(), &world).await;
        match report.filter(|report| status::change(&world, &resource, report).is_none()) {
            Some(Report { next: next @ Next::Survey { sweep }, .. }) => operator.state.update(|state| {
                // If it has had a pass meanwhile, that knows better.
                if state.resting.contains(&key)
                    && state.store.object(&key).is_some_and(|it| it.version == resource.version)
                {
                    state.confirm(&key, lane, sweep, world.end(next).reads, Instant::now());
                }
            }),
            _ => self.suspects.push(key),
        }
        // A page is reviewed without any I/O, and must not hold up other lanes.
        tokio::task::yield_now().await;
    }
}
