//! Kubernetes objects, kept as compact JSON text and parsed when a pass needs them.

use std::{any::Any, collections::BTreeMap, fmt, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

use crate::{Error, Key, Memo, ObjectType, Place, Result, Status};

/// Labels, annotations, outputs and the like.
pub type Strings = BTreeMap<String, String>;

type Json = Option<Box<RawValue>>;

/// kubectl copies a whole manifest into this annotation, a Secret's data included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// An object as the API server sends it. Any object parses, whatever its spec holds.
#[derive(Clone, Default, Deserialize)]
pub struct Manifest {
    metadata: Metadata,
    spec: Json,
    status: Json,
    data: Json,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    namespace: String,
    uid: String,
    resource_version: String,
    generation: i64,
    deletion_timestamp: Option<String>,
    finalizers: Vec<String>,
    labels: Json,
    annotations: Strings,
    owner_references: Json,
}

impl Manifest {
    /// The object's `resourceVersion`.
    pub fn version(&self) -> &str {
        &self.metadata.resource_version
    }
}

/// A resource, namespace, Secret or other object at one version.
#[derive(Clone)]
pub struct Object {
    /// Its kind, namespace and name.
    pub key: Key,
    /// What tells it from an earlier object of the same name.
    pub uid: String,
    /// Its `resourceVersion`, which grows with every write.
    pub version: u64,
    /// Grows with every change of its spec.
    pub generation: i64,
    /// Whether its deletion has been asked for.
    pub deleting: bool,
    /// What its deletion waits for.
    pub finalizers: Vec<String>,
    labels: Json,
    annotations: Json,
    owners: Json,
    spec: Json,
    status: Json,
    data: Json,
    whole: Json,
    parsed: Parsed,
}

/// The spec in each type that it has been shared as.
#[derive(Default)]
struct Parsed(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

/// A copy may be given another spec, and must not go by the grants of the original.
impl Clone for Parsed {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Object {
    /// Keeps what passes need of a manifest.
    pub fn new(kind: &str, Manifest { metadata: mut meta, spec, status, data }: Manifest) -> Self {
        meta.annotations.remove(LAST_APPLIED);
        Self {
            key: Key::new(kind, &meta.namespace, &meta.name),
            uid: meta.uid,
            version: meta.resource_version.parse().unwrap_or_default(),
            generation: meta.generation,
            deleting: meta.deletion_timestamp.is_some(),
            finalizers: meta.finalizers,
            labels: meta.labels,
            annotations: to_raw_value(&meta.annotations).ok(),
            owners: meta.owner_references,
            spec,
            status,
            data,
            whole: None,
            parsed: Parsed::default(),
        }
    }

    /// The same, from a tree. One with unusable metadata counts as nameless.
    pub fn from_value(manifest: &Value) -> Self {
        let (kind, text) = (manifest["kind"].as_str().unwrap_or_default(), manifest.to_string());
        Self::new(kind, serde_json::from_str(&text).unwrap_or_default())
    }

    /// Keeps all of an object of this type too, but for what only says who wrote it.
    pub fn keeping_whole(kind: &str, object_type: ObjectType, mut manifest: Value) -> Self {
        if !manifest["metadata"].is_object() {
            return Self::new(kind, Manifest::default());
        }
        // The items of a list do not say what they are.
        (manifest["apiVersion"], manifest["kind"]) = (object_type.api_version().into(), object_type.kind.into());
        manifest["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
        manifest
            .pointer_mut("/metadata/annotations")
            .and_then(Value::as_object_mut)
            .map(|all| all.remove(LAST_APPLIED));
        let whole = to_raw_value(&manifest).ok();
        Self { whole: whole.clone(), ..Self::new(kind, parse(whole.as_deref())) }
    }

    /// Leaves nothing to be read but [`Self::whole`] and the labels.
    pub fn only_whole(self) -> Self {
        Self { annotations: None, owners: None, spec: None, status: None, data: None, ..self }
    }

    /// All of it, if that was kept, and else what is known.
    pub fn whole(&self) -> Value {
        let known = || {
            let mut known = self.to_value();
            let (key, metadata) = (&self.key, &mut known["metadata"]);
            (metadata["name"], metadata["uid"], metadata["generation"]) =
                (key.name().into(), self.uid.clone().into(), self.generation.into());
            metadata["namespace"] = json!(Some(key.namespace()).filter(|it| !it.is_empty()));
            metadata.as_object_mut().into_iter().for_each(|metadata| metadata.retain(|_, value| !value.is_null()));
            json!({"metadata": known["metadata"].take(), "spec": known["spec"].take(), "status": self.status})
        };
        self.whole.as_deref().map_or_else(known, |whole| parse(Some(whole)))
    }

    /// What it becomes when a manifest is applied over it.
    pub fn applying(&self, manifest: &Self) -> Self {
        let annotations: Strings = self.annotations().into_iter().chain(manifest.annotations()).collect();
        let (spec, labels) = (manifest.spec.clone(), manifest.labels.clone());
        Self { spec, labels, annotations: to_raw_value(&annotations).ok(), whole: None, ..self.clone() }
    }

    /// A copy that shows this memo and these outputs, as after a pass.
    pub fn after(&self, place: &Place, outputs: &Strings) -> Self {
        let memo = self.memo().filter(|memo| memo.place == *place).unwrap_or_else(|| Memo::new(&self.key, place));
        let mut annotations = self.annotations();
        annotations.insert(Memo::ANNOTATION.into(), json!(memo).to_string());
        let status = Status { outputs: outputs.clone(), ..self.status() };
        let (annotations, status) = (to_raw_value(&annotations).ok(), to_raw_value(&status).ok());
        Self { annotations, status, finalizers: vec![Memo::FINALIZER.into()], ..self.clone() }
    }

    /// The spec, or the part of it that `T` has fields for.
    pub fn spec<T: DeserializeOwned>(&self) -> Result<T> {
        let text = self.spec.as_deref().map_or("{}", RawValue::get);
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|error| {
            Error::invalid(format!(
                "spec.{} of {} cannot be read: {}. Correct it.",
                error.path(),
                self.key,
                error.inner()
            ))
        })
    }

    /// The same, parsed once and then kept. This is for a parent, whose spec each pass over a child reads.
    pub fn shared_spec<T: DeserializeOwned + Send + Sync + 'static>(&self) -> Result<Arc<T>> {
        let mut parsed = self.parsed.0.lock();
        if let Some(spec) = parsed.iter().find_map(|spec| spec.clone().downcast().ok()) {
            return Ok(spec);
        }
        let spec = Arc::new(self.spec::<T>()?);
        parsed.push(spec.clone());
        Ok(spec)
    }

    /// The status of a Fairlead resource. What cannot be read of it is left out.
    pub fn status(&self) -> Status {
        let text = self.status.as_deref().map_or("{}", RawValue::get);
        serde_json::from_str(text).unwrap_or_else(|_| Status::among(&self.status_as()))
    }

    /// The part of the status that `T` has fields for.
    pub fn status_as<T: DeserializeOwned + Default>(&self) -> T {
        parse(self.status.as_deref())
    }

    /// Its labels.
    pub fn labels(&self) -> Strings {
        parse(self.labels.as_deref())
    }

    /// Its annotations, without kubectl's copy of the manifest.
    pub fn annotations(&self) -> Strings {
        parse(self.annotations.as_deref())
    }

    /// The memo that a pass saved on this very resource, as opposed to one copied from another.
    pub fn memo(&self) -> Option<Memo> {
        let memo: Memo = serde_json::from_str(self.annotations().get(Memo::ANNOTATION)?).ok()?;
        (memo.owner == self.key.as_str() && memo.place.connection().is_some()).then_some(memo)
    }

    /// The latest request for a pass.
    pub fn request(&self) -> Option<String> {
        self.annotations().remove(Status::REQUEST)
    }

    /// Whether the operator's finalizer is on it.
    pub fn is_held(&self) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == Memo::FINALIZER)
    }

    /// The entries of a Secret that are text.
    pub fn data(&self) -> Strings {
        let decode = |(key, value)| Some((key, String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?));
        parse::<Strings>(self.data.as_deref()).into_iter().filter_map(decode).collect()
    }

    /// Its owner references.
    pub fn owner_references(&self) -> Vec<Value> {
        parse(self.owners.as_deref())
    }

    /// The parts of it that an owner can declare.
    pub(crate) fn to_value(&self) -> Value {
        let metadata = json!({"labels": self.labels, "annotations": self.annotations, "ownerReferences": self.owners});
        json!({"metadata": metadata, "spec": self.spec, "data": self.data})
    }

    /// Makes a merge patch apply to this version of the object only.
    pub fn guard(&self, mut patch: Value) -> Value {
        patch["metadata"]["resourceVersion"] = self.version.to_string().into();
        patch
    }
}

/// Shows no contents, since they may be a Secret's.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at version {}", self.key, self.version)
    }
}

/// Removes the fields that are null, at any depth, as Kubernetes does.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(entries) => {
            entries.retain(|_, value| !value.is_null());
            entries.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn parse<T: DeserializeOwned + Default>(json: Option<&RawValue>) -> T {
    json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_spec_is_parsed_once_and_does_not_outlive_an_edit() {
        let [old, new] = ["a", "b"].map(|admin| Object::from_value(&json!({"metadata": {}, "spec": {"admin": admin}})));
        let shared = |object: &Object| object.shared_spec::<Strings>().unwrap();
        assert!(Arc::ptr_eq(&shared(&old), &shared(&old)));
        assert_eq!(shared(&old.applying(&new))["admin"], "b");
    }
}
