//! KeycloakAuthenticationFlow.

mod calls;
mod spec;

use std::{collections::BTreeSet, sync::LazyLock};

use async_trait::async_trait;
use fairlead_core::{
    Change, Error, Inputs, KindInfo, Lookup, Mark, Object, Place, Result, Site, Strings, UNKNOWN, spec::DeletionPolicy,
};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::{
    calls::Flows,
    spec::{Node, Settings, Spec},
};
use super::info;
use crate::{
    api::{Admin, Choice},
    engine::{Desired, Draft, Entity, Found, MASK, Marks, Table, absent, marks, realm_path},
    fields::{self, text},
};

/// What Keycloak refuses in the alias of a sub-flow.
pub const NOT_IN_ALIASES: [char; 18] =
    ['\\', ':', '/', '?', '#', '@', '!', '$', '&', '(', ')', '*', '+', ',', ';', '=', '[', ']'];
const STEPS: &str = "authenticationExecutions";
/// Says in a body that a successor of the flow exists.
const UNFINISHED: &str = "unfinished";

static DEFAULTS: LazyLock<Value> = LazyLock::new(Settings::defaults);

/// One step of a flow, in a list that holds the whole tree from top to bottom.
#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    level: u64,
    authenticator: Option<String>,
    alias: Option<String>,
    requirement: String,
    config: Strings,
    /// The settings that come from Secrets.
    secret_keys: Vec<String>,
}

impl Line {
    /// What no call can change.
    fn shape(&self) -> (u64, Option<&str>, bool) {
        (self.level, self.authenticator.as_deref(), self.alias.is_some())
    }

    fn secrets(&self) -> impl Iterator<Item = &str> {
        self.secret_keys.iter().filter_map(|key| self.config.get(key)).map(String::as_str)
    }

    /// What a plan shows. Settings may be secret.
    fn outline(lines: &[Self]) -> Value {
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
    lines: Vec<Line>,
    /// The versions of the Secrets that settings come from.
    revision: String,
    has_secrets: bool,
}

pub struct Flow;

#[async_trait]
impl Entity for Flow {
    type Spec = Spec;
    type Context = Steps;

    const INFO: KindInfo = KindInfo {
        description: "An authentication flow in a Keycloak realm, with its steps, sub-flows and their settings.",
        deletion_policy: DeletionPolicy::Delete,
        ..info("KeycloakAuthenticationFlow", "keycloakauthenticationflows", "flow", "flow")
    };

    const TABLE: Table = Table {
        key: "alias",
        label: "flow",
        collection: &["authentication", "flows"],
        marks: Marks::InRealm,
        defaults: |_| &DEFAULTS,
        fixed: &["providerId"],
        custom: &[STEPS],
        not_sent_back: &[STEPS],
        ..Table::PLAIN
    };

    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        Ok(Site::named(spec.realm_ref.own(resource, lookup)?.then("flow", &Self::name(resource, spec))))
    }

    fn name(resource: &Object, spec: &Spec) -> String {
        spec.alias.as_deref().unwrap_or(resource.key.name()).into()
    }

    async fn resolve(spec: &Spec, inputs: Inputs<'_>) -> Result<Desired<Steps>> {
        let mut desired = Desired::new(inputs.place, fields::declared(&spec.settings), Steps::default());
        desired.fields.extend(spec.authentication_executions.as_ref().map(|_| (STEPS.into(), Value::Null)));
        let top = if desired.fields.get("providerId") == Some(&"client-flow".into()) {
            "client-authenticator"
        } else {
            "authenticator"
        };
        let mut open = below(spec.authentication_executions.as_deref(), "", 0, top);
        while let Some((Node(step), field, level, among)) = open.pop() {
            let is_flow = step.alias.is_some();
            if !is_flow && (step.authenticator.is_none() || step.authentication_executions.is_some()) {
                return Err(Error::invalid(format!(
                    "spec.{field} is neither a step nor a sub-flow. Give a step an authenticator, and a sub-flow an alias."
                )));
            }
            let alias = step.alias.as_deref();
            if let Some(alias) = alias.filter(|alias| alias.contains(NOT_IN_ALIASES)) {
                let all = String::from_iter(NOT_IN_ALIASES);
                return Err(Error::invalid(format!(
                    "spec.{field}.alias is {alias:?}. Keycloak allows none of {all} in it."
                )));
            }
            if alias.is_some_and(|alias| {
                alias == inputs.place.name()
                    || desired.context.lines.iter().any(|it| it.alias.as_deref() == Some(alias))
            }) {
                return Err(Error::invalid(format!(
                    "spec.{field}.alias is {:?} a second time. Choose another.",
                    alias.unwrap_or_default()
                )));
            }
            let choice = |name| {
                Choice::new(&format!("{field}.authenticator"), name, if is_flow { "form-authenticator" } else { among })
            };
            desired.choices.extend(step.authenticator.as_deref().map(choice));

            let mut config: Strings =
                step.config.iter().filter(|it| !it.1.is_empty()).map(|(key, it)| (key.clone(), it.0.clone())).collect();
            for (key, reference) in &step.config_refs {
                let secret = reference
                    .read(&format!("spec.{field}.configRefs.{key}"), inputs.resource.key.namespace(), inputs.lookup)
                    .await?;
                config.insert(key.clone(), secret.text.expose_secret().into());
                desired.context.revision += &secret.revision;
                desired.context.has_secrets = true;
            }
            let (authenticator, alias) = (step.authenticator.as_deref().map(String::from), alias.map(String::from));
            let among = if authenticator.is_some() { "form-action" } else { "authenticator" };
            desired.context.lines.push(Line {
                level,
                authenticator,
                alias,
                requirement: step.requirement.0.clone(),
                config,
                secret_keys: step.config_refs.keys().cloned().collect(),
            });
            open.extend(below(step.authentication_executions.as_deref(), &format!("{field}."), level + 1, among));
        }
        Ok(desired)
    }

    async fn read(api: &Admin, place: &Place, _: &Mark) -> Result<Found> {
        let Some(realm) = api.find_realm(&realm_path(place)?).await? else { return Ok(Found::no_realm()) };
        let flows = Flows::new(api, realm_path(place)?);
        let [mut flow, successor] = flows.find(place.name()).await?;
        if let Some(flow) = &mut flow {
            flow[STEPS] = flows.steps(flow).await?.into_iter().map(|(_, line)| json!(line)).collect();
            flow[UNFINISHED] = successor.is_some().into();
        }
        Ok(marks::restore(&realm, Self::INFO.noun, place, flow))
    }

    fn amend(draft: &mut Draft, desired: &Desired<Steps>) {
        if draft.current[UNFINISHED] == true {
            draft.changes.push(Change::new(UNFINISHED, &true.into(), &false.into()));
        }
        if !draft.is_declared(STEPS) && !draft.was_removed(STEPS) {
            return;
        }
        let Steps { lines, revision, has_secrets } = &desired.context;
        let actual = lines_of(draft.current).unwrap_or_default();
        if revision.is_empty() && *has_secrets {
            draft.recall(STEPS);
        }
        let has_new_secret = !revision.is_empty() && draft.has_changed(STEPS, &json!(revision));
        let has_settings = |(actual, line): (&Line, &Line)| {
            actual.config.keys().eq(line.config.keys())
                && actual.config.iter().all(|(key, it)| it == MASK || [it, ""].contains(&&*line.config[key]))
        };
        let (from, to) = (Line::outline(&actual), Line::outline(lines));
        if from != to {
            draft.changes.push(Change::new(STEPS, &from, &to));
        } else if has_new_secret || !actual.iter().zip(lines).all(has_settings) {
            let differing = actual.iter().zip(lines).filter(|pair| !has_settings(*pair)).flat_map(|(old, new)| {
                let keys = old.config.keys().chain(new.config.keys()).collect::<BTreeSet<_>>().into_iter();
                keys.filter(|key| old.config.get(*key) != new.config.get(*key))
                    .map(|key| format!("{STEPS}.config.{key}"))
            });
            // Nothing tells here which of the values come from Secrets.
            draft
                .changes
                .extend(differing.chain(has_new_secret.then(|| format!("{STEPS}.configRefs"))).map(Change::secret));
        } else {
            return;
        }
        draft.body[STEPS] = json!(lines);
    }

    async fn obstacle(api: &Admin, place: &Place, _: &Value) -> Result<Option<String>> {
        let flows = Flows::new(api, realm_path(place)?);
        for flow in flows.find(place.name()).await?.iter().flatten() {
            if let Some(user) = flows.users(flow, flow).await?.first() {
                return Ok(Some(format!("it is the {}. Bind another flow there", user.what)));
            }
        }
        Ok(None)
    }

    async fn create(api: &Admin, place: &Place, flow: Value) -> Result<Option<String>> {
        Self::update(api, place, flow).await.map(|()| None)
    }

    async fn update(api: &Admin, place: &Place, flow: Value) -> Result<()> {
        let lines = lines_of(&flow);
        let outcome = Flows::new(api, realm_path(place)?).converge(&flow, lines.as_deref()).await;
        outcome.map_err(|error| error.redacting(lines.iter().flatten().flat_map(Line::secrets)))
    }

    async fn delete(api: &Admin, place: &Place, _: &Value) -> Result<()> {
        Flows::new(api, realm_path(place)?).delete(place.name()).await
    }
}

fn lines_of(flow: &Value) -> Option<Vec<Line>> {
    Deserialize::deserialize(&flow[STEPS]).ok()
}

/// The steps of one flow, last first, each with its field, its level and the providers that it must be among.
fn below<'a>(
    steps: Option<&'a [Node]>,
    parent: &str,
    level: u64,
    among: &'static str,
) -> Vec<(&'a Node, String, u64, &'static str)> {
    let steps = steps.unwrap_or_default().iter().enumerate().rev();
    steps.map(|(index, step)| (step, format!("{parent}{STEPS}[{index}]"), level, among)).collect()
}

/// The flows that fields of a spec name.
pub struct Named {
    /// The ids of those that exist, by alias.
    pub ids: Value,
    /// The wait for the first that does not.
    pub missing: Option<Error>,
}

impl Named {
    pub async fn read<Context: Sync>(api: &Admin, desired: &Desired<Context>, paths: &[&str]) -> Result<Self> {
        let named = Self::places(desired, paths);
        let mut ids = if named.is_empty() { json!({}) } else { Self::ids(api, &desired.place).await? };
        for (_, place) in named.iter().filter(|(_, place)| desired.foreseen.contains(place)) {
            ids[place.name()] = ids.get(place.name()).cloned().unwrap_or(UNKNOWN.into());
        }
        let missing = named.iter().find(|(_, place)| ids.get(place.name()).is_none());
        let missing = missing.map(|(path, place)| Self::wait_for(path, place.name()));
        Ok(Self { ids, missing })
    }

    /// The places of the flows that these fields name.
    pub fn places<Context>(desired: &Desired<Context>, paths: &[&str]) -> Vec<(String, Place)> {
        let place = |path: &&str| Some(((*path).into(), desired.beside("flow", desired.fields.get(*path)?.as_str()?)));
        paths.iter().filter_map(place).collect()
    }

    /// The ids of all flows in a realm, by alias.
    pub async fn ids(api: &Admin, place: &Place) -> Result<Value> {
        let all = Flows::new(api, realm_path(place)?).all().await?;
        Ok(all.iter().map(|flow| (text(&flow["alias"]), flow["id"].clone())).collect())
    }

    pub fn wait_for(path: &str, alias: &str) -> Error {
        absent(format!("spec.{path} names the flow {alias:?}, which does not exist. Create it, or correct the name."))
    }
}
