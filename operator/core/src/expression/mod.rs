//! Text with CEL expressions inside `$(...)`. `$$(` is a literal `$(`.

mod cost;
mod functions;
#[cfg(test)]
mod fuzz;
mod meter;
mod values;

use std::sync::{Arc, LazyLock};

use cel::{Env, ExecutionError, IdedExpr, RuntimeOptions, Value, extensions, parser::PrattParser};

pub use self::values::{Scope, Unresolved};
use self::{cost::Cost, meter::Meter};
use crate::{Error, Result, Strings, contract::plan::shorten};

/// The names before the dots of functions, and those of types.
const LIBRARIES: [&str; 8] = ["base64", "optional", "strings", "string", "int", "bool", "list", "map"];
const LONGEST_EXPRESSION: usize = 1024;
const LONGEST_QUOTE: usize = 200;
const DEEPEST: u16 = 32;
const MOST_ITERATIONS: u64 = 10_000;
/// The most bytes that an expression may be able to build, and the most that a text may come to.
const LARGEST_VALUE: usize = 1 << 20;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    // Neither library clashes with the standard one, as the tests show.
    let _ = env.add_library(extensions::Strings::default());
    let _ = env.add_library(extensions::Encoders::default());
    env.set_options(RuntimeOptions::default().with_max_iterations(MOST_ITERATIONS));
    Arc::new(env)
});

/// A parsed text, which remembers its field for messages.
pub struct Template {
    field: String,
    parts: Vec<Part>,
}

enum Part {
    Text(String),
    Expression { source: String, tree: IdedExpr },
}

impl Template {
    /// Among the names of variables, this allows any.
    pub const ANY: &str = "*";

    /// Parses `text`, whose expressions may use the variables in `names`.
    pub fn parse(field: &str, text: &str, names: &[&str]) -> Result<Self> {
        Self::parse_within(field, text, names, Cost::VARIABLE)
    }

    /// The same for a blueprint.
    pub fn parse_trusted(field: &str, text: &str, names: &[&str]) -> Result<Self> {
        Self::parse_within(field, text, names, Cost::TRUSTED)
    }

    fn parse_within(field: &str, text: &str, names: &[&str], size: usize) -> Result<Self> {
        let mut template = Self { field: field.into(), parts: Vec::new() };
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("$(") {
            if let Some(before) = before.strip_suffix('$') {
                template.parts.push(Part::Text(format!("{before}$(")));
                rest = after;
                continue;
            }
            let Some((source, after)) = split_at_closing_parenthesis(after) else {
                return Err(Error::invalid(format!(
                    "{field} has a $( with no ) within {LONGEST_EXPRESSION} characters. Close it, or write $$( for a \
                     literal $(."
                )));
            };
            let tree = template.compile(source, names, size)?;
            template.parts.extend([Part::Text(before.into()), Part::Expression { source: source.into(), tree }]);
            rest = after;
        }
        template.parts.push(Part::Text(rest.into()));
        Ok(template)
    }

    /// No fewer than the expressions in `text`, found without parsing any.
    pub(crate) fn count_expressions(text: &str) -> usize {
        text.matches("$(").count() - text.matches("$$(").count()
    }

    /// The text with each expression replaced by its value. Errors never quote a variable's value.
    pub fn render(&self, variables: &Strings) -> Result<String> {
        let mut scope = Scope::default();
        for (name, value) in variables {
            scope.0.add_variable_from_value(name, value.clone());
        }
        self.text(&scope).map_err(|unresolved| unresolved.error)
    }

    fn text(&self, scope: &Scope) -> Result<String, Unresolved> {
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Text(literal) => text.push_str(literal),
                Part::Expression { source, tree } => {
                    text += &match self.evaluate(source, tree, scope)? {
                        Value::String(text) => Arc::unwrap_or_clone(text),
                        Value::Int(number) => number.to_string(),
                        Value::UInt(number) => number.to_string(),
                        Value::Float(number) => number.to_string(),
                        Value::Bool(truth) => truth.to_string(),
                        _ => {
                            return Err(self
                                .fault(source, "gives neither text, a number nor a truth value. Convert it")
                                .into());
                        }
                    };
                    if text.len() > LARGEST_VALUE {
                        return Err(self.fault(source, "makes the text longer than 1 MiB. Shorten it").into());
                    }
                }
            }
        }
        Ok(text)
    }

    fn compile(&self, source: &str, names: &[&str], size: usize) -> Result<IdedExpr> {
        let too_deep = || self.fault(source, &format!("has more than {DEEPEST} levels. Simplify it"));
        // The default parser overflows the stack on input that is within these limits.
        let mut tree =
            PrattParser::new().enable_optional_syntax(true).max_recursion_depth(DEEPEST).parse(source).map_err(
                |errors| {
                    let cause = errors.errors.first().map_or("", |error| &error.msg);
                    if cause.starts_with("expression recursion limit") {
                        return too_deep();
                    }
                    self.fault(source, &format!("is not CEL ({cause}). Correct it"))
                },
            )?;
        let mut scope = names.iter().map(|name| (*name, size)).collect();
        Cost::of(&tree, &mut scope, 0).map_err(|cost| match cost {
            Cost::Unknown(name) => self.fault(source, &format!("uses {name}. Use one of {}", names.join(", "))),
            Cost::TooDeep => too_deep(),
            Cost::TooHigh => self.fault(source, "could build more than 1 MiB. Simplify it"),
        })?;
        let unknown = |name| self.fault(source, &format!("uses {name}, which is not there. Remove it"));
        functions::link(&mut tree, false).map_err(unknown).map(|()| tree)
    }

    fn evaluate(&self, source: &str, tree: &IdedExpr, Scope(context, meter): &Scope) -> Result<Value, Unresolved> {
        meter.reset();
        let outcome = context.resolve(tree);
        if meter.is_over() {
            let problem = format!("builds more than {} MiB on its way. Give it smaller values", Meter::MEBIBYTES);
            return Err(self.fault(source, &problem).into());
        }
        outcome.map_err(|error| {
            let is_missing = matches!(error, ExecutionError::NoSuchKey(_) | ExecutionError::IndexOutOfBounds(_));
            let problem = match error {
                ExecutionError::UndeclaredReference(name) => format!("uses {name}, which is not there. Remove it"),
                ExecutionError::IterationBudgetExceeded { limit } => {
                    format!("takes more than {limit} iterations. Loop over less")
                }
                // The library's messages quote operands, which may be secret. A key in the source is not.
                ExecutionError::NoSuchKey(key) if source.contains(&format!(".{key}")) => {
                    format!("uses the field {key}, which is not there. Set it, or guard it with has()")
                }
                _ => "fails when it is evaluated. Check its types, indexes and loops".into(),
            };
            Unresolved { error: self.fault(source, &problem), is_missing }
        })
    }

    fn fault(&self, source: &str, problem: &str) -> Error {
        // A status has room for only so much, and the problem comes last.
        Error::invalid(format!("In {}, $({}) {problem}.", self.field, shorten(source, LONGEST_QUOTE)))
    }
}

/// Splits `text` around the first `)` that is neither quoted nor matched by a `(`.
fn split_at_closing_parenthesis(text: &str) -> Option<(&str, &str)> {
    let (mut depth, mut quote) = (0_usize, None);
    let mut characters = text.char_indices().take(LONGEST_EXPRESSION + 1);
    while let Some((index, character)) = characters.next() {
        match (quote, character) {
            (Some(_), '\\') => drop(characters.next()),
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '(') => depth += 1,
            (None, ')') if depth == 0 => return Some((&text[..index], &text[index + 1..])),
            (None, ')') => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(text: &str) -> Result<String, String> {
        let variables = Strings::from([("id".into(), "shop".into()), ("secret".into(), "hunter2".into())]);
        let rendered = Template::parse("spec.x", text, &["id", "secret"]).and_then(|it| it.render(&variables));
        rendered.map_err(|error| error.message)
    }

    #[test]
    fn expressions_are_replaced_by_their_values() {
        for (text, expected) in [
            ("$(id)/x", "shop/x"),
            ("$$(id) ${id} $ $(size(id))", "$(id) ${id} $ 4"),
            (r#"$(id + ')' + "\"(")"#, "shop)\"("),
            ("$(base64.encode(bytes(id + ':' + secret)))", "c2hvcDpodW50ZXIy"),
            ("$(id.replace('o', '0').upperAscii())", "SH0P"),
            ("$(id.split('h').map(part, part + '!')[1])", "op!"),
        ] {
            assert_eq!(render(text).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn mistakes_name_the_field_and_never_a_value() {
        for (text, hint) in [
            ("$(idd)", "uses idd. Use one of id, secret"),
            ("$(id", "no )"),
            ("$(id +)", "not CEL"),
            ("$(int(secret))", "fails"),
            ("$({'a': 1}[secret])", "fails"),
            ("$([secret])", "neither"),
        ] {
            let message = render(text).unwrap_err();
            assert!(message.contains(hint) && message.contains("spec.x") && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn expressions_that_could_exhaust_memory_or_stack_are_not_run() {
        for source in [
            format!("[id]{}[0]", ".map(x, x + x)".repeat(25)),
            format!("id{}", ".replace('', id)".repeat(8)),
            format!("1{}", "+1".repeat(500)),
            format!("{}1{}", "(1+".repeat(250), ")".repeat(250)),
            format!("{}1{}", "[".repeat(500), "]".repeat(500)),
            format!("{}true", "!-".repeat(500)),
            "'%.999999999f'.format([1.0])".into(),
        ] {
            assert!(render(&format!("$({source})")).is_err(), "{source}");
        }
    }

    #[test]
    fn the_cost_is_not_hidden_by_an_empty_list_or_by_a_variable_named_like_a_type() {
        for source in [
            format!("[[]].map(x, id).join(){}", ".replace('', id)".repeat(8)),
            format!("[{{}}].map(x, id){}[0]", ".map(x, x + x)".repeat(8)),
            format!("[id]{}[0]", ".map(list, list + list)".repeat(8)),
        ] {
            assert!(render(&format!("$({source})")).is_err_and(|it| it.contains("could build")), "{source}");
        }
    }

    proptest::proptest! {
        #![proptest_config(fairlead_fuzz::seeded(256))]

        #[test]
        fn escaped_text_comes_back_as_it_was(text in r#"[$()'"\\aé ]{0,24}"#) {
            assert_eq!(render(&text.replace("$(", "$$(")), Ok(text));
        }

        #[test]
        fn no_expression_panics_or_leaks(source in r#"(id|secret|int|\.size|[()\[\]{}+,:?.'"é1 -]){0,12}"#) {
            assert!(!render(&format!("$({source})")).is_err_and(|message| message.contains("hunter2")));
        }
    }
}
