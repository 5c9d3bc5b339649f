//! The writes to children, each as the Blueprint's ServiceAccount.

use std::mem::discriminant;

use fairlead_core::{Class, Error, Key, Result, Right, Target, Verb, json::text};
use futures::future::join_all;
use serde_json::{Value, json};

use super::pass::Pass;
use crate::children::{
    Wanted, is_going, plain,
    planning::{Step, gist, is_stored_otherwise},
};

/// How many children of one type are written at once. Types keep their order, since one may need another.
const AT_A_TIME: usize = 8;

impl Pass<'_> {
    /// Takes the steps, and tells whether there were any. One that fails keeps no other from being taken, but for
    /// those that delete.
    pub(super) async fn act(&mut self, steps: Vec<Step<'_>>) -> Result<bool> {
        if let Some(preview) = &mut self.preview {
            for step in &steps {
                preview.steps.push(step.summary());
                match step {
                    Step::Create(it) | Step::Update(it, _) | Step::Replace(it, _) => {
                        preview.children.push(it.manifest.clone());
                    }
                    Step::Delete(key) => preview.pruned.push(plain(key)),
                }
            }
            return Ok(false);
        }
        let mut failure = None;
        let alike = |one: &Step<'_>, next: &Step<'_>| {
            discriminant(one) == discriminant(next) && one.key().kind() == next.key().kind()
        };
        for batch in steps.chunk_by(alike).flat_map(|run| run.chunks(AT_A_TIME)) {
            if failure.is_some() && matches!(batch, [Step::Replace(..) | Step::Delete(_), ..]) {
                continue;
            }
            let replies = join_all(batch.iter().map(|step| self.write(step))).await;
            for (step, reply) in batch.iter().zip(replies) {
                match self.take_note(step, reply).await {
                    Ok(()) if matches!(step, Step::Create(_)) => {
                        tracing::debug!(step = %json!(step.summary()), "step taken");
                    }
                    Ok(()) => tracing::info!(step = %json!(step.summary()), "step taken"),
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
        }
        failure.map_or(Ok(!steps.is_empty()), Err)
    }

    async fn write(&self, step: &Step<'_>) -> Result<Option<Value>> {
        let key = step.key();
        match step {
            Step::Create(wanted) => self.call(key, Verb::Create(&wanted.manifest)).await,
            Step::Update(wanted, _) => {
                let mut manifest = wanted.manifest.clone();
                manifest["metadata"]["uid"] = self.uid_of(key).into();
                self.call(key, Verb::Apply(&manifest)).await
            }
            Step::Replace(..) | Step::Delete(_) => self.call(key, Verb::Delete(self.uid_of(key))).await,
        }
    }

    async fn take_note(&mut self, step: &Step<'_>, reply: Result<Option<Value>>) -> Result<()> {
        match (step, reply) {
            (Step::Create(wanted), Err(Error { class: Class::Interrupted, .. })) => self.find_name_taken(wanted).await,
            (Step::Create(wanted) | Step::Update(wanted, _), reply) => reply.map(|child| self.keep(wanted, child)),
            (Step::Replace(..) | Step::Delete(_), reply) => reply.map(|_| self.count_as_going(step.key())),
        }
    }

    async fn find_name_taken(&mut self, wanted: &Wanted) -> Result<()> {
        match self.call(&wanted.key, Verb::Get).await? {
            None => Err(Error::interrupted("the object has come and gone")),
            Some(existing) if self.owner.has_marked(&wanted.key, &existing) => {
                self.children.insert(wanted.key.clone(), existing);
                Ok(())
            }
            Some(existing) if self.owner.may_adopt(&existing) => self.adopt(&wanted.key, &existing).await,
            Some(_) => Err(Error::conflict(format!(
                "{} already exists, and is not this instance's. Delete it, or give the instance another name.",
                plain(&wanted.key)
            ))),
        }
    }

    /// Until the watch tells that it has gone.
    fn count_as_going(&mut self, key: &Key) {
        self.children.get_mut(key).into_iter().for_each(|child| child["metadata"]["deletionTimestamp"] = "now".into());
        self.memory.accepted.remove(key);
    }

    /// Makes an object a child, and changes nothing else of it.
    pub(super) async fn adopt(&mut self, key: &Key, object: &Value) -> Result<()> {
        let adopted = match self.preview {
            Some(_) => Some(object.clone()),
            None => self.call(key, Verb::Patch(&self.owner.adoption(key, object))).await?,
        };
        self.children.extend(adopted.map(|child| (key.clone(), child)));
        Ok(())
    }

    /// Gives children back the owner reference that a restore has stripped, and lets go of those no longer selected.
    pub(super) async fn keep_references(&mut self) -> Result<()> {
        if self.resource.deleting {
            return Ok(());
        }
        let is_amiss = |child: &Value| !is_going(child) && (!self.owner.controls(child) || !self.owner.selects(child));
        let amiss: Vec<(Key, Value)> =
            self.children.iter().filter(|it| is_amiss(it.1)).map(|it| (it.0.clone(), it.1.clone())).collect();
        for (key, child) in &amiss {
            if self.owner.generates_selector || self.owner.selects(child) {
                self.adopt(key, child).await?;
            } else {
                self.call(key, Verb::Patch(&self.owner.release(child))).await?;
                self.children.remove(key);
            }
        }
        Ok(())
    }

    fn keep(&mut self, wanted: &Wanted, child: Option<Value>) {
        let Some(child) = child else { return };
        if is_stored_otherwise(wanted, &child) {
            self.memory.accepted.insert(wanted.key.clone(), gist(wanted, &child));
        }
        self.children.insert(wanted.key.clone(), child);
    }

    fn uid_of(&self, key: &Key) -> &str {
        self.children.get(key).map_or("", |child| text(&child["metadata"]["uid"]))
    }

    async fn call(&self, key: &Key, verb: Verb<'_>) -> Result<Option<Value>> {
        let object_type =
            *self.kind.types.get(key.kind()).ok_or_else(|| Error::failed(format!("{key} is of an unknown type.")))?;
        let target = Target { user: Some(&self.kind.user), object_type, namespace: key.namespace(), name: key.name() };
        self.kubernetes.call(target, verb).await.map_err(|error| match Right::lacking_in(&error.message) {
            Some(_) => error.advising("`fairlead rights -f` prints all that a Blueprint needs."),
            None => error,
        })
    }
}
