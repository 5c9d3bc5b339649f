//! Authentication flows. An export lists sub-flows and settings apart, and a spec nests them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    Importer,
    casting::Source,
    is_on,
    piece::{Piece, is_secret, secret_text},
};
use crate::{
    built_in,
    engine::MASK,
    fields::{entries, list, text},
    kinds::{Flow, NOT_IN_ALIASES},
};

const STEPS: &str = "authenticationExecutions";

impl<'a> Importer<'a> {
    pub(super) fn add_flows(&mut self) {
        let flows = list(&self.export["authenticationFlows"]).iter().filter(|flow| is_on(&flow["topLevel"]));
        let mut sources = Source::all::<Flow>(flows);
        sources.retain(|source| !is_on(&source.representation["builtIn"]) || self.can_set(source));
        self.add::<Flow>(sources, |importer, piece, source| {
            // Without its steps, a flow that is bound would let nobody in.
            piece.resource.essential = Some(STEPS);
            piece.take("topLevel");
            piece.take("builtIn");
            let steps = importer.steps(piece, source.representation, &mut BTreeSet::new());
            piece.set(STEPS, steps);
        });
    }

    /// Keycloak's own flows differ from version to version, and their steps can be set, but not added or removed.
    fn can_set(&mut self, source: &Source<'a>) -> bool {
        let shape = json!({STEPS: self.outline(source.representation, &mut BTreeSet::new())});
        let (facts, usual) = self.compare(&format!("steps of {}", source.name), &shape);
        if facts != usual {
            let sentence =
                "It is built in, with other steps than today's Keycloak has, and stays as the server has it.";
            self.import.omit(&format!("flow {:?}", source.name), sentence);
        }
        facts == usual
    }

    fn outline(&self, flow: &'a Value, seen: &mut BTreeSet<&'a str>) -> String {
        let step = |step: &'a Value| match self.sub_flow(step, seen) {
            Some(below) => format!("{}({})", below["alias"], self.outline(below, seen)),
            None => step["authenticator"].to_string(),
        };
        built_in::fingerprint("", &in_order(flow).into_iter().map(step).collect::<String>().into(), "")
    }

    /// The sub-flow that a step stands for. Each is given once, so that a file with a cycle comes to an end.
    fn sub_flow(&self, step: &'a Value, seen: &mut BTreeSet<&'a str>) -> Option<&'a Value> {
        const DEEPEST: usize = 200;
        let alias = step["flowAlias"].as_str().filter(|alias| seen.len() < DEEPEST && seen.insert(alias))?;
        list(&self.export["authenticationFlows"]).iter().find(|flow| flow["alias"] == alias)
    }

    fn steps(&self, piece: &mut Piece, flow: &'a Value, seen: &mut BTreeSet<&'a str>) -> Value {
        let mut steps = Vec::new();
        for step in in_order(flow) {
            let mut spec = json!({"requirement": step["requirement"], "authenticator": step["authenticator"]});
            if let Some(below) = self.sub_flow(step, seen) {
                (spec["alias"], spec[STEPS]) = (below["alias"].clone(), self.steps(piece, below, seen));
                if text(&below["alias"]).contains(NOT_IN_ALIASES) && !self.is_live {
                    spec["alias"] = text(&below["alias"]).replace(NOT_IN_ALIASES, "-").into();
                    piece.omit(format!(
                        "The sub-flow {} gets another alias, since Keycloak's API refuses this one.",
                        below["alias"]
                    ));
                }
                if below["providerId"] != "form-flow" {
                    spec["authenticator"].take();
                }
                if !piece.is_built_in && !text(&below["description"]).is_empty() {
                    piece.omit("The spec has no field for the descriptions of sub-flows.");
                }
            }
            let mut configs = list(&self.export["authenticatorConfig"]).iter();
            let config = configs.find(|it| it["alias"].is_string() && it["alias"] == step["authenticatorConfig"]);
            if config.is_some() && !piece.is_built_in && !self.is_live {
                piece.omit("The spec has no field for the aliases of its steps' settings, so those are drawn anew.");
            }
            for (key, value) in config.into_iter().flat_map(|it| entries(&it["config"])).filter(|it| it.1 != "") {
                if !is_secret(key, value) {
                    spec["config"][key] = value.clone();
                } else if secret_text(value) == MASK {
                    // Without the setting, applying the flow would remove it.
                    let (name, entry) =
                        (piece.resource.secret_name(), key.replace(|it: char| !it.is_ascii_alphanumeric(), "-"));
                    piece.omit(format!(
                        "The setting {key} is masked. The flow waits for it in the Secret {name}, under {entry}."
                    ));
                    spec["configRefs"][key] = json!({"name": name, "key": entry});
                } else {
                    spec["configRefs"][key] = piece.resource.refer(key, &secret_text(value));
                }
            }
            steps.push(if spec["requirement"] == "OPTIONAL" { conditional(text(&flow["alias"]), spec) } else { spec });
        }
        steps.into()
    }
}

/// What Keycloak's migration makes of a step that was optional, before version 8.
fn conditional(parent: &str, mut step: Value) -> Value {
    step["requirement"] = "REQUIRED".into();
    let alias = format!("{parent} - {} - Conditional", text(&step["authenticator"])).replace(NOT_IN_ALIASES, "-");
    let condition = json!({"authenticator": "conditional-user-configured", "requirement": "REQUIRED"});
    json!({"alias": alias, "requirement": "CONDITIONAL", STEPS: [condition, step]})
}

fn in_order(flow: &Value) -> Vec<&Value> {
    let mut steps: Vec<&Value> = list(&flow[STEPS]).iter().collect();
    steps.sort_by_key(|step| step["priority"].as_i64());
    steps
}
