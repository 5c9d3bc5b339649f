//! Text with CEL expressions inside `$(...)`. `$$(` is a literal `$(`.

use std::sync::{Arc, LazyLock};

use cel::{
    Context, Env, ExecutionError, IdedExpr, RuntimeOptions, Value,
    common::ast::{EntryExpr, Expr},
    extensions,
    parser::PrattParser,
};

use crate::{Error, Result, Strings};

const LONGEST_EXPRESSION: usize = 1024;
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
    /// Parses `text`, whose expressions may use the variables in `names`.
    pub fn parse(field: &str, text: &str, names: &[&str]) -> Result<Self> {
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
            let tree = template.compile(source, names)?;
            template.parts.extend([Part::Text(before.into()), Part::Expression { source: source.into(), tree }]);
            rest = after;
        }
        template.parts.push(Part::Text(rest.into()));
        Ok(template)
    }

    /// No fewer than the expressions in `text`, found without parsing any.
    pub fn count_expressions(text: &str) -> usize {
        text.matches("$(").count() - text.matches("$$(").count()
    }

    /// The text with each expression replaced by its value. Errors never quote a variable's value.
    pub fn render(&self, variables: &Strings) -> Result<String> {
        let mut context = Context::with_env(ENV.clone());
        for (name, value) in variables {
            context.add_variable_from_value(name, value.clone());
        }
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Text(literal) => text.push_str(literal),
                Part::Expression { source, tree } => {
                    text += &self.evaluate(source, tree, &context)?;
                    if text.len() > LARGEST_VALUE {
                        return Err(self.fault(source, "makes the text longer than a mebibyte. Shorten it"));
                    }
                }
            }
        }
        Ok(text)
    }

    fn compile(&self, source: &str, names: &[&str]) -> Result<IdedExpr> {
        // The default parser overflows the stack on input that is within these limits.
        let tree = PrattParser::new().max_recursion_depth(DEEPEST).parse(source).map_err(|errors| {
            let cause = errors.errors.first().map_or("", |error| &error.msg);
            self.fault(source, &format!("is not CEL ({cause}). Correct it"))
        })?;
        let mut scope = names.iter().map(|name| (*name, Cost::VARIABLE)).collect();
        match Cost::of(&tree, &mut scope, 0) {
            Ok(_) => Ok(tree),
            Err(Cost::Unknown(name)) => {
                Err(self.fault(source, &format!("uses {name}. Use one of {}", names.join(", "))))
            }
            Err(Cost::TooHigh) => Err(self.fault(source, "is too deep, or could build too much. Simplify it")),
        }
    }

    fn evaluate(&self, source: &str, tree: &IdedExpr, context: &Context) -> Result<String> {
        let problem = match context.resolve(tree) {
            Ok(Value::String(text)) => return Ok(Arc::unwrap_or_clone(text)),
            Ok(Value::Int(number)) => return Ok(number.to_string()),
            Ok(Value::UInt(number)) => return Ok(number.to_string()),
            Ok(Value::Float(number)) => return Ok(number.to_string()),
            Ok(Value::Bool(truth)) => return Ok(truth.to_string()),
            Ok(_) => "gives neither text, a number nor a truth value. Convert it".into(),
            Err(ExecutionError::UndeclaredReference(name)) => format!("uses {name}, which is not there. Remove it"),
            // The library's other messages quote operands, which may be secret.
            Err(_) => "fails when it is evaluated. Check its types, indexes and loops".into(),
        };
        Err(self.fault(source, &problem))
    }

    fn fault(&self, source: &str, problem: &str) -> Error {
        Error::invalid(format!("In {}, $({source}) {problem}.", self.field))
    }
}

/// Splits `text` around the first `)` that is neither quoted nor matched by a `(`.
fn split_at_closing_parenthesis(text: &str) -> Option<(&str, &str)> {
    let (mut depth, mut quote) = (0_usize, None);
    let mut characters = text.char_indices().take(LONGEST_EXPRESSION);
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

/// Why an expression is not run. The library limits loops but not sizes, so those are bounded beforehand.
enum Cost<'a> {
    Unknown(&'a str),
    TooHigh,
}

impl<'a> Cost<'a> {
    /// The size that a variable is taken to have.
    const VARIABLE: usize = 256;

    /// A bound on the size of an expression's value, given those of the variables in `scope`.
    fn of(tree: &'a IdedExpr, scope: &mut Vec<(&'a str, usize)>, depth: u16) -> Result<usize, Self> {
        if depth > DEEPEST {
            return Err(Self::TooHigh);
        }
        let mut sizes = |trees: Vec<&'a IdedExpr>| -> Result<Vec<usize>, Self> {
            trees.into_iter().map(|tree| Self::of(tree, scope, depth + 1)).collect()
        };
        let size = match &tree.expr {
            Expr::Ident(name) if name == "base64" => 0,
            Expr::Ident(name) => scope.iter().rfind(|known| known.0 == name).ok_or(Self::Unknown(name))?.1,
            Expr::Literal(cel::common::ast::LiteralValue::String(text)) => text.len() + 1,
            Expr::Literal(cel::common::ast::LiteralValue::Bytes(bytes)) => bytes.len() + 1,
            Expr::Literal(_) | Expr::Unspecified | Expr::Struct(_) => 8,
            Expr::Select(select) => sizes(vec![&select.operand])?.into_iter().sum(),
            Expr::List(list) => sizes(list.elements.iter().collect())?.into_iter().sum(),
            Expr::Map(map) => {
                let entries = map.entries.iter().filter_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => Some([&entry.key, &entry.value]),
                    EntryExpr::StructField(_) => None,
                });
                sizes(entries.flatten().collect())?.into_iter().sum()
            }
            Expr::Call(call) => {
                let operands = sizes(call.target.as_deref().into_iter().chain(&call.args).collect())?;
                let (first, total) = (operands.first().copied().unwrap_or(0), operands.iter().sum::<usize>());
                match call.func_name.as_str() {
                    "replace" | "join" | "format" => first.saturating_mul(total - first + 1),
                    "encode" | "quote" | "split" => total * 2,
                    _ => total,
                }
            }
            Expr::Comprehension(each) => {
                let range = sizes(vec![&each.iter_range])?.into_iter().sum();
                scope.extend([(&*each.iter_var, range), (&*each.accu_var, 1)]);
                let step = Self::of(&each.loop_step, scope, depth + 1)?;
                scope.truncate(scope.len() - 2);
                range.saturating_mul(step)
            }
        };
        if size > LARGEST_VALUE { Err(Self::TooHigh) } else { Ok(size) }
    }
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

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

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
