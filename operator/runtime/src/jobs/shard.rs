//! Whose a resource is, where several operators share the connections.
//!
//! Every shard sees every resource, and the connection decides. What that took is recorded as read, so a resource is
//! looked at again when its reference resolves or its connection moves.

use std::{future::poll_fn, pin::pin, task::Poll, time::Instant};

use fairlead_core::{Lookup, Next, Object};

use super::world::JobWorld;
use crate::{lease::LEASE, scheduler::LaneId};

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
    world.operator.state.update(|state| {
        // The resources of a kind that was defined at run time are seen by no other shard.
        let connection = connection.as_ref().or_else(|| Some(state.defined(key.kind())?.0));
        let is_ours = state.serves(connection);
        if !is_ours {
            state.foreign.insert(key.clone());
            state.close(key);
        } else if state.foreign.remove(key) && state.links.contains_key(key) {
            // By then the shard that had it has seen the move, or has lost its Lease.
            state.scheduler.lane(&LaneId::Of(key.clone())).paused_until = Some(Instant::now() + LEASE);
        }
        is_ours
    })
}

/// Cuts a job short if its connection leaves this shard, which is as safe as a crash.
pub async fn until_moved(world: &JobWorld<'_>, job: impl Future<Output = Next>) -> Next {
    let is_ours = || matches!(world.lane, LaneId::Of(it) if world.operator.state.lock().serves(Some(it)));
    let (was_ours, mut job) = (is_ours(), pin!(job));
    poll_fn(|context| if was_ours && !is_ours() { Poll::Ready(Next::Again) } else { job.as_mut().poll(context) }).await
}
