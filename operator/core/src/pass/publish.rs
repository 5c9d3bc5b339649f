//! From a thing's outputs to the Kubernetes objects that its resource owns.

use super::{
    Pass,
    owned::{Edit, Owner},
    resolve::Intent,
};
use crate::{Error, Key, Kind, Result};

/// What is needed to publish a thing's outputs.
#[derive(Default)]
pub(super) struct Publication {
    pub edits: Vec<Edit>,
    /// Why the objects cannot be used yet.
    pub pending: Option<Error>,
}

impl<K: Kind> Pass<'_, K> {
    /// Takes the outputs for the status, and gives the writes that publish them. What is not ours has none.
    pub(super) fn publication(&mut self, intent: &Intent<K>, thing: &K::Observed, ours: bool) -> Result<Publication> {
        let outputs = self.kind.outputs(&intent.desired, thing, self.world)?;
        self.outputs = Some(outputs.details.clone().into_iter().chain(outputs.values.clone()).collect());
        if !ours || outputs.values.is_empty() {
            return Ok(Publication::default());
        }

        let owner = Owner::new(&self.resource, self.info.object_type);
        let mut edits = Vec::new();
        let mut wanted: Vec<&Key> = Vec::new();
        if let Some((secret, existing)) = &intent.secret {
            existing.as_deref().map_or(Ok(()), |existing| owner.check(existing))?;
            let shown = self.resource.status().outputs;
            let published_before = outputs.values.keys().all(|name| shown.contains_key(name));
            let replaces = published_before.then(|| self.world.now().as_millisecond().to_string());
            edits.extend(secret.edits(&owner, &outputs, existing.as_ref(), replaces, self.world.now())?);
            wanted.push(&secret.key);
        }
        for (key, fields) in &outputs.objects {
            let existing = self.world.get(key);
            existing.as_deref().map_or(Ok(()), |existing| owner.check(existing))?;
            edits.extend(owner.edit(key, fields.clone(), existing.as_deref()));
            wanted.push(key);
        }
        let unwanted = intent.owned.iter().filter(|object| !object.deleting && !wanted.contains(&&object.key));
        edits.extend(unwanted.cloned().map(Edit::Delete));
        Ok(Publication { edits, pending: outputs.pending })
    }

    pub(super) async fn apply(&mut self, edits: Vec<Edit>) -> Result<()> {
        if let Some(preview) = &mut self.preview {
            preview.objects.extend(edits.iter().filter_map(Edit::summary));
            return Ok(());
        }
        let owner = Owner::new(&self.resource, self.info.object_type);
        for edit in edits {
            self.notices.extend(owner.apply(edit, self.world).await?);
        }
        Ok(())
    }
}
