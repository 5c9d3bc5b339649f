//! The spec of an FSXFileSystem.

use fairlead_core::{
    Strings,
    spec::{ConnectionRef, SecretRef},
    text_type,
};

use crate::{
    fsx::{
        claim::VolumeClaim,
        kinds::{
            blocks,
            shared::{Count, Directory, Id, Reference, S3Path, Text, Word, ZfsSettings},
        },
    },
    spec::Arn,
};

text_type!(
    /// A day of the week and a time in UTC.
    WeeklyTime,
    ("maxLength" = 16, "x-kubernetes-validations" = [{
        "rule": "self.matches('^[1-7]:([01][0-9]|2[0-3]):[0-5][0-9]$')",
        "message": "must be d:HH:MM, where Monday is 1 and Sunday is 7",
    }])
);

text_type!(
    /// A time of day in UTC.
    DailyTime,
    ("maxLength" = 16, "x-kubernetes-validations" = [{
        "rule": "self.matches('^([01][0-9]|2[0-3]):[0-5][0-9]$')",
        "message": "must be HH:MM",
    }])
);

blocks! {
    pub struct Spec {
        /// The AWSConnection. The default is `default`. Fixed once the file system exists.
        #[serde(skip_serializing)]
        pub connection_ref: Option<ConnectionRef>,
        /// Names an existing file system, to adopt or observe. With this, nothing is ever created.
        #[serde(skip_serializing)]
        pub file_system_id: Option<Id>,
        /// The type. Fixed.
        #[schemars(extend("enum" = ["LUSTRE", "OPENZFS", "ONTAP", "WINDOWS"]))]
        pub file_system_type: String,
        /// Lustre's version, such as "2.15". It can only go up.
        file_system_type_version: Option<Word>,
        /// The size in GiB. It can grow once in six hours.
        pub storage_capacity: Option<Count>,
        /// SSD, HDD or INTELLIGENT_TIERING. The default is SSD. Only Windows can change, from HDD to SSD.
        storage_type: Option<Word>,
        /// One subnet, or two for Multi-AZ. A tenant's default comes from its grant. Fixed.
        #[schemars(length(min = 1, max = 50))]
        subnet_ids: Option<Vec<Id>>,
        /// The security groups. A tenant's default is those of its grant. Fixed.
        #[schemars(length(min = 1, max = 50))]
        security_group_ids: Option<Vec<Id>>,
        /// The KMS key to encrypt with. Fixed.
        kms_key_id: Option<Text>,
        /// IPV4 or DUAL.
        network_type: Option<Word>,
        /// An FSXBackup to start from. It is not needed any more once the file system exists.
        pub backup_ref: Option<Reference>,
        /// The id of a backup to start from, in place of backupRef. Only for the connection's admins.
        pub backup_id: Option<Id>,
        /// Tags. Those that are not declared are left alone.
        tags: Option<Strings>,
        /// The settings for LUSTRE.
        lustre_configuration: Option<Lustre>,
        /// The settings for OPENZFS.
        #[serde(rename = "openZFSConfiguration")]
        open_zfs_configuration: Option<OpenZfs>,
        /// The settings for ONTAP.
        ontap_configuration: Option<Ontap>,
        /// The settings for WINDOWS.
        pub windows_configuration: Option<Windows>,
        /// Gives a PersistentVolumeClaim that is bound to the file system. ONTAP has them on its volumes.
        #[serde(skip_serializing)]
        pub volume_claim: Option<VolumeClaim>,
        /// Take no backup before deleting the file system. By default one is taken wherever AWS can.
        #[serde(default, skip_serializing)]
        pub skip_final_backup: bool,
        /// For OpenZFS: let a deletion take with it the volumes and snapshots that no resource has ever declared.
        #[serde(default, skip_serializing)]
        pub delete_child_volumes_and_snapshots: bool,
    }

    struct Schedule {
        /// When maintenance begins, as d:HH:MM in UTC, where Monday is 1.
        weekly_maintenance_start_time: Option<WeeklyTime>,
        /// When the daily backup begins, as HH:MM in UTC.
        daily_automatic_backup_start_time: Option<DailyTime>,
        /// For how many days automatic backups are kept. The default is 0 for Lustre and 30 for the others. On
        /// ONTAP, 0 erases those that exist.
        automatic_backup_retention_days: Option<Count>,
    }

    struct Routing {
        /// For Multi-AZ: the subnet of the preferred server. The default is the first. Fixed.
        preferred_subnet_id: Option<Id>,
        /// For Multi-AZ: the range of the floating addresses. Fixed.
        endpoint_ip_address_range: Option<Word>,
        /// For Multi-AZ: all the route tables that lead to the file system.
        route_table_ids: Option<Vec<Id>>,
    }

    struct Iops {
        /// AUTOMATIC or USER_PROVISIONED.
        mode: Word,
        /// The IOPS, if they are USER_PROVISIONED.
        iops: Option<Count>,
    }

    struct ReadCache {
        /// NO_CACHE, PROPORTIONAL_TO_THROUGHPUT_CAPACITY or USER_PROVISIONED.
        sizing_mode: Word,
        /// The size in GiB, if it is USER_PROVISIONED.
        #[serde(rename = "sizeGiB")]
        size_gib: Option<Count>,
    }

    struct Lustre {
        /// SCRATCH_1, SCRATCH_2, PERSISTENT_1 or PERSISTENT_2. The default is SCRATCH_1. Fixed.
        deployment_type: Option<Word>,
        /// For persistent types: MB/s for each TiB.
        per_unit_storage_throughput: Option<Count>,
        /// For Intelligent-Tiering: MB/s.
        throughput_capacity: Option<Count>,
        /// For HDD: NONE or READ. Fixed.
        drive_cache_type: Option<Word>,
        /// Support the Elastic Fabric Adapter. Fixed.
        efa_enabled: Option<bool>,
        /// NONE or LZ4. The default is NONE.
        data_compression_type: Option<Word>,
        /// Give the file system's tags to its backups. Fixed.
        copy_tags_to_backups: Option<bool>,
        /// The S3 folder to import. Newer types use an FSXDataRepositoryAssociation instead. Fixed.
        import_path: Option<S3Path>,
        /// The S3 folder to export to, in the same bucket. Fixed.
        export_path: Option<S3Path>,
        /// The MiB of an imported file that go on one disk. Fixed.
        imported_file_chunk_size: Option<Count>,
        /// Which changes in S3 are imported: NONE, NEW, NEW_CHANGED or NEW_CHANGED_DELETED.
        auto_import_policy: Option<Word>,
        /// The log of S3 transfers.
        log_configuration: Option<LustreLog>,
        /// What root on a client may do.
        root_squash_configuration: Option<RootSquash>,
        /// Metadata IOPS. They can change only if the file system was created with this block.
        metadata_configuration: Option<Iops>,
        /// For Intelligent-Tiering: the read cache.
        data_read_cache_configuration: Option<ReadCache>,
        #[serde(flatten)]
        schedule: Schedule,
    }

    struct LustreLog {
        /// DISABLED, WARN_ONLY, ERROR_ONLY or WARN_ERROR.
        level: Word,
        /// The log group. The default is /aws/fsx/lustre.
        destination: Option<Arn>,
    }

    struct RootSquash {
        /// The UID:GID that root becomes. The default, 0:0, leaves root as it is.
        root_squash: Option<Word>,
        /// The clients on which root stays root.
        no_squash_nids: Option<Vec<Text>>,
    }

    struct OpenZfs {
        /// SINGLE_AZ_1, SINGLE_AZ_2, SINGLE_AZ_HA_1, SINGLE_AZ_HA_2 or MULTI_AZ_1. Fixed.
        deployment_type: Option<Word>,
        /// MB/s.
        throughput_capacity: Option<Count>,
        /// SSD IOPS. The default is AUTOMATIC.
        disk_iops_configuration: Option<Iops>,
        /// For Intelligent-Tiering: the read cache.
        read_cache_configuration: Option<ReadCache>,
        /// Give the file system's tags to its backups.
        copy_tags_to_backups: Option<bool>,
        /// Give the file system's tags to its volumes.
        copy_tags_to_volumes: Option<bool>,
        /// The settings of the root volume.
        root_volume_configuration: Option<ZfsSettings>,
        #[serde(flatten)]
        routing: Routing,
        #[serde(flatten)]
        schedule: Schedule,
    }

    struct Ontap {
        /// SINGLE_AZ_1, MULTI_AZ_1, or a later generation of either. Fixed.
        deployment_type: Option<Word>,
        /// MB/s, with one HA pair.
        throughput_capacity: Option<Count>,
        /// MB/s of each HA pair, in place of throughputCapacity.
        #[serde(rename = "throughputCapacityPerHAPair")]
        throughput_capacity_per_ha_pair: Option<Count>,
        /// The number of HA pairs. It can only go up, and storageCapacity must grow in proportion.
        ha_pairs: Option<Count>,
        /// SSD IOPS. The default is AUTOMATIC.
        disk_iops_configuration: Option<Iops>,
        /// The password of fsxadmin. AWS is given it again whenever the Secret changes.
        fsx_admin_password_ref: Option<SecretRef>,
        #[serde(flatten)]
        routing: Routing,
        #[serde(flatten)]
        schedule: Schedule,
    }

    pub struct Windows {
        /// SINGLE_AZ_1, SINGLE_AZ_2 or MULTI_AZ_1. The default is SINGLE_AZ_1. Fixed.
        deployment_type: Option<Word>,
        /// MB/s.
        throughput_capacity: Option<Count>,
        /// SSD IOPS. The default is AUTOMATIC.
        disk_iops_configuration: Option<Iops>,
        /// For Multi-AZ: the subnet of the preferred server. The default is the first. Fixed.
        preferred_subnet_id: Option<Id>,
        /// The AWS managed directory to join. Fixed.
        active_directory_id: Option<Id>,
        /// A directory of your own to join instead.
        pub self_managed_active_directory_configuration: Option<Directory>,
        /// All further DNS names of the file system.
        #[schemars(length(max = 50))]
        aliases: Option<Vec<Text>>,
        /// The log of accesses.
        audit_log_configuration: Option<AuditLog>,
        /// Give the file system's tags to its backups. Fixed.
        copy_tags_to_backups: Option<bool>,
        #[serde(flatten)]
        schedule: Schedule,
    }

    struct AuditLog {
        /// For files and folders: DISABLED, SUCCESS_ONLY, FAILURE_ONLY or SUCCESS_AND_FAILURE.
        file_access_audit_log_level: Word,
        /// For shares: DISABLED, SUCCESS_ONLY, FAILURE_ONLY or SUCCESS_AND_FAILURE.
        file_share_access_audit_log_level: Word,
        /// A log group or a Firehose stream. The default is the group /aws/fsx/windows.
        audit_log_destination: Option<Arn>,
    }
}
