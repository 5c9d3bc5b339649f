//! One test's world: a borrowed control plane, a namespace, and an operator that reaches both through a relay.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use anyhow::ensure;
use base64::prelude::{BASE64_STANDARD, Engine};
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
    secrets: Mutex<BTreeSet<String>>,
    /// The metrics of each operator at its end, and all that commands have printed.
    pub(super) shown: Mutex<String>,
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
        let (kube, scratch, (operator, secrets, shown, tampered, is_used_up)) =
            (plane.kube.with_repository(), Scratch::new().unwrap(), Default::default());
        let mut scene = Self {
            kube,
            ns: String::new(),
            kube_relay,
            pod,
            operator,
            secrets,
            shown,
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

    pub fn restart_api_server(&mut self) {
        self.use_up_plane();
        self.expect_lost_writes();
        self.plane.as_mut().unwrap().restart_api_server().unwrap();
    }

    /// What marks call this cluster.
    pub fn cluster_id(&self) -> String {
        self.get(&Handle::new("Namespace", "", "kube-system"))["metadata"]["uid"].as_str().unwrap().into()
    }

    /// Moves to another cluster, which gets all that the test has applied and nothing else.
    pub fn rebuild(&mut self) {
        self.kill();
        let mut new = Self::new();
        new.ns.clone_from(&self.ns);
        new.secrets.lock().clone_from(&self.secrets.lock());
        for manifest in self.kube.repository() {
            eventually(|| new.kube.apply(&manifest));
        }
        *self = new;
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
        if let Some(operator) = self.operator.lock().take() {
            *self.shown.lock() += &operator.metrics();
        }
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

    /// Whether the operator has nothing left to do for a resource's present generation and latest request.
    pub fn is_synced(&self, resource: &Handle) -> bool {
        let object = self.kube.find(resource).unwrap().unwrap_or_default();
        let (metadata, status) = (&object["metadata"], &object["status"]);
        status["conditions"][0]["reason"] == "Synced"
            && status["plan"].is_null()
            && status["observedGeneration"] == metadata["generation"]
            && status["lastHandledReconcile"] == metadata["annotations"]["fairlead.dev/reconcile"]
    }

    pub fn annotate(&self, object: &Handle, name: &str, value: &str) {
        self.kube.patch(object, &json!({"metadata": {"annotations": {name: value}}})).unwrap();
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

    /// If a resource's memo has an attempt at a creation, runs `meanwhile` and moves that attempt into the past.
    pub fn backdate_attempt(&self, resource: &Handle, meanwhile: impl FnOnce()) {
        const MEMO: &str = "fairlead.dev/memo";
        let metadata = self.kube.find(resource).unwrap().unwrap_or_default()["metadata"].take();
        let mut memo: Value = serde_json::from_str(metadata["annotations"][MEMO].as_str().unwrap_or("{}")).unwrap();
        if memo["notes"]["attemptedAt"].as_str().is_some_and(|time| !time.starts_with("2000")) {
            meanwhile();
            memo["notes"]["attemptedAt"] = "2000-01-01T00:00:00Z".into();
            let metadata =
                json!({"annotations": {MEMO: memo.to_string()}, "resourceVersion": metadata["resourceVersion"]});
            // If the resource has moved on meanwhile, it was not waiting any more.
            let _ = self.kube.patch(resource, &json!({"metadata": metadata}));
        }
    }

    /// Whether the message of a resource's Ready condition has these words in it.
    pub fn says(&self, resource: &Handle, words: &str) -> bool {
        let object = self.kube.find(resource).unwrap().unwrap_or_default();
        object["status"]["conditions"][0]["message"].as_str().is_some_and(|message| message.contains(words))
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
        self.annotate(resource, "poke", &before.to_string());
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
        for secret in ["clientSecret", "password", "token"].iter().filter_map(|key| data.get(*key)) {
            self.guard(secret);
        }
        data
    }

    /// Fails the test at its end if `secret` has shown up in a log, a status, an Event, a metric or a command's output.
    pub fn guard(&self, secret: &str) {
        let lines = secret.lines().filter(|line| line.len() > 10 && !line.starts_with("-----"));
        self.secrets.lock().extend(lines.map(String::from));
    }

    /// The messages of a resource's Events with this reason.
    pub fn events(&self, resource: &Handle, reason: &str) -> Vec<String> {
        let events = self.kube.list("Event", &resource.namespace).unwrap().into_iter();
        let ours =
            events.filter(|event| event["involvedObject"]["name"] == *resource.name && event["reason"] == reason);
        ours.map(|event| event["message"].as_str().unwrap().into()).collect()
    }

    fn check_invariants(&self) {
        let (mut latest, mut public) = (HashMap::new(), self.log() + &self.shown.lock());
        assert!(!public.contains("panicked"), "the operator panicked");
        for call in self
            .kube_relay
            .calls()
            .iter()
            .filter(|call| call.is_write() && !call.path.contains("/secrets") && !call.body.is_empty())
        {
            public = public + "\n" + &call.body;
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
            for form in [secret, &BASE64_STANDARD.encode(secret)] {
                assert_eq!(public.lines().find(|line| line.contains(form)), None, "the secret {secret} has leaked");
            }
        }
        assert_eq!(public.lines().find(|line| line.contains("eyJhbGci")), None, "a token has leaked");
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
