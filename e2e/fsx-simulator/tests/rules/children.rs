//! Volumes, storage virtual machines and data repository associations.

use serde_json::{Value, json};

use crate::fixtures::{Administer, lustre, ontap, openzfs, start, with};

fn openzfs_volume(name: &str, parent: &Value) -> Value {
    json!({"VolumeType": "OPENZFS", "Name": name, "OpenZFSConfiguration": {"ParentVolumeId": parent}})
}

#[test]
fn openzfs_volumes_nest_move_with_their_parent_and_block_deletion() {
    let fsx = start();
    let id = fsx.make("CreateFileSystem", openzfs());
    let outer = fsx.make("CreateVolume", openzfs_volume("outer", &fsx.volumes()[0]["VolumeId"]));
    fsx.make("CreateVolume", openzfs_volume("inner", &json!(outer)));
    let reply = fsx.call("UpdateVolume", json!({"VolumeId": outer, "Name": "renamed"})).unwrap();
    assert_eq!(reply["Volume"]["Name"], "outer");
    fsx.settle();
    assert_eq!(fsx.volumes()[2]["OpenZFSConfiguration"]["VolumePath"], "/fsx/renamed/inner");

    fsx.refuses("DeleteVolume", json!({"VolumeId": outer}), "child volumes");
    fsx.refuses("DeleteFileSystem", json!({"FileSystemId": id}), "child volumes");
    let cascade = json!({"Options": ["DELETE_CHILD_VOLUMES_AND_SNAPSHOTS"]});
    fsx.call("DeleteFileSystem", json!({"FileSystemId": id, "OpenZFSConfiguration": cascade})).unwrap();
    fsx.settle();
    assert!(fsx.volumes().is_empty());
}

#[test]
fn an_openzfs_volume_is_described_without_tags_and_with_other_quotas() {
    let fsx = start();
    fsx.make("CreateFileSystem", openzfs());
    let quota = |kind, id, size| json!({"Type": kind, "Id": id, "StorageCapacityQuotaGiB": size});
    let extras = json!({
        "Tags": [{"Key": "team", "Value": "a"}],
        "OpenZFSConfiguration": {"UserAndGroupQuotas": [quota("USER", 1, 5), quota("USER", 2, 5)]},
    });
    let reply = fsx.call("CreateVolume", with(openzfs_volume("data", &fsx.volumes()[0]["VolumeId"]), extras)).unwrap();
    let id = &reply["Volume"]["VolumeId"];
    fsx.refuses("UpdateVolume", json!({"VolumeId": id, "Name": "early"}), "CREATING");

    let volume = &fsx.call("DescribeVolumes", json!({"VolumeIds": [id]})).unwrap()["Volumes"][0];
    assert!(volume["Tags"].is_null());
    let rewritten = json!([quota("USER", 2, 5), quota("USER", 1, 5), quota("USER", 0, 0), quota("GROUP", 0, 0)]);
    assert_eq!(volume["OpenZFSConfiguration"]["UserAndGroupQuotas"], rewritten);
}

#[test]
fn ontap_is_deleted_from_the_inside_out() {
    let fsx = start();
    fsx.set_instant(true);
    let file_system = json!({"FileSystemId": fsx.make("CreateFileSystem", ontap())});
    let svm_id = fsx.make("CreateStorageVirtualMachine", with(file_system.clone(), json!({"Name": "my-svm"})));
    let svm = json!({"StorageVirtualMachineId": svm_id});
    let settings = json!({"JunctionPath": "/data", "SizeInMegabytes": 100, "StorageEfficiencyEnabled": true});
    let request = json!({"VolumeType": "ONTAP", "Name": "data", "OntapConfiguration": with(svm.clone(), settings)});
    let volume = fsx.make("CreateVolume", request);

    let filter = |id| json!({"Filters": [{"Name": "storage-virtual-machine-id", "Values": [id]}]});
    assert_eq!(fsx.call("DescribeVolumes", filter("svm-other")).unwrap()["Volumes"], json!([]));
    let listed = &fsx.call("DescribeVolumes", filter(&svm_id)).unwrap()["Volumes"];
    assert_eq!([&listed[0]["Name"], &listed[1]["Lifecycle"]], ["my_svm_root", "CREATED"]);

    fsx.refuses("CreateBackup", file_system.clone(), "by volume");
    fsx.refuses("DeleteFileSystem", file_system.clone(), &svm_id);
    fsx.refuses("DeleteStorageVirtualMachine", svm.clone(), &volume);
    fsx.call("DeleteVolume", json!({"VolumeId": volume})).unwrap();
    fsx.call("DeleteStorageVirtualMachine", svm).unwrap();
    fsx.call("DeleteFileSystem", file_system).unwrap();
    assert!(fsx.file_systems().is_empty() && fsx.volumes().is_empty());
    assert_eq!(fsx.backups()[0]["Volume"]["VolumeId"], volume);
}

#[test]
fn associations_are_few_do_not_overlap_and_rule_out_backups() {
    const CREATE: &str = "CreateDataRepositoryAssociation";
    let fsx = start();
    let id = fsx.make("CreateFileSystem", lustre());
    let link =
        |path: &str| json!({"FileSystemId": id, "FileSystemPath": path, "DataRepositoryPath": format!("s3://b{path}")});
    let first = fsx.make(CREATE, link("/a"));
    assert_eq!(fsx.associations()[0]["DataRepositoryPath"], "s3://b/a/");
    fsx.refuses(CREATE, link("/a/b"), "overlaps");
    for number in 2..=8 {
        fsx.make(CREATE, link(&format!("/a{number}")));
    }
    fsx.refuses(CREATE, link("/z"), "ServiceLimitExceeded");
    fsx.refuses("CreateBackup", json!({"FileSystemId": id}), "linked to S3");
    fsx.refuses("DeleteDataRepositoryAssociation", json!({"AssociationId": first}), "DeleteDataInFileSystem");
    fsx.vanish(&id);
    assert!(fsx.associations().is_empty());
}
