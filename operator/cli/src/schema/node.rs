//! One node of a structural schema, and the faults that it finds in a value.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Map, Value};

use super::rules::{self, Rule, matches};
use crate::spelling;

/// How much of a value a message quotes.
const LONGEST_QUOTE: usize = 80;

pub struct Fault {
    pub path: String,
    pub message: String,
    /// Whether the value there may be a secret that was meant for a Secret.
    pub is_sensitive: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    /// Empty for a node that takes anything.
    #[serde(rename = "type")]
    sort: String,
    properties: BTreeMap<String, Node>,
    #[serde(deserialize_with = "schema_or_truth")]
    additional_properties: Option<Box<Node>>,
    items: Option<Box<Node>>,
    required: Vec<String>,
    #[serde(rename = "enum")]
    choices: Vec<Value>,
    pattern: Option<String>,
    minimum: Option<f64>,
    maximum: Option<f64>,
    #[serde(alias = "minLength", alias = "minItems")]
    least: usize,
    #[serde(alias = "maxLength", alias = "maxItems", alias = "maxProperties")]
    most: Option<usize>,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    keys: Vec<String>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    is_open: bool,
    #[serde(rename = "x-kubernetes-validations")]
    rules: Vec<Rule>,
}

fn schema_or_truth<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Box<Node>>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Bool(takes_any) => Ok(takes_any.then(Box::default)),
        schema => serde_json::from_value(schema).map_err(D::Error::custom),
    }
}

impl Node {
    /// All faults of a manifest. Those of one that `is_secret` quote no value.
    pub fn check(&self, manifest: &Value, is_secret: bool) -> Vec<Fault> {
        let mut walk = Walk { is_secret, faults: Vec::new(), mistyped: 0 };
        walk.visit(self, manifest, "");
        walk.faults
    }

    fn takes(&self, value: &Value) -> bool {
        match self.sort.as_str() {
            "object" => value.is_object(),
            "array" => value.is_array(),
            "string" => value.is_string(),
            "boolean" => value.is_boolean(),
            "integer" => value.is_i64(),
            "number" => value.is_number(),
            _ => true,
        }
    }

    /// Why a value of the right type is not allowed.
    fn objection(&self, value: &Value) -> Option<String> {
        let (size, unit) = match value {
            Value::String(text) => (text.chars().count(), "characters"),
            Value::Array(items) => (items.len(), "entries"),
            Value::Object(entries) => (entries.len(), "entries"),
            _ => (self.least, ""),
        };
        let (number, text) = (value.as_f64(), value.as_str());
        if !self.choices.is_empty() && !self.choices.contains(value) {
            let all: Vec<String> = self.choices.iter().map(|it| it.to_string().replace('"', "")).collect();
            let names = self.choices.iter().filter_map(Value::as_str);
            let advice = spelling::suggest(text.unwrap_or_default(), names, &format!("Use one of {}.", all.join(", ")));
            return Some(format!("which is not a choice. {advice}"));
        }
        match (self.most, self.minimum.zip(number), self.maximum.zip(number), self.pattern.as_ref().zip(text)) {
            _ if size < self.least => Some(format!("with {size} {unit}. Give it at least {}.", self.least)),
            (Some(most), ..) if size > most => Some(format!("with {size} {unit}. Give it at most {most}.")),
            (_, Some((least, number)), ..) if number < least => {
                Some(format!("which is too small. Make it at least {least}."))
            }
            (_, _, Some((most, number)), _) if number > most => {
                Some(format!("which is too large. Make it at most {most}."))
            }
            (.., Some((pattern, text))) if !matches(pattern, text) => {
                Some(format!("which has the wrong form. Make it match {pattern}"))
            }
            _ => None,
        }
    }
}

struct Walk {
    is_secret: bool,
    faults: Vec<Fault>,
    /// How many values so far have had the wrong type. Rules cannot be tried on what holds one.
    mistyped: usize,
}

impl Walk {
    fn visit(&mut self, node: &Node, value: &Value, path: &str) {
        if !node.takes(value) {
            self.mistyped += 1;
            let (sort, advice) = expectation(&node.sort, value);
            // Where a reference belongs, people write the secret itself.
            let is_sensitive = path.ends_with("Ref") && node.properties.contains_key("key");
            let shown = self.quote(value, is_sensitive);
            return self.faults.push(Fault {
                path: path.into(),
                message: format!("{path} is {shown}, but must be {sort}. {advice}"),
                is_sensitive,
            });
        }
        // A schema cannot be recursive, so lists that nest end in an object that takes no field.
        if node.most == Some(0) && value.as_object().is_some_and(|fields| !fields.is_empty()) {
            let levels = path.matches('[').count().saturating_sub(1);
            return self.add(path, format!("{path} is more than {levels} levels deep. Flatten it."));
        }
        if let Some(objection) = node.objection(value) {
            self.add(path, format!("{path} is {}, {objection}", self.quote(value, false)));
        }
        let mistyped = self.mistyped;
        match (value, &node.items) {
            (Value::Object(fields), _) if !node.sort.is_empty() => self.visit_fields(node, fields, path),
            (Value::Array(items), Some(each)) => self.visit_items(node, each, items, path),
            _ => {}
        }
        for Rule { message, .. } in
            if self.mistyped == mistyped { rules::broken(&node.rules, value) } else { Vec::new() }
        {
            match value.as_object() {
                Some(fields) => {
                    let named = message.split([' ', ',', ':']).find(|word| fields.contains_key(*word));
                    self.add(
                        &named.map_or_else(|| path.into(), |name| join(path, name)),
                        format!("In {path}: {message}."),
                    );
                }
                None => self.add(path, format!("{path} is {}, but {message}.", self.quote(value, false))),
            }
        }
    }

    fn visit_fields(&mut self, node: &Node, fields: &Map<String, Value>, path: &str) {
        let mut meant = Vec::new();
        for (name, value) in fields {
            match node.properties.get(name).or(node.additional_properties.as_deref()) {
                Some(below) => self.visit(below, value, &join(path, name)),
                None if node.is_open => {}
                None => meant.extend(self.unknown(node, name, path)),
            }
        }
        for name in node.required.iter().filter(|name| !fields.contains_key(*name) && !meant.contains(&name.as_str())) {
            let path = join(path, name);
            self.add(&path, format!("{path} is missing. Add it."));
        }
    }

    /// Notes a field that `node` lacks, and gives the one that was probably meant.
    fn unknown<'a>(&mut self, node: &'a Node, name: &str, path: &str) -> Option<&'a str> {
        let meant = spelling::closest(name, node.properties.keys().map(String::as_str));
        let home = node.properties.iter().find(|(_, below)| below.properties.contains_key(name));
        let advice = match (meant, home) {
            (Some(meant), _) => format!("Did you mean {meant}?"),
            (_, Some((home, _))) => format!("Did you mean {}?", join(&join(path, home), name)),
            _ => "Remove it, or check how it is indented.".into(),
        };
        let (path, is_sensitive) = (join(path, name), matches("(?i)secret|password|credential|privatekey", name));
        self.faults.push(Fault { message: format!("{path} is not a field. {advice}"), path, is_sensitive });
        meant
    }

    fn visit_items(&mut self, list: &Node, each: &Node, items: &[Value], path: &str) {
        let mut seen = BTreeSet::new();
        for (index, item) in items.iter().enumerate() {
            let path = format!("{path}[{index}]");
            self.visit(each, item, &path);
            let identity: Vec<String> =
                list.keys.iter().filter_map(|key| Some(format!("{key} {}", item.get(key)?))).collect();
            if !identity.is_empty() && !seen.insert(identity.clone()) {
                self.add(
                    &path,
                    format!(
                        "{path} has the {}, as an earlier entry has. Rename or remove one.",
                        identity.join(" and ")
                    ),
                );
            }
        }
    }

    fn add(&mut self, path: &str, message: String) {
        self.faults.push(Fault { path: path.into(), message, is_sensitive: false });
    }

    fn quote(&self, value: &Value, is_sensitive: bool) -> String {
        match value {
            Value::Object(_) => "a map".into(),
            Value::Array(_) => "a list".into(),
            Value::Null => "empty".into(),
            _ if self.is_secret || is_sensitive => "(redacted)".into(),
            Value::String(text) if text.len() > LONGEST_QUOTE => {
                format!("{:?}…", &text[..text.floor_char_boundary(LONGEST_QUOTE)])
            }
            _ => value.to_string(),
        }
    }
}

fn join(path: &str, name: &str) -> String {
    if path.is_empty() { name.into() } else { format!("{path}.{name}") }
}

/// What people call a type, and how they get to it from `value`.
fn expectation(sort: &str, value: &Value) -> (&'static str, &'static str) {
    let otherwise = match value.as_str() {
        Some(text) if text.starts_with(char::is_numeric) && text.ends_with(char::is_alphabetic) => {
            "Write one with no unit; `kubectl explain` says which is meant."
        }
        Some(_) => "Write one, without quotes.",
        None => "Write one.",
    };
    match sort {
        "object" => ("a map", "Write its fields, as `kubectl explain` lists them."),
        "array" => ("a list", "Put it in [ ]."),
        "string" if value.is_boolean() || value.is_number() => ("text", "Put it in quotes."),
        "string" => ("text", "Write one value."),
        "boolean" => ("true or false", otherwise),
        "integer" => ("a whole number", otherwise),
        _ => ("a number", otherwise),
    }
}
