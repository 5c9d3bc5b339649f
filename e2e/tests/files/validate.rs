//! `fairlead validate`

use fairlead_lab::checkout;

use super::*;

#[test]
fn every_error_comes_at_once_with_its_line_its_field_and_what_was_meant() {
    let cases = [
        (
            "Client",
            "platform",
            "  redirectUri: [https://a.example.com]",
            "spec.redirectUri",
            "Did you mean redirectUris?",
        ),
        ("Client", "platform", "  mode: Observer", "spec.mode", "Did you mean Observe?"),
        ("Client", "platform", "  attributes: {a.b: true}", "spec.attributes.a.b", "Put it in quotes"),
        ("Client", "platform", "  serviceAccountRoles: {}", "spec.serviceAccountRoles", "serviceAccountsEnabled"),
        ("Client", "platform", "  secretRotation: {every: 30d}", "spec.secretRotation.every", "\"30d\""),
        ("Client", "platform", "  output: {template: {A: $(isuer)}}", "spec.output.template.A", "isuer"),
        (
            "Client",
            "platform",
            "  defaultClientScopes: [profil]",
            "spec.defaultClientScopes",
            "Did you mean \"profile\"?",
        ),
        ("Client", "platform", "roles: []", "roles", "Did you mean spec.roles?"),
        ("Client", "shop", "  redirectUris: [https://evil.example.com/]", "spec.redirectUris", "spec.tenants[0].hosts"),
        ("Group", "platform", "  roles: {realm: [ofline_access]}", "spec.roles", "Did you mean \"offline_access\"?"),
    ];
    let (mut text, mut lines) = (PLATFORM.to_owned(), Vec::new());
    for (index, (kind, namespace, line, ..)) in cases.iter().enumerate() {
        text += &within(kind, namespace, &format!("case-{index}"), line);
        lines.push(text.lines().count());
    }
    let found = fairlead("validate -f - -o json", &text).ends(1, &[]).json()["findings"].take();
    assert_eq!(found.as_array().unwrap().len(), cases.len(), "{found:#}");
    for ((finding, (_, _, source, field, words)), line) in found.as_array().unwrap().iter().zip(cases).zip(lines) {
        assert_eq!(
            json!([finding["line"], finding["field"], finding["source"], finding["level"]]),
            json!([line, field, source, "error"])
        );
        assert!(finding["message"].as_str().unwrap().contains(words), "{finding}");
    }
    validate(&text).ends(1, &["--> <stdin>:21:3", "21 |   redirectUri: [", "10 errors and 0 warnings"]);
    validate(format!("{PLATFORM}  accessTokenLifespan: 5m\n")).ends(1, &["spec.accessTokenLifespan", "with no unit"]);
}

#[test]
fn references_and_grants_are_checked_among_the_files_and_what_may_be_elsewhere_is_only_a_warning() {
    let shop = within("Client", "shop", "web", "  redirectUris: [https://shop.example.com/]");
    validate(format!("{PLATFORM}{shop}")).ends(0, &["3 resources: 0 errors and 0 warnings"]);
    validate(&shop).ends(0, &["KeycloakRealm platform/corp, which is not among the files", "1 warning"]);
    fairlead("validate -f - --strict", &shop).ends(1, &[]);

    validate(format!("{PLATFORM}{}", shop.replace("corp", "crop")))
        .ends(1, &["Did you mean KeycloakRealm platform/corp?"]);
    validate(format!("{PLATFORM}{}", shop.replace("namespace: shop", "namespace: other"))).ends(1, &["has no grant"]);
    validate(format!("{PLATFORM}{shop}{}", shop.replace("/]", "/other]"))).ends(1, &["is declared at <stdin>:18 too"]);
    let twins = ["a", "b"].map(|name| within("Role", "platform", name, "  name: same")).concat();
    validate(format!("{PLATFORM}{twins}")).ends(1, &["declares the role \"same\" too"]);

    let by_label = PLATFORM.replace("namespaces: [shop]", "namespaceSelector: {matchLabels: {sso: ok}}") + &shop;
    let namespace = |labels: &str| {
        format!("{by_label}---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {labels}}}}}")
    };
    validate(&by_label).ends(0, &["may have labels that allow it"]);
    validate(namespace("{sso: ok}")).ends(0, &["0 warnings"]);
    validate(namespace("{}")).ends(1, &["has no grant"]);
    validate(namespace("{sso: okay}")).ends(1, &["No namespaceSelector there matches its labels (sso=okay)"]);
}

#[test]
fn a_redirect_uri_without_a_scheme_is_a_warning() {
    let with = |uris: &str| {
        validate(format!("{PLATFORM}{}", within("Client", "platform", "web", &format!("  redirectUris: [{uris}]"))))
    };
    with("'*', 'http*', /callback, 'com.example.app:/done', 'http://localhost:8080/*', '${authBaseUrl}/*'")
        .ends(0, &["0 warnings"]);
    with("shop.example.com/callback, 'localhost:8080/*'")
        .ends(0, &["Begin it with https://", "0 errors and 2 warnings"]);
}

#[test]
fn a_fault_of_a_parent_hides_none_of_its_children_and_is_told_once() {
    let text = PLATFORM.replace("displayName: Société Générale", "rememberMe: maybe")
        + &within("Client", "platform", "fine", "")
        + &within("Client", "platform", "faulty", "  attributes: {fairlead.dev/owner: me}");
    validate(text).ends(1, &["spec.rememberMe is \"maybe\"", "is reserved", "2 errors and 0 warnings"]);
}

#[test]
fn no_message_shows_a_secret() {
    let secret = |line: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: given}}\n{line}\n");
    for text in [
        secret("stringData: {it: 4711471147}"),
        secret("stringData:\n  it: \"4711471147"),
        secret("stringdata: {it: a4711471147}"),
        within("Client", "platform", "shop", "  secret: a4711471147"),
        within("Client", "platform", "shop", "  secretRef: a4711471147"),
    ] {
        let ran = validate(text).ends(1, &["<stdin>:"]);
        assert!(!ran.said("4711471147"), "{ran:?}");
    }
}

#[test]
fn the_examples_are_valid() {
    let check = |folders: &[&str]| {
        Ran::of(command("validate --strict").args(folders.iter().flat_map(|it| ["-f".into(), checkout(it)])), "")
    };
    check(&["examples/quickstart", "examples/company"]).ends(0, &["15 resources"]);
    check(&["examples/fsx"]).ends(0, &["2 resources"]);
    check(&["examples/quickstart", "examples/project"]).ends(0, &["7 resources"]);
    check(&["examples/container", "examples/job", "examples/postgres"]).ends(0, &["8 resources"]);
    Ran::of(command("validate -R -f").arg(checkout("examples")), "").ends(0, &["29 resources"]);
    check(&["examples"]).ends(1, &["-R reads subfolders"]);
}

/// Each field of each kind, with values of every type and at each of its limits.
#[test]
fn it_refuses_every_spec_that_the_api_server_refuses_and_finds_no_fault_of_form_in_the_others() {
    fn probes(schema: &Value, random: &mut fastrand::Rng) -> Value {
        let fields = schema["properties"].as_object();
        let odd =
            [json!(""), json!("A b"), json!(-1), json!(1.5), json!(true), json!([]), json!({}), json!({"nope": 1})];
        match (schema["type"].as_str().unwrap_or(""), fields) {
            _ if random.u8(..25) == 0 => random.choice(odd).unwrap(),
            (_, Some(fields)) => {
                let is_required =
                    |name: &String| schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
                let chosen: Vec<_> =
                    fields.iter().filter(|it| is_required(it.0) || random.usize(..fields.len()) < 2).collect();
                chosen.into_iter().map(|(name, below)| (name, probes(below, random))).collect()
            }
            ("object", _) => json!({"key": probes(&schema["additionalProperties"], random)}),
            ("array", _) => (0..random.usize(..3)).map(|_| probes(&schema["items"], random)).collect(),
            _ if schema["enum"].is_array() => random.choice(schema["enum"].as_array().unwrap()).unwrap().clone(),
            ("boolean", _) => random.bool().into(),
            ("integer", _) => (random.choice([&schema["minimum"], &schema["maximum"]]).unwrap().as_i64().unwrap_or(5)
                + random.i64(-1..2))
            .into(),
            _ => random
                .choice(["name", "name", "name", "90s", "0s", "12:30", "https://example.com", "fs-0a1b", "/a"])
                .unwrap()
                .into(),
        }
    }
    let (scene, mut random) = (Scene::new(), fastrand::Rng::with_seed(1));
    scene.kill();
    let mut verdicts = Vec::new();
    for definition in
        serde_saphyr::from_multiple::<Value>(&fairlead("crds", "").out).unwrap().iter().map(|it| &it["spec"])
    {
        let namespace = if definition["scope"] == "Cluster" { "" } else { &scene.ns };
        let schema = &definition["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        for index in 0..40 {
            let handle =
                Handle::new(definition["names"]["kind"].as_str().unwrap(), namespace, &format!("probe-{index}"));
            let manifest = handle.manifest(json!({"spec": probes(schema, &mut random)}));
            let refusal = scene.kube.apply(&manifest).map(|it| scene.delete(&it)).err();
            verdicts.push((format!("{}/{namespace}/{}", handle.kind, handle.name), manifest, refusal));
        }
    }
    // `plan` stops at faults of form, where `validate` would add the operator's own objections.
    let (refused, accepted): (Vec<_>, Vec<_>) = verdicts.into_iter().partition(|it| it.2.is_some());
    let file = |all: &[(String, Value, _)]| yaml(&all.iter().map(|it| it.1.clone()).collect::<Vec<_>>());
    assert!(refused.len() > 100 && accepted.len() > 100, "{} {}", refused.len(), accepted.len());
    let found = fairlead("validate -f - -o json", file(&refused)).json()["findings"].take();
    let is_found =
        |key: &str| found.as_array().unwrap().iter().any(|it| it["resource"] == key && it["level"] == "error");
    assert_none(refused.iter().filter(|it| !is_found(&it.0)).collect());
    let credentials = scene.file("accepted.yaml", &file(&accepted));
    fairlead(
        &format!("plan --no-cluster -f - --credentials {credentials}"),
        yaml(&[manifest("Deployment", "other", json!({}))]),
    )
    .ends(0, &[]);
}
