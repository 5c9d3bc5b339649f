//! The end of an instance: its finalize hook or its children in reverse, and then its finalizer.

use fairlead_core::{Api, Memo, Next, Reason, Report, Result, pass::finalizer_patch};

use super::{
    Memory,
    pass::{Pass, Standing},
};
use crate::{
    children::{
        is_going, plain,
        planning::{self, Step},
    },
    logic::Logic,
};

impl Pass<'_> {
    /// The pass over an instance that is being deleted, or is no longer selected.
    pub(super) async fn delete(&mut self, api: Result<Api>) -> Result<Report> {
        let released = self.without_forerunner();
        if !released.is_held() && released.finalizers == self.resource.finalizers
            || !self.resource.deleting && !released.is_held()
        {
            return Ok(Report::silent(Next::Rest));
        }
        let waiting = |message: &str, next| Ok(Report::new(Reason::Deleting, message, next));
        let way_out = format!("To end the deletion without that, remove the finalizer {}.", Memo::FINALIZER);
        // With `--cascade=orphan` Kubernetes adds a finalizer, and takes the owner references off before it removes that.
        self.is_orphaning = self.resource.deleting
            && (released.finalizers.iter().any(|it| it == "orphan")
                || self.children.values().any(|it| !self.owner.controls(it)));
        self.children.retain(|_, _| !self.is_orphaning);
        let finalizes = self.kind.controller["spec"]["hooks"].get("finalize").is_some() && self.preview.is_none();
        if let Some(Ok(Logic::Hooks(hooked))) = self.kind.logics.get(&self.kind.latest).filter(|_| finalizes) {
            let standing = async { self.follow_hook(hooked, &api?, true).await }.await;
            let Standing { is_finalized, next, .. } = standing.map_err(|error| error.advising(&way_out))?;
            if !is_finalized {
                return waiting(
                    &format!("Deletion waits for the finalize hook. {way_out}"),
                    next.unwrap_or(Next::Rest),
                );
            }
            // The hook has had its say on the order. What it has left goes to the garbage collector.
            self.children.clear();
        }
        self.children.retain(|_, _| self.resource.deleting);
        let all = self.children.keys().cloned().map(Step::Delete).collect();
        let steps = if self.preview.is_some() { all } else { planning::deletions(&self.children) };
        self.act(steps).await.map_err(|error| error.advising(&way_out))?;
        let last = self.children.iter().max_by_key(|(_, child)| is_going(child));
        match (last, &self.preview) {
            (_, Some(_)) => {}
            (Some((key, _)), _) => {
                return waiting(&format!("Deletion waits for {} to go. See its status.", plain(key)), Next::Rest);
            }
            (None, _) => {
                self.world.patch(&released.key, &finalizer_patch(&released, false)).await?;
                self.memory = Memory::default();
            }
        }
        Ok(Report::silent(Next::Rest))
    }
}
