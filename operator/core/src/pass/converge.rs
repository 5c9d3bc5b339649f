//! The pass over a resource that exists: observe, plan and act until nothing is left, then publish.

use std::collections::BTreeSet;

use super::{MOST_ROUNDS, Pass, open, resolve::Intent};
use crate::{
    Action, Class, Error, Kind, Mark, Next, Notice, Place, Plan, Query, Reason, Report, Result, Situation, Strings,
    Summary, Thing, Wait,
    spec::{Common, Mode},
};

/// Where a round of planning left things.
pub(super) struct Assessment<K: Kind> {
    /// The mark that the thing must carry, or nothing if it is not ours.
    pub mark: Option<Mark>,
    pub plan: Plan<K::Op>,
}

impl<K: Kind> Pass<'_, K> {
    pub(super) async fn converge(&mut self, common: Common) -> Result<Report> {
        if self.world.namespace(self.resource.key.namespace()).is_some_and(|namespace| namespace.deleting) {
            // The resource is about to be deleted, and nothing can be created beside it.
            return Ok(Report::silent(Next::Rest));
        }
        let spec = self.resource.spec()?;
        let site = self.kind.locate(&self.resource, &spec, self.world)?;
        // Asked for first, because it moves the pass to the connection's lane.
        let api = open::<K>(self.world, self.memo.as_ref().map_or(&site.place, |memo| &memo.place), false);
        if let Err(error @ Error { class: Class::Interrupted, .. }) = api {
            return Err(error);
        }
        let intent = self.resolve(&spec, site, common).await?;
        let api = api?;
        let mut place = self.settle_place(&api, &intent).await?;

        let (thing, assessment) = self.take_steps(&api, &mut place, &intent).await?;
        if let Some(thing) = &thing {
            if !intent.observe_only {
                self.remember(&place, self.notes().clone()).await?;
            }
            let edits = self.edits(&intent, thing, assessment.mark.is_some())?;
            self.apply(edits).await?;
        }
        Ok(self.conclude(&intent, assessment.plan))
    }

    /// The report of a pass over a listed thing, if that pass would write nothing.
    pub(super) async fn review(&mut self, thing: &K::Observed) -> Result<Option<Report>> {
        let (common, spec) = (self.resource.spec::<Common>()?, self.resource.spec()?);
        let site = self.kind.locate(&self.resource, &spec, self.world)?;
        if common.mode != Mode::Manage || !self.remembers(&place_of(&site.place, site.named, thing), self.notes()) {
            return Ok(None);
        }
        let intent = self.resolve(&spec, site, common).await?;
        let plan = self.assess(&intent, Some(thing))?.plan;
        let quiet = plan.steps.is_empty() && self.edits(&intent, thing, true)?.is_empty();
        Ok(quiet.then(|| self.conclude(&intent, plan)))
    }

    /// Where to look for the thing. A spec can move only while nothing of ours is where the memo points.
    async fn settle_place(&mut self, api: &K::Api, intent: &Intent<K>) -> Result<Place> {
        let wanted = &intent.site.place;
        let Some(pinned) = self.memo.as_ref().map(|memo| memo.place.clone()) else {
            return Ok(wanted.clone());
        };
        let Some((label, from, to)) = pinned.fork(wanted) else {
            return Ok(if intent.site.named { wanted.clone() } else { pinned });
        };
        let thing = self.observe(api, &pinned, intent).await?;
        if thing.is_some_and(|thing| intent.claimant().recognise(thing.mark().as_ref()).is_some()) {
            let field = K::INFO.pins.iter().find(|pin| pin.0 == label).map_or(label, |pin| pin.1);
            return Err(Error::immutable(format!(
                "spec.{field} would move the {} from {label} {from:?} to {to:?}, which needs a new one. Put the \
                 field back, or declare the new one in a resource of its own.",
                K::INFO.noun
            )));
        }
        self.save(None).await?;
        Err(Error::interrupted("the resource may now belong in another lane"))
    }

    /// Observes, plans and acts until the plan has no step, and gives the thing with that last plan.
    async fn take_steps(
        &mut self,
        api: &K::Api,
        place: &mut Place,
        intent: &Intent<K>,
    ) -> Result<(Option<K::Observed>, Assessment<K>)> {
        let was_settled = self.resource.status().is_settled(self.resource.generation);
        if intent.site.named && !intent.observe_only {
            self.world.claim(&place.to_string())?;
        }
        let (mut known, mut taken, mut last, mut rejected) = (None, Vec::new(), Vec::new(), false);
        for _ in 0..MOST_ROUNDS {
            let thing = match known.take() {
                Some(thing) => Some(thing),
                None => self.observe(api, place, intent).await?,
            };
            if let Some(thing) = &thing {
                *place = place_of(&intent.site.place, intent.site.named, thing);
            }
            let assessment = self.assess(intent, thing.as_ref())?;
            if intent.observe_only || assessment.plan.steps.is_empty() {
                self.notices.extend(repair_notice(&taken).filter(|_| was_settled));
                return Ok((thing, assessment));
            }

            let planned = assessment.plan.summaries();
            if planned == last {
                break;
            }
            match self.act(api, place, assessment.plan.steps).await {
                Ok(thing) => {
                    taken.extend(planned.clone());
                    (known, last) = (thing, planned);
                }
                // Servers report some races as bad requests, so a rejection is believed only the second time.
                Err(error) if error.class == Class::Rejected && !rejected => rejected = true,
                Err(error) => return Err(error),
            }
        }
        Err(Error::failed(format!(
            "The provider accepted a change of {} but does not show it. If that lasts, spell the value as the \
             provider shows it, or remove it from the spec.",
            fields(&last)
        )))
    }

    async fn observe(&self, api: &K::Api, place: &Place, intent: &Intent<K>) -> Result<Option<K::Observed>> {
        let query = Query { place, mark: &intent.mark, notes: self.notes(), desired: Some(&intent.desired) };
        self.kind.observe(api, query).await
    }

    fn assess(&mut self, intent: &Intent<K>, thing: Option<&K::Observed>) -> Result<Assessment<K>> {
        let mark = self.judge(intent, thing);
        // Children take outputs as the sign that their parent exists and is this resource's.
        self.outputs = (thing.is_none() || mark.is_err()).then(Strings::new);
        let mark = mark?;
        let situation = Situation { mark: mark.as_ref(), notes: self.notes(), now: self.world.now() };
        Ok(Assessment { plan: self.kind.plan(&intent.desired, thing, situation)?, mark })
    }

    fn conclude(&self, intent: &Intent<K>, plan: Plan<K::Op>) -> Report {
        let (noun, pending) = (K::INFO.noun, plan.summaries());
        let report = match plan.wait {
            _ if !plan.steps.is_empty() => {
                let message = format!(
                    "The {noun} is missing or differs from the spec: see status.plan. Set spec.mode: Manage to apply it."
                );
                Report::new(Reason::Drifted, &message, Next::Drift)
            }
            Some(Wait::Blocked(error)) => error.into(),
            Some(Wait::InBackground { message, after }) => Report::new(Reason::Synced, &message, Next::After(after)),
            None => {
                let surveyed = K::INFO.surveyed && !intent.observe_only;
                let next =
                    if surveyed { Next::Survey { sweep: self.kind.needs_sweep(&intent.desired) } } else { Next::Drift };
                Report::new(Reason::Synced, &format!("The {noun} is as declared."), next)
            }
        };
        Report { plan: pending, ..report }
    }
}

/// The whole place of a thing that was found at `site`.
pub(super) fn place_of(site: &Place, named: bool, thing: &impl Thing) -> Place {
    let (label, value) = thing.identity();
    if named { site.clone() } else { site.clone().then(label, value) }
}

fn repair_notice(taken: &[Summary]) -> Option<Notice> {
    let message = match taken.first()? {
        Summary { action: Action::Create, target, .. } => format!("The {target} had vanished, and was made again."),
        _ => format!("Set back to what is declared: {}.", fields(taken)),
    };
    Some(Notice::new("DriftRepaired", &message))
}

fn fields(steps: &[Summary]) -> String {
    let names: BTreeSet<&str> = steps.iter().flat_map(|step| &step.changes).map(|change| &*change.field).collect();
    Vec::from_iter(names).join(", ")
}
