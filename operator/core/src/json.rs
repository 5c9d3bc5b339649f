//! Looks into JSON of any shape. What is missing, or of another type, counts as empty.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

/// The text that a value is.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The fields of an object.
pub fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flat_map(Map::iter)
}

/// The value at a path with dots between its levels.
pub fn at<'a>(document: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(document, |above, name| &above[name])
}

/// The values in a document that are no objects, by their paths.
pub fn leaves(document: &Value) -> BTreeMap<String, &Value> {
    let mut found = BTreeMap::new();
    for (name, value) in entries(document) {
        match value {
            Value::Object(_) => {
                found.extend(leaves(value).into_iter().map(|(path, leaf)| (format!("{name}.{path}"), leaf)));
            }
            _ => drop(found.insert(name.clone(), value)),
        }
    }
    found
}

/// The place for the value below these names. Whatever is on the way to it becomes an object.
pub fn slot<'a, 'n>(document: &'a mut Value, names: impl Iterator<Item = &'n str>) -> &'a mut Value {
    names.fold(document, |value, name| {
        if !value.is_object() {
            *value = Map::new().into();
        }
        &mut value[name]
    })
}
