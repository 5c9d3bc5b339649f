//! Settings that several types of file system have, and the rules that go with them.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use crate::api::change::Change;
use crate::json::Json;
use crate::model::{Scope, random_id};
use crate::refusal::Evidence::{Documented, Reported};
use crate::refusal::{Outcome, Refusal, refuse_if};

pub(super) const CAPACITY: &str = "StorageCapacity";
pub(super) const THROUGHPUT: &str = "ThroughputCapacity";
pub(super) const IOPS: &str = "DiskIopsConfiguration";
pub(super) const RETENTION: &str = "AutomaticBackupRetentionDays";
pub(super) const BACKUP_TIME: &str = "DailyAutomaticBackupStartTime";
pub(super) const MAINTENANCE_TIME: &str = "WeeklyMaintenanceStartTime";

pub(super) fn is_multi_az(settings: &Value) -> bool {
    settings.text("DeploymentType").starts_with("MULTI_AZ")
}

pub(super) fn is_elastic(file_system: &Value) -> bool {
    file_system["StorageType"] == "INTELLIGENT_TIERING"
}

/// The refusal of a pair of deployment type and storage type that does not exist.
pub(super) fn unsupported(file_system: &Value, block: &str) -> Refusal {
    let (deployment, storage) = (file_system[block].text("DeploymentType"), file_system.text("StorageType"));
    Refusal::bad_request(Documented, format!("Deployment type '{deployment}' with {storage} storage is not supported."))
}

pub(super) fn check_capacity(file_system: &Value, range: RangeInclusive<i64>) -> Outcome {
    let message = format!("{CAPACITY} must be from {} to {} GiB.", range.start(), range.end());
    refuse_if(!range.contains(&file_system.number(CAPACITY)), Documented, message)
}

/// Intelligent-Tiering has a read cache and no capacity.
pub(super) fn check_elastic(file_system: &Value, block: &str, read_cache: &str) -> Outcome {
    refuse_if(file_system.has(CAPACITY), Documented, "Intelligent-Tiering storage takes no StorageCapacity.")?;
    file_system[block].require(&[read_cache])
}

pub(super) fn check_one_of(settings: &Value, field: &str, allowed: &[i64]) -> Outcome {
    refuse_if(!allowed.contains(&settings.number(field)), Documented, format!("{field} must be one of {allowed:?}."))
}

/// Checks that a change of capacity, if there is one, is an increase of at least a tenth.
pub(super) fn check_growth(change: &Change) -> Outcome {
    let (old, new) = change.numbers(CAPACITY);
    let message = format!("{CAPACITY} must grow by at least 10 percent from {old} GiB.");
    refuse_if(change.asked.has(CAPACITY) && new * 10 < old * 11, Documented, message)
}

/// Checks the IOPS blocks in a request. The number that automatic mode shows must not be sent back
/// (crossplane-contrib/provider-upjet-aws#1823).
pub(super) fn check_iops_modes(settings: &Value) -> Outcome {
    for block in [&settings[IOPS], &settings["MetadataConfiguration"]] {
        match block.text("Mode") {
            "AUTOMATIC" => refuse_if(block.has("Iops"), Reported, "Iops cannot be given in AUTOMATIC mode.")?,
            "USER_PROVISIONED" => block.require(&["Iops"])?,
            _ => {}
        }
    }
    Ok(())
}

/// Provisioned IOPS cannot be fewer than automatic mode would give.
pub(super) fn check_iops(file_system: &Value, block: &str) -> Outcome {
    let (iops, least) = (&file_system[block][IOPS], automatic_iops(file_system));
    let is_too_few = iops["Mode"] == "USER_PROVISIONED" && iops.number("Iops") < least;
    refuse_if(is_too_few, Documented, format!("Iops must be at least {least} for this storage capacity."))
}

/// SSD storage shows its automatic IOPS, three for each GiB. Evidence: recorded.
pub(super) fn show_automatic_iops(file_system: &mut Value, block: &str) {
    if file_system["StorageType"] == "SSD" && file_system[block][IOPS]["Mode"] != "USER_PROVISIONED" {
        let iops = json!({"Mode": "AUTOMATIC", "Iops": automatic_iops(file_system)});
        file_system.slot(block).put(IOPS, iops);
    }
}

fn automatic_iops(file_system: &Value) -> i64 {
    file_system.number(CAPACITY) * 3
}

/// A read cache that FSx sizes shows a size too. Evidence: assumed.
pub(super) fn show_read_cache_size(settings: &mut Value, read_cache: &str) {
    let proportional = settings.number(THROUGHPUT) * 5;
    match settings[read_cache].text("SizingMode") {
        "PROPORTIONAL_TO_THROUGHPUT_CAPACITY" => settings.slot(read_cache).put("SizeGiB", proportional),
        "NO_CACHE" => drop(settings.slot(read_cache).remove("SizeGiB")),
        _ => {}
    }
}

/// The ARN that Describe shows for a log `destination`: a group, given or default, turns into a `stream` in it.
/// Evidence: recorded for Lustre, assumed for Windows.
pub(super) fn log_stream(scope: &Scope, destination: &Value, default_group: &str, stream: &str) -> String {
    let default = scope.arn("logs", &format!("log-group:/aws/fsx/{default_group}"));
    let arn = destination.as_str().unwrap_or(&default);
    if arn.contains(":log-group:") && !arn.contains(":log-stream:") {
        format!("{}:log-stream:{stream}", arn.trim_end_matches(":*"))
    } else {
        arn.to_owned()
    }
}

/// Multi-AZ ONTAP and OpenZFS float their addresses through route tables. Evidence: recorded.
pub(super) fn add_routing(settings: &mut Value) -> Outcome {
    if is_multi_az(settings) {
        settings.or_put("EndpointIpAddressRange", "198.19.255.0/24");
        settings.or_put("RouteTableIds", vec![random_id("rtb")]);
    }
    check_routing(settings)
}

pub(super) fn check_routing(settings: &Value) -> Outcome {
    let is_routed = settings.has("EndpointIpAddressRange") || !settings.list("RouteTableIds").is_empty();
    let message = "Only Multi-AZ file systems have route tables and an endpoint address range.";
    refuse_if(is_routed && !is_multi_az(settings), Documented, message)
}
