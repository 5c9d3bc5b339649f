//! The pass over a resource that exists: observe, plan and act until nothing is left, then publish.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{MOST_ROUNDS, Pass, open, resolve::Intent};
use crate::{
    Action, Class, Error, IfVanished, Kind, Mark, Memo, Next, Notice, Place, Plan, Reason, Report, Result, Situation,
    Strings, Summary, Thing, Wait,
    contract::plan::shorten,
    spec::{Common, Mode},
};

/// How much of a message the names of fields may take.
const LONGEST_LIST: usize = 300;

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

        let (thing, Assessment { mark, mut plan }) = match self.take_steps(&api, &mut place, &intent).await {
            Ok(outcome) => outcome,
            Err(error) => {
                self.publish_despite(&error, &api, &place, &intent).await;
                return Err(error);
            }
        };
        if let Some(thing) = &thing {
            if !intent.observe_only {
                self.remember(self.memo_of(&place, mark.as_ref(), plan.notes.take())).await?;
            }
            let publication = self.publication(&intent, thing, mark.is_some())?;
            self.apply(publication.edits).await?;
            if !matches!(plan.wait, Some(Wait::Blocked(_))) {
                plan.wait = publication.pending.map(Wait::Blocked).or(plan.wait);
            }
        }
        if !plan.steps.is_empty() {
            return Ok(self.drift(&intent, thing.as_ref(), mark.is_some(), plan.summaries()));
        }
        Ok(self.conclude(&intent, thing.as_ref(), plan))
    }

    /// A step that fails, or an edit that is refused, must not leave pods without what they run on.
    async fn publish_despite(&mut self, error: &Error, api: &K::Api, place: &Place, intent: &Intent<K>) {
        use Class::{Failed, Refused, Rejected};
        if matches!(
            error.class,
            Failed | Rejected | Refused(Reason::Immutable | Reason::InvalidSpec | Reason::Forbidden | Reason::Conflict)
        ) && let Ok(Some(thing)) = self.observe(api, place, &intent.mark, Some(&intent.desired)).await
            && intent.claimant().recognise(thing.mark().as_ref()).is_some()
            && let Ok(publication) = self.publication(intent, &thing, true)
            && let Err(error) = self.apply(publication.edits).await
        {
            tracing::debug!(%error, "cannot publish the outputs either");
        }
    }

    /// The memo of a thing that exists, with this mark.
    fn memo_of(&self, place: &Place, mark: Option<&Mark>, notes: Option<Value>) -> Memo {
        let irreplaceable = match self.info.if_vanished {
            IfVanished::Recreate => false,
            IfVanished::RecreateUnlessAdopted => mark.is_some_and(|mark| mark.adopted),
            IfVanished::Report => true,
        };
        Memo { irreplaceable, notes: notes.unwrap_or_else(|| self.notes().clone()), ..self.memo_at(place) }
    }

    /// Whether a thing has existed that must never be made again. `kubectl replace` drops the memo, but not the status.
    fn had_irreplaceable_thing(&self) -> bool {
        let published = || self.info.if_vanished == IfVanished::Report && !self.resource.status().outputs.is_empty();
        self.memo.as_ref().map_or_else(published, |memo| memo.irreplaceable)
    }

    /// The report of a pass over a listed thing, if that pass would write nothing.
    pub(super) async fn review(&mut self, thing: &K::Observed) -> Result<Option<Report>> {
        let (common, spec) = (self.resource.spec::<Common>()?, self.resource.spec()?);
        let site = self.kind.locate(&self.resource, &spec, self.world)?;
        if common.mode != Mode::Manage || !self.remembers(&self.memo_at(&site.place.of(thing))) {
            return Ok(None);
        }
        let intent = self.resolve(&spec, site, common).await?;
        let plan = self.assess(&intent, &intent.site.place, Some(thing), &Value::Null)?.plan;
        let quiet = plan.steps.is_empty() && self.publication(&intent, thing, true)?.edits.is_empty();
        Ok(quiet.then(|| self.conclude(&intent, Some(thing), plan)))
    }

    /// Where to look for the thing. A spec can move only while nothing of ours is where the memo points.
    pub(super) async fn settle_place(&mut self, api: &K::Api, intent: &Intent<K>) -> Result<Place> {
        let wanted = &intent.site.place;
        let Some(pinned) = self.memo.as_ref().map(|memo| memo.place.clone()) else {
            return Ok(wanted.clone());
        };
        let Some((label, from, to)) = pinned.fork(wanted, intent.site.named) else {
            return Ok(pinned);
        };
        let is_ours = |thing: K::Observed| intent.claimant().recognise(thing.mark().as_ref()).is_some();
        if self.observe(api, &pinned, &intent.mark, None).await?.map_or(self.had_irreplaceable_thing(), is_ours) {
            let field = self.info.pins.iter().find(|pin| pin.0 == label).map_or(label, |pin| pin.1);
            return Err(Error::immutable(format!(
                "spec.{field} would move the {} from {label} {from:?} to {to:?}, which needs a new one. Put the \
                 field back, or declare the new one in a resource of its own.",
                self.info.noun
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
        intent.site.exclusion.iter().try_for_each(|exclusion| self.world.claim(exclusion))?;
        let (mut known, mut taken, mut last, mut rejected) = (None, Vec::new(), Vec::new(), false);
        for _ in 0..MOST_ROUNDS {
            let (thing, ground) = match known.take() {
                Some(thing) => (Some(thing), Value::Null),
                None => self.look(api, place, intent).await?,
            };
            let assessment = self.assess(intent, place, thing.as_ref(), &ground)?;
            *place = thing.as_ref().map_or_else(|| intent.site.place.clone(), |thing| intent.site.place.of(thing));
            if intent.observe_only || assessment.plan.steps.is_empty() {
                self.notices.extend(repair_notice(&taken).filter(|_| was_settled));
                return Ok((thing, assessment));
            }

            let planned = assessment.plan.summaries();
            if planned == last {
                break;
            }
            let repairs = assessment.plan.steps.iter().filter(|step| step.notice.is_none());
            let repairs: Vec<Summary> = repairs.map(|step| step.summary.clone()).collect();
            match self.act(api, place, assessment.plan.steps).await {
                Ok(made) => {
                    taken.extend(repairs);
                    (known, last) = (made, planned);
                    self.is_creating |= thing.is_none();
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

    pub(super) fn assess(
        &mut self,
        intent: &Intent<K>,
        place: &Place,
        thing: Option<&K::Observed>,
        ground: &Value,
    ) -> Result<Assessment<K>> {
        if thing.is_none() && !intent.observe_only && self.had_irreplaceable_thing() {
            return Err(Error::lost(format!(
                "The {} cannot be found at {place}, and is not replaced by an empty one. Restore it, or delete this \
                 resource and apply it again to start afresh.",
                self.info.noun
            )));
        }
        let mark = self.judge(intent, thing);
        // Children take outputs as the sign that their parent exists and is this resource's.
        self.outputs = (thing.is_none() || mark.is_err()).then(Strings::new);
        let mark = mark?;
        let situation = Situation { mark: mark.as_ref(), place, ground, notes: self.notes(), now: self.world.now() };
        Ok(Assessment { plan: self.kind.plan(&intent.desired, thing, situation)?, mark })
    }

    /// The report of steps that are not taken, since the resource only observes.
    fn drift(&self, intent: &Intent<K>, thing: Option<&K::Observed>, is_ours: bool, plan: Vec<Summary>) -> Report {
        let state = match shorten(&fields(&plan), LONGEST_LIST) {
            _ if thing.is_none() => "does not exist. Check its name".into(),
            names if names.is_empty() => "differs from the spec: see status.plan. Change the spec".into(),
            names => format!("differs from the spec in {names}: see status.plan. Change the spec"),
        };
        let way_out = match thing.map(Thing::mark) {
            Some(Some(_)) if !is_ours => "; it has another owner",
            Some(None) if !intent.claimant().adopt => ", or set spec.mode: Manage and spec.adopt: true to apply it",
            _ => ", or set spec.mode: Manage to apply it",
        };
        let message = format!("The {} {state}{way_out}.", self.info.noun);
        Report { plan, ..Report::new(Reason::Drifted, &message, Next::Drift) }
    }

    /// The report of a plan that has no step left.
    fn conclude(&self, intent: &Intent<K>, thing: Option<&K::Observed>, plan: Plan<K::Op>) -> Report {
        let (noun, pending) = (self.info.noun, plan.summaries());
        let report = match plan.wait {
            Some(Wait::Blocked(error)) => error.into(),
            Some(Wait::InBackground { message, after }) => Report::new(Reason::Synced, &message, Next::After(after)),
            None | Some(Wait::Stays(_)) => {
                let surveyed = self.info.surveyed && !intent.observe_only;
                let next =
                    if surveyed { Next::Survey { sweep: self.kind.needs_sweep(&intent.desired) } } else { Next::Drift };
                Report::synced(&format!("The {noun} is as declared."), &self.kind.doubts(&intent.desired, thing), next)
            }
        };
        Report { plan: pending, ..report }
    }
}

fn repair_notice(taken: &[Summary]) -> Option<Notice> {
    let message = match taken.first()? {
        Summary { action: Action::Create, target, .. } => format!("The {target} had vanished, and was made again."),
        _ => format!("Set back to what is declared: {}.", fields(taken)),
    };
    Some(Notice::new(Notice::DRIFT_REPAIRED, &message))
}

fn fields(steps: &[Summary]) -> String {
    let names: BTreeSet<&str> = steps.iter().flat_map(|step| &step.changes).map(|change| &*change.field).collect();
    Vec::from_iter(names).join(", ")
}
