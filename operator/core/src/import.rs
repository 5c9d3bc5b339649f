//! What providers turn existing things into, on their way to becoming manifests.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use secrecy::SecretString;
use serde_json::{Map, Value, json};

use crate::{ObjectType, digest, resource::crd};

/// Leaves room for a suffix in the 63 characters of a label.
const LONGEST_NAME: usize = 52;

/// Resources for things that exist, and an account of all that they do not say.
#[derive(Default)]
pub struct Import {
    /// Parents first.
    pub resources: Vec<Imported>,
    /// What is not carried over: sentences, each with what it is about.
    pub omissions: Vec<(String, String)>,
}

impl Import {
    /// Notes something that is not carried over.
    pub fn omit(&mut self, what: &str, sentence: impl Into<String>) {
        self.omissions.push((what.into(), sentence.into()));
    }
}

/// One resource.
pub struct Imported {
    /// Its type.
    pub object_type: ObjectType,
    /// Its name.
    pub name: String,
    /// What people call its thing.
    pub what: String,
    /// Its spec.
    pub spec: Value,
    /// A field without which it is better not declared at all.
    pub essential: Option<&'static str>,
    /// The data of the one Secret that its spec refers to.
    pub secrets: BTreeMap<String, SecretString>,
}

impl Imported {
    /// A resource that refers to no Secret yet.
    pub fn new(object_type: ObjectType, name: &str, what: String, spec: Value) -> Self {
        Self { object_type, name: name.into(), what, spec, essential: None, secrets: BTreeMap::new() }
    }

    /// The name of its Secret. No generated Secret has such a name by default.
    pub fn secret_name(&self) -> String {
        format!("{}.{}", self.name, self.object_type.kind.to_lowercase())
    }

    /// Puts a value into that Secret, and gives the reference to it.
    pub fn refer(&mut self, key: &str, value: &str) -> Value {
        let mut key = key.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        if self.secrets.contains_key(&key) {
            key = format!("{key}-{}", self.secrets.len());
        }
        self.secrets.insert(key.clone(), value.into());
        json!({"name": self.secret_name(), "key": key})
    }
}

/// For each of these different texts, a name that Kubernetes accepts and no other of them has.
pub fn names(texts: impl IntoIterator<Item = String>) -> BTreeMap<String, String> {
    let mut alike: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for text in texts {
        alike.entry(slug(&text)).or_default().push(text);
    }
    let mut names = BTreeMap::new();
    for (slug, texts) in &alike {
        for text in texts {
            let is_clear = !slug.is_empty() && (texts.len() == 1 || text == slug);
            let name = if is_clear { slug.clone() } else { format!("{slug}-{}", &digest(text)[..8]) };
            names.insert(text.clone(), name.trim_start_matches('-').into());
        }
    }
    names
}

fn slug(text: &str) -> String {
    let text = deunicode::deunicode(text).to_lowercase();
    let words: Vec<&str> = text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    words.join("-").chars().take(LONGEST_NAME).collect::<String>().trim_end_matches('-').into()
}

/// The shape of a spec.
pub struct Mould(Value);

impl Mould {
    /// That of this type.
    pub fn of<Spec: JsonSchema>() -> Self {
        Self(crd::schema::<Spec>(true))
    }

    /// What fits of a thing's representation, and the rest by the paths of its fields.
    pub fn cast(&self, representation: Value) -> (Value, Vec<(String, Value)>) {
        let mut rest = Vec::new();
        (cast(representation, &self.0, "", &mut rest), rest)
    }
}

fn cast(value: Value, schema: &Value, path: &str, rest: &mut Vec<(String, Value)>) -> Value {
    match (value, schema["type"].as_str()) {
        (Value::Object(entries), Some("object")) => {
            let mut fitting = Map::new();
            for (name, value) in entries.into_iter().filter(|entry| !entry.1.is_null()) {
                let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                match schema["properties"].get(&name).or(schema.get("additionalProperties")) {
                    Some(schema) => drop(fitting.insert(name, cast(value, schema, &path, rest))),
                    None => rest.push((path, value)),
                }
            }
            fitting.retain(|_, value| !value.is_null());
            fitting.into()
        }
        (Value::Array(items), Some("array")) => {
            items.into_iter().map(|it| cast(it, &schema["items"], path, rest)).collect()
        }
        // Providers' own parsers take all these, so files that were written by hand have them.
        (single @ Value::String(_), Some("array")) => json!([cast(single, &schema["items"], path, rest)]),
        (plain @ (Value::Bool(_) | Value::Number(_)), Some("string")) => plain.to_string().into(),
        (Value::String(text), Some("boolean" | "integer")) => match serde_json::from_str(&text.to_lowercase()) {
            Ok(plain @ (Value::Bool(_) | Value::Number(_))) => plain,
            _ if text.is_empty() => Value::Null,
            _ => text.into(),
        },
        (value, _) => value,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(fairlead_fuzz::seeded(256))]

        #[test]
        fn different_texts_get_different_names_that_kubernetes_accepts(
            texts in prop::collection::btree_set("[aA_ é日/-]{0,4}|a{50,60}", 0..12)
        ) {
            let names = names(texts.clone());
            prop_assert_eq!(names.values().collect::<BTreeSet<_>>().len(), texts.len());
            for name in names.values() {
                prop_assert!((1..=63).contains(&name.len()) && name.trim_matches('-') == name, "{name}");
                prop_assert!(name.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-'));
            }
        }
    }

    #[test]
    fn a_name_stays_readable_and_a_plain_one_survives_a_lookalike() {
        let names = names(["Zoë's App", "shop", "Shop"].map(String::from));
        assert_eq!([&names["Zoë's App"], &names["shop"]], ["zoe-s-app", "shop"]);
    }
}
