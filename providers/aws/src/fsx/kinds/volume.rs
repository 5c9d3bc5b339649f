//! FSXVolume.

use async_trait::async_trait;
use fairlead_core::{Error, Inputs, KindInfo, Lookup, Object, Place, Result, Strings};
use serde_json::{Value, json};

use super::{
    FileSystem, Svm, blocks, info,
    parent::Parent,
    require,
    shared::{Count, Id, Reference, Text, Word, ZfsSettings, final_backup, within},
};
use crate::{
    fsx::{
        claim::{self, Claim, VolumeClaim},
        engine::{Desired, Entity, Observed, Table, immutable},
        mount::Mount,
    },
    grant::Grant,
    region::{calls::Collection, fields::Fields},
};

const ZFS: &str = "openZFSConfiguration";
const ONTAP: &str = "ontapConfiguration";

blocks! {
    pub struct Spec {
        /// For OpenZFS: the FSXFileSystem in whose root volume this one is. Fixed.
        #[serde(skip_serializing)]
        file_system_ref: Option<Reference>,
        /// For OpenZFS: the FSXVolume that this one is in. Fixed.
        #[serde(skip_serializing)]
        parent_volume_ref: Option<Reference>,
        /// For ONTAP: the FSXStorageVirtualMachine that this volume is in. Fixed.
        #[serde(skip_serializing)]
        storage_virtual_machine_ref: Option<Reference>,
        /// Names an existing volume, to adopt or observe. With this, nothing is ever created.
        #[serde(skip_serializing)]
        volume_id: Option<Id>,
        /// OPENZFS or ONTAP. The default follows from the parent.
        volume_type: Option<Word>,
        /// The volume's name. A new one is named after this resource; for ONTAP, with _ in place of - and dots.
        /// Fixed for ONTAP.
        name: Option<Text>,
        /// Tags. Those that are not declared are left alone.
        tags: Option<Strings>,
        /// The settings for OpenZFS.
        #[serde(rename = "openZFSConfiguration")]
        open_zfs_configuration: Option<OpenZfs>,
        /// The settings for ONTAP.
        ontap_configuration: Option<Ontap>,
        /// Gives a PersistentVolumeClaim that is bound to the volume.
        #[serde(skip_serializing)]
        volume_claim: Option<VolumeClaim>,
        /// For ONTAP: take no backup before deleting the volume. AWS has none for a single OpenZFS volume.
        #[serde(default, skip_serializing)]
        skip_final_backup: bool,
    }

    struct OpenZfs {
        /// The most that the volume may hold, in GiB. By default there is no limit.
        #[serde(rename = "storageCapacityQuotaGiB")]
        storage_capacity_quota_gib: Option<Count>,
        /// What is set aside for it, in GiB.
        #[serde(rename = "storageCapacityReservationGiB")]
        storage_capacity_reservation_gib: Option<Count>,
        #[serde(flatten)]
        settings: ZfsSettings,
    }

    struct Ontap {
        /// The size in bytes.
        #[schemars(range(max = 1_u64 << 53))]
        size_in_bytes: Option<u64>,
        /// The size in MiB, in place of sizeInBytes.
        size_in_megabytes: Option<Count>,
        /// Where the volume is mounted in its storage virtual machine. A new one gets a slash and its name.
        junction_path: Option<Text>,
        /// UNIX, NTFS or MIXED. The default is that of the root volume.
        security_style: Option<Word>,
        /// Deduplicate and compress. The default is false.
        storage_efficiency_enabled: Option<bool>,
        /// Which data moves to cheaper storage.
        tiering_policy: Option<Tiering>,
        /// The name of a snapshot policy. The default is `default`.
        snapshot_policy: Option<Text>,
        /// Give the volume's tags to its backups.
        copy_tags_to_backups: Option<bool>,
        /// RW, or DP for the destination of a replication. Fixed.
        ontap_volume_type: Option<Word>,
        /// FLEXVOL or FLEXGROUP. Fixed.
        volume_style: Option<Word>,
    }

    struct Tiering {
        /// SNAPSHOT_ONLY, AUTO, ALL or NONE. The default is SNAPSHOT_ONLY.
        name: Word,
        /// After how many days unused data moves. The default is 2 for SNAPSHOT_ONLY, and 31 for AUTO.
        cooling_period: Option<Count>,
    }
}

pub struct Volume;

#[async_trait]
impl Entity for Volume {
    type Spec = Spec;

    const INFO: KindInfo = KindInfo {
        description: "A volume of an OpenZFS or ONTAP file system, a Secret that says how to mount it, and perhaps a \
                      bound volume claim.",
        columns: &[("Type", ".status.outputs.volumeType"), ("ID", ".status.outputs.volumeId")],
        pins: &[("fileSystemId", "fileSystemRef"), ("storageVirtualMachineId", "storageVirtualMachineRef")],
        owns: &claim::TYPES,
        ..info("FSXVolume", "fsxvolumes", "volume", "volume")
    };

    const TABLE: Table = Table {
        collection: Collection::Volumes,
        fixed: &["volumeType", "parentVolumeId", "copyTagsToSnapshots", "ontapVolumeType", "volumeStyle"],
        sealed: &[],
        passwords: &[],
        stages: &[],
    };

    fn parent(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Place> {
        Ok(parent(resource, spec, lookup)?.container())
    }

    fn id(spec: &Spec) -> Option<&str> {
        spec.volume_id.as_deref()
    }

    fn resolve(spec: &Spec, desired: &mut Desired, grant: &Grant, inputs: Inputs<'_>) -> Result<()> {
        let (resource, parent) = (inputs.resource, parent(inputs.resource, spec, inputs.lookup)?);
        let is_ontap = spec.storage_virtual_machine_ref.is_some();
        let (kind, other) = if is_ontap { ("ONTAP", ZFS) } else { ("OPENZFS", ONTAP) };
        require(!desired.has(other), format!("spec.{other} is set, but the parent is {kind}. Remove it."))?;
        let agrees = spec.volume_type.as_deref().is_none_or(|stated| stated == kind);
        require(
            agrees,
            format!("spec.volumeType is {}, but the parent is {kind}. Remove it.", desired.get("volumeType")),
        )?;
        desired.or_at_birth("volumeType", kind);

        if is_ontap {
            Self::drop_echoes(&mut desired.fields);
            let sizes = ["sizeInBytes", "sizeInMegabytes"].into_iter().filter(|size| desired.has(size)).count();
            let message = format!("spec.{ONTAP} needs one of sizeInBytes and sizeInMegabytes. Set exactly one.");
            require(sizes == 1 || sizes == 0 && spec.volume_id.is_some(), message)?;
            let name = spec.name.as_deref().map_or_else(|| resource.key.name().replace(['-', '.'], "_"), String::from);
            if desired.get("ontapConfiguration.ontapVolumeType") != "DP" {
                desired.or_at_birth("ontapConfiguration.junctionPath", format!("/{name}"));
                desired.or_at_birth("ontapConfiguration.storageEfficiencyEnabled", false);
            }
            desired.or_at_birth("ontapConfiguration.storageVirtualMachineId", parent.output("storageVirtualMachineId"));
            desired.or_at_birth("name", name);
        } else {
            desired.or_at_birth("name", resource.key.name());
            // A volume that is named by its id may lie anywhere in the file system, or be its root.
            if spec.volume_id.is_none() || spec.parent_volume_ref.is_some() {
                let id = parent.outputs.get("volumeId").or(parent.outputs.get("rootVolumeId"));
                desired.fields.extend(id.map(|id| (format!("{ZFS}.parentVolumeId"), json!(id))));
            }
        }
        parent.bear(desired);
        desired.claim =
            spec.volume_claim.as_ref().map(|claim| Claim::new(claim, resource, grant, false)).transpose()?;
        Ok(())
    }

    fn drop_echoes(declared: &mut Fields) {
        let [bytes, mebibytes] = ["sizeInBytes", "sizeInMegabytes"].map(|unit| format!("{ONTAP}.{unit}"));
        let size = |path| declared.get(path).and_then(Value::as_u64);
        if size(&bytes).map(|bytes| bytes >> 20) == size(&mebibytes) {
            declared.remove(&mebibytes);
        }
    }

    fn defaults(view: &Value, declared: &Fields) -> Fields {
        if view["volumeType"] == "OPENZFS" {
            let mut block = ZfsSettings::defaults();
            (block["storageCapacityQuotaGiB"], block["storageCapacityReservationGiB"]) = (json!(-1), json!(-1));
            return within(ZFS, &block);
        }
        let cooling_period = match declared.get("ontapConfiguration.tieringPolicy.name").and_then(Value::as_str) {
            None | Some("SNAPSHOT_ONLY") => Some(2),
            Some("AUTO") => Some(31),
            Some(_) => None,
        };
        let block = json!({
            "storageEfficiencyEnabled": false,
            "copyTagsToBackups": false,
            "snapshotPolicy": "default",
            "tieringPolicy": {"name": "SNAPSHOT_ONLY", "coolingPeriod": cooling_period},
        });
        within(ONTAP, &block)
    }

    fn check_changes(now: &Value, changes: &Fields) -> Result<()> {
        match changes.get("name").filter(|_| now["volumeType"] == "ONTAP") {
            Some(name) => Err(immutable::<Self>("name", now.get("name"), name)),
            None => Ok(()),
        }
    }

    fn deletion_options(spec: Option<&Spec>, observed: &Observed) -> Value {
        if observed.text("volumeType") != "ONTAP" {
            return json!({});
        }
        let is_replica = observed.text("ontapConfiguration.ontapVolumeType") == "DP";
        json!({ONTAP: final_backup(is_replica || spec.is_some_and(|spec| spec.skip_final_backup), observed)})
    }

    fn offers(_: &Value) -> &'static [&'static str] {
        &["fileSystemId", "dnsName", "path", "mountCommand"]
    }

    fn outputs(desired: &Desired, observed: &Observed) -> Vec<(&'static str, Value)> {
        let mut outputs = observed.pick(&[
            ("volumeType", "volumeType"),
            ("path", "openZFSConfiguration.volumePath"),
            ("path", "ontapConfiguration.junctionPath"),
        ]);
        outputs.extend(["dnsName", "storageCapacity"].map(|name| (name, json!(desired.parent.get(name)))));
        outputs
    }

    fn mount<'a>(desired: &'a Desired, observed: &'a Observed) -> Option<(Mount<'a>, Option<String>)> {
        let (id, host, view) = (observed.id(), desired.parent.get("dnsName")?, &observed.view);
        if let Some(path) = view[ZFS]["volumePath"].as_str() {
            let own = view[ZFS]["storageCapacityQuotaGiB"].as_u64().filter(|quota| *quota > 0);
            let size = own.or_else(|| desired.parent.get("storageCapacity")?.parse().ok());
            return Some((Mount::OpenZfs { id, host, path: Some(path) }, claim::quantity(size, claim::GIB)));
        }
        let mebibytes = view[ONTAP]["sizeInBytes"].as_u64().map(|bytes| bytes >> 20);
        let size = claim::quantity(mebibytes.or(view[ONTAP]["sizeInMegabytes"].as_u64()), claim::MIB);
        Some((Mount::Nfs { id, host, path: view[ONTAP]["junctionPath"].as_str()? }, size))
    }
}

fn parent(child: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Parent> {
    match (&spec.file_system_ref, &spec.parent_volume_ref, &spec.storage_virtual_machine_ref) {
        (Some(it), None, None) => {
            let parent = Parent::follow::<FileSystem>(child, "fileSystemRef", it, lookup)?;
            parent.expect("fileSystemType", "OPENZFS")
        }
        (None, Some(it), None) => {
            Parent::follow::<Volume>(child, "parentVolumeRef", it, lookup)?.expect("volumeType", "OPENZFS")
        }
        (None, None, Some(it)) => Parent::follow::<Svm>(child, "storageVirtualMachineRef", it, lookup),
        _ => Err(Error::invalid(
            "A volume has one parent. Set exactly one of spec.fileSystemRef, spec.parentVolumeRef and \
             spec.storageVirtualMachineRef.",
        )),
    }
}
