//! Everything that one simulator knows: accounts, the clock, faults and the call log.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::api::{self, Context};
use crate::faults::Faults;
use crate::model::{Pace, Resource, Scope, Store};
use crate::refusal::Outcome;
use crate::time::Moment;

/// The account of the outside administrator, and of every access key that is not mapped to another.
pub const DEFAULT_ACCOUNT: &str = "123456789012";
/// The region of the outside administrator.
pub const DEFAULT_REGION: &str = "eu-west-1";

/// A request that a client made over HTTP.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// The operation, such as `CreateFileSystem`.
    pub operation: String,
    /// The request as it was sent.
    pub body: Value,
    /// The code of the error that the client got, if any.
    pub error: Option<String>,
}

impl Call {
    /// Whether the call tried to change something, even if it was refused.
    pub fn is_write(&self) -> bool {
        !self.operation.starts_with("Describe") && !self.operation.starts_with("List")
    }
}

#[derive(Default)]
pub(crate) struct World {
    pub now: Moment,
    pub instant: bool,
    pub faults: Faults,
    pub accounts_by_key: HashMap<String, String>,
    pub calls: Vec<Call>,
    pub stores: BTreeMap<Scope, Store>,
}

impl World {
    /// Answers a client, through the faults that lie between it and the service.
    pub fn serve(&mut self, access_key_id: &str, region: &str, operation: &str, body: Value) -> Outcome<Value> {
        let account = self.accounts_by_key.get(access_key_id).map_or(DEFAULT_ACCOUNT, String::as_str);
        let scope = Scope::new(account, region);
        let outcome = self.faults.before(operation).and_then(|()| {
            let reply = self.perform(&scope, operation, &body)?;
            self.faults.after(operation).map(|()| reply)
        });
        let error = outcome.as_ref().err().map(|refusal| refusal.code.clone());
        self.calls.push(Call { operation: operation.to_owned(), body, error });
        outcome
    }

    pub fn perform(&mut self, scope: &Scope, operation: &str, request: &Value) -> Outcome<Value> {
        let store = self.stores.entry(scope.clone()).or_default();
        let mut context = Context { scope, store, now: self.now, faults: &mut self.faults };
        let outcome = api::perform(&mut context, operation, request);
        if self.instant {
            self.progress(Pace::AtOnce);
        }
        outcome
    }

    pub fn progress(&mut self, pace: Pace) {
        for store in self.stores.values_mut() {
            store.progress(self.now, pace);
        }
    }

    /// The resources of every account and region.
    pub fn resources(&mut self) -> impl Iterator<Item = &mut Resource> {
        self.stores.values_mut().flat_map(Store::iter_mut)
    }
}
