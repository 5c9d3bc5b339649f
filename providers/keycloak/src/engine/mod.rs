//! The provider contract, once for every kind of Keycloak object.

mod draft;
pub mod fields;
pub mod links;
mod planning;
mod record;
mod table;

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use fairlead_core::{
    Error, Inputs, Kind, KindInfo, Lookup, Mark, Object, Offers, Outputs, Page, Place, Plan, Query, Reason, Result,
    Site, Situation, Thing, spec::SecretValue,
};
use rand::distr::{Alphanumeric, SampleString};
use reqwest::Method;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::{
    draft::{Draft, MASK},
    table::Table,
};
use self::{
    fields::Fields,
    links::{Link, LinkState, Wish},
    record::Record,
};
use crate::{
    api::{Admin, Choice, Path},
    connection::require_admin,
};

const PAGE_SIZE: usize = 200;
/// How often something is looked for that only Keycloak can tell us of.
const POLL: Duration = Duration::from_secs(10);

/// What is particular to one kind of Keycloak object.
#[async_trait]
pub trait Entity: Send + Sync + 'static {
    type Spec: DeserializeOwned + JsonSchema + Send + Sync;
    /// What the kind itself needs to have resolved, besides what the engine works from.
    type Context: Send + Sync;

    const INFO: KindInfo;
    const TABLE: Table;

    fn locate(resource: &Object, spec: &Self::Spec, lookup: &dyn Lookup) -> Result<Site>;

    /// What the spec has in the table's key.
    fn name(resource: &Object, spec: &Self::Spec) -> String;

    async fn resolve(spec: &Self::Spec, inputs: Inputs<'_>) -> Result<Desired<Self::Context>>;

    /// Changes a draft in ways that its table cannot say.
    fn amend(_draft: &mut Draft, _desired: &Desired<Self::Context>) {}

    /// Reads what the outputs need besides the object itself.
    async fn surroundings(_api: &Admin, _place: &Place) -> Result<Value> {
        Ok(Value::Null)
    }

    fn offers(desired: &Desired<Self::Context>) -> Offers;

    fn outputs(desired: &Desired<Self::Context>, observed: &Observed) -> Result<Outputs>;
}

/// A spec in Keycloak's terms.
pub struct Desired<Context> {
    pub place: Place,
    pub fields: Fields,
    /// Held as if declared, but not on what was adopted.
    pub safe_defaults: Fields,
    /// Values from Secrets, by the path of their field.
    pub secrets: BTreeMap<&'static str, SecretValue>,
    pub links: BTreeMap<&'static str, Wish>,
    pub choices: Vec<Choice>,
    /// Whether Keycloak is known to store all of this as it is sent, so that a new object need not be read back.
    pub verbatim: bool,
    pub context: Context,
}

impl<Context> Desired<Context> {
    /// An object with nothing declared.
    pub fn new(place: &Place, context: Context) -> Self {
        let (fields, safe_defaults, secrets, links, choices) = Default::default();
        Self { place: place.clone(), fields, safe_defaults, secrets, links, choices, verbatim: false, context }
    }
}

/// An object as Keycloak has it.
pub struct Observed {
    pub body: Value,
    pub surroundings: Value,
    /// The state of each link that was read.
    links: BTreeMap<&'static str, LinkState>,
    table: &'static Table,
}

impl Observed {
    /// All that the object's own representation shows.
    fn new(table: &'static Table, body: Value) -> Self {
        let links = table.links.iter().filter_map(|link| Some((link.field, link.listed(&body)?))).collect();
        Self { body, surroundings: Value::Null, links, table }
    }
}

impl Thing for Observed {
    fn mark(&self) -> Option<Mark> {
        Mark::read(|key| self.body["attributes"][key].as_str())
    }

    fn identity(&self) -> (&'static str, &str) {
        (self.table.key, self.body[self.table.key].as_str().unwrap_or_default())
    }
}

pub enum Op {
    /// Gives the new object back if `verbatim`.
    Create {
        payload: Payload,
        verbatim: bool,
    },
    Update {
        address: String,
        payload: Payload,
    },
    Link {
        address: String,
        call: links::Call,
    },
    Delete {
        address: String,
    },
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

    const INFO: KindInfo = E::INFO;

    fn locate(&self, resource: &Object, spec: &E::Spec, lookup: &dyn Lookup) -> Result<Site> {
        E::locate(resource, spec, lookup)
    }

    fn stated_name(&self, resource: &Object, spec: &E::Spec) -> Option<String> {
        Some(E::name(resource, spec))
    }

    fn check_grant(&self, resource: &Object, place: &Place, lookup: &dyn Lookup) -> Result<()> {
        let connection = place.connection().and_then(|key| lookup.get(&key));
        connection.map_or(Ok(()), |connection| require_admin(&connection, resource.key.namespace(), lookup))
    }

    async fn resolve(&self, spec: &E::Spec, inputs: Inputs<'_>) -> Result<Self::Desired> {
        let desired = E::resolve(spec, inputs).await?;
        E::TABLE.check(&desired.fields, &desired.secrets)?;
        Ok(desired)
    }

    async fn observe(&self, api: &Admin, query: Query<'_, Self::Desired>) -> Result<Option<Observed>> {
        let (place, table) = (query.place, &E::TABLE);
        let realm = Path::realm(place.require("realm")?);
        let body = match table.collection {
            None => api.find(&realm).await?,
            Some(collection) => {
                let search = realm.join(&[collection]).with(table.key, place.require(table.key)?);
                match api.find::<Vec<Value>>(&search).await? {
                    Some(found) => found.into_iter().find(|body| body[table.key] == place.name()),
                    None if query.desired.is_some() => return Err(absent("Its realm does not exist in Keycloak yet.")),
                    None => None,
                }
            }
        };
        let mut observed = body.map(|body| Observed::new(table, body));
        let Some(desired) = query.desired else { return Ok(observed) };

        api.check(&desired.choices).await?;
        let body = observed.as_ref().map_or_else(|| (table.defaults)(&json!(desired.fields)), |it| &it.body);
        let states = links::read(api, &realm, table.links, &desired.links, body).await?;
        match &mut observed {
            Some(observed) => {
                observed.links.extend(states);
                observed.surroundings = E::surroundings(api, place).await?;
            }
            None => links::require_essentials(table.links, &desired.links, &states)?,
        }
        Ok(observed)
    }

    fn plan(&self, desired: &Self::Desired, observed: Option<&Observed>, situation: Situation<'_>) -> Result<Plan<Op>> {
        match observed {
            None => Ok(planning::creation::<E>(desired, situation.mark)),
            Some(observed) => planning::update::<E>(desired, observed, situation.mark),
        }
    }

    fn plan_deletion(&self, _: Option<&E::Spec>, observed: &Observed) -> Result<Plan<Op>> {
        Ok(planning::deletion::<E>(observed))
    }

    fn plan_handover(&self, observed: &Observed, heir: &Mark) -> Plan<Op> {
        planning::handover::<E>(observed, heir)
    }

    async fn act(&self, api: &Admin, place: &Place, op: Op) -> Result<Option<Observed>> {
        let collection = E::TABLE.collection_path(place)?;
        match op {
            Op::Create { payload, verbatim } => {
                let (mut body, id) = send(api, Method::POST, &collection, payload, &E::TABLE).await?;
                return Ok(id.filter(|_| verbatim).map(|id| {
                    body["id"] = id.into();
                    Observed::new(&E::TABLE, body)
                }));
            }
            Op::Update { address, payload } => {
                drop(send(api, Method::PUT, &collection.join(&[&address]), payload, &E::TABLE).await?);
            }
            Op::Link { address, call } => {
                call.make(api, &Path::realm(place.require("realm")?), &collection.join(&[&address])).await?;
            }
            Op::Delete { address } => drop(api.write(Method::DELETE, &collection.join(&[&address]), None).await?),
        }
        Ok(None)
    }

    fn offers(&self, desired: &Self::Desired) -> Offers {
        E::offers(desired)
    }

    fn outputs(&self, desired: &Self::Desired, observed: &Observed, _: &dyn Lookup) -> Result<Outputs> {
        E::outputs(desired, observed)
    }

    async fn survey(&self, api: &Admin, parent: &Place, cursor: usize) -> Result<Page<Observed>> {
        let page =
            E::TABLE.collection_path(parent)?.with("first", cursor.to_string()).with("max", PAGE_SIZE.to_string());
        // As trees, a page of objects would take ten times the memory.
        let listed: Vec<Box<serde_json::value::RawValue>> = api.find(&page).await?.unwrap_or_default();
        // A page can be short because Keycloak left out an object that it failed to load.
        let next = (listed.len() > PAGE_SIZE / 2).then_some(cursor + PAGE_SIZE);
        let things = listed.into_iter().filter_map(|text| serde_json::from_str(text.get()).ok());
        Ok(Page { things: Box::new(things.map(|body| Observed::new(&E::TABLE, body))), next })
    }

    fn needs_sweep(&self, desired: &Self::Desired) -> bool {
        E::TABLE.links.iter().any(|link: &Link| !link.is_listed() && desired.links.contains_key(link.field))
    }
}

/// Writes an object, and gives what was sent with the id that Keycloak answered.
async fn send(
    api: &Admin,
    method: Method,
    path: &Path,
    payload: Payload,
    table: &Table,
) -> Result<(Value, Option<String>)> {
    let Payload { mut body, generate } = payload;
    for pointer in generate {
        if let Some((parent, key)) = pointer.rsplit_once('/')
            && let Some(Value::Object(entries)) = body.pointer_mut(parent)
        {
            entries.insert(key.into(), Alphanumeric.sample_string(&mut rand::rng(), 64).into());
        }
    }
    let secrets = table.secrets.iter().filter_map(|field| fields::get(&body, field).as_str());
    let id = api.write(method, path, Some(&body)).await.map_err(|error| error.redacting(secrets))?;
    Ok((body, id))
}

/// Something that the spec names is not in Keycloak.
fn absent(message: impl Into<String>) -> Error {
    Error::settling(Reason::WaitingForReference, POLL, message)
}
