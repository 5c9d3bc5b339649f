//! The parts of FSx's model that Fairlead uses. The compiler checks each name against the SDK.

#![expect(deprecated, reason = "sizeInMegabytes is what older volumes show")]

use fairlead_core::Result;
use serde_json::Value;

use super::json::{FromJson, ToJson, both, fill, key, read, sent, words};

words! {
    AdministrativeActionType AliasLifecycle AutoImportPolicyType BackupLifecycle DataCompressionType
    DataRepositoryLifecycle DeleteFileSystemOpenZfsOption DiskIopsConfigurationMode DriveCacheType EventType
    FileSystemLifecycle FileSystemType InputOntapVolumeType LustreAccessAuditLogLevel LustreDeploymentType
    LustreReadCacheSizingMode MetadataConfigurationMode NetworkType OntapDeploymentType OntapVolumeType
    OpenZfsDataCompressionType OpenZfsDeploymentType OpenZfsQuotaType OpenZfsReadCacheSizingMode SecurityStyle Status
    StorageType StorageVirtualMachineLifecycle StorageVirtualMachineRootVolumeSecurityStyle TieringPolicyName
    VolumeLifecycle VolumeStyle VolumeType WindowsAccessAuditLogLevel WindowsDeploymentType
}

both! {
    AutoExportPolicy { events }
    AutoImportPolicy { events }
    DiskIopsConfiguration { mode iops }
    LustreReadCacheConfiguration { sizing_mode size_gib }
    LustreRootSquashConfiguration { root_squash no_squash_nids }
    OpenZfsClientConfiguration { clients options }
    OpenZfsNfsExport { client_configurations }
    OpenZfsReadCacheConfiguration { sizing_mode size_gib }
    OpenZfsUserOrGroupQuota { r#type id storage_capacity_quota_gib }
    S3DataRepositoryConfiguration { auto_import_policy auto_export_policy }
    Tag { key value }
    TieringPolicy { name cooling_period }
}

sent! {
    CreateFileSystemLustreConfiguration {
        deployment_type per_unit_storage_throughput throughput_capacity drive_cache_type efa_enabled import_path
        export_path imported_file_chunk_size auto_import_policy data_compression_type log_configuration
        root_squash_configuration metadata_configuration data_read_cache_configuration copy_tags_to_backups
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }
    UpdateFileSystemLustreConfiguration {
        per_unit_storage_throughput throughput_capacity auto_import_policy data_compression_type log_configuration
        root_squash_configuration metadata_configuration data_read_cache_configuration
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }
    DeleteFileSystemLustreConfiguration { skip_final_backup final_backup_tags }
    CreateFileSystemLustreMetadataConfiguration { mode iops }
    UpdateFileSystemLustreMetadataConfiguration { mode iops }
    LustreLogCreateConfiguration { level destination }

    CreateFileSystemOpenZfsConfiguration {
        deployment_type throughput_capacity disk_iops_configuration read_cache_configuration root_volume_configuration
        preferred_subnet_id endpoint_ip_address_range route_table_ids copy_tags_to_backups copy_tags_to_volumes
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }
    UpdateFileSystemOpenZfsConfiguration {
        throughput_capacity disk_iops_configuration read_cache_configuration add_route_table_ids remove_route_table_ids
        copy_tags_to_backups copy_tags_to_volumes
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }
    DeleteFileSystemOpenZfsConfiguration { skip_final_backup final_backup_tags options }
    OpenZfsCreateRootVolumeConfiguration {
        record_size_kib data_compression_type nfs_exports user_and_group_quotas copy_tags_to_snapshots read_only
    }

    CreateFileSystemOntapConfiguration {
        deployment_type throughput_capacity throughput_capacity_per_ha_pair ha_pairs disk_iops_configuration
        fsx_admin_password preferred_subnet_id endpoint_ip_address_range route_table_ids
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }
    UpdateFileSystemOntapConfiguration {
        throughput_capacity throughput_capacity_per_ha_pair ha_pairs disk_iops_configuration fsx_admin_password
        add_route_table_ids remove_route_table_ids
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }

    CreateFileSystemWindowsConfiguration {
        deployment_type throughput_capacity disk_iops_configuration active_directory_id
        self_managed_active_directory_configuration preferred_subnet_id aliases audit_log_configuration
        copy_tags_to_backups
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }
    UpdateFileSystemWindowsConfiguration {
        throughput_capacity disk_iops_configuration self_managed_active_directory_configuration audit_log_configuration
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }
    DeleteFileSystemWindowsConfiguration { skip_final_backup final_backup_tags }
    WindowsAuditLogCreateConfiguration { file_access_audit_log_level file_share_access_audit_log_level audit_log_destination }

    SelfManagedActiveDirectoryConfiguration {
        domain_name dns_ips organizational_unit_distinguished_name file_system_administrators_group user_name password
        domain_join_service_account_secret
    }
    SelfManagedActiveDirectoryConfigurationUpdates {
        domain_name dns_ips organizational_unit_distinguished_name file_system_administrators_group user_name password
        domain_join_service_account_secret
    }
    CreateSvmActiveDirectoryConfiguration { net_bios_name self_managed_active_directory_configuration }
    UpdateSvmActiveDirectoryConfiguration { net_bios_name self_managed_active_directory_configuration }

    CreateOpenZfsVolumeConfiguration {
        parent_volume_id storage_capacity_reservation_gib storage_capacity_quota_gib record_size_kib
        data_compression_type nfs_exports user_and_group_quotas copy_tags_to_snapshots read_only
    }
    UpdateOpenZfsVolumeConfiguration {
        storage_capacity_reservation_gib storage_capacity_quota_gib record_size_kib data_compression_type nfs_exports
        user_and_group_quotas read_only
    }
    CreateOntapVolumeConfiguration {
        storage_virtual_machine_id ontap_volume_type volume_style junction_path security_style size_in_megabytes
        size_in_bytes storage_efficiency_enabled tiering_policy snapshot_policy copy_tags_to_backups
    }
    UpdateOntapVolumeConfiguration {
        junction_path security_style size_in_megabytes size_in_bytes storage_efficiency_enabled tiering_policy
        snapshot_policy copy_tags_to_backups
    }
    DeleteVolumeOntapConfiguration { skip_final_backup final_backup_tags }
}

read! {
    FileSystem {
        file_system_id resource_arn lifecycle failure_details administrative_actions tags dns_name file_system_type
        file_system_type_version storage_capacity storage_type subnet_ids kms_key_id network_type lustre_configuration
        open_zfs_configuration ontap_configuration windows_configuration
    }
    FileSystemFailureDetails { message }
    AdministrativeAction {
        administrative_action_type status request_time failure_details target_file_system_values target_volume_values
    }
    AdministrativeActionFailureDetails { message }

    LustreFileSystemConfiguration {
        mount_name deployment_type per_unit_storage_throughput throughput_capacity drive_cache_type efa_enabled
        data_repository_configuration data_compression_type log_configuration root_squash_configuration
        metadata_configuration data_read_cache_configuration copy_tags_to_backups
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }
    DataRepositoryConfiguration { import_path export_path imported_file_chunk_size auto_import_policy }
    FileSystemLustreMetadataConfiguration { mode iops }
    LustreLogConfiguration { level destination }

    OpenZfsFileSystemConfiguration {
        root_volume_id deployment_type throughput_capacity disk_iops_configuration read_cache_configuration
        preferred_subnet_id endpoint_ip_address_range route_table_ids copy_tags_to_backups copy_tags_to_volumes
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }

    OntapFileSystemConfiguration {
        endpoints deployment_type throughput_capacity throughput_capacity_per_ha_pair ha_pairs disk_iops_configuration
        preferred_subnet_id endpoint_ip_address_range route_table_ids
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }
    FileSystemEndpoints { management }
    FileSystemEndpoint { dns_name }

    WindowsFileSystemConfiguration {
        deployment_type throughput_capacity disk_iops_configuration active_directory_id
        self_managed_active_directory_configuration preferred_subnet_id aliases audit_log_configuration
        copy_tags_to_backups
        weekly_maintenance_start_time daily_automatic_backup_start_time automatic_backup_retention_days
    }
    Alias { name lifecycle }
    WindowsAuditLogConfiguration { file_access_audit_log_level file_share_access_audit_log_level audit_log_destination }
    SelfManagedActiveDirectoryAttributes {
        domain_name dns_ips organizational_unit_distinguished_name file_system_administrators_group user_name
        domain_join_service_account_secret
    }

    Volume {
        volume_id file_system_id resource_arn lifecycle lifecycle_transition_reason administrative_actions name
        volume_type open_zfs_configuration ontap_configuration
    }
    LifecycleTransitionReason { message }
    OpenZfsVolumeConfiguration {
        volume_path parent_volume_id storage_capacity_reservation_gib storage_capacity_quota_gib record_size_kib
        data_compression_type nfs_exports user_and_group_quotas copy_tags_to_snapshots read_only
    }
    OntapVolumeConfiguration {
        storage_virtual_machine_root
        storage_virtual_machine_id ontap_volume_type volume_style junction_path security_style size_in_megabytes
        size_in_bytes storage_efficiency_enabled tiering_policy snapshot_policy copy_tags_to_backups
    }

    StorageVirtualMachine {
        storage_virtual_machine_id file_system_id resource_arn lifecycle lifecycle_transition_reason name endpoints
        active_directory_configuration
    }
    SvmActiveDirectoryConfiguration { net_bios_name self_managed_active_directory_configuration }
    SvmEndpoints { nfs management }
    SvmEndpoint { dns_name }

    DataRepositoryAssociation {
        association_id file_system_id resource_arn lifecycle failure_details tags file_system_path data_repository_path
        batch_import_meta_data_on_create imported_file_chunk_size s3
    }
    DataRepositoryFailureDetails { message }

    Backup { backup_id resource_arn lifecycle failure_details tags file_system volume }
    BackupFailureDetails { message }
}
