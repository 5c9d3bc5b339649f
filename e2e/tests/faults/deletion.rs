//! Every order of deletion.

use std::time::Duration;

use super::{Cast, Provider};
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    Resources,
    Parents,
    Connection,
    Secrets,
    Namespace,
}

/// Each order, up to the namespace. That takes all that is left with it, but for the connection.
fn orders(parts: &[Part]) -> Vec<Vec<Part>> {
    let beginning_with = |first: &Part| {
        let others: Vec<Part> = parts.iter().copied().filter(|part| part != first).collect();
        orders(&others).into_iter().map(|rest| [vec![*first], rest].concat()).collect::<Vec<_>>()
    };
    parts.iter().flat_map(beginning_with).chain([vec![Part::Namespace]]).collect()
}

pub fn try_orders<P: Provider>(everyone: fn() -> Cast<P>) {
    let mut first = Some(everyone());
    let mut parts = vec![Part::Resources, Part::Connection, Part::Secrets];
    parts.extend(first.as_ref().and_then(|cast| cast.parents.first()).map(|_| Part::Parents));
    let orders = sample::sample(orders(&parts), 1, &mut sample::dice());
    for order in &orders {
        println!("{order:?}");
        let cast = first.take().unwrap_or_else(everyone);
        cast.provide_all(0);
        let (namespace, repository) = (Handle::new("Namespace", "", &cast.ns), cast.kube.repository());
        for part in order.iter().chain([&Part::Connection]) {
            let objects = match part {
                Part::Resources => cast.resources(),
                Part::Parents => cast.parents.clone(),
                Part::Connection => vec![cast.connection().clone()],
                Part::Secrets => repository.iter().map(Handle::of).filter(|it| it.kind == "Secret").collect(),
                Part::Namespace => vec![namespace.clone()],
            };
            for object in &objects {
                cast.delete(object);
            }
            if *part == Part::Namespace {
                cast.resources().iter().chain(&cast.parents).for_each(|resource| cast.gone(resource));
            }
            await_calm(&cast);
            // The namespace would take along what they have left behind.
            if cast.resources().iter().chain(&cast.parents).all(|resource| cast.is_gone(resource)) {
                becomes(|| cast.objects(), Vec::<Value>::new());
            }
        }
        cast.gone(cast.connection());
        becomes(|| (cast.census(), cast.objects()), (Vec::new(), Vec::new()));
    }
    sample::tell(&format!("{} orders", orders.len()));
}

/// Lets the operator do what it can about one deletion, before the next.
fn await_calm<P: Provider>(cast: &Cast<P>) {
    eventually(|| {
        let writes = || cast.kube_relay.writes().len() + cast.relay().writes().len();
        let before = writes();
        std::thread::sleep(Duration::from_millis(150));
        ensure!(writes() == before, "the operator goes on writing");
        Ok(())
    });
}
