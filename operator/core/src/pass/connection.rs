//! The pass over a connection: hold it while it is used, open it, and probe it.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::Value;

use super::{await_dependents, finalizer_patch};
use crate::{
    Api, ConnectionSettings, Connector, Destination, Hint, InUse, Lookup, Mark, Object, ObjectType, Pace, Place,
    Result, Rights, Stopwatch, Strings, World, definition::Definition, resource::crd, typed,
};

/// A [`Connector`] with its types hidden.
#[async_trait]
pub trait Connection: Send + Sync {
    /// Its names in the API server.
    fn object_type(&self) -> ObjectType;

    /// Its CustomResourceDefinition.
    fn definition(&self) -> Value;

    /// See [`Connector::rights`].
    fn rights(&self) -> Rights;

    /// See [`Connector::define`].
    async fn define(&self, resource: &Object, lookup: &dyn Lookup) -> Result<Option<Definition>>;

    /// See [`Connector::connect`].
    async fn connect(&self, resource: &Object, lookup: &dyn Lookup, stopwatch: Option<Stopwatch>) -> Result<Api>;

    /// See [`Connector::doubts`].
    fn doubts(&self, resource: &Object) -> Vec<String>;
    /// See [`Connector::destination`].
    fn destination(&self, resource: &Object) -> Result<Destination>;

    /// See [`Connector::stand_in`].
    fn stand_in(&self) -> (Value, Strings);

    /// See [`Connector::marked`].
    async fn marked(&self, api: &Api) -> Result<Vec<(String, Mark)>>;

    /// See [`Connector::probe`].
    async fn probe(&self, api: &Api) -> Result<Strings>;

    /// See [`Connector::FEED_INTERVAL`].
    fn feed_interval(&self) -> Option<Duration>;

    /// See [`Connector::changes`].
    async fn changes(&self, api: &Api, in_use: &InUse<'_>) -> Vec<Hint>;
}

#[async_trait]
impl<C: Connector> Connection for C {
    fn object_type(&self) -> ObjectType {
        C::TYPE
    }

    fn definition(&self) -> Value {
        crd::definition::<ConnectionSettings>(
            crd::schema::<C::Spec>(true),
            C::TYPE,
            "Cluster",
            C::DESCRIPTION,
            C::COLUMNS,
        )
    }

    fn rights(&self) -> Rights {
        Connector::rights(self)
    }

    async fn define(&self, resource: &Object, lookup: &dyn Lookup) -> Result<Option<Definition>> {
        Connector::define(self, resource, lookup).await
    }

    async fn connect(&self, resource: &Object, lookup: &dyn Lookup, stopwatch: Option<Stopwatch>) -> Result<Api> {
        let pace = Pace::new(resource.spec::<ConnectionSettings>()?.limits, stopwatch);
        Ok(Arc::new(Connector::connect(self, resource, resource.spec()?, pace, lookup).await?))
    }

    async fn probe(&self, api: &Api) -> Result<Strings> {
        Connector::probe(self, typed(api)?).await
    }

    fn doubts(&self, resource: &Object) -> Vec<String> {
        resource.spec().map(|spec| Connector::doubts(self, &spec)).unwrap_or_default()
    }

    fn destination(&self, resource: &Object) -> Result<Destination> {
        Ok(Connector::destination(self, &resource.spec()?))
    }

    fn stand_in(&self) -> (Value, Strings) {
        Connector::stand_in(self)
    }

    async fn marked(&self, api: &Api) -> Result<Vec<(String, Mark)>> {
        Connector::marked(self, typed(api)?).await
    }

    fn feed_interval(&self) -> Option<Duration> {
        C::FEED_INTERVAL
    }

    async fn changes(&self, api: &Api, in_use: &InUse<'_>) -> Vec<Hint> {
        match api.downcast_ref() {
            Some(api) => Connector::changes(self, api, in_use).await,
            None => Vec::new(),
        }
    }
}

/// Keeps the finalizer on a connection for as long as anything needs it. Gives whether the connection stays,
/// or what its deletion waits for.
pub async fn admit(connection: &Object, world: &dyn World) -> Result<bool> {
    if connection.deleting && connection.is_held() {
        await_dependents(world, &Place::on(&connection.key), "Delete that first; the connection works until then.")?;
    }
    if connection.deleting == connection.is_held() {
        world.patch(&connection.key, &finalizer_patch(connection, !connection.deleting)).await?;
    }
    Ok(!connection.deleting)
}
