//! `render`, `validate` and `plan` with Blueprints.

use fairlead_lab::checkout;

use super::*;

#[test]
fn render_needs_no_cluster_and_validate_checks_what_an_instance_expands_into() {
    let [platform, blueprint, instance] = ["1-platform", "2-blueprint", "3-vision"]
        .map(|it| std::fs::read_to_string(checkout(&format!("examples/project/{it}.yaml"))).unwrap());
    let all = format!("{platform}---\n{blueprint}---\n{instance}");
    let rendered =
        fairlead("render -f -", &all).ends(0, &["role-arn: (known after apply)", "name: project-vision.datasets"]);
    let kinds =
        crate::keycloak::snapshot::each(&serde_saphyr::from_multiple::<Value>(&rendered.out).unwrap().into(), "kind");
    assert_eq!(kinds.as_array().unwrap().len(), 12, "{kinds}");

    let validate = |from: &str, to: &str| fairlead("validate -f -", all.replace(from, to));
    validate("type: S3}", "type: s3}").ends(1, &["spec.volumes[1].type", "Did you mean S3?"]);
    validate("$(role.status", "$(rol.status")
        .ends(1, &["spec.resources[2].template.metadata.annotations", "uses rol", "role-arn"]);
    validate("redirectUris:", "redirectUri:")
        .ends(1, &["In KeycloakClient project-vision/jupyter, which this expands into", "Did you mean redirectUris?"]);
    validate(".example.com/oauth2", ".example.org/oauth2")
        .ends(1, &["which this expands into", "spec.tenants[0].hosts", "It allows [\""]);

    let warns =
        |from: &str, to: &str, words: &[&str]| fairlead("validate -f - --strict", all.replace(from, to)).ends(1, words);
    warns("role.status.outputs.roleArn", "role.status.outputs.roleARN", &["Did you mean roleArn?", "0 errors"]);
    let alone = |from: &str, to: &str| fairlead("validate -f -", blueprint.replace(from, to));
    alone("self.spec.volumes", "self.spec.volume").ends(0, &["the schema has no volume there", "volumes"]);
    alone("project: $(self.metadata.name)}", "project: '${self.metadata.name}'}")
        .ends(0, &["For an expression, write $(self...)"]);
}

#[test]
fn a_plan_shows_what_a_changed_blueprint_does_to_every_instance_and_the_operator_does_that() {
    let logic = |upgrade: &str, version: &str, other: &str| json!({"upgrade": upgrade, "resources": [resource("it", json!({"is": version}), json!({})), resource(other, json!({}), json!({}))]});
    let platform = Platform::without_blueprint();
    let file = |logic| yaml(&[platform.blueprint.manifest(json!({"spec": platform.spec(logic)}))]);
    let instances = yaml(&["a", "b"].map(|name| manifest(&platform.kind, name, json!({}))));
    let first = file(logic("OnEdit", "v1", "old"));
    platform.fairlead("plan -f -", &format!("{first}---\n{instances}")).ends(2, &["2 to create", "create ConfigMap"]);
    platform.apply_all(&first);
    platform.apply_all(&instances);
    platform.fairlead("plan -f -", &instances).ends(0, &[]);

    platform.fairlead("plan -f -", &file(logic("OnEdit", "v2", "new"))).ends(0, &["It is behind"]);
    platform
        .fairlead("plan -f -", &file(logic("OnEdit", "$(nothing)", "old")))
        .ends(1, &["will be refused", "uses nothing"]);
    let changed = file(logic("Automatic", "v2", "new"));
    let plan = platform.fairlead("plan -f - -o json", &changed).ends(2, &[r#"\"v2\""#]).json();
    let steps = plan["resources"].as_array().unwrap().iter().flat_map(|it| it["steps"].as_array().unwrap());
    let call = |step: &Value| {
        format!(
            "{} {}",
            if step["action"] == "Delete" { "DELETE" } else { "PATCH" },
            step["target"].as_str().unwrap().rsplit('/').next().unwrap()
        )
    };
    let mut planned: Vec<String> = steps.map(call).collect();
    let mut taken = platform.child_writes(|| {
        platform.apply_all(&changed);
        becomes(
            || ["a-old", "b-old"].map(|name| platform.kube.find(&platform.here("ConfigMap", name)).unwrap()),
            [None, None],
        );
    });
    planned.sort();
    taken.sort();
    assert_eq!((planned.len(), planned), (6, taken));
}

#[test]
fn a_plan_shows_the_clusters_objects_to_no_hook_that_only_a_file_names() {
    let hooks =
        [(); 2].map(|()| Service::start(|_, _| reply(json!({"children": [config_map("x", json!({}))]}))).unwrap());
    let logic = |hook: &Service| json!({"childResources": [{"apiVersion": "v1", "resource": "configmaps"}], "hooks": {"sync": {"webhook": {"url": hook.relay.url}}}});
    let platform = Platform::new(logic(&hooks[0]));
    let files = |hook| {
        yaml(&[
            platform.blueprint.manifest(json!({"spec": platform.spec(logic(hook))})),
            manifest(&platform.kind, "a", json!({})),
        ])
    };
    platform.fairlead("plan -f -", &files(&hooks[0])).ends(2, &["create ConfigMap"]);
    platform.fairlead("plan -f -", &files(&hooks[1])).ends(1, &["--credentials"]);
    platform.fairlead("validate -f -", &files(&hooks[1])).ends(0, &[]);
    assert_none(hooks[1].relay.calls());
    platform.fairlead("render -f -", &files(&hooks[1])).ends(0, &["kind: ConfigMap"]);
}

#[test]
fn a_plan_reads_children_beyond_one_page_and_does_not_take_a_failed_listing_for_none() {
    let each = json!({"id": "all", "forEach": "$(self.spec.names)", "template": config_map("c$(item)", json!({}))});
    let platform = Platform::new(json!({"resources": [each]}));
    let instance = yaml(&[manifest(&platform.kind, "a", json!({"names": (0..260).collect::<Value>()}))]);
    platform.apply_all(&instance);
    platform.fairlead("plan -f -", &instance).ends(0, &["No changes"]);

    let (relay, kubeconfig) = platform.plane().relay().unwrap();
    relay.intercept(|call| call.path.contains("/configmaps?").then_some(Fault::Answer(500, "{}")));
    let plan = format!("plan -f - -n {} --kubeconfig {kubeconfig}", platform.ns);
    fairlead(&plan, &instance).ends(1, &["Cannot list"]);
}

#[test]
fn the_rights_that_are_printed_for_a_blueprint_are_all_that_it_needs() {
    let platform = Platform::without_blueprint();
    let template =
        json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "a"}, "spec": {}});
    let (kind, account) = (format!("Other{}", platform.ns), json!({"namespace": platform.ns, "name": "printed"}));
    let logic = json!({"defines": {"kind": kind}, "serviceAccount": account, "resources": [{"id": "it", "template": template}]});
    let file = yaml(&[platform.blueprint.manifest(json!({"spec": platform.spec(logic)}))]);

    let rights = fairlead("rights -f -", &file).ends(0, &["serviceAccounts in the chart's values", "\"printed\""]);
    platform.apply_all(&rights.out);
    chart::list_account(&platform.kube, &platform.ns, "printed").unwrap();
    platform.apply_all(&file);
    let instance = platform.apply(&platform.here(&kind, "a"), json!({}));
    platform.ready(&instance);
    platform.remove(&instance);
    platform
        .kubectl(&format!("create rolebinding dev --clusterrole=edit --user=dev -n {}", platform.ns), "")
        .ends(0, &[]);
    for verb in ["list", "create"] {
        let question = format!("auth can-i {verb} {} --as=dev -n {}", plural(&kind), platform.ns);
        becomes(|| platform.kubectl(&question, "").out, "yes\n");
    }
    fairlead("rights -f -", file.replace("group: example.com", "group: example")).ends(1, &["spec.defines.group"]);
    fairlead("rights -f -", yaml(&[manifest("KeycloakRealm", "a", json!({}))])).ends(1, &["no Blueprint"]);
}

#[test]
fn an_instance_that_a_mended_template_has_not_reached_says_so_and_no_plan_promises_its_children() {
    let logic = |second: &str, count: &str| json!({"resources": [resource("it", json!({"is": "1"}), json!({})), resource("next", json!({"is": second}), json!({"template": {"binaryData": {"n": count}}}))]});
    let platform = Platform::new(logic("$(it.data.typo)", "1"));
    let app = platform.instance("a", json!({"n": 1}));
    platform.expect(&app, "Creating", &["it.data.typo"]);
    let mended = logic("$(it.data.is)", "$(self.spec.n)");
    let file = yaml(&[platform.blueprint.manifest(json!({"spec": platform.spec(mended)}))]);
    platform.fairlead("plan -f -", &file).ends(0, &["next waits", "It is behind"]);
    platform.apply_all(&file);
    platform.expect(&app, "Creating", &["it.data.typo", "upgrade: Automatic"]);
    platform.kubectl(&format!("get {} -n {}", platform.kind, platform.ns), "").ends(0, &["BEHIND", " true "]);

    platform.apply(&app, json!({"n": 2}));
    platform.expect(&app, "InvalidSpec", &["string(...)"]);
    let mended = logic("$(it.data.is)", "$(string(self.spec.n))");
    let file = yaml(&[platform.blueprint.manifest(json!({"spec": platform.spec(mended.clone())}))]);
    platform.fairlead("plan -f -", &file).ends(2, &["refused before", "string(...)", "It is behind"]);
    platform.ready(&platform.define(mended));
    assert_eq!(platform.expect(&app, "InvalidSpec", &["It is behind"])["behind"], true);
}

#[test]
fn a_plan_shows_the_child_that_only_waits_for_another_to_become_ready() {
    let gate = resource("gate", json!({}), json!({"readyWhen": "$(has(gate.data.value))"}));
    let platform =
        Platform::new(json!({"resources": [gate, resource("next", json!({"it": "$(gate.data.value)"}), json!({}))]}));
    platform.expect(&platform.instance("a", json!({})), "Creating", &["a-gate is not ready"]);
    platform.fairlead("plan -f -", &yaml(&[manifest(&platform.kind, "a", json!({}))])).ends(2, &["a-next"]);
}
