//! FSXFileSystem.

mod contents;
mod requests;
mod rules;
mod spec;

use async_trait::async_trait;
use fairlead_core::{Error, Inputs, KindInfo, Lookup, Object, Place, Result};
use serde_json::{Value, json};

use self::spec::Spec;
use super::{Backup, info, parent::Parent, require};
use crate::{
    fsx::{
        claim::{self, Claim},
        engine::{
            Desired, Entity, Observed, Stage, Table,
            Timing::{AfterOptimising, Anytime, Rationed},
        },
        mount::Mount,
    },
    grant::Grant,
    places,
    region::{
        calls::{Call, Collection},
        fields::Fields,
        inventory::Inventory,
        quota::Quota,
    },
    spec::Tenant,
};

const CAPACITY: &str = "storageCapacity";
const ROOT: &str = "openZFSConfiguration.rootVolumeConfiguration";
const DIRECTORY: &str = "windowsConfiguration.selfManagedActiveDirectoryConfiguration";
const BLOCKS: [(&str, &str); 4] = [
    ("LUSTRE", "lustreConfiguration"),
    ("OPENZFS", "openZFSConfiguration"),
    ("ONTAP", "ontapConfiguration"),
    ("WINDOWS", "windowsConfiguration"),
];

fn block_of(file_system_type: &str) -> &'static str {
    BLOCKS.into_iter().find(|block| block.0 == file_system_type).map_or("", |block| block.1)
}

pub struct FileSystem;

#[async_trait]
impl Entity for FileSystem {
    type Spec = Spec;

    const INFO: KindInfo = KindInfo {
        description: "An Amazon FSx file system, a Secret that says how to mount it, and perhaps a bound volume claim.",
        columns: &[
            ("Type", ".spec.fileSystemType"),
            ("ID", ".status.outputs.fileSystemId"),
            ("GiB", ".status.outputs.storageCapacity"),
        ],
        owns: &claim::TYPES,
        ..info("FSXFileSystem", "fsxfilesystems", "file system", "fsx")
    };

    const TABLE: Table = Table {
        collection: Collection::FileSystems,
        fixed: &[
            "fileSystemType",
            "deploymentType",
            "subnetIds",
            "preferredSubnetId",
            "endpointIpAddressRange",
            "activeDirectoryId",
            "efaEnabled",
            "driveCacheType",
            "importPath",
            "exportPath",
            "importedFileChunkSize",
            "lustreConfiguration.copyTagsToBackups",
            "windowsConfiguration.copyTagsToBackups",
            "copyTagsToSnapshots",
        ],
        sealed: &["securityGroupIds", "kmsKeyId", "backupId", "backupRef"],
        passwords: &[
            "ontapConfiguration.fsxAdminPassword",
            "windowsConfiguration.selfManagedActiveDirectoryConfiguration.password",
        ],
        stages: &[
            Stage(Anytime, &[DIRECTORY]),
            Stage(Anytime, &[ROOT]),
            Stage(Anytime, &["aliases"]),
            Stage(AfterOptimising, &["fileSystemTypeVersion"]),
            // Windows needs throughput before it can grow or be audited.
            Stage(
                AfterOptimising,
                &["windowsConfiguration.throughputCapacity", "openZFSConfiguration.throughputCapacity"],
            ),
            Stage(Rationed, &["throughputCapacity", "perUnitStorageThroughput", "throughputCapacityPerHAPair"]),
            Stage(Anytime, &["auditLogConfiguration"]),
            Stage(AfterOptimising, &["networkType"]),
            Stage(AfterOptimising, &["storageType"]),
            Stage(AfterOptimising, &["readCacheConfiguration", "dataReadCacheConfiguration"]),
            // Provisioned IOPS must already suffice for the new capacity.
            Stage(Rationed, &["metadataConfiguration"]),
            Stage(AfterOptimising, &["diskIopsConfiguration"]),
            Stage(Rationed, &[CAPACITY, "haPairs"]),
        ],
    };

    fn parent(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Place> {
        let connection = places::follow(resource, spec.connection_ref.as_ref(), lookup)?;
        Grant::on(&connection, resource, lookup)?;
        places::region(&connection.key, &connection)
    }

    fn id(spec: &Spec) -> Option<&str> {
        spec.file_system_id.as_deref()
    }

    fn resolve(spec: &Spec, desired: &mut Desired, grant: &Grant, inputs: Inputs<'_>) -> Result<()> {
        let (kind, is_new) = (spec.file_system_type.as_str(), spec.file_system_id.is_none());
        if is_new {
            choose_network(desired, block_of(kind), grant.tenant());
        } else {
            Self::drop_echoes(&mut desired.fields);
        }
        rules::check_structure(desired)?;
        let directory =
            spec.windows_configuration.as_ref().and_then(|it| it.self_managed_active_directory_configuration.as_ref());
        if is_new {
            directory.map_or(Ok(()), |directory| directory.check(DIRECTORY))?;
            let is_restore = choose_backup(spec, desired, grant, inputs)?;
            rules::check_creation(desired, is_restore)?;
        }
        if desired.has("importPath") && !desired.has("exportPath") {
            // AWS would export to a new folder at the top of the bucket.
            grant.require_admin("spec.lustreConfiguration.importPath without an exportPath", "Set that too")?;
        }
        desired.quota = quota(spec, grant, inputs)?;
        if let Some(claim) = &spec.volume_claim {
            require(kind != "ONTAP", "spec.volumeClaim is not for an ONTAP file system. Move it to an FSXVolume.")?;
            desired.claim = Some(Claim::new(claim, inputs.resource, grant, kind == "WINDOWS")?);
        }
        Ok(())
    }

    async fn complete(inventory: &Inventory, description: &mut Value, desired: Option<&Desired>) -> Result<()> {
        match desired {
            Some(desired) => contents::add_root_volume(inventory, description, desired).await,
            None => contents::add_obstacles(inventory, description).await,
        }
    }

    fn reshape(description: &mut Value) {
        requests::reshape(description);
    }

    fn drop_echoes(declared: &mut Fields) {
        let block = block_of(declared.get("fileSystemType").and_then(Value::as_str).unwrap_or_default());
        let path = |field: &str| format!("{block}.{field}");
        for iops in ["diskIopsConfiguration", "metadataConfiguration"] {
            if declared.get(&path(&format!("{iops}.mode"))).is_some_and(|mode| mode == "AUTOMATIC") {
                declared.remove(&path(&format!("{iops}.iops")));
            }
        }
        let number = |field| declared.get(&path(field)).and_then(Value::as_u64);
        let total =
            number("throughputCapacityPerHAPair").map(|each| each.saturating_mul(number("haPairs").unwrap_or(1)));
        if total == number("throughputCapacity") {
            declared.remove(&path("throughputCapacity"));
        }
    }

    fn defaults(view: &Value, declared: &Fields) -> Fields {
        requests::defaults(view, declared)
    }

    fn check_changes(now: &Value, changes: &Fields) -> Result<()> {
        rules::check_changes(now, changes)
    }

    fn create(request: Value) -> Call {
        requests::creation(request)
    }

    fn update(observed: &Observed, request: Value) -> Call {
        requests::update(observed, request)
    }

    fn deletion_options(spec: Option<&Spec>, observed: &Observed) -> Value {
        requests::deletion(spec, observed)
    }

    fn offers(file_system_type: &Value) -> &'static [&'static str] {
        match file_system_type.as_str() {
            Some("LUSTRE") => &["dnsName", "mountName", "mountCommand"],
            Some("ONTAP") => &["managementDnsName"],
            _ => &["dnsName", "mountCommand"],
        }
    }

    fn outputs(_: &Desired, observed: &Observed) -> Vec<(&'static str, Value)> {
        observed.pick(&[
            ("dnsName", "dnsName"),
            ("mountName", "lustreConfiguration.mountName"),
            ("managementDnsName", "ontapConfiguration.endpoints.management.dnsName"),
            ("fileSystemType", "fileSystemType"),
            ("rootVolumeId", "openZFSConfiguration.rootVolumeId"),
            (CAPACITY, CAPACITY),
        ])
    }

    fn mount<'a>(_: &'a Desired, observed: &'a Observed) -> Option<(Mount<'a>, Option<String>)> {
        let (id, host) = (observed.id(), observed.view["dnsName"].as_str()?);
        let mount = match observed.text("fileSystemType") {
            "LUSTRE" => Mount::Lustre { id, host, name: observed.view["lustreConfiguration"]["mountName"].as_str()? },
            "OPENZFS" => Mount::OpenZfs { id, host, path: None },
            "WINDOWS" => Mount::Smb { id, host },
            _ => return None,
        };
        Some((mount, claim::quantity(observed.view[CAPACITY].as_u64(), claim::GIB)))
    }
}

/// Fills in the subnets and security groups that a new file system gets unless it names others.
fn choose_network(desired: &mut Desired, block: &str, tenant: Option<&Tenant>) {
    let is_multi_az =
        desired.get(&format!("{block}.deploymentType")).as_str().is_some_and(|it| it.starts_with("MULTI_AZ"));
    if let Some(tenant) = tenant {
        let subnets = tenant.subnet_ids.iter().take(if is_multi_az { 2 } else { 1 }).collect();
        for (path, list) in [("subnetIds", subnets), ("securityGroupIds", Vec::from_iter(&tenant.security_group_ids))] {
            desired.at_birth.extend((!list.is_empty()).then(|| (path.into(), json!(list))));
        }
    }
    if let Some(first) = desired.get("subnetIds").get(0).filter(|_| is_multi_az).cloned() {
        desired.or_at_birth(&format!("{block}.preferredSubnetId"), first);
    }
}

/// Has a new file system start from the backup that the spec names, and tells whether it names one.
fn choose_backup(spec: &Spec, desired: &mut Desired, grant: &Grant, inputs: Inputs<'_>) -> Result<bool> {
    if spec.backup_id.is_some() {
        require(spec.backup_ref.is_none(), "spec.backupId and spec.backupRef are both set. Keep one.")?;
        grant.require_admin("spec.backupId", "Name an FSXBackup in spec.backupRef")?;
    }
    if let Some(reference) = &spec.backup_ref {
        let backup = Parent::follow::<Backup>(inputs.resource, "backupRef", reference, inputs.lookup);
        match backup.and_then(|backup| backup.expect("fileSystemType", &spec.file_system_type)?.ready()) {
            Ok(backup) => desired.or_at_birth("backupId", backup.output("backupId")),
            Err(error) => desired.obstacle = Some(error),
        }
    }
    Ok(spec.backup_id.is_some() || spec.backup_ref.is_some())
}

fn quota(spec: &Spec, grant: &Grant, inputs: Inputs<'_>) -> Result<Option<Quota>> {
    let (Some(limit), line) = (grant.tenant().and_then(|it| it.max_storage_gib), grant.line("maxStorageGiB")) else {
        return Ok(None);
    };
    let Some(wanted) = spec.storage_capacity else {
        let message = format!("spec.{CAPACITY} is missing, but {line} limits it. Set it, on storage that has a size.");
        return if spec.file_system_id.is_some() { Ok(None) } else { Err(Error::forbidden(message)) };
    };
    Ok(Some(Quota { limit, line, wanted: wanted.0.into(), resource: inputs.resource.key.clone() }))
}
