//! Steady churn and faults, under one operator that is never restarted.

use std::time::{Duration, Instant};

use super::{Cast, Provider, Subject, edits::disturb};
use crate::support::{crash::OF_WRITES, *};

const LENGTH: Duration = Duration::from_mins(30);
const ROUND: Duration = Duration::from_secs(15);

pub fn run<P: Provider>(mut cast: Cast<P>) {
    // Whatever is kept by name shows only if names do not come again.
    let (originals, census, mut dice) = (cast.subjects.clone(), cast.census(), sample::dice());
    let (began, mut readings) = (Instant::now(), Vec::<[f64; 3]>::new());
    cast.expect_lost_writes();
    while began.elapsed() < LENGTH {
        let (round, name) = (Instant::now(), format!("subject{}", readings.len()));
        cast.subjects = originals.iter().map(|subject| renamed(subject, &name)).collect();
        for relay in [cast.relay(), &cast.kube_relay] {
            let mut dice = dice.fork();
            let faults = OF_WRITES.into_iter().filter(|fault| !matches!(fault, Fault::Hang | Fault::HangAfter));
            let faults: Vec<Fault> = faults.collect();
            relay
                .intercept(move |call| (call.is_write() && dice.u8(..20) == 0).then(|| *dice.choice(&faults).unwrap()));
        }
        cast.provide_all(0);
        (0..4).for_each(|_| disturb(&cast, dice.choice(&cast.subjects).unwrap(), &mut dice));
        cast.kube_relay.watches().expire();
        cast.provide_all(1);
        cast.remove_all();
        becomes(|| cast.census(), census.clone());

        std::thread::sleep(ROUND.saturating_sub(round.elapsed()).max(Duration::from_secs(2)));
        let operator = cast.operator();
        let tasks = operator.metrics().lines().find_map(|it| it.strip_prefix("fairlead_tasks ")?.parse().ok());
        let sockets = u32::try_from(operator.sockets().unwrap()).unwrap();
        readings.push([operator.heap().unwrap(), tasks.unwrap(), sockets.into()]);
        cast.relay().forget();
    }

    // The first third warms caches and pools.
    let thirds: Vec<&[[f64; 3]]> = readings.chunks(readings.len().div_ceil(3)).collect();
    for (index, (what, slack)) in [("MiB", 1.0), ("tasks", 4.0), ("sockets", 4.0)].into_iter().enumerate() {
        let [first, second, last] = [0, 1, 2].map(|third| {
            let mut values: Vec<f64> = thirds[third].iter().map(|reading| reading[index]).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        });
        sample::tell(&format!("{first:.1}, {second:.1} and {last:.1} {what} over {} rounds", readings.len()));
        assert!(last <= second + slack, "{what}: {readings:?}");
    }
}

fn renamed(subject: &Subject, name: &str) -> Subject {
    let spec = serde_json::from_str(&subject.spec.to_string().replace("subject", name)).unwrap();
    Subject { resource: Handle { name: name.into(), ..subject.resource.clone() }, spec, ..subject.clone() }
}
