//! One file of YAML or JSON, from its bytes to its documents.

use std::{
    fs,
    io::{Read, stdin},
    path::Path,
    sync::{Arc, OnceLock},
};

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::{Budget, Options};

use super::{
    findings::Finding,
    outline::{Outline, Spot},
};

const MOST_MEBIBYTES: u64 = 64;
/// The deepest nesting. serde_json's own limit is one less.
const DEEPEST: usize = 128;
/// The most nodes that aliases may stand for, in one document.
const MOST_EXPANDED: usize = 100_000;

pub struct File {
    /// As the user gave it.
    pub name: String,
    text: String,
    is_json: bool,
    /// These are needed only to show where something is wrong.
    outlines: OnceLock<Vec<Outline>>,
    line_starts: OnceLock<Vec<usize>>,
}

impl File {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Arc<Self>, Finding> {
        let name = if path == "-" { "<stdin>".into() } else { path.display().to_string() };
        let unread = |message: String| Finding::error(&Self::new(&name, &[]), message);
        let (limit, mut bytes) = (MOST_MEBIBYTES << 20, Vec::new());
        let mut take = |reader: &mut dyn Read| reader.take(limit + 1).read_to_end(&mut bytes);
        let size = if path == "-" { take(&mut stdin()) } else { fs::File::open(path).and_then(|mut it| take(&mut it)) };
        if size.map_err(|error| unread(format!("It cannot be read: {error}. Check the path.")))? as u64 > limit {
            return Err(unread(format!("It is larger than {MOST_MEBIBYTES} MiB. Split it.")));
        }
        let file = Self::new(&name, &bytes);
        match file.text.lines().position(|line| line.contains([char::REPLACEMENT_CHARACTER, '\0'])) {
            Some(index) if encoding_rs::UTF_8.decode(&bytes).2 || file.text.contains('\0') => {
                Err(Finding::error(&file, "It is not UTF-8 text. Save it as UTF-8.")
                    .at(Spot { line: index + 1, column: 1 })
                    .hidden())
            }
            _ => Ok(file),
        }
    }

    pub fn new(name: &str, bytes: &[u8]) -> Arc<Self> {
        let mut text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
        // What comes through a pipe has no name to go by.
        let opening = text.trim_start().strip_prefix(['{', '[']).map(str::trim_start);
        let is_json = Path::new(name).extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
            || opening.is_some_and(|rest| rest.trim_start_matches('{').trim_start().starts_with('"'))
                && !text.contains("\n---");
        if is_json {
            // What it cannot make sense of is left for the parser to point at.
            json_strip_comments::strip(&mut text).ok();
        }
        Arc::new(Self { name: name.into(), text, is_json, outlines: OnceLock::new(), line_starts: OnceLock::new() })
    }

    /// Its documents, without the empty ones.
    pub fn documents(self: &Arc<Self>) -> Result<Vec<Value>, Finding> {
        let (cause, spot) = if self.is_json {
            match serde_json::Deserializer::from_str(&self.text).into_iter().collect() {
                Ok(documents) => return Ok(documents),
                Err(error) => (error.to_string(), Spot { line: error.line(), column: error.column().max(1) }),
            }
        } else {
            match self.parse() {
                Ok(documents) => return Ok(documents),
                Err(error) => {
                    let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
                    (cause, error.location().map(Spot::from).unwrap_or_default())
                }
            }
        };
        let finding = Finding::error(self, self.explain(&cause)).at(spot);
        // Nothing tells which lines of a broken file hold secrets.
        let is_sensitive = crate::schema::matches(r#"kind"?: *["']?Secret|"(secret|credentials)" *:"#, &self.text);
        Err(if is_sensitive { finding.hidden() } else { finding })
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<Vec<T>, serde_saphyr::Error> {
        // The file's size bounds all of these.
        let (mut budget, many) = (Budget::default(), usize::MAX);
        (budget.max_documents, budget.max_events) = (many, many);
        (budget.max_anchors, budget.max_aliases, budget.max_merge_keys) = (many, many, many);
        (budget.max_depth, budget.enforce_alias_anchor_ratio) = (DEEPEST, false);
        // A bound on all aliases together, so that many documents cannot each expand to their limit.
        budget.max_nodes = self.text.len() + 10 * MOST_EXPANDED;
        let mut options = Options::default();
        options.alias_limits.max_total_replayed_events = MOST_EXPANDED;
        (options.budget, options.with_snippet) = (Some(budget), false);
        // As kubectl reads them.
        options.legacy_octal_numbers = true;
        serde_saphyr::from_multiple_with_options(&self.text, options)
    }

    fn explain(&self, cause: &str) -> String {
        let cause = cause.split(" at line ").next().unwrap_or(cause).trim_end_matches('.');
        let has = |words: &[&str]| words.iter().any(|word| cause.to_lowercase().contains(word));
        if crate::schema::matches(r#"(?m)^[^#"'\n]*\{\{-?\s*[.$/a-z]"#, &self.text) {
            "It is a template, with {{ ... }} in it. Render it first: helm template . | fairlead validate -f -".into()
        } else if self.text.trim_start().starts_with("```") {
            "It begins with the fence of a Markdown code block. Remove the lines with ```.".into()
        } else if crate::schema::matches("(?m)^[^\"'#]*?(:|^ *)\u{a0}", &self.text) {
            "It has no-break spaces, as text from a web page does. Replace them with plain ones.".into()
        } else if has(&["replayed"]) {
            format!("Its aliases stand for more than {MOST_EXPANDED} values in one document. Write fewer.")
        } else if has(&["nodes", "scalar_bytes", "scalarbytes", "recorded"]) {
            format!("Its aliases stand for more than about a million values, or {MOST_MEBIBYTES} MiB. Write fewer.")
        } else if has(&["recursion", "depth", "nesting"]) {
            format!("It is nested more than {} deep. Flatten it.", DEEPEST - usize::from(self.is_json))
        } else if has(&["eof", "end of", "unclosed"]) {
            format!("It ends in the middle of a value ({cause}). Close that, or get the whole file if it was cut off.")
        } else {
            format!("It is not valid {}: {cause}. Correct that.", if self.is_json { "JSON" } else { "YAML" })
        }
    }

    /// Where a field of a document is, or the nearest one above it. `value` may narrow that down.
    pub fn locate(&self, document: usize, path: &str, value: Option<&str>) -> Spot {
        let outlines = self.outlines.get_or_init(|| self.parse().unwrap_or_default());
        outlines.get(document).map(|outline| outline.find(path, value)).unwrap_or_default()
    }

    /// The line with this number, from 1.
    pub fn line(&self, number: usize) -> Option<&str> {
        let starts = || [0].into_iter().chain(self.text.match_indices('\n').map(|(index, _)| index + 1)).collect();
        let start = *self.line_starts.get_or_init(starts).get(number.checked_sub(1)?)?;
        self.text[start..].lines().next()
    }
}
