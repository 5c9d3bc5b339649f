//! ONTAP volumes, which lie in a storage virtual machine.

use serde_json::{Value, json};

use super::check_unique;
use crate::api::Context;
use crate::api::change::Change;
use crate::api::constraints::is_made_of;
use crate::json::Json;
use crate::model::{Kind, Resource, random_uuid};
use crate::refusal::Evidence::{Assumed, Documented};
use crate::refusal::{Outcome, refuse_if};

pub(super) const BLOCK: &str = "OntapConfiguration";
const MEBIBYTE: i64 = 1 << 20;
const MUTABLE: [&str; 8] = [
    "JunctionPath",
    "SecurityStyle",
    "SizeInMegabytes",
    "SizeInBytes",
    "StorageEfficiencyEnabled",
    "TieringPolicy",
    "SnapshotPolicy",
    "CopyTagsToBackups",
];

/// The volume that a storage virtual machine is born with. Evidence: recorded.
pub(in crate::api) fn root(svm: &Value, security_style: Option<&str>) -> Value {
    let settings = json!({
        "JunctionPath": "/",
        "SecurityStyle": security_style.unwrap_or("UNIX"),
        "SizeInMegabytes": 1024,
        "SizeInBytes": 1024 * MEBIBYTE,
        "StorageVirtualMachineRoot": true,
        "TieringPolicy": {"Name": "NONE"},
    });
    describe_new(svm, &format!("{}_root", svm.text("Name").replace('-', "_")), &settings)
}

pub(super) fn build(cx: &Context, request: &Value) -> Outcome<Value> {
    let mut settings = request[BLOCK].clone();
    settings.require(&["StorageVirtualMachineId"])?;
    if settings["OntapVolumeType"] == "DP" {
        refuse_if(settings.has("JunctionPath"), Assumed, "A data protection volume cannot have a JunctionPath.")?;
    } else {
        settings.require(&["JunctionPath", "StorageEfficiencyEnabled"])?;
    }
    fill_in_size(&mut settings)?;
    settings.require(&["SizeInBytes"])?;

    let svm = cx.parent(Kind::Svm, settings.text("StorageVirtualMachineId"))?;
    let root = cx.store.children(svm.id()).find(|volume| volume.is_root_volume());
    settings.or_put("SecurityStyle", root.map(|root| root.description[BLOCK].text("SecurityStyle")));
    let mut volume = describe_new(&svm.description, request.text("Name"), &settings);
    volume.put("Tags", request["Tags"].clone());
    check(cx, &volume)?;
    Ok(volume)
}

pub(super) fn change(cx: &Context, volume: &Resource, request: &Value) -> Outcome<Change> {
    let mut asked = request.pick(&["Name"]);
    asked.put(BLOCK, request[BLOCK].pick(&MUTABLE));
    fill_in_size(asked.slot(BLOCK))?;
    let mut change = Change::new(volume, asked);
    settle_cooling_period(change.wanted.slot(BLOCK));
    check(cx, &change.wanted)?;
    Ok(change)
}

/// The defaults. Evidence: recorded, and documented for the tiering policy.
fn describe_new(svm: &Value, name: &str, given: &Value) -> Value {
    let mut settings = json!({
        "StorageVirtualMachineId": svm["StorageVirtualMachineId"],
        "StorageVirtualMachineRoot": false,
        "StorageEfficiencyEnabled": false,
        "FlexCacheEndpointType": "NONE",
        "OntapVolumeType": "RW",
        "VolumeStyle": "FLEXVOL",
        "SnapshotPolicy": "default",
        "CopyTagsToBackups": false,
        "TieringPolicy": {"Name": "SNAPSHOT_ONLY"},
        "AggregateConfiguration": {"Aggregates": ["aggr1"]},
        "UUID": random_uuid(),
    });
    settings.merge(given);
    settle_cooling_period(&mut settings);
    json!({
        "VolumeId": Kind::Volume.new_id(),
        "VolumeType": "ONTAP",
        "FileSystemId": svm["FileSystemId"],
        "Name": name,
        BLOCK: settings,
    })
}

/// A size that is given in one unit comes back in both. Evidence: recorded.
fn fill_in_size(settings: &mut Value) -> Outcome {
    let from_megabytes = settings.has("SizeInMegabytes").then(|| settings.number("SizeInMegabytes") * MEBIBYTE);
    let Some(bytes) = settings["SizeInBytes"].as_i64().or(from_megabytes) else {
        return Ok(());
    };
    let disagree = from_megabytes.is_some_and(|other| other != bytes);
    refuse_if(disagree, Assumed, "SizeInBytes and SizeInMegabytes disagree.")?;
    refuse_if(bytes < 20 * MEBIBYTE, Documented, "A volume must have at least 20 MiB.")?;
    settings.put("SizeInBytes", bytes);
    settings.put("SizeInMegabytes", i32::try_from(bytes / MEBIBYTE).ok());
    Ok(())
}

/// Two tiering policies have a cooling period, each with its own default. Evidence: documented.
fn settle_cooling_period(settings: &mut Value) {
    const PERIOD: &str = "TieringPolicy.CoolingPeriod";
    match settings.text("TieringPolicy.Name") {
        "AUTO" => settings.or_put(PERIOD, 31),
        "SNAPSHOT_ONLY" => settings.or_put(PERIOD, 2),
        _ => drop(settings.remove(PERIOD)),
    }
}

fn check(cx: &Context, volume: &Value) -> Outcome {
    let name = volume.text("Name");
    let is_valid = (1..=203).contains(&name.len()) && is_made_of(name, "_");
    refuse_if(!is_valid, Documented, "Name must have 1 to 203 letters, digits or underscores.")?;
    let svm_id = volume[BLOCK].text("StorageVirtualMachineId");
    check_unique(cx, svm_id, volume, "Name")?;
    check_unique(cx, svm_id, volume, "OntapConfiguration.JunctionPath")
}
