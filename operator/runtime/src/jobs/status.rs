//! The one writer of status and Events.

use fairlead_core::{Key, Notice, Object, Report, Result, Status, World, digest};
use serde_json::{Value, json};

use super::world::JobWorld;
use crate::cluster::EVENT;

/// Writes what a report says about `resource`, if that is news.
pub async fn publish(world: &JobWorld<'_>, resource: &Object, report: &Report) -> Result<()> {
    for notice in &report.notices {
        tracing::info!(reason = notice.reason, "{}", notice.message);
        leave_event(world, resource, "Normal", notice).await;
    }
    let Some((previous, status, whole)) = change(world, resource, report) else { return Ok(()) };
    world.absorb(world.operator.cluster.write_status(resource, whole).await?);

    if let Some(ready) = status.ready().filter(|ready| previous.ready().is_none_or(|old| old.reason != ready.reason)) {
        let notice = Notice::new(format!("{:?}", ready.reason), &ready.message);
        if ready.reason.is_trouble() {
            tracing::warn!(reason = notice.reason, "{}", notice.message);
            leave_event(world, resource, "Warning", &notice).await;
        } else {
            tracing::info!(reason = notice.reason, "{}", notice.message);
        }
    }
    Ok(())
}

/// The status that the resource has and the one that the report gives it, also as a whole, if they differ.
pub fn change(world: &JobWorld, resource: &Object, report: &Report) -> Option<(Status, Status, Value)> {
    let stored = world.operator.state.lock().store.object(&resource.key).filter(|stored| stored.uid == resource.uid)?;
    let previous = stored.status();
    let status = report.status(&previous, resource.generation, resource.request(), world.now())?;
    let whole = match &report.beside {
        Some(others) => Some(status.beside(others)).filter(|whole| *whole != stored.status_as::<Value>())?,
        None => (status != previous).then(|| json!(status))?,
    };
    Some((previous, status, whole))
}

/// An Event is a courtesy: a namespace that is being deleted takes none, and no pass fails for that.
async fn leave_event(world: &JobWorld<'_>, resource: &Object, severity: &str, notice: &Notice) {
    let (cluster, key, now) = (&world.operator.cluster, &resource.key, world.now());
    let Ok(object_type) = cluster.type_of(key) else { return };
    let namespace = if key.namespace().is_empty() { "default" } else { key.namespace() };
    let name = format!("fairlead.{}", digest(&format!("{key} {now} {}", notice.reason)));
    let event = json!({
        "involvedObject": {
            "apiVersion": object_type.api_version(),
            "kind": key.kind(),
            "namespace": key.namespace(),
            "name": key.name(),
            "uid": resource.uid,
        },
        "type": severity,
        "reason": notice.reason,
        "message": notice.message,
        "source": {"component": "fairlead"},
        "count": 1,
        "firstTimestamp": format!("{now:.0}"),
        "lastTimestamp": format!("{now:.0}"),
    });
    if let Err(error) = cluster.create(&Key::new(EVENT.kind, namespace, &name), event).await {
        tracing::debug!(%error, "cannot leave an Event");
    }
}
