//! Volumes, storage virtual machines, associations and backups.

use super::*;

#[test]
fn children_wait_for_their_parents_in_any_order_and_make_no_call_that_aws_refuses() {
    let aws = Storage::new();
    aws.fsx.set_instant(false);
    let inner = aws.declare("FSXVolume", "inner", json!({"parentVolumeRef": named("outer")}));
    aws.expect(&inner, "WaitingForReference", &["spec.parentVolumeRef", "does not exist"]);
    let outer = aws.declare("FSXVolume", "outer", json!({"fileSystemRef": named("zfs")}));
    let backup = aws.declare("FSXBackup", "first", json!({"fileSystemRef": named("zfs")}));
    aws.file_system("zfs", openzfs(json!({})));
    aws.expect(&outer, "WaitingForReference", &["CREATING"]);
    for resource in [&inner, &backup] {
        aws.converge(resource);
    }
    assert_eq!(aws.secret("inner-volume")["path"], "/fsx/outer/inner");
    aws.assert_quiet(&[&inner, &outer, &backup]);
}

#[test]
fn a_child_cannot_be_repointed_nor_put_into_the_wrong_type() {
    let aws = Storage::new();
    aws.provision_parents();
    aws.provision("other", ontap(json!({})));
    let svm = aws.provide("FSXStorageVirtualMachine", "svm", json!({"fileSystemRef": named("netapp")}));
    let [outer, _] =
        ["outer", "other"].map(|name| aws.provide("FSXVolume", name, json!({"fileSystemRef": named("zfs")})));
    let spec = json!({"fileSystemRef": named("lustre"), "fileSystemPath": "/in", "dataRepositoryPath": "s3://data/in"});
    let link = aws.provide("FSXDataRepositoryAssociation", "link", spec);
    let backup = aws.provide("FSXBackup", "backup", json!({"fileSystemRef": named("zfs")}));
    let spec = json!({"storageVirtualMachineRef": named("svm"), "ontapConfiguration": {"sizeInMegabytes": 100}});
    let nfs = aws.provide("FSXVolume", "nfs", spec);
    let both_sizes = json!({"volumeId": aws.id(&nfs), "ontapConfiguration": {"sizeInBytes": 1 << 30}});
    let cases = [
        (&nfs, json!({"name": "other"}), "Immutable", "spec.name"),
        (&nfs, both_sizes, "InvalidSpec", "sizeInBytes"),
        (&svm, json!({"name": "other"}), "Immutable", "spec.name"),
        (&svm, json!({"name": null, "rootVolumeSecurityStyle": "NTFS"}), "Immutable", "spec.rootVolumeSecurityStyle"),
        (&svm, json!({"fileSystemRef": named("other")}), "Immutable", "spec.fileSystemRef"),
        (&svm, json!({"fileSystemRef": named("zfs")}), "InvalidSpec", "must be ONTAP"),
        (&outer, json!({"fileSystemRef": null, "parentVolumeRef": named("other")}), "Immutable", "parentVolumeId"),
        (&outer, json!({"fileSystemRef": named("zfs")}), "InvalidSpec", "exactly one"),
        (&link, json!({"dataRepositoryPath": "s3://data/out"}), "Immutable", "spec.dataRepositoryPath"),
        (&backup, json!({"fileSystemRef": named("lustre")}), "Immutable", "spec.fileSystemRef"),
    ];
    assert_none(aws.writes_during(|| {
        for (resource, edit, reason, words) in cases {
            aws.edit(resource, edit);
            aws.expect(resource, reason, &[words]);
        }
    }));
}

#[test]
fn a_backup_outlives_its_source_restores_it_and_is_not_needed_afterwards() {
    let aws = Storage::for_tenant(json!({}));
    let source = aws.provision("data", openzfs(json!({"deletionPolicy": "Delete", "skipFinalBackup": true})));
    let spec = json!({"fileSystemRef": named("data"), "deletionPolicy": "Delete", "tags": {"why": "upgrade"}});
    let backup = aws.provide("FSXBackup", "monday", spec);
    aws.remove(&source);
    aws.assert_quiet(&[&backup]);

    let wrong = aws.file_system("data", json!({"fileSystemType": "LUSTRE", "backupRef": named("monday")}));
    aws.expect(&wrong, "InvalidSpec", &["spec.backupRef", "which is OPENZFS"]);
    let restored =
        aws.provision("data", json!({"fileSystemType": "OPENZFS", "backupRef": named("monday"), "volumeClaim": {}}));
    assert_eq!(aws.requests("CreateFileSystemFromBackup")[0]["BackupId"], aws.id(&backup));
    aws.ready(&backup);
    aws.remove(&backup);
    aws.assert_quiet(&[&restored]);
    assert_eq!((aws.fsx.backups().len(), aws.requests("CreateBackup").len()), (0, 1));
}

#[test]
fn a_vanished_association_is_made_again_but_a_volume_a_machine_or_a_backup_is_lost() {
    let aws = Storage::new();
    aws.file_system("lustre", lustre(json!({})));
    aws.file_system("netapp", ontap(json!({})));
    let spec = json!({"fileSystemRef": named("lustre"), "fileSystemPath": "/in", "dataRepositoryPath": "s3://data/in"});
    let link = aws.provide("FSXDataRepositoryAssociation", "link", spec);
    let svm = aws.provide("FSXStorageVirtualMachine", "svm", json!({"fileSystemRef": named("netapp")}));
    let spec = json!({"storageVirtualMachineRef": named("svm"), "ontapConfiguration": {"sizeInBytes": 1 << 30}});
    let volume = aws.provide("FSXVolume", "data", spec);
    let backup = aws.provide("FSXBackup", "backup", json!({"volumeRef": named("data")}));

    let first = aws.id(&link);
    let writes = aws.writes_during(|| {
        for resource in [&backup, &volume, &svm] {
            aws.fsx.vanish(&aws.id(resource));
            aws.expect(resource, "Lost", &[]);
        }
        aws.fsx.vanish(&first);
        becomes(|| aws.id(&link) != first, true);
        aws.ready(&link);
        aws.remove(&link);
    });
    assert_eq!(writes, ["CreateDataRepositoryAssociation", "DeleteDataRepositoryAssociation"]);
    assert_eq!(aws.requests("DeleteDataRepositoryAssociation")[0]["DeleteDataInFileSystem"], false);
}

#[test]
fn no_child_is_made_twice_when_the_reply_is_lost_and_the_listing_lags() {
    let aws = Storage::new();
    aws.provision_parents();
    aws.fsx.advance(Duration::from_hours(1));
    aws.fsx.set_token_lifetime(Duration::ZERO);
    aws.fsx.set_listing_lag(Duration::from_secs(110));
    aws.relay.intercept(|call| call.is_write().then_some(Fault::DropReply));
    let link = json!({"fileSystemRef": named("lustre"), "fileSystemPath": "/in", "dataRepositoryPath": "s3://data/in"});
    let writes = aws.writes_during(|| {
        let children = [
            aws.declare("FSXVolume", "a", json!({"fileSystemRef": named("zfs")})),
            aws.declare("FSXBackup", "a", json!({"fileSystemRef": named("zfs")})),
            aws.declare("FSXStorageVirtualMachine", "a", json!({"fileSystemRef": named("netapp")})),
            aws.declare("FSXDataRepositoryAssociation", "a", link),
        ];
        for child in &children {
            aws.expect(child, "Creating", &["no answer"]);
        }
        aws.restart();
        aws.await_passes(&children.each_ref());
        for child in &children {
            aws.converge(child);
        }
    });
    assert_eq!(writes.len(), 4, "{writes:?}");
}

#[test]
fn a_replica_volume_is_deleted_without_a_backup() {
    let aws = Storage::new();
    aws.file_system("netapp", ontap(json!({})));
    aws.declare("FSXStorageVirtualMachine", "svm", json!({"fileSystemRef": named("netapp")}));
    let settings = json!({"sizeInMegabytes": 100, "ontapVolumeType": "DP"});
    let spec =
        json!({"storageVirtualMachineRef": named("svm"), "ontapConfiguration": settings, "deletionPolicy": "Delete"});
    aws.remove(&aws.provide("FSXVolume", "replica", spec));
    assert_eq!((aws.fsx.volumes().len(), aws.fsx.backups().len()), (1, 0));
}
