//! Blueprints with hooks that were written for Metacontroller.

use fairlead_lab::{Script, free_port};

use super::*;

/// A ConfigMap for each of the instance's `spec.names`, with this version and `spec.n` in it.
fn sync(version: &'static str) -> impl FnMut(&str, &Value) -> (u16, String) + Send {
    move |_, request| {
        let spec = &request["parent"]["spec"];
        let child =
            |name: &Value| config_map(name.as_str().unwrap(), json!({"is": format!("{version} {}", spec["n"])}));
        let count = request["children"]["ConfigMap.v1"].as_object().unwrap().len();
        let status = json!({"count": count, "conditions": [{"type": "Counted", "status": "True"}]});
        reply(
            json!({"status": status, "children": spec["names"].as_array().unwrap().iter().map(child).collect::<Value>()}),
        )
    }
}

pub fn logic(url: &str, method: &str, more: Value) -> Value {
    let child = json!({"apiVersion": "v1", "resource": "configmaps", "updateStrategy": {"method": method}});
    merged(
        &json!({"generateSelector": true, "childResources": [child], "hooks": {"sync": {"webhook": {"url": format!("{url}/sync")}}}}),
        &more,
    )
}

#[test]
fn a_hook_gets_the_protocols_request_and_is_not_called_again_for_the_same_input() {
    let hook = Service::start(sync("v1")).unwrap();
    let platform = Platform::new(logic(&hook.relay.url, "InPlace", json!({"upgrade": "Automatic"})));
    let app = platform.instance("a", json!({"names": ["x", "y"], "n": 1}));
    let status = platform.ready(&app);
    assert_eq!(
        [&status["count"], &status["conditions"][1]],
        [&json!(2), &json!({"type": "Counted", "status": "True"})]
    );
    let (requests, uid) = (hook.requests("/sync"), platform.get(&app)["metadata"]["uid"].take());
    let first = &requests[0];
    assert_eq!(
        json!([first["children"], first["related"], first["finalizing"], first["parent"]["kind"]]),
        json!([{"ConfigMap.v1": {}}, {}, false, platform.kind])
    );
    assert_eq!(requests.last().unwrap()["children"]["ConfigMap.v1"]["x"]["metadata"]["labels"]["controller-uid"], uid);

    // A label of the namespace has the instance looked at, and is no input of the hook.
    let (passes, writes) = (platform.passes(&app), platform.kube_relay.writes().len());
    platform
        .kube
        .patch(&Handle::new("Namespace", "", &platform.ns), &json!({"metadata": {"labels": {"a": "b"}}}))
        .unwrap();
    becomes(|| platform.passes(&app) > passes, true);
    assert_eq!((hook.requests("/sync").len(), platform.kube_relay.writes().len()), (requests.len(), writes));

    platform.ready(&platform.apply(&app, json!({"names": ["x"], "n": 2})));
    assert_eq!([platform.data("x"), platform.data("y")], [json!({"is": "v1 2"}), Value::Null]);
    hook.change(|_, request| {
        reply(merged(&serde_json::from_str(&sync("v1")("", request).1).unwrap(), &json!({"resyncAfterSeconds": 0.05})))
    });
    platform.poke(&app);
    let calls = hook.requests("/sync").len();
    becomes(|| hook.requests("/sync").len() > calls + 3, true);
}

#[test]
fn each_update_method_does_what_it_says_and_an_echo_is_no_change() {
    let hook = Service::start(sync("v1")).unwrap();
    let platform = Platform::without_blueprint();
    for (method, expected) in
        [("OnDelete", &[][..]), ("InPlace", &["PATCH inplace"]), ("Recreate", &["DELETE recreate", "PATCH recreate"])]
    {
        platform.ready(&platform.define(logic(&hook.relay.url, method, json!({"upgrade": "Automatic"}))));
        let apply =
            |n: u8| drop(platform.ready(&platform.instance("a", json!({"names": [method.to_lowercase()], "n": n}))));
        apply(1);
        assert_eq!(platform.child_writes(|| apply(2)), expected, "{method}");
    }
    hook.change(|_, request| reply(json!({"children": [request["children"]["ConfigMap.v1"]["recreate"]], "status": request["parent"]["status"]})));
    assert_none(platform.child_writes(|| platform.assert_at_rest(&platform.here(&platform.kind, "a"))));
    platform.expect(
        &platform.define(logic(&hook.relay.url, "RollingRecreate", json!({}))),
        "InvalidSpec",
        &["RollingRecreate"],
    );
}

#[test]
fn a_changed_hook_touches_no_child_until_the_instance_is_edited_and_under_never_not_even_then() {
    let hook = Service::start(sync("v1")).unwrap();
    let platform = Platform::new(logic(&hook.relay.url, "InPlace", json!({})));
    let app = platform.instance("a", json!({"names": ["x"], "n": 1}));
    platform.ready(&app);
    let after = |children: Value| {
        hook.change(move |_, _| {
            reply(json!({"children": children, "status": {"fresh": children.as_array().unwrap().len()}}))
        });
        platform.child_writes(|| {
            platform.restart();
            platform.poke(&app);
        })
    };
    let [changed, added] = ["x", "y"].map(|name| config_map(name, json!({"is": "v2"})));
    assert_none(after(json!([added])));
    assert_eq!(after(json!([changed, added])), ["PATCH y"]);
    assert_eq!(platform.expect(&app, "Synced", &["behind"])["fresh"], 2);

    hook.change(sync("v3"));
    platform.ready(&platform.apply(&app, json!({"names": ["x"], "n": 2})));
    assert_eq!([platform.data("x"), platform.data("y")], [json!({"is": "v3 2"}), Value::Null]);
    platform.ready(&platform.define(logic(&hook.relay.url, "InPlace", json!({"upgrade": "Never"}))));
    platform.expect(&platform.apply(&app, json!({"names": ["x"], "n": 3})), "Synced", &["behind"]);
    assert_eq!(platform.data("x"), json!({"is": "v3 2"}));
}

#[test]
fn a_hook_that_fails_deletes_nothing_shows_its_error_and_delays_only_its_own_kind() {
    let hook = Service::start(sync("v1")).unwrap();
    let slow = json!({"upgrade": "Automatic", "hooks": {"sync": {"webhook": {"timeout": "2s"}}}});
    let platform = Platform::new(logic(&hook.relay.url, "InPlace", slow));
    let app = platform.instance("a", json!({"names": ["x"], "n": 0}));
    platform.ready(&app);
    let stranger = json!({"children": [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "x"}}]}).to_string();
    let large = format!("\"{}\"", "x".repeat(9 << 20));
    let answers = [
        (500, "Traceback", "ProviderError", "500"),
        (200, "", "ProviderError", "is empty"),
        (200, "{\"children\": [", "ProviderError", "not JSON"),
        (200, "{\"children\": 3}", "ProviderError", "wrong type at children"),
        (200, "[1]", "ProviderError", "wrong type"),
        (200, &stranger, "ProviderError", "spec.childResources"),
        (200, &large, "ProviderError", "8 MiB"),
        (200, "{}", "ProviderError", "allowEmpty"),
    ];
    for (n, (status, text, reason, words)) in answers.into_iter().enumerate() {
        let text = text.to_owned();
        hook.change(move |_, _| (status, text.clone()));
        let status = platform.expect(&platform.apply(&app, json!({"names": ["x"], "n": n + 1})), reason, &[words]);
        assert_eq!([platform.data("x"), status["count"].clone()], [json!({"is": "v1 0"}), json!(1)]);
    }

    hook.relay.intercept(|_| Some(Fault::Hang));
    let hung: Vec<Handle> =
        (0..20).map(|index| platform.instance(&format!("hung-{index}"), json!({"names": []}))).collect();
    let other = format!("Other{}", platform.ns);
    platform.let_operate(&other);
    let spec = platform.spec(json!({"defines": {"kind": other}, "resources": [resource("it", json!({}), json!({}))]}));
    platform.ready(&platform.apply(&Handle::new("Blueprint", "", "others"), spec));
    platform.ready(&platform.apply(&platform.here(&other, "b"), json!({})));
    platform.expect(&hung[0], "ProviderUnavailable", &["does not answer"]);
    hook.change(sync("v1"));
    hook.relay.heal();
    platform.ready(&hung[0]);
}

#[test]
fn related_objects_are_read_as_the_account_and_their_changes_reach_the_children() {
    let hook = Service::start(|path, request| {
        let rules = json!([
            {"apiVersion": "v1", "resource": "secrets", "names": ["named"]},
            {"apiVersion": "v1", "resource": "serviceaccounts", "labelSelector": {"matchLabels": {"shown": request["parent"]["metadata"]["namespace"]}}},
        ]);
        let names =
            |kind: &str| request["related"][kind].as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(",");
        reply(match path {
            "/customize" => json!({"relatedResources": rules}),
            _ => {
                json!({"children": [config_map("x", json!({"is": names("Secret.v1") + " " + &names("ServiceAccount.v1")}))]})
            }
        })
    }).unwrap();
    let customize = json!({"version": "v2", "webhook": {"url": format!("{}/customize", hook.relay.url)}});
    let platform = Platform::new(logic(
        &hook.relay.url,
        "InPlace",
        json!({"hooks": {"sync": {"version": "v2"}, "customize": customize}}),
    ));
    let (app, ns) = (platform.instance("a", json!({})), &platform.ns);
    platform.expect(&app, "Forbidden", &["serviceaccounts"]);
    platform.allow(&["configmaps", "secrets", "serviceaccounts"]);
    becomes(|| platform.data("x"), json!({"is": " "}));
    let calls = hook.requests("/customize").len();
    platform.put_secret("named", "it", "1");
    becomes(|| platform.data("x"), json!({"is": format!("{ns}/named ")}));
    platform
        .kube
        .apply(&Handle::new("ServiceAccount", "default", ns).manifest(json!({"metadata": {"labels": {"shown": ns}}})))
        .unwrap();
    becomes(|| platform.data("x"), json!({"is": format!("{ns}/named default/{ns}")}));
    assert_eq!(hook.requests("/customize").len(), calls);
}

/// Installs the platform's kind, as those who run Metacontroller do themselves.
fn install_by_hand(platform: &Platform) {
    let any = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = json!({"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": any}});
    let names = json!({"kind": platform.kind, "plural": plural(&platform.kind)});
    let spec = json!({"group": "example.com", "names": names, "scope": "Namespaced", "versions": [version]});
    platform.kube.await_condition(&platform.apply(&definition_of(&platform.kind), spec), "Established").unwrap();
}

#[test]
fn what_metacontroller_left_is_taken_over_with_the_same_uids_and_can_be_deleted() {
    let hook = Service::start(|path, request| {
        if path == "/finalize" {
            return reply(json!({"children": [], "finalized": request["children"]["ConfigMap.v1"] == json!({})}));
        }
        let data = merged(&json!({}), &request["parent"]["spec"]["data"]);
        reply(json!({"children": [merged(&config_map("x", data), &json!({"metadata": {"labels": {"app": "a"}}}))]}))
    })
    .unwrap();
    let platform = Platform::without_blueprint();
    let plural = plural(&platform.kind);
    install_by_hand(&platform);
    let app = platform
        .instance("a", json!({"selector": {"matchLabels": {"app": "a"}}, "data": {"kept": "1", "dropped": "2"}}));
    platform
        .kube
        .patch(&app, &json!({"metadata": {"finalizers": ["metacontroller.io/compositecontroller-apps"]}}))
        .unwrap();
    let owner = json!({"apiVersion": "example.com/v1", "kind": platform.kind, "name": "a", "uid": platform.get(&app)["metadata"]["uid"], "controller": true});
    let left = |name: &str, metadata: Value| {
        let manifest = merged(&config_map(name, json!({"kept": "1", "dropped": "2"})), &json!({"metadata": metadata}));
        let create = format!("create -f - --field-manager=metacontroller -o json -n {}", platform.ns);
        platform.kubectl(&create, &manifest.to_string()).ends(0, &[]).json()["metadata"]["uid"].take()
    };
    let uid = left(
        "x",
        json!({"labels": {"app": "a"}, "ownerReferences": [owner], "annotations": {"metacontroller.k8s.io/last-applied-configuration": "{}"}}),
    );
    left("orphan", json!({"labels": {"app": "a"}}));
    left("stranger", json!({"labels": {"app": "b"}}));

    let finalize = json!({"webhook": {"url": format!("{}/finalize", hook.relay.url), "etag": {"enabled": true}}});
    let parent =
        json!({"apiVersion": "example.com/v1", "resource": plural, "revisionHistory": {"fieldPaths": ["spec"]}});
    let spec = logic(
        &hook.relay.url,
        "InPlace",
        json!({"generateSelector": null, "parentResource": parent, "hooks": {"finalize": finalize}}),
    );
    let controller = json!({"apiVersion": "metacontroller.k8s.io/v1alpha1", "kind": "CompositeController", "metadata": {"name": "apps"}, "spec": spec});
    let import = |controller: &Value| platform.fairlead("import metacontroller -f -", &controller.to_string());
    import(&merged(&controller, &json!({"kind": "DecoratorController"}))).ends(1, &["is a DecoratorController"]);
    platform.delete(&Handle::new("ClusterRole", "", &format!("{plural}-operator")));
    chart::list_account(&platform.kube, &platform.ns, "blueprint-apps").unwrap();
    platform.apply_all(&import(&controller).ends(0, &["etag is left out", "to serviceAccounts", "To hand over"]).out);
    platform.ready(&app);
    let x = platform.here("ConfigMap", "x");
    assert_eq!(
        json!([
            platform.get(&x)["metadata"]["uid"],
            platform.data("orphan"),
            platform.get(&app)["metadata"]["finalizers"]
        ]),
        json!([uid, null, ["fairlead.dev/finalizer"]])
    );

    platform.edit(&app, json!({"data": {"dropped": null}}));
    becomes(|| platform.data("x"), json!({"kept": "1"}));
    platform.remove(&app);
    assert!(platform.data("x").is_null() && !platform.data("stranger").is_null());
    assert_eq!(hook.requests("/finalize")[0]["finalizing"], true);
}

#[test]
fn a_single_threaded_hook_in_python_serves_many_instances_without_an_error() {
    let source = r#"
import json, os
from http.server import BaseHTTPRequestHandler, HTTPServer

class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        child = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": request["parent"]["metadata"]["name"]}}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"status": {"made": len(request["children"]["ConfigMap.v1"])}, "children": [child]}).encode())

HTTPServer(("127.0.0.1", int(os.environ["LISTEN"].split(":")[1])), Hook).serve_forever()
"#;
    let hook = Script::start(source, free_port().unwrap(), &[]).unwrap();
    let platform = Platform::new(logic(&hook.url, "InPlace", json!({})));
    platform.kill();
    let apps: Vec<Handle> =
        (0..sample::size(500, 150)).map(|index| platform.instance(&format!("app-{index}"), json!({}))).collect();
    platform.start();
    for app in &apps {
        platform.ready(app);
    }
    becomes(|| platform.log().matches("\"message\":\"All its children are ready").count(), apps.len());
    assert!(platform.kube.list(&platform.kind, &platform.ns).unwrap().iter().all(|it| it["status"]["made"] == 1));
    assert!(
        !platform.log().contains("Provider") && !hook.process.log().contains("Error"),
        "{}",
        hook.process.log_tail()
    );
}

#[test]
fn a_finalize_hook_that_still_lists_children_ends_the_deletion_and_cascade_orphan_keeps_them() {
    let hook = Service::start(|path, request| {
        let name = request["parent"]["metadata"]["name"].as_str().unwrap();
        let names = if path == "/sync" {
            vec![format!("{name}-pod"), format!("{name}-claim")]
        } else {
            vec![format!("{name}-claim")]
        };
        let children: Value = names.iter().map(|name| config_map(name, json!({"a": "1"}))).collect();
        reply(
            json!({"children": children, "finalized": request["children"]["ConfigMap.v1"].get(format!("{name}-pod")).is_none()}),
        )
    }).unwrap();
    let finalize = json!({"webhook": {"url": format!("{}/finalize", hook.relay.url)}});
    let platform = Platform::new(logic(&hook.relay.url, "InPlace", json!({"hooks": {"finalize": finalize}})));
    let [gone, kept] = ["gone", "kept"].map(|name| platform.instance(name, json!({})));
    platform.ready(&gone);
    platform.ready(&kept);
    assert_eq!(platform.child_writes(|| platform.remove(&gone)), ["DELETE gone-pod"]);

    assert_none(platform.child_writes(|| {
        let delete = format!("delete {} kept --cascade=orphan --wait=false -n {}", kept.kind, platform.ns);
        platform.kubectl(&delete, "").ends(0, &[]);
        becomes(
            || platform.kube.find(&kept).unwrap().is_some_and(|it| it["metadata"]["finalizers"] != json!(["orphan"])),
            false,
        );
    }));
    assert!(!platform.data("kept-pod").is_null());
}
