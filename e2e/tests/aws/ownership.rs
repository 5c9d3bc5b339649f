//! The operator changes, deletes and discloses only what carries its mark.

use super::*;

fn made_by_hand(aws: &Storage) -> String {
    let settings = json!({"DeploymentType": "SCRATCH_2", "DataCompressionType": "LZ4"});
    let request = json!({
        "FileSystemType": "LUSTRE", "StorageCapacity": 1200, "SubnetIds": [SUBNET], "SecurityGroupIds": [GROUP],
        "LustreConfiguration": settings, "Tags": [{"Key": "billing", "Value": "theirs"}],
    });
    aws.fsx.call("CreateFileSystem", request).unwrap()["FileSystem"]["FileSystemId"].as_str().unwrap().into()
}

#[test]
fn a_file_system_made_by_hand_is_observed_untouched_and_adopted_in_what_is_declared() {
    let aws = Storage::new();
    let id = made_by_hand(&aws);
    let spec =
        scratch(json!({"fileSystemId": id, "securityGroupIds": [GROUP], "tags": {"team": "a"}, "volumeClaim": {}}));
    let resource = aws.file_system("data", merged(&spec, &json!({"deletionPolicy": "Delete"})));
    assert_none(aws.writes_during(|| {
        aws.expect(&resource, "Conflict", &[&id, "spec.adopt: true"]);
        aws.remove(&resource);
        aws.file_system("data", merged(&spec, &json!({"mode": "Observe"})));
        let status = aws.expect(&resource, "Drifted", &[]);
        assert_eq!(status["plan"][0]["changes"], json!([{"field": "tags.team", "to": r#""a""#}]));
        assert_eq!(status["outputs"]["fileSystemId"], id);
        assert_none(aws.kube.list("Secret", &aws.ns).unwrap());
        assert_none(aws.kube.list("PersistentVolumeClaim", &aws.ns).unwrap());
    }));

    assert_eq!(
        aws.writes_during(|| drop(aws.provision("data", merged(&spec, &json!({"adopt": true}))))),
        ["TagResource"]
    );
    assert_eq!(aws.stored(&resource)["LustreConfiguration"]["DataCompressionType"], "LZ4");
    assert_eq!(
        (aws.tag(&resource, "billing"), aws.tag(&resource, "fairlead.dev/adopted")),
        (json!("theirs"), json!("true"))
    );
    aws.assert_quiet(&[&resource]);
}

#[test]
fn of_many_that_adopt_at_once_one_gets_it_and_a_forged_memo_deletes_nothing() {
    let aws = Storage::new();
    let spec = scratch(json!({"fileSystemId": made_by_hand(&aws), "adopt": true}));
    aws.kill();
    let claimants = ["a", "b", "c"].map(|name| aws.file_system(name, spec.clone()));
    aws.start();
    becomes(|| (aws.count(&claimants, "Synced"), aws.count(&claimants, "Conflict")), (1, 2));

    let other = aws.new_namespace();
    aws.reconnect(json!({"tenants": [{"namespaces": [other]}]}));
    let place = [
        "AWSConnection=default",
        "accountId=123456789012",
        "region=eu-west-1",
        &format!("fileSystemId={}", spec["fileSystemId"].as_str().unwrap()),
    ]
    .map(String::from);
    let memo = json!({"owner": format!("FSXFileSystem/{other}/thief"), "place": place}).to_string();
    let metadata = json!({"annotations": {MEMO: memo}, "finalizers": ["fairlead.dev/finalizer"]});
    let forged = json!({"metadata": metadata, "spec": scratch(json!({"deletionPolicy": "Delete", "subnetIds": null, "fileSystemId": spec["fileSystemId"]}))});
    let thief = aws.kube.apply(&Handle::new("FSXFileSystem", &other, "thief").manifest(forged)).unwrap();
    assert_eq!(aws.expect(&thief, "Conflict", &[])["outputs"], Value::Null);
    aws.remove(&thief);
    assert_eq!(aws.relay.writes(), ["TagResource"]);
}

#[test]
fn another_clusters_file_system_is_taken_over_or_left_beside_ours_as_the_connection_says() {
    let aws = Storage::new();
    for (name, list, count) in [("inherited", "takeOverFrom", 1), ("twin", "coexistWith", 3)] {
        let resource = aws.provision(name, lustre(json!({})));
        let id = aws.id(&resource);
        aws.kill();
        aws.put_tag(&resource, "fairlead.dev/origin", &format!("{name}-cluster/namespace"));
        aws.rip_out(&resource);
        aws.start();
        assert_none(aws.writes_during(|| {
            aws.expect(
                &aws.file_system(name, lustre(json!({}))),
                "Conflict",
                &[&id, "-cluster", "takeOverFrom", "coexistWith"],
            );
        }));
        aws.reconnect(json!({list: [format!("{name}-cluster")]}));
        aws.ready(&resource);
        assert_eq!((aws.fsx.file_systems().len(), aws.id(&resource) == id), (count, list == "takeOverFrom"));
    }
}

#[test]
fn renaming_a_manifest_that_states_the_id_keeps_the_file_system_and_its_claim() {
    let aws = Storage::for_tenant(json!({}));
    let spec = lustre(json!({"volumeClaim": {"name": "data"}, "deletionPolicy": "Delete"}));
    let old = aws.provision("old", spec.clone());
    let before = aws.volume_of("data")["spec"].take();
    let new = aws.file_system("new", merged(&spec, &json!({"fileSystemId": aws.id(&old)})));
    aws.expect(&new, "Conflict", &["/old"]);
    aws.remove(&old);
    aws.ready(&new);
    assert_eq!(aws.volume_of("data")["spec"], before);
    assert_eq!(aws.relay.writes(), ["CreateFileSystem", "TagResource"]);
}

#[test]
fn a_paused_resource_makes_no_call_and_an_observed_one_plans_its_creation() {
    let aws = Storage::new();
    aws.expect(&aws.file_system("paused", lustre(json!({"mode": "Paused"}))), "Paused", &[]);
    let status = aws.expect(&aws.file_system("observed", lustre(json!({"mode": "Observe"}))), "Drifted", &[]);
    assert_eq!(status["plan"][0]["action"], "Create");
    assert_none(aws.relay.writes());
}
