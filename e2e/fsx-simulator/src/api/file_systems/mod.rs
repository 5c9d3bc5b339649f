//! File systems. Each operation is written once, and consults a [`Flavour`] where the four types differ.

mod aliases;
mod create;
mod delete;
mod lustre;
mod ontap;
mod openzfs;
mod settings;
mod update;
mod windows;

use serde_json::Value;

pub(super) use aliases::{associate_aliases, disassociate_aliases};
pub(super) use create::{create, restore};
pub(super) use delete::delete;
pub(super) use update::update;

use super::change::Change;
use crate::json::Json;
use crate::model::{Aspect, Scope};
use crate::refusal::Evidence::{Documented, Reported};
use crate::refusal::{Evidence, Outcome, Refusal, refuse_if};

/// What sets one type of file system apart.
struct Flavour {
    /// Its `FileSystemType`.
    name: &'static str,
    /// The field that holds its settings.
    block: &'static str,
    /// The settings that an update can change, besides the schedule.
    mutable: &'static [&'static str],
    /// The changes that must be six hours apart.
    rationed: &'static [(Aspect, Evidence)],
    /// Checks the settings of a new file system, and adds the defaults and addresses.
    build: fn(&Scope, &mut Value) -> Outcome,
    /// Checks that deployment type, storage and throughput suit each other.
    check_size: fn(&Value) -> Outcome,
    /// Brings a description into the form that Describe returns.
    rewrite: fn(&Scope, &mut Value),
    /// Judges an update by the rules of this type.
    check_change: fn(&Change) -> Outcome,
}

const FLAVOURS: [&Flavour; 4] = [&lustre::FLAVOUR, &ontap::FLAVOUR, &openzfs::FLAVOUR, &windows::FLAVOUR];

impl Flavour {
    /// The flavour of `file_system`. The `request` about it must have no block of another.
    fn of(file_system: &Value, request: &Value) -> Outcome<&'static Self> {
        let name = file_system.text("FileSystemType");
        let flavour = FLAVOURS.into_iter().find(|flavour| flavour.name == name);
        let flavour = flavour.ok_or_else(|| Refusal::bad_request(Documented, "FileSystemType is not valid."))?;
        for other in FLAVOURS.into_iter().filter(|other| other.name != name) {
            refuse_if(request.has(other.block), Reported, format!("{} does not suit type {name}.", other.block))?;
        }
        Ok(flavour)
    }

    /// Makes the rewrites of this type, and hides a backup retention of zero. Evidence: recorded.
    fn normalise(&self, scope: &Scope, file_system: &mut Value) {
        (self.rewrite)(scope, file_system);
        let settings = file_system.slot(self.block);
        if settings.number(settings::RETENTION) == 0 {
            settings.remove(settings::RETENTION);
        } else {
            settings.or_put(settings::BACKUP_TIME, "03:00");
        }
    }
}
