//! What a thing publishes: values for its Secret, details for its status and its children, and its claim.

use fairlead_core::{Error, Forecast, Key, Lookup, Offers, Outputs, Result, Strings, Thing, UNKNOWN};
use serde_json::{Value, json};

use super::{desired::Desired, entity::Entity, observed::Observed};
use crate::{
    fsx::mount::Mount,
    places::{ACCOUNT, CONNECTION, REGION},
    region::calls::Collection,
};

/// The levels of a place that a thing passes on, so that its children find theirs.
const LEVELS: [&str; 4] = [ACCOUNT, REGION, Collection::FileSystems.id(), Collection::Svms.id()];

pub fn offers<E: Entity>(file_system_type: &Value) -> Offers {
    let own = E::offers(file_system_type).iter().copied();
    [E::TABLE.collection.id(), "resourceArn"].into_iter().chain(own).map(|name| (name, None)).collect()
}

/// What a preview can know of the outputs.
pub fn forecast<E: Entity>(desired: &Desired, is_new: bool) -> Forecast {
    let (label, file_system_type) = (E::TABLE.collection.id(), desired.get("fileSystemType"));
    let mut forecast = Forecast::of(offers::<E>(file_system_type));
    let known = LEVELS.into_iter().chain([label]).map(|level| (level, desired.place.get(level))).chain([
        ("connection", desired.place.get(CONNECTION.kind)),
        ("owner", Some(&*desired.owner)),
        ("fileSystemType", file_system_type.as_str()),
        ("volumeType", desired.get("volumeType").as_str()),
        ("rootVolumeId", (file_system_type == "OPENZFS").then_some(UNKNOWN)),
    ]);
    forecast.outputs.extend(known.filter_map(|(name, value)| Some((name.into(), value?.into()))));
    if is_new && desired.place.get(label).is_none() {
        forecast.brings.push(desired.place.clone().then(label, UNKNOWN));
    }
    forecast.objects.extend(desired.claim.as_ref().map(|claim| claim.key().clone()));
    forecast
}

pub fn publish<E: Entity>(desired: &Desired, observed: &Observed, lookup: &dyn Lookup) -> Result<Outputs> {
    let (mount, offers) = (E::mount(desired, observed), offers::<E>(&observed.view["fileSystemType"]));
    let facts = facts::<E>(desired, observed, mount.as_ref().map(|(mount, _)| mount));
    let (mut values, mut details): (Strings, Strings) =
        facts.into_iter().partition(|(name, _)| offers.contains_key(name.as_str()));
    if !observed.phase().is_established() {
        // There is nothing to use yet, but the id tells what is being waited for.
        details.extend(values.remove_entry(E::TABLE.collection.id()));
        return Ok(Outputs { details, ..Outputs::default() });
    }

    let mut outputs = Outputs { values, details, ..Outputs::default() };
    if let Some(claim) = &desired.claim {
        let (mount, size) =
            mount.ok_or_else(|| Error::invalid("AWS shows nothing to mount for this. Remove spec.volumeClaim."))?;
        if let Some(mark) = observed.mark() {
            claim.publish(&mut outputs, &mark, &mount, size, lookup);
        }
    }
    Ok(outputs)
}

/// All that is known of a thing, as text.
fn facts<E: Entity>(desired: &Desired, observed: &Observed, mount: Option<&Mount>) -> Strings {
    let mut all = E::outputs(desired, observed);
    all.extend(LEVELS.map(|level| (level, json!(desired.place.get(level)))));
    all.extend([
        (E::TABLE.collection.id(), json!(observed.id())),
        ("connection", json!(desired.place.connection().as_ref().map(Key::name))),
        ("owner", json!(observed.mark().map(|mark| mark.owner))),
        ("resourceArn", observed.view["resourceARN"].clone()),
        ("lifecycle", observed.view["lifecycle"].clone()),
        ("mountCommand", json!(mount.map(Mount::command))),
    ]);
    let text = |value: Value| if let Value::String(text) = value { text } else { value.to_string() };
    all.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.to_owned(), text(value))).collect()
}
