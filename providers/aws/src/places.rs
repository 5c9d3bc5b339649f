//! Where things lie: on a connection, in an account and, but for roles, in a region.

use std::sync::Arc;

use fairlead_core::{Error, Key, Lookup, Object, ObjectType, Place, Result, spec::ConnectionRef};

use crate::GROUP;

/// The type at the root of every place.
pub const CONNECTION: ObjectType = ObjectType::custom(GROUP, "AWSConnection", "awsconnections");

/// Labels in places, and names of outputs.
pub const ACCOUNT: &str = "accountId";
pub const REGION: &str = "region";

/// The connection that a spec's `connectionRef` leads to.
pub fn follow(resource: &Object, reference: Option<&ConnectionRef>, lookup: &dyn Lookup) -> Result<Arc<Object>> {
    lookup.follow(resource, "spec.connectionRef", &ConnectionRef::key(reference, CONNECTION.kind))
}

/// The connection at the root of a place.
pub fn connection_of(place: &Place, lookup: &dyn Lookup) -> Result<Arc<Object>> {
    let key = place.connection().ok_or_else(|| Error::failed("The place has no connection."))?;
    lookup.get(&key).ok_or_else(|| Error::missing(format!("{key} does not exist. Create it.")))
}

/// The account on a connection that the outputs of `source` name.
pub fn account(connection: &Key, source: &Object) -> Result<Place> {
    from_outputs(connection, source, &[ACCOUNT])
}

/// The same, down to the region.
pub fn region(connection: &Key, source: &Object) -> Result<Place> {
    from_outputs(connection, source, &[ACCOUNT, REGION])
}

fn from_outputs(connection: &Key, source: &Object, levels: &[&str]) -> Result<Place> {
    let outputs = source.status().outputs;
    levels.iter().try_fold(Place::on(connection), |place, label| match outputs.get(*label) {
        Some(value) => Ok(place.then(label, value)),
        None => Err(Error::missing(format!("{} has no {label} yet. See its status.", source.key))),
    })
}
