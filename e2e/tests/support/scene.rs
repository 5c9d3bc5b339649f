//! One test's world: a borrowed control plane, a namespace, and an operator that reaches both through a relay.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use anyhow::ensure;
use fairlead_lab::{Call, ControlPlane, Handle, Kube, Operator, Pod, Relay, Scratch, generated};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use super::{assert_none, becomes, eventually, invariants, merged};

pub const BINARY: &str = env!("CARGO_BIN_EXE_fairlead");

/// Control planes that no test is using.
static IDLE: Mutex<Vec<ControlPlane>> = Mutex::new(Vec::new());

static KINDS: OnceLock<Vec<String>> = OnceLock::new();

pub struct Scene {
    pub kube: Kube,
    /// The test's namespace, whose name no other test has.
    pub ns: String,
    /// Between the operator and the API server.
    pub kube_relay: Relay,
    /// The operator as the chart runs it, but for its log level.
    pub pod: Pod,
    operator: Mutex<Option<Operator>>,
    /// Values that must show up nowhere but in Secrets.
    secrets: Mutex<Vec<String>>,
    /// Whether the test has rewritten a status itself.
    tampered: Mutex<bool>,
    plane: Option<ControlPlane>,
    /// Whether the chart is no longer as the next test would expect it.
    is_used_up: Mutex<bool>,
    scratch: Scratch,
}

/// An operator beside the scene's own.
pub struct Replica {
    pub operator: Operator,
    /// Between it and the API server.
    pub relay: Relay,
}

impl Scene {
    pub fn new() -> Self {
        let idle = IDLE.lock().pop();
        let plane = idle.unwrap_or_else(|| ControlPlane::start(&json!({})).unwrap());
        let kube_relay = plane.relay().unwrap().0;
        let pod = plane.pod(Path::new(BINARY), "fairlead", &kube_relay.url).unwrap().with("log-level", "trace");
        let (kube, scratch, (operator, secrets, tampered, is_used_up)) =
            (plane.kube.clone(), Scratch::new().unwrap(), Default::default());
        let mut scene = Self {
            kube,
            ns: String::new(),
            kube_relay,
            pod,
            operator,
            secrets,
            tampered,
            is_used_up,
            plane: Some(plane),
            scratch,
        };
        scene.ns = scene.new_namespace();
        scene.start();
        scene
    }

    pub fn new_namespace(&self) -> String {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("t{}", COUNT.fetch_add(1, Relaxed));
        self.kube.apply(&Handle::new("Namespace", "", &name).manifest(json!({}))).unwrap();
        name
    }

    pub fn plane(&self) -> &ControlPlane {
        self.plane.as_ref().unwrap()
    }

    pub fn start(&self) {
        let log = self.folder().join("operator.log");
        *self.operator.lock() = Some(self.pod.start(log).unwrap());
    }

    /// Lets no other test have this control plane afterwards. A test that changes what the chart installed needs that.
    pub fn use_up_plane(&self) {
        *self.is_used_up.lock() = true;
    }

    /// Gives the chart other values.
    pub fn upgrade(&self, values: Value) {
        self.use_up_plane();
        self.plane().install(&values).unwrap();
    }

    /// Starts a further pod of one of the chart's Deployments.
    pub fn replica(&self, deployment: &str, name: &str) -> Replica {
        let relay = self.plane().relay().unwrap().0;
        let pod = Pod { name: name.into(), ..self.plane().pod(Path::new(BINARY), deployment, &relay.url).unwrap() };
        Replica { operator: pod.start(self.folder().join(format!("{name}.log"))).unwrap(), relay }
    }

    /// A folder that goes with the test.
    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// Writes a file into it, and gives its path.
    pub fn file(&self, name: &str, text: &str) -> String {
        self.scratch.write(name, text).unwrap()
    }

    pub fn kill(&self) {
        self.operator.lock().take();
    }

    pub fn operator(&self) -> parking_lot::MappedMutexGuard<'_, Operator> {
        MutexGuard::map(self.operator.lock(), |operator| operator.as_mut().unwrap())
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder().join("operator.log")).unwrap_or_default()
    }

    /// Applies a resource whose spec is exactly `spec`.
    #[track_caller]
    pub fn apply(&self, resource: &Handle, spec: Value) -> Handle {
        self.kube.apply(&resource.manifest(json!({"spec": spec}))).unwrap()
    }

    /// Applies the resource again, with `patch` merged into its spec.
    #[track_caller]
    pub fn edit(&self, resource: &Handle, patch: Value) {
        self.apply(resource, merged(&self.get(resource)["spec"], &patch));
    }

    /// What the API server says against this spec.
    #[track_caller]
    pub fn refusal(&self, resource: &Handle, spec: Value) -> String {
        self.kube.apply(&resource.manifest(json!({"spec": spec}))).expect_err(&spec.to_string()).to_string()
    }

    #[track_caller]
    pub fn get(&self, object: &Handle) -> Value {
        self.kube.get(object).unwrap()
    }

    /// Drops a resource's status, as a restore from a backup does.
    pub fn wipe_status(&self, resource: &Handle) {
        *self.tampered.lock() = true;
        self.kube.patch(resource, &json!({"status": null})).unwrap();
    }

    /// Waits until the present generation is Ready, and gives its status.
    #[track_caller]
    pub fn ready(&self, resource: &Handle) -> Value {
        self.expect(resource, "Synced", &[])
    }

    /// Waits until the present generation has this reason and these words in its message, and gives its status.
    #[track_caller]
    pub fn expect(&self, resource: &Handle, reason: &str, words: &[&str]) -> Value {
        eventually(|| {
            let mut object = self.kube.get(resource)?;
            let (status, generation) = (object["status"].take(), &object["metadata"]["generation"]);
            let (ready, message) =
                (&status["conditions"][0], status["conditions"][0]["message"].as_str().unwrap_or(""));
            let fits = ready["reason"] == reason && words.iter().all(|word| message.contains(word));
            ensure!(
                fits && status["observedGeneration"] == *generation,
                "{} is not {reason} {words:?}: {status}",
                resource.path()
            );
            Ok(status)
        })
    }

    pub fn delete(&self, object: &Handle) {
        self.kube.delete(object).unwrap();
    }

    #[track_caller]
    pub fn gone(&self, object: &Handle) {
        becomes(|| self.kube.find(object).unwrap(), None);
    }

    /// Deletes an object, and waits until it is gone.
    #[track_caller]
    pub fn remove(&self, object: &Handle) {
        self.delete(object);
        self.gone(object);
    }

    /// Removes a resource behind the operator's back, as the loss of a cluster does.
    pub fn rip_out(&self, resource: &Handle) {
        self.kube.patch(resource, &json!({"metadata": {"finalizers": null}})).unwrap();
        self.delete(resource);
    }

    /// How many passes over a resource have ended.
    pub fn passes(&self, resource: &Handle) -> usize {
        let span =
            format!(r#""kind":"{}","name":"{}","namespace":"{}""#, resource.kind, resource.name, resource.namespace);
        self.log().lines().filter(|line| line.contains("pass ended") && line.contains(&span)).count()
    }

    /// Has the operator look at a resource, and waits until it has.
    #[track_caller]
    pub fn poke(&self, resource: &Handle) {
        let before = self.passes(resource);
        self.kube.patch(resource, &json!({"metadata": {"annotations": {"poke": before.to_string()}}})).unwrap();
        becomes(|| self.passes(resource) > before, true);
    }

    /// Creates or replaces a Secret in the test's namespace.
    pub fn put_secret(&self, name: &str, key: &str, value: &str) -> Handle {
        self.guard(value.trim());
        self.kube.put_secret(&self.ns, name, &[(key, value)]).unwrap()
    }

    /// Waits for a Secret in the test's namespace, and gives its data.
    #[track_caller]
    pub fn secret(&self, name: &str) -> BTreeMap<String, String> {
        let data = eventually(|| self.kube.secret(&self.ns, name));
        for secret in ["clientSecret", "password"].iter().filter_map(|key| data.get(*key)) {
            self.guard(secret);
        }
        data
    }

    /// Fails the test at its end if `secret` has shown up in a log, a status or an Event.
    pub fn guard(&self, secret: &str) {
        self.secrets.lock().extend((secret.len() > 10).then(|| secret.to_owned()));
    }

    /// The messages of a resource's Events with this reason.
    pub fn events(&self, resource: &Handle, reason: &str) -> Vec<String> {
        let events = self.kube.list("Event", &resource.namespace).unwrap().into_iter();
        let ours =
            events.filter(|event| event["involvedObject"]["name"] == *resource.name && event["reason"] == reason);
        ours.map(|event| event["message"].as_str().unwrap().into()).collect()
    }

    fn check_invariants(&self) {
        let (mut latest, mut public) = (HashMap::new(), self.log());
        assert!(!public.contains("panicked"), "the operator panicked");
        for call in self
            .kube_relay
            .calls()
            .iter()
            .filter(|call| call.is_write() && !call.path.contains("/secrets") && !call.body.is_empty())
        {
            public += &call.body;
            let body: Value = serde_json::from_str(&call.body).unwrap();
            if call.path.contains("/status?") {
                invariants::check_status(&body[1]["value"]);
                let earlier = latest.insert(
                    body[0]["value"].to_string(),
                    call.status().is_some_and(|it| it.is_success()).then(|| body[1]["value"].clone()),
                );
                earlier
                    .flatten()
                    .filter(|_| !*self.tampered.lock())
                    .inspect(|it| invariants::check_succession(it, &body[1]["value"]));
            } else if call.path.contains("fairlead.dev/") && !call.body.contains("fairlead.dev/instance") {
                assert!(body.get("spec").is_none(), "the operator wrote a spec: {body}");
            }
        }
        for resource in self.resources().iter().filter(|resource| resource["status"]["observedGeneration"] != -1) {
            invariants::check_status(&resource["status"]);
            public += &resource.to_string();
        }
        for secret in self.secrets.lock().iter() {
            assert!(!public.contains(secret), "the secret {secret} has leaked");
        }
    }

    /// Tells the checks that a write of the status may have been recorded without having happened.
    pub fn expect_lost_writes(&self) {
        *self.tampered.lock() = true;
    }

    /// The resources of Fairlead's own kinds.
    fn resources(&self) -> Vec<Value> {
        let kinds = KINDS.get_or_init(|| {
            let definitions = generated::definitions(Path::new(BINARY), &[]).unwrap();
            definitions.iter().map(|it| it["spec"]["names"]["kind"].as_str().unwrap().into()).collect()
        });
        kinds.iter().flat_map(|kind| self.kube.list(kind, "").unwrap()).collect()
    }

    /// Asserts that further passes over a resource write nothing to Kubernetes.
    #[track_caller]
    pub fn assert_at_rest(&self, resource: &Handle) {
        self.poke(resource);
        assert_none(self.kube_writes_during(|| self.poke(resource)));
    }

    /// The writes to Kubernetes while `work` runs. Until its watch tells, the operator may still patch a resource that has just gone.
    pub fn kube_writes_during(&self, work: impl FnOnce()) -> Vec<String> {
        let before = self.kube_relay.calls().len();
        work();
        let calls = self.kube_relay.calls().split_off(before).into_iter();
        let is_late = |call: &Call| {
            call.method == "PATCH" && call.path.contains("fairlead.dev/") && call.status().is_some_and(|it| it == 404)
        };
        let writes = calls.filter(|call| call.is_write() && !is_late(call));
        writes.map(|call| format!("{} {}", call.method, call.path)).collect()
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().filter(|line| !line.contains("TRACE")).collect();
            eprintln!("The operator's log ends:\n{}", lines[lines.len().saturating_sub(15)..].join("\n"));
            return;
        }
        self.check_invariants();
        for resource in self.resources() {
            self.rip_out(&Handle::of(&resource));
        }
        for role in self.kube.list("ClusterRole", "").unwrap() {
            if role["metadata"]["labels"].get("fairlead.dev/aggregate-to-operator").is_some() {
                self.delete(&Handle::new("ClusterRole", "", &Handle::of(&role).name));
            }
        }
        self.delete(&Handle::new("Lease", fairlead_lab::chart::NAMESPACE, ""));
        IDLE.lock().extend(self.plane.take_if(|_| !*self.is_used_up.lock()));
    }
}
