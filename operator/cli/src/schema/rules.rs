//! The patterns and the CEL rules of a definition.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, OnceLock},
};

use cel::{Context, IdedExpr, extractors::This, parser::PrattParser};
use parking_lot::Mutex;
use regex_lite::Regex;
use serde::Deserialize;
use serde_json::Value;

/// Has the two functions that the library leaves to features, which would bring much else with them.
static FUNCTIONS: LazyLock<Context<'static, 'static>> = LazyLock::new(|| {
    let mut context = Context::default();
    let search = |This(text): This<Arc<String>>, pattern: Arc<String>| matches(&pattern, &text);
    let seconds = |text: Arc<String>| humantime::parse_duration(&text).unwrap_or_default().as_secs();
    // Neither name is taken, as the tests show.
    let _ = (context.add_function("matches", search), context.add_function("duration", seconds));
    context
});

/// Whether one of our own patterns is found in `text`.
pub fn matches(pattern: &str, text: &str) -> bool {
    static COMPILED: LazyLock<Mutex<HashMap<String, Option<Regex>>>> = LazyLock::new(Mutex::default);
    let mut compiled = COMPILED.lock();
    let regex = compiled.entry(pattern.into()).or_insert_with(|| Regex::new(pattern).ok());
    regex.as_ref().is_some_and(|regex| regex.is_match(text))
}

#[derive(Deserialize)]
pub struct Rule {
    rule: String,
    pub message: String,
    #[serde(skip)]
    tree: OnceLock<Option<IdedExpr>>,
}

/// Those of these rules that `value` breaks.
pub fn broken<'a>(rules: &'a [Rule], value: &Value) -> Vec<&'a Rule> {
    let mut context = FUNCTIONS.new_inner_scope();
    if rules.is_empty() || context.add_variable("self", value).is_err() {
        return Vec::new();
    }
    let is_broken = |rule: &&Rule| {
        let tree = rule.tree.get_or_init(|| PrattParser::new().parse(&rule.rule).ok());
        tree.as_ref().is_none_or(|tree| context.resolve(tree) != Ok(true.into()))
    };
    rules.iter().filter(is_broken).collect()
}
