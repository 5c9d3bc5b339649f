//! Fields of a representation by path, and when two values mean the same.

use std::collections::BTreeMap;

pub use fairlead_core::json::{entries, list, text};
use serde::Serialize;
use serde_json::{Value, json};

/// Values by path: `enabled`, or `attributes.frontendUrl` for an entry of a map.
pub type Fields = BTreeMap<String, Value>;

/// The fields that `settings` declares. Keycloak's maps hold text, or lists of it.
pub fn declared(settings: &impl Serialize) -> Fields {
    let mut fields = Fields::new();
    let Value::Object(settings) = json!(settings) else { return fields };
    for (name, value) in settings {
        match value {
            Value::Null => {}
            Value::Object(entries) => {
                for (key, value) in entries.into_iter().filter(|entry| !entry.1.is_null()) {
                    let text = if value.is_string() || value.is_array() { value } else { value.to_string().into() };
                    fields.insert(format!("{name}.{key}"), text);
                }
            }
            value => drop(fields.insert(name, value)),
        }
    }
    fields
}

pub fn get<'a>(body: &'a Value, path: &str) -> &'a Value {
    path.splitn(2, '.').fold(body, |value, key| &value[key])
}

/// The object with these fields.
pub fn nest(fields: &Fields) -> Value {
    let mut body = json!({});
    for (path, value) in fields {
        *slot(&mut body, path) = value.clone();
    }
    body
}

/// The values of an object, or none.
pub fn values(object: &Value) -> impl Iterator<Item = &Value> {
    entries(object).map(|(_, value)| value)
}

/// The place for a field's value, made if need be.
pub fn slot<'a>(body: &'a mut Value, path: &str) -> &'a mut Value {
    fairlead_core::json::slot(body, path.splitn(2, '.'))
}

pub fn remove(body: &mut Value, path: &str) {
    let (parent, key) = match path.split_once('.') {
        Some((map, key)) => (body.get_mut(map), key),
        None => (Some(body), path),
    };
    parent.and_then(Value::as_object_mut).map(|entries| entries.remove(key));
}

/// Keycloak omits some empty values and shows others, and returns most lists in any order.
pub fn same(actual: &Value, wanted: &Value, ordered: bool) -> bool {
    let is_empty =
        |value: &Value| *value == "" || *value == false || *value == 0 || *value == json!([]) || *value == json!({});
    match (actual, wanted) {
        (Value::Null, other) | (other, Value::Null) => other.is_null() || is_empty(other),
        (Value::Array(actual), Value::Array(wanted)) if !ordered => as_set(actual).keys().eq(as_set(wanted).keys()),
        _ => actual == wanted,
    }
}

/// A list in a stable order, so that a plan does not change from one read to the next.
pub fn stable(value: &Value, ordered: bool) -> Value {
    value
        .as_array()
        .filter(|_| !ordered)
        .map_or_else(|| value.clone(), |list| as_set(list).into_values().cloned().collect())
}

/// What a document means: without the order of its lists, and without what Keycloak may show or leave out.
pub fn essence(value: &Value) -> Value {
    match value {
        Value::Array(items) => stable(&items.iter().map(essence).collect(), false),
        Value::Object(entries) => {
            // An empty object has meaning under other names: a validator with no settings is one.
            let is_void = |name: &str, value: &Value| match value {
                Value::Object(entries) => {
                    entries.is_empty()
                        && ["annotations", "attributes", "config", "configuration", "validations"].contains(&name)
                }
                _ => *value != 0 && same(&Value::Null, value, false),
            };
            entries
                .iter()
                .map(|(name, value)| (name, essence(value)))
                .filter(|(name, value)| !is_void(name, value))
                .collect()
        }
        _ => value.clone(),
    }
}

fn as_set(list: &[Value]) -> BTreeMap<String, &Value> {
    list.iter().map(|item| (item.to_string(), item)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_entry_is_one_field_even_if_its_name_has_dots() {
        let fields = declared(&json!({"enabled": true, "name": null, "attributes": {"a.b": 1}}));
        assert_eq!(json!(fields), json!({"enabled": true, "attributes.a.b": "1"}));
        let mut body = json!({"attributes": "nonsense"});
        *slot(&mut body, "attributes.a.b") = "1".into();
        assert_eq!(body, json!({"attributes": {"a.b": "1"}}));
    }

    #[test]
    fn absent_equals_empty_and_order_counts_only_where_it_has_meaning() {
        for empty in [json!(""), json!([]), json!(false), json!(0)] {
            assert!(same(&Value::Null, &empty, false));
        }
        assert!(!same(&Value::Null, &json!("false"), false));
        assert!(same(&json!(["de", "en"]), &json!(["en", "de", "en"]), false));
        assert!(!same(&json!(["de", "en"]), &json!(["en", "de"]), true));
    }
}
