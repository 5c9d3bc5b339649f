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

/// Whether a pattern is found in `text`. One that only the API server understands counts as found.
pub fn matches(pattern: &str, text: &str) -> bool {
    static COMPILED: LazyLock<Mutex<HashMap<String, Option<Regex>>>> = LazyLock::new(Mutex::default);
    let mut compiled = COMPILED.lock();
    let regex = compiled.entry(pattern.into()).or_insert_with(|| Regex::new(pattern).ok());
    regex.as_ref().is_none_or(|regex| regex.is_match(text))
}

#[derive(Deserialize)]
pub struct Rule {
    rule: String,
    #[serde(default = "breaks_a_rule")]
    pub message: String,
    #[serde(skip)]
    tree: OnceLock<Option<IdedExpr>>,
}

fn breaks_a_rule() -> String {
    "it breaks a rule of its schema".into()
}

/// Those of these rules that `value` breaks.
pub fn broken<'a>(rules: &'a [Rule], value: &Value) -> Vec<&'a Rule> {
    let mut context = FUNCTIONS.new_inner_scope();
    if rules.is_empty() || context.add_variable("self", value).is_err() {
        return Vec::new();
    }
    let is_broken = |rule: &&Rule| {
        let tree = rule.tree.get_or_init(|| PrattParser::new().parse(&rule.rule).ok());
        // A Blueprint's rule may use what only the API server has, which then has the last word.
        tree.as_ref().is_some_and(|tree| context.resolve(tree) == Ok(false.into()))
    };
    // Nothing is known here of what an edit would replace.
    rules.iter().filter(|rule| !rule.rule.contains("oldSelf")).filter(is_broken).collect()
}
