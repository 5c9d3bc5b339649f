//! Calls to the API server, each with a deadline.

mod objects;
pub mod rights;

use std::{collections::HashMap, sync::Arc, time::Duration};

use fairlead_core::{Error, Key, Object, ObjectType, Reason, Result, Right, pass::Registry};
use http::{Method, StatusCode, header::CONTENT_TYPE};
use kube::{api::ListParams, core::ListMeta};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use self::rights::POLL;
use crate::{
    error::StartError,
    source::{Source, sources},
};

const PAGE_SIZE: u32 = 1000;
const DEADLINE: Duration = Duration::from_secs(20);

pub const EVENT: ObjectType = ObjectType::builtin("", "Event", "events");

/// The API server.
pub struct Cluster {
    pub(crate) client: kube::Client,
    types: Vec<ObjectType>,
    /// The kinds that have been defined at run time.
    defined: Mutex<HashMap<&'static str, Arc<Source>>>,
}

impl Cluster {
    /// A cluster in which all that these kinds deal with can be read and written.
    pub fn new(registry: &Registry, mut config: kube::Config) -> Result<Self, StartError> {
        // The scheduler retries. The client's own retries would hold a slot for minutes.
        config.default_retry = false;
        let watched = sources(registry).into_iter().map(|source| source.object_type);
        Ok(Self {
            client: config.try_into()?,
            types: watched.chain(ObjectType::WORKLOADS).chain([EVENT]).collect(),
            defined: Mutex::default(),
        })
    }

    pub(crate) fn is_built_in(&self, kind: &str) -> bool {
        self.types.iter().any(|object_type| object_type.kind == kind)
    }

    pub(crate) fn learn(&self, source: Arc<Source>) {
        self.defined.lock().insert(source.id, source);
    }

    /// The watch of a kind that was defined at run time.
    pub(crate) fn defined(&self, kind: &str) -> Option<Arc<Source>> {
        self.defined.lock().get(kind).cloned()
    }

    /// Has it read and write the resources of the kinds that connections define, too.
    pub fn include(&self, registry: &Registry) {
        for kind in registry.managed.iter().filter(|kind| !self.is_built_in(kind.info().object_type.kind)) {
            self.learn(Source::of_instances(kind.as_ref()).into());
        }
    }

    pub(crate) fn type_of(&self, key: &Key) -> Result<ObjectType> {
        let found = self.types.iter().find(|object_type| object_type.kind == key.kind());
        found
            .copied()
            .or_else(|| Some(self.defined(key.kind())?.object_type))
            .ok_or_else(|| Error::invalid(format!("{key} is of a kind that Fairlead does not handle.")))
    }

    /// Gives nothing if the object does not exist.
    pub async fn get(&self, key: &Key) -> Result<Option<Object>> {
        let reply = self.send(Method::GET, &self.path(key)?, "", None).await;
        self.object("read", key, reply, StatusCode::NOT_FOUND)
    }

    /// The same, but the lack of the right to read it is `Forbidden`, and its CRD need not be installed yet.
    pub(crate) async fn peek(&self, key: &Key) -> Result<Option<Object>> {
        match self.send(Method::GET, &self.path(key)?, "", None).await {
            Err(Failure { code: 403, message, .. }) => Err(Error::forbidden(message)),
            Err(Failure { code: 404, .. }) => Ok(None),
            reply => self.object("read", key, reply, StatusCode::NOT_FOUND),
        }
    }

    /// The objects of a type in one namespace, or in all. The lack of the right to list them is `Forbidden`.
    pub(crate) async fn list(&self, object_type: ObjectType, namespace: &str, labels: &str) -> Result<Vec<Object>> {
        let (kind, mut objects) = (object_type.kind, Vec::new());
        let mut listing = Listing::new(collection(object_type, namespace), labels, PAGE_SIZE);
        loop {
            match self.next_page(&mut listing).await {
                Ok(Some(page)) => objects.extend(page.into_iter().map(|manifest| Object::new(kind, manifest))),
                // With a 404, the CRD is not installed yet.
                Ok(None) | Err(Failure { code: 404, .. }) => return Ok(objects),
                Err(Failure { code: 403, message, .. }) => return Err(Error::forbidden(message)),
                Err(Failure { message, .. }) => {
                    return Err(Error::failed(format!("Cannot list {}: {message}", object_type.plural)));
                }
            }
        }
    }

    /// Gives nothing after the last.
    async fn next_page<T: DeserializeOwned>(&self, listing: &mut Listing) -> Result<Option<Vec<T>>, Failure> {
        let Some(mut parameters) = listing.next.take() else { return Ok(None) };
        let mut request = listing.collection.list(&parameters).map_err(|error| lost(error.to_string()))?;
        request.headers_mut().extend(listing.headers.clone());
        let page: Page<T> = serde_json::from_str(&self.exchange(request).await?)
            .map_err(|_| lost("the reply is not a Kubernetes list".into()))?;
        parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        listing.next = parameters.continue_token.is_some().then_some(parameters);
        Ok(Some(page.items))
    }

    /// Gives nothing if the name is taken.
    pub(crate) async fn create(&self, key: &Key, mut body: Value) -> Result<Option<Object>> {
        let object_type = self.type_of(key)?;
        (body["apiVersion"], body["kind"]) = (object_type.api_version().into(), object_type.kind.into());
        body["metadata"]["name"] = key.name().into();
        let reply =
            self.send(Method::POST, &collection(object_type, key.namespace()), "application/json", Some(&body)).await;
        self.object("create", key, reply, StatusCode::CONFLICT)
    }

    /// Gives nothing if the object is gone.
    pub async fn patch(&self, key: &Key, patch: &Value) -> Result<Option<Object>> {
        let reply = self.send(Method::PATCH, &self.path(key)?, "application/merge-patch+json", Some(patch)).await;
        self.object("change", key, reply, StatusCode::NOT_FOUND)
    }

    /// Replaces the status of this very resource, and never that of a later one of its name.
    pub(crate) async fn write_status(&self, resource: &Object, status: Value) -> Result<Option<Object>> {
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": resource.uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let path = self.path(&resource.key)? + "/status";
        let reply = self.send(Method::PATCH, &path, "application/json-patch+json", Some(&patch)).await;
        self.object("write the status of", &resource.key, reply, StatusCode::NOT_FOUND)
    }

    pub(crate) async fn delete(&self, target: &Object) -> Result<()> {
        let options = json!({"preconditions": {"uid": target.uid, "resourceVersion": target.version.to_string()}});
        match self.send(Method::DELETE, &self.path(&target.key)?, "application/json", Some(&options)).await {
            Err(failure) if !failure.says(StatusCode::NOT_FOUND) => Err(failure.explain("delete", &target.key)),
            _ => Ok(()),
        }
    }

    fn object(
        &self,
        verb: &str,
        key: &Key,
        reply: Result<String, Failure>,
        nothing: StatusCode,
    ) -> Result<Option<Object>> {
        let parsed = match (reply, self.defined(key.kind())) {
            (Ok(text), Some(source)) => serde_json::from_str(&text).map(|whole| source.object(whole)),
            (Ok(text), None) => serde_json::from_str(&text).map(|manifest| Object::new(key.kind(), manifest)),
            (Err(failure), _) if failure.says(nothing) => return Ok(None),
            (Err(failure), _) => return Err(failure.explain(verb, key)),
        };
        parsed
            .map(Some)
            .map_err(|_| Error::failed(format!("Cannot {verb} {key}: the reply is not a Kubernetes object")))
    }

    fn path(&self, key: &Key) -> Result<String> {
        Ok(format!("{}/{}", collection(self.type_of(key)?, key.namespace()), key.name()))
    }

    async fn send(&self, method: Method, path: &str, media: &str, body: Option<&Value>) -> Result<String, Failure> {
        let request = http::Request::builder().method(method).uri(format!("{path}?fieldManager=fairlead"));
        let request = match body {
            Some(body) => request.header(CONTENT_TYPE, media).body(body.to_string().into_bytes()),
            None => request.body(Vec::new()),
        };
        self.exchange(request.map_err(|error| lost(error.to_string()))?).await
    }

    async fn exchange(&self, request: http::Request<Vec<u8>>) -> Result<String, Failure> {
        match tokio::time::timeout(DEADLINE, self.client.request_text(request)).await {
            Ok(Ok(text)) => Ok(text),
            Ok(Err(kube::Error::Api(status))) => {
                let is_about_object = status.details.is_some_and(|details| !details.name.is_empty());
                Err(Failure { code: status.code, message: status.message, is_about_object })
            }
            Ok(Err(error)) => Err(lost(error.to_string())),
            Err(_) => Err(lost("the API server did not answer in time".into())),
        }
    }
}

/// A listing that is under way.
struct Listing {
    collection: kube::core::Request,
    headers: http::HeaderMap,
    next: Option<ListParams>,
}

impl Listing {
    fn new(path: String, labels: &str, page_size: u32) -> Self {
        let next = Some(ListParams::default().labels(labels).limit(page_size));
        Self { collection: kube::core::Request::new(path), headers: http::HeaderMap::new(), next }
    }
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: ListMeta,
    items: Vec<T>,
}

struct Failure {
    /// The HTTP status, or zero if there was no reply.
    code: u16,
    message: String,
    is_about_object: bool,
}

fn lost(message: String) -> Failure {
    Failure { code: 0, message, is_about_object: false }
}

impl Failure {
    /// Whether the API server itself gives this status for the object. A proxy's 404 does not mean that that is gone.
    fn says(&self, status: StatusCode) -> bool {
        self.code == status && self.is_about_object
    }

    fn explain(self, verb: &str, key: &Key) -> Error {
        let message = format!("Cannot {verb} {key}: {}", self.message);
        match Right::lacking_in(&self.message) {
            Some(right) if self.code == 403 => {
                Error::settling(Reason::Forbidden, POLL, message).advising(&right.way_out())
            }
            _ if self.code == 409 => Error::interrupted(message),
            _ => Error::failed(message),
        }
    }
}

fn collection(object_type: ObjectType, namespace: &str) -> String {
    let root = if object_type.group.is_empty() { "api" } else { "apis" };
    let (version, plural) = (object_type.api_version(), object_type.plural);
    match namespace {
        "" => format!("/{root}/{version}/{plural}"),
        namespace => format!("/{root}/{version}/namespaces/{namespace}/{plural}"),
    }
}
