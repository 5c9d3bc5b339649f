//! One manifest, and where it came from.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use fairlead_core::{Key, Object, ObjectType, drop_nulls};
use serde_json::{Value, json};

use super::{File, findings::Finding};

pub struct Origin {
    pub file: Arc<File>,
    /// Which of the file's documents it is in.
    pub index: usize,
    /// Its path within that, if that is a list.
    pub prefix: String,
    /// What it is, if it is not in the file itself, and the manifest there expands into it.
    expanded: Option<String>,
}

impl Origin {
    pub fn new(file: &Arc<File>, index: usize) -> Self {
        Self { file: file.clone(), index, prefix: String::new(), expanded: None }
    }

    pub fn below(&self, step: &str) -> Self {
        Self { prefix: self.path(step), ..Self::new(&self.file, self.index) }
    }

    /// An error at a field, or at the first value below it that the message quotes.
    pub fn error(&self, field: &str, message: impl Into<String>) -> Finding {
        let message = message.into();
        let (path, message) = match &self.expanded {
            Some(child) => ("spec", format!("In {child}, which this expands into: {message}")),
            None => (field, message),
        };
        let spot = self.file.locate(self.index, &self.path(path), message.split('"').nth(1));
        Finding { field: field.into(), ..Finding::error(&self.file, message).at(spot) }
    }

    fn path(&self, field: &str) -> String {
        let is_joined = self.prefix.is_empty() || field.is_empty() || field.starts_with('[');
        [&self.prefix, field].join(if is_joined { "" } else { "." })
    }
}

pub struct Document {
    pub key: Key,
    /// Without nulls, which Kubernetes drops.
    pub value: Value,
    origin: Origin,
}

impl Document {
    pub(super) fn new(key: Key, origin: Origin, mut value: Value) -> Self {
        drop_nulls(&mut value);
        Self { key, value, origin }
    }

    pub(super) fn origin_of(&self, child: &Value) -> Origin {
        let Origin { file, index, prefix, .. } = &self.origin;
        Origin {
            prefix: prefix.clone(),
            expanded: Some(Object::from_value(child).key.to_string()),
            ..Origin::new(file, *index)
        }
    }

    pub fn is_secret(&self) -> bool {
        self.key.kind() == ObjectType::SECRET.kind
    }

    pub fn error(&self, field: &str, message: impl Into<String>) -> Finding {
        let finding = Finding { resource: Some(self.key.clone()), ..self.origin.error(field, message) };
        if self.is_secret() { finding.hidden() } else { finding }
    }

    /// What applying it would declare. A status and the like, as in the output of `kubectl get`, are not part of that.
    pub fn object(&self) -> Object {
        let Self { key, value, .. } = self;
        let texts = |map: &Value| {
            let entries = map.as_object().into_iter().flatten();
            entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect::<Vec<_>>()
        };
        let encoded = texts(&value["stringData"]).into_iter().map(|(key, text)| (key, BASE64_STANDARD.encode(text)));
        let unwrapped = texts(&value["data"]).into_iter().map(|(key, text)| (key, text.replace(['\r', '\n'], "")));
        let metadata = json!({
            "name": key.name(),
            "namespace": key.namespace(),
            "labels": Value::from_iter(texts(&value["metadata"]["labels"])),
            "annotations": Value::from_iter(texts(&value["metadata"]["annotations"])),
        });
        let data: Value = unwrapped.chain(encoded).collect();
        Object::from_value(&json!({"kind": key.kind(), "metadata": metadata, "spec": value["spec"], "data": data}))
    }
}
