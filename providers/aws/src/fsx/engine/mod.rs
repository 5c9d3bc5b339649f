//! The provider contract, once for every sort of thing in FSx.

mod desired;
mod observed;
mod planning;
mod search;
mod stages;
mod table;

use std::time::Duration;

use async_trait::async_trait;
use fairlead_core::{
    Class, Error, Forecast, Inputs, Kind, KindInfo, Lookup, Mark, Object, Offers, Outputs, Place, Plan, Query, Reason,
    Result, Site, Situation, Strings, Thing, UNKNOWN,
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub use self::{
    desired::Desired,
    observed::{Observed, Phase, Updates},
    planning::immutable,
    search::Attempt,
    stages::go_together,
    table::{Stage, Table, Timing},
};
use super::{
    calls::{self, Call, Collection, Write},
    claim::Mount,
    fields::Fields,
    inventory::{Effect, Inventory},
    quota,
};
use crate::{
    api::Aws,
    grant::Grant,
    places::{ACCOUNT, CONNECTION, REGION},
};

/// How often a slow operation is looked at.
pub const POLL: Duration = Duration::from_secs(15);

/// What is particular to one sort of thing.
#[async_trait]
pub trait Entity: Send + Sync + 'static {
    /// Serialises to the fields that AWS takes, with `tags` and the references to passwords.
    type Spec: DeserializeOwned + Serialize + JsonSchema + Send + Sync;

    const INFO: KindInfo;
    const TABLE: Table;

    /// The place of the thing's parent.
    fn parent(resource: &Object, spec: &Self::Spec, lookup: &dyn Lookup) -> Result<Place>;

    /// The id by which the spec names an existing thing.
    fn id(spec: &Self::Spec) -> Option<&str>;

    /// Checks the spec, and adds what follows from its references and its grant.
    fn resolve(spec: &Self::Spec, desired: &mut Desired, grant: &Grant, inputs: Inputs<'_>) -> Result<()>;

    /// Adds to a description what takes further reads. There is no `desired` state before a deletion.
    async fn complete(_inventory: &Inventory, _description: &mut Value, _desired: Option<&Desired>) -> Result<()> {
        Ok(())
    }

    /// Gives a description, or the target of an update, the shape of a spec.
    fn reshape(_description: &mut Value) {}

    /// A spec that was copied from a description has values that AWS derives from others, and refuses to be sent.
    fn drop_echoes(_declared: &mut Fields) {}

    /// What each field that can be reset returns to when it is removed from a spec that now declares these.
    fn defaults(_view: &Value, _declared: &Fields) -> Fields {
        Fields::new()
    }

    /// Refuses changes that AWS would, or that need a new thing although no fixed field differs.
    fn check_changes(_now: &Value, _changes: &Fields) -> Result<()> {
        Ok(())
    }

    fn create(request: Value) -> Call {
        Call(Write::Create(Self::TABLE.collection), request)
    }

    /// The call for one stage's changes. The request has the thing's id.
    fn update(_observed: &Observed, request: Value) -> Call {
        Call(Write::Update(Self::TABLE.collection), request)
    }

    /// What the deletion's request has besides the id.
    fn deletion_options(_spec: Option<&Self::Spec>, _observed: &Observed) -> Value {
        json!({})
    }

    /// The names of the outputs besides the id and the ARN. A file system's depend on its type.
    fn offers(file_system_type: &Value) -> &'static [&'static str];

    /// The value of one of those, or of a detail that children or printer columns need.
    fn outputs(desired: &Desired, observed: &Observed) -> Vec<(&'static str, Value)>;

    /// How the thing is mounted, and its size as Kubernetes writes it.
    fn mount<'a>(_desired: &'a Desired, _observed: &'a Observed) -> Option<(Mount<'a>, Option<String>)> {
        None
    }
}

pub enum Op {
    Create {
        call: Call,
        owner: String,
    },
    /// Made in order. The thing had this fingerprint before.
    Change {
        calls: Vec<Call>,
        before: String,
    },
    Delete {
        call: Call,
        owner: String,
    },
}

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
            observed = Some(Self::observed(description, tags));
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
        let (collection, inventory) = (E::TABLE.collection, &api.inventory);
        match op {
            Op::Create { call, owner } => {
                let tags = calls::tags_in(&call.1["tags"]);
                let description = call.make(&api.client).await.inspect_err(|error| {
                    if error.class != Class::Unavailable {
                        api.reservations.release(&owner);
                    }
                })?;
                let observed = Self::observed(description, tags);
                if observed.id().is_empty() {
                    return Err(Error::unavailable("The reply to the creation names nothing. Check any proxy."));
                }
                inventory.note_write(collection, observed.id(), Effect::Created(owner));
                return Ok(Some(observed));
            }
            Op::Change { calls, before } => {
                for call in calls {
                    // A file system's root volume is changed under an id of its own.
                    let volume = call.1["volumeId"].as_str().map(String::from);
                    let outcome = call.make(&api.client).await;
                    volume.inspect(|id| inventory.note_write(Collection::Volumes, id, Effect::Unknown));
                    inventory.note_write(collection, place.name(), Effect::Unknown);
                    outcome?;
                }
                inventory.note_write(collection, place.name(), Effect::Changed(before));
            }
            Op::Delete { call, owner } => {
                let outcome = call.make(&api.client).await;
                inventory.note_write(collection, place.name(), Effect::Unknown);
                api.reservations.release(&owner);
                // What keeps a thing from being deleted is never the spec alone, and can end at any time.
                outcome.map_err(
                    |error| if error.class == Class::Rejected { Error::failed(error.message) } else { error },
                )?;
            }
        }
        Ok(None)
    }

    fn offers(&self, desired: &Desired) -> Offers {
        Self::offers_of(desired.get("fileSystemType"))
    }

    fn forecast(&self, desired: &Desired, is_new: bool, _: &dyn Lookup) -> Result<Forecast> {
        let (mut forecast, label) = (Forecast::of(self.offers(desired)), E::TABLE.collection.id());
        let levels = [ACCOUNT, REGION, Collection::FileSystems.id(), Collection::Svms.id(), label];
        let known = levels.map(|label| (label, desired.place.get(label))).into_iter().chain([
            ("connection", desired.place.get(CONNECTION.kind)),
            ("owner", Some(&*desired.owner)),
            ("fileSystemType", desired.get("fileSystemType").as_str()),
            ("volumeType", desired.get("volumeType").as_str()),
            ("rootVolumeId", (desired.get("fileSystemType") == "OPENZFS").then_some(UNKNOWN)),
        ]);
        forecast.outputs.extend(known.filter_map(|(name, value)| Some((name.into(), value?.into()))));
        if is_new && desired.place.get(label).is_none() {
            forecast.brings.push(desired.place.clone().then(label, UNKNOWN));
        }
        forecast.objects.extend(desired.claim.as_ref().map(|claim| claim.key().clone()));
        Ok(forecast)
    }

    fn outputs(&self, desired: &Desired, observed: &Observed, lookup: &dyn Lookup) -> Result<Outputs> {
        let (mark, mount) = (observed.mark(), E::mount(desired, observed));
        let mut all = E::outputs(desired, observed);
        let levels = [ACCOUNT, REGION, Collection::FileSystems.id(), Collection::Svms.id()];
        all.extend(levels.map(|label| (label, json!(desired.place.get(label)))));
        all.extend([
            (E::TABLE.collection.id(), json!(observed.id())),
            ("connection", json!(desired.place.connection().as_ref().map(fairlead_core::Key::name))),
            ("owner", json!(mark.as_ref().map(|mark| &mark.owner))),
            ("resourceArn", observed.view["resourceARN"].clone()),
            ("lifecycle", observed.view["lifecycle"].clone()),
            ("mountCommand", json!(mount.as_ref().map(|(mount, _)| mount.command()))),
        ]);
        let text = |value: Value| if let Value::String(text) = value { text } else { value.to_string() };
        let all =
            all.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.to_owned(), text(value)));

        let (offers, is_established) =
            (Self::offers_of(&observed.view["fileSystemType"]), observed.phase().is_established());
        let (mut values, mut details): (Strings, Strings) =
            all.partition(|(name, _)| offers.contains_key(name.as_str()));
        if !is_established {
            details.extend(std::mem::take(&mut values).remove_entry(E::TABLE.collection.id()));
        }
        let mut outputs = Outputs { values, details, ..Outputs::default() };
        match (desired.claim.as_ref().filter(|_| is_established), mark, mount) {
            (Some(claim), Some(mark), Some((mount, size))) => claim.publish(&mut outputs, &mark, &mount, size, lookup),
            (Some(_), _, None) => {
                return Err(Error::invalid("AWS shows nothing to mount for this. Remove spec.volumeClaim."));
            }
            _ => {}
        }
        Ok(outputs)
    }
}

impl<E: Entity> Engine<E> {
    fn offers_of(file_system_type: &Value) -> Offers {
        let own = E::offers(file_system_type).iter().copied();
        [E::TABLE.collection.id(), "resourceArn"].into_iter().chain(own).map(|name| (name, None)).collect()
    }

    fn observed(mut view: Value, tags: Strings) -> Observed {
        let updates = Updates::of(&view, E::reshape);
        E::reshape(&mut view);
        Observed { view, tags, updates, collection: E::TABLE.collection }
    }
}
