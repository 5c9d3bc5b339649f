//! Calls to the API server, each with a deadline.

use std::time::Duration;

use fairlead_core::{Error, Key, Manifest, Object, ObjectType, Result};
use http::{Method, StatusCode, header::CONTENT_TYPE};
use serde_json::{Value, json};

const DEADLINE: Duration = Duration::from_secs(20);

pub const EVENT: ObjectType = ObjectType::builtin("", "Event", "events");

pub struct Cluster {
    pub client: kube::Client,
    types: Vec<ObjectType>,
}

impl Cluster {
    /// A cluster in which objects of these types can be read and written.
    pub fn new(client: kube::Client, types: impl IntoIterator<Item = ObjectType>) -> Self {
        Self { client, types: types.into_iter().chain(ObjectType::WORKLOADS).chain([EVENT]).collect() }
    }

    pub fn type_of(&self, key: &Key) -> Result<ObjectType> {
        let found = self.types.iter().find(|object_type| object_type.kind == key.kind());
        found.copied().ok_or_else(|| Error::invalid(format!("{key} is of a kind that Fairlead does not handle.")))
    }

    pub async fn get(&self, key: &Key) -> Result<Option<Object>> {
        let reply = self.send(Method::GET, &self.path(key)?, "", None).await;
        object("read", key, reply, StatusCode::NOT_FOUND)
    }

    /// Gives nothing if the name is taken.
    pub async fn create(&self, key: &Key, mut body: Value) -> Result<Option<Object>> {
        let object_type = self.type_of(key)?;
        (body["apiVersion"], body["kind"]) = (object_type.api_version().into(), object_type.kind.into());
        body["metadata"]["name"] = key.name().into();
        let reply = self.send(Method::POST, &collection(object_type, key), "application/json", Some(&body)).await;
        object("create", key, reply, StatusCode::CONFLICT)
    }

    /// Gives nothing if the object is gone.
    pub async fn patch(&self, key: &Key, patch: &Value) -> Result<Option<Object>> {
        let reply = self.send(Method::PATCH, &self.path(key)?, "application/merge-patch+json", Some(patch)).await;
        object("change", key, reply, StatusCode::NOT_FOUND)
    }

    /// Replaces the status of this very resource, and never that of a later one of its name.
    pub async fn write_status(&self, resource: &Object, status: Value) -> Result<Option<Object>> {
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": resource.uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let path = self.path(&resource.key)? + "/status";
        let reply = self.send(Method::PATCH, &path, "application/json-patch+json", Some(&patch)).await;
        object("write the status of", &resource.key, reply, StatusCode::NOT_FOUND)
    }

    pub async fn delete(&self, target: &Object) -> Result<()> {
        let options = json!({"preconditions": {"uid": target.uid, "resourceVersion": target.version.to_string()}});
        match self.send(Method::DELETE, &self.path(&target.key)?, "application/json", Some(&options)).await {
            Ok(_) | Err(Failure { code: 404, .. }) => Ok(()),
            Err(failure) => Err(failure.explain("delete", &target.key)),
        }
    }

    fn path(&self, key: &Key) -> Result<String> {
        Ok(format!("{}/{}", collection(self.type_of(key)?, key), key.name()))
    }

    async fn send(&self, method: Method, path: &str, media: &str, body: Option<&Value>) -> Result<String, Failure> {
        let lost = |message: String| Failure { code: 0, message };
        let request = http::Request::builder().method(method).uri(format!("{path}?fieldManager=fairlead"));
        let request = match body {
            Some(body) => request.header(CONTENT_TYPE, media).body(body.to_string().into_bytes()),
            None => request.body(Vec::new()),
        };
        let request = request.map_err(|error| lost(error.to_string()))?;
        match tokio::time::timeout(DEADLINE, self.client.request_text(request)).await {
            Ok(Ok(text)) => Ok(text),
            Ok(Err(kube::Error::Api(status))) => Err(Failure { code: status.code, message: status.message }),
            Ok(Err(error)) => Err(lost(error.to_string())),
            Err(_) => Err(lost("the API server did not answer in time".into())),
        }
    }
}

struct Failure {
    /// The HTTP status, or zero if there was no reply.
    code: u16,
    message: String,
}

impl Failure {
    fn explain(self, verb: &str, key: &Key) -> Error {
        let message = format!("Cannot {verb} {key}: {}", self.message);
        if self.code == StatusCode::CONFLICT { Error::interrupted(message) } else { Error::failed(message) }
    }
}

fn object(verb: &str, key: &Key, reply: Result<String, Failure>, nothing: StatusCode) -> Result<Option<Object>> {
    match reply {
        Ok(text) => match serde_json::from_str::<Manifest>(&text) {
            Ok(manifest) => Ok(Some(Object::new(key.kind(), manifest))),
            Err(_) => Err(Error::failed(format!("Cannot {verb} {key}: the reply is not a Kubernetes object"))),
        },
        Err(failure) if failure.code == nothing => Ok(None),
        Err(failure) => Err(failure.explain(verb, key)),
    }
}

fn collection(object_type: ObjectType, key: &Key) -> String {
    let root = if object_type.group.is_empty() { "api" } else { "apis" };
    let (version, plural) = (object_type.api_version(), object_type.plural);
    match key.namespace() {
        "" => format!("/{root}/{version}/{plural}"),
        namespace => format!("/{root}/{version}/namespaces/{namespace}/{plural}"),
    }
}
