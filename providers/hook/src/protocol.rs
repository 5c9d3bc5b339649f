//! The four verbs. `openapi.yaml` describes them to those who write a service.

use fairlead_core::{Class, Error, Mark, Pace, Reason, Result, Strings, Thing};
use fairlead_webhook::Service;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The label of a thing's place.
pub const LABEL: &str = "thing";

pub struct Hook {
    pub service: Service,
    pub pace: Pace,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub name: String,
    pub namespace: String,
    pub spec: Value,
    pub mark: Strings,
    pub idempotency_key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Observation {
    pub exists: bool,
    pub id: Option<String>,
    mark: Option<Strings>,
    #[serde(default)]
    pub state: Value,
    pub settling: Option<bool>,
    pub outputs: Option<Strings>,
    pub secret_outputs: Option<Strings>,
}

/// A thing, and the request that it was found with.
pub struct Observed {
    pub request: Request,
    pub found: Observation,
    /// The name in its place.
    name: String,
    /// Whether the service has just been sent the spec in that request.
    pub is_fresh: bool,
    /// What the memo held when it was looked for.
    pub notes: Value,
}

impl Observed {
    pub fn new(name: &str, request: Request, found: Observation) -> Self {
        Self { request, found, name: name.into(), is_fresh: false, notes: Value::Null }
    }
}

impl Thing for Observed {
    fn mark(&self) -> Option<Mark> {
        Mark::read(|key| Some(self.found.mark.as_ref()?.get(key)?))
    }

    fn identity(&self) -> (&'static str, &str) {
        (LABEL, &self.name)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    Create,
    Update,
    Delete,
}

impl Hook {
    pub async fn observe(&self, name: &str, mut request: Request) -> Result<Option<Observed>> {
        let found: Observation = self.service.post("observe", &json!(request), &self.pace).await?;
        request.id = found.id.clone().or(request.id);
        Ok(found.exists.then(|| Observed::new(name, request, found)))
    }

    /// Gives the thing as it is afterwards.
    pub async fn write(&self, name: &str, write: Write, mut request: Request) -> Result<Option<Observed>> {
        let verb = match write {
            Write::Create => "create",
            Write::Update => "update",
            Write::Delete => "delete",
        };
        let reply: Value =
            self.service.post(verb, &json!(request), &self.pace).await.map_err(|error| match error.class {
                // Unless the service has refused it, the write may have happened.
                Class::Waiting(Reason::ProviderUnavailable, _) | Class::Failed if write == Write::Create => {
                    Error::unavailable(error.message)
                }
                _ => error,
            })?;
        if write == Write::Delete {
            return Ok(None);
        }
        request.id = reply["id"].as_str().map(String::from).or(request.id);
        match self.observe(name, request.clone()).await {
            Ok(Some(observed)) => Ok(Some(Observed { is_fresh: true, ..observed })),
            // That it has been taken, and its id, must be remembered whatever comes next.
            _ if write == Write::Create => {
                let found =
                    Observation { mark: Some(request.mark.clone()), settling: Some(true), ..Observation::default() };
                Ok(Some(Observed { is_fresh: true, ..Observed::new(name, request, found) }))
            }
            other => other,
        }
    }
}
