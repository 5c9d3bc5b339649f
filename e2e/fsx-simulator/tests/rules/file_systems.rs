//! Creating, describing, backing up and deleting file systems.

use fsx_simulator::{DELETION, FILE_SYSTEM_CREATION};
use serde_json::json;

use crate::fixtures::{Administer, lustre, ontap, openzfs, scratch, start, windows, with};

#[test]
fn impossible_file_systems_are_refused_and_leave_nothing() {
    let fsx = start();
    for (base, changes, words) in [
        (lustre(), json!({"StorageCapacity": 3600}), "multiple of 2400"),
        (scratch(), json!({"LustreConfiguration": {"PerUnitStorageThroughput": 50}}), "IncompatibleParameterError"),
        (lustre(), json!({"LustreConfiguration": {"WeeklyMaintenanceStartTime": "0:01:00"}}), "Weekly"),
        (openzfs(), json!({"OpenZFSConfiguration": {"DeploymentType": "MULTI_AZ_1"}}), "two subnets"),
        (ontap(), json!({"OntapConfiguration": {"ThroughputCapacityPerHAPair": 128}}), "together"),
        (windows(), json!({"WindowsConfiguration": {"ActiveDirectoryId": "d-0123456789"}}), "either"),
        (lustre(), json!({"Tags": []}), "1 to 50"),
        (lustre(), json!({"Tags": [{"Key": "owner", "Value": "a,b"}]}), "not valid"),
        (lustre(), json!({"Tags": [{"Key": "aws:owner", "Value": ""}]}), "reserved"),
    ] {
        fsx.refuses("CreateFileSystem", with(base, changes), words);
    }
    assert!(fsx.file_systems().is_empty());
}

#[test]
fn describe_hides_and_rewrites_what_was_sent() {
    let fsx = start();
    let group = "arn:aws:logs:eu-west-1:123456789012:log-group:/aws/fsx/mine";
    let logging = json!({"Level": "WARN_ERROR", "Destination": group});
    let extras = json!({
        "SecurityGroupIds": ["sg-0123abcd"],
        "KmsKeyId": "1234",
        "LustreConfiguration": {"LogConfiguration": logging},
    });
    let id = fsx.make("CreateFileSystem", with(lustre(), extras));
    fsx.make("CreateFileSystem", with(scratch(), json!({"LustreConfiguration": {"ImportPath": "s3://bucket"}})));
    let secret = json!({"OntapConfiguration": {"FsxAdminPassword": "first-secret"}});
    let ontap_id = fsx.make("CreateFileSystem", with(ontap(), secret));

    let [logged, linked, ontap] = fsx.file_systems().try_into().unwrap();
    assert!(logged["SecurityGroupIds"].is_null());
    assert_eq!(logged["KmsKeyId"], "arn:aws:kms:eu-west-1:123456789012:key/1234");
    let settings = &logged["LustreConfiguration"];
    assert_eq!(settings["LogConfiguration"]["Destination"], format!("{group}:log-stream:datarepo_{id}"));
    assert!(settings["AutomaticBackupRetentionDays"].is_null());
    assert_eq!(linked["LustreConfiguration"]["DataRepositoryConfiguration"]["ImportPath"], "s3://bucket");
    assert!(ontap["DNSName"].is_null() && !ontap.to_string().contains("first-secret"));
    assert_eq!(ontap["OntapConfiguration"]["DiskIopsConfiguration"], json!({"Mode": "AUTOMATIC", "Iops": 3072}));
    assert_eq!(ontap["OntapConfiguration"]["ThroughputCapacityPerHAPair"], 128);
    assert_eq!(fsx.password(&ontap_id).unwrap(), "first-secret");
}

#[test]
fn a_failed_file_system_is_deleted_only_without_its_final_backup() {
    let fsx = start();
    fsx.fail_next_creation("no route");
    let id = fsx.call("CreateFileSystem", windows()).unwrap()["FileSystem"]["FileSystemId"].clone();
    fsx.refuses("DeleteFileSystem", json!({"FileSystemId": id}), "is in CREATING");
    fsx.advance(FILE_SYSTEM_CREATION);
    assert_eq!(fsx.only_file_system()["FailureDetails"]["Message"], "no route");
    fsx.refuses("DeleteFileSystem", json!({"FileSystemId": id}), "is in FAILED");
    fsx.refuses("DeleteFileSystem", json!({"FileSystemId": id, "OpenZFSConfiguration": {}}), "does not suit");

    fsx.call("DeleteFileSystem", json!({"FileSystemId": id, "WindowsConfiguration": {"SkipFinalBackup": true}}))
        .unwrap();
    assert_eq!(fsx.only_file_system()["Lifecycle"], "DELETING");
    fsx.advance(DELETION);
    fsx.refuses("DescribeFileSystems", json!({"FileSystemIds": [id]}), "FileSystemNotFound");
    assert!(fsx.backups().is_empty());
}

#[test]
fn scratch_refuses_even_an_empty_delete_block() {
    let fsx = start();
    let id = fsx.make("CreateFileSystem", scratch());
    fsx.refuses("DeleteFileSystem", json!({"FileSystemId": id, "LustreConfiguration": {}}), "scratch");
    assert!(fsx.call("DeleteFileSystem", json!({"FileSystemId": id})).unwrap()["LustreResponse"].is_null());
}

#[test]
fn a_final_backup_outlives_automatic_ones_and_can_be_restored() {
    let fsx = start();
    let id = fsx.make("CreateFileSystem", openzfs());
    fsx.plant(json!({"BackupId": "backup-0123abcd", "Type": "AUTOMATIC", "FileSystem": {"FileSystemId": id}}));
    let reply = fsx.call("DeleteFileSystem", json!({"FileSystemId": id})).unwrap();
    let backup = json!({"BackupId": reply["OpenZFSResponse"]["FinalBackupId"]});
    fsx.refuses("DeleteBackup", backup.clone(), "BackupInProgress");
    fsx.settle();
    assert_eq!((fsx.backups().len(), fsx.volumes().len()), (1, 0));

    let restore = with(backup.clone(), json!({"SubnetIds": ["subnet-0123abcd"]}));
    fsx.refuses("CreateFileSystemFromBackup", with(restore.clone(), json!({"StorageCapacity": 64})), "must match");
    fsx.call("CreateFileSystemFromBackup", restore).unwrap();
    assert_eq!(fsx.only_file_system()["StorageCapacity"], 100);
    fsx.refuses("DeleteBackup", backup, "BackupRestoring");
}

#[test]
fn a_planted_description_comes_back_as_it_is_and_takes_tags() {
    let fsx = start();
    let planted = json!({"VolumeId": "fsvol-1", "FileSystemId": "fs-1", "CreationTime": 1.5, "ResourceARN": "arn:v"});
    fsx.plant(with(planted.clone(), json!({"Name": "replaced"})));
    fsx.plant(planted.clone());
    let tags = json!({"Tags": [{"Key": "team", "Value": "a"}]});
    fsx.call("TagResource", with(tags.clone(), json!({"ResourceARN": "arn:v"}))).unwrap();
    assert_eq!(fsx.call("DescribeVolumes", json!({})).unwrap(), json!({"Volumes": [planted]}));
    assert_eq!(fsx.call("ListTagsForResource", json!({"ResourceARN": "arn:v"})).unwrap(), tags);
    fsx.call("UntagResource", json!({"ResourceARN": "arn:v", "TagKeys": ["team"]})).unwrap();
    assert_eq!(fsx.volumes()[0]["Tags"], json!([]));
}
