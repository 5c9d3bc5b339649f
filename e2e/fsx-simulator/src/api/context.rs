//! What an operation works on, and the steps that all kinds of resource share.

use serde_json::{Value, json};

use super::change::Change;
use super::directory::take_password;
use crate::faults::Faults;
use crate::json::{Json, difference};
use crate::model::{Effect, Kind, Resource, Scope, Store, Update};
use crate::refusal::Evidence::{Assumed, Recorded, Reported};
use crate::refusal::{Outcome, Refusal, refuse_if};
use crate::time::Moment;

pub(crate) struct Context<'a> {
    pub scope: &'a Scope,
    pub store: &'a mut Store,
    pub faults: &'a mut Faults,
    pub now: Moment,
}

/// Finding resources.
impl Context<'_> {
    /// The resource that `request` names in the kind's id field.
    pub(super) fn named(&self, kind: Kind, request: &Value) -> Outcome<&Resource> {
        request.require(&[&kind.id_field()])?;
        let id = request.text(&kind.id_field());
        self.store.get(kind, id).ok_or_else(|| not_found(kind, id))
    }

    pub(super) fn find_mut(&mut self, kind: Kind, id: &str) -> Outcome<&mut Resource> {
        self.store.get_mut(kind, id).ok_or_else(|| not_found(kind, id))
    }

    /// A resource that is old enough for Describe to know it.
    pub(super) fn visible(&self, kind: Kind, id: &str) -> Outcome<&Resource> {
        let found = self.store.get(kind, id).filter(|found| found.is_visible(self.now, self.faults.listing_lag));
        found.ok_or_else(|| not_found(kind, id))
    }

    /// A resource that can be given a child. A new one may briefly be not found. Evidence: reported.
    pub(super) fn parent(&self, kind: Kind, id: &str) -> Outcome<&Resource> {
        let parent = self.visible(kind, id)?;
        refuse_if(!parent.is_ready(), Assumed, format!("{id} cannot be used while it is {}.", parent.lifecycle()))?;
        Ok(parent)
    }

    /// The resource that an Update call names.
    pub(super) fn updatable(&self, kind: Kind, request: &Value) -> Outcome<&Resource> {
        let resource = self.named(kind, request)?;
        let (id, lifecycle) = (resource.id(), resource.lifecycle());
        let is_at_rest = lifecycle != "UPDATING" && (resource.is_ready() || resource.is_misconfigured());
        refuse_if(!is_at_rest, Reported, format!("{id} cannot be updated while it is {lifecycle}."))?;
        Ok(resource)
    }

    /// The usual reply: one description under the name of its kind.
    pub(super) fn reply(&self, resource: &Resource) -> Value {
        json!({resource.kind.noun(): resource.describe(self.now)})
    }
}

/// Starting work.
impl Context<'_> {
    /// Starts creating what a Create call asked for, and returns the reply.
    pub(super) fn launch(&mut self, kind: Kind, description: Value) -> Value {
        let failure = self.faults.creation_failure.take();
        let resource = self.new_resource(kind, description, failure);
        let reply = json!({kind.noun(): resource.describe_with_tags(self.now)});
        self.store.insert(resource);
        reply
    }

    /// Starts creating the root volume that comes with a file system or a storage virtual machine.
    pub(super) fn launch_root_volume(&mut self, description: Value) {
        let mut volume = self.new_resource(Kind::Volume, description, None);
        if let Some(owner) = self.store.iter().find(|owner| volume.parent() == Some(owner.id())) {
            volume.share_fate_of(owner);
        }
        self.store.insert(volume);
    }

    /// The ARN of anything in a file system includes the id of that. Evidence: recorded.
    pub(super) fn new_resource(&self, kind: Kind, mut description: Value, failure: Option<String>) -> Resource {
        let id = description.text(&kind.id_field());
        let name = match kind {
            Kind::FileSystem | Kind::Backup => format!("{}/{id}", kind.arn_type()),
            _ => format!("{}/{}/{id}", kind.arn_type(), description.text("FileSystemId")),
        };
        description.put("ResourceARN", self.scope.arn("fsx", &name));
        description.or_put("Tags", json!([]));
        let password = take_password(&mut description);
        let mut resource = Resource::creating(kind, description, self.now, failure);
        resource.password = password;
        resource
    }

    /// Starts an update, and returns the reply, which has the values from before it. Evidence: reported.
    pub(super) fn begin_update(&mut self, kind: Kind, change: Change) -> Outcome<Value> {
        let Change { current, wanted, asked, password, aspects } = change;
        let mut update = Update::new(self.now, asked, Effect::Patch(difference(&current, &wanted)));
        update.aspects = aspects;
        update.failure = self.faults.update_failure.take();

        let resource = self.find_mut(kind, current.text(&kind.id_field()))?;
        resource.updates.push(update);
        if password.is_some() {
            resource.password = password;
        }
        Ok(self.reply(self.named(kind, &current)?))
    }

    /// Starts deleting what `request` names, and returns the reply. Asking again is harmless. Evidence: assumed.
    pub(super) fn begin_deletion(&mut self, kind: Kind, request: &Value) -> Outcome<Value> {
        let (id, now) = (request.text(&kind.id_field()), self.now);
        let resource = self.find_mut(kind, id)?;
        if resource.lifecycle() != "DELETING" {
            resource.begin_deletion(now);
        }
        Ok(json!({kind.id_field(): id, "Lifecycle": "DELETING"}))
    }
}

fn not_found(kind: Kind, id: &str) -> Refusal {
    Refusal::new(&kind.not_found_code(), Recorded, format!("{} '{id}' does not exist.", kind.noun()))
}
