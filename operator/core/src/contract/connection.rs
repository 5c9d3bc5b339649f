//! Connections: the endpoints that kinds talk to, each with a lane of its own.

use std::{any::Any, sync::Arc, time::Duration};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Error, Lookup, Mark, Namespaces, Object, ObjectType, Pace, Place, Result, Rights, Strings, definition::Definition,
    spec::Interval,
};

/// An open connection, as the runtime holds it for the kinds that know its type.
pub type Api = Arc<dyn Any + Send + Sync>;

/// An open connection, as its own provider knows it.
pub fn typed<T: 'static>(api: &Api) -> Result<&T> {
    api.downcast_ref().ok_or_else(|| Error::failed("The connection is of another kind."))
}

/// A cluster-scoped kind that says how to reach a provider.
#[async_trait]
pub trait Connector: Send + Sync + 'static {
    /// Its own fields. [`ConnectionSettings`] are added to them.
    type Spec: DeserializeOwned + JsonSchema + Send + Sync;
    /// What kinds make their calls with. It is kept until the spec or a Secret that it read changes.
    type Api: Send + Sync + 'static;

    /// Its names in the API server.
    const TYPE: ObjectType;
    /// What `kubectl explain` says of it.
    const DESCRIPTION: &'static str;
    /// Printer columns, as heading and JSON path.
    const COLUMNS: &'static [(&'static str, &'static str)];

    /// What it needs in the API server, beyond what every connection does.
    fn rights(&self) -> Rights {
        Rights::default()
    }

    /// The kind that it defines, if any, whose CustomResourceDefinition it installs where `lookup` has a cluster.
    async fn define(&self, _resource: &Object, _lookup: &dyn Lookup) -> Result<Option<Definition>> {
        Ok(None)
    }

    /// Reads credentials and builds a client that waits for `pace` before each call. Makes no call itself.
    async fn connect(&self, resource: &Object, spec: Self::Spec, pace: Pace, lookup: &dyn Lookup) -> Result<Self::Api>;

    /// Makes the cheapest call that shows the endpoint to be usable, and gives the connection's outputs.
    async fn probe(&self, api: &Self::Api) -> Result<Strings>;

    /// See [`Kind::doubts`](crate::Kind::doubts).
    fn doubts(&self, _spec: &Self::Spec) -> Vec<String> {
        Vec::new()
    }

    /// Where a spec sends credentials.
    fn destination(&self, spec: &Self::Spec) -> Destination;

    /// The spec and the outputs of a connection that allows all, for checks of manifests that come without theirs.
    fn stand_in(&self) -> (Value, Strings) {
        (json!({}), Strings::new())
    }

    /// Every thing behind the connection that carries a mark, as people would call it.
    async fn marked(&self, _api: &Self::Api) -> Result<Vec<(String, Mark)>> {
        Ok(Vec::new())
    }

    /// How often [`Self::changes`] is asked, if the provider has a feed of changes at all.
    const FEED_INTERVAL: Option<Duration> = None;

    /// What others have changed since the last call, below places that are still `in_use`.
    async fn changes(&self, _api: &Self::Api, _in_use: &InUse<'_>) -> Vec<Hint> {
        Vec::new()
    }
}

/// Where a connection sends credentials.
pub struct Destination {
    /// The address.
    pub address: String,
    /// The field that has a credential of the machine itself sent there, where whoever wrote the spec could read it.
    pub borrows: Option<&'static str>,
}

/// Tells whether any resource has a thing at or below a place.
pub type InUse<'a> = dyn Fn(&Place) -> bool + Send + Sync + 'a;

/// Word that things may have changed. It only brings a drift check forward.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hint {
    /// The kind of their resources.
    pub kind: &'static str,
    /// They are at or below this place.
    pub within: Place,
    /// Whether a survey would show the change.
    pub is_listed: bool,
}

/// What every connection can say.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ConnectionSettings {
    /// The namespaces that may declare anything on this connection. Nobody may by default.
    pub admins: Namespaces,
    /// UIDs of earlier clusters or namespaces. What they marked goes to the resources of the same names here.
    pub take_over_from: Vec<String>,
    /// How soon a change made outside Kubernetes is put back. The default is 1m.
    pub drift_interval: Interval,
    /// How soon an outside change of what listings omit is put back, such as roles and memberships. The default is 10m.
    pub sweep_interval: Interval,
    /// How hard the endpoint is driven.
    pub limits: Limits,
}

impl Default for ConnectionSettings {
    fn default() -> Self {
        Self {
            admins: Namespaces::default(),
            take_over_from: Vec::new(),
            drift_interval: Interval(Duration::from_mins(1)),
            sweep_interval: Interval(Duration::from_mins(10)),
            limits: Limits::default(),
        }
    }
}

/// How hard an endpoint is driven.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    /// How many resources are worked on at once. The default is 8.
    #[schemars(range(min = 1, max = 256))]
    pub concurrency: usize,
    /// The most calls in a second. The default is 1000.
    #[schemars(range(min = 1, max = 100_000))]
    pub requests_per_second: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { concurrency: 8, requests_per_second: 1000 }
    }
}
