//! Blueprints. Each test defines a kind of its own, since the operator never deletes a CRD.

mod commands;
mod examples;
mod hooks;
mod subjects;
mod templates;

use fairlead_lab::chart;

pub use self::subjects::Expanding;
use crate::support::*;

/// A scene with a Blueprint, of which the test's namespace is a tenant.
struct Platform {
    scene: Scene,
    blueprint: Handle,
    kind: String,
}

wraps_scene!(Platform);

impl Platform {
    fn new(logic: Value) -> Self {
        let platform = Self::without_blueprint();
        platform.ready(&platform.define(logic));
        platform
    }

    /// Its ServiceAccount may write ConfigMaps, Secrets and pods.
    fn without_blueprint() -> Self {
        let scene = Scene::new();
        let platform =
            Self { blueprint: Handle::new("Blueprint", "", "apps"), kind: format!("App{}", scene.ns), scene };
        platform.allow(&["configmaps", "secrets", "pods", "namespaces"]);
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": platform.ns});
        let account = json!({"kind": "ServiceAccount", "namespace": platform.ns, "name": "apps"});
        let binding = Handle::new("ClusterRoleBinding", "", &platform.ns)
            .manifest(json!({"roleRef": role, "subjects": [account]}));
        platform.kube.apply(&binding).unwrap();
        chart::list_account(&platform.kube, &platform.ns, "apps").unwrap();
        platform.let_operate(&platform.kind);
        platform
    }

    fn let_operate(&self, kind: &str) {
        let children = ["configmaps", "pods", "serviceaccounts"];
        chart::aggregate(&self.kube, &plural(kind), &children).unwrap();
    }

    fn allow(&self, resources: &[&str]) {
        let rule =
            json!({"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list", "create", "patch", "delete"]});
        self.kube.apply(&Handle::new("ClusterRole", "", &self.ns).manifest(json!({"rules": [rule]}))).unwrap();
    }

    fn spec(&self, logic: Value) -> Value {
        let spec = json!({
            "defines": {"group": "example.com", "version": "v1", "kind": self.kind},
            "serviceAccount": {"namespace": self.ns, "name": "apps"},
            "tenants": [{"namespaces": [self.ns]}],
        });
        merged(&spec, &logic)
    }

    fn define(&self, logic: Value) -> Handle {
        self.apply(&self.blueprint, self.spec(logic))
    }

    fn instance(&self, name: &str, spec: Value) -> Handle {
        self.apply(&self.here(&self.kind, name), spec)
    }

    fn here(&self, kind: &str, name: &str) -> Handle {
        Handle::new(kind, &self.ns, name)
    }

    /// The data of a ConfigMap, or null.
    fn data(&self, name: &str) -> Value {
        self.kube.find(&self.here("ConfigMap", name)).unwrap().unwrap_or_default()["data"].take()
    }

    /// The writes to children that are made while `work` runs, each as its method and the child's name.
    fn child_writes(&self, work: impl FnOnce()) -> Vec<String> {
        let calls = self.kube_relay.calls_during(work).into_iter();
        let writes = calls.filter(|it| it.is_write() && it.path.starts_with("/api/") && !it.path.contains("/events"));
        writes
            .map(|it| format!("{} {}", it.method, it.path.split('?').next().unwrap().rsplit('/').next().unwrap()))
            .collect()
    }
}

fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

fn resource(id: &str, data: Value, more: Value) -> Value {
    merged(&json!({"id": id, "template": config_map(&format!("$(self.metadata.name)-{id}"), data)}), &more)
}
