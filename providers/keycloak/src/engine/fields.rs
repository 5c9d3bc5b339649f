//! Fields of a representation by path, and when two values mean the same.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value, json};

/// Values by path: `enabled`, or `attributes.frontendUrl` for an entry of a map.
pub type Fields = BTreeMap<String, Value>;

/// The fields that `settings` declares. Keycloak's maps hold text only.
pub fn declared(settings: &impl Serialize) -> Fields {
    let mut fields = Fields::new();
    let Value::Object(settings) = json!(settings) else { return fields };
    for (name, value) in settings {
        match value {
            Value::Null => {}
            Value::Object(entries) => {
                for (key, value) in entries.into_iter().filter(|entry| !entry.1.is_null()) {
                    let text = if value.is_string() { value } else { value.to_string().into() };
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

/// The place for a field's value, made if need be.
pub fn slot<'a>(body: &'a mut Value, path: &str) -> &'a mut Value {
    path.splitn(2, '.').fold(body, |value, key| {
        if !value.is_object() {
            *value = Map::new().into();
        }
        &mut value[key]
    })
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
        |value: &Value| *value == "" || *value == false || *value == 0 || value.as_array().is_some_and(Vec::is_empty);
    match (actual, wanted) {
        (Value::Null, other) | (other, Value::Null) => other.is_null() || is_empty(other),
        (Value::Array(actual), Value::Array(wanted)) if !ordered => as_set(actual) == as_set(wanted),
        _ => actual == wanted,
    }
}

/// A list in a stable order, so that a plan does not change from one read to the next.
pub fn stable(value: &Value, ordered: bool) -> Value {
    value.as_array().filter(|_| !ordered).map_or_else(|| value.clone(), |list| as_set(list).into_iter().collect())
}

fn as_set(list: &[Value]) -> std::collections::BTreeSet<&str> {
    list.iter().filter_map(Value::as_str).collect()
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
