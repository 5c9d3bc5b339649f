//! One test's world: a borrowed control plane, a namespace, and an operator that reaches both through a relay.

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use fairlead_lab::{ControlPlane, Handle, Kube, Operator, Pod, Relay, Scratch, generated};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use super::{eventually, invariants, log::Log};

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
    pub(super) log: Log,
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
            log: Log::new(scratch.path().join("operator.log")),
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
        *self.operator.lock() = Some(self.pod.start(self.log.path.clone()).unwrap());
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
        self.expect_lost_writes();
        self.plane.as_mut().unwrap().restart_api_server().unwrap();
    }

    /// What marks call this cluster.
    pub fn cluster_id(&self) -> String {
        self.namespace_id("kube-system")
    }

    /// What marks call a namespace.
    pub fn namespace_id(&self, name: &str) -> String {
        self.get(&Handle::new("Namespace", "", name))["metadata"]["uid"].as_str().unwrap().into()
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

    pub fn restart(&self) {
        self.kill();
        self.start();
    }

    pub fn operator(&self) -> parking_lot::MappedMutexGuard<'_, Operator> {
        MutexGuard::map(self.operator.lock(), |operator| operator.as_mut().unwrap())
    }

    pub fn log(&self) -> String {
        self.log.text()
    }

    /// Fails the test at its end if `secret` has shown up in a log, a status, an Event, a metric or a command's output.
    pub fn guard(&self, secret: &str) {
        let lines = secret.lines().filter(|line| line.len() > 10 && !line.starts_with("-----"));
        self.secrets.lock().extend(lines.map(String::from));
    }

    /// Tells the checks that a write of the status may have been recorded without having happened.
    pub fn expect_lost_writes(&self) {
        *self.tampered.lock() = true;
    }

    fn check_invariants(&self, resources: &[Value]) {
        let mut public = self.log() + &self.shown.lock();
        assert!(!public.contains("panicked"), "the operator panicked");
        let mut writes = self.kube_relay.calls();
        writes.retain(|call| call.is_write() && !call.path.contains("/secrets") && !call.body.is_empty());
        invariants::check_writes(&writes, *self.tampered.lock());
        public.extend(writes.iter().flat_map(|call| ["\n", &call.body]));
        for resource in resources.iter().filter(|resource| resource["status"]["observedGeneration"] != -1) {
            invariants::check_status(&resource["status"]);
            public += &resource.to_string();
        }
        invariants::check_secrecy(&public, &self.secrets.lock());
    }

    /// The resources of Fairlead's own kinds.
    fn resources(&self) -> Vec<Value> {
        let kinds = KINDS.get_or_init(|| {
            let definitions = generated::definitions(Path::new(BINARY), &[]).unwrap();
            definitions.iter().map(|it| it["spec"]["names"]["kind"].as_str().unwrap().into()).collect()
        });
        kinds.iter().flat_map(|kind| self.kube.list(kind, "").unwrap()).collect()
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
        let resources = self.resources();
        self.check_invariants(&resources);
        for resource in &resources {
            self.rip_out(&Handle::of(resource));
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
