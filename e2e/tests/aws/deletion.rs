//! Data is retained by default, is backed up wherever AWS can, and outlives the pods that mount it.

use super::*;

#[test]
fn a_file_system_is_retained_by_default_and_comes_back_with_its_resource() {
    let aws = Storage::new();
    let resource = aws.provision("data", lustre(json!({"volumeClaim": {}})));
    let (id, volume) = (aws.id(&resource), Handle::of(&aws.volume_of("data")));
    assert_none(aws.writes_during(|| {
        aws.remove(&resource);
        aws.gone(&volume);
        becomes(|| aws.events(&resource, "Retained").len(), 1);
        assert_eq!(aws.id(&aws.provision("data", lustre(json!({"volumeClaim": {}})))), id);
    }));
}

#[test]
fn each_type_is_deleted_with_its_own_block_and_a_final_backup_where_there_can_be_one() {
    let aws = Storage::new();
    let linked =
        json!({"deploymentType": "PERSISTENT_1", "perUnitStorageThroughput": 50, "importPath": "s3://data/in"});
    let cases = [
        (lustre(json!({})), Some("LustreConfiguration"), 1),
        (openzfs(json!({})), Some("OpenZFSConfiguration"), 1),
        (windows(json!({})), Some("WindowsConfiguration"), 1),
        (windows(json!({"skipFinalBackup": true})), Some("WindowsConfiguration"), 0),
        (scratch(json!({})), None, 0),
        (lustre(json!({"lustreConfiguration": linked})), None, 0),
        (ontap(json!({})), None, 0),
    ];
    for (spec, block, backups) in cases {
        let before = aws.fsx.backups().len();
        aws.remove(&aws.provision("data", doomed(spec)));
        let request = merged(&aws.requests("DeleteFileSystem").pop().unwrap(), &json!({"FileSystemId": null}));
        assert_eq!(request.as_object().unwrap().keys().collect::<Vec<_>>(), Vec::from_iter(block));
        assert_eq!(aws.fsx.backups().len() - before, backups, "{request}");
    }
    assert!(aws.fsx.backups().iter().all(|backup| backup["Tags"].to_string().contains("/data")));
    assert_none(aws.fsx.file_systems());
    assert_none(aws.fsx.calls().into_iter().filter(|call| call.is_write() && call.error.is_some()).collect());
}

#[test]
fn the_observed_type_decides_and_what_cannot_be_backed_up_is_deleted_without() {
    let aws = Storage::new();
    let mistyped = aws.provision("mistyped", doomed(openzfs(json!({}))));
    aws.expect(&aws.file_system("mistyped", doomed(windows(json!({})))), "Immutable", &[]);
    aws.remove(&mistyped);
    assert_eq!(aws.fsx.backups().len(), 1);

    let linked = aws.provision("linked", doomed(lustre(json!({}))));
    let link = json!({"FileSystemId": aws.id(&linked), "FileSystemPath": "/in", "DataRepositoryPath": "s3://data/in"});
    aws.fsx.call("CreateDataRepositoryAssociation", link).unwrap();
    aws.remove(&linked);

    aws.fsx.fail_next_creation("The directory cannot be reached.");
    let failed = aws.file_system("failed", doomed(windows(json!({}))));
    aws.expect(&failed, "ProviderError", &["FAILED"]);
    aws.remove(&failed);

    aws.fsx.set_instant(false);
    let creating = aws.file_system("creating", doomed(windows(json!({}))));
    let id = aws.id(&creating);
    aws.delete(&creating);
    aws.expect(&creating, "Deleting", &[&id]);
    aws.fsx.settle();
    aws.gone(&creating);
    assert_eq!((aws.fsx.file_systems().len(), aws.fsx.backups().len()), (0, 1));
    assert_none(aws.requests("UpdateFileSystem"));
}

#[test]
fn data_is_not_deleted_while_a_pod_mounts_it() {
    let aws = Storage::new();
    let resource = aws.provision("data", doomed(lustre(json!({"volumeClaim": {}}))));
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let spec = json!({"nodeName": "node", "terminationGracePeriodSeconds": 0, "volumes": volumes, "containers": [{"name": "a", "image": "a"}]});
    let pod = eventually(|| aws.kube.apply(&Handle::new("Pod", &aws.ns, "reader").manifest(json!({"spec": spec}))));
    aws.delete(&resource);
    aws.expect(&resource, "WaitingForDependents", &["PersistentVolumeClaim", "Stop the pods"]);
    aws.poke(&resource);
    assert_eq!(aws.fsx.file_systems().len(), 1);
    aws.delete(&pod);
    aws.gone(&resource);
    assert_none(aws.fsx.file_systems());
}

#[test]
fn volumes_block_a_deletion_by_name_and_only_those_that_no_resource_retained_can_be_cascaded() {
    let aws = Storage::new();
    let resource = aws.provision("zfs", doomed(openzfs(json!({}))));
    let volume = aws.provide("FSXVolume", "kept", json!({"fileSystemRef": named("zfs")}));
    let id = aws.id(&volume);
    aws.delete(&resource);
    aws.expect(&resource, "WaitingForDependents", &["FSXVolume", "/kept"]);
    aws.remove(&volume);
    aws.expect(&resource, "ProviderError", &[&id, "Retain"]);
    aws.edit(&resource, json!({"deleteChildVolumesAndSnapshots": true}));
    aws.expect(&resource, "ProviderError", &[&id]);
    let volume = aws.fsx.volumes().into_iter().find(|volume| volume["VolumeId"] == id).unwrap();
    let unmark = json!({"ResourceARN": volume["ResourceARN"], "TagKeys": ["fairlead.dev/owner"]});
    aws.fsx.call("UntagResource", unmark).unwrap();
    aws.restart();
    aws.gone(&resource);
    assert_eq!((aws.fsx.volumes().len(), aws.fsx.backups().len()), (0, 1));
}

#[test]
fn every_order_of_volume_machine_file_system_connection_secret_and_namespace_ends_with_only_a_backup() {
    for order in sample::sample(vec!["vmfcsn", "nscfmv", "fnvsmc", "csmnvf"], 2, &mut sample::dice()) {
        let aws = Storage::new();
        let secret =
            aws.kube.put_secret(&aws.ns, "aws", &[("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "b")]).unwrap();
        aws.reconnect(json!({"credentialsSecretRef": {"namespace": aws.ns, "name": "aws"}}));
        let file_system = aws.file_system("netapp", doomed(ontap(json!({}))));
        let machine = aws.declare("FSXStorageVirtualMachine", "svm", doomed(json!({"fileSystemRef": named("netapp")})));
        let spec = json!({"storageVirtualMachineRef": named("svm"), "ontapConfiguration": {"sizeInMegabytes": 100}, "volumeClaim": {}});
        let (volume, namespace) =
            (aws.provide("FSXVolume", "data", doomed(spec)), Handle::new("Namespace", "", &aws.ns));
        let persistent = Handle::of(&aws.volume_of("data"));
        let all = [
            ('v', &volume),
            ('m', &machine),
            ('f', &file_system),
            ('c', &aws.connection),
            ('s', &secret),
            ('n', &namespace),
        ];
        for letter in order.chars() {
            aws.delete(all.iter().find(|entry| entry.0 == letter).unwrap().1);
        }
        for object in all.map(|entry| entry.1).into_iter().chain([&persistent]) {
            aws.gone(object);
        }
        assert_eq!((aws.everything().len(), aws.fsx.backups().len()), (1, 1), "{order}");
    }
}

#[test]
fn a_link_that_is_being_deleted_does_not_cost_the_final_backup() {
    let aws = Storage::new();
    let resource = aws.provision("data", doomed(lustre(json!({}))));
    let link =
        json!({"FileSystemId": aws.id(&resource), "FileSystemPath": "/in", "DataRepositoryPath": "s3://data/in"});
    let id = aws.fsx.call("CreateDataRepositoryAssociation", link).unwrap()["Association"]["AssociationId"].take();
    aws.fsx.set_instant(false);
    aws.fsx
        .call("DeleteDataRepositoryAssociation", json!({"AssociationId": id, "DeleteDataInFileSystem": false}))
        .unwrap();
    aws.delete(&resource);
    aws.expect(&resource, "WaitingForDependents", &[id.as_str().unwrap()]);
    aws.fsx.set_instant(true);
    aws.gone(&resource);
    assert_eq!(aws.fsx.backups().len(), 1);
}
