//! Objects of any type as a preview sees them: read as the user where there is a cluster, and never written.

use std::sync::Arc;

use async_trait::async_trait;
use fairlead_core::{INSTANCE_LABEL, Kubernetes, Object, ObjectType, Result, Served, Target, Verb, Visitor};
use serde_json::Value;

use super::Snapshot;
use crate::source::{Role, Source};

#[async_trait]
impl Kubernetes for Snapshot {
    fn is_rehearsal(&self) -> bool {
        true
    }

    async fn discover(&self, api_version: &str) -> Result<Vec<Served>> {
        let mut all = match &self.cluster {
            Some(cluster) => cluster.discover(api_version).await?,
            None => Vec::new(),
        };
        all.extend(self.presumed.iter().filter(|it| it.object_type.api_version() == api_version));
        Ok(all)
    }

    async fn watch_children(&self, object_type: ObjectType) -> Result<()> {
        if self.with_owned && !self.children.lock().1.contains(&object_type.qualified()) {
            let source = Source::qualified(object_type, Role::Child);
            let mut keep = |child| {
                self.children.lock().0.insert(Role::Child, source.object(child).into());
                Ok(())
            };
            self.each(Target::own(object_type, "", ""), INSTANCE_LABEL, &mut keep).await?;
            // Only now, or a listing that failed would pass for one without children.
            self.children.lock().1.insert(object_type.qualified());
        }
        Ok(())
    }

    fn children(&self, label: &str) -> Vec<Arc<Object>> {
        let store = &self.children.lock().0;
        store.children(label).iter().filter_map(|key| store.object(key)).collect()
    }

    async fn follow(&self, _: Target<'_>) -> Result<()> {
        Ok(())
    }

    async fn call(&self, target: Target<'_>, verb: Verb<'_>) -> Result<Option<Value>> {
        match (&self.cluster, verb) {
            (Some(cluster), Verb::Get) if self.with_owned => cluster.call(Target { user: None, ..target }, verb).await,
            _ => Ok(None),
        }
    }

    async fn each(&self, target: Target<'_>, selector: &str, visit: &mut Visitor<'_>) -> Result<()> {
        let Some(cluster) = self.cluster.as_ref().filter(|_| self.with_owned) else { return Ok(()) };
        match cluster.select(Target { user: None, ..target }, selector, visit).await {
            // Its CRD is not installed yet.
            Err(error) if !error.is_forbidden() && matches!(error.class, fairlead_core::Class::Waiting(..)) => Ok(()),
            listed => listed,
        }
    }
}
