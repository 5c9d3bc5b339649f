//! The limits on files, and on the specs in them.

use super::*;

const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

#[test]
fn a_file_has_64_mebibytes() {
    let file = |size| padded(&json!({"apiVersion": "v1", "kind": "ConfigMap"}), size);
    validate(file(64 * MIB)).ends(0, &[]);
    validate(file(64 * MIB + 1)).ends(1, &["larger than 64 MiB"]);
}

#[test]
fn a_document_has_128_levels_in_yaml_and_127_in_json() {
    // The manifest itself is the first.
    let lists = |levels: usize| "[".repeat(levels - 1) + &"]".repeat(levels - 1);
    let in_yaml = |levels| format!("{HEAD}data: {}", lists(levels));
    let in_json = |levels| format!(r#"{{"apiVersion": "v1", "kind": "ConfigMap", "data": {}}}"#, lists(levels));
    validate(in_yaml(128)).ends(0, &[]);
    validate(in_yaml(129)).ends(1, &["more than 128 deep"]);
    validate(in_json(127)).ends(0, &[]);
    validate(in_json(128)).ends(1, &["more than 127 deep"]);
}

#[test]
fn aliases_stand_for_100_000_values_in_a_document_and_a_million_in_a_file() {
    let document = |more: &str| {
        // Each alias stands for a list, which counts twice, and its items.
        format!("---\n{HEAD}a: &a [{}]\nb: &b 1\nc: [{}{more}]\n", "1,".repeat(998), "*a,".repeat(100))
    };
    validate(document("")).ends(0, &[]);
    validate(document("*b")).ends(1, &["more than 100000 values"]);
    validate(document("").repeat(11)).ends(1, &["about a million"]);
}

#[test]
fn a_spec_has_1000_entries_in_a_map_45_tags_and_8_levels_of_steps() {
    let specs = |more: usize| {
        let map = |count: usize| (0..count + more).map(|it| (format!("k{it}"), "v")).collect::<Value>();
        let step = json!([{"authenticator": "auth-cookie", "requirement": "REQUIRED"}]);
        let steps = (1..8 + more).fold(step, |below, level| {
            json!([{"alias": format!("level {level}"), "requirement": "REQUIRED", "authenticationExecutions": below}])
        });
        let (realm, lustre) = (json!({"name": "corp"}), json!({"deploymentType": "SCRATCH_2"}));
        let storage = json!({
            "fileSystemType": "LUSTRE", "storageCapacity": 1200, "subnetIds": ["subnet-0a1b2c3d"],
            "lustreConfiguration": lustre, "tags": map(45),
        });
        yaml(&[
            manifest("KeycloakClient", "a", json!({"realmRef": realm, "attributes": map(1000)})),
            manifest("KeycloakAuthenticationFlow", "a", json!({"realmRef": realm, "authenticationExecutions": steps})),
            manifest("FSXFileSystem", "a", storage),
        ])
    };
    validate(specs(0)).ends(0, &[]);
    validate(specs(1)).ends(1, &["at most 1000", "at most 45", "more than 8 levels"]);
}
