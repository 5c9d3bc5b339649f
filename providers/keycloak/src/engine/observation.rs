//! Reads all that planning needs: an object with its links, or else what a new one would be made with.

use fairlead_core::{Lookup, Mark, Query, Result, Thing};
use serde_json::{Value, json};

use super::{
    Desired, Entity, FEATURE, Found, Observed, absent,
    links::{self, At, Wishes},
};
use crate::{api::Admin, parent::Parent};

pub async fn observe<E: Entity>(api: &Admin, query: Query<'_, Desired<E::Context>>) -> Result<Option<Observed>> {
    let place = query.place;
    let body = match (E::read(api, place, query.mark).await?, query.desired) {
        (Found::It(body), _) => body,
        (Found::NoParent(why), Some(desired)) if desired.foreseen.iter().all(|it| it.label() != FEATURE) => {
            return Err(absent(why));
        }
        (Found::Traces(attributes), None) => json!({E::TABLE.key: place.name(), "attributes": attributes}),
        _ => return Ok(None),
    };
    let mut observed = Observed::new::<E>(place, body);
    if let Some(desired) = query.desired {
        complete::<E>(api, desired, &mut observed, query.mark, query.lookup).await?;
    } else {
        let is_going = !Parent::stays(place, query.mark, query.lookup);
        observed.obstacle = E::obstacle(api, place, &observed.body).await?.map(|obstacle| (obstacle, is_going));
    }
    Ok(Some(observed))
}

/// Adds what the object's own representation lacks, and what to take away from it if its spec cannot be applied.
async fn complete<E: Entity>(
    api: &Admin,
    desired: &Desired<E::Context>,
    observed: &mut Observed,
    mark: &Mark,
    lookup: &dyn Lookup,
) -> Result<()> {
    let at = At::new(api, &observed.place, &E::TABLE, &observed.body, &desired.findings)?;
    match surroundings::<E>(api, desired, Some(&observed.body)).await {
        Err(refusal) if refusal.is_forbidden() && observed.mark().is_some_and(|it| it.owner == mark.owner) => {
            observed.links.extend(links::read(&at, E::TABLE.links, &Wishes::new()).await?);
            observed.restraint = Some((refusal, E::restrain(api, desired, observed, lookup).await?));
            return Ok(());
        }
        surroundings => observed.surroundings = surroundings?,
    }
    api.check(&desired.choices).await?;
    observed.links.extend(links::read(&at.expecting(&desired.foreseen), E::TABLE.links, &desired.links).await?);
    // While a member is missing nothing is removed, which must not keep a withdrawn right alive.
    if let Some((_, missing)) = links::first_missing(E::TABLE.links, &desired.links, &observed.links) {
        let restraint = E::restrain(api, desired, observed, lookup).await?;
        observed.restraint = (restraint.disable || !restraint.cut.is_empty()).then_some((missing, restraint));
    }
    Ok(())
}

/// The `surroundings` of a new object, and the `members` that its creation can name, by their link.
pub async fn prospect<E: Entity>(api: &Admin, desired: &Desired<E::Context>) -> Result<Value> {
    let (table, mut members) = (&E::TABLE, Value::Null);
    let surroundings = surroundings::<E>(api, desired, None).await?;
    api.check(&desired.choices).await?;
    if table.links.iter().any(|link| link.precedes_creation() && desired.links.contains_key(link.field)) {
        let unborn = (table.defaults)(&json!(desired.fields));
        let at = At::new(api, &desired.place, table, unborn, &desired.findings)?.expecting(&desired.foreseen);
        let states = links::read(&at, table.links, &desired.links).await?;
        links::require_essentials(table.links, &desired.links, &states)?;
        members = links::at_birth(table.links, &desired.links, &states);
    }
    Ok(json!({"surroundings": surroundings, "members": members}))
}

async fn surroundings<E: Entity>(api: &Admin, desired: &Desired<E::Context>, body: Option<&Value>) -> Result<Value> {
    desired.refusal.clone().map_or(Ok(()), Err)?;
    E::surroundings(api, desired, body).await
}
