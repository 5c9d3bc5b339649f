//! What one pass has read of things other than its object, so that its later rounds need not ask again. No plan sees it.

use std::{collections::HashMap, sync::Arc};

use fairlead_core::Result;
use parking_lot::Mutex;
use serde_json::Value;

/// Each under a name of its subject. Nothing in it outlives the pass, and nothing that is missing is noted.
#[derive(Clone, Default)]
pub struct Findings(Arc<Mutex<HashMap<String, Arc<Value>>>>);

impl Findings {
    pub fn get(&self, subject: &str) -> Option<Arc<Value>> {
        self.0.lock().get(subject).cloned()
    }

    pub fn note(&self, subject: &str, finding: Value) -> Arc<Value> {
        let finding = Arc::new(finding);
        self.0.lock().insert(subject.into(), finding.clone());
        finding
    }

    /// Runs `read` only if the subject is not known yet.
    pub async fn or_read(&self, subject: &str, read: impl Future<Output = Result<Value>>) -> Result<Arc<Value>> {
        match self.get(subject) {
            Some(known) => Ok(known),
            None => Ok(self.note(subject, read.await?)),
        }
    }
}
