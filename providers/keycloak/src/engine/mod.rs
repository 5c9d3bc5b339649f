//! The provider contract, once for every kind of Keycloak object.

mod draft;
mod entity;
mod findings;
pub mod links;
pub mod marks;
mod places;
mod planning;
mod record;
mod table;

use std::time::Duration;

use async_trait::async_trait;
use fairlead_core::{
    Error, Forecast, Inputs, Kind, KindInfo, Lookup, Mark, Object, Offers, Outputs, Page, Place, Plan, Query, Reason,
    Result, Site, Situation, Thing, Wait,
};
use jiff::Timestamp;
use rand::distr::{Alphanumeric, SampleString};
use serde_json::{Value, json, value::RawValue};

use self::links::{At, Link, Wishes};
pub use self::{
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
    parent::Parent,
};

/// How often, at the least, something is looked for that only Keycloak can tell us of.
pub const POLL: Duration = Duration::from_secs(10);

/// The label of a place that stands for something which a realm has to turn on.
pub const FEATURE: &str = "realm setting";

/// The finding of which members a creation can name, by their link.
const NAMED_AT_BIRTH: &str = "members of a new object";

pub enum Op {
    /// Gives the new object back if `verbatim`.
    Create {
        payload: Payload,
        verbatim: bool,
        first: Option<&'static dyn Preparation>,
    },
    Update(Payload),
    Link(links::Call),
    Delete(Value),
    /// A change of the realm that its objects need.
    Prepare(&'static dyn Preparation),
}

#[async_trait]
pub trait Preparation: Send + Sync {
    async fn make(&self, api: &Admin, realm: &crate::api::Path) -> Result<()>;
}

/// The body of a write.
pub struct Payload {
    body: Value,
    /// JSON pointers to fill with new secrets. Planning is pure, so they are drawn only when the step is taken.
    generate: Vec<String>,
}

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
        let place = query.place;
        let mut observed = match (E::read(api, place, query.mark).await?, query.desired) {
            (Found::It(body), _) => Some(Observed::new::<E>(place, body)),
            (Found::NoParent(_), Some(desired)) if desired.foreseen.iter().any(|it| it.label() == FEATURE) => None,
            (Found::NoParent(why), Some(_)) => return Err(absent(why)),
            (Found::Traces(attributes), None) => {
                Some(Observed::new::<E>(place, json!({E::TABLE.key: place.name(), "attributes": attributes})))
            }
            _ => None,
        };
        let Some(desired) = query.desired else {
            if let Some(observed) = &mut observed {
                let is_going = !Parent::stays(place, query.mark, query.lookup);
                observed.obstacle = E::obstacle(api, place, &observed.body).await?.map(|obstacle| (obstacle, is_going));
            }
            return Ok(observed);
        };

        let body = observed.as_ref().map(|observed| &observed.body);
        let surroundings = match &desired.refusal {
            Some(refusal) => Err(refusal.clone()),
            None => E::surroundings(api, desired, body).await,
        };
        let surroundings = match (surroundings, &mut observed) {
            (Err(refusal), Some(it))
                if refusal.is_forbidden() && it.mark().is_some_and(|mark| mark.owner == query.mark.owner) =>
            {
                let at = At::new(api, place, &E::TABLE, &it.body, &desired.findings)?;
                let states = links::read(&at, E::TABLE.links, &Wishes::new()).await?;
                it.links.extend(states);
                it.restraint = Some((refusal, E::restrain(api, desired, it, query.lookup).await?));
                return Ok(observed);
            }
            (surroundings, _) => surroundings?,
        };
        api.check(&desired.choices).await?;
        if let Some(observed) = &mut observed {
            let at = At::new(api, place, &E::TABLE, &observed.body, &desired.findings)?.expecting(&desired.foreseen);
            observed.links.extend(links::read(&at, E::TABLE.links, &desired.links).await?);
            observed.surroundings = surroundings;
            // While a member is missing nothing is removed, which must not keep a withdrawn right alive.
            if let Some((_, missing)) = links::first_missing(E::TABLE.links, &desired.links, &observed.links) {
                let restraint = E::restrain(api, desired, observed, query.lookup).await?;
                observed.restraint = (restraint.disable || !restraint.cut.is_empty()).then_some((missing, restraint));
            }
        } else if E::TABLE.links.iter().any(|link| link.precedes_creation() && desired.links.contains_key(link.field)) {
            let unborn = (E::TABLE.defaults)(&json!(desired.fields));
            let at = At::new(api, place, &E::TABLE, unborn, &desired.findings)?.expecting(&desired.foreseen);
            let states = links::read(&at, E::TABLE.links, &desired.links).await?;
            links::require_essentials(E::TABLE.links, &desired.links, &states)?;
            desired.findings.note(NAMED_AT_BIRTH, links::at_birth(E::TABLE.links, &desired.links, &states));
        }
        Ok(observed)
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
        let in_realm = E::TABLE.marks == Marks::InRealm;
        let (payload, is_new, verbatim) = match op {
            Op::Create { payload, verbatim, first } => {
                if let Some(preparation) = first {
                    preparation.make(api, &realm_path(place)?).await?;
                }
                (payload, true, verbatim)
            }
            Op::Update(payload) => (payload, false, false),
            Op::Link(call) => return call.make(api, place, &E::TABLE).await.map(|()| None),
            Op::Prepare(preparation) => return preparation.make(api, &realm_path(place)?).await.map(|()| None),
            Op::Delete(body) => {
                E::delete(api, place, &body).await?;
                if in_realm {
                    marks::keep_in_realm(api, E::INFO.noun, place, &Value::Null).await?;
                }
                return Ok(None);
            }
        };

        let mut body = payload.draw();
        let (attributes, copy) = (body["attributes"].clone(), verbatim.then(|| body.clone()));
        let secrets =
            E::TABLE.secrets.iter().map(|path| fields::get(&body, path)).chain([&body["credentials"][0]["value"]]);
        let secrets: Vec<String> = secrets.map(|secret| fields::text(secret).into()).collect();
        let redact = |error: Error| error.redacting(secrets.iter().map(String::as_str));
        E::TABLE.marks.scatter(&mut body);
        // The mark goes before the object, and the record after it: neither may ever claim less than is so.
        if is_new {
            if in_realm {
                marks::keep_in_realm(api, E::INFO.noun, place, &attributes).await?;
            }
            let id = E::create(api, place, body).await.map_err(redact)?;
            return Ok(copy.zip(id).map(|(mut body, id)| {
                body["id"] = id.into();
                Observed::new::<E>(place, body)
            }));
        }
        E::update(api, place, body).await.map_err(redact)?;
        if in_realm {
            marks::keep_in_realm(api, E::INFO.noun, place, &attributes).await?;
        }
        Ok(None)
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

impl Payload {
    fn draw(mut self) -> Value {
        for pointer in self.generate {
            if let Some((parent, key)) = pointer.rsplit_once('/')
                && let Some(Value::Object(entries)) = self.body.pointer_mut(parent)
            {
                entries.insert(key.into(), random_secret().into());
            }
        }
        self.body
    }
}

pub fn random_secret() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 64)
}

/// Something that the spec names is not in Keycloak.
pub fn absent(message: impl Into<String>) -> Error {
    Error::settling(Reason::WaitingForReference, POLL, message)
}
