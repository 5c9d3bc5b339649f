//! Updating file systems.

use std::time::{SystemTime, UNIX_EPOCH};

use fsx_simulator::{COOL_DOWN, OPTIMISATION, UPDATE};
use serde_json::{Value, json};

use crate::fixtures::{Administer, lustre, ontap, openzfs, start, windows, with};

fn grow(id: &str, capacity: u32) -> Value {
    json!({"FileSystemId": id, "StorageCapacity": capacity})
}

fn set(id: &str, block: &str, settings: Value) -> Value {
    with(json!({"FileSystemId": id}), Value::from_iter([(block, settings)]))
}

#[test]
fn growth_shows_as_an_action_while_the_capacity_is_stale() {
    let fsx = start();
    let id = fsx.make("CreateFileSystem", openzfs());
    fsx.refuses("UpdateFileSystem", grow(&id, 109), "10 percent");
    fsx.call("UpdateFileSystem", grow(&id, 110)).unwrap();
    assert_eq!(fsx.only_file_system()["AdministrativeActions"][0]["TargetFileSystemValues"]["StorageCapacity"], 110);
    fsx.refuses("UpdateFileSystem", grow(&id, 200), "in progress");
    fsx.refuses("UpdateFileSystem", set(&id, "OpenZFSConfiguration", json!({"ThroughputCapacity": 128})), "Storage");

    for (status, capacity, wait) in
        [("PENDING", 100, UPDATE), ("UPDATED_OPTIMIZING", 110, OPTIMISATION), ("COMPLETED", 110, UPDATE)]
    {
        let seen = fsx.only_file_system();
        assert_eq!(seen["AdministrativeActions"][0]["Status"], status);
        assert_eq!(seen["StorageCapacity"], capacity);
        assert_eq!(seen["OpenZFSConfiguration"]["DiskIopsConfiguration"]["Iops"], capacity * 3);
        fsx.advance(wait);
    }
}

#[test]
fn only_the_clock_ends_a_cool_down_and_the_request_then_looks_old() {
    let fsx = start();
    fsx.set_instant(true);
    let id = fsx.make("CreateFileSystem", ontap());
    assert_eq!(fsx.call("UpdateFileSystem", grow(&id, 2048)).unwrap()["FileSystem"]["StorageCapacity"], 1024);
    assert_eq!(fsx.only_file_system()["StorageCapacity"], 2048);
    fsx.refuses("UpdateFileSystem", grow(&id, 4096), "6 hours");

    fsx.advance(COOL_DOWN);
    let requested = fsx.only_file_system()["AdministrativeActions"][0]["RequestTime"].as_f64().unwrap();
    let age = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64() - requested;
    assert!((0.0..60.0).contains(&(age - COOL_DOWN.as_secs_f64())), "{age}");
    fsx.call("UpdateFileSystem", grow(&id, 4096)).unwrap();
}

#[test]
fn a_failed_update_leaves_the_old_value_and_no_cool_down() {
    let fsx = start();
    let id = fsx.make("CreateFileSystem", lustre());
    fsx.fail_next_update("no capacity");
    fsx.make("UpdateFileSystem", grow(&id, 2400));
    let seen = fsx.only_file_system();
    assert_eq!(seen["StorageCapacity"], 1200);
    assert_eq!(seen["AdministrativeActions"][0]["Status"], "FAILED");
    assert_eq!(seen["AdministrativeActions"][0]["FailureDetails"]["Message"], "no capacity");
    fsx.call("UpdateFileSystem", grow(&id, 2400)).unwrap();
}

#[test]
fn lustre_takes_metadata_iops_before_capacity() {
    let fsx = start();
    let metadata = |iops| json!({"MetadataConfiguration": {"Mode": "USER_PROVISIONED", "Iops": iops}});
    let id = fsx.make("CreateFileSystem", with(lustre(), json!({"LustreConfiguration": metadata(1500)})));
    let raise = set(&id, "LustreConfiguration", metadata(3000));
    fsx.refuses("UpdateFileSystem", with(grow(&id, 2400), raise.clone()), "Iops first");
    fsx.refuses("UpdateFileSystem", grow(&id, 2400), "at least 3000");
    fsx.make("UpdateFileSystem", raise);
    fsx.make("UpdateFileSystem", grow(&id, 2400));
}

#[test]
fn windows_takes_throughput_before_capacity_and_auditing() {
    let fsx = start();
    let id = fsx.make("CreateFileSystem", windows());
    let faster = set(&id, "WindowsConfiguration", json!({"ThroughputCapacity": 32}));
    let levels = json!({"FileAccessAuditLogLevel": "FAILURE_ONLY", "FileShareAccessAuditLogLevel": "DISABLED"});
    let audit = set(&id, "WindowsConfiguration", json!({"AuditLogConfiguration": levels}));
    fsx.refuses("UpdateFileSystem", with(faster.clone(), grow(&id, 200)), "at least 16");
    fsx.refuses("UpdateFileSystem", with(faster.clone(), audit.clone()), "ThroughputCapacity first");
    fsx.make("UpdateFileSystem", faster);
    fsx.call("UpdateFileSystem", with(audit, grow(&id, 200))).unwrap();
    fsx.advance(COOL_DOWN);
    fsx.refuses("UpdateFileSystem", grow(&id, 400), "optimization");
}

#[test]
fn automatic_iops_cannot_be_sent_back() {
    let fsx = start();
    let id = fsx.make("CreateFileSystem", ontap());
    let echo = json!({"DiskIopsConfiguration": fsx.only_file_system()["OntapConfiguration"]["DiskIopsConfiguration"]});
    fsx.refuses("UpdateFileSystem", set(&id, "OntapConfiguration", echo), "AUTOMATIC");
}

#[test]
fn a_retention_of_zero_erases_the_automatic_backups_of_ontap_at_once() {
    let fsx = start();
    let id = fsx.make("CreateFileSystem", ontap());
    fsx.plant(json!({"BackupId": "backup-0123abcd", "Type": "AUTOMATIC", "Volume": {"FileSystemId": id}}));
    fsx.call("UpdateFileSystem", set(&id, "OntapConfiguration", json!({"AutomaticBackupRetentionDays": 0}))).unwrap();
    assert!(fsx.only_file_system()["OntapConfiguration"]["AutomaticBackupRetentionDays"].is_null());
    assert!(fsx.backups().is_empty());
}

#[test]
fn a_new_directory_password_repairs_a_misconfigured_file_system() {
    let fsx = start();
    let id = fsx.make("CreateFileSystem", windows());
    fsx.set_lifecycle(&id, "MISCONFIGURED", "wrong password");
    let password = json!({"SelfManagedActiveDirectoryConfiguration": {"Password": "second-secret"}});
    fsx.make("UpdateFileSystem", set(&id, "WindowsConfiguration", password));
    let seen = fsx.only_file_system();
    assert_eq!(seen["Lifecycle"], "AVAILABLE");
    assert!(seen["FailureDetails"].is_null() && !seen.to_string().contains("secret"));
    assert_eq!(fsx.password(&id).unwrap(), "second-secret");
}

#[test]
fn aliases_come_back_in_lower_case_and_go_again() {
    let fsx = start();
    fsx.set_instant(true);
    let request = json!({"FileSystemId": fsx.make("CreateFileSystem", windows()), "Aliases": ["Files.Corp.Test"]});
    let aliases = || fsx.only_file_system()["WindowsConfiguration"]["Aliases"].clone();
    fsx.call("AssociateFileSystemAliases", request.clone()).unwrap();
    assert_eq!(aliases(), json!([{"Name": "files.corp.test", "Lifecycle": "AVAILABLE"}]));
    fsx.call("DisassociateFileSystemAliases", request).unwrap();
    assert_eq!(aliases(), json!([]));
}
