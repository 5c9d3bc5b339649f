//! The provider contract.

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Error, Forecast, Key, Lookup, Mark, Object, ObjectType, Place, Plan, Result, Strings, spec::DeletionPolicy,
};

/// A namespaced kind of resource that stands for a thing behind an API.
///
/// A kind knows nothing of finalizers, conditions, Secrets, Events or retries. A pass may stop between any two
/// of its calls, so each step must leave the thing in a state from which planning can go on.
#[async_trait]
pub trait Kind: Send + Sync + 'static {
    /// Its own fields. [`Common`](crate::spec::Common) ones are added to them.
    type Spec: DeserializeOwned + JsonSchema + Send + Sync;
    /// What its [`Connector`](crate::Connector) opens.
    type Api: Send + Sync + 'static;
    /// The spec with its references followed.
    type Desired: Send + Sync;
    /// The thing as it was read.
    type Observed: Thing;
    /// What a step does.
    type Op: Send + Sync;

    /// Facts about the kind.
    fn info(&self) -> KindInfo;

    /// The schema of its own fields.
    fn schema(&self) -> Value {
        crate::resource::crd::schema::<Self::Spec>(true)
    }

    /// Finds where the thing lives, and checks that the resource's namespace may declare it there.
    fn locate(&self, resource: &Object, spec: &Self::Spec, lookup: &dyn Lookup) -> Result<Site>;

    /// The name that the spec gives the thing, which is known even while its references do not resolve.
    fn stated_name(&self, resource: &Object, spec: &Self::Spec) -> Option<String>;

    /// Checks that the resource's namespace still has a grant at `place`, whatever its spec says by now.
    fn check_grant(&self, resource: &Object, place: &Place, lookup: &dyn Lookup) -> Result<()>;

    /// Reads input Secrets and checks what the schema cannot.
    async fn resolve(&self, spec: &Self::Spec, inputs: Inputs<'_>) -> Result<Self::Desired>;

    /// Reads the thing. Gives nothing only if it is certainly absent, and may be created.
    async fn observe(&self, api: &Self::Api, query: Query<'_, Self::Desired>) -> Result<Option<Self::Observed>>;

    /// For a thing that is absent: reads what its creation depends on, which becomes [`Situation::ground`].
    async fn prospect(&self, _api: &Self::Api, _desired: &Self::Desired) -> Result<Value> {
        Ok(Value::Null)
    }

    /// Plans the steps that bring the thing, and the mark on it, nearer to what is desired.
    fn plan(
        &self,
        desired: &Self::Desired,
        observed: Option<&Self::Observed>,
        situation: Situation<'_>,
    ) -> Result<Plan<Self::Op>>;

    /// Plans the steps that destroy the thing.
    fn plan_deletion(&self, spec: Option<&Self::Spec>, observed: &Self::Observed) -> Result<Plan<Self::Op>>;

    /// Whether a thing that is retained is observed first, for [`Self::plan_release`] or to be sure that it shows.
    fn looks_before_release(&self, _notes: &Value, _now: Timestamp) -> bool {
        false
    }

    /// Plans the steps that leave the thing safe to stay behind.
    fn plan_release(&self, _observed: &Self::Observed) -> Plan<Self::Op> {
        Vec::new().into()
    }

    /// Plans the steps that change nothing but the thing's mark.
    fn plan_handover(&self, observed: &Self::Observed, heir: &Mark) -> Plan<Self::Op>;

    /// Takes one step. Giving the thing as it now is, where that is certain, saves reading it again.
    async fn act(&self, api: &Self::Api, place: &Place, op: Self::Op) -> Result<Option<Self::Observed>>;

    /// What is allowed, but probably not meant, as sentences. They end the Ready message, and are warnings in `validate`.
    fn doubts(&self, _desired: &Self::Desired, _observed: Option<&Self::Observed>) -> Vec<String> {
        Vec::new()
    }

    /// The outputs that templates can count on, so that those are checked before any write.
    fn offers(&self, desired: &Self::Desired) -> Offers;

    /// Whether the Secret is generated even if the spec has no `output`.
    fn has_secret(&self, _desired: &Self::Desired) -> bool {
        self.info().secret_by_default
    }

    /// What to publish.
    fn outputs(&self, desired: &Self::Desired, observed: &Self::Observed, lookup: &dyn Lookup) -> Result<Outputs>;

    /// For previews: what is known of the thing without a call. Refuses what [`Self::observe`] would, as far as it can.
    fn forecast(&self, desired: &Self::Desired, _is_new: bool, _lookup: &dyn Lookup) -> Result<Forecast> {
        Ok(Forecast::of(self.offers(desired)))
    }

    /// For previews: whether one of the [`Forecast::needs`] of a new thing is missing, though observing did not say so.
    async fn lacks(&self, _api: &Self::Api, _place: &Place) -> Result<bool> {
        Ok(false)
    }

    /// Lists the things directly below `parent`, from `cursor` on. Called only if [`KindInfo::surveyed`].
    async fn survey(&self, _api: &Self::Api, _parent: &Place, _cursor: usize) -> Result<Page<Self::Observed>> {
        Ok(Page { things: Box::new(std::iter::empty()), next: None })
    }

    /// Whether something is declared that a survey cannot see.
    fn needs_sweep(&self, _desired: &Self::Desired) -> bool {
        false
    }
}

/// A thing as it was read from its provider.
pub trait Thing: Send + Sync + 'static {
    /// The mark on it.
    fn mark(&self) -> Option<Mark>;

    /// The last level of its place, as label and value.
    fn identity(&self) -> (&'static str, &str);
}

/// Facts about a [`Kind`].
#[derive(Clone, Copy)]
pub struct KindInfo {
    /// Its names in the API server.
    pub object_type: ObjectType,
    /// What `kubectl explain` says of it.
    pub description: &'static str,
    /// Printer columns, as heading and JSON path.
    pub columns: &'static [(&'static str, &'static str)],
    /// What messages call the thing: "client".
    pub noun: &'static str,
    /// For each label in its places, the spec field that decides the value.
    pub pins: &'static [(&'static str, &'static str)],
    /// What becomes of a thing that the resource created, by default.
    pub deletion_policy: DeletionPolicy,
    /// What happens when the thing is deleted behind the operator's back.
    pub if_vanished: IfVanished,
    /// Ends the default name of the generated Secret.
    pub secret_suffix: &'static str,
    /// What [`Kind::has_secret`] says by default.
    pub secret_by_default: bool,
    /// The types of the objects in its [`Outputs`].
    pub owns: &'static [ObjectType],
    /// Whether [`Kind::survey`] finds drift. Otherwise each resource gets a pass every drift interval.
    pub surveyed: bool,
}

impl KindInfo {
    /// A kind whose things stay when their resources go, are made again if they vanish, and have no Secret unless asked.
    pub const fn new(object_type: ObjectType, noun: &'static str, description: &'static str) -> Self {
        Self {
            object_type,
            description,
            columns: &[],
            noun,
            pins: &[],
            deletion_policy: DeletionPolicy::Retain,
            if_vanished: IfVanished::Recreate,
            secret_suffix: noun,
            secret_by_default: false,
            owns: &[],
            surveyed: false,
        }
    }
}

/// What happens when a thing that existed cannot be found any more.
#[derive(Clone, Copy, PartialEq)]
pub enum IfVanished {
    /// It is made again from the spec.
    Recreate,
    /// The same, but an adopted one held more than the spec says, and is `Lost`.
    RecreateUnlessAdopted,
    /// It held data, and is `Lost`.
    Report,
}

/// Where a spec puts its thing.
pub struct Site {
    /// The thing's place, or only its parent's if the provider will name the thing.
    pub place: Place,
    /// Whether the place names the thing.
    pub named: bool,
    /// Whether the grant allows the namespace to adopt or observe what it did not create.
    pub may_adopt: bool,
    /// Held from before the thing is observed, for a check that concurrent passes must not all pass.
    pub exclusion: Option<String>,
}

impl Site {
    /// A place that names the thing, for a namespace that may do anything there.
    pub fn named(place: Place) -> Self {
        Self { place, named: true, may_adopt: true, exclusion: None }
    }
}

/// What [`Kind::resolve`] has to go on.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The resource.
    pub resource: &'a Object,
    /// Where its spec puts the thing.
    pub place: &'a Place,
    /// What its generated Secret holds now, and so what pods hold.
    pub held: &'a Strings,
    /// The way to everything else.
    pub lookup: &'a dyn Lookup,
}

/// What [`Kind::observe`] looks for.
pub struct Query<'a, Desired> {
    /// Where the thing lives, as far as that is known.
    pub place: &'a Place,
    /// The mark that it has if it is ours.
    pub mark: &'a Mark,
    /// The notes of the last step that had any.
    pub notes: &'a Value,
    /// What it should be. Nothing if the resource is being deleted, or is leaving this place.
    pub desired: Option<&'a Desired>,
    /// The time.
    pub now: Timestamp,
    /// For checks that need both the thing and other resources.
    pub lookup: &'a dyn Lookup,
}

/// What [`Kind::plan`] knows besides the desired and the observed state.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    /// The mark that the thing must end up with. Nothing if it is only observed, and is not ours.
    pub mark: Option<&'a Mark>,
    /// Where the thing was looked for.
    pub place: &'a Place,
    /// What [`Kind::prospect`] has found there. Null if the thing exists, or nothing could be read.
    pub ground: &'a Value,
    /// The notes of the last step that had any.
    pub notes: &'a Value,
    /// The time.
    pub now: Timestamp,
}

/// The names of outputs, each with a value to try templates on, if a true one or a close likeness is known.
/// [`Template::ANY`](crate::expression::Template::ANY) among them stands for names that only the provider knows.
pub type Offers = BTreeMap<&'static str, Option<String>>;

/// What a resource gives back.
#[derive(Default)]
pub struct Outputs {
    /// Goes into the status and the generated Secret. While there are none, no object is written.
    pub values: Strings,
    /// Goes into the status only, for children and printer columns.
    pub details: Strings,
    /// Goes into the generated Secret only.
    pub secrets: BTreeMap<String, SecretString>,
    /// Further objects to own, each as its fields. A null field must be absent, and others are left alone.
    pub objects: Vec<(Key, Value)>,
    /// Why those objects cannot be used yet.
    pub pending: Option<Error>,
}

/// One page of a survey.
pub struct Page<Observed> {
    /// The things on it, as far as a listing shows them.
    pub things: Box<dyn Iterator<Item = Observed> + Send>,
    /// The cursor of the next page.
    pub next: Option<usize>,
}
