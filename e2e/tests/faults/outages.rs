//! An endpoint that is dead for a while.

use std::time::{Duration, Instant};

use super::{Cast, Provider};
use crate::support::*;

/// In a full run it stays dead for longer than any backoff that would still end in time.
pub fn a_dead_endpoint_is_left_alone_and_all_recovers_with_it<P: Provider>(cast: &Cast<P>) {
    let (clean, relay) = ([1, 0].map(|version| cast.provide_all(version)), cast.relay());
    let (identities, seconds) = (cast.identities(), if sample::is_full() { 70 } else { 5 });
    let outlast = |change: &dyn Fn(), is_over: &dyn Fn(&Handle) -> bool| {
        relay.intercept(|_| Some(Fault::Answer(503, "<h1>No healthy upstream</h1>")));
        change();
        for resource in cast.resources().iter().chain([cast.connection()]) {
            cast.expect(resource, "ProviderUnavailable", &[]);
        }
        // Calls that were under way when the breaker opened are not counted.
        std::thread::sleep(Duration::from_secs(1));
        let (began, before) = (Instant::now(), relay.calls().len());
        std::thread::sleep(Duration::from_secs(seconds));
        let calls = relay.calls().split_off(before);
        assert!(calls.len() as u64 <= began.elapsed().as_secs() / 10 + 1, "{calls:#?}");

        relay.heal();
        let began = Instant::now();
        cast.resources().iter().for_each(|resource| becomes(|| is_over(resource), true));
        sample::tell(&format!("{} calls in {seconds} s, and over after {:.1?}", calls.len(), began.elapsed()));
        assert!(began.elapsed() < Duration::from_secs(30) || !sample::is_full());
    };
    outlast(&|| cast.declare_all(1), &|resource| cast.is_done(resource));
    becomes(|| (cast.state(), cast.identities()), (clean[0].clone(), identities));
    if sample::is_full() {
        outlast(&|| cast.delete_all(), &|resource| cast.is_gone(resource));
        assert!(cast.resources().iter().all(|resource| cast.thing(resource).is_null()));
    }
}
