//! The provider contract, once for every kind of Keycloak object.
//!
//! A kind is an [`Entity`] with a [`Table`]. `observation` reads its object, `planning` turns that into steps with no
//! call, and `acting` takes them.

mod acting;
mod draft;
mod entity;
mod findings;
pub mod links;
pub mod marks;
mod observation;
mod places;
mod planning;
mod record;
mod table;

use std::time::Duration;

use async_trait::async_trait;
use fairlead_core::{
    Error, Forecast, Inputs, Kind, KindInfo, Lookup, Mark, Object, Offers, Outputs, Page, Place, Plan, Query, Reason,
    Result, Site, Situation, Wait,
};
use jiff::Timestamp;
use serde_json::{Value, value::RawValue};

use self::links::Link;
pub use self::{
    acting::{Op, Preparation, random_secret},
    draft::{Draft, MASK},
    entity::{Desired, Entity, Found, Observed, Release, Restraint},
    findings::Findings,
    marks::Marks,
    places::{realm_of, realm_path},
    record::Record,
    table::Table,
};
use crate::{
    api::{Admin, PAGE_SIZE, is_last_page},
    fields,
};

/// How often, at the least, something is looked for that only Keycloak can tell us of.
pub const POLL: Duration = Duration::from_secs(10);

/// The label of a place that stands for something which a realm has to turn on.
pub const FEATURE: &str = "realm setting";

pub struct Engine<E>(pub E);

#[async_trait]
impl<E: Entity> Kind for Engine<E> {
    type Spec = E::Spec;
    type Api = Admin;
    type Desired = Desired<E::Context>;
    type Observed = Observed;
    type Op = Op;

    fn info(&self) -> KindInfo {
        E::INFO
    }

    fn locate(&self, resource: &Object, spec: &E::Spec, lookup: &dyn Lookup) -> Result<Site> {
        E::locate(resource, spec, lookup)
    }

    fn stated_name(&self, resource: &Object, spec: &E::Spec) -> Option<String> {
        Some(E::name(resource, spec))
    }

    fn check_grant(&self, resource: &Object, place: &Place, lookup: &dyn Lookup) -> Result<()> {
        E::check_grant(resource, place, lookup)
    }

    async fn resolve(&self, spec: &E::Spec, inputs: Inputs<'_>) -> Result<Self::Desired> {
        let mut desired = E::resolve(spec, inputs).await?;
        let needs = Self::needs(&desired, inputs.lookup).into_iter().map(|(_, place)| place);
        desired.foreseen = needs.filter(|place| inputs.lookup.maker(place).is_some()).collect();
        if desired.refusal.is_none() {
            links::check(E::TABLE.links, &desired.links)?;
            E::TABLE.check(&desired.fields, &desired.secrets)?;
        }
        Ok(desired)
    }

    async fn observe(&self, api: &Admin, query: Query<'_, Self::Desired>) -> Result<Option<Observed>> {
        observation::observe::<E>(api, query).await
    }

    async fn prospect(&self, api: &Admin, desired: &Self::Desired) -> Result<Value> {
        observation::prospect::<E>(api, desired).await
    }

    fn plan(&self, desired: &Self::Desired, observed: Option<&Observed>, situation: Situation<'_>) -> Result<Plan<Op>> {
        match (observed, &desired.refusal) {
            (Some(it @ Observed { restraint: Some((refusal, restraint)), .. }), _) => {
                Ok(planning::restraint::<E>(it, restraint, refusal, situation))
            }
            (_, Some(refusal)) => Err(refusal.clone()),
            (None, _) => Ok(planning::creation::<E>(desired, situation)),
            (Some(observed), _) => planning::update::<E>(desired, observed, situation),
        }
    }

    fn plan_deletion(&self, _: Option<&E::Spec>, observed: &Observed) -> Result<Plan<Op>> {
        Ok(planning::deletion::<E>(observed))
    }

    fn looks_before_release(&self, _: &Value, _: Timestamp) -> bool {
        E::RELEASE.is_some()
    }

    fn plan_release(&self, observed: &Observed) -> Plan<Op> {
        let Some(Release { change, account }) = E::RELEASE.filter(|_| !observed.is_adopted()) else {
            return Vec::new().into();
        };
        let plan = planning::touch::<E>(observed, change);
        Plan { wait: plan.steps.is_empty().then_some(Wait::Stays(account)), ..plan }
    }

    fn plan_handover(&self, observed: &Observed, heir: &Mark) -> Plan<Op> {
        planning::touch::<E>(observed, |draft| draft.set_mark(heir))
    }

    async fn act(&self, api: &Admin, place: &Place, op: Op) -> Result<Option<Observed>> {
        acting::act::<E>(api, place, op).await
    }

    fn doubts(&self, desired: &Self::Desired, observed: Option<&Observed>) -> Vec<String> {
        E::doubts(desired, observed)
    }

    fn offers(&self, desired: &Self::Desired) -> Offers {
        E::offers(desired)
    }

    fn has_secret(&self, desired: &Self::Desired) -> bool {
        E::has_secret(desired)
    }

    fn outputs(&self, desired: &Self::Desired, observed: &Observed, _: &dyn Lookup) -> Result<Outputs> {
        E::outputs(desired, observed)
    }

    fn forecast(&self, desired: &Self::Desired, is_new: bool, lookup: &dyn Lookup) -> Result<Forecast> {
        desired.refusal.clone().map_or(Ok(()), Err)?;
        let mut forecast = Forecast { needs: Self::needs(desired, lookup), ..Forecast::of(E::offers(desired)) };
        E::forecast(&mut forecast, desired, is_new, lookup).map(|()| forecast)
    }

    async fn lacks(&self, api: &Admin, place: &Place) -> Result<bool> {
        places::lacks(api, place).await
    }

    async fn survey(&self, api: &Admin, parent: &Place, cursor: usize) -> Result<Page<Observed>> {
        let page = E::listing(api, parent).await?.page(cursor).with("briefRepresentation", "false");
        // As trees, a page of objects would take ten times the memory.
        let listed: Vec<Box<RawValue>> = api.find(&page).await?.unwrap_or_default();
        let next = (E::TABLE.is_paged && !is_last_page(listed.len())).then_some(cursor + PAGE_SIZE);
        let things = listed.into_iter().filter_map(|text| serde_json::from_str(text.get()).ok());
        let parent = parent.clone();
        let observe = move |body: Value| {
            Observed::new::<E>(&parent.clone().then(E::TABLE.label, fields::text(&body[E::TABLE.key])), body)
        };
        Ok(Page { things: Box::new(things.map(observe)), next })
    }

    fn needs_sweep(&self, desired: &Self::Desired) -> bool {
        let is_unseen = |link: &Link| {
            desired.links.get(link.field).is_some_and(|wish| wish.is_swept || link.listed(&Value::Null).is_none())
        };
        E::TABLE.is_swept || E::TABLE.links.iter().any(is_unseen)
    }
}

impl<E: Entity> Engine<E> {
    fn needs(desired: &Desired<E::Context>, lookup: &dyn Lookup) -> Vec<(String, Place)> {
        let mut needs = E::needs(desired, lookup);
        for (link, wish) in E::TABLE.links.iter().filter_map(|link| Some((link, desired.links.get(link.field)?))) {
            let places = wish.members.keys().filter_map(|member| link.set.place(realm_of(&desired.place), member));
            needs.extend(places.map(|place| (link.field.into(), place)));
        }
        needs
    }
}

/// Something that the spec names is not in Keycloak.
pub fn absent(message: impl Into<String>) -> Error {
    Error::settling(Reason::WaitingForReference, POLL, message)
}
