//! Specs and states as JSON: how a value is put at a dotted path, and when one shows what another declares.

use serde_json::{Value, json};

/// Sets the value at a path. Null removes it.
pub fn put(document: &mut Value, path: &str, value: &Value) {
    let Some(fields) = document.as_object_mut() else { return };
    match path.split_once('.') {
        Some((name, rest)) => put(fields.entry(name).or_insert(json!({})), rest, value),
        None if value.is_null() => drop(fields.remove(path)),
        None => drop(fields.insert(path.into(), value.clone())),
    }
}

/// Whether a service shows what was declared. It may add to maps, and reorder lists.
pub fn shows(actual: &Value, declared: &Value) -> bool {
    match (actual, declared) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, value)| shows(&actual[name], value)),
        (Value::Array(actual), Value::Array(items)) => actual.len() == items.len() && pair_up(actual, items),
        (Value::Null, Value::Array(items)) => items.is_empty(),
        (Value::Number(actual), Value::Number(declared)) if actual.is_f64() || declared.is_f64() => {
            actual.as_f64() == declared.as_f64()
        }
        _ => actual == declared,
    }
}

/// Whether each declared item is shown by an actual one of its own. One may show several, so an item that finds none
/// free has those before it move on to others.
fn pair_up(actual: &[Value], declared: &[Value]) -> bool {
    // For each actual item, the declared one that it stands for.
    let mut holders: Vec<Option<usize>> = vec![None; actual.len()];
    (0..declared.len()).all(|first| {
        // Declared items that could move, each with its place and the entry of the one that wants that.
        let (mut movers, mut is_asked) = (vec![(first, None)], vec![false; actual.len()]);
        for next in 0.. {
            let Some(&(item, _)) = movers.get(next) else { break };
            let fits = |place: &usize| shows(&actual[*place], &declared[item]);
            if let Some(free) = (0..actual.len()).filter(|place| holders[*place].is_none()).find(fits) {
                let mut step = Some((free, next));
                while let Some((place, mover)) = step {
                    (holders[place], step) = (Some(movers[mover].0), movers[mover].1);
                }
                return true;
            }
            for (place, holder) in holders.iter().enumerate().filter_map(|(place, it)| Some((place, (*it)?))) {
                if !is_asked[place] && fits(&place) {
                    is_asked[place] = true;
                    movers.push((holder, Some((place, next))));
                }
            }
        }
        false
    })
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::{btree_map, vec},
        prelude::*,
    };

    use super::*;

    proptest! {
        #![proptest_config(fairlead_fuzz::seeded(1000))]

        #[test]
        fn a_list_is_shown_in_any_order_and_with_further_fields_but_not_with_an_item_changed(
            (declared, mut shown) in vec(btree_map("[ab]", 0..2, 0..3), 1..6)
                .prop_flat_map(|items| (Just(items.clone()), Just(items).prop_shuffle())),
        ) {
            shown[0].insert("further".into(), 0);
            prop_assert!(shows(&json!(shown), &json!(declared)));
            shown[0].clear();
            prop_assert!(declared.iter().any(std::collections::BTreeMap::is_empty) || !shows(&json!(shown), &json!(declared)));
        }
    }
}
