//! Creating a file system, empty or from a backup.

use serde_json::Value;

use super::settings::{self, CAPACITY, MAINTENANCE_TIME, RETENTION, THROUGHPUT};
use super::{Flavour, lustre};
use crate::api::{Context, volumes};
use crate::json::Json;
use crate::model::{Kind, random_id};
use crate::refusal::Evidence::{Assumed, Documented};
use crate::refusal::{Outcome, refuse_as, refuse_if};

/// The fields that Describe repeats. Security groups are not among them. Evidence: recorded.
const ECHOED: [&str; 7] =
    ["FileSystemType", "FileSystemTypeVersion", CAPACITY, "StorageType", "SubnetIds", "NetworkType", "Tags"];

/// The settings that a restored file system takes from its backup unless told otherwise. Evidence: assumed.
const INHERITED: [&str; 7] = [
    "DeploymentType",
    THROUGHPUT,
    "PerUnitStorageThroughput",
    "DriveCacheType",
    "DataCompressionType",
    "DataReadCacheConfiguration",
    "ReadCacheConfiguration",
];

pub(in crate::api) fn create(cx: &mut Context, request: &Value) -> Outcome<Value> {
    request.require(&["FileSystemType", "SubnetIds"])?;
    let flavour = Flavour::of(request, request)?;
    let is_missing = !request.has(flavour.block) && flavour.block != lustre::BLOCK;
    refuse_as("MissingFileSystemConfiguration", is_missing, Documented, format!("{} is required.", flavour.block))?;
    let has_stray_version = request.has("FileSystemTypeVersion") && flavour.block != lustre::BLOCK;
    refuse_if(has_stray_version, Documented, "Only Lustre has a FileSystemTypeVersion.")?;
    check_subnets(request, &request[flavour.block])?;
    settings::check_iops_modes(&request[flavour.block])?;

    let mut file_system = describe_new(cx, flavour, request);
    (flavour.build)(cx.scope, &mut file_system)?;
    (flavour.check_size)(&file_system)?;
    flavour.normalise(cx.scope, &mut file_system);

    let root_settings = file_system.remove("OpenZFSConfiguration.RootVolumeConfiguration");
    let root = (flavour.name == "OPENZFS").then(|| volumes::openzfs::root(&file_system, &root_settings));
    let reply = cx.launch(Kind::FileSystem, file_system);
    if let Some(root) = root {
        cx.launch_root_volume(root);
    }
    Ok(reply)
}

pub(in crate::api) fn restore(cx: &mut Context, request: &Value) -> Outcome<Value> {
    let backup = cx.named(Kind::Backup, request)?;
    refuse_if(!backup.is_ready(), Assumed, format!("{} is {}.", backup.id(), backup.lifecycle()))?;
    refuse_if(backup.description.has("Volume"), Documented, "The backup is of a volume, not of a file system.")?;
    let source = &backup.description["FileSystem"];
    let flavour = Flavour::of(source, request)?;

    let mut full_request = source.pick(&["FileSystemType", "FileSystemTypeVersion", CAPACITY, "StorageType"]);
    full_request.put(flavour.block, source[flavour.block].pick(&INHERITED));
    full_request.merge(request);
    let (old, new) = (source.number(CAPACITY), full_request.number(CAPACITY));
    let fits = new == old || (new > old && flavour.name == "OPENZFS");
    refuse_if(!fits, Documented, format!("{CAPACITY} must match the backup's {old} GiB; only OpenZFS may exceed it."))?;

    let reply = create(cx, &full_request)?;
    let restored = cx.find_mut(Kind::FileSystem, reply.text("FileSystem.FileSystemId"))?;
    restored.origin = Some(request.text("BackupId").to_owned());
    Ok(reply)
}

/// What all types have in common. Backups are kept for 30 days, but on Lustre not at all. Evidence: documented.
fn describe_new(cx: &Context, flavour: &Flavour, request: &Value) -> Value {
    let mut file_system = request.pick(&ECHOED);
    file_system.put("FileSystemId", Kind::FileSystem.new_id());
    file_system.put("OwnerId", cx.scope.account.as_str());
    file_system.put("VpcId", "vpc-0123456789abcdef0");
    file_system.put("KmsKeyId", cx.scope.key_arn(request.text("KmsKeyId")));
    let interfaces: Vec<_> = request.list("SubnetIds").iter().map(|_| random_id("eni")).collect();
    file_system.put("NetworkInterfaceIds", interfaces);
    file_system.or_put("StorageType", "SSD");
    file_system.or_put("NetworkType", "IPV4");

    let settings = file_system.slot(flavour.block);
    *settings = request[flavour.block].clone();
    settings.or_put(MAINTENANCE_TIME, "7:02:00");
    settings.or_put(RETENTION, if flavour.block == lustre::BLOCK { 0 } else { 30 });
    file_system
}

fn check_subnets(request: &Value, settings: &Value) -> Outcome {
    let subnets = request.texts("SubnetIds");
    if settings::is_multi_az(settings) {
        let are_two = matches!(subnets[..], [one, other] if one != other);
        refuse_if(!are_two, Documented, "A Multi-AZ file system needs exactly two subnets.")?;
        settings.require(&["PreferredSubnetId"])?;
    } else {
        refuse_if(subnets.len() != 1, Documented, "This deployment type needs exactly one subnet.")?;
    }
    let is_stray = settings["PreferredSubnetId"].as_str().is_some_and(|preferred| !subnets.contains(&preferred));
    refuse_if(is_stray, Assumed, "PreferredSubnetId must be one of SubnetIds.")
}
