//! Policy documents, compared by what they mean. IAM reformats them, and reorders keys and lists.

use std::collections::BTreeMap;

use fairlead_core::{Error, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

/// A policy as a spec has it: written out in YAML, or as JSON text.
#[derive(Deserialize)]
pub struct Document(Value);

impl JsonSchema for Document {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Document".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-preserve-unknown-fields": true})
    }
}

impl Document {
    pub fn parse(&self, field: &str) -> Result<Value> {
        let policy = match &self.0 {
            Value::String(text) => serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|error| Error::invalid(format!("spec.{field} is not JSON: {error}. Correct it.")))?,
            written => written.clone(),
        };
        if policy.get("Statement").is_none() {
            return Err(Error::invalid(format!("spec.{field} has no Statement. Give a whole policy document.")));
        }
        Ok(policy)
    }
}

/// A document as IAM returns it.
pub fn decode(text: &str) -> Value {
    serde_json::from_slice(&percent_encoding::percent_decode_str(text).collect::<Vec<u8>>()).unwrap_or_default()
}

/// One form for all documents that mean the same.
pub fn meaning(policy: &Value) -> Value {
    canonical("", policy)
}

fn canonical(key: &str, value: &Value) -> Value {
    match value {
        Value::Array(items) => {
            let set: BTreeMap<String, Value> =
                items.iter().map(|item| canonical(key, item)).map(|it| (it.to_string(), it)).collect();
            match set.into_values().collect::<Vec<_>>() {
                mut one if one.len() == 1 => one.remove(0),
                many => many.into(),
            }
        }
        Value::Object(entries) => {
            let stated = entries.iter().filter(|(key, value)| *key != "Sid" || *value != "");
            stated.map(|(key, value)| (key, canonical(key, value))).collect()
        }
        Value::String(text) => match (key, text.strip_suffix(":root")) {
            ("AWS", Some(account)) if account.starts_with("arn:") => account.rsplit(':').next().into(),
            ("Action" | "NotAction", _) => text.to_lowercase().into(),
            _ => value.clone(),
        },
        // IAM keeps `true` and `10` as text.
        _ => value.to_string().into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn spellings_of_one_policy_mean_the_same_and_another_effect_does_not() {
        let statement = |effect, principal, action, secure| json!({"Effect": effect, "Principal": {"AWS": principal}, "Action": action, "Condition": {"Bool": {"a": secure}}});
        let ours =
            json!({"Statement": statement("Allow", json!(["123456789012"]), json!(["sts:assumeRole"]), json!(true))});
        for (effect, is_same) in [("Allow", true), ("Deny", false)] {
            let shown =
                statement(effect, json!("arn:aws:iam::123456789012:root"), json!("sts:AssumeRole"), json!("true"));
            assert_eq!(meaning(&json!({"Statement": [shown]})) == meaning(&ours), is_same);
        }
    }

    proptest! {
        #![proptest_config(fairlead_fuzz::seeded(256))]

        #[test]
        fn order_has_no_meaning_but_every_resource_has(
            (resources, shuffled) in prop::collection::vec("[a-c%+ ]{1,3}", 1..5).prop_flat_map(|it| (Just(it.clone()), Just(it).prop_shuffle()))
        ) {
            let policy = |resources: &[String]| json!({"Statement": [{"Resource": resources}]});
            let sent = policy(&shuffled).to_string();
            let shown = decode(&percent_encoding::utf8_percent_encode(&sent, percent_encoding::NON_ALPHANUMERIC).to_string());
            prop_assert_eq!(meaning(&shown), meaning(&policy(&resources)));
            prop_assert_ne!(meaning(&shown), meaning(&policy(&[resources, vec!["more".into()]].concat())));
        }
    }
}
