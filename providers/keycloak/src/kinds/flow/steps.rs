//! A flow's tree of steps as one list, which is how Keycloak shows it.

use fairlead_core::{Error, Inputs, Result, Strings};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::spec::{Execution, Node};
use crate::api::Choice;

/// What Keycloak refuses in the alias of a sub-flow.
pub const NOT_IN_ALIASES: [char; 18] =
    ['\\', ':', '/', '?', '#', '@', '!', '$', '&', '(', ')', '*', '+', ',', ';', '=', '[', ']'];
pub const STEPS: &str = "authenticationExecutions";

/// One step of a flow, in a list that holds the whole tree from top to bottom.
#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    pub level: u64,
    pub authenticator: Option<String>,
    pub alias: Option<String>,
    pub requirement: String,
    pub config: Strings,
    /// The settings that come from Secrets.
    pub secret_keys: Vec<String>,
}

impl Line {
    /// What no call can change.
    pub fn shape(&self) -> (u64, Option<&str>, bool) {
        (self.level, self.authenticator.as_deref(), self.alias.is_some())
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.secret_keys.iter().filter_map(|key| self.config.get(key)).map(String::as_str)
    }

    /// What a plan shows. Settings may be secret.
    pub fn outline(lines: &[Self]) -> Value {
        let name = |line: &Self| {
            [&line.alias, &line.authenticator].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ")
        };
        lines
            .iter()
            .map(|line| {
                format!("{}{} {}", (0..line.level).map(|_| '>').collect::<String>(), name(line), line.requirement)
            })
            .collect()
    }
}

#[derive(Default)]
pub struct Steps {
    pub lines: Vec<Line>,
    /// The versions of the Secrets that settings come from.
    pub revision: String,
    pub has_secrets: bool,
}

impl Steps {
    /// The steps of a spec with their Secrets read, and the providers that they name. Those at the top are `among` these.
    pub async fn resolve(top: Option<&[Node]>, among: &'static str, inputs: Inputs<'_>) -> Result<(Self, Vec<Choice>)> {
        let (mut steps, mut choices, mut open) = (Self::default(), Vec::new(), below(top, "", 0, among));
        while let Some(Pending { step, field, level, among }) = open.pop() {
            steps.check(step, &field, inputs.place.name())?;
            let among = if step.alias.is_some() { "form-authenticator" } else { among };
            choices
                .extend(step.authenticator.iter().map(|it| Choice::new(&format!("{field}.authenticator"), it, among)));

            let config = steps.settings(step, &field, inputs).await?;
            steps.lines.push(Line {
                level,
                authenticator: step.authenticator.as_deref().map(String::from),
                alias: step.alias.as_deref().map(String::from),
                requirement: step.requirement.0.clone(),
                config,
                secret_keys: step.config_refs.keys().cloned().collect(),
            });
            let among = if step.authenticator.is_some() { "form-action" } else { "authenticator" };
            open.extend(below(step.authentication_executions.as_deref(), &format!("{field}."), level + 1, among));
        }
        Ok((steps, choices))
    }

    /// Refuses what cannot follow these steps in the flow with the alias `flow`.
    fn check(&self, step: &Execution<Node>, field: &str, flow: &str) -> Result<()> {
        let problem = match step.alias.as_deref() {
            None if step.authenticator.is_none() || step.authentication_executions.is_some() => {
                " is neither a step nor a sub-flow. Give a step an authenticator, and a sub-flow an alias".into()
            }
            Some(alias) if alias.contains(NOT_IN_ALIASES) => {
                format!(".alias is {alias:?}. Keycloak allows none of {} in it", String::from_iter(NOT_IN_ALIASES))
            }
            Some(alias) if alias == flow || self.lines.iter().any(|it| it.alias.as_deref() == Some(alias)) => {
                format!(".alias is {alias:?} a second time. Choose another")
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(format!("spec.{field}{problem}.")))
    }

    /// The settings of a step. Notes the versions of the Secrets that they come from.
    async fn settings(&mut self, step: &Execution<Node>, field: &str, inputs: Inputs<'_>) -> Result<Strings> {
        let stated = step.config.iter().filter(|(_, value)| !value.is_empty());
        let mut config: Strings = stated.map(|(key, value)| (key.clone(), value.0.clone())).collect();
        for (key, reference) in &step.config_refs {
            let field = format!("spec.{field}.configRefs.{key}");
            let secret = reference.read(&field, inputs.resource.key.namespace(), inputs.lookup).await?;
            config.insert(key.clone(), secret.text.expose_secret().into());
            self.revision += &secret.revision;
            self.has_secrets = true;
        }
        Ok(config)
    }
}

/// A step of a spec that has yet to become a line.
struct Pending<'a> {
    step: &'a Execution<Node>,
    field: String,
    level: u64,
    /// The providers that its authenticator must be among.
    among: &'static str,
}

/// The steps of one flow, last first.
fn below<'a>(steps: Option<&'a [Node]>, parent: &str, level: u64, among: &'static str) -> Vec<Pending<'a>> {
    let steps = steps.unwrap_or_default().iter().enumerate().rev();
    steps
        .map(|(index, Node(step))| Pending { step, field: format!("{parent}{STEPS}[{index}]"), level, among })
        .collect()
}
