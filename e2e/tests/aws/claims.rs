//! From one resource to a Secret and a bound claim.

use fairlead_lab::examples;

use super::*;

impl Storage {
    fn claim(&self, name: &str) -> Handle {
        Handle::new("PersistentVolumeClaim", &self.ns, name)
    }

    /// Waits until a claim is bound, and gives its volume.
    #[track_caller]
    pub fn volume_of(&self, claim: &str) -> Value {
        eventually(|| {
            let claim = self.kube.get(&self.claim(claim))?;
            ensure!(claim["status"]["phase"] == "Bound" && claim["metadata"]["deletionTimestamp"].is_null(), "{claim}");
            self.kube.get(&Handle::new("PersistentVolume", "", claim["spec"]["volumeName"].as_str().unwrap()))
        })
    }
}

#[test]
fn the_example_gives_a_tenant_a_bound_claim() {
    let (scene, cloud) = (Scene::new(), Cloud::start(&MOTO).unwrap());
    examples::fsx(&scene.kube, &cloud).unwrap();
    assert_eq!(scene.get(&Handle::new("PersistentVolumeClaim", "training", "datasets"))["status"]["phase"], "Bound");
    assert_eq!(cloud.fsx.file_systems().len(), 1);
}

#[test]
fn nothing_is_published_until_lustre_is_available_and_then_ready_means_bound() {
    let aws = Storage::new();
    aws.fsx.set_instant(false);
    let spec = json!({"volumeClaim": {"name": "data", "mountOptions": ["noatime"]}, "output": {"template": {"AT": "$(dnsName)"}}});
    let resource = aws.file_system("scratch", lustre(spec));
    aws.expect(&resource, "Creating", &[&aws.id(&resource)]);
    assert_eq!(
        (aws.kube.secret(&aws.ns, "scratch-fsx").ok(), aws.kube.find(&aws.claim("data")).unwrap()),
        (None, None)
    );

    aws.fsx.settle();
    aws.ready(&resource);
    assert_eq!(aws.get(&aws.claim("data"))["status"]["phase"], "Bound");
    let (stored, volume) = (aws.stored(&resource), aws.volume_of("data")["spec"].take());
    let (host, name) =
        (stored["DNSName"].as_str().unwrap(), stored["LustreConfiguration"]["MountName"].as_str().unwrap());
    let secret = json!({
        "fileSystemId": stored["FileSystemId"], "resourceArn": stored["ResourceARN"], "dnsName": host, "mountName": name,
        "mountCommand": format!("mount -t lustre -o relatime,flock {host}@tcp:/{name} /mnt/fsx"), "AT": host,
    });
    assert_eq!(json!(aws.secret("scratch-fsx")), secret);
    let attributes = json!({"dnsname": host, "mountname": name});
    assert_eq!(
        volume["csi"],
        json!({"driver": "fsx.csi.aws.com", "volumeHandle": stored["FileSystemId"], "volumeAttributes": attributes})
    );
    let expected = json!({
        "persistentVolumeReclaimPolicy": "Retain", "accessModes": ["ReadWriteMany"], "capacity": {"storage": "1200Gi"},
        "mountOptions": ["flock", "noatime"],
    });
    assert_eq!(merged(&volume, &expected), volume);
    aws.assert_quiet(&[&resource]);
}

#[test]
fn each_type_gets_its_driver_nfs_is_version_4_1_and_no_two_volumes_share_a_handle() {
    let aws = Storage::new();
    let claim = || json!({"volumeClaim": {}});
    let root = aws.file_system("root", openzfs(merged(&claim(), &json!({"storageCapacity": 2048}))));
    let child = aws.declare("FSXVolume", "child", merged(&claim(), &json!({"fileSystemRef": named("root")})));
    let share = aws.file_system("share", windows(json!({"volumeClaim": {"credentialsSecretRef": named("smb")}})));
    aws.file_system("netapp", ontap(json!({})));
    let svm = aws.declare("FSXStorageVirtualMachine", "svm", json!({"fileSystemRef": named("netapp")}));
    let spec = json!({"storageVirtualMachineRef": named("svm"), "ontapConfiguration": {"sizeInMegabytes": 1500}});
    let [one, two] = ["nfs-1", "nfs-2"].map(|name| aws.declare("FSXVolume", name, merged(&claim(), &spec)));

    let volumes = ["root", "child", "share", "nfs-1", "nfs-2"].map(|name| aws.volume_of(name)["spec"].take());
    let (zfs, smb, nfs) = (&aws.stored(&root)["DNSName"], aws.stored(&share)["DNSName"].take(), aws.stored(&svm));
    let expected = [
        ("fsx.openzfs.csi.aws.com", "2Ti", json!({"DNSName": zfs, "ResourceType": "filesystem"})),
        (
            "fsx.openzfs.csi.aws.com",
            "2Ti",
            json!({"DNSName": zfs, "ResourceType": "volume", "VolumePath": "/fsx/child"}),
        ),
        ("smb.csi.k8s.io", "100Gi", json!({"source": format!("//{}/share", smb.as_str().unwrap())})),
        ("nfs.csi.k8s.io", "1500Mi", json!({"server": nfs["Endpoints"]["Nfs"]["DNSName"], "share": "/nfs_1"})),
    ];
    for (volume, (driver, size, attributes)) in volumes.iter().zip(expected) {
        let option = if driver.starts_with("smb") { "noserverino" } else { "nfsvers=4.1" };
        assert_eq!((&volume["csi"]["driver"], &volume["capacity"]["storage"]), (&json!(driver), &json!(size)));
        assert_eq!(volume["csi"]["volumeAttributes"], attributes);
        assert!(volume["mountOptions"].as_array().unwrap().contains(&json!(option)));
    }
    assert_eq!(volumes[2]["csi"]["nodeStageSecretRef"], json!({"namespace": aws.ns, "name": "smb"}));
    let handles: std::collections::BTreeSet<_> =
        volumes.iter().map(|it| it["csi"]["volumeHandle"].to_string()).collect();
    assert_eq!(handles.len(), volumes.len());

    let all = [&root, &child, &share, &one, &two];
    for resource in all {
        aws.ready(resource);
    }
    aws.assert_quiet(&all);
}

#[test]
fn growth_changes_the_volume_but_not_the_request_and_what_is_deleted_binds_again() {
    let aws = Storage::new();
    let resource = aws.provision("data", openzfs(json!({"volumeClaim": {}})));
    let (id, name) = (aws.id(&resource), aws.volume_of("data")["metadata"]["name"].take());
    aws.edit(&resource, json!({"storageCapacity": 200}));
    becomes(|| aws.volume_of("data")["spec"]["capacity"]["storage"].take(), "200Gi");
    assert_eq!(aws.get(&aws.claim("data"))["spec"]["resources"]["requests"]["storage"], "100Gi");

    let volume = Handle::new("PersistentVolume", "", name.as_str().unwrap());
    for doomed in [vec![aws.claim("data")], vec![volume.clone(), aws.claim("data")]] {
        let before = aws.get(&aws.claim("data"))["metadata"]["uid"].take();
        for object in &doomed {
            aws.delete(object);
        }
        becomes(|| aws.volume_of("data")["spec"]["claimRef"]["uid"] != before, true);
        assert_eq!(aws.volume_of("data")["metadata"]["name"], name);
    }
    aws.kube.patch(&volume, &json!({"spec": {"persistentVolumeReclaimPolicy": "Delete"}})).unwrap();
    becomes(|| aws.get(&volume)["spec"]["persistentVolumeReclaimPolicy"].take(), "Retain");

    aws.edit(&resource, json!({"volumeClaim": null}));
    aws.gone(&volume);
    assert_eq!((aws.id(&resource), aws.fsx.file_systems().len()), (id, 1));
}

#[test]
fn a_claim_of_that_name_which_is_somebody_elses_is_never_bound_or_changed() {
    let aws = Storage::new();
    let spec = json!({"accessModes": ["ReadWriteMany"], "storageClassName": "", "resources": {"requests": {"storage": "1Gi"}}});
    let theirs = aws.apply(&aws.claim("data"), spec);
    let resource = aws.file_system("data", lustre(json!({"volumeClaim": {}})));
    aws.expect(&resource, "Conflict", &["PersistentVolumeClaim", "/data"]);
    assert_eq!(aws.get(&theirs)["spec"].get("volumeName"), None);
    aws.edit(&resource, json!({"volumeClaim": {"name": "ours"}}));
    aws.volume_of("ours");
    assert_eq!(aws.fsx.file_systems().len(), 1);
}

#[test]
fn a_change_that_a_volume_cannot_have_waits_for_its_claim_to_be_deleted() {
    let aws = Storage::new();
    let resource = aws.provision("share", windows(json!({"volumeClaim": {"credentialsSecretRef": named("old")}})));
    aws.edit(&resource, json!({"volumeClaim": {"credentialsSecretRef": named("new")}}));
    aws.expect(&resource, "Immutable", &["Delete PersistentVolumeClaim", "no data is lost"]);
    aws.delete(&aws.claim("share"));
    aws.ready(&resource);
    assert_eq!(aws.volume_of("share")["spec"]["csi"]["nodeStageSecretRef"]["name"], "new");
}
