//! Mistakes are named, and change nothing.

use super::*;

#[test]
fn structural_mistakes_are_refused_before_any_call_about_them() {
    let aws = Storage::new();
    aws.reconnect(json!({"driftInterval": "1h"}));
    aws.relay.forget();
    let lustre_with = |settings| lustre(json!({"lustreConfiguration": settings}));
    let zfs_with = |settings| openzfs(json!({"openZFSConfiguration": settings}));
    let cases = [
        (
            lustre(json!({"windowsConfiguration": {"throughputCapacity": 8}})),
            "spec.windowsConfiguration is for WINDOWS",
        ),
        (
            lustre_with(json!({"deploymentType": "SCRATCH_2"})),
            "spec.lustreConfiguration.perUnitStorageThroughput is 125",
        ),
        (lustre_with(json!({"perUnitStorageThroughput": null})), "perUnitStorageThroughput is missing"),
        (zfs_with(json!({"deploymentType": "MULTI_AZ_1"})), "but MULTI_AZ_1 needs two"),
        (openzfs(json!({"subnetIds": [SUBNET, OTHER_SUBNET]})), "only a Multi-AZ type has two"),
        (openzfs(json!({"subnetIds": null})), "spec.subnetIds is missing"),
        (zfs_with(json!({"diskIopsConfiguration": {"mode": "AUTOMATIC", "iops": 300}})), "the mode is AUTOMATIC"),
        (ontap(json!({"ontapConfiguration": {"throughputCapacityPerHAPair": 128}})), "takes its place"),
        (ontap(json!({"volumeClaim": {}})), "Move it to an FSXVolume"),
        (windows(json!({"windowsConfiguration": {"activeDirectoryId": null}})), "activeDirectoryId is missing"),
        (windows(json!({"volumeClaim": {}})), "spec.volumeClaim.credentialsSecretRef is missing"),
        (
            lustre(json!({"storageCapacity": 3000})),
            "is 3000, which this type of file system cannot have. Use the nearest, 2400 or 4800",
        ),
        (lustre(json!({"storageCapacity": 7})), "Use the nearest, 1200."),
        (ontap(json!({"storageCapacity": 100})), "Use the nearest, 1024."),
        (lustre(json!({"storageCapacity": null})), "spec.storageCapacity is missing"),
        (lustre(json!({"tags": {"fairlead.dev/owner": "me"}})), "reserved"),
        (lustre(json!({"tags": {"team": "a,b"}})), r#""team": "a,b""#),
        (lustre(json!({"output": {"template": {"A": "$(issuer)"}}})), "Use one of dnsName"),
    ];
    for (spec, words) in cases {
        aws.expect(&aws.file_system("data", spec), "InvalidSpec", &[words]);
    }
    assert_none(aws.relay.calls());

    let resource = Handle::new("FSXFileSystem", &aws.ns, "data");
    assert!(
        aws.refusal(&resource, lustre_with(json!({"weeklyMaintenanceStartTime": "0:05:00"}))).contains("Sunday is 7")
    );
    assert!(
        aws.refusal(&resource, lustre(json!({"volumeClaim": {"mountOptions": ["a,suid"]}}))).contains("mountOptions")
    );
    aws.reconnect(json!({"driftInterval": "1s"}));
    aws.provision("data", lustre_with(json!({"weeklyMaintenanceStartTime": "7:05:00"})));
}

#[test]
fn unfamiliar_values_go_to_aws_which_accepts_them_or_is_quoted() {
    let aws = Storage::new();
    aws.provision("fast", windows(json!({"windowsConfiguration": {"throughputCapacity": 4608}})));
    let resource = aws.file_system("next", lustre(json!({"lustreConfiguration": {"deploymentType": "PERSISTENT_9"}})));
    aws.expect(
        &resource,
        "InvalidSpec",
        &["AWS answers BadRequest", "PERSISTENT_9", "lustreConfiguration.deploymentType"],
    );
    aws.provision("next", lustre(json!({})));
    assert_eq!(aws.fsx.file_systems().len(), 2);
}

#[test]
fn a_closed_port_is_named_and_retried_until_the_rules_have_arrived() {
    let aws = Storage::new();
    for _ in 0..2 {
        aws.fsx.fail_next(
            "CreateFileSystem",
            "InvalidNetworkSettings",
            "The security group does not permit LNET traffic.",
        );
    }
    let resource = aws.file_system("data", lustre(json!({})));
    aws.ready(&resource);
    let told = aws.events(&resource, "ProviderError").concat();
    assert!(["LNET", "port 988", "spec.securityGroupIds"].iter().all(|words| told.contains(words)), "{told}");
    assert_eq!(aws.fsx.file_systems().len(), 1);
}

#[test]
fn an_edit_that_needs_a_new_file_system_is_refused_and_changes_nothing() {
    let aws = Storage::new();
    aws.ready(&aws.apply(&Handle::new("AWSConnection", "", "other"), connection_spec(&aws, &aws.relay)));
    let spec = lustre(json!({"storageCapacity": 2400, "securityGroupIds": [GROUP], "fileSystemTypeVersion": "2.15"}));
    let resource = aws.provision("data", spec.clone());
    let edits = [
        (json!({"subnetIds": [OTHER_SUBNET], "tags": {"new": "tag"}}), "spec.subnetIds"),
        (json!({"securityGroupIds": ["sg-0fffffff"]}), "spec.securityGroupIds"),
        (json!({"kmsKeyId": "alias/ours"}), "spec.kmsKeyId"),
        (json!({"backupId": "backup-0123456789abcdef0"}), "spec.backupId"),
        (json!({"storageCapacity": 1200}), "spec.storageCapacity"),
        (json!({"fileSystemTypeVersion": "2.12"}), "spec.fileSystemTypeVersion"),
        (json!({"lustreConfiguration": {"deploymentType": "PERSISTENT_1"}}), "deploymentType"),
        (json!({"lustreConfiguration": {"driveCacheType": "READ"}}), "driveCacheType"),
        (json!({"lustreConfiguration": {"metadataConfiguration": {"mode": "AUTOMATIC"}}}), "metadataConfiguration"),
        (json!({"connectionRef": named("other")}), "spec.connectionRef"),
        (json!({"fileSystemId": "fs-0123456789abcdef0"}), "spec.fileSystemId"),
    ];
    assert_none(aws.writes_during(|| {
        for (edit, field) in edits {
            aws.expect(&aws.apply(&resource, merged(&spec, &edit)), "Immutable", &[field]);
        }
        let secret = aws.secret("data-fsx");
        aws.expect(&aws.apply(&resource, ontap(json!({}))), "Immutable", &["spec.fileSystemType"]);
        assert_eq!(aws.secret("data-fsx"), secret);
        aws.provision("data", merged(&spec, &json!({"lustreConfiguration": {"driveCacheType": "NONE"}})));
    }));

    let small = aws.provision("small", openzfs(json!({})));
    aws.edit(&small, json!({"storageCapacity": 105}));
    aws.expect(&small, "InvalidSpec", &["10%", "Use the nearest, 110."]);
}

#[test]
fn a_vanished_file_system_is_lost_whatever_is_wiped_and_its_claim_stays() {
    let aws = Storage::new();
    let resource = aws.provision("data", lustre(json!({"volumeClaim": {}})));
    let id = aws.id(&resource);
    assert_none(aws.writes_during(|| {
        aws.fsx.vanish(&id);
        aws.expect(&resource, "Lost", &[&id, "not replaced"]);
        let memo = aws.get(&resource)["metadata"]["annotations"].take();
        aws.kube.patch(&resource, &json!({"metadata": {"annotations": null}})).unwrap();
        aws.await_passes(&[&resource]);
        aws.kube.patch(&resource, &json!({"metadata": {"annotations": memo}})).unwrap();
        aws.kill();
        aws.wipe_status(&resource);
        aws.start();
        aws.expect(&resource, "Lost", &[&id]);
        aws.volume_of("data");
        aws.remove(&resource);
    }));
    assert_ne!(aws.id(&aws.provision("data", lustre(json!({})))), id);
}

#[test]
fn a_failed_creation_is_shown_and_not_repeated_and_a_missing_id_creates_nothing() {
    let aws = Storage::new();
    aws.fsx.fail_next_creation("The subnet has no free addresses.");
    let failed = aws.file_system("failed", lustre(json!({})));
    aws.expect(&failed, "ProviderError", &["FAILED", "no free addresses", "deletionPolicy: Delete"]);
    let missing = aws.file_system("missing", lustre(json!({"fileSystemId": "fs-0123456789abcdef0", "adopt": true})));
    aws.expect(&missing, "WaitingForReference", &["spec.fileSystemId", "fs-0123456789abcdef0"]);
    aws.assert_quiet(&[&failed, &missing]);
    assert_eq!(aws.relay.writes(), ["CreateFileSystem"]);
}
