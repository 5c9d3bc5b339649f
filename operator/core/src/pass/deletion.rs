//! The pass over a resource that is being deleted. The memo locates the thing, so no reference has to resolve.

use std::{sync::Arc, time::Duration};

use serde_json::json;

use super::{
    MOST_ROUNDS, Pass, await_dependents, finalizer_patch, hold, open,
    owned::{Edit, Owner},
};
use crate::{
    Class, Error, Kind, Mark, Memo, Next, Notice, Object, ObjectType, Place, Plan, Reason, Report, Result, Thing, Wait,
    access::mark::Claimant,
    spec::{Common, DeletionPolicy, Mode},
};

const OR_RETAIN: &str = "To finish the deletion and leave it in place, set spec.deletionPolicy: Retain.";
const BY_POLICY: &str = "its deletion policy is Retain";

/// What became of the thing.
enum Fate {
    /// It is destroyed, or there was nothing of ours.
    Gone,
    Retained(&'static str),
    HandedOver(Arc<Object>),
}

impl<K: Kind> Pass<'_, K> {
    pub(super) async fn delete(&mut self) -> Result<Report> {
        if !self.resource.is_held() {
            return Ok(Report::silent(Next::Rest));
        }
        let common: Common = self.resource.spec()?;
        if common.mode == Mode::Paused {
            let message =
                "Deletion waits, because spec.mode is Paused. Set it to Manage, or to Observe to change nothing.";
            return Ok(Report::new(Reason::Paused, message, Next::Rest));
        }

        let fate = self.decide_fate(&common).await.map_err(|error| match error.class {
            Class::Waiting(Reason::Deleting | Reason::WaitingForDependents, _) => error,
            _ if common.deletion_policy == Some(DeletionPolicy::Retain) => {
                error.advising("To finish the deletion without any call, set spec.mode: Observe.")
            }
            _ => error.advising(OR_RETAIN),
        })?;
        self.release_objects(&fate).await?;
        let release = finalizer_patch(&self.resource, false);
        if self.preview.is_none() && self.world.patch(&self.resource.key, &release).await?.is_none() {
            // An earlier pass has released it, and has told of that.
            return Ok(Report::silent(Next::Rest));
        }

        let noun = self.info.noun;
        self.notices.extend(match fate {
            Fate::Gone => None,
            Fate::Retained(why) => Some(Notice::new("Retained", &format!("The {noun} stays, with its mark: {why}."))),
            Fate::HandedOver(heir) => Some(Notice::new("HandedOver", &format!("The {noun} goes to {}.", heir.key))),
        });
        Ok(Report::silent(Next::Rest))
    }

    async fn decide_fate(&mut self, common: &Common) -> Result<Fate> {
        if common.mode == Mode::Observe {
            return Ok(Fate::Retained("spec.mode is Observe"));
        }
        let spec = self.resource.spec::<K::Spec>().ok();
        let located = || Some(self.kind.locate(&self.resource, spec.as_ref()?, self.world).ok()?.place);
        let Some(place) = self.memo.as_ref().map(|memo| memo.place.clone()).or_else(located) else {
            return Ok(Fate::Retained("neither the spec nor the memo says where it is"));
        };
        match self.kind.check_grant(&self.resource, &place, self.world) {
            Err(Error { class: Class::Refused(Reason::Forbidden), .. }) => {
                return Ok(Fate::Retained("this namespace no longer has a grant for it"));
            }
            Err(error) if common.deletion_policy != Some(DeletionPolicy::Retain) => return Err(error),
            _ => {}
        }
        let heir = self.heir(&place, common)?;
        if self.retains(common) && heir.is_none() && !self.kind.looks_before_release(self.notes(), self.world.now()) {
            return Ok(Fate::Retained(BY_POLICY));
        }
        self.dispose(place, spec, common, heir).await
    }

    fn retains(&self, common: &Common) -> bool {
        common.deletion_policy.unwrap_or(self.info.deletion_policy) == DeletionPolicy::Retain
    }

    /// Observes, plans and acts until the thing is handed over, released or destroyed.
    async fn dispose(
        &mut self,
        place: Place,
        spec: Option<K::Spec>,
        common: &Common,
        mut heir: Option<Arc<Object>>,
    ) -> Result<Fate> {
        let retains = self.retains(common);
        let api = open::<K>(self.world, &place, true)?;
        self.world.claim(&place.to_string())?;
        let (mark, take_over_from) = (self.mark_of(&self.resource)?, self.take_over_from(&place)?);
        let claimant = Claimant { mark: &mark, adopt: false, take_over_from: &take_over_from, named: true };
        for _ in 0..MOST_ROUNDS {
            let thing = self.observe(&api, &place, &mark, None).await?;
            let found = thing.as_ref().and_then(Thing::mark);
            let (Some(thing), Some(ours)) = (thing, claimant.recognise(found.as_ref())) else {
                // An earlier pass may have moved the mark and stopped before it moved the objects.
                let inherited = heir.filter(|heir| found.is_some_and(|it| it.owner == Mark::owner_of(&heir.key)));
                return Ok(inherited.map_or(Fate::Gone, Fate::HandedOver));
            };
            let place = place.of(&thing);
            let plan = match &mut heir {
                Some(heir) => {
                    // Without the finalizer, the heir could be deleted with the thing already its own.
                    if self.preview.is_none() {
                        *heir = hold(self.world, heir, Some(&Memo::new(&heir.key, &place))).await?;
                    }
                    self.kind.plan_handover(&thing, &Mark { adopted: ours.adopted, ..self.mark_of(heir)? })
                }
                None if retains => match self.kind.plan_release(&thing) {
                    plan if plan.steps.is_empty() && plan.wait.is_none() => return Ok(Fate::Retained(BY_POLICY)),
                    plan => plan,
                },
                None if ours.adopted && common.deletion_policy.is_none() => {
                    return Ok(Fate::Retained("it was adopted"));
                }
                None => self.plan_destruction(&place, spec.as_ref(), &thing).await?,
            };
            match plan.wait {
                Some(Wait::Blocked(error)) if plan.steps.is_empty() => return Err(error),
                Some(Wait::Stays(why)) => return Ok(Fate::Retained(why)),
                _ => {}
            }
            if let Some(preview) = &mut self.preview {
                preview.steps = plan.summaries();
                return Ok(heir.map_or(if retains { Fate::Retained(BY_POLICY) } else { Fate::Gone }, Fate::HandedOver));
            }
            self.act(&api, &place, plan.steps).await?;
        }
        Err(Error::failed(format!("The provider accepted the deletion, but the {} is still there.", self.info.noun)))
    }

    /// Another resource in the namespace that names the same thing, as when a manifest is renamed.
    fn heir(&self, place: &Place, common: &Common) -> Result<Option<Arc<Object>>> {
        let (key, mut undecided) = (&self.resource.key, None);
        for other in self.world.claimants(key.kind(), key.namespace(), place) {
            let manages = !other.deleting && other.spec::<Common>().is_ok_and(|common| common.mode != Mode::Observe);
            let names_it = |spec: &K::Spec| self.kind.stated_name(&other, spec).is_some_and(|it| it == place.name());
            let Some(spec) = other.spec().ok().filter(|spec| manages && names_it(spec)) else { continue };
            match self.kind.locate(&other, &spec, self.world) {
                Ok(site) if site.place == *place => return Ok(Some(other)),
                // Its parent may be a renamed manifest too, and be about to inherit ours.
                Err(Error { class: Class::Waiting(..), .. }) => undecided = self.world.get(&other.key),
                _ => {}
            }
        }
        match undecided.filter(|_| common.deletion_policy != Some(DeletionPolicy::Retain)) {
            None => Ok(None),
            Some(other) => Err(Error::missing(format!(
                "Deletion waits for {}, which may name the same {} but waits for a reference. Mend or delete that.",
                other.key, self.info.noun
            ))),
        }
    }

    async fn plan_destruction(
        &mut self,
        place: &Place,
        spec: Option<&K::Spec>,
        thing: &K::Observed,
    ) -> Result<Plan<K::Op>> {
        await_dependents(self.world, place, &format!("Delete that first. {OR_RETAIN}"))?;
        let plan = self.kind.plan_deletion(spec, thing)?;
        if plan.steps.is_empty() || self.preview.is_some() {
            return Ok(plan);
        }
        // The cache may be behind an edit that asks to keep the thing, or behind a new resource of this name.
        if self.world.fetch(&self.resource.key).await?.is_none_or(|fresh| fresh.version != self.resource.version) {
            return Err(Error::interrupted("the resource has changed"));
        }
        // Kubernetes holds a claim back while pods mount it, so data outlives its last user.
        let mut in_use = self.owned_objects();
        in_use.retain(|object| object.key.kind() != ObjectType::SECRET.kind);
        self.apply(in_use.iter().filter(|object| !object.deleting).cloned().map(Edit::Delete).collect()).await?;
        match in_use.iter().max_by_key(|object| !object.key.namespace().is_empty()) {
            None => Ok(plan),
            Some(object) => Err(Error::settling(
                Reason::WaitingForDependents,
                Duration::from_mins(1),
                format!("Deletion waits for {} to go. Stop the pods that use it. {OR_RETAIN}", object.key),
            )),
        }
    }

    async fn release_objects(&mut self, fate: &Fate) -> Result<()> {
        let mut owned = self.owned_objects();
        owned.retain(|object| !object.deleting);
        // `kubectl delete --cascade=orphan` adds a finalizer, which goes once the owner references have gone.
        let orphaned = self.resource.finalizers.iter().any(|finalizer| finalizer == "orphan")
            || owned.iter().any(|it| !it.key.namespace().is_empty() && it.owner_references().is_empty());
        let owned = owned.into_iter();
        let edits = match fate {
            Fate::HandedOver(heir) => {
                let heir = Owner::new(heir, self.info.object_type);
                owned.filter_map(|object| heir.edit(&object.key, json!({}), Some(&object))).collect()
            }
            _ if orphaned => Vec::new(),
            _ => owned.map(Edit::Delete).collect(),
        };
        self.apply(edits).await
    }

    fn owned_objects(&self) -> Vec<Arc<Object>> {
        Owner::new(&self.resource, self.info.object_type).objects(self.world)
    }
}
