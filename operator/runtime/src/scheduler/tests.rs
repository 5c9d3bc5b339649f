use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::{
    Urgency::{Drift, Edit, Retry},
    *,
};

const SECOND: Duration = Duration::from_secs(1);

/// A job is written `<lane><namespace><number>`, such as `xa1`.
impl Work for String {
    fn namespace(&self) -> &str {
        &self[1..2]
    }
}

fn lane(name: &str) -> LaneId {
    LaneId::Of(Key::global("Connection", &name[..1]))
}

struct Rig {
    scheduler: Scheduler<String>,
    now: Instant,
}

impl Rig {
    fn new(concurrency: usize) -> Self {
        let mut scheduler = Scheduler::new(fastrand::Rng::with_seed(1));
        for name in ["x", "y"] {
            scheduler.lane(&lane(name)).concurrency = concurrency;
        }
        Self { scheduler, now: Instant::now() }
    }

    fn wake(&mut self, jobs: &str, urgency: Urgency) {
        for job in jobs.split(' ').map(String::from) {
            self.scheduler.enrol(&job, || lane(&job));
            self.scheduler.wake(&job, urgency);
        }
    }

    /// Starts all that can start.
    fn start(&mut self) -> Vec<String> {
        std::iter::from_fn(|| self.scheduler.next(self.now)).map(|started| started.0).collect()
    }

    fn finish(&mut self, job: &str, outcome: Outcome) {
        self.scheduler.finish(&job.into(), outcome, self.now);
    }

    /// Runs jobs one by one until none is left, and gives their order.
    fn drain(&mut self) -> String {
        let mut order = Vec::new();
        while let Some((job, ..)) = self.scheduler.next(self.now) {
            self.finish(&job, Outcome::Rest);
            order.push(job);
        }
        order.join(" ")
    }

    fn fail(&mut self, job: &str) -> Duration {
        assert_eq!(self.start(), [job]);
        self.finish(job, Outcome::Backoff(SECOND, Retry));
        let wait = self.scheduler.deadline(self.now).unwrap() - self.now;
        self.now += wait;
        wait
    }
}

#[test]
fn a_job_counts_as_queued_and_as_waiting_from_when_it_is_due_until_it_starts() {
    let mut rig = Rig::new(1);
    rig.wake("xa1 xa2 xa3", Drift);
    assert_eq!(rig.start(), ["xa1"]);
    assert_eq!(["x", "y"].map(|name| rig.scheduler.load()[&lane(name)].1), [2, 0]);
    rig.now += SECOND;
    rig.wake("xa3", Edit);
    rig.now += SECOND;
    rig.finish("xa1", Outcome::Rest);
    assert_eq!(rig.scheduler.next(rig.now), Some(("xa3".into(), lane("x"), SECOND * 2)));
}

#[test]
fn edits_go_before_retries_and_those_before_drift_checks() {
    let mut rig = Rig::new(1);
    rig.wake("xa1 xa4", Drift);
    rig.wake("xa2", Retry);
    rig.wake("xa3 xa4", Edit);
    assert_eq!(rig.drain(), "xa3 xa4 xa2 xa1");
}

#[test]
fn drift_checks_keep_a_share_under_a_flood_of_edits() {
    let mut rig = Rig::new(1);
    rig.wake("xa1 xa2 xa3 xa4 xa5 xa6 xa7 xa8 xa9", Edit);
    rig.wake("xa0", Drift);
    assert_eq!(rig.drain(), "xa1 xa2 xa3 xa4 xa5 xa6 xa7 xa0 xa8 xa9");
}

#[test]
fn namespaces_take_turns() {
    let mut rig = Rig::new(1);
    rig.wake("xa1 xa2 xa3 xb1 xb2 xc1", Edit);
    assert_eq!(rig.drain(), "xa1 xb1 xc1 xa2 xb2 xa3");
}

#[test]
fn one_namespace_leaves_a_slot_free_and_a_full_lane_holds_up_no_other() {
    let mut rig = Rig::new(3);
    rig.wake("xa1 xa2 xa3", Edit);
    assert_eq!(rig.start(), ["xa1", "xa2"]);
    rig.wake("xb1 xb2", Edit);
    assert_eq!(rig.start(), ["xb1"]);
    rig.wake("ya1", Drift);
    assert_eq!(rig.start(), ["ya1"]);
}

#[test]
fn a_job_woken_while_it_runs_runs_once_more_afterwards() {
    let mut rig = Rig::new(4);
    rig.wake("xa1", Edit);
    rig.start();
    rig.wake("xa1 xa1", Edit);
    assert!(rig.start().is_empty());
    rig.finish("xa1", Outcome::Rest);
    assert_eq!(rig.drain(), "xa1");
}

#[test]
fn backoff_doubles_up_to_a_limit_and_an_edit_resets_it() {
    let mut rig = Rig::new(1);
    rig.wake("xa1", Edit);
    let waits: Vec<_> = (0..40).map(|_| rig.fail("xa1")).collect();
    assert!(waits[0] < SECOND && waits[..8].windows(2).all(|pair| pair[1] > pair[0].mul_f64(1.5)), "{waits:?}");
    assert!(waits[39] > LONGEST_BACKOFF / 2 && waits[39] <= LONGEST_BACKOFF);
    rig.wake("xa1", Edit);
    assert!(rig.fail("xa1") < SECOND);
}

#[test]
fn an_unprobed_lane_starts_nothing_and_a_broken_one_only_edits() {
    let mut rig = Rig::new(1);
    rig.wake("xa1", Retry);
    rig.wake("xa2", Edit);
    for (health, expected) in [(Health::Unknown, ""), (Health::Down, "xa2"), (Health::Up, "xa1")] {
        rig.scheduler.lane(&lane("x")).health = health;
        assert_eq!(rig.drain(), expected);
    }
}

#[test]
fn a_lane_that_comes_up_ends_its_backoffs_and_no_other_wait() {
    let mut rig = Rig::new(4);
    rig.scheduler.set_health(&lane("x"), Health::Down);
    rig.wake("xa1 xb1 ya1", Edit);
    rig.start();
    rig.finish("xa1", Outcome::Backoff(SECOND, Edit));
    rig.finish("xb1", Outcome::After(SECOND, Drift));
    rig.finish("ya1", Outcome::Backoff(SECOND, Edit));
    for name in ["x", "y"] {
        rig.scheduler.set_health(&lane(name), Health::Up);
    }
    assert_eq!(rig.drain(), "xa1");
}

#[test]
fn a_throttled_lane_waits_while_others_go_on() {
    let mut rig = Rig::new(1);
    rig.scheduler.lane(&lane("x")).paused_until = Some(rig.now + SECOND);
    rig.wake("xa1 ya1", Edit);
    assert_eq!(rig.drain(), "ya1");
    rig.now = rig.scheduler.deadline(rig.now).unwrap();
    assert_eq!(rig.drain(), "xa1");
}

#[test]
fn an_exclusion_passes_from_job_to_job_and_holds_no_slot_meanwhile() {
    let mut rig = Rig::new(4);
    rig.wake("xa1 xb1 xc1", Edit);
    let granted: Vec<_> = rig.start().iter().map(|job| rig.scheduler.claim(job, "realms")).collect();
    assert_eq!(granted, [true, false, false]);
    rig.finish("xb1", Outcome::Rest);
    rig.finish("xc1", Outcome::Rest);
    assert!(rig.start().is_empty());
    rig.finish("xa1", Outcome::Rest);
    assert_eq!(rig.start(), ["xb1"]);
    assert!(rig.scheduler.claim(&"xb1".into(), "realms"));
    rig.finish("xb1", Outcome::Rest);
    assert_eq!(rig.drain(), "xc1");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_wake_is_lost_and_no_job_or_exclusion_is_held_twice(
        script in prop::collection::vec(("[xy][ab][12]", 0..8_usize), 0..120),
    ) {
        let mut rig = Rig::new(3);
        let (mut running, mut owed, mut holders) = (BTreeSet::new(), BTreeSet::new(), HashMap::new());
        for (job, action) in script {
            match action {
                0..3 => {
                    rig.wake(&job, [Edit, Retry, Drift][action]);
                    owed.insert(job);
                }
                3 => {
                    rig.scheduler.forget(&job);
                    owed.remove(&job);
                }
                4 | 5 if running.contains(&job) && rig.scheduler.claim(&job, "one") => {
                    prop_assert_eq!(holders.entry(lane(&job)).or_insert(job.clone()), &job);
                }
                6 | 7 if running.remove(&job) => {
                    holders.retain(|_, holder| *holder != job);
                    rig.finish(&job, if action == 6 { Outcome::Rest } else { Outcome::Backoff(SECOND, Retry) });
                }
                _ => {}
            }
            for job in rig.start() {
                owed.remove(&job);
                prop_assert!(running.insert(job));
            }
            prop_assert!(running.iter().filter(|job| job.starts_with('x')).count() <= 3);
        }
        for job in running {
            rig.finish(&job, Outcome::Rest);
        }
        let drained = rig.drain();
        prop_assert!(owed.iter().all(|job| drained.contains(job)));
        prop_assert!(rig.scheduler.exclusions.is_empty());
    }
}
