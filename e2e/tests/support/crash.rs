//! Breaks a change at one of its calls, from outside.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use anyhow::ensure;
use fairlead_lab::{Fault, Relay};

use super::{Scene, eventually, sample};

/// As Keycloak, AWS and the API server each take it for their own.
const FAILURE: &str = r#"{"error":"unknown_error","__type":"InternalServerError","message":"It broke."}"#;
const NO_PAGE: &str = "<h1>Not Found</h1>";

/// Killed before a write, and killed after it.
pub const KILLS: [Fault; 2] = [Fault::Hang, Fault::HangAfter];
pub const OF_WRITES: [Fault; 7] = [
    Fault::Hang,
    Fault::HangAfter,
    Fault::DropReply,
    Fault::Answer(500, FAILURE),
    Fault::AnswerAfter(500, FAILURE),
    Fault::Answer(429, ""),
    Fault::Answer(404, NO_PAGE),
];
pub const OF_READS: [Fault; 6] = [
    Fault::Answer(200, ""),
    Fault::Answer(404, NO_PAGE),
    Fault::Answer(404, r#"{"error":"route not found","message":"route not found"}"#),
    Fault::Answer(200, "<h1>Please sign in</h1>"),
    Fault::Answer(403, r#"{"__type":"ExpiredTokenException","message":"The token has expired."}"#),
    Fault::Halve,
];

/// Which calls are counted.
#[derive(Clone, Copy, Debug)]
pub enum Point {
    /// The operator's write of this number, be that to Kubernetes or to the provider.
    Write(usize),
    /// Its read of this number from the provider.
    Read(usize),
}

pub type Blow = (Point, Fault);

/// What a change has led to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Course {
    pub writes: usize,
    pub reads: usize,
    /// Whether it got as far as the blow.
    pub was_hit: bool,
}

/// Makes a `change` and waits until it is `done`, with a `blow` on the way. A call that hangs has the operator killed.
pub fn survive(
    scene: &Scene,
    provider: &Relay,
    blow: impl Into<Option<Blow>>,
    change: impl FnOnce(),
    done: impl Fn() -> bool,
) -> Course {
    let (blow, relays, counts) = (blow.into(), [&scene.kube_relay, provider], Arc::<[AtomicUsize; 2]>::default());
    scene.expect_lost_writes();
    for (relay, is_provider) in relays.into_iter().zip([false, true]) {
        let counts = counts.clone();
        relay.intercept(move |call| {
            let is_event = call.path.ends_with("/events?fieldManager=fairlead");
            if is_event || call.is_probe() || !(call.is_write() || is_provider) {
                return None;
            }
            let number = counts[usize::from(call.is_write())].fetch_add(1, SeqCst);
            match (blow?, call.is_write()) {
                ((Point::Write(at), fault), true) | ((Point::Read(at), fault), false) => {
                    (at == number).then_some(fault)
                }
                _ => None,
            }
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
        ensure!(done(), "the change did not end after {blow:?}");
        Ok(())
    });
    heal();
    let [reads, writes] = counts.each_ref().map(|count| count.load(SeqCst));
    let was_hit = blow.is_some_and(|(point, _)| match point {
        Point::Write(at) => at < writes,
        Point::Read(at) => at < reads,
    });
    // The last write may be the one that hangs, although its effect already shows.
    if was_hit && !crashed && matches!(blow, Some((_, Fault::Hang | Fault::HangAfter))) {
        crash();
    }
    Course { writes, reads, was_hit }
}

/// Runs `attempt` with faults at each write, until it tells that there are no more writes. Gives their number.
pub fn at_every_write(mut attempt: impl FnMut(Blow) -> bool) -> usize {
    let mut dice = sample::dice();
    let mut faults = || sample::sample(OF_WRITES.to_vec(), 1, &mut dice).into_iter();
    (0..100).find(|at| !faults().all(|fault| attempt((Point::Write(*at), fault)))).unwrap()
}
