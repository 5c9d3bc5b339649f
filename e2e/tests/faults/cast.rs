//! Subjects on their provider, and what trials do with all of them at once.

use std::{
    ops::Deref,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::{Provider, Subject};
use crate::support::*;

/// The kinds of objects that resources own in their namespace.
const OWNED: [&str; 3] = ["Secret", "ConfigMap", "PersistentVolumeClaim"];

pub struct Cast<P> {
    pub provider: P,
    pub subjects: Vec<Subject>,
    /// The resources that the subjects need, without the connection.
    pub parents: Vec<Handle>,
}

impl<P> Deref for Cast<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.provider
    }
}

impl Subject {
    /// Its spec, with the value that `pick` takes from the choices of each field.
    pub fn spec_with(&self, mut pick: impl FnMut(&[Value]) -> &Value) -> Value {
        let choices = self.choices.as_object().unwrap().iter();
        merged(&self.spec, &choices.map(|(field, values)| (field, pick(values.as_array().unwrap()).clone())).collect())
    }

    pub fn version(&self, index: usize) -> Value {
        self.spec_with(|values| &values[index])
    }
}

impl<P: Provider> Cast<P> {
    /// With the parents Ready, and no subject applied.
    pub fn new(kinds: &[fn(&P) -> Subject]) -> Self {
        Self::on(P::start(), kinds)
    }

    pub fn on(provider: P, kinds: &[fn(&P) -> Subject]) -> Self {
        let subjects = kinds.iter().map(|kind| kind(&provider)).collect();
        let mut parents: Vec<Handle> = provider.kube.repository().iter().map(Handle::of).collect();
        parents.retain(|it| it.api_version.contains("fairlead.dev") && it != provider.connection());
        let cast = Self { provider, subjects, parents };
        cast.settle(&cast.parents);
        cast
    }

    pub fn resources(&self) -> Vec<Handle> {
        self.subjects.iter().map(|subject| subject.resource.clone()).collect()
    }

    /// Applies one version of each subject.
    pub fn declare_all(&self, version: usize) {
        for subject in &self.subjects {
            self.apply(&subject.resource, subject.version(version));
        }
    }

    /// The same, and gives the state that this leads to.
    #[track_caller]
    pub fn provide_all(&self, version: usize) -> Value {
        self.declare_all(version);
        self.settle(&self.resources());
        self.state()
    }

    pub fn delete_all(&self) {
        self.resources().iter().for_each(|resource| self.delete(resource));
    }

    #[track_caller]
    pub fn remove_all(&self) {
        self.delete_all();
        self.resources().iter().for_each(|resource| becomes(|| self.is_gone(resource), true));
    }

    pub fn is_gone(&self, resource: &Handle) -> bool {
        self.hurry(resource);
        self.kube.find(resource).unwrap().is_none()
    }

    pub fn is_done(&self, resource: &Handle) -> bool {
        self.hurry(resource);
        self.is_synced(resource)
    }

    #[track_caller]
    pub fn settle(&self, resources: &[Handle]) {
        for resource in resources {
            eventually(|| {
                ensure!(self.is_done(resource), "{} has {}", resource.path(), self.get(resource)["status"]);
                Ok(())
            });
        }
    }

    /// Asks for a pass, as `fairlead reconcile` does. The resource is not done until it has had that.
    pub fn ask_for_pass(&self, resource: &Handle) {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        self.annotate(resource, "fairlead.dev/reconcile", &COUNT.fetch_add(1, Relaxed).to_string());
    }

    /// Has each subject looked at, and waits until all are done.
    #[track_caller]
    pub fn look_again(&self) {
        self.resources().iter().for_each(|resource| self.ask_for_pass(resource));
        self.settle(&self.resources());
    }

    /// Asserts that passes over all subjects write nothing but the answer to the request for them.
    #[track_caller]
    pub fn assert_silent(&self) {
        self.look_again();
        let before = self.relay().writes().len();
        let mut writes = self.kube_writes_during(|| self.look_again());
        writes.retain(|write| !write.contains("/events"));
        assert!(writes.len() == self.subjects.len() && writes.iter().all(|it| it.contains("/status")), "{writes:#?}");
        assert_none(self.relay().writes().split_off(before));
    }

    /// The objects that resources own.
    pub fn objects(&self) -> Vec<Value> {
        let listed = OWNED.map(|kind| (kind, &*self.ns)).into_iter().chain([("PersistentVolume", "")]);
        let typed = |(kind, namespace)| {
            let items = self.kube.list(kind, namespace).unwrap().into_iter();
            items.map(move |item| merged(&item, &json!({"apiVersion": "v1", "kind": kind})))
        };
        let is_owned = |it: &Value| {
            let labels = &it["metadata"]["labels"];
            ["fairlead.dev/owner", "fairlead.dev/instance"].iter().any(|label| labels.get(label).is_some())
                && it["spec"]["claimRef"].get("namespace").is_none_or(|namespace| *namespace == *self.ns)
        };
        listed.flat_map(typed).filter(is_owned).collect()
    }

    /// What is in the provider.
    pub fn things(&self) -> Value {
        merged(&self.state(), &json!({"objects": null}))
    }

    /// That, and the outline of the objects that resources own.
    pub fn state(&self) -> Value {
        merged(&self.own_state(), &json!({"census": self.census()}))
    }

    /// The same without the census, which takes longest.
    pub fn own_state(&self) -> Value {
        let things: Value = self.subjects.iter().map(|subject| self.thing(&subject.resource)).collect();
        let outline = |it: &Value| {
            let keys: Vec<&String> = it["data"].as_object().into_iter().flat_map(|data| data.keys()).collect();
            let name = it["metadata"].get("namespace").map(|_| &it["metadata"]["name"]);
            format!("{} {} of {} {keys:?}", it["kind"], json!(name), it["metadata"]["ownerReferences"][0]["name"])
        };
        let mut objects: Vec<String> = self.objects().iter().map(outline).collect();
        objects.sort();
        json!({"things": things, "objects": objects})
    }

    pub fn identities(&self) -> Value {
        self.subjects.iter().map(|subject| self.identity(&subject.resource)).collect()
    }

    /// The secret values that pods hold.
    pub fn secrets(&self) -> Vec<String> {
        let objects = self.objects();
        let values = objects.iter().flat_map(|it| ["clientSecret", "password", "token"].map(|key| it["data"].get(key)));
        values.flatten().map(Value::to_string).collect()
    }
}
