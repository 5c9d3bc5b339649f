//! The ways into a pass, for a runtime that holds all kinds in one list and knows the types of none.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::{Pass, open};
use crate::{
    Depth, Kind, KindInfo, Lookup, Object, Place, Preview, Report, Result, Thing, World,
    resource::crd,
    spec::{Common, DeletionPolicy},
};

/// A [`Kind`] with its types hidden.
#[async_trait]
pub trait Managed: Send + Sync {
    /// Facts about the kind.
    fn info(&self) -> KindInfo;

    /// Its CustomResourceDefinition.
    fn definition(&self) -> Value;

    /// Whether its resources are in no namespace.
    fn is_global(&self) -> bool {
        false
    }

    /// Whether its passes need [`Object::whole`].
    fn needs_whole(&self) -> bool {
        false
    }

    /// Makes the thing equal to the resource, or finishes the resource's deletion.
    async fn reconcile(&self, resource: Arc<Object>, world: &dyn World) -> Report;

    /// What that would do. Nothing is written, to `world` or to the provider.
    async fn preview(&self, resource: Arc<Object>, world: &dyn World, depth: Depth) -> Preview;

    /// Follows the references that lead to the resource's place. The first that it asks for is its parent.
    fn locate(&self, resource: &Object, lookup: &dyn Lookup) -> Result<Place>;

    /// Lists the things below `parent`, and shows each to the surveyor.
    async fn survey(&self, parent: &Place, world: &dyn World, surveyor: &mut dyn Surveyor) -> Result<()>;
}

/// Is shown the things of a survey.
#[async_trait]
pub trait Surveyor: Send {
    /// How many things it is still looking for.
    fn unseen(&self) -> usize;

    /// Looks at the thing with this name.
    async fn visit(&mut self, name: &str, thing: &dyn Listed);
}

/// A thing from a listing.
#[async_trait]
pub trait Listed: Send + Sync {
    /// What a pass over `resource` would report, if it would write nothing. Writes nothing itself.
    async fn review(&self, resource: Arc<Object>, world: &dyn World) -> Option<Report>;

    /// The preview of such a pass, if the listing shows that it would take no step.
    async fn preview(&self, resource: Arc<Object>, world: &dyn World) -> Option<Preview>;
}

#[async_trait]
impl<K: Kind> Managed for K {
    fn info(&self) -> KindInfo {
        Kind::info(self)
    }

    fn definition(&self) -> Value {
        let info = Kind::info(self);
        let fate = match info.deletion_policy {
            DeletionPolicy::Delete => "Delete",
            DeletionPolicy::Retain => "Retain",
        };
        let description = format!("{} Its default deletionPolicy is {fate}.", info.description);
        crd::definition::<Common>(self.schema(), info.object_type, "Namespaced", &description, info.columns)
    }

    async fn reconcile(&self, resource: Arc<Object>, world: &dyn World) -> Report {
        let mut pass = Pass::new(self, resource, world);
        let report = pass.run().await.unwrap_or_else(Report::from);
        Report { outputs: pass.outputs, notices: pass.notices, ..report }
    }

    async fn preview(&self, resource: Arc<Object>, world: &dyn World, depth: Depth) -> Preview {
        Pass::new(self, resource, world).rehearse(depth, None).await
    }

    fn locate(&self, resource: &Object, lookup: &dyn Lookup) -> Result<Place> {
        Ok(Kind::locate(self, resource, &resource.spec()?, lookup)?.place)
    }

    async fn survey(&self, parent: &Place, world: &dyn World, surveyor: &mut dyn Surveyor) -> Result<()> {
        let api = open::<K>(world, parent, false)?;
        let mut next = Some(0);
        // Among many things of others, reading each of ours costs less than further pages do.
        for _ in 0..surveyor.unseen() {
            let Some(cursor) = next.filter(|_| surveyor.unseen() > 0) else { break };
            let page = Kind::survey(self, &api, parent, cursor).await?;
            for thing in page.things {
                surveyor.visit(thing.identity().1, &Entry { kind: self, thing: &thing }).await;
            }
            next = page.next;
        }
        Ok(())
    }
}

struct Entry<'a, K: Kind> {
    kind: &'a K,
    thing: &'a K::Observed,
}

#[async_trait]
impl<K: Kind> Listed for Entry<'_, K> {
    async fn review(&self, resource: Arc<Object>, world: &dyn World) -> Option<Report> {
        let mut pass = Pass::new(self.kind, resource, world);
        let report = pass.review(self.thing).await.ok()??;
        Some(Report { outputs: pass.outputs, ..report })
    }

    async fn preview(&self, resource: Arc<Object>, world: &dyn World) -> Option<Preview> {
        let preview = Pass::new(self.kind, resource, world).rehearse(Depth::Plan, Some(self.thing)).await;
        (preview.steps.is_empty() && preview.hindrance.is_none()).then_some(preview)
    }
}
