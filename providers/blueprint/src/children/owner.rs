//! An instance as the owner of children: the marks that it puts on them, and which objects it may take.

use base64::prelude::{BASE64_STANDARD, Engine};
use fairlead_core::{
    Error, INSTANCE_LABEL, Key, Mark, ORIGINAL, Result, Selector, Served, Status, digest, drop_nulls, json::text,
};
use serde_json::{Map, Value, json};

use super::{DIGEST, LEVEL, Wanted, is_secret, labels_of, plain};
use crate::spec::Method;

/// Where Metacontroller keeps what it last applied.
const LAST_APPLIED: &str = "metacontroller.k8s.io/last-applied-configuration";
const GENERATED_LABEL: &str = "controller-uid";

pub struct Owner {
    pub key: Key,
    /// The whole instance.
    pub instance: Value,
    pub label: String,
    /// Whether its children get the label that Metacontroller would select them by.
    pub generates_selector: bool,
    /// What a hook's children must match, and by which orphans are adopted.
    pub selector: Option<Selector>,
}

impl Owner {
    pub fn new(key: &Key, instance: Value) -> Self {
        Self { key: key.clone(), instance, label: digest(key.as_str()), generates_selector: false, selector: None }
    }

    /// Selects children as a CompositeController does.
    pub fn select(&mut self, generates_selector: bool) {
        let selector = if generates_selector {
            &json!({"matchLabels": {GENERATED_LABEL: self.uid()}})
        } else {
            &self.instance["spec"]["selector"]
        };
        self.selector = serde_json::from_value(selector.clone()).ok().filter(|it: &Selector| !it.query().is_empty());
        self.generates_selector = generates_selector;
    }

    fn uid(&self) -> &str {
        text(&self.instance["metadata"]["uid"])
    }

    /// Checks a manifest that a logic has made, and marks it.
    pub fn want(&self, mut manifest: Value, served: Served, method: Method, level: usize) -> Result<Wanted> {
        let key = self.place(&manifest, served)?;
        let mut stated = manifest["metadata"].take();
        let is_echo = stated.get("resourceVersion").is_some();
        let mut metadata = json!({"name": key.name(), "labels": {}, "annotations": {}});
        for section in ["labels", "annotations"] {
            let is_ours = |key: &str| {
                [INSTANCE_LABEL, ORIGINAL, DIGEST, LEVEL, LAST_APPLIED, fairlead_core::Memo::ANNOTATION].contains(&key)
            };
            let is_borrowed =
                |key: &str| section == "labels" && key.starts_with(Mark::PREFIX) || key == Status::REQUEST;
            let entries =
                stated[section].as_object().into_iter().flatten().filter(|it| !is_ours(it.0) && !is_borrowed(it.0));
            metadata[section] = entries.map(|(key, value)| (key, value.clone())).collect();
        }
        if let Some(finalizers) = stated.get_mut("finalizers").filter(|_| !is_echo) {
            metadata["finalizers"] = finalizers.take();
        }
        manifest["metadata"] = metadata;
        manifest.as_object_mut().map(|fields| fields.remove("status"));
        drop_nulls(&mut manifest);
        spell_out(&mut manifest);

        let mut gist = manifest.clone();
        if is_secret(&manifest) {
            encode_string_data(&mut manifest);
            // A digest of a short secret would give that away.
            gist = json!([
                manifest["metadata"],
                manifest["type"],
                manifest["data"].as_object().map(|it| it.keys().collect::<Vec<_>>())
            ]);
        }
        let metadata = &mut manifest["metadata"];
        (metadata["annotations"][DIGEST], metadata["annotations"][LEVEL]) =
            (digest(&gist.to_string()).into(), level.to_string().into());
        metadata["ownerReferences"] = json!([self.reference()]);
        if served.is_namespaced {
            metadata["namespace"] = key.namespace().into();
        }
        self.mark(&key, metadata);
        if !self.selects(&manifest) {
            return Err(Error::invalid(format!(
                "{} does not match the instance's spec.selector. Give it those labels.",
                plain(&key)
            )));
        }
        Ok(Wanted { key, method, manifest, is_echo })
    }

    fn place(&self, manifest: &Value, served: Served) -> Result<Key> {
        let (kind, own, metadata) = (served.object_type.kind, self.key.namespace(), &manifest["metadata"]);
        let (name, stated) = (text(&metadata["name"]), text(&metadata["namespace"]));
        let namespace = if !served.is_namespaced {
            ""
        } else if stated.is_empty() {
            own
        } else {
            stated
        };
        let fault = match () {
            () if name.is_empty() || name.contains('/') || namespace.contains('/') => {
                format!("is named {name:?}. Give it a name with no slash")
            }
            () if served.is_namespaced && namespace.is_empty() => format!("{name} has no namespace. Give it one"),
            () if !own.is_empty() && namespace != own => {
                format!("{name} is in the namespace {namespace:?}. Keep it in the instance's")
            }
            () => return Ok(Key::new(&served.object_type.qualified(), namespace, name)),
        };
        Err(Error::invalid(format!("the {kind} {fault}.")))
    }

    fn reference(&self) -> Value {
        let (api_version, kind) = (&self.instance["apiVersion"], &self.instance["kind"]);
        json!({"apiVersion": api_version, "kind": kind, "name": self.key.name(), "uid": self.uid(), "controller": true})
    }

    fn mark(&self, key: &Key, metadata: &mut Value) {
        (metadata["labels"][INSTANCE_LABEL], metadata["annotations"][ORIGINAL]) =
            (self.label.as_str().into(), plain(key).as_str().into());
        if self.generates_selector {
            metadata["labels"][GENERATED_LABEL] = self.uid().into();
        }
    }

    pub fn selects(&self, child: &Value) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(&labels_of(child)))
    }

    /// Whether an object has our marks, and is no copy of one that has.
    pub fn has_marked(&self, key: &Key, object: &Value) -> bool {
        let metadata = &object["metadata"];
        metadata["labels"][INSTANCE_LABEL] == *self.label
            && metadata["annotations"][ORIGINAL] == plain(key).as_str()
            && ["", key.namespace()].contains(&self.key.namespace())
    }

    /// Whether an object names this very instance as its controller.
    pub fn controls(&self, object: &Value) -> bool {
        references(object).any(|it| it["controller"] == true && it["uid"] == self.uid())
    }

    /// Whether an object without our marks is this instance's all the same, or an orphan that it selects.
    pub fn may_adopt(&self, object: &Value) -> bool {
        let is_orphan = references(object).all(|it| it["controller"] != true)
            && !labels_of(object).keys().any(|key| key.starts_with(Mark::PREFIX));
        self.selects(object)
            && (self.controls(object) || is_orphan && self.selector.is_some() && !super::is_going(&self.instance))
            && !super::is_going(object)
    }

    /// The merge patch that makes an object a child, and changes nothing else.
    pub fn adoption(&self, key: &Key, object: &Value) -> Value {
        let references: Value =
            references(object).filter(|it| it["controller"] != true).cloned().chain([self.reference()]).collect();
        let mut metadata =
            json!({"resourceVersion": object["metadata"]["resourceVersion"], "ownerReferences": references});
        self.mark(key, &mut metadata);
        // What Metacontroller applied becomes ours, so that a field which is no longer wanted goes.
        let mut managers = object["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
        let is_theirs =
            |it: &&mut Value| it["fieldsV1"]["f:metadata"]["f:annotations"].get(format!("f:{LAST_APPLIED}")).is_some();
        if managers.iter().all(|it| it["manager"] != "fairlead")
            && let Some(theirs) = managers.iter_mut().find(is_theirs)
        {
            (theirs["manager"], theirs["operation"]) = ("fairlead".into(), "Apply".into());
            metadata["managedFields"] = managers.into();
        }
        json!({"metadata": metadata})
    }

    /// The merge patch that lets a child go.
    pub fn release(&self, child: &Value) -> Value {
        let others: Value = references(child).filter(|it| it["uid"] != self.uid()).cloned().collect();
        let version = &child["metadata"]["resourceVersion"];
        json!({"metadata": {"resourceVersion": version, "ownerReferences": others, "labels": {INSTANCE_LABEL: null}}})
    }
}

fn references(object: &Value) -> impl Iterator<Item = &Value> {
    object["metadata"]["ownerReferences"].as_array().into_iter().flatten()
}

/// Turns numbers and truth values into text, in the maps that can hold nothing else.
fn spell_out(manifest: &mut Value) {
    let data = (manifest["kind"] == "ConfigMap" && manifest["apiVersion"] == "v1").then_some("/data");
    for map in ["/metadata/labels", "/metadata/annotations"].into_iter().chain(data) {
        let values = manifest.pointer_mut(map).and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut);
        for value in values.filter(|value| value.is_number() || value.is_boolean()) {
            *value = as_text(value).into();
        }
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// A server-side apply never removes a key that it wrote as `stringData`.
fn encode_string_data(secret: &mut Value) {
    let Some(Value::Object(texts)) = secret.as_object_mut().and_then(|fields| fields.remove("stringData")) else {
        return;
    };
    let mut data = secret["data"].as_object().cloned().unwrap_or_default();
    data.extend(texts.iter().map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(as_text(value)).into())));
    secret["data"] = data.into();
}
