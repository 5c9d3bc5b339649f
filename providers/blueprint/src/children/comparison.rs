//! Whether a child has what is wanted of it, although the API server fills in defaults and respells values.

use fairlead_core::{Change, Mark};
use serde_json::Value;

/// What to make of entries in a list besides the wanted ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Extras {
    /// They may have been smuggled in.
    Differ,
    /// They may have been injected on admission.
    Pass,
}

/// The wanted fields that `actual` does not have. Our own marks are among them.
pub fn differences(actual: &Value, wanted: &Value, extras: Extras) -> Vec<Change> {
    let mut found = Vec::new();
    collect("", actual, wanted, extras, &mut found);
    found
}

pub fn is_mark(change: &Change) -> bool {
    change.field.contains(Mark::PREFIX) || change.field.starts_with("metadata.ownerReferences")
}

fn collect(path: &str, actual: &Value, wanted: &Value, extras: Extras, found: &mut Vec<Change>) {
    // Others have every right to add to these.
    let extras =
        if ["metadata.finalizers", "metadata.ownerReferences"].contains(&path) { Extras::Pass } else { extras };
    match (actual, wanted) {
        (_, Value::Object(fields)) => {
            for (name, value) in fields {
                collect(format!("{path}.{name}").trim_start_matches('.'), &actual[name], value, extras, found);
            }
        }
        (Value::Array(held), Value::Array(items)) if extras == Extras::Pass => {
            if !items.iter().all(|item| held.iter().any(|it| differences(it, item, extras).is_empty())) {
                found.push(Change::new(path, actual, wanted));
            }
        }
        (Value::Array(held), Value::Array(items)) if held.len() == items.len() => {
            for (index, (held, item)) in held.iter().zip(items).enumerate() {
                collect(&format!("{path}[{index}]"), held, item, extras, found);
            }
        }
        _ if actual == wanted || actual.is_null() && is_empty(wanted) => {}
        _ if is_quantity(path) && quantity(actual).is_some() && quantity(actual) == quantity(wanted) => {}
        _ => found.push(Change::new(path, actual, wanted)),
    }
}

/// Kubernetes' own types do not store these.
fn is_empty(value: &Value) -> bool {
    *value == false || *value == 0 || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}

fn is_quantity(path: &str) -> bool {
    ["requests.", "limits.", "capacity.", "hard.", "sizeLimit"].iter().any(|name| path.contains(name))
}

/// The thousandths in an amount such as `0.5`, `500m` or `1Gi`, as text.
fn quantity(value: &Value) -> Option<String> {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = |units: [&str; 5]| i32::try_from(units.iter().position(|it| *it == unit)?).ok();
    let factor = match (unit, power(["k", "M", "G", "T", "P"]), power(["Ki", "Mi", "Gi", "Ti", "Pi"])) {
        ("", ..) => 1.0,
        ("m", ..) => 0.001,
        (_, Some(power), _) => 1000_f64.powi(power + 1),
        (_, _, power) => 1024_f64.powi(power? + 1),
    };
    Some(format!("{:.0}", number.parse::<f64>().ok()? * factor * 1000.0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn documents() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            any::<bool>().prop_map(Value::from),
            (0..3).prop_map(Value::from),
            "[ab]{0,2}".prop_map(Value::from)
        ];
        leaf.prop_recursive(3, 20, 3, |inner| {
            let fields = prop::collection::btree_map("[xyz]", inner.clone(), 0..3).prop_map(Value::from_iter);
            prop_oneof![fields, prop::collection::vec(inner, 0..3).prop_map(Value::from)]
        })
    }

    proptest! {
        #![proptest_config(fairlead_fuzz::seeded(256))]

        #[test]
        fn a_child_with_further_fields_has_what_is_wanted_and_strictness_only_finds_more(wanted in documents(), other in documents()) {
            prop_assert_eq!(differences(&json!({"spec": wanted, "status": other}), &json!({"spec": wanted}), Extras::Differ), []);
            prop_assert!(differences(&other, &wanted, Extras::Pass).is_empty() || !differences(&other, &wanted, Extras::Differ).is_empty());
        }
    }

    #[test]
    fn respelled_amounts_are_the_same_and_a_smuggled_entry_is_not() {
        let [actual, wanted] = [json!({"cpu": "500m", "memory": "1Gi"}), json!({"cpu": 0.5, "memory": "1024Mi"})]
            .map(|it| json!({"limits": it}));
        assert_eq!(differences(&actual, &wanted, Extras::Differ), []);
        let (actual, wanted) =
            (json!({"subjects": [{"name": "ada"}, {"name": "eve"}]}), json!({"subjects": [{"name": "ada"}]}));
        assert_eq!([Extras::Differ, Extras::Pass].map(|extras| differences(&actual, &wanted, extras).len()), [1, 0]);
    }
}
