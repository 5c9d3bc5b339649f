//! What is wrong with a file, and where.

use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use fairlead_core::Key;
use serde_json::{Value, json};

use super::{File, Spot};
use crate::terminal::{count, inert};

/// A longer line is a whole document, and may hold a Secret as well.
const LONGEST_LINE: usize = 240;

#[derive(Clone)]
pub struct Finding {
    pub is_error: bool,
    pub message: String,
    pub resource: Option<Key>,
    /// The path of the field in its manifest.
    pub field: String,
    pub file: Arc<File>,
    pub spot: Spot,
    /// Whether its line may hold a secret.
    pub is_hidden: bool,
}

impl Finding {
    pub fn error(file: &Arc<File>, message: impl Into<String>) -> Self {
        let (message, file, (resource, field, spot, is_hidden)) = (message.into(), file.clone(), Default::default());
        Self { is_error: true, message, resource, field, file, spot, is_hidden }
    }

    pub fn at(self, spot: Spot) -> Self {
        Self { spot, ..self }
    }

    pub fn hidden(self) -> Self {
        Self { is_hidden: true, ..self }
    }

    pub fn error_if(self, is_error: bool) -> Self {
        Self { is_error, ..self }
    }

    /// As in `shop.yaml:12`.
    pub fn address(&self) -> String {
        if self.spot.line == 0 { self.file.name.clone() } else { format!("{}:{}", self.file.name, self.spot.line) }
    }

    fn source(&self) -> Option<&str> {
        let is_harmless =
            |line: &&str| line.len() <= LONGEST_LINE && !line.contains("stringData") && !line.contains("\"data\"");
        self.file.line(self.spot.line).filter(|_| !self.is_hidden).filter(is_harmless)
    }

    pub fn to_json(&self) -> Value {
        json!({
            "level": if self.is_error { "error" } else { "warning" },
            "file": self.file.name,
            "line": self.spot.line,
            "column": self.spot.column,
            "resource": self.resource.as_ref().map(Key::as_str),
            "field": self.field,
            "message": self.message,
            "source": self.source(),
        })
    }

    fn render(&self) -> String {
        let Spot { line, column } = self.spot;
        let (level, name) = (if self.is_error { Level::ERROR } else { Level::WARNING }, inert(&self.file.name));
        let title = Group::with_title(level.primary_title(inert(&self.message)));
        let group = match self.source() {
            Some(source) => {
                let start = source.char_indices().nth(column.saturating_sub(1)).map_or(source.len(), |it| it.0);
                let length = source[start..].find(": ").unwrap_or(source[start..].trim_end_matches([':', ' ']).len());
                let label = self.resource.as_ref().map(|key| format!("in {key}"));
                let mark = AnnotationKind::Primary.span(start..start + length).label(label);
                title.element(Snippet::source(source).line_start(line).path(name).annotation(mark))
            }
            None if line == 0 => title.element(Origin::path(name)),
            None => title.element(Origin::path(name).line(line).char_column(column)),
        };
        Renderer::styled().term_width(LONGEST_LINE).render(&[group]) + "\n\n"
    }
}

pub fn sort(findings: &mut [Finding]) {
    findings.sort_by(|one, other| (&one.file.name, one.spot).cmp(&(&other.file.name, other.spot)));
}

pub fn render(findings: &[Finding]) -> String {
    findings.iter().map(Finding::render).collect()
}

/// As in "2 errors and 1 warning".
pub fn tally(findings: &[Finding]) -> String {
    let errors = findings.iter().filter(|finding| finding.is_error).count();
    format!("{} and {}", count(errors, "error"), count(findings.len() - errors, "warning"))
}
