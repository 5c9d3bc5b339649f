//! What Prometheus is told.
//!
//! Labels are kinds, reasons and connections, so only administrators can add series. What is a state, and no event, is
//! read off the store at each scrape.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use fairlead_core::{Key, Notice, Report, Stopwatch, digest, pass};
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::Histogram,
    },
    registry::Registry,
};

use crate::{
    scheduler::{Health, LaneId},
    state::State,
};

/// In seconds.
const BUCKETS: [f64; 12] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 300.0];

type Labels<const N: usize> = [(&'static str, String); N];
type Times = Family<Labels<1>, Histogram>;
type Gauges<const N: usize> = Family<Labels<N>, Gauge>;

pub struct Metrics {
    passes: Times,
    waits: Times,
    calls: Times,
    repairs: Family<Labels<1>, Counter>,
    /// The lanes that have series, which go when their connection does.
    lanes: Mutex<BTreeSet<Key>>,
}

impl Metrics {
    pub fn new(registry: &pass::Registry) -> Self {
        let [passes, waits, calls] = [(); 3].map(|()| Times::new_with_constructor(|| Histogram::new(BUCKETS)));
        let metrics = Self { passes, waits, calls, repairs: Family::default(), lanes: Mutex::default() };
        // Prometheus does not see a counter's first value as an increase.
        for managed in &registry.managed {
            metrics.repairs.get_or_create_owned(&kind(managed.info().object_type.kind));
        }
        metrics
    }

    pub fn passed(&self, resource: &Key, began: Instant, report: &Report) {
        let labels = kind(resource.kind());
        self.passes.get_or_create(&labels).observe(began.elapsed().as_secs_f64());
        let repairs = report.notices.iter().filter(|notice| notice.reason == Notice::DRIFT_REPAIRED);
        self.repairs.get_or_create(&labels).inc_by(repairs.count() as u64);
    }

    /// Takes note of how long a job was queued for a connection that exists.
    pub fn waited(&self, connection: &Key, wait: Duration) {
        self.of_lane(&self.waits, connection).observe(wait.as_secs_f64());
    }

    pub fn stopwatch(&self, connection: &Key) -> Stopwatch {
        let calls = self.of_lane(&self.calls, connection);
        Arc::new(move |took| calls.observe(took.as_secs_f64()))
    }

    fn of_lane(&self, times: &Times, connection: &Key) -> Histogram {
        self.lanes.lock().insert(connection.clone());
        times.get_or_create_owned(&lane(connection))
    }

    pub fn scrape(&self, state: &State) -> String {
        for gone in self.lanes.lock().extract_if(.., |connection| !state.has_lane(connection)) {
            self.waits.remove(&lane(&gone));
            self.calls.remove(&lane(&gone));
        }
        let ((leader, connections), (resources, ages), (depths, breakers)) =
            (shards(state), census(state), lanes(state));

        let mut all = Registry::with_prefix("fairlead");
        all.register("leader", "Whether this replica does the work of its shard", leader);
        all.register("connections", "Connections by the shard that is to serve them", connections);
        all.register("resources", "Resources by the reason of their Ready condition", resources);
        all.register("oldest_secret_age_seconds", "How long the oldest generated secret has been in use", ages);
        all.register("queue_depth", "Jobs that are due, and wait for their turn", depths);
        all.register("breaker_open", "Whether the last probe of the connection failed", breakers);
        all.register("queue_wait_seconds", "How long jobs waited for their turn", self.waits.clone());
        all.register("pass_duration_seconds", "How long passes took", self.passes.clone());
        all.register("provider_call_duration_seconds", "How long calls to a provider took", self.calls.clone());
        all.register("drift_repairs", "Outside changes that were put back", self.repairs.clone());
        let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();
        all.register(
            "tasks",
            "Tasks of the process: passes, watches and open connections",
            ConstGauge::new(tasks as u64),
        );
        let mut text = String::new();
        encode(&mut text, &all).map(|()| text).unwrap_or_default()
    }
}

/// Whether this replica leads its shard, and how many connections each shard has.
fn shards(state: &State) -> (Gauges<1>, Gauges<1>) {
    let (leader, connections) = (Gauges::default(), Gauges::default());
    let shard = |name: Option<&str>| [("shard", name.unwrap_or_default().to_owned())];
    leader.get_or_create(&shard(state.shard.as_deref())).set(state.is_leading().into());
    for connection in state.connections() {
        connections.get_or_create(&shard(connection.shard.as_deref())).inc();
    }
    (leader, connections)
}

/// The resources by kind and reason, and the age of each kind's oldest secret.
fn census(state: &State) -> (Gauges<2>, Gauges<1>) {
    let (counts, ages, now) = (Gauges::default(), Gauges::default(), Timestamp::now().as_second());
    for (key, stored) in state.store.resources().filter(|it| state.is_leading() && !state.foreign.contains(it.0)) {
        let reason = stored.reason.map_or("Pending".into(), |reason| format!("{reason:?}"));
        counts.get_or_create(&[("kind", key.kind().into()), ("reason", reason)]).inc();
        for since in state.store.owned(&digest(key.as_str())).filter_map(|it| state.store.get(it)?.secret_since) {
            let oldest = ages.get_or_create(&kind(key.kind()));
            oldest.set(oldest.get().max(now - since));
        }
    }
    (counts, ages)
}

/// The depth of each connection's queue, and whether its breaker is open.
fn lanes(state: &State) -> (Gauges<1>, Gauges<1>) {
    let (depths, breakers) = (Gauges::default(), Gauges::default());
    for (id, (health, depth)) in state.scheduler.load() {
        if let LaneId::Of(connection) = id
            && state.has_lane(connection)
        {
            depths.get_or_create(&lane(connection)).set(depth.into());
            breakers.get_or_create(&lane(connection)).set((health == Health::Down).into());
        }
    }
    (depths, breakers)
}

fn kind(name: &str) -> Labels<1> {
    [("kind", name.into())]
}

fn lane(connection: &Key) -> Labels<1> {
    [("lane", format!("{}/{}", connection.kind(), connection.name()))]
}
