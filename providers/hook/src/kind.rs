//! The provider contract, for a kind that a HookProvider defines.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use async_trait::async_trait;
use fairlead_core::{
    Error, IfVanished, Inputs, Key, Kind, KindInfo, Lookup, Mark, Namespaces, Object, Offers, Outputs, Place, Plan,
    Query, Reason, Result, Site, Situation, Thing, digest,
    expression::Template,
    intern,
    json::at,
    spec::{Common, DeletionPolicy, Document},
};
use serde_json::{Value, json};

use crate::{
    notes::Notes,
    planning::{self, Desired, Op},
    protocol::{Hook, LABEL, Observed, Request},
    spec::Spec,
};

pub struct Hooked {
    provider: Key,
    info: KindInfo,
    schema: Value,
    identity: Vec<String>,
    /// Those that name the thing too.
    immutable: Vec<String>,
}

impl Hooked {
    pub fn new(provider: &Key, spec: &Spec) -> Result<Self> {
        let object_type = spec.defines.object_type()?;
        let info = KindInfo {
            columns: &[("ID", ".status.outputs.id")],
            pins: pins(&spec.identity),
            deletion_policy: DeletionPolicy::Delete,
            if_vanished: IfVanished::RecreateUnlessAdopted,
            secret_suffix: intern(&object_type.kind.to_lowercase()),
            secret_by_default: true,
            ..KindInfo::new(
                object_type,
                object_type.kind,
                intern(&format!("A thing that is kept by the service behind {provider}.")),
            )
        };
        let (identity, immutable) = (spec.identity.clone(), [&spec.identity[..], &spec.immutable].concat());
        Ok(Self { provider: provider.clone(), info, schema: spec.defines.spec_schema(), identity, immutable })
    }

    /// Whether a resource is in one of the provider's admin namespaces. One that is not even a tenant's is refused.
    fn is_admin(&self, resource: &Object, lookup: &dyn Lookup) -> Result<bool> {
        let provider = lookup.follow(resource, "Its kind", &self.provider)?;
        Namespaces::standing(&provider, resource.key.namespace(), lookup)
    }

    fn name(&self, resource: &Object, spec: &Document) -> String {
        if self.identity.is_empty() {
            return format!("{}/{}", resource.key.namespace(), resource.key.name());
        }
        let spec = Value::from(spec.0.clone());
        match self.identity.iter().map(|path| at(&spec, path)).collect::<Vec<_>>()[..] {
            [Value::String(only)] => only.clone(),
            ref values => json!(values).to_string(),
        }
    }

    /// What the resource behind a mark declares. A deletion is told nothing else.
    fn declared(&self, mark: &Mark, lookup: &dyn Lookup) -> Result<Desired> {
        let resource = lookup.owner(&mark.owner).ok_or_else(|| Error::interrupted("the resource is gone"))?;
        Ok(self.desired(&resource, &resource.spec()?))
    }

    fn desired(&self, resource: &Object, spec: &Document) -> Desired {
        let own = spec.0.iter().filter(|(field, _)| !Common::FIELDS.contains(&field.as_str()));
        let mut status = resource.status();
        Desired {
            key: resource.key.clone(),
            uid: resource.uid.clone(),
            spec: own.map(|(field, value)| (field, value.clone())).collect(),
            shown_id: status.outputs.remove("id"),
            immutable: self.immutable.clone(),
            was_ready: status.ready().is_some_and(|it| matches!(it.reason, Reason::Synced | Reason::Updating)),
        }
    }
}

#[async_trait]
impl Kind for Hooked {
    type Spec = Document;
    type Api = Hook;
    type Desired = Desired;
    type Observed = Observed;
    type Op = Op;

    fn info(&self) -> KindInfo {
        self.info
    }

    fn schema(&self) -> Value {
        self.schema.clone()
    }

    fn locate(&self, resource: &Object, spec: &Document, lookup: &dyn Lookup) -> Result<Site> {
        let may_adopt = self.is_admin(resource, lookup)?;
        let place = Place::on(&self.provider).then(LABEL, &self.name(resource, spec));
        Ok(Site { may_adopt, ..Site::named(place) })
    }

    fn stated_name(&self, resource: &Object, spec: &Document) -> Option<String> {
        Some(self.name(resource, spec))
    }

    fn check_grant(&self, resource: &Object, _: &Place, lookup: &dyn Lookup) -> Result<()> {
        self.is_admin(resource, lookup).map(drop)
    }

    async fn resolve(&self, spec: &Document, inputs: Inputs<'_>) -> Result<Desired> {
        Ok(self.desired(inputs.resource, spec))
    }

    async fn observe(&self, hook: &Hook, query: Query<'_, Desired>) -> Result<Option<Observed>> {
        let declared = query.desired.cloned().map_or_else(|| self.declared(query.mark, query.lookup), Ok)?;
        let (notes, name) = (Notes::read(query.notes), query.place.name());
        let mut request = declared.request(query.mark, &digest(&format!("{} {}", declared.uid, query.now)));
        request.id = notes.id.clone().or(declared.shown_id);
        let with_notes = |mut found: Observed| {
            found.notes = query.notes.clone();
            found
        };
        // The service may look for the thing by the very fields that have been edited.
        let as_pinned = Request { spec: notes.pin(&request.spec), ..request.clone() };
        if as_pinned.spec != request.spec {
            let found = hook.observe(name, as_pinned).await?;
            if found.is_none() {
                notes.await_creation(query.now, query.desired.is_some())?;
            }
            if query.desired.is_none()
                || found.as_ref().and_then(Thing::mark).is_some_and(|it| it.owner == query.mark.owner)
            {
                return Ok(found.map(with_notes));
            }
            request.id = None;
        }
        match hook.observe(name, request).await? {
            None => notes.await_creation(query.now, query.desired.is_some()).map(|()| None),
            found => Ok(found.map(with_notes)),
        }
    }

    fn plan(&self, desired: &Desired, observed: Option<&Observed>, situation: Situation<'_>) -> Result<Plan<Op>> {
        match observed {
            Some(observed) => planning::update(self.info.noun, desired, observed, situation),
            None => Ok(planning::creation(self.info.noun, desired, situation)),
        }
    }

    fn plan_deletion(&self, _: Option<&Document>, observed: &Observed) -> Result<Plan<Op>> {
        Ok(planning::deletion(self.info.noun, observed))
    }

    fn plan_handover(&self, observed: &Observed, heir: &Mark) -> Plan<Op> {
        planning::handover(self.info.noun, observed, heir)
    }

    async fn act(&self, hook: &Hook, place: &Place, (write, request): Op) -> Result<Option<Observed>> {
        hook.write(place.name(), write, request).await
    }

    fn offers(&self, _: &Desired) -> Offers {
        [(Template::ANY, None)].into()
    }

    fn outputs(&self, _: &Desired, Observed { found, request, .. }: &Observed, _: &dyn Lookup) -> Result<Outputs> {
        let (mut values, secrets) =
            (found.outputs.clone().unwrap_or_default(), found.secret_outputs.clone().unwrap_or_default());
        let is_key =
            |key: &&String| !key.is_empty() && key.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it));
        if let Some(key) = values.keys().chain(secrets.keys()).find(|key| !is_key(key)) {
            return Err(Error::failed(format!(
                "The hook has the output {key:?}. Have it use letters, digits, '-', '_' and '.'."
            )));
        }
        let details = request.id.iter().map(|id| ("id".to_owned(), id.clone())).collect();
        // A Secret is written only where there is some value that is not secret.
        values.extend((values.is_empty() && !secrets.is_empty()).then(|| ("name".into(), request.name.clone())));
        let secrets = secrets.into_iter().map(|(key, value)| (key, secrecy::SecretString::from(value))).collect();
        Ok(Outputs { values, details, secrets, ..Outputs::default() })
    }
}

/// Keeps one copy for good, since a kind is defined anew by every pass over its provider.
fn pins(identity: &[String]) -> &'static Pins {
    static ALL: Mutex<BTreeMap<&str, &Pins>> = Mutex::new(BTreeMap::new());
    let fields = intern(&identity.join(" or spec."));
    ALL.lock().unwrap_or_else(PoisonError::into_inner).entry(fields).or_insert_with(|| Vec::leak(vec![(LABEL, fields)]))
}

type Pins = [(&'static str, &'static str)];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defining_a_kind_again_keeps_no_more_memory() {
        let [first, again, other] = ["host", "host", "zone"].map(|field| pins(&[field.into()]));
        assert!(std::ptr::eq(first, again));
        assert_eq!([first[0].1, other[0].1], ["host", "zone"]);
    }
}
