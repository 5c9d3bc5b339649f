//! One pass over one resource, for any kind.
//!
//! `converge` is the pass from top to bottom, with `resolve` before its first call and `publish` after its last.
//! `deletion` takes its place for a resource that is going, and `rehearsal` stops at its first write. This file has the
//! state that they share, and the one place where a step is taken.

mod connection;
mod converge;
mod deletion;
mod managed;
pub(crate) mod owned;
mod publish;
mod registry;
mod rehearsal;
mod resolve;
pub(crate) mod secret;

use std::sync::Arc;

use serde_json::{Value, json};

use self::resolve::Intent;
pub use self::{
    connection::{Connection, admit},
    managed::{Listed, Managed, Surveyor},
    registry::Registry,
};
use crate::{
    Class, Error, Kind, KindInfo, Mark, Memo, Next, Notice, Object, Place, Preview, Query, Reason, Report, Result,
    Step, Strings, World,
    spec::{Common, Mode},
};

/// A pass that is still planning steps after this many rounds is not getting anywhere.
const MOST_ROUNDS: usize = 12;

/// The state of one pass.
struct Pass<'a, K> {
    kind: &'a K,
    info: KindInfo,
    world: &'a dyn World,
    /// The resource, as of our last write to it.
    resource: Arc<Object>,
    memo: Option<Memo>,
    /// The outputs to publish in the status, once something is known of the thing.
    outputs: Option<Strings>,
    notices: Vec<Notice>,
    /// In a rehearsal, this takes the place of every write.
    preview: Option<Preview>,
    /// Whether the pass has made the thing, so that further steps only finish what that one set out.
    is_creating: bool,
}

impl<'a, K: Kind> Pass<'a, K> {
    fn new(kind: &'a K, resource: Arc<Object>, world: &'a dyn World) -> Self {
        Self {
            kind,
            info: Kind::info(kind),
            world,
            memo: resource.memo(),
            resource,
            outputs: None,
            notices: Vec::new(),
            preview: None,
            is_creating: false,
        }
    }

    async fn run(&mut self) -> Result<Report> {
        if self.resource.deleting {
            return self.delete().await;
        }
        match self.resource.spec::<Common>()? {
            Common { mode: Mode::Paused, .. } => {
                Ok(Report::new(Reason::Paused, "spec.mode is Paused, so no calls are made.", Next::Rest))
            }
            common => self.converge(common).await,
        }
    }

    /// The mark of a thing that `resource` creates.
    fn mark_of(&self, resource: &Object) -> Result<Mark> {
        match self.world.namespace(resource.key.namespace()) {
            Some(namespace) => Ok(Mark::new(&resource.key, self.world.cluster(), &namespace.uid)),
            None => Err(Error::interrupted("the cache has not seen the namespace yet")),
        }
    }

    fn notes(&self) -> &Value {
        self.memo.as_ref().map_or(&Value::Null, |memo| &memo.notes)
    }

    /// The memo that would put the thing at `place`, and change nothing else.
    fn memo_at(&self, place: &Place) -> Memo {
        let new = || Memo::new(&self.resource.key, place);
        self.memo.clone().map_or_else(new, |memo| Memo { place: place.clone(), ..memo })
    }

    fn remembers(&self, memo: &Memo) -> bool {
        self.resource.is_held() && self.memo.as_ref() == Some(memo)
    }

    /// Saves the memo and the finalizer, unless they are saved already.
    async fn remember(&mut self, memo: Memo) -> Result<()> {
        if self.remembers(&memo) { Ok(()) } else { self.save(Some(memo)).await }
    }

    async fn save(&mut self, memo: Option<Memo>) -> Result<()> {
        if self.preview.is_none() {
            self.resource = hold(self.world, &self.resource, memo.as_ref()).await?;
        }
        self.memo = memo;
        Ok(())
    }

    async fn observe(
        &self,
        api: &K::Api,
        place: &Place,
        mark: &Mark,
        desired: Option<&K::Desired>,
    ) -> Result<Option<K::Observed>> {
        if self.lies_in_new_thing(place) {
            return Ok(None);
        }
        self.kind
            .observe(
                api,
                Query { place, mark, notes: self.notes(), desired, now: self.world.now(), lookup: self.world },
            )
            .await
    }

    /// The thing that a resource declares or, if that is absent, the ground that it would be made on.
    async fn look(&self, api: &K::Api, place: &Place, intent: &Intent<K>) -> Result<(Option<K::Observed>, Value)> {
        Ok(match self.observe(api, place, &intent.mark, Some(&intent.desired)).await? {
            None if !self.lies_in_new_thing(place) => (None, self.kind.prospect(api, &intent.desired).await?),
            thing => (thing, Value::Null),
        })
    }

    /// Takes the steps in order, each after its memo. Gives the thing if the last step knew it.
    async fn act(&mut self, api: &K::Api, place: &Place, steps: Vec<Step<K::Op>>) -> Result<Option<K::Observed>> {
        let mut known = None;
        for Step { summary, op, exclusion, notice, notes } in steps {
            if let Some(exclusion) = exclusion {
                self.world.claim(&exclusion)?;
            }
            let earlier = self.memo_at(place);
            self.remember(Memo { notes: notes.unwrap_or_else(|| earlier.notes.clone()), ..earlier.clone() }).await?;
            let outcome = self.kind.act(api, place, op).await;
            if outcome.as_ref().is_err_and(|error| error.class != Class::Unavailable) {
                self.remember(earlier).await?;
            }
            known =
                outcome.map_err(|error| if error.class == Class::Rejected { summary.blame(error) } else { error })?;
            self.notices.extend(notice);
            if self.is_creating || summary.is_bookkeeping() {
                tracing::debug!(step = %json!(summary), "follow-up taken");
            } else {
                tracing::info!(step = %json!(summary), "step taken");
            }
        }
        Ok(known)
    }
}

fn open<K: Kind>(world: &dyn World, place: &Place, deleting: bool) -> Result<Arc<K::Api>> {
    world.api(place, deleting)?.downcast().map_err(|_| {
        Error::invalid(format!("The annotation {} names another provider. Remove the annotation.", Memo::ANNOTATION))
    })
}

/// Puts the finalizer and a memo on this version of a resource, and gives its next version.
pub async fn hold(world: &dyn World, resource: &Object, memo: Option<&Memo>) -> Result<Arc<Object>> {
    let mut patch = finalizer_patch(resource, true);
    patch["metadata"]["annotations"][Memo::ANNOTATION] = json!(memo.map(|memo| json!(memo).to_string()));
    world.patch(&resource.key, &patch).await?.ok_or_else(|| Error::interrupted("the resource is gone"))
}

/// A patch that adds or removes our finalizer, on this version of the resource only.
pub fn finalizer_patch(resource: &Object, held: bool) -> Value {
    let others = resource.finalizers.iter().map(String::as_str).filter(|name| *name != Memo::FINALIZER);
    let finalizers: Vec<&str> = others.chain(held.then_some(Memo::FINALIZER)).collect();
    resource.guard(json!({"metadata": {"finalizers": finalizers}}))
}

/// Waits while any resource has a thing below `place`.
fn await_dependents(world: &dyn World, place: &Place, way_out: &str) -> Result<()> {
    let dependents: Vec<String> = world.dependents(place).iter().map(ToString::to_string).collect();
    if dependents.is_empty() {
        return Ok(());
    }
    let message = format!("Deletion waits for what depends on this, such as {}. {way_out}", dependents.join(", "));
    Err(Error::new(Class::Waiting(Reason::WaitingForDependents, None), message))
}
