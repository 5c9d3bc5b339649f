//! What an expression has built so far. Its cost is judged before the sizes of its variables are known, and a user may
//! choose those.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use cel::{
    Context, ExecutionError, FunctionContext, IdedExpr, Value,
    common::{
        ast::{Expr, operators},
        types::{CelBytes, CelList, CelMap, CelOptional, CelString},
        value::{CowVal, Val},
    },
    extractors::Arguments,
};

/// Gives its argument, and counts it.
const BUILT: &str = "@built";
/// Only these two can give far more than they are given, so they count before they build.
const REPLACE: &str = "@replace";
const JOIN: &str = "@join";
/// The bytes that any value counts for, besides its text.
const OVERHEAD: usize = 16;

type Function =
    Box<dyn for<'a, 'b> Fn(&mut FunctionContext<'a, 'b>) -> Result<CowVal<'a, 'b>, ExecutionError> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Meter(Arc<AtomicUsize>);

impl Meter {
    /// The most that all the values on the way to a result may come to.
    pub const MEBIBYTES: usize = 16;

    /// Has a call count what it builds, and a list or a map what is copied into it.
    pub fn attach(tree: &mut IdedExpr, is_member: bool) {
        let mut builds = false;
        if let Expr::Call(call) = &mut tree.expr {
            let is_accumulator = |it: &IdedExpr| matches!(&it.expr, Expr::Ident(name) if name.starts_with('@'));
            if let Some(own) = [REPLACE, JOIN].into_iter().find(|own| own[1..] == call.func_name) {
                call.func_name = own.into();
                call.args.splice(..0, call.target.take().map(|target| *target));
            }
            builds = call.func_name.starts_with(char::is_alphabetic)
                || call.func_name == operators::ADD && !call.args.iter().any(is_accumulator);
        }
        if builds || is_member {
            super::functions::pass_through(BUILT, tree);
        }
    }

    /// Adds the functions that [`Self::attach`] calls on.
    pub fn install(&self, context: &mut Context<'_, '_>) {
        let [one, other, third] = [self; 3].map(Self::clone);
        let built: Function = Box::new(move |call| {
            let value = call.args.pop().ok_or_else(misused)?;
            one.spend(weight(value.as_ref())).map(|()| value)
        });
        // None of the names is taken, as the tests show.
        let _ = [
            context.add_function(BUILT, built),
            context.add_function(REPLACE, move |Arguments(all): Arguments| other.replace(&all)),
            context.add_function(JOIN, move |Arguments(all): Arguments| third.join(&all)),
        ];
    }

    pub fn reset(&self) {
        self.0.store(0, Relaxed);
    }

    pub fn is_over(&self) -> bool {
        self.0.load(Relaxed) > Self::MEBIBYTES << 20
    }

    fn spend(&self, bytes: usize) -> Result<(), ExecutionError> {
        self.0.store(self.0.load(Relaxed).saturating_add(bytes), Relaxed);
        if self.is_over() { Err(ExecutionError::function_error(BUILT, "too much")) } else { Ok(()) }
    }

    fn replace(&self, arguments: &[Value]) -> Result<Value, ExecutionError> {
        let [Value::String(text), Value::String(old), Value::String(new), rest @ ..] = arguments else {
            return Err(misused());
        };
        let most = match rest {
            [] => usize::MAX,
            [Value::Int(most)] => usize::try_from(*most).unwrap_or(usize::MAX),
            _ => return Err(misused()),
        };
        self.spend(text.matches(old.as_str()).take(most).count().saturating_mul(new.len()).saturating_add(text.len()))?;
        Ok(text.replacen(old.as_str(), new, most).into())
    }

    fn join(&self, arguments: &[Value]) -> Result<Value, ExecutionError> {
        let (items, separator) = match arguments {
            [Value::List(items)] => (items, ""),
            [Value::List(items), Value::String(separator)] => (items, separator.as_str()),
            _ => return Err(misused()),
        };
        let texts =
            items.iter().map(|it| if let Value::String(text) = it { Ok(text.as_str()) } else { Err(misused()) });
        let texts = texts.collect::<Result<Vec<_>, _>>()?;
        self.spend(texts.iter().map(|text| text.len() + separator.len()).fold(0, usize::saturating_add))?;
        Ok(texts.join(separator).into())
    }
}

fn misused() -> ExecutionError {
    ExecutionError::function_error(BUILT, "has arguments of other types")
}

fn weight(value: &dyn Val) -> usize {
    let contents = if let Some(text) = value.downcast_ref::<CelString>() {
        text.inner().len()
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        bytes.inner().len()
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| weight(item.as_ref())).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().map(|(key, value)| weight(key.inner()) + weight(value.as_ref())).sum()
    } else {
        value.downcast_ref::<CelOptional>().and_then(CelOptional::option).map_or(0, weight)
    };
    OVERHEAD + contents
}
