//! One resource: its description, and its way from CREATING to gone.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Aspect, Kind, Pace, Update};
use crate::json::Json;
use crate::time::{DELETION, Moment};

const ACTIONS_KEPT_PER_TYPE: usize = 10;

pub(crate) struct Resource {
    pub kind: Kind,
    /// Its place in the order of creation.
    pub serial: u64,
    /// What Describe returns, less the parts that depend on the clock.
    pub description: Value,
    pub password: Option<String>,
    /// The backup that it was restored from.
    pub origin: Option<String>,
    /// Oldest first.
    pub updates: Vec<Update>,
    /// A planted resource has none.
    born: Option<Moment>,
    hides_tags: bool,
    transition: Option<Transition>,
}

/// A creation or a deletion that is under way.
#[derive(Clone)]
struct Transition {
    started: Moment,
    takes: Duration,
    ending: Ending,
}

#[derive(Clone)]
enum Ending {
    Ready,
    Failed(String),
    Gone,
}

impl Resource {
    fn at_rest(kind: Kind, description: Value) -> Self {
        Self {
            kind,
            serial: 0,
            hides_tags: kind.hides_tags(),
            description,
            password: None,
            origin: None,
            updates: Vec::new(),
            born: None,
            transition: None,
        }
    }

    /// A resource that is CREATING, and will end FAILED if there is a `failure`.
    pub fn creating(kind: Kind, mut description: Value, now: Moment, failure: Option<String>) -> Self {
        description.put("Lifecycle", "CREATING");
        let ending = failure.map_or(Ending::Ready, Ending::Failed);
        let transition = Transition { started: now, takes: kind.creation_time(), ending };
        Self { born: Some(now), transition: Some(transition), ..Self::at_rest(kind, description) }
    }

    pub fn planted(description: Value) -> Option<Self> {
        let kind = Kind::ALL.into_iter().find(|kind| description.has(&kind.id_field()))?;
        Some(Self { hides_tags: kind.hides_tags() && !description.has("Tags"), ..Self::at_rest(kind, description) })
    }

    /// Makes the creation of a root volume end when and as that of its `owner` does.
    pub fn share_fate_of(&mut self, owner: &Self) {
        self.transition.clone_from(&owner.transition);
    }

    pub fn id(&self) -> &str {
        self.description.text(&self.kind.id_field())
    }

    /// The id of the resource that it lies directly in. A backup lies in none.
    pub fn parent(&self) -> Option<&str> {
        let fields: &[&str] = match self.kind {
            Kind::FileSystem | Kind::Backup => &[],
            _ => &["OpenZFSConfiguration.ParentVolumeId", "OntapConfiguration.StorageVirtualMachineId", "FileSystemId"],
        };
        fields.iter().find_map(|field| self.description.at(field).as_str())
    }

    /// The id of the file system that it is, lies in or was taken of.
    pub fn file_system_id(&self) -> &str {
        let fields = ["FileSystemId", "FileSystem.FileSystemId", "Volume.FileSystemId"];
        fields.iter().find_map(|field| self.description.at(field).as_str()).unwrap_or_default()
    }

    pub fn is_root_volume(&self) -> bool {
        let is_top = self.parent() == Some(self.file_system_id());
        self.kind == Kind::Volume
            && (is_top || self.description.is_true("OntapConfiguration.StorageVirtualMachineRoot"))
    }

    pub fn is_visible(&self, now: Moment, lag: Duration) -> bool {
        self.born.is_none_or(|born| now.since(born) >= lag)
    }

    /// Only an update that interrupts service shows in the lifecycle. Evidence: assumed.
    pub fn lifecycle(&self) -> &str {
        let interrupted = self.updates.iter().any(|update| match self.kind {
            Kind::Association => update.is_under_way(),
            _ => update.is_in_progress() && self.description.has("LustreConfiguration") && !update.aspects.is_empty(),
        });
        if interrupted && self.is_ready() { "UPDATING" } else { self.description.text("Lifecycle") }
    }

    pub fn is_ready(&self) -> bool {
        self.description["Lifecycle"] == self.ready_lifecycle()
    }

    pub fn is_misconfigured(&self) -> bool {
        self.description.text("Lifecycle").starts_with("MISCONFIGURED")
    }

    /// ONTAP's children end CREATED, and everything else AVAILABLE. Evidence: recorded.
    fn ready_lifecycle(&self) -> &'static str {
        if self.kind == Kind::Svm || self.description["VolumeType"] == "ONTAP" { "CREATED" } else { "AVAILABLE" }
    }

    /// Comes to rest in `lifecycle`, explained by `message` unless that is empty.
    pub fn enter(&mut self, lifecycle: &str, message: &str) {
        self.transition = None;
        self.description.put("Lifecycle", lifecycle);
        self.description.remove(self.kind.failure_field());
        if !message.is_empty() {
            self.description.put(self.kind.failure_field(), json!({"Message": message}));
        }
    }

    pub fn begin_deletion(&mut self, now: Moment) {
        self.enter("DELETING", "");
        self.transition = Some(Transition { started: now, takes: DELETION, ending: Ending::Gone });
    }

    /// Finishes the work that is due, and returns whether the resource is now gone.
    pub fn progress(&mut self, now: Moment, pace: Pace) -> bool {
        self.progress_updates(now, pace);
        let due = self.transition.take_if(|step| pace == Pace::AtOnce || now.since(step.started) >= step.takes);
        match due.map(|transition| transition.ending) {
            Some(Ending::Gone) => return true,
            Some(Ending::Failed(message)) => self.enter("FAILED", &message),
            Some(Ending::Ready) => {
                self.enter(self.ready_lifecycle(), "");
                if self.kind == Kind::Backup {
                    self.description.put("ProgressPercent", 100);
                }
            }
            None => {}
        }
        false
    }

    /// New directory settings repair a MISCONFIGURED file system. A kind without actions shows a failed update as
    /// MISCONFIGURED, and is repaired by any update. Evidence: documented for the first, assumed for the second.
    fn progress_updates(&mut self, now: Moment, pace: Pace) {
        let mut updates = std::mem::take(&mut self.updates);
        for update in &mut updates {
            let repairs = !self.kind.has_actions() || update.aspects.contains(&Aspect::Directory);
            match update.progress(&mut self.description, now, pace) {
                Some(Ok(())) if repairs && self.is_misconfigured() => self.enter(self.ready_lifecycle(), ""),
                Some(Err(message)) if !self.kind.has_actions() && self.is_ready() => {
                    self.enter("MISCONFIGURED", &message);
                }
                _ => {}
            }
        }
        self.updates = updates;
    }

    /// What Describe returns.
    pub fn describe(&self, now: Moment) -> Value {
        let mut description = self.describe_with_tags(now);
        if self.hides_tags {
            description.remove("Tags");
        }
        description
    }

    pub fn describe_with_tags(&self, now: Moment) -> Value {
        let mut description = self.description.clone();
        description.put("CreationTime", self.born.map(|born| now.timestamp_of(born)));
        if self.is_ready() {
            description.put("Lifecycle", self.lifecycle());
        }
        if self.kind.has_actions() && !self.updates.is_empty() {
            description.put("AdministrativeActions", self.actions(now));
        }
        description
    }

    /// The latest ten actions of each type, newest first. Evidence: documented for the ten, reported for the order.
    fn actions(&self, now: Moment) -> Vec<Value> {
        let simulated = self.updates.iter().rev().flat_map(|update| update.actions(self.kind, now));
        let planted = self.description.list("AdministrativeActions").iter().cloned();
        let mut counts = HashMap::<String, usize>::new();
        let is_kept = |action: &Value| {
            let count = counts.entry(action.text("AdministrativeActionType").to_owned()).or_default();
            *count += 1;
            *count <= ACTIONS_KEPT_PER_TYPE
        };
        simulated.chain(planted).filter(is_kept).collect()
    }
}
