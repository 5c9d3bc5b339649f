//! Reading and writing JSON by dotted path. Nothing here panics, whatever shape a request has.

use serde_json::{Map, Value, json};

use crate::refusal::{Evidence::Documented, Outcome, refuse_if};

pub(crate) trait Json {
    /// The value at `path`, or null.
    fn at(&self, path: &str) -> &Value;

    /// The place at `path`, made if need be.
    fn slot(&mut self, path: &str) -> &mut Value;

    /// Takes out the value at `path`, or null.
    fn remove(&mut self, path: &str) -> Value;

    /// Applies a JSON merge patch (RFC 7386).
    fn merge(&mut self, patch: &Value);

    fn has(&self, path: &str) -> bool {
        !self.at(path).is_null()
    }

    fn is_true(&self, path: &str) -> bool {
        self.at(path) == true
    }

    /// The string at `path`, or an empty one.
    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    /// The 32-bit integer at `path`, or zero. It is widened so that the product of two cannot overflow.
    fn number(&self, path: &str) -> i64 {
        self.at(path).as_i64().filter(|number| i32::try_from(*number).is_ok()).unwrap_or_default()
    }

    /// The list at `path`, or an empty one.
    fn list(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self, path: &str) -> Vec<&str> {
        self.list(path).iter().filter_map(Value::as_str).collect()
    }

    /// Sets the value at `path`, unless the new one is null.
    fn put(&mut self, path: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() {
            *self.slot(path) = value;
        }
    }

    /// Sets the value at `path`, unless there is one.
    fn or_put(&mut self, path: &str, value: impl Into<Value>) {
        if !self.has(path) {
            self.put(path, value);
        }
    }

    /// An object with those of `paths` that are present.
    fn pick(&self, paths: &[&str]) -> Value {
        let mut picked = json!({});
        for path in paths {
            picked.put(path, self.at(path).clone());
        }
        picked
    }

    /// Refuses a request that lacks one of `paths`.
    fn require(&self, paths: &[&str]) -> Outcome {
        paths.iter().try_for_each(|path| refuse_if(!self.has(path), Documented, format!("{path} is required.")))
    }
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        path.split('.').fold(self, |value, key| &value[key])
    }

    fn slot(&mut self, path: &str) -> &mut Value {
        path.split('.').fold(self, |value, key| {
            if !value.is_object() {
                *value = json!({});
            }
            &mut value[key]
        })
    }

    fn remove(&mut self, path: &str) -> Value {
        let removed = match path.split_once('.') {
            Some((key, rest)) => self.get_mut(key).map(|inner| inner.remove(rest)),
            None => self.as_object_mut().and_then(|fields| fields.remove(path)),
        };
        removed.unwrap_or_default()
    }

    fn merge(&mut self, patch: &Value) {
        let Value::Object(fields) = patch else {
            return self.clone_from(patch);
        };
        for (key, value) in fields {
            if value.is_null() {
                self.remove(key);
            } else if value.is_object() {
                self.or_put(key, json!({}));
                self.slot(key).merge(value);
            } else {
                self.put(key, value.clone());
            }
        }
    }
}

/// The merge patch that turns `old` into `new`.
pub(crate) fn difference(old: &Value, new: &Value) -> Value {
    let (Value::Object(old_fields), Value::Object(new_fields)) = (old, new) else {
        return new.clone();
    };
    let changed = old_fields.keys().chain(new_fields.keys()).filter(|key| old[key] != new[key]);
    changed.map(|key| (key.clone(), difference(&old[key], &new[key]))).collect::<Map<_, _>>().into()
}
