//! A tenant gets only what was granted.

use super::*;

/// A Multi-AZ file system with these settings, in the subnets of the grant.
fn multi_az(settings: Value) -> Value {
    let spec = ontap(json!({"subnetIds": null, "ontapConfiguration": {"deploymentType": "MULTI_AZ_1"}}));
    merged(&spec, &json!({"ontapConfiguration": settings}))
}

#[test]
fn a_tenant_gets_the_grants_network_by_default_and_keeps_it_when_the_grant_changes() {
    let aws = Storage::for_tenant(json!({}));
    let single = aws.provision("single", lustre(json!({"subnetIds": null})));
    let multi = aws.provision("multi", multi_az(json!({})));
    let network = |request: &Value| json!([request["SubnetIds"], request["SecurityGroupIds"]]);
    let networks: Vec<Value> = aws.requests("CreateFileSystem").iter().map(network).collect();
    assert_eq!(networks, [json!([[SUBNET], [GROUP]]), json!([[SUBNET, OTHER_SUBNET], [GROUP]])]);
    aws.grant(json!({"subnetIds": ["subnet-01111111", "subnet-02222222"], "securityGroupIds": ["sg-01111111"]}));
    aws.await_passes(&[&single, &multi]);
    aws.ready(&single);
    aws.ready(&multi);
}

#[test]
fn whatever_reaches_beyond_a_file_system_is_refused_until_the_grant_lists_it() {
    let aws = Storage::for_tenant(json!({}));
    let (log, key) = ("arn:aws:logs:eu-west-1:123456789012:log-group:/aws/fsx/audit", "alias/payments");
    let linked = |from: &str| {
        scratch(json!({"lustreConfiguration": {"importPath": from, "exportPath": format!("s3://data/{}/out", aws.ns)}}))
    };
    let cases = [
        (lustre(json!({"subnetIds": ["subnet-0fffffff"]})), "subnetIds", "subnet-0fffffff"),
        (lustre(json!({"securityGroupIds": ["sg-0fffffff"]})), "securityGroupIds", "sg-0fffffff"),
        (lustre(json!({"kmsKeyId": key})), "kmsKeyIds", key),
        (windows(json!({})), "directories", "d-0123456789"),
        (
            lustre(json!({"lustreConfiguration": {"logConfiguration": {"level": "WARN_ONLY", "destination": log}}})),
            "arns",
            log,
        ),
        (multi_az(json!({"routeTableIds": ["rtb-0fffffff"]})), "routeTableIds", "rtb-0fffffff"),
        (multi_az(json!({"endpointIpAddressRange": "10.9.0.0/24"})), "endpointIpAddressRanges", "10.9.0.0/24"),
        (linked(&format!("s3://data/{}/in", aws.ns)), "s3Prefixes", "s3://data/$(ns)/"),
        (lustre(json!({"volumeClaim": {"mountOptions": ["noatime", "suid"]}})), "mountOptions", "suid"),
    ];
    for (index, (spec, list, entry)) in cases.into_iter().enumerate() {
        aws.grant(json!({}));
        let resource = aws.file_system(&format!("case-{index}"), spec);
        aws.expect(&resource, "Forbidden", &[&format!("spec.tenants[0].{list} of AWSConnection default")]);
        assert_eq!(aws.requests("CreateFileSystem").len(), index);
        aws.grant(json!({list: [entry]}));
        aws.ready(&resource);
        aws.remove(&resource);
    }

    aws.grant(json!({"s3Prefixes": ["s3://data/$(ns)/"]}));
    aws.provision("ours", lustre(json!({})));
    let link =
        |path: String| json!({"fileSystemRef": named("ours"), "fileSystemPath": "/in", "dataRepositoryPath": path});
    let id = aws.fsx.file_systems()[0]["FileSystemId"].take();
    let refused = [
        ("FSXFileSystem", linked(&format!("s3://data/{}", aws.ns)), "importPath"),
        (
            "FSXFileSystem",
            merged(&linked(&format!("s3://data/{}/in", aws.ns)), &json!({"lustreConfiguration": {"exportPath": null}})),
            "exportPath",
        ),
        ("FSXFileSystem", lustre(json!({"backupId": "backup-0123456789abcdef0"})), "spec.backupRef"),
        ("FSXFileSystem", lustre(json!({"fileSystemId": id, "adopt": true})), "spec.adopt"),
        ("FSXFileSystem", lustre(json!({"fileSystemId": id, "mode": "Observe"})), "Observe"),
        ("FSXDataRepositoryAssociation", link(format!("s3://data/{}-b/", aws.ns)), "s3Prefixes"),
        ("IAMRole", roles::trusting(json!({})), "spec.admins"),
    ];
    assert_none(aws.writes_during(|| {
        for (kind, spec, words) in refused {
            aws.expect(&aws.declare(kind, "refused", spec), "Forbidden", &[words]);
        }
        let stranger = aws.apply(&Handle::new("FSXFileSystem", &aws.new_namespace(), "data"), lustre(json!({})));
        aws.expect(&stranger, "Forbidden", &["no grant"]);
    }));
    aws.provide("FSXDataRepositoryAssociation", "refused", link(format!("s3://data/{}", aws.ns)));
}

#[test]
fn a_quota_holds_for_a_crowd_through_a_lagging_listing_and_a_restart() {
    let aws = Storage::for_tenant(json!({"maxStorageGiB": 3600}));
    aws.fsx.set_listing_lag(Duration::from_secs(110));
    aws.kill();
    let crowd: Vec<Handle> =
        (0..12).map(|index| aws.file_system(&format!("data-{index}"), lustre(json!({})))).collect();
    for _ in 0..2 {
        aws.start();
        aws.await_passes(&crowd.iter().collect::<Vec<_>>());
        aws.kill();
    }
    aws.start();
    aws.fsx.advance(Duration::from_mins(2));
    becomes(|| (aws.count(&crowd, "Synced"), aws.count(&crowd, "Forbidden")), (3, 9));
    assert_eq!(aws.fsx.file_systems().len(), 3);
}

#[test]
fn a_quota_counts_growth_and_retained_storage_and_frees_what_is_deleted() {
    let aws = Storage::for_tenant(json!({"maxStorageGiB": 300}));
    aws.remove(&aws.provision("retained", openzfs(json!({}))));
    aws.restart();
    let resource = aws.provision("data", openzfs(json!({})));
    aws.edit(&resource, json!({"storageCapacity": 201}));
    aws.expect(
        &resource,
        "Forbidden",
        &["is 201 GiB", "100 of the 300", "maxStorageGiB", "[\"retained\"]", "--orphans"],
    );
    let elastic = json!({"storageCapacity": null, "storageType": "INTELLIGENT_TIERING"});
    aws.expect(&aws.file_system("elastic", openzfs(elastic)), "Forbidden", &["maxStorageGiB"]);

    aws.remove(&aws.provision("retained", openzfs(json!({"deletionPolicy": "Delete"}))));
    aws.ready(&resource);
    assert_eq!(aws.stored(&resource)["StorageCapacity"], 201);
}

#[test]
fn a_withdrawn_grant_releases_without_deleting_and_an_observed_parent_serves_admins_only() {
    let aws = Storage::new();
    let resource = aws.provision("data", openzfs(json!({"deletionPolicy": "Delete"})));
    aws.provision("seen", openzfs(json!({"mode": "Observe", "fileSystemId": aws.id(&resource)})));
    aws.provide("FSXVolume", "admins", json!({"fileSystemRef": named("seen")}));
    assert_none(aws.writes_during(|| {
        aws.grant(json!({}));
        aws.expect(
            &aws.declare("FSXVolume", "tenants", json!({"fileSystemRef": named("seen")})),
            "Forbidden",
            &["only observes"],
        );
        aws.reconnect(json!({"tenants": null}));
        aws.expect(&resource, "Forbidden", &["no grant"]);
        aws.remove(&resource);
    }));
}

#[test]
fn an_edited_memo_makes_no_second_file_system_and_gets_past_no_quota() {
    let aws = Storage::for_tenant(json!({"maxStorageGiB": 1200}));
    let (first, second) = (aws.provision("first", lustre(json!({}))), aws.file_system("second", lustre(json!({}))));
    aws.expect(&second, "Forbidden", &["maxStorageGiB"]);
    for level in ["fileSystemId=fs-0123456789abcdef0", "storageVirtualMachineId=x"] {
        for resource in [&first, &second] {
            let place = ["AWSConnection=default", "accountId=123456789012", "region=eu-west-1", level];
            let memo = json!({"owner": format!("FSXFileSystem/{}/{}", aws.ns, resource.name), "place": place});
            aws.kube.patch(resource, &json!({"metadata": {"annotations": {MEMO: memo.to_string()}}})).unwrap();
        }
        aws.await_passes(&[&first, &second]);
    }
    assert_eq!(aws.relay.writes(), ["CreateFileSystem"]);
}
