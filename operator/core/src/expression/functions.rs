//! The functions that we add to the library's, and the check that an expression calls no others.

use std::sync::Arc;

use cel::{
    Context, IdedExpr, Value,
    common::ast::{CallExpr, EntryExpr, Expr},
    extractors::This,
    objects::Key,
};
use regex_lite::RegexBuilder;

use super::{ENV, meter::Meter};

/// Gives the keys of a map in order. The library's own order differs each time, and children would never settle.
const ORDERED: &str = "@ordered";
const MATCHES: &str = "matches";
const MERGE: &str = "merge";
const LARGEST_PATTERN: usize = 1 << 14;

pub fn context(meter: &Meter) -> Context<'static, 'static> {
    let ordered = |range: Value| {
        let Value::Map(map) = range else { return Ok(range) };
        let mut keys: Vec<&Key> = map.map.keys().collect();
        keys.sort();
        Ok(Value::List(Arc::new(keys.into_iter().map(Value::from).collect())))
    };
    let matches = |This(text): This<Arc<String>>, pattern: Arc<String>| {
        let regex = RegexBuilder::new(&pattern).size_limit(LARGEST_PATTERN).build();
        regex
            .map(|it| Value::Bool(it.is_match(&text)))
            .map_err(|error| cel::ExecutionError::function_error(MATCHES, error))
    };
    let merge = |This(below): This<Value>, above: Value| match (below, above) {
        (Value::Map(below), Value::Map(above)) => {
            let all: std::collections::HashMap<Key, Value> =
                below.map.iter().chain(above.map.iter()).map(|it| (it.0.clone(), it.1.clone())).collect();
            Ok(Value::Map(all.into()))
        }
        _ => Err(cel::ExecutionError::function_error(MERGE, "takes two maps")),
    };
    let mut context = Context::with_env(ENV.clone());
    // None of the names is taken, as the tests show.
    let _ = [
        context.add_function(ORDERED, ordered),
        context.add_function(MATCHES, matches),
        context.add_function(MERGE, merge),
    ];
    meter.install(&mut context);
    context
}

/// Has each loop go in order and all that is built be counted, or gives the name of a function that does not exist.
pub fn link(tree: &mut IdedExpr, is_member: bool) -> Result<(), String> {
    let has_members = matches!(tree.expr, Expr::List(_) | Expr::Map(_));
    let below: Vec<&mut IdedExpr> = match &mut tree.expr {
        Expr::Select(select) => vec![&mut select.operand],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => {
            let entries = map.entries.iter_mut().filter_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => Some([&mut entry.key, &mut entry.value]),
                EntryExpr::StructField(_) => None,
            });
            entries.flatten().collect()
        }
        Expr::Call(call) if !exists(call) => return Err(call.func_name.clone()),
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(each) => {
            pass_through(ORDERED, &mut each.iter_range);
            vec![&mut each.iter_range, &mut each.accu_init, &mut each.loop_step, &mut each.result]
        }
        _ => Vec::new(),
    };
    below.into_iter().try_for_each(|tree| link(tree, has_members))?;
    Meter::attach(tree, is_member);
    Ok(())
}

/// Makes an expression the argument of a function.
pub fn pass_through(function: &str, tree: &mut IdedExpr) {
    let argument = IdedExpr { id: tree.id, expr: std::mem::take(&mut tree.expr) };
    tree.expr = Expr::Call(CallExpr { func_name: function.into(), target: None, args: vec![argument] });
}

fn exists(call: &CallExpr) -> bool {
    let name = call.func_name.as_str();
    let is_in_library = |target: &IdedExpr| matches!(&target.expr, Expr::Ident(library) if ENV.function(&format!("{library}.{name}")).is_some());
    !name.starts_with(char::is_alphabetic)
        || [MATCHES, MERGE, "or", "orValue"].contains(&name)
        || ENV.function(name).is_some()
        || call.target.as_deref().is_some_and(is_in_library)
}
