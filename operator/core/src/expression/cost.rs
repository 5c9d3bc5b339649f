//! A bound on what an expression can build.

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr},
};

use super::{DEEPEST, LARGEST_VALUE, LIBRARIES, Template};

/// Why an expression is not run. The library limits loops but not sizes, so those are bounded beforehand.
pub enum Cost<'a> {
    Unknown(&'a str),
    TooDeep,
    TooHigh,
}

impl<'a> Cost<'a> {
    /// The size that a variable is taken to have.
    pub const VARIABLE: usize = 256;
    /// The same for the variables of a blueprint, whose expressions are an administrator's and loop over lists.
    pub const TRUSTED: usize = 4;

    /// A bound on the size of an expression's value, given those of the variables in `scope`.
    pub fn of(tree: &'a IdedExpr, scope: &mut Vec<(&'a str, usize)>, depth: u16) -> Result<usize, Self> {
        if depth > DEEPEST {
            return Err(Self::TooDeep);
        }
        let mut sizes = |trees: Vec<&'a IdedExpr>| -> Result<Vec<usize>, Self> {
            trees.into_iter().map(|tree| Self::of(tree, scope, depth + 1)).collect()
        };
        let size = match &tree.expr {
            Expr::Ident(name) => match scope.iter().rfind(|known| [name.as_str(), Template::ANY].contains(&known.0)) {
                Some(variable) => variable.1,
                None if LIBRARIES.contains(&name.as_str()) => 0,
                None => return Err(Self::Unknown(name)),
            },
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
        // An empty list is a turn of a loop too, and a product with nothing would hide its other factor.
        if size > LARGEST_VALUE { Err(Self::TooHigh) } else { Ok(size.max(1)) }
    }
}
