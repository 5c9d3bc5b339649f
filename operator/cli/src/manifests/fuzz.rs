//! Files that are nearly manifests, on the road that `validate` takes.

use std::sync::LazyLock;

use fairlead_fuzz::{mutated, seeded};
use proptest::{collection::vec, prelude::*, sample::Index};
use serde_json::json;

use super::*;
use crate::{kinds, providers, review::review, yaml};

const SECRET: &str = "hunter2";
const PIECES: &str = r#"\n|\n---\n|\n\.\.\.\n|\r|\t|  |: |- |\? |[\[\]{},"'#|>%\\]|&a |\*a|<<: |!!binary |!a |/\*|//|~|é|日|\u{a0}|\u{feff}|\u{2028}|\u{1b}|\.nan|0o7|1e999"#;

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| providers::Choice::default().registry());

fn manifests() -> Value {
    let of = |group: &str, kind: &str, spec: Value| json!({"apiVersion": format!("{group}/v1alpha1"), "kind": kind, "metadata": {"name": "a"}, "spec": spec});
    let tenants = json!([{"namespaces": ["shop"], "hosts": ["*.$(ns).example.com"]}]);
    let template = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "$(item)"}});
    let blueprint = json!({
        "defines": {"group": "example.com", "version": "v1alpha1", "kind": "App", "schema": {"properties": {"names": {"type": "array", "items": {"type": "string", "pattern": "^é"}}}}},
        "serviceAccount": {"namespace": "shop", "name": "a"}, "tenants": [{"namespaces": ["shop"]}],
        "resources": [{"id": "a", "forEach": "self.spec.names", "template": template}],
    });
    let client = json!({"realmRef": {"name": "a"}, "redirectUris": ["https://é/*"], "output": {"template": {"A": "$(clientId)"}}});
    let storage = json!({"fileSystemType": "ONTAP", "storageCapacity": 1024, "subnetIds": ["subnet-0a1b2c3d"],
        "ontapConfiguration": {"deploymentType": "SINGLE_AZ_1", "throughputCapacity": 128}});
    json!([
        of("keycloak.fairlead.dev", "KeycloakRealm", json!({"displayName": "日本", "tenants": tenants})),
        {"apiVersion": "v1", "kind": "List", "items": [of("keycloak.fairlead.dev", "KeycloakClient", client)]},
        of("aws.fairlead.dev", "FSXFileSystem", storage),
        of("fairlead.dev", "Blueprint", blueprint),
        of("example.com", "App", json!({"names": ["é"]})),
    ])
}

/// What `validate` finds in a file, each of which points into that.
fn validate(text: &str) -> Vec<Finding> {
    let mut reader = Reader { registry: &REGISTRY, namespace: "shop", manifests: Manifests::default() };
    let unread = reader.add_file(&File::new("a", text.as_bytes()), true).err();
    let mut manifests = reader.manifests;
    let found = if let Some(finding) = unread {
        vec![finding]
    } else {
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
            let registry = kinds::extend_offline(&REGISTRY, &mut manifests, "shop").await.unwrap();
            kinds::expand(&registry, &mut manifests, false).await;
            review(&registry, &manifests).await
        })
    };
    assert!(found.iter().all(|it| it.spot.line <= text.split(['\n', '\r']).count() + 1 && !it.message.is_empty()));
    found
}

/// The text with pieces put into it, each in the place of a few characters.
fn garbled(text: String) -> impl Strategy<Value = String> {
    vec((any::<Index>(), 0..3_usize, PIECES), 1..4).prop_map(move |edits| {
        edits.iter().fold(text.clone(), |mut text, (place, length, piece)| {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), piece);
            text
        })
    })
}

fn as_yaml(documents: &[Value]) -> String {
    yaml::documents(documents.iter().cloned()).unwrap()
}

#[test]
fn a_schema_that_cannot_be_read_is_told_at_its_blueprint_and_a_map_may_take_anything() {
    let faults = |names: Value| {
        let mut manifests = manifests();
        manifests[3]["spec"]["defines"]["schema"]["properties"]["other"] = names;
        manifests[4]["spec"]["other"] = json!({"a": [1]});
        let of_app = |it: &Finding| it.resource.as_ref().is_some_and(|key| ["Blueprint", "App"].contains(&key.kind()));
        validate(&manifests.to_string()).into_iter().filter(of_app).map(|it| it.field).collect::<Vec<_>>()
    };
    assert_eq!(faults(json!({"type": ["object", "null"]})), ["spec.defines.schema"]);
    assert_eq!(faults(json!({"type": "object", "additionalProperties": true})), [""; 0]);
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn yaml_and_json_get_the_same_findings(manifests in mutated(manifests(), &["List", "Secret", "KeycloakUser", "v1", "object", "$(a)"])) {
        let gist = |text: &str| {
            let found = validate(text);
            prop_assert_eq!(findings::render(&found).is_empty(), found.is_empty());
            Ok(found.into_iter().filter(|it| it.resource.is_some()).map(|it| (it.resource, it.field)).collect::<BTreeSet<_>>())
        };
        prop_assert_eq!(gist(&as_yaml(std::slice::from_ref(&manifests)))?, gist(&format!("{manifests:#}"))?);
    }

    #[test]
    fn whatever_is_wrong_with_a_text_is_shown_at_one_of_its_lines(
        text in prop_oneof![garbled(as_yaml(manifests().as_array().unwrap())), garbled(format!("{:#}", manifests()))],
    ) {
        let found = validate(&text);
        prop_assert_eq!(findings::render(&found).is_empty(), found.is_empty());
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn the_data_of_a_broken_secret_is_not_shown(rest in garbled(format!("metadata:\n  name: a\nstringData:\n  a: {SECRET}\n  b: [{SECRET}]\n"))) {
        let text = format!("apiVersion: v1\nkind: Secret\n{rest}");
        let shown = findings::render(&validate(&text));
        prop_assert!(!shown.contains(SECRET), "{shown}");
    }
}
