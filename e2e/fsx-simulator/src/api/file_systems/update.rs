//! Updating a file system: what a request asks for, and whether now is the time.

use serde_json::{Value, json};

use super::settings::{self, BACKUP_TIME, CAPACITY, IOPS, MAINTENANCE_TIME, RETENTION, THROUGHPUT};
use super::{Flavour, lustre, ontap, openzfs};
use crate::api::Context;
use crate::api::change::Change;
use crate::api::directory::SELF_MANAGED;
use crate::json::Json;
use crate::model::{Aspect, Kind, Resource, Update};
use crate::refusal::Evidence::{Assumed, Documented};
use crate::refusal::{Outcome, refuse_as, refuse_if};
use crate::time::Moment;

/// These settings change at once, without an administrative action. Evidence: recorded.
const SCHEDULE: [&str; 3] = [RETENTION, BACKUP_TIME, MAINTENANCE_TIME];

/// The fields, at the top of a request or in its block, that belong to each aspect.
const ASPECTS: [(Aspect, &[&str]); 7] = [
    (Aspect::Storage, &[CAPACITY]),
    (Aspect::Throughput, &[THROUGHPUT, "PerUnitStorageThroughput"]),
    (Aspect::Iops, &[IOPS]),
    (Aspect::Metadata, &["MetadataConfiguration"]),
    (Aspect::Version, &["FileSystemTypeVersion"]),
    (Aspect::Directory, &[SELF_MANAGED]),
    (Aspect::Auditing, &["AuditLogConfiguration"]),
];

pub(in crate::api) fn update(cx: &mut Context, request: &Value) -> Outcome<Value> {
    let file_system = cx.updatable(Kind::FileSystem, request)?;
    let flavour = Flavour::of(&file_system.description, request)?;
    let schedule = request[flavour.block].pick(&SCHEDULE);
    let mut asked = slow_changes(flavour, &file_system.description, request)?;
    let (is_slow, reschedules) = (asked != json!({}), schedule != json!({}));
    refuse_as("MissingFileSystemConfiguration", !is_slow && !reschedules, Assumed, "The request changes nothing.")?;
    if reschedules {
        asked.merge(&json!({flavour.block: schedule}));
    }

    let mut change = propose(cx, flavour, file_system, asked);
    check_timing(flavour, file_system, &change, cx.now)?;
    check_values(flavour, &change)?;

    let will_fail = cx.faults.update_failure.is_some();
    if reschedules && !will_fail {
        change.current = reschedule(cx, flavour, request.text("FileSystemId"), &schedule)?;
    }
    if is_slow || will_fail {
        cx.begin_update(Kind::FileSystem, change)
    } else {
        Ok(cx.reply(cx.named(Kind::FileSystem, request)?))
    }
}

/// Applies a schedule, and returns the new description. A retention of zero erases ONTAP's automatic backups.
/// Evidence: documented.
fn reschedule(cx: &mut Context, flavour: &Flavour, id: &str, schedule: &Value) -> Outcome<Value> {
    if flavour.block == ontap::BLOCK && schedule[RETENTION] == 0 {
        cx.store.erase_automatic_backups(id);
    }
    let scope = cx.scope;
    let description = &mut cx.find_mut(Kind::FileSystem, id)?.description;
    description.slot(flavour.block).merge(schedule);
    flavour.normalise(scope, description);
    Ok(description.clone())
}

/// All that `request` asks for but the schedule, in the shape of a description.
fn slow_changes(flavour: &Flavour, current: &Value, request: &Value) -> Outcome<Value> {
    let given = &request[flavour.block];
    settings::check_iops_modes(given)?;
    let mut block = given.pick(flavour.mutable);
    block.put("RouteTableIds", route_tables(&current[flavour.block], given));
    match flavour.block {
        lustre::BLOCK => lustre::nest_repository_settings(&mut block),
        ontap::BLOCK => ontap::fill_in_throughput(&mut block, &current[flavour.block])?,
        _ => {}
    }
    let mut asked = request.pick(&[CAPACITY, "StorageType", "FileSystemTypeVersion", "NetworkType"]);
    if block != json!({}) {
        asked.put(flavour.block, block);
    }
    Ok(asked)
}

/// The route tables after the request's additions and removals, if it has any.
fn route_tables(current: &Value, given: &Value) -> Option<Vec<String>> {
    let (added, removed) = (given.texts("AddRouteTableIds"), given.texts("RemoveRouteTableIds"));
    let mut tables = current.texts("RouteTableIds");
    tables.retain(|table| !added.contains(table) && !removed.contains(table));
    tables.extend(&added);
    (!added.is_empty() || !removed.is_empty()).then(|| tables.into_iter().map(str::to_owned).collect())
}

fn propose(cx: &Context, flavour: &Flavour, file_system: &Resource, asked: Value) -> Change {
    let is_asked = |field: &&str| asked.has(field) || asked[flavour.block].has(field);
    let aspects = ASPECTS.iter().filter(|(_, fields)| fields.iter().any(is_asked)).map(|(aspect, _)| *aspect).collect();
    let mut change = Change { aspects, ..Change::new(file_system, asked) };
    flavour.normalise(cx.scope, &mut change.wanted);
    change
}

/// Judges a change against those before it.
fn check_timing(flavour: &Flavour, file_system: &Resource, change: &Change, now: Moment) -> Outcome {
    let earlier = |aspect| file_system.updates.iter().filter(move |update| update.aspects.contains(&aspect));
    let is_changing = |aspect| earlier(aspect).any(Update::is_under_way);
    let in_progress = |aspect| format!("An update of {aspect:?} is already in progress.");

    for &aspect in &change.aspects {
        let is_written_down = matches!(aspect, Aspect::Storage | Aspect::Throughput | Aspect::Directory);
        refuse_if(is_changing(aspect), if is_written_down { Documented } else { Assumed }, in_progress(aspect))?;
    }
    let obstacles = [
        (openzfs::BLOCK, Aspect::Throughput, Aspect::Storage, Documented),
        (openzfs::BLOCK, Aspect::Throughput, Aspect::Iops, Documented),
        (lustre::BLOCK, Aspect::Storage, Aspect::Metadata, Assumed),
    ];
    for (block, aspect, obstacle, evidence) in obstacles {
        let is_blocked = block == flavour.block && change.touches(aspect) && is_changing(obstacle);
        refuse_if(is_blocked, evidence, in_progress(obstacle))?;
    }
    for &(aspect, evidence) in flavour.rationed {
        let is_too_soon = change.touches(aspect) && earlier(aspect).any(|update| update.is_cooling_down(now));
        refuse_if(is_too_soon, evidence, format!("Updates of {aspect:?} must be at least 6 hours apart."))?;
    }
    let must_wait = change.touches(Aspect::Storage) && flavour.block != openzfs::BLOCK;
    let is_optimising = earlier(Aspect::Storage).any(Update::is_optimising);
    refuse_if(must_wait && is_optimising, Documented, "Storage optimization is still in progress.")
}

fn check_values(flavour: &Flavour, change: &Change) -> Outcome {
    let has_stray_version = change.touches(Aspect::Version) && flavour.block != lustre::BLOCK;
    refuse_if(has_stray_version, Documented, "Only Lustre has a FileSystemTypeVersion.")?;
    let (old, new) = (change.current.text("StorageType"), change.wanted.text("StorageType"));
    let is_allowed = old == new || (flavour.name, old, new) == ("WINDOWS", "HDD", "SSD");
    refuse_if(!is_allowed, Documented, "StorageType can change only on Windows, from HDD to SSD.")?;
    settings::check_routing(&change.wanted[flavour.block])?;
    (flavour.check_change)(change)?;

    let resizes = [Aspect::Storage, Aspect::Throughput, Aspect::Iops, Aspect::Metadata];
    if resizes.into_iter().any(|aspect| change.touches(aspect)) {
        (flavour.check_size)(&change.wanted)?;
    }
    Ok(())
}
