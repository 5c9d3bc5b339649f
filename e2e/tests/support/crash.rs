//! Breaks a change at each of its writes in turn, from outside.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use anyhow::ensure;
use fairlead_lab::{Fault, Relay};

use super::{Scene, eventually};

/// The ways in which a write is broken: killed before it, killed after it, and its reply lost.
pub const FAULTS: [Fault; 3] = [Fault::Hang, Fault::HangAfter, Fault::DropReply];

/// Makes a `change` and waits until it is `done`, with `fault` at the operator's write number `point`, be that to
/// Kubernetes or to the provider. Tells whether the change had that many writes.
pub fn survive(
    scene: &Scene,
    provider: &Relay,
    (point, fault): (usize, Fault),
    change: impl FnOnce(),
    done: impl Fn() -> bool,
) -> bool {
    let (relays, writes) = ([&scene.kube_relay, provider], Arc::new(AtomicUsize::new(0)));
    scene.expect_lost_writes();
    for relay in relays {
        let writes = writes.clone();
        relay.intercept(move |call| {
            let counts = call.is_write() && !call.path.contains("/events");
            (counts && writes.fetch_add(1, SeqCst) == point).then_some(fault)
        });
    }
    let heal = || relays.map(Relay::heal);
    let crash = || {
        scene.kill();
        heal();
        scene.start();
    };
    let mut crashed = false;
    change();
    eventually(|| {
        if relays.iter().any(|relay| relay.hung() > 0) {
            // `done` also gets to see the state in which the change was stopped.
            done();
            crash();
            crashed = true;
        }
        ensure!(done(), "the change did not end after {fault:?} at write {point}");
        Ok(())
    });
    // The last write may be the one that hangs, although its effect already shows.
    if !crashed && writes.load(SeqCst) > point && !matches!(fault, Fault::DropReply) {
        crash();
    }
    heal();
    writes.load(SeqCst) > point
}

/// Runs `attempt` for each fault at each write, until it tells that there are no more writes. Gives their number.
pub fn at_every_write(mut attempt: impl FnMut((usize, Fault)) -> bool) -> usize {
    (0..100).find(|point| !FAULTS.into_iter().all(|fault| attempt((*point, fault)))).unwrap()
}
