//! The types that are watched, and what is kept of each.

use std::sync::atomic::AtomicU64;

use fairlead_core::{
    Object, ObjectType, intern,
    pass::{Managed, Registry},
};
use serde_json::Value;

/// Why a type is watched, which decides what is kept of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// One of our own kinds.
    Resource,
    Namespace,
    /// An object with our owner label.
    Owned,
    /// An object that an instance of a blueprint expands into.
    Child,
    /// A Secret without our owner label, or an object that a hook is shown. Only its version is kept, until a resource
    /// reads it as a Secret.
    Input,
}

/// One watch.
pub struct Source {
    pub object_type: ObjectType,
    pub role: Role,
    /// The kind in the keys of its objects.
    pub id: &'static str,
    pub keeps_whole: bool,
    /// The latest version that the watch has delivered. A reply up to that one is old news.
    pub delivered: AtomicU64,
}

impl Source {
    pub fn new(object_type: ObjectType, role: Role) -> Self {
        Self { object_type, role, id: object_type.kind, keeps_whole: false, delivered: AtomicU64::new(0) }
    }

    /// A watch of the resources of a kind that was defined at run time.
    pub fn of_instances(kind: &dyn Managed) -> Self {
        Self { keeps_whole: kind.needs_whole(), ..Self::new(kind.info().object_type, Role::Resource) }
    }

    /// A watch of a type that may be any, and so have the name of another.
    pub fn qualified(object_type: ObjectType, role: Role) -> Self {
        Self { id: intern(&object_type.qualified()), keeps_whole: role == Role::Child, ..Self::new(object_type, role) }
    }

    /// Keeps of an object what this watch does.
    pub fn object(&self, whole: Value) -> Object {
        let object = Object::keeping_whole(self.id, self.object_type, whole);
        if self.role == Role::Child { object.only_whole() } else { object }
    }
}

/// Everything that these kinds need watched.
pub fn sources(registry: &Registry) -> Vec<Source> {
    let infos = || registry.managed.iter().map(|kind| kind.info());
    let mut owned: Vec<ObjectType> = infos().flat_map(|info| info.owns).copied().chain([ObjectType::SECRET]).collect();
    owned.sort_by_key(|object_type| object_type.kind);
    owned.dedup();

    let mut sources: Vec<Source> =
        registry.types().map(|object_type| Source::new(object_type, Role::Resource)).collect();
    sources.extend(owned.into_iter().map(|object_type| Source::new(object_type, Role::Owned)));
    sources.extend([Source::new(ObjectType::SECRET, Role::Input), Source::new(ObjectType::NAMESPACE, Role::Namespace)]);
    sources
}
