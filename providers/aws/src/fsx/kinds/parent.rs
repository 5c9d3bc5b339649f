//! References to the resources of a thing's parent and source.

use fairlead_core::{Error, Key, Lookup, Mark, Object, Place, Result, Strings};

use super::shared::Reference;
use crate::{
    fsx::engine::{Desired, Entity, Phase},
    grant::Grant,
    places::{self, CONNECTION},
};

/// A thing that a spec refers to, as the status of its resource shows it.
pub struct Parent {
    /// The region that it is in.
    pub region: Place,
    pub outputs: Strings,
    field: String,
    key: Key,
}

impl Parent {
    /// Follows `field` to a resource of the kind `E` in the same namespace.
    pub fn follow<E: Entity>(child: &Object, field: &str, reference: &Reference, lookup: &dyn Lookup) -> Result<Self> {
        let (field, key) =
            (format!("spec.{field}"), Key::new(E::INFO.object_type.kind, child.key.namespace(), &reference.name));
        let resource = lookup.follow(child, &field, &key)?;
        let outputs = resource.status().outputs;
        let Some(connection) = outputs.get("connection") else {
            return Err(Error::missing(format!(
                "{field} leads to {key}, which has no {} yet. See its status.",
                E::INFO.noun
            )));
        };
        let connection = Key::global(CONNECTION.kind, connection);
        lookup.follow(child, &field, &connection)?;
        let region = places::region(&connection, &resource)?;
        if outputs.get("owner") != Some(&Mark::owner_of(&key)) {
            let what = format!("{field} leads to {key}, which only observes its {}. That", E::INFO.noun);
            Grant::at(&region, child, lookup)?.require_admin(&what, "Name one that this namespace owns")?;
        }
        Ok(Self { region, outputs, field, key })
    }

    pub fn output(&self, name: &str) -> &str {
        self.outputs.get(name).map_or("", String::as_str)
    }

    /// The place of the file system that it is or is in, or of its storage virtual machine if it has one.
    pub fn container(&self) -> Place {
        let ids = ["fileSystemId", "storageVirtualMachineId"].into_iter().filter(|id| self.outputs.contains_key(*id));
        ids.fold(self.region.clone(), |place, label| place.then(label, self.output(label)))
    }

    /// Refuses a parent whose `output` is not the `expected` type of storage.
    pub fn expect(self, output: &str, expected: &str) -> Result<Self> {
        match self.outputs.get(output).filter(|actual| *actual != expected) {
            None => Ok(self),
            Some(actual) => Err(Error::invalid(format!(
                "{} leads to {}, which is {actual}, but it must be {expected} here. Name another.",
                self.field, self.key
            ))),
        }
    }

    /// Refuses a parent that nothing can be made in or from now.
    pub fn ready(self) -> Result<Self> {
        match self.output("lifecycle") {
            lifecycle if Phase::of(lifecycle).is_established() => Ok(self),
            lifecycle => Err(Error::missing(format!(
                "{} leads to {}, which is {lifecycle}. See its status.",
                self.field, self.key
            ))),
        }
    }

    /// Makes it the parent of a thing, which is created once this one is complete.
    pub fn bear(self, child: &mut Desired) {
        child.parent = self.outputs.clone();
        child.obstacle = self.ready().err();
    }
}
