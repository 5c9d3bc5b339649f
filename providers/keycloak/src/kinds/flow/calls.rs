//! Reads and writes flows, so that none that is in use is ever half-built.
//!
//! Keycloak changes one step at a time. A change that takes more than one call is therefore built as a second flow,
//! which takes the first one's place once it is complete. Each stage can be told from what exists, so a crash is
//! finished by the next pass.

use fairlead_core::{Error, Result, digest};
use serde_json::{Value, json};

use super::steps::Line;
use crate::{
    api::{Admin, Path},
    engine::Entity,
    fields::{self, text},
    kinds::{Client, IdentityProvider, Realm, provider, realm},
};

/// The description of a successor that is not complete, and so not in use.
const BUILDING: &str = "Being built by Fairlead";

pub struct Flows<'a> {
    api: &'a Admin,
    realm: Path,
    path: Path,
}

/// A step as Keycloak lists it, and as a spec has it.
type Stored = (Value, Line);

impl<'a> Flows<'a> {
    pub fn new(api: &'a Admin, realm: Path) -> Self {
        Self { api, path: realm.join(&["authentication"]), realm }
    }

    pub async fn all(&self) -> Result<Vec<Value>> {
        self.api.get(&self.path.join(&["flows"])).await
    }

    /// The flow with this alias, and its successor if a change is under way.
    pub async fn find(&self, alias: &str) -> Result<[Option<Value>; 2]> {
        let all = self.all().await?;
        Ok([alias, &successor_of(alias)].map(|alias| all.iter().find(|flow| flow["alias"] == alias).cloned()))
    }

    pub async fn steps(&self, flow: &Value) -> Result<Vec<Stored>> {
        let mut steps = Vec::new();
        for entry in self.api.get::<Vec<Value>>(&self.executions(text(&flow["alias"]))).await? {
            let mut config = Value::Null;
            if let Some(id) = entry["authenticationConfig"].as_str() {
                config = self.api.get::<Value>(&self.path.join(&["config", id])).await?["config"].take();
            }
            let mut line = Line {
                level: entry["level"].as_u64().unwrap_or(0),
                authenticator: entry["providerId"].as_str().map(String::from),
                alias: (entry["authenticationFlow"] == true).then(|| text(&entry["displayName"]).into()),
                requirement: text(&entry["requirement"]).into(),
                config: serde_json::from_value(config).unwrap_or_default(),
                secret_keys: Vec::new(),
            };
            line.config.retain(|_, value| !value.is_empty());
            steps.push((entry, line));
        }
        Ok(steps)
    }

    /// Makes the flow as `wanted`. Without `lines`, its steps stay as they are.
    pub async fn converge(&self, wanted: &Value, lines: Option<&[Line]>) -> Result<()> {
        let alias = text(&wanted["alias"]);
        let mut flow = match self.find(alias).await? {
            [flow, Some(abandoned)] if abandoned["description"] == BUILDING => {
                self.api.delete(&self.by_id(&abandoned["id"])).await?;
                flow
            }
            [flow, Some(successor)] => Some(self.succeed(flow.as_ref(), successor, alias).await?),
            [flow, None] => flow,
        };
        let steps = match &flow {
            Some(flow) => self.steps(flow).await?,
            None => Vec::new(),
        };
        let Some(lines) = lines.or(flow.is_none().then_some(&[])) else { return self.describe(flow, wanted).await };

        let pairs = || steps.iter().map(|(_, line)| line).zip(lines);
        let has_shape = steps.len() == lines.len() && pairs().all(|(one, other)| one.shape() == other.shape());
        let calls: usize =
            pairs().map(|(a, b)| usize::from(a.requirement != b.requirement) + usize::from(a.config != b.config)).sum();
        let is_built_in = flow.as_ref().is_some_and(|flow| flow["builtIn"] == true);
        if is_built_in && !has_shape {
            return Err(Error::invalid(format!(
                "spec.authenticationExecutions has other steps than the built-in flow {alias:?}, which can only have \
                 them set. Declare a flow with another alias, and bind that."
            )));
        }
        if flow.is_none() || !has_shape || calls > 1 && !is_built_in {
            let successor = self.build(wanted, lines).await?;
            flow = Some(self.succeed(flow.as_ref(), successor, alias).await?);
        }
        if let Some(flow) = &flow {
            self.adjust(flow, lines, true).await?;
        }
        self.describe(flow, wanted).await
    }

    async fn describe(&self, flow: Option<Value>, wanted: &Value) -> Result<()> {
        match flow.filter(|flow| text(&flow["description"]) != text(&wanted["description"])) {
            Some(flow) => self.set(&flow["id"], "description", text(&wanted["description"])).await.map(drop),
            None => Ok(()),
        }
    }

    /// Builds a complete successor. Its sub-flows have passing aliases, since the flow in use holds the real ones.
    async fn build(&self, wanted: &Value, lines: &[Line]) -> Result<Value> {
        let alias = successor_of(text(&wanted["alias"]));
        let mut flow = json!({"alias": alias, "providerId": wanted["providerId"], "description": BUILDING, "topLevel": true, "builtIn": false});
        flow["id"] = self.api.post(&self.path.join(&["flows"]), &flow).await?.into();
        let mut parents = vec![alias];
        for (index, line) in lines.iter().enumerate() {
            parents.truncate(usize::try_from(line.level).unwrap_or(0) + 1);
            let parent = self.executions(parents.last().map_or("", String::as_str));
            if line.alias.is_some() {
                let alias = format!("{}-{index}", text(&flow["id"]));
                let kind = if line.authenticator.is_some() { "form-flow" } else { "basic-flow" };
                self.api
                    .post(
                        &parent.join(&["flow"]),
                        &json!({"alias": alias, "type": kind, "provider": line.authenticator}),
                    )
                    .await?;
                parents.push(alias);
            } else {
                self.api.post(&parent.join(&["execution"]), &json!({"provider": line.authenticator})).await?;
            }
        }
        self.adjust(&flow, lines, false).await?;
        self.set(&flow["id"], "description", text(&wanted["description"])).await
    }

    /// Sets the requirements and settings of a flow that has the right steps, and perhaps its sub-flows' aliases.
    async fn adjust(&self, flow: &Value, lines: &[Line], renames: bool) -> Result<()> {
        for ((mut entry, actual), line) in self.steps(flow).await?.into_iter().zip(lines) {
            if actual.config != line.config {
                let config = json!({"id": entry["authenticationConfig"], "alias": entry["id"], "config": line.config});
                match entry["authenticationConfig"].as_str().map(|id| self.path.join(&["config", id])) {
                    Some(path) if line.config.is_empty() => self.api.delete(&path).await?,
                    Some(path) => self.api.put(&path, &config).await?,
                    None => drop(
                        self.api.post(&self.path.join(&["executions", text(&entry["id"]), "config"]), &config).await?,
                    ),
                }
            }
            if actual.requirement != line.requirement {
                entry["requirement"] = line.requirement.clone().into();
                self.api.put(&self.executions(text(&flow["alias"])), &entry).await?;
            }
            if let Some(alias) = line.alias.as_deref().filter(|_| renames && actual.alias != line.alias) {
                let advice = format!("Check that no other flow or sub-flow in the realm has the alias {alias:?}.");
                self.set(&entry["flowId"], "alias", alias).await.map_err(|error| error.advising(&advice))?;
            }
        }
        Ok(())
    }

    /// Moves all that uses a flow to its successor, and gives that the flow's alias.
    async fn succeed(&self, flow: Option<&Value>, successor: Value, alias: &str) -> Result<Value> {
        if let Some(flow) = flow {
            for user in self.users(flow, &successor).await? {
                self.api.put(&user.path, &user.rebound).await?;
            }
            self.api.delete(&self.by_id(&flow["id"])).await?;
        }
        self.set(&successor["id"], "alias", alias).await
    }

    /// What a flow is bound to, each as it would be with the `successor` instead.
    pub async fn users(&self, flow: &Value, successor: &Value) -> Result<Vec<User>> {
        let rebind = |what: String, path: Path, mut body: Value, paths: &[&str], key: &str| {
            let bound: Vec<&&str> = paths.iter().filter(|path| *fields::get(&body, path) == flow[key]).collect();
            for path in &bound {
                *fields::slot(&mut body, path) = successor[key].clone();
            }
            bound.first().map(|field| User { what: format!("{field} of {what}"), path, rebound: body })
        };
        let realm = Realm::TABLE.sendable(self.api.get(&self.realm).await?);
        let mut users =
            Vec::from_iter(rebind("the realm".into(), self.realm.clone(), realm, &realm::BINDINGS, "alias"));

        let clients = self.realm.join(Client::TABLE.collection);
        let has_any = |client: &Value| Client::OVERRIDES.iter().any(|path| *fields::get(client, path) == flow["id"]);
        for client in self.api.all(&clients, has_any).await?.unwrap_or_default() {
            let (what, path) = (format!("the client {}", client["clientId"]), clients.join(&[text(&client["id"])]));
            users.extend(rebind(what, path, Client::TABLE.sendable(client), &Client::OVERRIDES, "id"));
        }
        let providers = self.realm.join(IdentityProvider::TABLE.collection);
        for it in self.api.all(&providers, |_| true).await?.unwrap_or_default() {
            let (what, path) =
                (format!("the identity provider {}", it["alias"]), providers.join(&[text(&it["alias"])]));
            users.extend(rebind(what, path, it, &provider::FLOWS, "alias"));
        }
        Ok(users)
    }

    pub async fn delete(&self, alias: &str) -> Result<()> {
        for flow in self.find(alias).await?.iter().rev().flatten() {
            self.api.delete(&self.by_id(&flow["id"])).await?;
        }
        Ok(())
    }

    /// Changes one field of a flow or a sub-flow, and gives that as it then is.
    async fn set(&self, id: &Value, field: &str, value: &str) -> Result<Value> {
        let mut flow: Value = self.api.get(&self.by_id(id)).await?;
        *fields::slot(&mut flow, field) = value.into();
        self.api.put(&self.by_id(id), &flow).await.map(|()| flow)
    }

    fn by_id(&self, id: &Value) -> Path {
        self.path.join(&["flows", text(id)])
    }

    fn executions(&self, alias: &str) -> Path {
        self.path.join(&["flows", alias, "executions"])
    }
}

/// Something that a flow is bound to.
pub struct User {
    pub what: String,
    path: Path,
    rebound: Value,
}

/// The digest keeps anybody else's flow from being taken for one.
fn successor_of(alias: &str) -> String {
    format!("{alias} - next {}", &digest(alias)[..7])
}
