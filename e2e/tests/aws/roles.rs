//! IAM roles, against moto.

use super::*;

const BOUNDARY: &str = "arn:aws:iam::123456789012:policy/boundary";
const PROVIDER: &str = "arn:aws:iam::123456789012:oidc-provider/oidc.example.com/id/1";

pub fn with_roles() -> Storage {
    let aws = Storage::new();
    aws.reconnect(json!({"iam": {"path": "/fairlead/", "permissionsBoundary": BOUNDARY}}));
    aws
}

pub fn trusting(patch: Value) -> Value {
    merged(&json!({"serviceAccount": {"name": "app", "oidcProviderArn": PROVIDER}}), &patch)
}

pub fn policy(action: &str) -> Value {
    json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": action, "Resource": "arn:aws:s3:::a+b/100%/*"}]})
}

/// The text of each element of this name.
pub fn elements(xml: &str, name: &str) -> Vec<String> {
    let mut texts: Vec<String> =
        xml.split(&format!("<{name}>")).skip(1).map(|rest| rest.split('<').next().unwrap().into()).collect();
    texts.retain(|text| !text.is_empty());
    texts.sort();
    texts
}

/// All of a role that does not depend on its name, or null.
pub fn snapshot(name: &str) -> Value {
    let read = |action| MOTO.iam(action, &[("RoleName", name)]);
    let Ok(role) = read("GetRole") else { return Value::Null };
    let trust = percent_encoding::percent_decode_str(&elements(&role, "AssumeRolePolicyDocument")[0])
        .decode_utf8()
        .unwrap()
        .into_owned();
    let mut snapshot = json!({
        "trust": serde_json::from_str::<Value>(&trust).unwrap(),
        "inline": elements(&read("ListRolePolicies").unwrap(), "member"),
        "attached": elements(&read("ListAttachedRolePolicies").unwrap(), "PolicyArn"),
    });
    for field in ["Path", "Description", "MaxSessionDuration", "PermissionsBoundaryArn", "Key"] {
        snapshot[field] = json!(elements(&role, field));
    }
    snapshot
}

#[test]
fn a_role_needs_the_connections_limits_and_has_them_and_trusts_only_its_service_account() {
    let aws = Storage::new();
    let role = aws.declare("IAMRole", &aws.ns, trusting(json!({"output": {}})));
    aws.expect(&role, "Forbidden", &["spec.iam"]);
    aws.reconnect(json!({"iam": {"path": "/fairlead/", "permissionsBoundary": BOUNDARY}}));
    let arn = format!("arn:aws:iam::123456789012:role/fairlead/{}", aws.ns);
    assert_eq!(aws.ready(&role)["outputs"]["roleArn"], arn);
    assert_eq!(aws.secret(&format!("{}-role", aws.ns))["roleArn"], arn);
    let (stored, subject) = (snapshot(&aws.ns), format!("system:serviceaccount:{}:app", aws.ns));
    assert_eq!(stored["PermissionsBoundaryArn"], json!([BOUNDARY]));
    assert_eq!(
        stored["trust"]["Statement"][0]["Condition"]["StringEquals"],
        json!({"oidc.example.com/id/1:sub": subject, "oidc.example.com/id/1:aud": "sts.amazonaws.com"})
    );

    aws.edit(&role, json!({"serviceAccount": {"oidcProviderArn": null, "clusterArn": "arn:aws:eks:eu-west-1:123456789012:cluster/a"}}));
    aws.ready(&role);
    let statement = snapshot(&aws.ns)["trust"]["Statement"][0].take();
    assert_eq!(statement["Principal"], json!({"Service": "pods.eks.amazonaws.com"}));
    assert_eq!(statement["Condition"]["StringEquals"]["aws:RequestTag/kubernetes-namespace"], aws.ns);

    MOTO.iam("DeleteRolePermissionsBoundary", &[("RoleName", &aws.ns)]).unwrap();
    becomes(|| snapshot(&aws.ns)["PermissionsBoundaryArn"].take(), json!([BOUNDARY]));
    aws.edit(&role, json!({"serviceAccount": null}));
    aws.expect(&role, "InvalidSpec", &["must trust somebody"]);
    aws.edit(&role, json!({"roleName": "another"}));
    aws.expect(&role, "Immutable", &["spec.roleName"]);
}

#[test]
fn a_reformatted_or_reordered_policy_causes_no_write() {
    let aws = with_roles();
    let trust = |principals, action| json!({"Version": "2012-10-17", "Statement": {"Effect": "Allow", "Principal": {"AWS": principals}, "Action": action}});
    let ours = trust(json!(["111111111111", "222222222222"]), json!(["sts:AssumeRole"]));
    let role = aws.provide(
        "IAMRole",
        &aws.ns,
        json!({"assumeRolePolicyDocument": ours, "inlinePolicies": {"read": policy("s3:GetObject")}}),
    );
    let shown =
        trust(json!(["arn:aws:iam::222222222222:root", "arn:aws:iam::111111111111:root"]), json!("sts:AssumeRole"));
    assert_none(aws.writes_during(|| {
        MOTO.iam("UpdateAssumeRolePolicy", &[("RoleName", &aws.ns), ("PolicyDocument", &format!("{shown:#}"))])
            .unwrap();
        aws.edit(&role, json!({"inlinePolicies": {"read": format!("{:#}\r\n", policy("s3:GetObject"))}}));
        aws.ready(&role);
        aws.assert_quiet(&[&role]);
        aws.edit(&role, json!({"inlinePolicies": {"read": "{nonsense"}}));
        aws.expect(&role, "InvalidSpec", &["spec.inlinePolicies.read", "not JSON"]);
    }));
}

#[test]
fn removed_fields_return_to_their_defaults_and_a_deletion_clears_what_is_attached() {
    let aws = with_roles();
    let (fresh, name) = (format!("{}-fresh", aws.ns), format!("{}-Mixed", aws.ns));
    MOTO.iam("CreatePolicy", &[("PolicyName", &aws.ns), ("PolicyDocument", &policy("s3:ListBucket").to_string())])
        .unwrap();
    let managed = format!("arn:aws:iam::123456789012:policy/{}", aws.ns);
    let rich = trusting(json!({
        "roleName": name, "description": "Reads", "maxSessionDuration": 7200, "tags": {"team": "a"},
        "inlinePolicies": {"read": policy("s3:GetObject")}, "managedPolicyArns": [managed],
    }));
    let role = aws.provide("IAMRole", "app", rich.clone());
    let expected =
        json!({"Description": ["Reads"], "MaxSessionDuration": ["7200"], "inline": ["read"], "attached": [managed]});
    assert_eq!(merged(&snapshot(&name), &expected), snapshot(&name));
    let backdoor = policy("s3:DeleteObject").to_string();
    MOTO.iam("PutRolePolicy", &[("RoleName", &name), ("PolicyName", "backdoor"), ("PolicyDocument", &backdoor)])
        .unwrap();
    becomes(|| snapshot(&name)["inline"].take(), json!(["read"]));

    aws.provide("IAMRole", "app", trusting(json!({"roleName": name})));
    aws.provide("IAMRole", &fresh, trusting(json!({})));
    assert_eq!(snapshot(&name), snapshot(&fresh));

    aws.provide("IAMRole", "app", rich);
    MOTO.iam("CreateInstanceProfile", &[("InstanceProfileName", &aws.ns)]).unwrap();
    MOTO.iam("AddRoleToInstanceProfile", &[("InstanceProfileName", &aws.ns), ("RoleName", &name)]).unwrap();
    aws.remove(&role);
    assert_eq!(snapshot(&name), Value::Null);
}

#[test]
fn a_role_made_by_hand_needs_adoption_and_the_connections_path() {
    let aws = with_roles();
    let (inside, outside) = (format!("{}-inside", aws.ns), format!("{}-outside", aws.ns));
    for (name, path) in [(&inside, "/fairlead/"), (&outside, "/")] {
        let trust = policy("sts:AssumeRole").to_string();
        MOTO.iam(
            "CreateRole",
            &[("RoleName", name), ("Path", path), ("AssumeRolePolicyDocument", &trust), ("Description", "Theirs")],
        )
        .unwrap();
    }
    assert_none(aws.writes_during(|| {
        aws.expect(&aws.declare("IAMRole", &outside, json!({"adopt": true})), "Forbidden", &["spec.iam.path"]);
        let role = aws.declare("IAMRole", &inside, trusting(json!({})));
        aws.expect(&role, "Conflict", &["spec.adopt"]);
        aws.remove(&role);
    }));
    aws.remove(&aws.provide("IAMRole", &inside, json!({"adopt": true})));
    assert_eq!(snapshot(&inside)["Description"], json!(["Theirs"]));
}
