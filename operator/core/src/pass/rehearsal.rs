//! A pass that stops where it would first write to its provider, and tells what it would do.

use serde_json::Value;

use super::{Pass, open, owned::Edit, resolve::Intent};
use crate::{
    Action, Class, Depth, Error, Forecast, Key, Kind, Place, Preview, Reason, Result, Summary, Wait,
    spec::{Common, Mode},
};

impl<K: Kind> Pass<'_, K> {
    /// Previews the pass. A thing that was `listed` is not read again.
    pub(super) async fn rehearse(mut self, depth: Depth, listed: Option<&K::Observed>) -> Preview {
        self.preview = Some(Preview::default());
        let mut outcome = self.foresee(depth, listed).await;
        if outcome.as_ref().is_err_and(|error| error.class == Class::Interrupted) {
            // It has let go of its memo, and starts again.
            outcome = self.foresee(depth, listed).await;
        }
        let preview = self.preview.unwrap_or_default();
        Preview { hindrance: outcome.err(), fate: self.notices.pop(), ..preview }
    }

    async fn foresee(&mut self, depth: Depth, listed: Option<&K::Observed>) -> Result<()> {
        let common: Common = self.resource.spec()?;
        if self.resource.deleting {
            let held_up = self.delete().await?.ready;
            return held_up.map_or(Ok(()), |(reason, why)| Err(Error::new(Class::Waiting(reason, None), why)));
        }
        if common.mode == Mode::Paused && depth == Depth::Plan {
            return Ok(());
        }
        let spec = self.resource.spec()?;
        let site = self.kind.locate(&self.resource, &spec, self.world)?;
        let intent = self.resolve(&spec, site, common).await?;
        if depth == Depth::Check {
            let forecast = self.kind.forecast(&intent.desired, true, self.world)?;
            self.preview =
                Some(Preview { doubts: self.kind.doubts(&intent.desired, None), ..self.birth(&intent, forecast) });
            return Ok(());
        }

        let api = open::<K>(self.world, self.memo.as_ref().map_or(&intent.site.place, |memo| &memo.place), false)?;
        let place = self.settle_place(&api, &intent).await?;
        let (read, ground) = match listed {
            None => self.look(&api, &place, &intent).await?,
            Some(_) if self.kind.needs_sweep(&intent.desired) => return Err(Error::failed("A listing is not enough.")),
            Some(_) => (None, Value::Null),
        };
        let thing = listed.or(read.as_ref());
        let assessment = self.assess(&intent, &place, thing, &ground)?;
        let mut steps = assessment.plan.summaries();
        let mut wait = match assessment.plan.wait {
            Some(Wait::Blocked(error)) => Err(error),
            _ => Ok(()),
        };

        let forecast = self.kind.forecast(&intent.desired, thing.is_none(), self.world);
        let mut forecast = if wait.is_ok() { forecast? } else { forecast.unwrap_or_default() };
        let preview = if let Some(thing) = thing {
            let edits = self.publication(&intent, thing, assessment.mark.is_some())?.edits;
            forecast.outputs = self.outputs.take().unwrap_or_default();
            let (place, objects) = (intent.site.place.of(thing), edits.iter().filter_map(Edit::summary).collect());
            Preview { place: Some(place), is_named: true, objects, forecast, ..Preview::default() }
        } else {
            self.take_what_comes_with_another(&intent, &mut steps)?;
            wait = wait.and(self.find_needs(&api, &place, &forecast).await);
            self.birth(&intent, forecast)
        };
        self.preview = Some(Preview { steps, doubts: self.kind.doubts(&intent.desired, thing), ..preview });
        wait
    }

    /// Whether `place` lies in a thing that this preview has yet to make, and so holds nothing to read.
    pub(super) fn lies_in_new_thing(&self, place: &Place) -> bool {
        self.preview.is_some() && place.ancestors().any(|above| self.world.maker(&above).is_some())
    }

    /// What another thing brings with it will exist before this pass runs, and have no mark.
    fn take_what_comes_with_another(&self, intent: &Intent<K>, steps: &mut Vec<Summary>) -> Result<()> {
        let place = &intent.site.place;
        let is_its_own = |maker: &Key| maker.kind() == self.resource.key.kind();
        let Some(maker) = self.world.maker(place).filter(|maker| intent.site.named && !is_its_own(maker)) else {
            return Ok(());
        };
        if intent.observe_only {
            steps.clear();
        } else {
            intent.claimant().claim(&format!("Made with {maker}, {:?}", place.name()), None, |_| false)?;
        }
        steps.iter_mut().take(1).for_each(|step| step.action = Action::Update);
        Ok(())
    }

    /// A new thing is made before some of what it names is looked for.
    async fn find_needs(&self, api: &K::Api, own: &Place, forecast: &Forecast) -> Result<()> {
        for (field, place) in &forecast.needs {
            if self.world.maker(place).is_some() || forecast.brings.contains(place) {
                continue;
            }
            if own.contains(place) || self.lies_in_new_thing(place) || self.kind.lacks(api, place).await? {
                let message = format!("spec.{field} names {}, which does not exist.", place.describe());
                let class = Class::Waiting(Reason::WaitingForReference, None);
                return Err(Error::new(class, message).advising("Create it, or correct the name."));
            }
        }
        Ok(())
    }

    /// The preview of a thing that is yet to be made, without the steps.
    fn birth(&self, intent: &Intent<K>, forecast: Forecast) -> Preview {
        let secret = intent.secret.iter().filter(|(_, existing)| existing.is_none()).map(|(secret, _)| &secret.key);
        let others = forecast.objects.iter().filter(|key| self.world.get(key).is_none());
        let objects = secret.chain(others).filter(|_| !intent.observe_only);
        Preview {
            place: Some(intent.site.place.clone()),
            is_named: intent.site.named,
            is_new: true,
            objects: objects.map(|key| Summary::new(Action::Create, key.to_string(), Vec::new())).collect(),
            exclusion: intent.site.exclusion.clone(),
            forecast,
            ..Preview::default()
        }
    }
}
