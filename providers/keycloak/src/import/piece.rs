//! A resource in the making, and how secrets are kept out of its spec.

use fairlead_core::{Mark, import::Imported};
use serde_json::{Value, json};

use crate::{
    engine::MASK,
    fields::{self, list, text},
};

/// How the names of settings that hold a secret end.
const SECRET_ENDINGS: [&str; 7] = ["apikey", "credential", "password", "privatekey", "salt", "secret", "secretkey"];

/// A resource in the making. Its spec starts as the thing's representation.
pub struct Piece {
    pub resource: Imported,
    pub is_built_in: bool,
    /// Whether Keycloak's API takes no change of it.
    pub is_locked: bool,
    /// Whether it is to get no resource after all.
    pub is_dropped: bool,
    /// What is not carried over, as sentences.
    pub omissions: Vec<String>,
}

impl Piece {
    pub fn omit(&mut self, sentence: impl Into<String>) {
        self.omissions.push(sentence.into());
    }

    pub fn get(&self, path: &str) -> &Value {
        fields::get(&self.resource.spec, path)
    }

    /// Gives a field a value. Null takes it away.
    pub fn set(&mut self, path: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => fields::remove(&mut self.resource.spec, path),
            value => *fields::slot(&mut self.resource.spec, path) = value,
        }
    }

    /// Gives a field a value, unless it has one.
    pub fn assume(&mut self, path: &str, value: impl Into<Value>) {
        if self.get(path).is_null() {
            self.set(path, value);
        }
    }

    pub fn take(&mut self, path: &str) -> Value {
        let value = self.get(path).clone();
        self.set(path, Value::Null);
        value
    }

    /// Declares a list or a set of roles, unless it is empty where a new thing's is too.
    pub fn set_members(&mut self, field: &str, members: Value) {
        let is_needed = self.is_built_in || !fields::same(&Value::Null, &members, false);
        self.set(field, if is_needed { members } else { Value::Null });
    }

    /// Replaces the secret at `path` by a reference in `field`, if its value is to be had.
    pub fn refer(&mut self, path: &str, field: &str) {
        let secret = self.take(path);
        match &*secret_text(&secret) {
            "" => {}
            MASK => {
                self.omit(format!(
                    "{path} is masked. Keycloak keeps one that it has; for a new one, set spec.{field}."
                ));
            }
            value => {
                let reference = self.resource.refer(path.rsplit('.').next().unwrap_or(path), value);
                self.set(field, reference);
            }
        }
    }

    /// Takes out of a map our own marks, what is empty, and what is secret.
    pub fn sift(&mut self, field: &str, map: Value) -> Value {
        let Value::Object(mut entries) = map else { return Value::Null };
        entries.retain(|key, value| {
            let only = if let [only] = list(value) { only } else { &*value };
            let is_ours = key.starts_with(Mark::PREFIX.trim_end_matches('/'));
            let is_stated = !is_ours && !only.is_null() && *only != "" && *only != json!([]);
            if is_stated && is_secret(key, only) {
                self.omit(format!(
                    "{field}.{key} is a secret that no field refers to. Keycloak keeps one that it has."
                ));
                return false;
            }
            is_stated
        });
        entries.into()
    }

    pub fn sift_field(&mut self, field: &str) {
        let map = self.take(field);
        let map = self.sift(field, map);
        self.set(field, map);
    }
}

/// What Keycloak would take a value for. Some of its maps hold lists, and it reads the first item.
pub fn secret_text(value: &Value) -> String {
    match value {
        Value::Array(items) => items.first().map(secret_text).unwrap_or_default(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => text(value).into(),
    }
}

pub fn is_secret(key: &str, value: &Value) -> bool {
    if let Value::Array(items) = value {
        return items.iter().any(|item| is_secret(key, item));
    }
    let key = key.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    let is_plain = value.as_str().is_none_or(|it| it.parse::<bool>().is_ok());
    *value == MASK || !is_plain && SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending))
}
