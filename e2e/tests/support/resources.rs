//! What a test does with resources and Secrets, and what it waits for.

use std::collections::BTreeMap;

use fairlead_lab::Call;

use super::*;

impl Scene {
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

    /// The schema of a kind's spec, as the API server has it.
    pub fn schema(&self, kind: &str) -> Value {
        self.get(&definition_of(kind))["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].take()
    }

    /// Drops a resource's status, as a restore from a backup does.
    pub fn wipe_status(&self, resource: &Handle) {
        self.expect_lost_writes();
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

    /// How many of these resources have this reason now.
    pub fn count(&self, resources: &[Handle], reason: &str) -> usize {
        resources.iter().filter(|it| self.get(it)["status"]["conditions"][0]["reason"] == reason).count()
    }

    /// How many passes over a resource have ended.
    pub fn passes(&self, resource: &Handle) -> usize {
        self.log.passes(resource)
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

    /// The messages of a resource's Events with this reason.
    pub fn events(&self, resource: &Handle, reason: &str) -> Vec<String> {
        let events = self.kube.list("Event", &resource.namespace).unwrap().into_iter();
        let ours =
            events.filter(|event| event["involvedObject"]["name"] == *resource.name && event["reason"] == reason);
        ours.map(|event| event["message"].as_str().unwrap().into()).collect()
    }

    /// Asserts that further passes over a resource write nothing to Kubernetes.
    #[track_caller]
    pub fn assert_at_rest(&self, resource: &Handle) {
        self.poke(resource);
        assert_none(self.kube_writes_during(|| self.poke(resource)));
    }

    /// The writes to Kubernetes while `work` runs. Until its watch tells, the operator may still patch a resource that has just gone.
    pub fn kube_writes_during(&self, work: impl FnOnce()) -> Vec<String> {
        let calls = self.kube_relay.calls_during(work).into_iter();
        let is_late = |call: &Call| {
            call.method == "PATCH" && call.path.contains("fairlead.dev/") && call.status().is_some_and(|it| it == 404)
        };
        let writes = calls.filter(|call| call.is_write() && !is_late(call));
        writes.map(|call| format!("{} {}", call.method, call.path)).collect()
    }
}
