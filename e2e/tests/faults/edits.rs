//! Random edit sequences: good and bad specs, outside changes and restarts.

use fastrand::Rng;

use super::{Cast, Provider, Subject};
use crate::support::*;

pub fn compare_with_fresh<P: Provider>(cast: &Cast<P>) {
    let (mut dice, sequences) = (sample::dice(), sample::size(12, 1));
    let length = 12 + 4 * cast.subjects.len();
    cast.provide_all(0);
    for _ in 0..sequences {
        for _ in 0..length {
            if dice.u8(..16) == 0 {
                println!("restart");
                cast.restart();
            }
            disturb(cast, dice.choice(&cast.subjects).unwrap(), &mut dice);
        }
        let last: Vec<Value> = cast.subjects.iter().map(|subject| any_spec(subject, &mut dice)).collect();
        let provide = || {
            cast.subjects.iter().zip(&last).for_each(|(it, spec)| drop(cast.apply(&it.resource, spec.clone())));
            cast.look_again();
            cast.assert_silent();
            cast.state()
        };
        let edited = provide();
        cast.remove_all();
        provide();
        becomes(|| cast.state(), edited);
    }
    sample::tell(&format!("{sequences} sequences of {length} edits"));
}

fn any_spec(subject: &Subject, dice: &mut Rng) -> Value {
    subject.spec_with(|values| dice.choice(values).unwrap())
}

/// Does one thing to a subject, and mostly does not wait for what comes of it.
pub fn disturb<P: Provider>(cast: &Cast<P>, subject: &Subject, dice: &mut Rng) {
    let (resource, good) = (&subject.resource, any_spec(subject, dice));
    let apply = |spec: &Value| {
        println!("{}: {spec}", resource.kind);
        cast.apply(resource, spec.clone());
    };
    match dice.u8(..8) {
        0..4 => apply(&good),
        4..6 => {
            apply(&merged(&good, dice.choice(&subject.mistakes).unwrap()));
            let generation = cast.get(resource)["metadata"]["generation"].take();
            let verdict = || {
                let status = cast.get(resource)["status"].take();
                json!([status["observedGeneration"], status["conditions"][0]["status"]])
            };
            becomes(verdict, json!([generation, "False"]));
        }
        // Whoever reads a thing in the middle of a change, and writes that back later, declares what nobody did.
        choice => {
            apply(&good);
            cast.ask_for_pass(resource);
            cast.settle(std::slice::from_ref(resource));
            println!("{} is changed from outside, by {choice}", resource.kind);
            cast.meddle(resource, choice == 7);
        }
    }
}
