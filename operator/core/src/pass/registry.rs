//! The kinds that one binary knows.

use std::sync::Arc;

use serde_json::Value;

use super::{Connection, Managed};
use crate::{Connector, Kind, ObjectType};

/// Kinds, with their types hidden.
#[derive(Clone, Default)]
pub struct Registry {
    /// The kinds that open connections.
    pub connections: Vec<Arc<dyn Connection>>,
    /// The kinds that manage things through them.
    pub managed: Vec<Arc<dyn Managed>>,
}

impl Registry {
    /// Adds a kind of connection.
    pub fn connector(&mut self, connector: impl Connector) {
        self.connections.push(Arc::new(connector));
    }

    /// Adds a kind of resource.
    pub fn kind(&mut self, kind: impl Kind) {
        self.managed.push(Arc::new(kind));
    }

    /// The types of all its kinds, connections first.
    pub fn types(&self) -> impl Iterator<Item = ObjectType> {
        let connections = self.connections.iter().map(|kind| kind.object_type());
        connections.chain(self.managed.iter().map(|kind| kind.info().object_type))
    }

    /// Whether the resources of this kind are in no namespace.
    pub fn is_global(&self, kind: &str) -> bool {
        self.find_connection(kind).is_some() || self.find_managed(kind).is_some_and(Managed::is_global)
    }

    /// Whether it has a kind with this name.
    pub fn has(&self, kind: &str) -> bool {
        self.types().any(|it| it.kind == kind)
    }

    /// The kind of connection with this name.
    pub fn find_connection(&self, kind: &str) -> Option<&dyn Connection> {
        self.connections.iter().map(AsRef::as_ref).find(|it| it.object_type().kind == kind)
    }

    /// The kind of resource with this name.
    pub fn find_managed(&self, kind: &str) -> Option<&dyn Managed> {
        self.managed.iter().map(AsRef::as_ref).find(|it| it.info().object_type.kind == kind)
    }

    /// The CustomResourceDefinitions of all its kinds.
    pub fn definitions(&self) -> Vec<Value> {
        let connections = self.connections.iter().map(|kind| kind.definition());
        connections.chain(self.managed.iter().map(|kind| kind.definition())).collect()
    }
}
