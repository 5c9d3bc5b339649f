//! The realm that an object is declared in.

use std::sync::Arc;

use fairlead_core::{ConnectionSettings, Error, Key, Lookup, Mark, Object, Place, Result, Strings, spec::Name};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::names::{CONNECTION, REALM};

#[derive(Deserialize, JsonSchema)]
pub struct RealmRef {
    /// The name of the KeycloakRealm resource.
    name: Name,
    /// Its namespace. The default is this resource's.
    namespace: Option<Name>,
}

/// A realm whose resource has it, and may use it.
pub struct Parent {
    pub resource: Arc<Object>,
    pub outputs: Strings,
    pub place: Place,
}

impl Parent {
    pub fn of(resource: Arc<Object>, child: &Object, lookup: &dyn Lookup) -> Result<Self> {
        let outputs = resource.status().outputs;
        let (Some(realm), Some(connection)) = (outputs.get("realm"), outputs.get("connection")) else {
            return Err(Error::missing(format!(
                "spec.realmRef leads to {}, which has no realm yet. See its status.",
                resource.key
            )));
        };
        let connection = Key::global(CONNECTION.kind, connection);
        require_admin(&*lookup.follow(child, "spec.realmRef", &connection)?, resource.key.namespace(), lookup)?;
        Ok(Self { place: Place::on(&connection).then("realm", realm), resource, outputs })
    }

    /// Whether a resource that is not being deleted has the realm of a place, in the namespace of this mark.
    pub fn stays(place: &Place, mark: &Mark, lookup: &dyn Lookup) -> bool {
        let realms = lookup.siblings(REALM, Mark::home_of(&mark.owner));
        let mut staying = realms.iter().filter(|realm| !realm.deleting).map(|realm| realm.status().outputs);
        staying.any(|outputs| outputs.get("realm").map(String::as_str) == place.get("realm"))
    }
}

impl RealmRef {
    fn key(&self, child: &Object) -> Key {
        Key::new(REALM, self.namespace.as_deref().unwrap_or(child.key.namespace()), &self.name)
    }

    /// The realm, in whichever namespace.
    pub fn follow(&self, child: &Object, lookup: &dyn Lookup) -> Result<Parent> {
        let realm = lookup.follow(child, "spec.realmRef", &self.key(child)).map_err(|error| match self.namespace {
            None => error.advising("A realm of another namespace needs spec.realmRef.namespace."),
            Some(_) => error,
        })?;
        Parent::of(realm, child, lookup)
    }

    /// The place of the realm, for a kind that only its own namespace may declare.
    pub fn own(&self, child: &Object, lookup: &dyn Lookup) -> Result<Place> {
        let key = self.key(child);
        if key.namespace() != child.key.namespace() {
            return Err(Error::forbidden(format!(
                "spec.realmRef names {key}, but other namespaces may declare only clients. Move this resource to the \
                 namespace {}.",
                key.namespace()
            )));
        }
        Ok(self.follow(child, lookup)?.place)
    }
}

/// Refuses a namespace that may not declare realms on a connection.
pub fn require_admin(connection: &Object, namespace: &str, lookup: &dyn Lookup) -> Result<()> {
    if connection.shared_spec::<ConnectionSettings>()?.admins.include(namespace, lookup) {
        return Ok(());
    }
    Err(Error::forbidden(format!(
        "The namespace {namespace} may not declare realms on {}. Add it to that connection's spec.admins.namespaces.",
        connection.key
    )))
}
