//! Fields by path, such as `lustreConfiguration.logConfiguration.level`, and when two values mean the same.

use std::collections::BTreeMap;

use fairlead_core::json::leaves;
pub use fairlead_core::json::{at as get, list};
use serde_json::{Value, json};

/// Values by path. A list is one value, and an object is none.
pub type Fields = BTreeMap<String, Value>;

pub fn flatten(tree: &Value) -> Fields {
    leaves(tree).into_iter().filter(|(_, value)| !value.is_null()).map(|(path, value)| (path, value.clone())).collect()
}

pub fn nest(fields: Fields) -> Value {
    let mut tree = json!({});
    for (path, value) in fields {
        *slot(&mut tree, &path) = value;
    }
    tree
}

pub fn text<'a>(tree: &'a Value, path: &str) -> &'a str {
    get(tree, path).as_str().unwrap_or_default()
}

/// The place for a field's value, made if need be.
pub fn slot<'a>(tree: &'a mut Value, path: &str) -> &'a mut Value {
    fairlead_core::json::slot(tree, path.split('.'))
}

/// Takes a field out, and gives its value.
pub fn take(tree: &mut Value, path: &str) -> Value {
    let (parents, name) = path.rsplit_once('.').unwrap_or(("", path));
    let parent = parents.split_terminator('.').try_fold(tree, |value, name| value.get_mut(name));
    parent.and_then(|parent| parent.as_object_mut()?.remove(name)).unwrap_or_default()
}

/// Whether a path runs through any of these names, or parts of paths.
pub fn is_under(path: &str, names: &[&str]) -> bool {
    let path = format!(".{path}.");
    names.iter().any(|name| path.contains(&format!(".{name}.")))
}

pub fn is_password(path: &str) -> bool {
    path.ends_with("assword")
}

/// Whether AWS, given `wanted`, would show `actual`.
pub fn same(path: &str, actual: &Value, wanted: &Value) -> bool {
    canonical(path, actual) == canonical(path, wanted)
}

/// One form for all the ways in which AWS and a spec can write the same thing.
pub fn canonical(path: &str, value: &Value) -> Value {
    let name = path.rsplit('.').next().unwrap_or(path);
    match value {
        Value::Array(items) => {
            // OpenZFS adds empty quotas for user 0 and group 0.
            let is_real = |item: &&Value| name != "userAndGroupQuotas" || item["storageCapacityQuotaGiB"] != 0;
            let items = items.iter().filter(is_real).map(|item| canonical(path, item));
            let set: BTreeMap<String, Value> = items.map(|item| (item.to_string(), item)).collect();
            if set.is_empty() { Value::Null } else { set.into_values().collect() }
        }
        Value::Object(entries) => entries.iter().map(|(name, value)| (name, canonical(name, value))).collect(),
        Value::String(text) => match name {
            "aliases" | "domainName" | "netBiosName" => text.to_lowercase().into(),
            "dataRepositoryPath" | "importPath" | "exportPath" | "fileSystemPath" => text.trim_end_matches('/').into(),
            // A log group comes back as a stream in it.
            "destination" | "auditLogDestination" => {
                text.split(":log-stream:").next().unwrap_or(text).trim_end_matches(":*").into()
            }
            _ if text == "NONE" => Value::Null,
            _ => value.clone(),
        },
        // AWS leaves out much that is off or zero, and -1 lifts a limit.
        _ if *value == false || *value == 0 || *value == -1 => Value::Null,
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::btree_map, prelude::*};

    use super::*;

    #[test]
    fn what_aws_rewrites_is_the_same_and_nothing_else_is() {
        let quota = |id, size| json!({"type": "USER", "id": id, "storageCapacityQuotaGiB": size});
        for (path, shown, declared, other) in [
            ("a.aliases", json!(["b.x", "a.x"]), json!(["A.x", "B.x"]), json!(["a.x"])),
            ("a.destination", json!("g:/a:log-stream:s"), json!("g:/a:*"), json!("g:/b")),
            ("dataRepositoryPath", json!("s3://a/b/"), json!("s3://a/b"), json!("s3://a/B")),
            ("a.userAndGroupQuotas", json!([quota(0, 0), quota(7, 1)]), json!([quota(7, 1)]), json!([quota(0, 1)])),
            ("a.automaticBackupRetentionDays", json!(null), json!(0), json!(1)),
            ("a.driveCacheType", json!(null), json!("NONE"), json!("READ")),
        ] {
            assert!(same(path, &shown, &declared) && !same(path, &shown, &other), "{path}");
        }
    }

    proptest! {
        #![proptest_config(fairlead_fuzz::seeded(256))]

        #[test]
        fn nesting_undoes_flattening(fields in btree_map(r"([ab]\.){0,3}[xy]", any::<i32>().prop_map(Value::from), 0..8)) {
            prop_assert_eq!(flatten(&nest(fields.clone())), fields);
        }
    }
}
