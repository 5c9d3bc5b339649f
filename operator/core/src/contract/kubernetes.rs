//! Objects of any type, for kinds whose things are in Kubernetes itself.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use crate::{Error, Key, Object, ObjectType, Result, Rights};

/// The label by which an instance's children are watched and recognised.
pub const INSTANCE_LABEL: &str = "fairlead.dev/instance";

/// The most objects that are held at once as trees.
const MOST_LISTED: usize = 10_000;

/// Is shown the objects of a listing, and can end that with an error.
pub type Visitor<'a> = dyn FnMut(Value) -> Result<()> + Send + 'a;

/// A type that the API server has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Served {
    /// Its names.
    pub object_type: ObjectType,
    /// Whether its objects are in namespaces.
    pub is_namespaced: bool,
    /// Whether their status is written by itself.
    pub has_status: bool,
}

/// One object, and who asks for it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// The user to act as, if not the operator itself.
    pub user: Option<&'a str>,
    /// Its type.
    pub object_type: ObjectType,
    /// Its namespace, or nothing.
    pub namespace: &'a str,
    /// Its name, or nothing for all of them.
    pub name: &'a str,
}

impl<'a> Target<'a> {
    /// An object that the operator itself asks for.
    pub fn own(object_type: ObjectType, namespace: &'a str, name: &'a str) -> Self {
        Self { user: None, object_type, namespace, name }
    }

    /// Its key, with the qualified name of its type.
    pub fn key(&self) -> Key {
        Key::new(&self.object_type.qualified(), self.namespace, self.name)
    }
}

/// What is done to one object.
#[derive(Clone, Copy)]
pub enum Verb<'a> {
    /// Reads it.
    Get,
    /// Applies these fields server-side, unless it exists already.
    Create(&'a Value),
    /// Applies them server-side. A `uid` among them keeps that to this very object.
    Apply(&'a Value),
    /// Applies a merge patch.
    Patch(&'a Value),
    /// Deletes it, if it has this UID.
    Delete(&'a str),
}

/// The API server. A failed precondition interrupts the pass, and a missing right is `Forbidden` for now.
#[async_trait]
pub trait Kubernetes: Send + Sync {
    /// Whether it only pretends to write, and may know nothing of any cluster.
    fn is_rehearsal(&self) -> bool {
        false
    }

    /// Is `Forbidden` for now unless the operator has these rights in all namespaces, and then shows the rules to add.
    async fn require(&self, _rights: Rights) -> Result<()> {
        Ok(())
    }

    /// The types of one `apiVersion`.
    async fn discover(&self, api_version: &str) -> Result<Vec<Served>>;

    /// Has [`Self::children`] give the objects of this type from now on.
    async fn watch_children(&self, object_type: ObjectType) -> Result<()>;

    /// The whole objects whose [`INSTANCE_LABEL`] has this value.
    fn children(&self, label: &str) -> Vec<Arc<Object>>;

    /// Has a change of the target wake the resource whose pass this is.
    async fn follow(&self, target: Target<'_>) -> Result<()>;

    /// Gives the object as it now is, or nothing if it does not exist.
    async fn call(&self, target: Target<'_>, verb: Verb<'_>) -> Result<Option<Value>>;

    /// Shows each object that a label selector matches, however many there are.
    async fn each(&self, target: Target<'_>, selector: &str, visit: &mut Visitor<'_>) -> Result<()>;

    /// All of those at once, up to a limit.
    async fn list(&self, target: Target<'_>, selector: &str) -> Result<Vec<Value>> {
        let (mut all, plural) = (Vec::new(), target.object_type.plural);
        let mut keep = |object| {
            all.push(object);
            let refusal = || Error::failed(format!("More than {MOST_LISTED} {plural} are selected. Select fewer."));
            (all.len() <= MOST_LISTED).then_some(()).ok_or_else(refusal)
        };
        self.each(target, selector, &mut keep).await.map(|()| all)
    }
}
