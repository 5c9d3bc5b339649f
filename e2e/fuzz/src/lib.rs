//! What the property tests share: a fixed seed, and documents that are nearly right.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

/// The same cases in every run: this many, or as many as `$PROPTEST_CASES` says.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A document with a few of its parts replaced, removed, wrapped, repeated, renamed or copied over others.
/// `words` are texts that mean something to whatever reads it.
pub fn mutated(document: Value, words: &[&str]) -> impl Strategy<Value = Value> + use<> {
    let plain = json!([null, true, false, 0, -1, 1.5, 1e308, i64::MIN, u64::MAX, [], {}, [null], [[]], [{}], {"": {}}]);
    let texts = ["", " ", ".", "a.b", "/", "é日", "\n", "\0", "true", "7", "[]", "{}", "$(", "${", &"é".repeat(300)];
    let mut values = plain.as_array().cloned().unwrap_or_default();
    values.extend(texts.map(Value::from));
    let meaningful: Vec<Value> = words.iter().chain(&[""]).map(|word| json!(word)).collect();
    let edit = prop_oneof![
        3 => select(values).prop_map(Edit::Put),
        2 => select(meaningful).prop_map(Edit::Put),
        2 => any::<Index>().prop_map(Edit::Copy),
        1 => any::<Index>().prop_map(Edit::Rename),
        2 => select(vec![Edit::Remove, Edit::Wrap, Edit::Repeat]),
    ];
    vec((any::<Index>(), edit), 1..6).prop_map(move |edits| {
        let mut document = document.clone();
        for (place, edit) in edits {
            edit.apply(&mut document, place);
        }
        document
    })
}

#[derive(Clone, Debug)]
enum Edit {
    Put(Value),
    /// Puts another part of the document there.
    Copy(Index),
    /// Gives a field the name of another.
    Rename(Index),
    Remove,
    Wrap,
    Repeat,
}

impl Edit {
    fn apply(self, document: &mut Value, place: Index) -> Option<()> {
        let all = pointers(document, "");
        let pointer = place.get(&all);
        let old = document.pointer(pointer)?.clone();
        *document.pointer_mut(pointer)? = match self {
            Self::Put(value) => value,
            Self::Copy(other) => document.pointer(other.get::<String>(&all))?.clone(),
            Self::Wrap => json!([old]),
            Self::Remove | Self::Repeat | Self::Rename(_) => {
                let (above, step) = pointer.rsplit_once('/')?;
                match (self, document.pointer_mut(above)?) {
                    (Self::Remove, Value::Array(items)) => drop(items.remove(step.parse().ok()?)),
                    (_, Value::Array(items)) => items.push(old),
                    (Self::Rename(other), Value::Object(fields)) => {
                        fields.remove(&unescape(step));
                        fields.insert(unescape(other.get(&all).rsplit('/').next()?), old);
                    }
                    (_, parent) => drop(parent.as_object_mut()?.remove(&unescape(step))),
                }
                return Some(());
            }
        };
        Some(())
    }
}

/// The JSON pointers of a value that is at `here`, and of all its parts.
fn pointers(value: &Value, here: &str) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten().map(|it| (it.0.replace('~', "~0").replace('/', "~1"), it.1));
    let items = value.as_array().into_iter().flatten().enumerate().map(|it| (it.0.to_string(), it.1));
    fields
        .chain(items)
        .flat_map(|(step, part)| pointers(part, &format!("{here}/{step}")))
        .chain([here.into()])
        .collect()
}

fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}
