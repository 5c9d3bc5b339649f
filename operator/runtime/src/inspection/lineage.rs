//! Which resource another one hangs from.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use fairlead_core::{Key, Lookup, Object, Place, Result, pass::Registry};

/// The realm, the file system or the connection that a resource names, whether that exists or not.
pub fn parent_of(registry: &Registry, resource: &Object) -> Option<Key> {
    let first = FirstAsked(OnceLock::new());
    registry.find_managed(resource.key.kind())?.locate(resource, &first).ok();
    first.0.into_inner()
}

/// Knows nothing, and remembers the first question.
struct FirstAsked(OnceLock<Key>);

#[async_trait]
impl Lookup for FirstAsked {
    fn get(&self, key: &Key) -> Option<Arc<Object>> {
        self.0.get_or_init(|| key.clone());
        None
    }

    async fn secret(&self, _: &Key) -> Result<Option<Arc<Object>>> {
        Ok(None)
    }

    fn siblings(&self, _: &str, _: &str) -> Vec<Arc<Object>> {
        Vec::new()
    }

    fn occupants(&self, _: &Place) -> Vec<Arc<Object>> {
        Vec::new()
    }
}
