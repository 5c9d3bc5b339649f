//! How long things take, and how simulated time looks on the wire.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// How long a file system is CREATING. Evidence: reported.
pub const FILE_SYSTEM_CREATION: Duration = Duration::from_mins(10);
/// How long a volume, a storage virtual machine or an association is CREATING. Evidence: assumed.
pub const CHILD_CREATION: Duration = Duration::from_mins(3);
/// How long a backup is CREATING. Evidence: assumed.
pub const BACKUP_CREATION: Duration = Duration::from_mins(5);
/// How long anything but a backup is DELETING. Evidence: reported.
pub const DELETION: Duration = Duration::from_mins(7);
/// How long an update is PENDING before it is IN_PROGRESS. Evidence: assumed.
pub const UPDATE_START: Duration = Duration::from_mins(1);
/// How long after its request an update takes effect. Evidence: assumed.
pub const UPDATE: Duration = Duration::from_mins(5);
/// How long new storage is optimised once usable. It outlasts [`COOL_DOWN`], as it can on AWS. Evidence: assumed.
pub const OPTIMISATION: Duration = Duration::from_hours(8);
/// The least time between two requests for a rationed change, such as more storage. Evidence: documented.
pub const COOL_DOWN: Duration = Duration::from_hours(6);
/// How long a client request token is remembered by default.
/// Evidence: reported (kubernetes-sigs/aws-fsx-csi-driver#453).
pub const TOKEN_LIFETIME: Duration = Duration::from_mins(5);

/// A point in simulated time.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    elapsed: Duration,
    /// When the clock was set to this, by the real one. Timestamps count back from here, so that they hold still.
    set_at: SystemTime,
}

impl Default for Moment {
    fn default() -> Self {
        Self { elapsed: Duration::ZERO, set_at: SystemTime::now() }
    }
}

impl Moment {
    pub fn advance(&mut self, by: Duration) {
        *self = Self { elapsed: self.elapsed.saturating_add(by), ..Self::default() };
    }

    pub fn since(self, event: Self) -> Duration {
        self.elapsed.saturating_sub(event.elapsed)
    }

    /// The epoch seconds at which `event` looks as old on the real clock as it is on the simulated one.
    pub fn timestamp_of(self, event: Self) -> f64 {
        let real = self.set_at.duration_since(UNIX_EPOCH).unwrap_or_default();
        (real.saturating_sub(self.since(event)).as_secs_f64() * 1000.0).floor() / 1000.0
    }
}
