//! The provider contract, once for every sort of thing in FSx.
//!
//! A spec is read as `desired`, and `search` finds what is `observed`. `planning` makes steps of their `comparison`,
//! in the `stages` that AWS needs. An `op` takes one, and `outputs` publishes the result.

mod comparison;
mod desired;
mod entity;
mod observed;
mod op;
mod outputs;
mod planning;
mod search;
mod stages;
mod table;

use async_trait::async_trait;
use fairlead_core::{
    Error, Forecast, Inputs, Kind, KindInfo, Lookup, Mark, Object, Offers, Outputs, Place, Plan, Query, Reason, Result,
    Site, Situation, Thing,
};
use jiff::Timestamp;
use serde_json::{Value, json};

use self::op::Op;
pub use self::{
    desired::Desired,
    entity::{Entity, immutable},
    observed::{Observed, Phase},
    stages::go_together,
    table::{Stage, Table, Timing},
};
use super::POLL;
use crate::{
    api::Aws,
    grant::Grant,
    region::{attempt::Attempt, quota},
};

pub struct Engine<E>(pub E);

#[async_trait]
impl<E: Entity> Kind for Engine<E> {
    type Spec = E::Spec;
    type Api = Aws;
    type Desired = Desired;
    type Observed = Observed;
    type Op = Op;

    fn info(&self) -> KindInfo {
        E::INFO
    }

    fn locate(&self, resource: &Object, spec: &E::Spec, lookup: &dyn Lookup) -> Result<Site> {
        let parent = E::parent(resource, spec, lookup)?;
        let may_adopt = Grant::at(&parent, resource, lookup)?.tenant().is_none();
        Ok(match E::id(spec) {
            Some(id) => Site { may_adopt, ..Site::named(parent.then(E::TABLE.collection.id(), id)) },
            None => Site { place: parent, named: false, may_adopt, exclusion: None },
        })
    }

    fn stated_name(&self, _: &Object, spec: &E::Spec) -> Option<String> {
        E::id(spec).map(String::from)
    }

    fn check_grant(&self, resource: &Object, place: &Place, lookup: &dyn Lookup) -> Result<()> {
        Grant::at(place, resource, lookup).map(drop)
    }

    async fn resolve(&self, spec: &E::Spec, inputs: Inputs<'_>) -> Result<Desired> {
        let grant = Grant::at(inputs.place, inputs.resource, inputs.lookup)?;
        let mut desired = Desired::read(json!(spec), &E::TABLE, inputs).await?;
        E::resolve(spec, &mut desired, &grant, inputs)?;
        desired.check(&grant)?;
        Ok(desired)
    }

    async fn observe(&self, api: &Aws, query: Query<'_, Desired>) -> Result<Option<Observed>> {
        let collection = E::TABLE.collection;
        let found = search::find(api, collection, &query).await?;
        let mut observed = None;
        if let Some(mut description) = found {
            let tags = api.inventory.tags(collection, &description).await?;
            E::complete(&api.inventory, &mut description, query.desired).await?;
            observed = Some(Observed::new(collection, description, tags, E::reshape));
        }
        if let Some(it) = observed.as_ref().filter(|it| api.inventory.is_behind(it.id(), || it.fingerprint())) {
            let message = format!("AWS has accepted a change of {}, and does not show it yet.", it.id());
            return Err(Error::settling(Reason::Updating, POLL / 3, message));
        }

        if let Some((desired, quota)) = query.desired.and_then(|desired| Some((desired, desired.quota.as_ref()?))) {
            let is_ours = |it: &Observed| it.mark().is_some_and(|mark| mark.owner == query.mark.owner);
            let will_create = desired.obstacle.is_none() && desired.place.get(collection.id()).is_none();
            if observed.as_ref().map_or(will_create, |it| is_ours(it) && quota.wanted > quota::capacity(&it.view)) {
                api.reservations.reserve(quota, &api.inventory, &query.mark.owner, query.lookup).await?;
            }
        }
        Ok(observed)
    }

    fn plan(&self, desired: &Desired, observed: Option<&Observed>, situation: Situation<'_>) -> Result<Plan<Op>> {
        match observed {
            None => planning::creation::<E>(desired, situation),
            Some(observed) => planning::update::<E>(desired, observed, situation),
        }
    }

    fn plan_deletion(&self, spec: Option<&E::Spec>, observed: &Observed) -> Result<Plan<Op>> {
        Ok(planning::deletion::<E>(spec, observed))
    }

    /// A new resource of this name has only the listing to go by, so that must have caught up.
    fn looks_before_release(&self, notes: &Value, now: Timestamp) -> bool {
        Attempt::read(notes).is_some_and(|attempt| attempt.may_be_hidden(now))
    }

    fn plan_handover(&self, observed: &Observed, heir: &Mark) -> Plan<Op> {
        planning::handover::<E>(observed, heir)
    }

    async fn act(&self, api: &Aws, place: &Place, op: Op) -> Result<Option<Observed>> {
        op.perform::<E>(api, place.name()).await
    }

    fn offers(&self, desired: &Desired) -> Offers {
        outputs::offers::<E>(desired.get("fileSystemType"))
    }

    fn forecast(&self, desired: &Desired, is_new: bool, _: &dyn Lookup) -> Result<Forecast> {
        Ok(outputs::forecast::<E>(desired, is_new))
    }

    fn outputs(&self, desired: &Desired, observed: &Observed, lookup: &dyn Lookup) -> Result<Outputs> {
        outputs::publish::<E>(desired, observed, lookup)
    }
}
