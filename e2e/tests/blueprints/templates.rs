//! Blueprints with templates.

use super::*;

/// `last` refers to `first`, and is listed before it.
fn chain() -> Value {
    let each = json!({"id": "each", "forEach": "$(self.spec.?ports.orValue([]))", "template": config_map("$(self.metadata.name)-$(item)", json!({"next": "$(string(item + 1))"}))});
    json!({
        "resources": [
            resource("last", json!({"from": "$(first.metadata.uid)"}), json!({})),
            resource("first", json!({"text": "$(self.spec.text)", "extra": "$(self.spec.?extra)"}), json!({})),
            resource("maybe", json!({"from": "$(last.metadata.name)"}), json!({"when": "$(has(self.spec.extra))"})),
            each,
        ],
        "status": {"first": "$(first.metadata.name)", "count": "$(size(each))", "later": "$(first.status.never)"},
    })
}

#[test]
fn children_come_in_the_order_of_their_references_follow_edits_and_go_in_reverse() {
    let platform = Platform::new(chain());
    let app = platform.here(&platform.kind, "a");
    let apply = |spec| platform.child_writes(|| drop(platform.ready(&platform.apply(&app, spec))));
    let mut writes = apply(json!({"text": "1", "extra": "x", "ports": [80]}));
    // Those that do not refer to each other are written side by side.
    writes[..2].sort();
    assert_eq!(writes, ["PATCH a-80", "PATCH a-first", "PATCH a-last", "PATCH a-maybe"]);
    assert_eq!(
        platform.data("a-last")["from"],
        platform.get(&platform.here("ConfigMap", "a-first"))["metadata"]["uid"]
    );
    let status = platform.ready(&app);
    assert_eq!(
        json!([status["first"], status["count"], status["later"], platform.data("a-80")]),
        json!(["a-first", 1, null, {"next": "81"}])
    );
    platform.assert_at_rest(&app);
    assert_none(platform.child_writes(|| {
        platform.restart();
        platform.poke(&app);
    }));

    assert_eq!(
        apply(json!({"text": "1", "ports": [443]})),
        ["PATCH a-first", "PATCH a-443", "DELETE a-maybe", "DELETE a-80"]
    );
    assert_eq!(platform.data("a-first"), json!({"text": "1"}));
    platform.kube.patch(&platform.here("ConfigMap", "a-first"), &json!({"data": {"text": "2"}})).unwrap();
    platform.delete(&platform.here("ConfigMap", "a-443"));
    becomes(|| json!([platform.data("a-first"), platform.data("a-443")]), json!([{"text": "1"}, {"next": "444"}]));

    let last = platform.here("ConfigMap", "a-last");
    platform.kube.patch(&last, &json!({"metadata": {"finalizers": ["example.com/slow"]}})).unwrap();
    platform.delete(&platform.blueprint);
    platform.delete(&app);
    platform.expect(&app, "Deleting", &["a-last"]);
    platform.restart();
    platform.expect(&platform.blueprint, "WaitingForDependents", &[&platform.kind]);
    assert!(!platform.data("a-first").is_null());
    platform.kube.patch(&last, &json!({"metadata": {"finalizers": null}})).unwrap();
    platform.gone(&app);
    platform.gone(&platform.blueprint);
    assert_none(platform.kube.list("ConfigMap", &platform.ns).unwrap());
}

#[test]
fn a_child_waits_for_what_it_uses_and_the_instance_names_the_laggard() {
    let gate = resource("gate", json!({}), json!({"readyWhen": "$(gate.data.open == 'yes')"}));
    let platform =
        Platform::new(json!({"resources": [gate, resource("next", json!({"it": "$(gate.data.value)"}), json!({}))]}));
    let (app, gate) = (platform.instance("a", json!({})), platform.here("ConfigMap", "a-gate"));
    platform.expect(&app, "Creating", &["a-gate is not ready"]);
    platform.kube.patch(&gate, &json!({"data": {"open": "yes"}})).unwrap();
    platform.expect(&app, "Creating", &["next waits", "gate.data.value"]);
    platform.kube.patch(&gate, &json!({"data": {"value": "1"}})).unwrap();
    platform.ready(&app);
    platform.kube.patch(&gate, &json!({"data": {"open": "no"}})).unwrap();
    platform.expect(&app, "Updating", &["a-gate"]);
    assert_eq!(platform.data("a-next"), json!({"it": "1"}));
}

#[test]
fn changed_templates_reach_an_instance_when_its_upgrade_policy_says_also_across_restarts() {
    let logic = |upgrade: &str, version: u8| json!({"upgrade": upgrade, "resources": [resource("it", json!({"is": format!("v{version} $(self.spec.n)")}), json!({}))]});
    let platform = Platform::new(logic("OnEdit", 1));
    let app = platform.instance("a", json!({"n": 1}));
    platform.ready(&app);
    for version in 2..10 {
        platform.ready(&platform.define(logic("OnEdit", version)));
    }
    assert_eq!(platform.expect(&app, "Synced", &["behind", "next edited"])["behind"], true);
    assert_eq!(platform.kube.list("ControllerRevision", &platform.ns).unwrap().len(), 6);
    platform.kill();
    platform.delete(&platform.here("ConfigMap", "a-it"));
    platform.start();
    becomes(|| platform.data("a-it"), json!({"is": "v1 1"}));

    let edited = |n: u8| {
        let behind = platform.ready(&platform.apply(&app, json!({"n": n})))["behind"].take();
        json!([platform.data("a-it")["is"], behind])
    };
    assert_eq!(edited(2), json!(["v9 2", false]));
    platform.ready(&platform.define(logic("Never", 10)));
    assert_eq!(edited(3), json!(["v9 3", true]));
    platform.define(logic("Automatic", 10));
    becomes(|| platform.data("a-it"), json!({"is": "v10 3"}));
}

#[test]
fn a_faulty_blueprint_is_stalled_with_the_place_named_and_its_instances_keep_to_the_last_good_one() {
    let one = |data: Value, more: Value| json!({"upgrade": "Automatic", "resources": [resource("it", data, more)]});
    let platform = Platform::new(one(json!({"n": "$(self.spec.n)"}), json!({})));
    let app = platform.instance("a", json!({"n": "0"}));
    let pair = [
        resource("a", json!({"x": "$(b.data.x)"}), json!({})),
        resource("b", json!({}), json!({"when": "$(a != null)"})),
    ];
    let cases = [
        (one(json!({"n": "$(self.spec.)"}), json!({})), ["spec.resources[0].template.data.n", "not CEL"]),
        (one(json!({"n": "$(itt.data.n)"}), json!({})), ["spec.resources[0].template.data.n", "uses itt"]),
        (json!({"resources": pair}), ["is part of a cycle", "a -> b -> a"]),
        (
            one(json!({"n": "$(secrets.it.key)"}), json!({})),
            ["spec.resources[0].template", "outside the data of a Secret"],
        ),
        (
            one(json!({"$(self.spec.n)": "1"}), json!({})),
            ["spec.resources[0].template.data", "keys hold no expressions"],
        ),
        (one(json!({}), json!({"template": {"kind": "Namespace"}})), ["spec.resources[0]", "in no namespace"]),
        (
            one(json!({}), json!({"updateStrategy": {"method": "RollingInPlace"}})),
            ["updateStrategy.method", "RollingInPlace"],
        ),
        (
            merged(
                &one(json!({}), json!({})),
                &json!({"defines": {"schema": {"properties": {"n": {"type": "word"}}}}}),
            ),
            ["word", "spec.defines.schema"],
        ),
    ];
    for (index, (logic, words)) in cases.into_iter().enumerate() {
        platform.expect(&platform.define(logic), "InvalidSpec", &words);
        if index % 4 == 2 {
            platform.restart();
        }
        platform.ready(&platform.apply(&app, json!({"n": index.to_string()})));
        assert_eq!(platform.data("a-it"), json!({"n": index.to_string()}));
    }
    platform.expect(&platform.apply(&app, json!({"m": 1})), "InvalidSpec", &["self.spec.n", "not there"]);
    assert!(!platform.data("a-it").is_null());
}

#[test]
fn an_instance_gets_only_what_is_granted_its_text_stays_text_and_secrets_flow_only_into_secrets() {
    let secret = |id: &str, data: Value| json!({"id": id, "template": {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": id}, "stringData": data}});
    let named = json!({"template": {"metadata": {"name": "$(self.spec.name)", "namespace": "$(self.spec.?space)"}}, "when": "$(has(self.spec.name))"});
    let account = json!({"id": "account", "when": "$(has(self.spec.account))", "template": {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "extra"}}});
    let platform = Platform::new(json!({"resources": [
        resource("it", json!({"text": "$(self.spec.?text)"}), named), account,
    ]}));
    let text = "x\"\n  injected: 1\n---\nkind: Secret\n$(self.metadata.uid)";
    let app = platform.instance("a", json!({"name": "mine", "text": text}));
    platform.ready(&app);
    assert_eq!(platform.data("mine"), json!({"text": text}));

    platform.kube.apply(&platform.here("ConfigMap", "theirs").manifest(json!({"data": {"text": "theirs"}}))).unwrap();
    for (spec, reason, words) in [
        (json!({"name": "theirs"}), "Conflict", "not this instance's"),
        (json!({"name": "mine", "space": "kube-system"}), "InvalidSpec", "kube-system"),
        (json!({"name": "../secrets/x"}), "InvalidSpec", "no slash"),
        (json!({"name": "a?dryRun=All"}), "InvalidSpec", "a?dryRun=All"),
        (json!({"account": true}), "Forbidden", "serviceaccounts"),
        (json!({"nothing": true}), "Synced", ""),
    ] {
        platform.expect(&platform.apply(&app, spec), reason, &[words]);
        assert_eq!(
            [platform.data("theirs"), platform.data("mine")],
            [json!({"text": "theirs"}), json!({"text": text})]
        );
    }
    platform.expect(
        &platform.apply(&Handle::new(&platform.kind, &platform.new_namespace(), "a"), json!({})),
        "Forbidden",
        &["spec.tenants"],
    );

    let resources = [
        secret("source", json!({"user": "ada"})),
        secret("copy", json!({"url": "db://$(secrets.source.user):$(secrets.source.drawn)"})),
    ];
    platform.ready(
        &platform.define(json!({"upgrade": "Automatic", "resources": resources, "status": {"leak": "$(source.data)"}})),
    );
    platform.expect(&app, "Updating", &["copy waits"]);
    platform.guard("a-drawn-password");
    platform
        .kube
        .patch(&platform.here("Secret", "source"), &json!({"stringData": {"drawn": "a-drawn-password"}}))
        .unwrap();
    assert_eq!(platform.secret("copy")["url"], "db://ada:a-drawn-password");
    assert!(platform.ready(&app)["leak"].is_null());
}

#[test]
fn no_child_is_deleted_for_a_failed_expression_or_for_a_template_that_waits_under_a_new_id() {
    let logic = |id: &str| {
        let size = json!({"size": "$(cache == null ? string(int(self.spec.size)) : cache.metadata.name)", "after": "$(gate.metadata.name)"});
        json!({"upgrade": "Automatic", "status": {"twice": "$(self.spec.?count.orValue(1) * 2)"}, "resources": [
            resource("cache", json!({}), json!({"when": "$(false)"})),
            resource("gate", json!({}), json!({"readyWhen": "$(self.spec.open)"})),
            {"id": id, "template": config_map("data", size)},
        ]})
    };
    let platform = Platform::new(logic("volume"));
    let app = platform.instance("a", json!({"size": "1", "open": true}));
    platform.ready(&app);
    assert_none(platform.child_writes(|| {
        platform.expect(&platform.apply(&app, json!({"size": "1Gi", "open": true})), "InvalidSpec", &["data.size"]);
        platform.expect(
            &platform.apply(&app, json!({"size": "1", "open": true, "count": "x"})),
            "InvalidSpec",
            &["spec.status.twice"],
        );
        platform.apply(&app, json!({"size": "1", "open": false}));
        let revision = platform.ready(&platform.define(logic("renamed")))["outputs"]["revision"].take();
        becomes(|| platform.get(&app)["status"]["revision"].take(), revision);
    }));
}

#[test]
fn an_immutable_secret_is_made_anew_when_its_values_change() {
    let template = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "it"}, "immutable": true, "stringData": {"n": "$(self.spec.n)"}});
    let platform = Platform::new(
        json!({"resources": [{"id": "it", "template": template, "updateStrategy": {"method": "Recreate"}}]}),
    );
    for n in ["1", "2"] {
        platform.ready(&platform.instance("a", json!({"n": n})));
        assert_eq!(platform.secret("it")["n"], n);
    }
}

#[test]
fn a_blueprint_shows_what_the_operator_lacks_and_goes_on_when_that_is_given() {
    let platform = Platform::without_blueprint();
    let template = json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "limits"}});
    let account = json!({"namespace": platform.new_namespace(), "name": "unlisted"});
    let blueprint =
        platform.define(json!({"serviceAccount": account, "resources": [{"id": "it", "template": template}]}));
    platform.expect(&blueprint, "Forbidden", &["serviceAccounts in the chart's values"]);

    chart::list_account(&platform.kube, account["namespace"].as_str().unwrap(), "unlisted").unwrap();
    let rule = r#"[{apiGroups: [""], resources: [limitranges], verbs: [list, watch]}]"#;
    platform.expect(&blueprint, "Forbidden", &["fairlead.dev/aggregate-to-operator", rule]);
    chart::aggregate(&platform.kube, "others", &["limitranges"]).unwrap();
    platform.ready(&blueprint);
    let rule = r#"{apiGroups: [""], resources: [limitranges], verbs: ["#;
    platform.expect(&platform.instance("a", json!({})), "Forbidden", &[":unlisted", rule]);
}

#[test]
fn a_number_becomes_text_where_only_text_can_stand() {
    let labelled = json!({"template": {"metadata": {"labels": {"port": "$(self.spec.port)"}}}});
    let platform = Platform::new(
        json!({"resources": [resource("it", json!({"PORT": "$(self.spec.port)", "TLS": true}), labelled)]}),
    );
    let app = platform.instance("a", json!({"port": 8080}));
    platform.ready(&app);
    let child = platform.get(&platform.here("ConfigMap", "a-it"));
    assert_eq!(
        [&child["data"], &child["metadata"]["labels"]["port"]],
        [&json!({"PORT": "8080", "TLS": "true"}), &json!("8080")]
    );
}
