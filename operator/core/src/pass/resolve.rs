//! From a resource to all that can be known of its thing without calling the provider.

use std::sync::Arc;

use super::{Pass, owned::Owner, secret::GeneratedSecret};
use crate::{
    ConnectionSettings, Error, Inputs, Kind, Mark, Object, ObjectType, Place, Result, Site, Thing,
    access::mark::Claimant,
    spec::{Common, Mode, Output},
};

/// What a resource asks for, checked and with its references followed.
pub(super) struct Intent<K: Kind> {
    pub site: Site,
    pub desired: K::Desired,
    pub observe_only: bool,
    /// The mark of a thing that this resource creates.
    pub mark: Mark,
    /// The Secret to generate, and what has its name now.
    pub secret: Option<(GeneratedSecret, Option<Arc<Object>>)>,
    /// The objects that the resource owns now.
    pub owned: Vec<Arc<Object>>,
    adopt: bool,
    take_over_from: Vec<String>,
}

impl<K: Kind> Pass<'_, K> {
    pub(super) async fn resolve(&self, spec: &K::Spec, site: Site, common: Common) -> Result<Intent<K>> {
        let (resource, lookup) = (&*self.resource, self.world);
        let observe_only = common.mode == Mode::Observe;
        if (common.adopt || observe_only) && !site.may_adopt {
            let field = if observe_only { "spec.mode: Observe" } else { "spec.adopt: true" };
            return Err(Error::forbidden(format!(
                "{field} reaches what this namespace did not create, which its grant does not allow. Remove the \
                 field, or ask an administrator of the connection."
            )));
        }

        let owner = Owner::new(resource, self.info.object_type);
        let owned = owner.objects(lookup);
        let is_our_secret = |it: &&Arc<Object>| it.key.kind() == ObjectType::SECRET.kind;
        // There are two for a moment if a predecessor's Secret is handed over after this resource has written its own.
        let held = owned.iter().filter(is_our_secret).flat_map(|secret| secret.data()).collect();
        let desired = self.kind.resolve(spec, Inputs { resource, place: &site.place, held: &held, lookup }).await?;

        let mut secret = None;
        if let Some(output) = common.output.or_else(|| self.kind.has_secret(&desired).then(Output::default)) {
            let wanted = GeneratedSecret::new(&resource.key, &self.info, output, &self.kind.offers(&desired))?;
            let existing = lookup.secret(&wanted.key).await?;
            if let Some(existing) = existing.as_ref().filter(|_| !observe_only) {
                owner.check(existing).map_err(|error| error.advising("The field is spec.output.secretName."))?;
            }
            secret = Some((wanted, existing));
        }

        let (mark, take_over_from) = (self.mark_of(resource)?, self.take_over_from(&site.place)?);
        Ok(Intent { site, desired, observe_only, mark, secret, owned, adopt: common.adopt, take_over_from })
    }

    pub(super) fn take_over_from(&self, place: &Place) -> Result<Vec<String>> {
        match place.connection().and_then(|key| self.world.get(&key)) {
            Some(connection) => Ok(connection.shared_spec::<ConnectionSettings>()?.take_over_from.clone()),
            None => Ok(Vec::new()),
        }
    }

    /// The mark that the thing must end up with, or nothing if it is only observed and is not ours.
    pub(super) fn judge(&self, intent: &Intent<K>, thing: Option<&K::Observed>) -> Result<Option<Mark>> {
        let Some(thing) = thing else {
            return Ok(Some(intent.mark.clone()));
        };
        if intent.observe_only {
            return Ok(intent.claimant().recognise(thing.mark().as_ref()));
        }
        if let Some(found) = thing.mark().filter(|found| self.preview.is_some() && self.inherits(found)) {
            return Ok(Some(found));
        }
        let what = format!("The {} {:?}", self.info.noun, thing.identity().1);
        intent.claimant().claim(&what, thing.mark().as_ref(), |owner| self.world.owner(owner).is_some()).map(Some)
    }

    /// Whether the owner in a mark is being deleted, and will hand its thing over to this resource.
    fn inherits(&self, found: &Mark) -> bool {
        let ours = &self.resource.key;
        self.world
            .owner(&found.owner)
            .is_some_and(|it| it.deleting && (it.key.kind(), it.key.namespace()) == (ours.kind(), ours.namespace()))
    }
}

impl<K: Kind> Intent<K> {
    pub fn claimant(&self) -> Claimant<'_> {
        Claimant { mark: &self.mark, adopt: self.adopt, take_over_from: &self.take_over_from, named: self.site.named }
    }
}
