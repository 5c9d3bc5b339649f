//! `plan`, `import fsx` and `status --orphans`, against the simulator.

use super::*;
use crate::support::promise::{Subject, hold_plans_against_steps};

/// Something of every kind, with a parent before each child.
fn estate() -> Vec<Value> {
    let ontap_volume = json!({"sizeInBytes": 1_073_741_824, "junctionPath": "/data"});
    vec![
        manifest("FSXFileSystem", "zfs", openzfs(json!({"tags": {"Name": "Home directories"}}))),
        manifest("FSXFileSystem", "netapp", ontap(json!({}))),
        manifest("FSXFileSystem", "lustre", lustre(json!({"volumeClaim": {}}))),
        manifest("FSXFileSystem", "windows", windows(json!({}))),
        manifest("FSXVolume", "home", json!({"fileSystemRef": named("zfs")})),
        manifest("FSXVolume", "ada", json!({"parentVolumeRef": named("home")})),
        manifest("FSXStorageVirtualMachine", "machine", json!({"fileSystemRef": named("netapp")})),
        manifest(
            "FSXVolume",
            "data",
            json!({"storageVirtualMachineRef": named("machine"), "ontapConfiguration": ontap_volume}),
        ),
        manifest(
            "FSXDataRepositoryAssociation",
            "link",
            json!({
                "fileSystemRef": named("lustre"), "fileSystemPath": "/in", "dataRepositoryPath": "s3://bucket/in", "deletionPolicy": "Retain",
            }),
        ),
        manifest("FSXBackup", "copy", json!({"fileSystemRef": named("zfs")})),
    ]
}

#[test]
fn storage_is_planned_before_its_parents_exist_and_imported_once_it_is_orphaned() {
    let (aws, files) = (Storage::new(), yaml(&estate()));
    fairlead("validate -f -", &files).ends(0, &["0 errors"]);
    aws.fairlead("plan -f -", &files).ends(2, &["10 to create", "create PersistentVolumeClaim"]);
    assert_none(aws.relay.writes());
    let resources = aws.apply_all(&files);
    aws.fairlead("plan -f -", &files).ends(0, &[]);
    let shrunk = yaml(&[manifest("FSXFileSystem", "zfs", openzfs(json!({"storageCapacity": 64})))]);
    aws.fairlead("plan -f -", &shrunk).ends(1, &["will be refused", "spec.storageCapacity"]);

    for resource in resources.iter().rev() {
        aws.remove(resource);
    }
    let twin = aws.apply(&Handle::new("AWSConnection", "", "twin"), aws.get(&aws.connection)["spec"].take());
    aws.ready(&twin);
    aws.fairlead("status --orphans", "").ends(0, &["10 orphans", "on AWSConnection default and AWSConnection twin"]);
    let imported = fairlead(&format!("import fsx --region eu-west-1 --endpoint-url {}", aws.relay.url), "");
    let imported = imported.ends(0, &["Imported 10 resources", "name: home-directories"]);
    assert!(!imported.said("would be refused"), "{}", imported.err);
    assert_eq!(aws.fairlead("import fsx", "").out.replace(&format!("  namespace: {}\n", aws.ns), ""), imported.out);

    let writes = aws.writes_during(|| drop(aws.apply_all(&imported.out)));
    assert!(writes.iter().all(|write| write.contains("TagResource")), "{writes:#?}");
    aws.fairlead("status --orphans", "").ends(0, &["no orphans"]);
}

#[test]
fn over_random_edits_the_operator_takes_the_steps_that_were_planned() {
    let aws = Storage::new();
    let tags = json!([null, {"team": "a"}, {"team": "b", "cost": "1"}]);
    let settings =
        |key: &str, value: Value| json!({"deploymentType": "SINGLE_AZ_1", "throughputCapacity": 64, key: value});
    let subjects = [
        Subject {
            kind: "FSXFileSystem",
            name: "zfs",
            spec: openzfs(json!({})),
            choices: json!({"tags": tags, "openZFSConfiguration": [
                settings("automaticBackupRetentionDays", json!(3)), settings("automaticBackupRetentionDays", json!(9)), settings("copyTagsToBackups", json!(true)),
            ]}),
            is_leaf: false,
        },
        Subject {
            kind: "FSXVolume",
            name: "home",
            spec: json!({"fileSystemRef": named("zfs"), "deletionPolicy": "Delete"}),
            choices: json!({"tags": tags, "openZFSConfiguration": [null, {"dataCompressionType": "LZ4"}, {"readOnly": true}]}),
            is_leaf: true,
        },
    ];
    hold_plans_against_steps(&aws, &subjects, 1, 12);
}

#[test]
fn a_plan_says_that_either_of_two_rivals_for_a_quota_may_be_refused() {
    let aws = Storage::for_tenant(json!({"maxStorageGiB": 1200}));
    let rivals = ["one", "two"].map(|name| manifest("FSXFileSystem", name, lustre(json!({}))));
    aws.fairlead("plan -f -", &yaml(&rivals)).ends(1, &["1 to create, 1 refused", "another of them may be the one"]);
}
