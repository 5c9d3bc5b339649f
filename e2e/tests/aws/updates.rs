//! Updates go in place, one at a time, in the order and at the pace that AWS needs.

use fsx_simulator::{COOL_DOWN, OPTIMISATION, UPDATE};

use super::*;

/// The updates that an edit leads to, each without the file system's id.
fn updates(aws: &Storage, name: &str, spec: Value, edit: Value) -> Vec<Value> {
    let resource = aws.provision(name, spec);
    let (id, before) = (aws.id(&resource), aws.requests("UpdateFileSystem").len());
    aws.edit(&resource, edit);
    aws.converge(&resource);
    aws.assert_quiet(&[&resource]);
    assert_eq!(aws.id(&resource), id);
    aws.requests("UpdateFileSystem")[before..].iter().map(|it| merged(it, &json!({"FileSystemId": null}))).collect()
}

#[test]
fn growth_and_an_upgrade_happen_in_place_and_send_nothing_else() {
    let aws = Storage::new();
    for (name, spec, size) in [("zfs", openzfs(json!({})), 200), ("netapp", ontap(json!({})), 2048)] {
        assert_eq!(updates(&aws, name, spec, json!({"storageCapacity": size})), [json!({"StorageCapacity": size})]);
    }
    let edit = json!({"fileSystemTypeVersion": "2.12", "lustreConfiguration": {"dataCompressionType": "LZ4"}});
    assert_eq!(
        updates(&aws, "old", scratch(json!({"fileSystemTypeVersion": "2.10"})), edit),
        [json!({"LustreConfiguration": {"DataCompressionType": "LZ4"}}), json!({"FileSystemTypeVersion": "2.12"})]
    );
    assert_none(aws.requests("DeleteFileSystem"));
}

#[test]
fn metadata_iops_and_throughput_go_before_what_needs_them() {
    let aws = Storage::new();
    let iops =
        |iops| json!({"lustreConfiguration": {"metadataConfiguration": {"mode": "USER_PROVISIONED", "iops": iops}}});
    assert_eq!(
        updates(&aws, "lustre", lustre(iops(1500)), merged(&iops(6000), &json!({"storageCapacity": 4800}))),
        [
            json!({"LustreConfiguration": {"MetadataConfiguration": {"Mode": "USER_PROVISIONED", "Iops": 6000}}}),
            json!({"StorageCapacity": 4800})
        ]
    );
    let audit = json!({"fileAccessAuditLogLevel": "SUCCESS_ONLY", "fileShareAccessAuditLogLevel": "DISABLED"});
    let edit = json!({"storageCapacity": 200, "windowsConfiguration": {"throughputCapacity": 32, "auditLogConfiguration": audit}});
    let audit = json!({"FileAccessAuditLogLevel": "SUCCESS_ONLY", "FileShareAccessAuditLogLevel": "DISABLED"});
    assert_eq!(
        updates(&aws, "windows", windows(json!({})), edit),
        [
            json!({"WindowsConfiguration": {"ThroughputCapacity": 32}}),
            json!({"WindowsConfiguration": {"AuditLogConfiguration": audit}}),
            json!({"StorageCapacity": 200})
        ]
    );
}

#[test]
fn a_pending_target_is_not_asked_for_again_and_a_cool_down_is_waited_out_while_ready() {
    let aws = Storage::new();
    let resource = aws.provision("data", lustre(json!({})));
    aws.fsx.set_instant(false);
    aws.edit(&resource, json!({"storageCapacity": 2400}));
    assert_eq!(aws.expect(&resource, "Updating", &[])["plan"], Value::Null);
    aws.assert_quiet(&[&resource]);
    aws.edit(&resource, json!({"storageCapacity": 1200}));
    aws.expect(&resource, "Immutable", &["spec.storageCapacity", "from 2400 to 1200"]);

    aws.edit(&resource, json!({"storageCapacity": 4800}));
    aws.fsx.advance(UPDATE);
    let status = aws.expect(&resource, "Synced", &["storageCapacity", "six hours"]);
    let (step, time) = (&status["plan"][0], status["plan"][0]["notBefore"].as_str().unwrap());
    assert_eq!(step["changes"], json!([{"field": "storageCapacity", "from": "2400", "to": "4800"}]));
    assert!(status["conditions"][0]["message"].as_str().unwrap().contains(time));
    aws.assert_quiet(&[&resource]);

    aws.edit(&resource, json!({"lustreConfiguration": {"automaticBackupRetentionDays": 7}}));
    becomes(|| aws.stored(&resource)["LustreConfiguration"]["AutomaticBackupRetentionDays"].take(), 7);
    aws.fsx.advance(COOL_DOWN);
    aws.expect(&resource, "Synced", &["optimising"]);
    aws.fsx.advance(OPTIMISATION);
    aws.converge(&resource);
    assert_eq!(
        (aws.stored(&resource)["StorageCapacity"].take(), aws.requests("UpdateFileSystem").len()),
        (json!(4800), 3)
    );
    aws.assert_quiet(&[&resource]);
}

#[test]
fn an_update_that_failed_is_shown_and_not_repeated_until_the_spec_changes() {
    let aws = Storage::new();
    let resource = aws.provision("data", openzfs(json!({})));
    aws.fsx.fail_next_update("No room in this zone.");
    aws.edit(&resource, json!({"storageCapacity": 200}));
    aws.expect(&resource, "ProviderError", &["storageCapacity", "No room in this zone", "tried again at"]);
    aws.assert_quiet(&[&resource]);
    aws.edit(&resource, json!({"storageCapacity": 150}));
    aws.ready(&resource);
    assert_eq!(aws.stored(&resource)["StorageCapacity"], 150);
}

#[test]
fn passwords_follow_their_secrets_once_and_mend_a_misconfigured_file_system() {
    let aws = Storage::new();
    let reference = json!({"name": "passwords", "key": "admin"});
    let directory = json!({"domainName": "corp.example.com", "dnsIps": ["10.0.0.2"], "userName": "joiner", "passwordRef": reference});
    let settings = json!({"activeDirectoryId": null, "selfManagedActiveDirectoryConfiguration": directory});
    let share = aws.file_system("share", windows(json!({"windowsConfiguration": settings})));
    let netapp = aws.file_system("netapp", ontap(json!({"ontapConfiguration": {"fsxAdminPasswordRef": reference}})));
    let svm = aws.declare(
        "FSXStorageVirtualMachine",
        "svm",
        json!({"fileSystemRef": named("netapp"), "svmAdminPasswordRef": reference}),
    );
    aws.expect(&netapp, "WaitingForReference", &["spec.ontapConfiguration.fsxAdminPasswordRef"]);

    for password in ["the-1st-password", "the-2nd-password"] {
        aws.put_secret("passwords", "admin", &format!("{password}\n"));
        for resource in [&share, &netapp, &svm] {
            becomes(|| aws.fsx.password(&aws.id(resource)), Some(password.to_owned()));
        }
        aws.await_passes(&[&share, &netapp, &svm]);
        aws.assert_quiet(&[&share, &netapp, &svm]);
    }
    assert_eq!(aws.requests("UpdateFileSystem").len(), 2);

    aws.fsx.set_lifecycle(&aws.id(&share), "MISCONFIGURED", "The service account cannot log in.");
    aws.expect(&share, "ProviderError", &["MISCONFIGURED", "cannot log in"]);
    aws.secret("share-fsx");
    aws.fsx.fail_next_update("The password is wrong.");
    aws.edit(
        &share,
        json!({"windowsConfiguration": {"selfManagedActiveDirectoryConfiguration": {"userName": "other"}}}),
    );
    becomes(|| aws.stored(&share)["AdministrativeActions"][0]["Status"].take(), "FAILED");
    aws.put_secret("passwords", "admin", "the-3rd-password");
    aws.ready(&share);
    becomes(|| aws.fsx.password(&aws.id(&svm)), Some("the-3rd-password".to_owned()));

    for _ in 0..2 {
        aws.fsx.fail_next("UpdateStorageVirtualMachine", "BadRequest", "the-4th-password is too weak.");
    }
    aws.put_secret("passwords", "admin", "the-4th-password");
    aws.expect(&svm, "InvalidSpec", &["(redacted) is too weak"]);
}

#[test]
fn outside_changes_are_put_back_with_an_event_and_what_is_not_declared_is_left() {
    let aws = Storage::new();
    let resource = aws.provision(
        "data",
        lustre(json!({"tags": {"team": "a"}, "lustreConfiguration": {"automaticBackupRetentionDays": 7}})),
    );
    aws.put_tag(&resource, "billing", "theirs");
    aws.put_tag(&resource, "team", "b");
    becomes(|| aws.events(&resource, "DriftRepaired"), ["Set back to what is declared: tags.team."]);
    let settings = json!({"AutomaticBackupRetentionDays": 1, "WeeklyMaintenanceStartTime": "3:03:00"});
    aws.fsx
        .call("UpdateFileSystem", json!({"FileSystemId": aws.id(&resource), "LustreConfiguration": settings}))
        .unwrap();
    becomes(|| aws.stored(&resource)["LustreConfiguration"]["AutomaticBackupRetentionDays"].take(), 7);

    aws.edit(&resource, json!({"tags": null}));
    aws.ready(&resource);
    assert_eq!((aws.tag(&resource, "team"), aws.tag(&resource, "billing")), (Value::Null, json!("theirs")));
    assert_eq!(aws.stored(&resource)["LustreConfiguration"]["WeeklyMaintenanceStartTime"], "3:03:00");
}

#[test]
fn a_minimal_scratch_file_system_is_quiet_also_after_a_restart() {
    let aws = Storage::new();
    let resource = aws.provision("data", scratch(json!({"fileSystemTypeVersion": "2.15", "volumeClaim": {}})));
    aws.assert_quiet(&[&resource]);
    let before = aws.kube_relay.writes();
    aws.restart();
    aws.assert_quiet(&[&resource]);
    assert_eq!((aws.relay.writes(), aws.kube_relay.writes()), (vec!["CreateFileSystem".to_owned()], before));
}
