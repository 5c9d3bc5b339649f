//! Credentials, the pinned account and region, and the wire.

use super::*;

#[test]
fn a_secret_and_an_assumed_role_are_used_and_followed() {
    let aws = Storage::new();
    aws.edit(&aws.connection, json!({"credentialsSecretRef": {"namespace": aws.ns, "name": "aws"}}));
    aws.expect(&aws.connection, "WaitingForReference", &["spec.credentialsSecretRef", "does not exist"]);
    aws.put_secret("aws", "AWS_ACCESS_KEY_ID", "OURKEY");
    aws.expect(&aws.connection, "WaitingForReference", &["AWS_SECRET_ACCESS_KEY"]);
    aws.guard("the-secret-access-key");
    aws.kube
        .put_secret(
            &aws.ns,
            "aws",
            &[("AWS_ACCESS_KEY_ID", "OURKEY\n"), ("AWS_SECRET_ACCESS_KEY", "the-secret-access-key")],
        )
        .unwrap();
    aws.fsx.map_key("OURKEY", "555555555555");
    assert_eq!(aws.stored(&aws.provision("data", lustre(json!({}))))["OwnerId"], "555555555555");

    let role = json!({"assumeRole": {"roleArn": "arn:aws:iam::210987654321:role/storage", "externalId": "our-id"}});
    let denial =
        "<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not trusted.</Message></Error></ErrorResponse>";
    aws.relay.intercept(move |call| call.body.contains("AssumeRole").then_some(Fault::Answer(403, denial)));
    aws.edit(&aws.connection, role);
    aws.expect(&aws.connection, "ProviderError", &["Not trusted", "spec.assumeRole"]);
    aws.relay.heal();
    assert_eq!(aws.ready(&aws.connection)["outputs"], json!({"accountId": "210987654321", "region": "eu-west-1"}));
    assert!(aws.relay.calls().iter().any(|call| call.body.contains("ExternalId=our-id")));
}

#[test]
fn another_account_or_region_never_looks_like_a_deletion() {
    let aws = Storage::new();
    let [kept, deleted] =
        ["kept", "deleted"].map(|name| aws.provision(name, scratch(json!({"deletionPolicy": "Delete"}))));
    let role = json!({"roleArn": "arn:aws:iam::210987654321:role/storage"});
    assert_none(aws.writes_during(|| {
        aws.reconnect(json!({"assumeRole": role}));
        aws.expect(&kept, "Immutable", &["account 123456789012", "210987654321"]);
        aws.reconnect(json!({"assumeRole": null, "region": "us-east-1"}));
        aws.expect(&kept, "Immutable", &["region eu-west-1", "us-east-1"]);
        aws.delete(&deleted);
        aws.expect(&deleted, "Immutable", &["us-east-1", "Retain"]);
    }));
    aws.reconnect(json!({"region": "eu-west-1"}));
    aws.gone(&deleted);
    aws.ready(&kept);
    assert_eq!(aws.fsx.file_systems().len(), 1);
}

#[test]
fn an_endpoint_that_is_closed_or_is_not_aws_says_so_and_is_never_believed() {
    let aws = Storage::new();
    let resource = aws.provision("data", scratch(json!({"deletionPolicy": "Delete"})));
    aws.relay.intercept(|_| Some(Fault::Answer(404, "<h1>Not Found</h1>")));
    aws.expect(&aws.connection, "ProviderUnavailable", &["not AWS's", "spec.endpointUrl"]);
    aws.delete(&resource);
    aws.expect(&resource, "ProviderUnavailable", &["Retain"]);
    aws.edit(
        &aws.connection,
        json!({"endpointUrl": format!("http://127.0.0.1:{}", fairlead_lab::free_port().unwrap())}),
    );
    aws.expect(&aws.connection, "ProviderUnavailable", &["refused"]);
    aws.relay.heal();
    aws.reconnect(json!({"endpointUrl": aws.relay.url}));
    aws.gone(&resource);
    assert_none(aws.fsx.file_systems());
}

#[test]
fn a_reply_that_stops_short_is_no_shorter_list() {
    let aws = roles::with_roles();
    let role = json!({"roleName": aws.ns, "inlinePolicies": {"ours": roles::policy("s3:GetObject")}});
    let resources = [aws.provide("IAMRole", "app", roles::trusting(role)), aws.provision("data", scratch(json!({})))];
    assert_none(aws.writes_during(|| {
        aws.relay.intercept(|call| match call.operation.as_deref()? {
            "ListRolePolicies" => Some(Fault::Halve),
            "DescribeFileSystems" => Some(Fault::Answer(200, "")),
            _ => None,
        });
        for resource in &resources {
            aws.expect(resource, "ProviderUnavailable", &["not AWS's"]);
        }
    }));
}

#[test]
fn moto_understands_our_fsx_calls_too() {
    let (aws, moto) = (Storage::new(), Relay::to(&MOTO.url).unwrap());
    aws.reconnect(json!({"endpointUrl": moto.url}));
    let resource = aws.provision("data", scratch(json!({"deletionPolicy": "Delete", "securityGroupIds": [GROUP]})));
    aws.provision("data", scratch(json!({"deletionPolicy": "Delete", "tags": {"team": "a"}})));
    aws.remove(&resource);
    assert_eq!(moto.writes(), ["CreateFileSystem", "TagResource", "DeleteFileSystem"]);
}
