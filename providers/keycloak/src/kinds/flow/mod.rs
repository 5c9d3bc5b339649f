//! KeycloakAuthenticationFlow.

mod calls;
mod named;
mod spec;
mod steps;

use std::{collections::BTreeSet, sync::LazyLock};

use async_trait::async_trait;
use fairlead_core::{Change, Inputs, KindInfo, Lookup, Mark, Object, Place, Result, Site, spec::DeletionPolicy};
use serde::Deserialize;
use serde_json::{Value, json};

use self::{
    calls::Flows,
    spec::{Settings, Spec},
    steps::{Line, STEPS, Steps},
};
pub use self::{named::Named, steps::NOT_IN_ALIASES};
use super::info;
use crate::{
    api::Admin,
    engine::{Desired, Draft, Entity, Found, MASK, Marks, Table, marks, realm_path},
    fields,
};

/// Says in a body that a successor of the flow exists.
const UNFINISHED: &str = "unfinished";

static DEFAULTS: LazyLock<Value> = LazyLock::new(Settings::defaults);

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
        let is_for_clients = desired.fields.get("providerId") == Some(&"client-flow".into());
        let among = if is_for_clients { "client-authenticator" } else { "authenticator" };
        (desired.context, desired.choices) =
            Steps::resolve(spec.authentication_executions.as_deref(), among, inputs).await?;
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
