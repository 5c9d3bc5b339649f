//! One lane: its slots, its breaker, and the order in which its jobs start.

use std::{
    collections::{HashMap, VecDeque},
    time::Instant,
};

use super::{Urgency, Work};

/// One start in this many goes to the least urgent job, so that a flood of edits cannot stop drift repair.
const DRIFT_SHARE: u64 = 8;

/// The state of a lane's breaker. Only a probe of the connection changes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    /// The connection is new or edited, and has not been probed. Nothing starts.
    Unknown,
    Up,
    /// Only edits start, and get no connection: they say so in their status, and wait as retries.
    Down,
}

pub struct Lane<J> {
    pub concurrency: usize,
    pub health: Health,
    /// Set while the provider has asked us to slow down.
    pub paused_until: Option<Instant>,
    queues: [Turns<J>; 3],
    running: usize,
    running_by_namespace: HashMap<String, usize>,
    starts: u64,
}

impl<J> Default for Lane<J> {
    fn default() -> Self {
        Self {
            concurrency: 8,
            health: Health::Up,
            paused_until: None,
            queues: [(); 3].map(|()| Turns { order: VecDeque::new(), waiting: HashMap::new() }),
            running: 0,
            running_by_namespace: HashMap::new(),
            starts: 0,
        }
    }
}

impl<J: Work> Lane<J> {
    pub(super) fn push(&mut self, job: J, ticket: u64, urgency: Urgency) {
        self.queues[urgency as usize].push(job, ticket);
    }

    pub(super) fn start(&mut self, now: Instant, is_current: impl Fn(&J, u64) -> bool) -> Option<(J, Urgency)> {
        use Urgency::{Drift, Edit, Retry};
        if self.running >= self.concurrency || self.paused_until.is_some_and(|until| until > now) {
            return None;
        }
        let order: &[Urgency] = match (self.health, self.starts % DRIFT_SHARE) {
            (Health::Unknown, _) => &[],
            (Health::Down, _) => &[Edit],
            (Health::Up, turn) if turn == DRIFT_SHARE - 1 => &[Drift, Retry, Edit],
            (Health::Up, _) => &[Edit, Retry, Drift],
        };
        let most = (self.concurrency - 1).max(1);
        let has_room = |namespace: &str| self.running_by_namespace.get(namespace).is_none_or(|count| *count < most);
        let (job, urgency) = order
            .iter()
            .find_map(|urgency| Some((self.queues[*urgency as usize].pop(has_room, &is_current)?, *urgency)))?;
        self.starts += 1;
        self.running += 1;
        *self.running_by_namespace.entry(job.namespace().into()).or_default() += 1;
        Some((job, urgency))
    }

    pub(super) fn stop(&mut self, namespace: &str) {
        self.running -= 1;
        match self.running_by_namespace.get_mut(namespace) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.running_by_namespace.remove(namespace)),
        }
    }
}

/// A queue in which namespaces take turns.
struct Turns<J> {
    order: VecDeque<String>,
    waiting: HashMap<String, VecDeque<(J, u64)>>,
}

impl<J: Work> Turns<J> {
    fn push(&mut self, job: J, ticket: u64) {
        let queue = self.waiting.entry(job.namespace().into()).or_default();
        if queue.is_empty() {
            self.order.push_back(job.namespace().into());
        }
        queue.push_back((job, ticket));
    }

    fn pop(&mut self, has_room: impl Fn(&str) -> bool, is_current: impl Fn(&J, u64) -> bool) -> Option<J> {
        loop {
            let turn = self.order.iter().position(|namespace| has_room(namespace))?;
            let namespace = self.order.remove(turn)?;
            let queue = self.waiting.get_mut(&namespace)?;
            let found = std::iter::from_fn(|| queue.pop_front()).find(|(job, ticket)| is_current(job, *ticket));
            if queue.is_empty() {
                self.waiting.remove(&namespace);
            } else {
                self.order.push_back(namespace);
            }
            if let Some((job, _)) = found {
                return Some(job);
            }
        }
    }
}
