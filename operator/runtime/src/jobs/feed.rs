//! Reads the changes that a connection tells of, and has the resources concerned looked at.

use fairlead_core::{Key, Next, Place, World};

use super::world::JobWorld;

pub async fn run(world: &JobWorld<'_>, connection: &Key) -> Next {
    let operator = world.operator;
    let Some(kind) = operator.registry.find_connection(connection.kind()) else { return Next::Rest };
    let Some(interval) = kind.feed_interval() else { return Next::Rest };
    if let Ok(api) = world.api(&Place::on(connection), false) {
        let in_use = |place: &Place| operator.state.lock().store.within(place).next().is_some();
        for hint in kind.changes(&api, &in_use).await {
            tracing::debug!(kind = hint.kind, within = %hint.within, "changed outside");
            operator.state.update(|state| state.heed(&hint));
        }
    }
    Next::After(interval)
}
