//! The limits on expressions, and on what an instance expands into.

use fairlead_lab::chart;

use super::*;

/// Expands an instance with this spec.
fn render(logic: &Value, spec: Value) -> Ran {
    let input = format!("{}\n{}", blueprint("App1", "default", logic), manifest("App1", "a", spec));
    Ran::of(&mut capped("render -f -"), input)
}

fn config_map(name: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"is": value}})
}

fn evaluate(expression: &str, spec: Value) -> Ran {
    render(&json!({"resources": [{"id": "it", "template": config_map("a", &format!("$({expression})"))}]}), spec)
}

#[test]
fn an_expression_has_1024_characters_32_levels_and_10_000_iterations() {
    let long = |length: usize| evaluate(&format!("'{}'", "é".repeat(length - 2)), json!({}));
    long(1024).ends(0, &[]);
    long(1025).ends(1, &["1024 characters"]);
    for (open, close) in [("string(", ")"), ("", " + 'a'")] {
        let deep = |levels| evaluate(&format!("{}'a'{}", open.repeat(levels), close.repeat(levels)), json!({}));
        deep(32).ends(0, &[]);
        deep(33).ends(1, &["more than 32 levels"]);
    }
    let looping = |count| evaluate("self.spec.all.all(it, it == 1)", json!({"all": vec![1; count]}));
    looping(10_000).ends(0, &[]);
    looping(10_001).ends(1, &["more than 10000 iterations"]);
}

#[test]
fn an_expression_gives_a_mebibyte_and_builds_16_whatever_an_instance_feeds_it() {
    let joined = |more: &str| evaluate(&format!("self.spec.a + '{more}'"), json!({"a": "a".repeat(MIB)}));
    joined("").ends(0, &[]);
    joined("a").ends(1, &["more than 1 MiB"]);
    // That is judged before it runs: each character of a text could be replaced.
    let cubed = |length| {
        evaluate(
            &format!("'{0}'{1}{1}", "a".repeat(length), format_args!(".replace('', '{}')", "a".repeat(99))),
            json!({}),
        )
    };
    cubed(99).ends(0, &[]);
    cubed(100).ends(1, &["could build more than 1 MiB"]);

    let spec = |count| json!({"a": "a".repeat(MIB / 2), "all": vec![""; count]});
    let copies = "size(self.spec.all.map(it, self.spec.a))";
    evaluate(copies, spec(31)).ends(0, &[]);
    evaluate(copies, spec(32)).ends(1, &["more than 16 MiB"]);
    for gigabytes in [
        copies,
        "self.spec.a.replace('a', self.spec.a)",
        "self.spec.all.join(self.spec.a)",
        "self.spec.all.exists(it, self.spec.all.join(self.spec.a) == '') || true",
    ] {
        evaluate(gigabytes, spec(if gigabytes.contains("exists") { 100 } else { 9000 })).ends(1, &["more than 16 MiB"]);
    }
}

#[test]
fn a_blueprint_has_100_templates_or_types_of_children() {
    let templates = |count| {
        let template = |it| json!({"id": format!("t{it}"), "template": config_map(&format!("t{it}"), "")});
        render(&json!({"resources": (0..count).map(template).collect::<Value>()}), json!({}))
    };
    templates(100).ends(0, &["name: t99"]);
    templates(101).ends(1, &["spec.resources", "at most 100"]);
    let types: Value =
        (0..101).map(|it| json!({"apiVersion": format!("g{it}.example.com/v1"), "resource": "things"})).collect();
    let logic = json!({"childResources": types, "hooks": {"sync": {"webhook": {"url": "http://127.0.0.1:1"}}}});
    validate(blueprint("App1", "default", &logic).to_string()).ends(1, &["spec.childResources", "at most 100"]);
}

#[test]
fn an_instance_has_1000_children_however_many_items_are_passed_over() {
    let each =
        json!({"id": "it", "forEach": "self.spec.all", "when": "item >= 0", "template": config_map("c$(item)", "")});
    let expand = |count: i32| render(&json!({"resources": [each]}), json!({"all": (-5..count).collect::<Value>()}));
    expand(1000).ends(0, &["name: c999"]);
    expand(1001).ends(1, &["more than 1000 children"]);
}

#[test]
fn the_children_from_templates_have_16_mebibytes() {
    let each = json!({"id": "it", "forEach": "self.spec.all", "template": config_map("c$(item)", "$(self.spec.a)")});
    let expand = |count: usize| {
        let instance = manifest("App1", "a", json!({"a": "a".repeat(MIB - 100), "all": (0..count).collect::<Value>()}));
        validate(format!("{}\n{instance}", blueprint("App1", "default", &json!({"resources": [each]}))))
    };
    expand(16).ends(0, &[]);
    expand(17).ends(1, &["more than 16 MiB"]);
}

#[test]
fn a_hooks_reply_has_8_mebibytes_and_1000_children() {
    let hook = Service::start(|_, request| {
        let [count, size] = serde_json::from_value(request["parent"]["spec"]["asked"].clone()).unwrap();
        let children: Value = (0..count).map(|it| config_map(&format!("c{it}"), "")).collect();
        (200, padded(&json!({"children": children}), size))
    })
    .unwrap();
    let expand = |count: usize, size| render(&hooked(&hook), json!({"asked": [count, size]}));
    expand(1000, 8 * MIB).ends(0, &["name: c999"]);
    expand(1, 8 * MIB + 1).ends(1, &["larger than 8 MiB"]);
    expand(1001, MIB).ends(1, &["more than 1000 children"]);
    expand(80_000, 8 * MIB).ends(1, &["more than 1000 children"]);
}

#[test]
#[ignore = "slow: cargo xtask test --full"]
fn a_rule_of_a_customize_hook_selects_10_000_objects() {
    let scene = Scene::new();
    scene.use_up_plane();
    let (ns, kind) = (&scene.ns, format!("App{}", scene.ns));
    let rule = json!({"apiVersion": "v1", "resource": "configmaps", "labelSelector": {"matchLabels": {"a": "b"}}});
    let hook = Service::start(move |_, request| {
        let count = request["related"]["ConfigMap.v1"].as_object().map(serde_json::Map::len);
        reply(json!({"relatedResources": [rule], "status": {"count": count}}))
    })
    .unwrap();
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"});
    let account = json!({"kind": "ServiceAccount", "namespace": ns, "name": "apps"});
    let binding = Handle::new("ClusterRoleBinding", "", ns).manifest(json!({"roleRef": role, "subjects": [account]}));
    scene.kube.apply(&binding).unwrap();
    chart::list_account(&scene.kube, ns, "apps").unwrap();
    chart::aggregate(&scene.kube, &plural(&kind), &["configmaps"]).unwrap();
    let add = |index: usize| {
        let object = Handle::new("ConfigMap", ns, &format!("c{index}"));
        scene.kube.apply(&object.manifest(json!({"metadata": {"labels": {"a": "b"}}}))).unwrap();
    };
    (0..10_000).for_each(add);
    let logic = merged(&hooked(&hook), &json!({"hooks": {"customize": {"webhook": {"url": hook.relay.url}}}}));
    scene.ready(&scene.kube.apply(&blueprint(&kind, ns, &logic)).unwrap());
    let instance = scene.apply(&Handle::new(&kind, ns, "a"), json!({}));
    assert_eq!(scene.ready(&instance)["count"], 10_000);
    add(10_000);
    scene.expect(&instance, "ProviderError", &["More than 10000 configmaps"]);
    assert_within_caps(&scene);
}
