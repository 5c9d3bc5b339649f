//! A manifest with expressions in its values. Its keys and its shape are fixed, so text can never add a field.

use std::collections::BTreeSet;

use fairlead_core::{
    Error, Result,
    expression::{Scope, Template, Unresolved},
};
use serde_json::{Map, Value};

pub enum Tree {
    Plain(Value),
    Text(Template),
    List(Vec<Tree>),
    Map(Vec<(String, Tree)>),
}

impl Tree {
    /// Parses the value at `field`, whose expressions may use the variables in `names`.
    pub fn parse(field: &str, value: &Value, names: &[&str]) -> Result<Self> {
        Ok(match value {
            Value::String(text) if text.contains("$(") => Self::Text(Template::parse_trusted(field, text, names)?),
            Value::Array(items) => {
                let item = |(index, item)| Self::parse(&format!("{field}[{index}]"), item, names);
                Self::List(items.iter().enumerate().map(item).collect::<Result<_>>()?)
            }
            Value::Object(entries) => {
                let entry = |(key, value): (&String, _)| {
                    if key.contains("$(") {
                        return Err(Error::invalid(format!(
                            "{field} has the key {key:?}, and keys hold no expressions. Have one expression give the whole map."
                        )));
                    }
                    Ok((key.clone(), Self::parse(&format!("{field}.{key}"), value, names)?))
                };
                Self::Map(entries.iter().map(entry).collect::<Result<_>>()?)
            }
            plain => Self::Plain(plain.clone()),
        })
    }

    /// Parses a field that is one expression, with its `$( )` or without.
    pub fn expression(field: &str, text: &str, names: &[&str]) -> Result<Self> {
        Self::parse(field, &bracketed(text).into(), names)
    }

    /// See [`Template::uses`]. What is under the keys in `except` is left out.
    pub fn uses(&self, except: &[&str]) -> BTreeSet<String> {
        match self {
            Self::Plain(_) => BTreeSet::new(),
            Self::Text(template) => template.uses(),
            Self::List(items) => items.iter().flat_map(|item| item.uses(&[])).collect(),
            Self::Map(entries) => {
                entries.iter().filter(|it| !except.contains(&&*it.0)).flat_map(|it| it.1.uses(&[])).collect()
            }
        }
    }

    /// The value, without fields and items that come to null. `rescue` may have a value for what has none.
    pub fn render(&self, scope: &Scope, rescue: Rescue<'_>) -> Result<Value, Unresolved> {
        Ok(match self {
            Self::Plain(value) => value.clone(),
            Self::Text(template) => template.value(scope).or_else(|unresolved| rescue(template, unresolved))?,
            Self::List(items) => {
                let mut values = items.iter().map(|item| item.render(scope, rescue)).collect::<Result<Vec<_>, _>>()?;
                values.retain(|value| !value.is_null());
                values.into()
            }
            Self::Map(entries) => {
                let mut fields = Map::new();
                for (key, tree) in entries {
                    fields.extend(
                        Some(tree.render(scope, rescue)?).filter(|it| !it.is_null()).map(|it| (key.clone(), it)),
                    );
                }
                fields.into()
            }
        })
    }
}

/// One expression, within `$( )`.
pub fn bracketed(text: &str) -> String {
    let text = text.trim();
    if text.starts_with("$(") { text.into() } else { format!("$({text})") }
}

pub type Rescue<'a> = &'a dyn Fn(&Template, Unresolved) -> Result<Value, Unresolved>;
