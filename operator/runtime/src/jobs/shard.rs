//! Whose a resource is, where several operators share the connections.
//!
//! Every shard sees every resource, and the connection decides. What that took is recorded as read, so a resource is
//! looked at again when its reference resolves or its connection moves.

use fairlead_core::{Lookup, Object};

use crate::world::JobWorld;

/// Whether this shard attends to a resource. If it is a connection that has gone to another, it is closed here.
pub fn claims(world: &JobWorld, resource: &Object) -> bool {
    let (registry, key) = (&world.operator.registry, &resource.key);
    let connection = if registry.find_connection(key.kind()).is_some() {
        Some(key.clone())
    } else {
        let located = || registry.find_managed(key.kind())?.locate(resource, world).ok();
        let named = resource.memo().map(|memo| memo.place).or_else(located).and_then(|place| place.connection());
        named.filter(|connection| world.get(connection).is_some())
    };
    world.operator.update(|state| {
        // The resources of a kind that was defined at run time are seen by no other shard.
        let connection = connection.as_ref().or_else(|| Some(state.defined(key.kind())?.0));
        let is_ours = state.serves(connection);
        if is_ours {
            state.foreign.remove(key);
        } else {
            state.foreign.insert(key.clone());
            state.close(key);
        }
        is_ours
    })
}
