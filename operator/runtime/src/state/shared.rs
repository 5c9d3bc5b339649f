//! The one lock, and the bell that tells the dispatcher of changes behind it.

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::State;

pub struct Shared {
    state: Mutex<State>,
    bell: Notify,
}

impl Shared {
    pub fn new(state: State) -> Self {
        Self { state: Mutex::new(state), bell: Notify::new() }
    }

    /// For reads, and for changes that make no job due.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Changes the state in a way that may give the dispatcher something to do.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.bell.notify_one();
        result
    }

    /// Resolves once there has been an update since it last did.
    pub async fn updated(&self) {
        self.bell.notified().await;
    }
}
