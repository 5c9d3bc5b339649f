//! The handle through which a test drives the simulator.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;

use crate::json::Json;
use crate::model::{Kind, Pace, Resource, Scope};
use crate::refusal::{Evidence, Refusal};
use crate::server::Server;
use crate::world::{Call, DEFAULT_ACCOUNT, DEFAULT_REGION, World};

/// A running simulator. It stops when dropped.
pub struct Simulator {
    world: Arc<Mutex<World>>,
    server: Server,
}

/// Connecting.
impl Simulator {
    /// Starts an empty simulator on a free loopback port.
    pub fn start() -> io::Result<Self> {
        let world = Arc::default();
        Ok(Self { server: Server::start(Arc::clone(&world))?, world })
    }

    /// The endpoint to give a client. The region is the one that the client signs for; signatures are not checked.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    /// Makes an access key act in `account` instead of [`DEFAULT_ACCOUNT`].
    pub fn map_key(&self, access_key_id: &str, account: &str) {
        self.world.lock().accounts_by_key.insert(access_key_id.to_owned(), account.to_owned());
    }
}

/// The clock.
impl Simulator {
    /// Moves simulated time on, finishing the work that falls due.
    pub fn advance(&self, by: Duration) {
        let mut world = self.world.lock();
        world.now.advance(by);
        world.progress(Pace::WhenDue);
    }

    /// Finishes all pending work. No time passes, so cool-downs, tokens and listing lag do not age.
    pub fn settle(&self) {
        self.world.lock().progress(Pace::AtOnce);
    }

    /// While true, [settles](Self::settle) now and after every call. The call's own reply shows the work as pending.
    pub fn set_instant(&self, instant: bool) {
        self.world.lock().instant = instant;
        if instant {
            self.settle();
        }
    }
}

/// Faults.
impl Simulator {
    /// Sets how long tokens match, [`TOKEN_LIFETIME`](crate::TOKEN_LIFETIME) by default. With zero they never do.
    pub fn set_token_lifetime(&self, lifetime: Duration) {
        self.world.lock().faults.token_lifetime = lifetime;
    }

    /// Decides what a live token does once its resource is gone: create another (true), or repeat the first reply,
    /// which names a resource that no longer exists (false, the default).
    pub fn set_token_reuse_after_delete(&self, reuse: bool) {
        self.world.lock().faults.token_reuse_after_delete = reuse;
    }

    /// Hides resources younger than `lag` from listings, from describes by id and from the creation of children.
    pub fn set_listing_lag(&self, lag: Duration) {
        self.world.lock().faults.listing_lag = lag;
    }

    /// Shuffles listings, those of tags too, and cuts them into pages of anything from no items to `longest`.
    /// Describes by id are spared.
    pub fn set_short_pages(&self, longest: Option<usize>) {
        self.world.lock().faults.short_pages = longest;
    }

    /// While true, answers every client with `ThrottlingException`.
    pub fn throttle(&self, throttled: bool) {
        self.world.lock().faults.throttled = throttled;
    }

    /// Refuses a client's next call of `operation` before it has any effect. Asking twice refuses two calls.
    pub fn fail_next(&self, operation: &str, code: &str, message: &str) {
        let refusal = Refusal::new(code, Evidence::Assumed, message);
        self.world.lock().faults.refusals.push((operation.to_owned(), refusal));
    }

    /// Commits a client's next successful call of `operation`, then answers HTTP 500. Asking twice loses two replies.
    pub fn lose_next_reply(&self, operation: &str) {
        self.world.lock().faults.lost_replies.push(operation.to_owned());
    }

    /// Makes the resource of the next accepted Create call go from CREATING to FAILED.
    pub fn fail_next_creation(&self, message: &str) {
        self.world.lock().faults.creation_failure = Some(message.to_owned());
    }

    /// Makes the next accepted Update call end as a FAILED action that leaves the old values. Storage virtual
    /// machines and associations, which have no actions, become MISCONFIGURED instead.
    pub fn fail_next_update(&self, message: &str) {
        self.world.lock().faults.update_failure = Some(message.to_owned());
    }

    /// Forces a lifecycle, abandoning a pending creation or deletion. An empty `message` clears the failure details.
    /// Returns whether the resource exists.
    pub fn set_lifecycle(&self, id: &str, lifecycle: &str, message: &str) -> bool {
        let mut world = self.world.lock();
        let found = world.resources().find(|resource| resource.id() == id);
        found.map(|resource| resource.enter(lifecycle, message)).is_some()
    }

    /// Removes a resource, and everything in it, at once.
    pub fn vanish(&self, id: &str) {
        for store in self.world.lock().stores.values_mut() {
            store.remove(id);
        }
    }
}

/// Inspection. Descriptions cover every account and region, ignore listing lag and always have `Tags`.
impl Simulator {
    /// What clients have asked over HTTP, oldest first.
    pub fn calls(&self) -> Vec<Call> {
        self.world.lock().calls.clone()
    }

    /// Every file system.
    pub fn file_systems(&self) -> Vec<Value> {
        self.descriptions(Kind::FileSystem)
    }

    /// Every volume, root volumes included.
    pub fn volumes(&self) -> Vec<Value> {
        self.descriptions(Kind::Volume)
    }

    /// Every storage virtual machine.
    pub fn storage_virtual_machines(&self) -> Vec<Value> {
        self.descriptions(Kind::Svm)
    }

    /// Every data repository association.
    pub fn associations(&self) -> Vec<Value> {
        self.descriptions(Kind::Association)
    }

    /// Every backup.
    pub fn backups(&self) -> Vec<Value> {
        self.descriptions(Kind::Backup)
    }

    /// The last password that a resource was given. Of two in one call, the administrator's is kept.
    pub fn password(&self, id: &str) -> Option<String> {
        self.world.lock().resources().find(|resource| resource.id() == id)?.password.clone()
    }

    fn descriptions(&self, kind: Kind) -> Vec<Value> {
        let mut world = self.world.lock();
        let now = world.now;
        let describe = |resource: &mut Resource| {
            let mut description = resource.describe_with_tags(now);
            description.or_put("Tags", Vec::<Value>::new());
            description
        };
        world.resources().filter(|resource| resource.kind == kind).map(describe).collect()
    }
}

/// Acting from outside, in [`DEFAULT_ACCOUNT`] and [`DEFAULT_REGION`].
impl Simulator {
    /// Calls the API as an administrator. The call is not logged, throttled, refused on request or lost.
    #[expect(clippy::needless_pass_by_value, reason = "callers write the body in place")]
    pub fn call(&self, operation: &str, body: Value) -> Result<Value, Refusal> {
        self.world.lock().perform(&Scope::new(DEFAULT_ACCOUNT, DEFAULT_REGION), operation, &body)
    }

    /// Stores a description for Describe to return as it is, in place of any with the same id.
    /// Returns whether it had the id of a kind that the simulator knows.
    pub fn plant(&self, description: Value) -> bool {
        let mut world = self.world.lock();
        let store = world.stores.entry(Scope::new(DEFAULT_ACCOUNT, DEFAULT_REGION)).or_default();
        Resource::planted(description).map(|resource| store.insert(resource)).is_some()
    }
}
