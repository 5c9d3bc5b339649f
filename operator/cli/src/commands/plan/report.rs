//! A plan as text, as Markdown and as JSON.

use std::collections::BTreeMap;

use anstyle::Style;
use fairlead_core::{Action, Change, Key, Summary};
use fairlead_runtime::inspection::{Outcome, Verdict};
use serde_json::{Value, json};

use crate::{
    manifests::Manifests,
    review::field_in,
    terminal::{BAD, GOOD, NOTABLE, PLAIN, count, inert},
};

/// GitHub takes 65,536 characters in a comment.
const LONGEST_COMMENT: usize = 60_000;

pub struct Report<'a> {
    pub outcomes: &'a [Outcome],
    pub manifests: &'a Manifests,
}

/// The sign in the margin, and the rest.
struct Line(char, String);

/// A verdict's sign, what it says of a resource, and what it counts as.
fn wording(verdict: Verdict) -> (char, &'static str, &'static str) {
    match verdict {
        Verdict::Create => ('+', "will be created", "to create"),
        Verdict::Update => ('~', "will be changed", "to change"),
        Verdict::Delete => ('-', "will be deleted", "to delete"),
        Verdict::Retain => ('~', "will go, and its thing be retained", "to retain"),
        Verdict::Refuse => ('!', "will be refused", "refused"),
        Verdict::Wait => ('!', "will wait", "waiting"),
        Verdict::Fail => ('!', "cannot be planned", "failed"),
        Verdict::Observe => ('#', "only observes, and differs", "differing but only observed"),
        Verdict::Keep => ('#', "is left as it is", "unchanged"),
    }
}

fn style(sign: char) -> Style {
    match sign {
        '+' => GOOD,
        '~' => NOTABLE,
        '-' | '!' => BAD,
        _ => PLAIN,
    }
}

impl Report<'_> {
    pub fn exit_code(&self) -> u8 {
        let any = |test: fn(Verdict) -> bool| self.outcomes.iter().any(|outcome| test(outcome.verdict));
        match (any(Verdict::is_trouble), any(|it| !matches!(it, Verdict::Keep | Verdict::Observe))) {
            (true, _) => 1,
            (_, true) => 2,
            _ => 0,
        }
    }

    pub fn text(&self) -> String {
        let line = |Line(sign, text): Line| format!("{0}{sign} {1}{0:#}\n", style(sign), inert(&text));
        self.blocks().map(|block| block.into_iter().map(line).collect::<String>() + "\n").collect::<String>()
            + &self.headline()
            + "\n"
    }

    /// Each line within the fence starts with its sign, so no value can end the fence.
    pub fn markdown(&self) -> String {
        let line = |Line(sign, text): Line| format!("{} {}\n", if sign == '~' { '!' } else { sign }, inert(&text));
        let (mut body, mut left_out) = (String::new(), 0);
        for block in self.blocks().map(|block| block.into_iter().map(line).collect::<String>()) {
            if body.len() + block.len() > LONGEST_COMMENT { left_out += 1 } else { body += &(block + "\n") }
        }
        let fence = (!body.is_empty()).then(|| format!("\n```diff\n{}\n```\n", body.trim_end()));
        let note = (left_out > 0)
            .then(|| format!("\nA comment has no room for {}: see `-o text`.\n", count(left_out, "more resource")));
        format!("### {}\n{}{}", self.headline(), fence.unwrap_or_default(), note.unwrap_or_default())
    }

    pub fn json(&self) -> Value {
        let entry = |it: &Outcome| {
            json!({
                "kind": it.key.kind(),
                "namespace": it.key.namespace(),
                "name": it.key.name(),
                "verdict": it.verdict,
                "message": it.message,
                "behind": it.behind.as_ref().map(Key::as_str),
                "steps": it.steps,
                "objects": it.objects,
            })
        };
        json!({"summary": self.counts(), "resources": self.outcomes.iter().map(entry).collect::<Vec<_>>()})
    }

    fn counts(&self) -> BTreeMap<Verdict, usize> {
        let mut counts = BTreeMap::new();
        self.outcomes.iter().for_each(|outcome| *counts.entry(outcome.verdict).or_default() += 1);
        counts
    }

    fn headline(&self) -> String {
        let counts = self.counts().into_iter().map(|(verdict, count)| format!("{count} {}", wording(verdict).2));
        let counts = Some(counts.collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty());
        let opening = if self.exit_code() == 0 { "No changes" } else { "Plan" };
        format!("{opening}: {}.", counts.as_deref().unwrap_or("none of the manifests is Fairlead's"))
    }

    /// The lines of each resource that there is something to say of. Trouble comes first, and then destruction.
    fn blocks(&self) -> impl Iterator<Item = Vec<Line>> {
        let mut held_up: BTreeMap<&Key, usize> = BTreeMap::new();
        self.outcomes
            .iter()
            .filter_map(|it| it.behind.as_ref())
            .for_each(|cause| *held_up.entry(cause).or_default() += 1);
        let is_shown = |it: &&Outcome| it.behind.is_none() && (it.verdict != Verdict::Keep || it.message.is_some());
        let mut shown: Vec<&Outcome> = self.outcomes.iter().filter(is_shown).collect();
        shown.sort_by_key(|it| (!it.verdict.is_trouble(), it.verdict != Verdict::Delete));
        shown.into_iter().map(move |outcome| self.block(outcome, held_up.get(&outcome.key).copied()))
    }

    fn block(&self, outcome: &Outcome, held_up: Option<usize>) -> Vec<Line> {
        let Outcome { key, verdict, message, steps, objects, .. } = outcome;
        let (sign, fate, _) = wording(*verdict);
        let document = self.manifests.documents.get(key).zip(message.as_ref()).filter(|_| verdict.is_trouble());
        let address = document.map(|(it, message)| format!(" ({})", it.error(field_in(message), message).address()));
        let mut lines = vec![Line(sign, format!("{key} {fate}{}", address.unwrap_or_default()))];
        lines.extend(message.iter().map(|message| Line(' ', format!("  {message}"))));
        lines.extend(held_up.map(|number| Line(' ', format!("  It holds up {}.", count(number, "other resource")))));
        lines.extend(steps.iter().chain(objects).flat_map(step));
        lines
    }
}

fn step(Summary { action, target, changes, not_before }: &Summary) -> impl Iterator<Item = Line> {
    let (sign, verb) = match action {
        Action::Create => ('+', "create"),
        Action::Update => ('~', "update"),
        Action::Delete => ('-', "delete"),
    };
    let delay = not_before.as_ref().map(|time| format!(", not before {time}")).unwrap_or_default();
    let change = move |Change { field, from, to }: &Change| match (from, to) {
        (Some(from), Some(to)) => Line('~', format!("    {field}: {from} -> {to}")),
        (None, Some(to)) => Line('+', format!("    {field}: {to}")),
        (Some(from), None) => Line('-', format!("    {field}: {from}")),
        (None, None) => Line(sign, format!("    {field}")),
    };
    [Line(sign, format!("  {verb} {target}{delay}"))].into_iter().chain(changes.iter().map(change))
}
