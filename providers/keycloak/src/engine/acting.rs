//! The steps that plans are made of, and the calls that take them.

use async_trait::async_trait;
use fairlead_core::{Place, Result};
use rand::distr::{Alphanumeric, SampleString};
use serde_json::Value;

use super::{Entity, Marks, Observed, links, marks, realm_path};
use crate::{
    api::{Admin, Path},
    fields,
};

pub enum Op {
    /// Gives the new object back if `verbatim`.
    Create {
        payload: Payload,
        verbatim: bool,
        first: Option<&'static dyn Preparation>,
    },
    Update(Payload),
    Link(links::Call),
    Delete(Value),
    /// A change of the realm that its objects need.
    Prepare(&'static dyn Preparation),
}

#[async_trait]
pub trait Preparation: Send + Sync {
    async fn make(&self, api: &Admin, realm: &Path) -> Result<()>;
}

/// The body of a write.
pub struct Payload {
    pub(super) body: Value,
    /// JSON pointers to fill with new secrets. Planning is pure, so they are drawn only when the step is taken.
    pub(super) generate: Vec<String>,
}

impl Payload {
    fn draw(mut self) -> Value {
        for pointer in self.generate {
            if let Some((parent, key)) = pointer.rsplit_once('/')
                && let Some(Value::Object(entries)) = self.body.pointer_mut(parent)
            {
                entries.insert(key.into(), random_secret().into());
            }
        }
        self.body
    }
}

pub fn random_secret() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 64)
}

/// Takes one step. Gives a new object back if it is known to be as it was sent.
pub async fn act<E: Entity>(api: &Admin, place: &Place, op: Op) -> Result<Option<Observed>> {
    match op {
        Op::Create { payload, verbatim, first } => {
            if let Some(preparation) = first {
                preparation.make(api, &realm_path(place)?).await?;
            }
            let mut body = payload.draw();
            // The mark goes before the object, and the record after it: neither may ever claim less than is so.
            keep_marks::<E>(api, place, &body["attributes"]).await?;
            let id = send::<E, _>(&body, async |stored| E::create(api, place, stored).await).await?;
            return Ok(id.filter(|_| verbatim).map(|id| {
                body["id"] = id.into();
                Observed::new::<E>(place, body)
            }));
        }
        Op::Update(payload) => {
            let body = payload.draw();
            send::<E, _>(&body, async |stored| E::update(api, place, stored).await).await?;
            keep_marks::<E>(api, place, &body["attributes"]).await?;
        }
        Op::Delete(body) => {
            E::delete(api, place, &body).await?;
            keep_marks::<E>(api, place, &Value::Null).await?;
        }
        Op::Link(call) => call.make(api, place, &E::TABLE).await?,
        Op::Prepare(preparation) => preparation.make(api, &realm_path(place)?).await?,
    }
    Ok(None)
}

/// Writes a body in Keycloak's form. A complaint may quote it, and so loses its secrets.
async fn send<E: Entity, T>(body: &Value, write: impl AsyncFnOnce(Value) -> Result<T>) -> Result<T> {
    let mut stored = body.clone();
    E::TABLE.marks.scatter(&mut stored);
    write(stored).await.map_err(|error| {
        let secrets = E::TABLE.secrets.iter().map(|path| fields::get(body, path));
        error.redacting(secrets.chain([&body["credentials"][0]["value"]]).map(fields::text))
    })
}

/// For a kind whose objects have no room for a mark.
async fn keep_marks<E: Entity>(api: &Admin, place: &Place, attributes: &Value) -> Result<()> {
    if E::TABLE.marks == Marks::InRealm {
        marks::keep_in_realm(api, E::INFO.noun, place, attributes).await
    } else {
        Ok(())
    }
}
