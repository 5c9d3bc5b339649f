//! What a kind gives the engine, and what the engine works on.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use fairlead_core::{
    Error, Forecast, Inputs, KindInfo, Lookup, Mark, Object, Offers, Outputs, Place, Result, Site, Step, Thing,
    spec::SecretValue,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Draft, Findings, Op, Preparation, Table,
    links::{Member, States, Wishes},
};
use crate::{
    api::{Admin, Choice, Path},
    fields::{Fields, text},
    parent::require_admin,
};

/// What is particular to one kind of Keycloak object. Bodies are in the engine's form: see [`Marks`](super::Marks).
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

    fn check_grant(resource: &Object, place: &Place, lookup: &dyn Lookup) -> Result<()> {
        let connection = place.connection().and_then(|key| lookup.get(&key));
        connection.map_or(Ok(()), |connection| require_admin(&connection, resource.key.namespace(), lookup))
    }

    async fn resolve(spec: &Self::Spec, inputs: Inputs<'_>) -> Result<Desired<Self::Context>>;

    /// Reads the object in Keycloak's form. The mark is the one that it has if it is ours.
    async fn read(api: &Admin, place: &Place, mark: &Mark) -> Result<Found>;

    /// What a survey reads page by page, for the objects directly in `parent`.
    async fn listing(_api: &Admin, parent: &Place) -> Result<Path> {
        Self::TABLE.collection_path(parent)
    }

    /// Gives a field of an object that was read the form that it has in a spec.
    fn reshape(_body: &mut Value) {}

    /// Reads what planning and outputs need besides the object, and refuses a spec that Keycloak's state rules out.
    async fn surroundings(_api: &Admin, _desired: &Desired<Self::Context>, _body: Option<&Value>) -> Result<Value> {
        Ok(Value::Null)
    }

    /// What to take away from an object of ours while its spec is `Forbidden`.
    async fn restrain(
        _api: &Admin,
        _desired: &Desired<Self::Context>,
        _observed: &Observed,
        _lookup: &dyn Lookup,
    ) -> Result<Restraint> {
        Ok(Restraint::default())
    }

    /// Changes a draft in ways that its table cannot say.
    fn amend(_draft: &mut Draft, _desired: &Desired<Self::Context>) {}

    /// A step on the realm that has to be taken before any other.
    fn prepare(_desired: &Desired<Self::Context>, _observed: &Observed) -> Option<Step<Op>> {
        None
    }

    /// A change of the realm that is part of a creation, unless the [`Self::surroundings`] show that it is not needed.
    fn prepare_creation(_surroundings: &Value) -> Option<&'static dyn Preparation> {
        None
    }

    /// Changes an object that we created, and that stays behind.
    const RELEASE: Option<Release> = None;

    /// What keeps the object from being deleted, as the end of a sentence.
    async fn obstacle(_api: &Admin, _place: &Place, _body: &Value) -> Result<Option<String>> {
        Ok(None)
    }

    /// Gives the new object's id.
    async fn create(api: &Admin, place: &Place, body: Value) -> Result<Option<String>> {
        api.post(&Self::TABLE.collection_path(place)?, &body).await
    }

    async fn update(api: &Admin, place: &Place, body: Value) -> Result<()> {
        api.put(&Self::TABLE.path(place, &body)?, &body).await
    }

    async fn delete(api: &Admin, place: &Place, body: &Value) -> Result<()> {
        api.delete(&Self::TABLE.path(place, body)?).await
    }

    /// The places of what the spec names besides the members of links, each with the field that does.
    fn needs(_desired: &Desired<Self::Context>, _lookup: &dyn Lookup) -> Vec<(String, Place)> {
        Vec::new()
    }

    /// Adds to a forecast what is particular to the kind, and makes those checks of [`Self::surroundings`] that it can.
    fn forecast(_: &mut Forecast, _desired: &Desired<Self::Context>, _is_new: bool, _: &dyn Lookup) -> Result<()> {
        Ok(())
    }

    /// See [`Kind::doubts`](fairlead_core::Kind::doubts).
    fn doubts(_desired: &Desired<Self::Context>, _observed: Option<&Observed>) -> Vec<String> {
        Vec::new()
    }

    fn offers(_desired: &Desired<Self::Context>) -> Offers {
        [(Self::TABLE.key, None), ("id", None)].into()
    }

    fn has_secret(_desired: &Desired<Self::Context>) -> bool {
        Self::INFO.secret_by_default
    }

    fn outputs(_desired: &Desired<Self::Context>, observed: &Observed) -> Result<Outputs> {
        Ok(observed.names())
    }
}

/// How an object is left safe.
pub struct Release {
    pub change: fn(&mut Draft),
    /// Tells people of that, after "It stays:".
    pub account: &'static str,
}

/// What a look for an object gave.
pub enum Found {
    It(Value),
    Nothing,
    /// What it would be in does not exist. Says so, as a sentence.
    NoParent(String),
    /// It is gone, but these attributes of it are still kept in its realm.
    Traces(Value),
}

impl Found {
    pub fn no_realm() -> Self {
        Self::NoParent("Its realm does not exist in Keycloak yet.".into())
    }

    /// The first of a listing, where no listing means no realm.
    pub fn among(listing: Option<Vec<Value>>, is_it: impl Fn(&Value) -> bool) -> Self {
        listing.map_or_else(Self::no_realm, |all| all.into_iter().find(is_it).into())
    }
}

impl From<Option<Value>> for Found {
    fn from(body: Option<Value>) -> Self {
        body.map_or(Self::Nothing, Self::It)
    }
}

/// A spec in Keycloak's terms.
pub struct Desired<Context> {
    pub place: Place,
    pub fields: Fields,
    /// Held as if declared, but not on what was adopted.
    pub safe_defaults: Fields,
    /// Values from Secrets, by the path of their field.
    pub secrets: BTreeMap<&'static str, SecretValue>,
    pub links: Wishes,
    pub choices: Vec<Choice>,
    /// Whether Keycloak is known to store the fields as they are sent, so that a new object need not be read back.
    pub verbatim: bool,
    /// Why none of this may be applied.
    pub refusal: Option<Error>,
    /// In a preview: those of the things that it names which other steps will make.
    pub foreseen: BTreeSet<Place>,
    pub findings: Findings,
    pub context: Context,
}

impl<Context> Desired<Context> {
    /// An object with these fields declared, and nothing else.
    pub fn new(place: &Place, fields: Fields, context: Context) -> Self {
        let (safe_defaults, secrets, links, choices) = Default::default();
        Self {
            place: place.clone(),
            fields,
            safe_defaults,
            secrets,
            links,
            choices,
            verbatim: false,
            refusal: None,
            foreseen: BTreeSet::new(),
            findings: Findings::default(),
            context,
        }
    }

    /// The place of something else in the same realm.
    pub fn beside(&self, label: &str, name: &str) -> Place {
        super::realm_of(&self.place).then(label, name)
    }
}

/// An object as Keycloak has it.
pub struct Observed {
    pub place: Place,
    pub body: Value,
    pub surroundings: Value,
    /// The state of each link that was read.
    pub links: States,
    /// Why the spec is refused, and what is taken away meanwhile.
    pub(super) restraint: Option<(Error, Restraint)>,
    /// Before a deletion: what is in its way, and whether the realm's own resource is going too.
    pub(super) obstacle: Option<(String, bool)>,
    table: &'static Table,
}

#[derive(Default)]
pub struct Restraint {
    pub disable: bool,
    /// Members to remove, each with its link.
    pub cut: Vec<(&'static str, Member)>,
}

impl Observed {
    /// All that the object's own representation shows.
    pub(super) fn new<E: Entity>(place: &Place, mut body: Value) -> Self {
        let table = &E::TABLE;
        table.marks.gather(&mut body);
        E::reshape(&mut body);
        let links = table.links.iter().filter_map(|link| Some((link.field, link.listed(&body)?))).collect();
        Self { place: place.clone(), body, surroundings: Value::Null, links, restraint: None, obstacle: None, table }
    }

    pub fn is_adopted(&self) -> bool {
        self.mark().is_some_and(|mark| mark.adopted)
    }

    /// The outputs that every kind has.
    pub fn names(&self) -> Outputs {
        let id = self.body.get("id").unwrap_or(&self.body["internalId"]);
        let values =
            [(self.table.key, self.identity().1), ("id", text(id))].map(|(name, value)| (name.into(), value.into()));
        Outputs { values: values.into(), ..Outputs::default() }
    }
}

impl Thing for Observed {
    fn mark(&self) -> Option<Mark> {
        Mark::read(|key| self.body["attributes"][key].as_str())
    }

    fn identity(&self) -> (&'static str, &str) {
        (self.table.label, text(&self.body[self.table.key]))
    }
}
