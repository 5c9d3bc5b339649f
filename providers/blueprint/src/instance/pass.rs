//! One pass over one instance: expand, plan and act until nothing is left, and then tell of the laggard.

use std::sync::Arc;

use fairlead_core::{
    Class, Depth, Error, Key, Kubernetes, Memo, Next, Object, Preview, Reason, Report, Result, Status, World, digest,
    json::text,
    pass::{Managed, hold},
};
use serde_json::{Map, Value, json};

use super::{Instances, Memory, Notes};
use crate::{
    children::{
        Children, Expansion, Owner, is_going, is_secret,
        planning::{self, Policy, Step},
        readiness,
    },
    logic::Logic,
    spec::Upgrade,
    templates::{Surroundings, Templates},
};

/// A chain of references cannot be longer than there are templates.
const MOST_ROUNDS: usize = 101;
/// How Metacontroller's finalizers begin. We do their work, so we take their place.
const FORERUNNER: &str = "metacontroller.io/compositecontroller-";

pub struct Pass<'a> {
    pub(super) kind: &'a Instances,
    pub(super) world: &'a dyn World,
    pub(super) kubernetes: &'a dyn Kubernetes,
    /// The instance, as of our last write to it.
    pub(super) resource: Arc<Object>,
    pub(super) owner: Owner,
    pub(super) notes: Notes,
    pub(super) children: Children,
    pub(super) memory: Memory,
    /// The fields of the status that the logic gives.
    pub(super) status: Map<String, Value>,
    /// Whether the instance is being deleted, and its children are to stay.
    pub(super) is_orphaning: bool,
    /// In a rehearsal, this takes the place of every write.
    pub(super) preview: Option<Preview>,
}

/// Where the children stand once no step is due.
#[derive(Clone, Default)]
pub(super) struct Standing {
    pub laggard: Option<Error>,
    pub is_behind: bool,
    pub is_finalized: bool,
    pub next: Option<Next>,
}

impl<'a> Pass<'a> {
    pub fn new(kind: &'a Instances, resource: Arc<Object>, world: &'a dyn World) -> Result<Self> {
        let kubernetes = world.kubernetes().ok_or_else(|| Error::failed("An instance needs a cluster."))?;
        let mut instance = resource.whole();
        (instance["apiVersion"], instance["kind"]) =
            (kind.parent.object_type.api_version().into(), resource.key.kind().into());
        if kubernetes.is_rehearsal() {
            fill_defaults(&mut instance, &kind.definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]);
        }
        let (status, owner) = (Status::others(&instance["status"]), Owner::new(&resource.key, instance));
        let found = kubernetes.children(&owner.label).into_iter().map(|child| (child.key.clone(), child.whole()));
        let children =
            found.filter(|(key, child)| owner.has_marked(key, child) && kind.types.contains_key(key.kind())).collect();
        let memory = kind.memory.lock().remove(&resource.key).unwrap_or_default();
        Ok(Self {
            kind,
            world,
            kubernetes,
            notes: Notes::of(&resource),
            resource,
            owner,
            children,
            memory,
            status,
            is_orphaning: false,
            preview: None,
        })
    }

    pub async fn run(mut self) -> Report {
        let report = self.attend(Depth::Plan).await.unwrap_or_else(Report::from);
        if self.resource.is_held() && (!self.memory.accepted.is_empty() || !self.memory.answers.is_empty()) {
            self.kind.memory.lock().insert(self.resource.key.clone(), self.memory);
        }
        Report { beside: Some(self.status), ..report }
    }

    pub async fn rehearse(mut self, depth: Depth) -> Result<Preview> {
        let (place, is_new) = (Some(self.kind.place(&self.resource.key)), !self.resource.is_held());
        self.preview = Some(Preview { place, is_named: true, is_new, ..Preview::default() });
        self.attend(depth).await?;
        let last_refusal = self.last_refusal();
        let preview = self.preview.unwrap_or_default();
        Ok(Preview { remark: last_refusal.filter(|_| !preview.steps.is_empty()).or(preview.remark), ..preview })
    }

    /// For an instance that keeps to a revision under which the API server has refused a child. No preview can tell that.
    fn last_refusal(&self) -> Option<String> {
        let is_behind = self.notes.revision.as_ref().is_some_and(|revision| *revision != self.kind.latest);
        let status = self.resource.status();
        let ready =
            status.ready().filter(|it| is_behind && !self.resource.deleting && it.reason == Reason::InvalidSpec)?;
        let refusal = ready.message.trim_end_matches(self.lag()).trim_end();
        Some(format!("These steps have been refused before, and may be again: {refusal} {}", self.lag()))
    }

    async fn attend(&mut self, depth: Depth) -> Result<Report> {
        let api = self.world.api(&self.kind.place(&self.resource.key), self.resource.deleting);
        if let Err(error @ Error { class: Class::Interrupted, .. }) = api {
            return Err(error);
        }
        let selector = self.kind.existing.as_ref().and_then(|it| it.label_selector.as_ref());
        if self.resource.deleting || selector.is_some_and(|it| !it.matches(&self.resource.labels())) {
            return self.delete(api).await;
        }
        if self.world.namespace(self.resource.key.namespace()).is_some_and(|namespace| namespace.deleting) {
            return Ok(Report::silent(Next::Rest));
        }
        self.kind.locate(&self.resource, self.world)?;

        let (revision, logic) = self.logic()?;
        let standing = match logic {
            Logic::Templates(templates) => {
                let standing = self.follow_templates(revision, templates).await;
                standing.map_err(|error| self.explain(revision, error))?
            }
            Logic::Hooks(_) if depth == Depth::Check => Standing::default(),
            Logic::Hooks(hooked) => self.follow_hook(hooked, &api?, false).await?,
        };
        Ok(self.conclude(revision, standing))
    }

    pub(super) fn spec_digest(&self) -> String {
        digest(&self.owner.instance["spec"].to_string())
    }

    /// The revision that the instance expands by.
    fn logic(&self) -> Result<(&'a str, &'a Logic)> {
        let Instances { upgrade, latest, logics, .. } = self.kind;
        let stays = *upgrade == Upgrade::Never || *upgrade == Upgrade::OnEdit && self.notes.input == self.spec_digest();
        // `kubectl replace` drops the memo, but not the status.
        let shown = || self.status.get("revision").and_then(Value::as_str).filter(|_| self.kind.existing.is_none());
        let is_unedited = self.resource.status().observed_generation == self.resource.generation;
        let kept = match &self.notes.revision {
            Some(revision) => stays.then_some(revision.as_str()),
            None => {
                shown().filter(|it| logics.contains_key(*it) && (stays || *upgrade == Upgrade::OnEdit && is_unedited))
            }
        };
        let name = kept.unwrap_or(latest);
        let (name, logic) = logics.get_key_value(name).ok_or_else(|| {
            Error::lost(format!(
                "It keeps to the revision {name} of {}, which cannot be found. Restore that ControllerRevision, or remove the \
                 annotation {} to move to the latest.",
                self.kind.blueprint,
                Memo::ANNOTATION
            ))
        })?;
        Ok((name, logic.as_ref().map_err(|error| Error::missing(format!("In the revision {name}: {error}")))?))
    }

    async fn follow_templates(&mut self, revision: &str, templates: &Templates) -> Result<Standing> {
        let notes = Notes { revision: Some(revision.into()), input: self.spec_digest() };
        for _ in 0..MOST_ROUNDS {
            let expansion = self.expand(templates)?;
            self.remember(&notes).await?;
            self.status.clone_from(&expansion.status);
            let (has_acted, _) = self.take_steps(&expansion, false, self.kind.allow_empty).await?;
            if let Some(preview) = &mut self.preview {
                preview.remark = expansion.undecided.values().next().cloned();
                preview.awaits.clone_from(&expansion.awaits);
            }
            if !has_acted {
                return Ok(Standing {
                    laggard: expansion.laggard,
                    is_behind: revision != self.kind.latest,
                    ..Standing::default()
                });
            }
        }
        Err(Error::failed("The children keep changing. Have no template depend on what changes with each write."))
    }

    fn expand(&self, templates: &Templates) -> Result<Expansion> {
        let secrets_of = |child: &Value| {
            let (kind, metadata) = (text(&child["kind"]), &child["metadata"]);
            let generated = || {
                let key = Key::new(kind, text(&metadata["namespace"]), text(&metadata["name"]));
                let owned = self.world.owned(&digest(key.as_str())).into_iter();
                owned
                    .filter(|it| it.key.kind() == "Secret" && it.key.namespace() == key.namespace())
                    .map(|it| it.data())
                    .next()
            };
            json!(if is_secret(child) { Object::from_value(child).data() } else { generated().unwrap_or_default() })
        };
        let (owner, children, is_rehearsal) = (&self.owner, &self.children, self.preview.is_some());
        let expansion = templates.expand(&Surroundings { owner, children, secrets_of: &secrets_of, is_rehearsal });
        expansion.map_err(|error| error.advising(&format!("The templates are those of {}.", self.kind.blueprint)))
    }

    /// Takes the steps that an expansion calls for. Tells whether there were any, and whether any are held back.
    pub(super) async fn take_steps(
        &mut self,
        expansion: &Expansion,
        is_frozen: bool,
        may_be_empty: bool,
    ) -> Result<(bool, bool)> {
        self.keep_references().await?;
        let policy = Policy { is_frozen, may_be_empty, accepted: &self.memory.accepted };
        let (mut steps, is_behind) = planning::plan(expansion, &self.children, &policy);
        if self.resource.deleting {
            // A finalize hook may have a last job run, but not one that Kubernetes would refuse or delete at once.
            let is_collected = self.resource.finalizers.iter().any(|it| it == "foregroundDeletion")
                || self.world.namespace(self.resource.key.namespace()).is_some_and(|it| it.deleting);
            let is_over = self.is_orphaning || is_collected || expansion.is_finalized;
            steps.retain(|step| !is_over || matches!(step, Step::Delete(_)));
        }
        Ok((self.act(steps).await?, is_behind))
    }

    /// Saves the memo and the finalizer, unless they are saved already.
    pub(super) async fn remember(&mut self, notes: &Notes) -> Result<()> {
        let has_forerunner = self.resource.finalizers.iter().any(|it| it.starts_with(FORERUNNER));
        if self.preview.is_none()
            && !self.resource.deleting
            && (!self.resource.is_held() || self.notes != *notes || has_forerunner)
        {
            let key = &self.resource.key;
            let memo = Memo { notes: json!(notes), ..Memo::new(key, &self.kind.place(key)) };
            self.resource = hold(self.world, &self.without_forerunner(), Some(&memo)).await?;
        }
        self.notes.clone_from(notes);
        Ok(())
    }

    pub(super) fn without_forerunner(&self) -> Object {
        let mut resource = Object::clone(&self.resource);
        resource.finalizers.retain(|finalizer| !finalizer.starts_with(FORERUNNER));
        resource
    }

    fn show(&mut self, revision: &str, is_behind: bool) {
        if self.kind.existing.is_none() {
            self.status.insert("revision".into(), revision.into());
            self.status.insert("behind".into(), is_behind.into());
        }
    }

    /// Tells of an error that it may be an old revision's. An instance that has never expanded keeps to none.
    fn explain(&mut self, revision: &str, error: Error) -> Error {
        let is_behind = revision != self.kind.latest;
        if self.resource.is_held() {
            self.show(revision, is_behind);
        }
        if is_behind { error.advising(self.lag()) } else { error }
    }

    /// What to say of an instance that is behind.
    fn lag(&self) -> &'static str {
        match self.kind.upgrade {
            Upgrade::Never => "It is behind its Blueprint, and stays so, since spec.upgrade there is Never.",
            _ => {
                "It is behind its Blueprint, and catches up when its spec is next edited, or with spec.upgrade: \
                  Automatic there."
            }
        }
    }

    fn conclude(&mut self, revision: &str, Standing { laggard, is_behind, next, .. }: Standing) -> Report {
        self.show(revision, is_behind);
        let going = self.children.iter().find(|(_, child)| is_going(child));
        let laggard = laggard.or_else(|| going.map(|(key, _)| readiness::unready(key, "It is being deleted.")));
        let was_ready =
            self.resource.status().ready().is_some_and(|it| matches!(it.reason, Reason::Synced | Reason::Updating));
        let (reason, message) = match laggard {
            None => (Reason::Synced, "All its children are ready.".into()),
            Some(Error { class: Class::Waiting(Reason::Creating, _), message }) if was_ready => {
                (Reason::Updating, message)
            }
            Some(Error { class: Class::Waiting(reason, _), message }) => (reason, message),
            Some(error) => return self.explain(revision, error).into(),
        };
        let note = if is_behind { self.lag() } else { "" };
        if let Some(preview) = self.preview.as_mut().filter(|_| is_behind) {
            preview.remark = Some(preview.remark.take().map_or(note.into(), |wait| format!("{wait} {note}")));
        }
        Report::new(reason, format!("{message} {note}").trim_end(), next.unwrap_or(Next::Rest))
    }
}

/// Does what the API server does to a manifest that is applied.
fn fill_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill_defaults(item, &schema["items"])),
        Value::Object(fields) => {
            for (name, below) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = below.get("default").filter(|_| fields.get(name).is_none_or(Value::is_null)) {
                    fields.insert(name.clone(), default.clone());
                }
                fields.get_mut(name).into_iter().for_each(|field| fill_defaults(field, below));
            }
        }
        _ => {}
    }
}
