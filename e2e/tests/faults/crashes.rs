//! Every crash point: a life is run clean, and then again once for each of its calls and each fault.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Cast, GIVEN, Provider};
use crate::support::{
    crash::{Blow, Course, KILLS, OF_READS, OF_WRITES, Point, at_every_write, survive},
    *,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    /// A creation, of a resource that is deleted while the operator is down.
    Abandon,
    Create,
    /// A pass that has nothing to do.
    Look,
    Update,
    Rotate,
    HandOver,
    Delete,
}

pub fn break_every_call<P: Provider>(cast: &Cast<P>) {
    use Stage::{Abandon, Create, Delete, HandOver, Look, Rotate, Update};
    let (stages, mut dice) = ([Abandon, Create, Look, Update, Rotate, HandOver, Delete], sample::dice());
    let (census, empty) = (cast.census(), cast.own_state());
    let clean = stages.map(|stage| (go_through(cast, stage, None), cast.own_state()));
    becomes(|| cast.own_state(), empty.clone());
    assert!(clean[1].0.writes >= 3 && clean[1].1 != empty && clean[3].1 != clean[1].1, "{clean:#?}");

    let mut blows =
        stages.map(|stage| blows(stage, clean[if stage == Abandon { Create } else { stage } as usize].0, dice.fork()));
    let mut hits = [0; 7];
    while blows.iter().any(|blows| !blows.is_empty()) {
        for stage in stages {
            let (blow, state) = (blows[stage as usize].pop(), &clean[stage as usize].1);
            if blow.is_some() || matches!(stage, Create | Update | Delete) {
                println!("{stage:?} with {blow:?}");
                hits[stage as usize] += usize::from(go_through(cast, stage, blow).was_hit);
                becomes(|| cast.own_state(), if matches!(stage, Abandon | Delete) { &empty } else { state }.clone());
            }
        }
        assert_eq!(cast.census(), census);
    }
    // A sample may have drawn calls that not every run makes.
    let mut was_hit = hits.iter().zip(&clean).filter(|(_, clean)| clean.0.writes > 0).map(|(hits, _)| *hits > 0);
    assert!(if sample::is_full() { was_hit.all(|it| it) } else { was_hit.any(|it| it) }, "{hits:?}");
    sample::tell(&format!("{} faults", hits.iter().sum::<usize>()));
}

/// Each fault at each write of a clean course. There are many reads, so each of those gets one fault. A sample
/// has one blow in all.
fn blows(stage: Stage, course: Course, mut dice: fastrand::Rng) -> Vec<Blow> {
    let (faults, reads) = if stage == Stage::Abandon { (&KILLS[..], 0) } else { (&OF_WRITES[..], course.reads) };
    let writes = (0..course.writes).flat_map(|at| faults.iter().map(move |fault| (Point::Write(at), *fault)));
    let (writes, wants_read) = (sample::sample(writes.collect(), 1, &mut dice), dice.u8(..3) == 0 && reads > 0);
    let reads = (0..reads).map(|at| (Point::Read(at), dice.choice(OF_READS).unwrap())).collect();
    let reads = sample::sample(reads, 1, &mut dice);
    match (sample::is_full(), wants_read) {
        (true, _) => [writes, reads].concat(),
        (false, true) => reads,
        (false, false) => writes,
    }
}

fn go_through<P: Provider>(cast: &Cast<P>, stage: Stage, blow: Option<Blow>) -> Course {
    let (subject, relay) = (&cast.subjects[0], cast.relay());
    let (resource, is_done) = (&subject.resource, || cast.is_done(&subject.resource));
    let keeping_it = |change: &dyn Fn() -> Course| {
        let before = (cast.identities(), cast.secrets());
        let course = change();
        becomes(|| (cast.identities(), cast.secrets()), before);
        course
    };
    match stage {
        Stage::Abandon => {
            let is_gone = || {
                if relay.hung() + cast.kube_relay.hung() > 0 || cast.is_synced(resource) {
                    cast.delete(resource);
                }
                cast.is_gone(resource)
            };
            survive(cast, relay, blow, || cast.declare_all(0), is_gone)
        }
        Stage::Create => survive(cast, relay, blow, || cast.declare_all(0), is_done),
        Stage::Look => keeping_it(&|| {
            let before = relay.writes().len();
            let course = survive(cast, relay, blow, || cast.ask_for_pass(resource), is_done);
            assert_none(relay.writes().split_off(before));
            course
        }),
        Stage::Update => keeping_it(&|| survive(cast, relay, blow, || cast.declare_all(1), is_done)),
        Stage::Rotate => rotate(cast, blow),
        Stage::HandOver => keeping_it(&|| hand_over(cast, blow)),
        Stage::Delete => survive(cast, relay, blow, || cast.delete_all(), || cast.is_gone(resource)),
    }
}

/// A client gets a new secret on request. Other kinds follow the Secret that they are given.
fn rotate<P: Provider>(cast: &Cast<P>, blow: Option<Blow>) -> Course {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let (subject, relay, value) =
        (&cast.subjects[0], cast.relay(), format!("a-rotated-Secret-{}-th", COUNT.fetch_add(1, Relaxed)));
    if subject.resource.kind == "KeycloakClient" {
        let (before, ask) = (cast.secrets(), || cast.annotate(&subject.resource, "fairlead.dev/rotate", &value));
        survive(cast, relay, blow, ask, || cast.secrets() != before && cast.is_done(&subject.resource))
    } else if subject.version(1).to_string().contains(GIVEN) {
        let has_arrived = || relay.calls().iter().any(|call| call.took_effect() && call.body.contains(&value));
        let change = || {
            cast.put_secret(GIVEN, "it", &value);
            cast.ask_for_pass(&subject.resource);
        };
        let course = survive(cast, relay, blow, change, || has_arrived() && cast.is_done(&subject.resource));
        // The Secret may have come after the request, so that its pass is still under way.
        cast.look_again();
        course
    } else {
        Course::default()
    }
}

/// The manifest is renamed, and then, with no fault, renamed back.
fn hand_over<P: Provider>(cast: &Cast<P>, blow: Option<Blow>) -> Course {
    let subject = &cast.subjects[0];
    let Some(naming) = cast.naming(&subject.resource) else { return Course::default() };
    let (spec, heir) =
        (merged(&subject.version(1), &naming), Handle { name: "heir".into(), ..subject.resource.clone() });
    let rename = |old: &Handle, new: &Handle, blow| {
        cast.expect(&cast.apply(new, spec.clone()), "Conflict", &[]);
        survive(cast, cast.relay(), blow, || cast.delete(old), || cast.is_gone(old) && cast.is_done(new))
    };
    let course = rename(&subject.resource, &heir, blow);
    rename(&heir, &subject.resource, None);
    course
}

pub fn break_the_connections_life<P: Provider>(provider: &P) {
    let (connection, relay) = (provider.connection(), provider.relay());
    let (spec, is_gone) = (provider.get(connection)["spec"].take(), |it| provider.kube.find(it).unwrap().is_none());
    let kind = spec["defines"]["kind"].as_str().unwrap_or("none").to_lowercase();
    let definition = Handle::new("CustomResourceDefinition", "", &format!("{kind}s.example.com"));
    let writes = at_every_write(|blow| {
        let deletion = survive(provider, relay, blow, || provider.delete(connection), || is_gone(connection));
        provider.remove(&definition);
        let create = || drop(provider.apply(connection, spec.clone()));
        let creation = survive(provider, relay, blow, create, || provider.is_synced(connection));
        assert_eq!(is_gone(&definition), spec["defines"].is_null());
        assert_eq!(provider.get(connection)["metadata"]["finalizers"], json!(["fairlead.dev/finalizer"]));
        deletion.was_hit || creation.was_hit
    });
    assert!(writes >= 2, "{writes}");
}
