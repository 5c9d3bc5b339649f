//! Backups, whether asked for or taken on deletion.

use serde_json::{Value, json};

use super::{Context, tags};
use crate::json::Json;
use crate::model::{Kind, Resource};
use crate::refusal::Evidence::{Documented, Recorded, Reported};
use crate::refusal::{Outcome, refuse_as, refuse_if};

/// What a backup leaves out when it describes its source. Evidence: recorded.
const FORGOTTEN: [&str; 13] = [
    "OwnerId",
    "Lifecycle",
    "FailureDetails",
    "Tags",
    "AdministrativeActions",
    "VpcId",
    "SubnetIds",
    "NetworkInterfaceIds",
    "DNSName",
    "KmsKeyId",
    "LustreConfiguration.MountName",
    "OpenZFSConfiguration.RootVolumeId",
    "OntapConfiguration.UUID",
];

pub(super) fn create(cx: &mut Context, request: &Value) -> Outcome<Value> {
    let source = cx.named(if request.has("VolumeId") { Kind::Volume } else { Kind::FileSystem }, request)?;
    let backup = describe_new(cx, source, &request["Tags"], "backup")?;
    let id_path = format!("{}.{}", source.kind.noun(), source.kind.id_field());
    let is_of_source = |other: &&Resource| other.description.text(&id_path) == source.id();
    let is_busy = cx.store.all(Kind::Backup).filter(is_of_source).any(|other| other.lifecycle() == "CREATING");
    refuse_as("BackupInProgress", is_busy, Recorded, "Another backup is already pending.")?;
    Ok(cx.launch(Kind::Backup, backup))
}

/// A backup goes at once. Evidence: documented.
pub(super) fn delete(cx: &mut Context, request: &Value) -> Outcome<Value> {
    let id = request.text("BackupId");
    let is_unfinished = cx.named(Kind::Backup, request)?.lifecycle() == "CREATING";
    refuse_as("BackupInProgress", is_unfinished, Documented, format!("{id} is still being taken."))?;
    let is_restoring = |other: &Resource| other.origin.as_deref() == Some(id) && other.lifecycle() == "CREATING";
    refuse_as("BackupRestoring", cx.store.iter().any(is_restoring), Documented, format!("{id} is being restored."))?;
    cx.store.remove(id);
    Ok(json!({"BackupId": id, "Lifecycle": "DELETED"}))
}

/// Takes the final backup of what a Delete `request` names, unless its `options` skip that or deletion has begun.
/// Returns the part of the reply that tells of it, or null.
pub(super) fn take_final(
    cx: &mut Context,
    kind: Kind,
    request: &Value,
    options: &Value,
    by_default: bool,
) -> Outcome<Value> {
    let source = cx.named(kind, request)?;
    if options["SkipFinalBackup"].as_bool().unwrap_or(!by_default) || source.lifecycle() == "DELETING" {
        return Ok(Value::Null);
    }
    let backup = describe_new(cx, source, &options["FinalBackupTags"], "final backup")?;
    let mut response = options.pick(&["FinalBackupTags"]);
    response.put("FinalBackupId", backup.text("BackupId"));
    cx.store.insert(cx.new_resource(Kind::Backup, backup, None));
    Ok(response)
}

fn describe_new(cx: &Context, source: &Resource, given_tags: &Value, called: &str) -> Outcome<Value> {
    check_source(cx, source)?;
    let message = format!("Cannot take {called} while {} is in {}", source.id(), source.lifecycle());
    refuse_if(!source.is_ready() && !source.is_misconfigured(), Recorded, message)?;

    let mut settings = source.description.as_object().into_iter().flat_map(|fields| fields.values());
    let copies_tags = settings.any(|block| block.is_true("CopyTagsToBackups"));
    let mut remembered = source.description.clone();
    for path in FORGOTTEN {
        remembered.remove(path);
    }
    let mut backup = json!({
        "BackupId": Kind::Backup.new_id(),
        "Type": "USER_INITIATED",
        "OwnerId": cx.scope.account,
        "ResourceType": if source.kind == Kind::Volume { "VOLUME" } else { "FILE_SYSTEM" },
        "Tags": tags::given_or_copied(given_tags, &source.description, copies_tags),
        source.kind.noun(): remembered,
    });
    let file_system = cx.store.get(Kind::FileSystem, source.file_system_id());
    backup.put("KmsKeyId", file_system.map(|file_system| file_system.description["KmsKeyId"].clone()));
    Ok(backup)
}

fn check_source(cx: &Context, source: &Resource) -> Outcome {
    let description = &source.description;
    let is_wrong_level = description["FileSystemType"] == "ONTAP" || description["VolumeType"] == "OPENZFS";
    refuse_if(is_wrong_level, Documented, "ONTAP is backed up by volume, and everything else by file system.")?;
    let is_scratch = description.text("LustreConfiguration.DeploymentType").starts_with("SCRATCH");
    refuse_if(is_scratch, Documented, "Scratch file systems cannot be backed up.")?;
    let is_linked = description.has("LustreConfiguration.DataRepositoryConfiguration")
        || cx.store.children(source.id()).any(|child| child.kind == Kind::Association);
    refuse_if(is_linked, Documented, "File systems that are linked to S3 cannot be backed up.")?;
    let is_mirror = description.at("OntapConfiguration.OntapVolumeType") == "DP";
    // hashicorp/terraform-provider-aws#33043
    refuse_if(is_mirror, Reported, "Data protection volumes cannot be backed up.")
}
