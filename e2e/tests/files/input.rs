//! Files as people really save them.

use fairlead_lab::Scratch;

use super::*;

const EXPORT: &str = r#"{
  "realm": "corp",
  "displayName": "Société Générale",
  "clients": [{"clientId": "shop", "redirectUris": ["https://shop.example.com/*"], "secret": "a-secret-in-a-file"}]
}"#;

/// The same text, as other systems would save it.
fn encodings(text: &str) -> [Vec<u8>; 3] {
    let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    [text.replace('\n', "\r\n").into(), format!("\u{feff}{text}").into(), wide]
}

#[test]
fn a_manifest_means_the_same_however_it_was_saved() {
    let text = PLATFORM.to_owned() + &within("Client", "shop", "web", "  redirectUris: [https://évil.example.com/]");
    let gist = |text: &[u8]| {
        let all = fairlead("validate -f - -o json", text).ends(1, &[]).json();
        json!([all["resources"], crate::keycloak::snapshot::pick(&all["findings"], &["resource", "field", "message"])])
    };
    let documents: Vec<Value> = serde_saphyr::from_multiple(&text).unwrap();
    let forms = [
        format!("# A comment\n---\n---\n# Nothing\n---\n{}---\n", text.replace("spec:\n", "spec: # é\n")),
        text.replace(
            "metadata: {name: corp, namespace: platform}",
            "metadata: {<<: &a {name: corp}, namespace: platform, labels: *a}",
        ),
        format!("{text}---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\n"),
        format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": documents})),
        documents.iter().map(|it| it.to_string() + "\n").collect(),
    ];
    for form in encodings(&text).into_iter().chain(forms.map(Vec::from)) {
        assert_eq!(gist(&form), gist(text.as_bytes()), "{}", String::from_utf8_lossy(&form));
    }
    let line = |text: &[u8]| fairlead("validate -f - -o json", text).json()["findings"][0]["line"].take();
    assert_eq!(encodings(&text).map(|it| line(&it)), [21, 21, 21]);
}

#[test]
fn an_export_means_the_same_however_it_was_saved() {
    let import = |text: &[u8]| fairlead("import keycloak -f -", text).ends(0, &["Société Générale"]).out;
    let realm: Value = serde_json::from_str(EXPORT).unwrap();
    let forms = [
        EXPORT.replace("\"corp\",", "\"corp\", // The name\n /* and more */"),
        format!("[{EXPORT}]"),
        format!("# A comment\n---\n{}", yaml(std::slice::from_ref(&realm))),
        yaml(&[
            json!({"apiVersion": "k8s.keycloak.org/v2alpha1", "kind": "KeycloakRealmImport", "spec": {"realm": realm}}),
        ]),
    ];
    for form in encodings(EXPORT).into_iter().chain(forms.map(Vec::from)) {
        assert_eq!(import(&form), import(EXPORT.as_bytes()));
    }

    let folder = Scratch::new().unwrap();
    folder.write("corp-realm.json", EXPORT).unwrap();
    folder.write("corp-users-0.json", r#"{"realm": "corp", "users": [{"username": "ada"}]}"#).unwrap();
    folder.write("master-realm.json", r#"{"realm": "master"}"#).unwrap();
    let line = format!("import keycloak -f {}", folder.path().display());
    fairlead(&line, "").ends(1, &["--realm"]);
    fairlead(&format!("{line} --realm corp"), "").ends(0, &["username: ada", "clientId: shop"]);
}

#[test]
fn the_wrong_sort_of_file_gets_a_message_with_the_cause() {
    let bomb =
        (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| format!("{text}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let latin: Vec<u8> = PLATFORM.chars().map(|it| u8::try_from(it).unwrap()).collect();
    for (text, cause) in [
        (PLATFORM.replace("name: corp", "name: {{ .Values.name }}").into(), "helm template"),
        (format!("{{{{- if .Values.enabled }}}}\n{PLATFORM}{{{{- end }}}}").into(), "helm template"),
        (PLATFORM[..PLATFORM.len() - 20].into(), "cut off"),
        (PLATFORM.replace("  displayName", "  tenants: []\n  displayName").into(), "duplicate"),
        (PLATFORM.replace("KeycloakRealm", "KeycloakRelam").into(), "Did you mean KeycloakRealm?"),
        (PLATFORM.replace("v1alpha1", "v1").into(), "Did you mean keycloak.fairlead.dev/v1alpha1?"),
        (EXPORT.into(), "fairlead import keycloak"),
        ("just some words".into(), "no Kubernetes manifest"),
        (Vec::new(), "holds no manifest"),
        (format!("```yaml\n{PLATFORM}```").into(), "Markdown"),
        (PLATFORM.replace("kind: ", "kind:\u{a0}").into(), "no-break spaces"),
        (latin, "Save it as UTF-8"),
        (bomb.into(), "aliases stand for more than"),
        (format!("a: {}", "[".repeat(100_000)).into(), "nested more than"),
        (vec![b' '; 65 << 20], "larger than 64 MiB"),
    ] {
        validate(text).ends(1, &[cause]);
    }
    for (text, cause) in [
        (&EXPORT[..EXPORT.len() - 8], "cut off"),
        (r#"{"clientId": "shop"}"#, "the export of one client"),
        (r#"{"realm": "corp", "auth-server-url": "https://sso.example.com"}"#, "client adapter"),
        (PLATFORM, "a Kubernetes manifest"),
        ("", "is empty"),
    ] {
        assert!(!fairlead("import keycloak -f -", text).ends(1, &[cause]).said("a-secret-in"));
    }
    fairlead("validate -f nowhere.yaml", "").ends(1, &["nowhere.yaml", "Check the path"]);
}

#[test]
fn every_command_has_an_example_and_is_completed_by_shells() {
    let commands = [
        "run",
        "crds",
        "validate",
        "plan",
        "import",
        "import keycloak",
        "import fsx",
        "import metacontroller",
        "render",
        "status",
        "reconcile",
        "completions",
    ];
    for name in commands {
        fairlead(&format!("{name} --help"), "").ends(0, &["Example", &format!("fairlead {name}")]);
    }
    fairlead("completions bash", "").ends(0, &["--base", "--orphans"]);
}
