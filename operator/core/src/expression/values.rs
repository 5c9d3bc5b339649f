//! Expressions over whole objects, which yield values of any type.

use std::collections::{BTreeSet, HashMap};

use cel::{
    Context, IdedExpr, Value as Cel,
    common::ast::{EntryExpr, Expr, LiteralValue, operators},
    objects::{Key, OptionalValue},
};
use serde_json::Value;

use super::{LARGEST_VALUE, Part, Template, meter::Meter};
use crate::Error;

/// The variables of expressions.
pub struct Scope(pub(super) Context<'static, 'static>, pub(super) Meter);

impl Default for Scope {
    fn default() -> Self {
        let meter = Meter::default();
        Self(super::functions::context(&meter), meter)
    }
}

impl Scope {
    /// Gives a variable a value.
    pub fn set(&mut self, name: &str, value: &Value) {
        self.0.add_variable_from_value(name, to_cel(value));
    }
}

/// Why an expression has no value.
pub struct Unresolved {
    /// The message.
    pub error: Error,
    /// Whether it looked for a field or an item that is not there, and may yet come.
    pub is_missing: bool,
}

impl From<Error> for Unresolved {
    fn from(error: Error) -> Self {
        Self { error, is_missing: false }
    }
}

impl Template {
    /// The value of a text that is one expression and nothing else, and otherwise the text. It is never parsed again.
    pub fn value(&self, scope: &Scope) -> Result<Value, Unresolved> {
        match &self.parts[..] {
            [Part::Text(before), Part::Expression { source, tree }, Part::Text(after)]
                if before.is_empty() && after.is_empty() =>
            {
                let mut room = LARGEST_VALUE;
                let value = from_cel(&self.evaluate(source, tree, scope)?, &mut room);
                value.ok_or_else(|| {
                    self.fault(source, "gives more than 1 MiB, or what JSON cannot hold. Change it").into()
                })
            }
            _ => self.text(scope).map(Value::String),
        }
    }

    /// Each use of a variable, with the fields that are taken of it: `self.spec.host`.
    pub fn uses(&self) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for part in &self.parts {
            if let Part::Expression { tree, .. } = part {
                collect(tree, &mut Vec::new(), &mut found);
            }
        }
        found
    }
}

fn collect<'a>(tree: &'a IdedExpr, bound: &mut Vec<&'a str>, found: &mut BTreeSet<String>) {
    if let Some(path) = path_of(tree, bound) {
        found.insert(path);
        return;
    }
    let below: Vec<&IdedExpr> = match &tree.expr {
        Expr::Select(select) => vec![&select.operand],
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Map(map) => {
            let parts = |entry: &'a EntryExpr| match entry {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            };
            map.entries.iter().flat_map(|entry| parts(&entry.expr)).collect()
        }
        Expr::Comprehension(each) => {
            bound.extend([&*each.iter_var, &*each.accu_var]);
            collect(&each.loop_step, bound, found);
            collect(&each.result, bound, found);
            bound.truncate(bound.len() - 2);
            vec![&each.iter_range, &each.accu_init]
        }
        _ => Vec::new(),
    };
    for tree in below {
        collect(tree, bound, found);
    }
}

/// An expression as a path, if it only takes fields of a variable that is not `bound` by a loop.
fn path_of(tree: &IdedExpr, bound: &[&str]) -> Option<String> {
    let (operand, field): (_, &str) = match &tree.expr {
        Expr::Ident(name) => return (!bound.contains(&name.as_str())).then(|| name.clone()),
        Expr::Select(select) => (&*select.operand, &select.field),
        Expr::Call(call) if call.func_name == operators::OPT_SELECT => match &call.args[..] {
            [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }] => (operand, field),
            _ => return None,
        },
        _ => return None,
    };
    Some(format!("{}.{field}", path_of(operand, bound)?))
}

/// The library would take whole numbers for unsigned, which cannot be added to its literals.
fn to_cel(value: &Value) -> Cel {
    match value {
        Value::Null => Cel::Null,
        Value::Bool(truth) => Cel::Bool(*truth),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| Cel::Float(number.as_f64().unwrap_or_default()), Cel::Int)
        }
        Value::String(text) => text.clone().into(),
        Value::Array(items) => Cel::List(items.iter().map(to_cel).collect::<Vec<_>>().into()),
        Value::Object(entries) => {
            Cel::Map(entries.iter().map(|(key, value)| (key.clone(), to_cel(value))).collect::<HashMap<_, _>>().into())
        }
    }
}

/// Nothing if it takes more than the `room` that is left.
fn from_cel(value: &Cel, room: &mut usize) -> Option<Value> {
    *room = room.checked_sub(if let Cel::String(text) = value { text.len() } else { 1 })?;
    Some(match value {
        Cel::Null => Value::Null,
        Cel::Bool(truth) => (*truth).into(),
        Cel::Int(number) => (*number).into(),
        Cel::UInt(number) => (*number).into(),
        Cel::Float(number) => serde_json::Number::from_f64(*number)?.into(),
        Cel::String(text) => text.as_str().into(),
        Cel::List(items) => items.iter().map(|item| from_cel(item, room)).collect::<Option<_>>()?,
        Cel::Map(entries) => {
            let entry = |(key, value): (&Key, &Cel)| match key {
                Key::String(key) => {
                    *room = room.checked_sub(key.len())?;
                    Some((key.to_string(), from_cel(value, room)?))
                }
                _ => None,
            };
            entries.map.iter().map(entry).collect::<Option<_>>()?
        }
        other => <&OptionalValue>::try_from(other).ok()?.value().map_or(Some(Value::Null), |it| from_cel(it, room))?,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_keep_their_types_and_a_loop_over_a_map_goes_in_order() {
        let mut scope = Scope::default();
        scope.set("it", &json!({"n": 2, "env": {"d": "4", "a": "1", "c": "3", "b": "2", "e": "5"}}));
        for (source, expected) in [
            ("$(it.n + 1)", json!(3)),
            ("$(it.n)Gi", json!("2Gi")),
            ("$(it.?other)", Value::Null),
            ("$(it.?other.orValue([1]))", json!([1])),
            ("$(it.env.map(key, key + it.env[key]).join(' '))", json!("a1 b2 c3 d4 e5")),
            ("$({'a': 1, 'b': 1}.merge({'b': it.n}))", json!({"a": 1, "b": 2})),
            ("$(it.env.a.matches('^[0-9]+$') && has(it.n) && size(it.env) == 5)", json!(true)),
        ] {
            let value = Template::parse_trusted("field", source, &["it"]).unwrap().value(&scope).map_err(|it| it.error);
            assert_eq!(value, Ok(expected), "{source}");
        }
        assert!(
            Template::parse_trusted("field", "$(it.lower())", &["it"])
                .is_err_and(|it| it.message.contains("uses lower"))
        );
    }
}
