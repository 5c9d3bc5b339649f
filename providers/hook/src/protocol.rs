//! The four verbs. `openapi.yaml` describes them to those who write a service.

use fairlead_core::{Mark, Pace, Result, Strings, Thing};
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Observation {
    exists: bool,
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
        Ok(found.exists.then(|| Observed { request, found, name: name.into(), is_fresh: false }))
    }

    /// Gives the thing as it is afterwards.
    pub async fn write(&self, name: &str, write: Write, mut request: Request) -> Result<Option<Observed>> {
        let verb = match write {
            Write::Create => "create",
            Write::Update => "update",
            Write::Delete => "delete",
        };
        let reply: Value = self.service.post(verb, &json!(request), &self.pace).await?;
        if write == Write::Delete {
            return Ok(None);
        }
        request.id = reply["id"].as_str().map(String::from).or(request.id);
        Ok(self.observe(name, request).await?.map(|observed| Observed { is_fresh: true, ..observed }))
    }
}
