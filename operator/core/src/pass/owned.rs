//! Kubernetes objects that a resource owns: how they are recognised, and the writes that keep them as declared.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::{Action, Change, Error, Key, Mark, Notice, Object, ObjectType, Result, Summary, World, digest};

/// The label by which owned objects are watched and recognised. Restores keep it, unlike owner references.
pub const OWNER_LABEL: &str = "fairlead.dev/owner";

/// Names the object that it is on. Replicators and backup scripts copy labels, and a copy is not ours to delete.
pub const ORIGINAL: &str = "fairlead.dev/original";

/// A resource, as the owner of objects.
pub(crate) struct Owner<'a> {
    resource: &'a Object,
    object_type: ObjectType,
    label: String,
}

/// One write to Kubernetes.
pub(crate) enum Edit {
    Create(Key, Value),
    Patch(Key, Value),
    /// A patch that rolls a workload, which is not owned.
    Restart(Key, Value),
    Delete(Arc<Object>),
}

impl Edit {
    /// What a plan shows of it: the names of fields, and none of their values. Our own annotations are left out.
    pub fn summary(&self) -> Option<Summary> {
        let (action, key, changes) = match self {
            Self::Create(key, _) => (Action::Create, key, Vec::new()),
            Self::Delete(object) => (Action::Delete, &object.key, Vec::new()),
            Self::Restart(key, _) => {
                (Action::Update, key, vec![Change::new("pods", &Value::Null, &"restarted".into())])
            }
            Self::Patch(key, patch) => {
                let parts = ["/data", "/spec", "/metadata/labels", "/metadata/annotations"].into_iter();
                let entries = parts.filter_map(|part| Some((part, patch.pointer(part)?.as_object()?)));
                let fields = entries.flat_map(|(part, entries)| entries.iter().map(move |entry| (&part[1..], entry)));
                let changes =
                    fields.filter(|(_, (name, _))| !name.starts_with(Mark::PREFIX)).map(|(part, (name, value))| {
                        let Change { field, from, to } = Change::secret(format!("{}.{name}", part.replace('/', ".")));
                        if value.is_null() { Change { field, from: to, to: from } } else { Change { field, from, to } }
                    });
                (Action::Update, key, Some(changes.collect::<Vec<_>>()).filter(|changes| !changes.is_empty())?)
            }
        };
        Some(Summary::new(action, key.to_string(), changes))
    }
}

impl<'a> Owner<'a> {
    pub fn new(resource: &'a Object, object_type: ObjectType) -> Self {
        Self { resource, object_type, label: digest(resource.key.as_str()) }
    }

    /// The objects that were written for this resource.
    pub fn objects(&self, world: &dyn World) -> Vec<Arc<Object>> {
        let is_original = |object: &Arc<Object>| {
            ["", self.resource.key.namespace()].contains(&object.key.namespace())
                && object.annotations().get(ORIGINAL).is_some_and(|key| key == object.key.as_str())
        };
        world.owned(&self.label).into_iter().filter(is_original).collect()
    }

    /// Refuses an object that belongs to something else.
    pub fn check(&self, object: &Object) -> Result<()> {
        let labelled = object.labels().get(OWNER_LABEL) == Some(&self.label);
        if labelled || object.owner_references().iter().any(|owner| owner["uid"] == self.resource.uid) {
            return Ok(());
        }
        Err(Error::conflict(format!(
            "{} already exists and belongs to something else. Name another in the spec, or delete it.",
            object.key
        )))
    }

    /// Adds to an object's fields those that say whose it is.
    pub fn stamp(&self, key: &Key, mut fields: Value) -> Value {
        fields["metadata"]["labels"][OWNER_LABEL] = self.label.clone().into();
        fields["metadata"]["annotations"][ORIGINAL] = key.as_str().into();
        if !key.namespace().is_empty() {
            fields["metadata"]["ownerReferences"] = json!([{
                "apiVersion": self.object_type.api_version(),
                "kind": self.object_type.kind,
                "name": self.resource.key.name(),
                "uid": self.resource.uid,
                "controller": true,
            }]);
        }
        fields
    }

    /// The write that gives an object these fields, if it needs one.
    pub fn edit(&self, key: &Key, fields: Value, existing: Option<&Object>) -> Option<Edit> {
        let fields = self.stamp(key, fields);
        match existing {
            None => Some(Edit::Create(key.clone(), difference(&Value::Null, &fields)?)),
            Some(existing) => {
                Some(Edit::Patch(key.clone(), existing.guard(difference(&existing.to_value(), &fields)?)))
            }
        }
    }

    /// Makes a write, and gives what people should hear of it.
    pub async fn apply(&self, edit: Edit, world: &dyn World) -> Result<Option<Notice>> {
        match edit {
            Edit::Create(key, fields) => {
                if world.create(&key, fields).await?.is_some() {
                    return Ok(None);
                }
                if let Some(existing) = world.fetch(&key).await? {
                    self.check(&existing)?;
                    // Without the label, no watch would ever show it to us.
                    world.patch(&key, &existing.guard(self.stamp(&key, json!({})))).await?;
                }
                Err(Error::interrupted("the cache was behind"))
            }
            Edit::Patch(key, patch) => world.patch(&key, &patch).await.map(|_| None),
            Edit::Restart(key, patch) => {
                let message = format!("The Secret has changed, but {key} does not exist. Check spec.output.restart.");
                Ok(world.patch(&key, &patch).await?.is_none().then(|| Notice::new("NotRestarted", &message)))
            }
            Edit::Delete(object) => world.delete(&object).await.map(|()| None),
        }
    }
}

/// The smallest merge patch after which `actual` has all of `wanted`, where null means absent.
fn difference(actual: &Value, wanted: &Value) -> Option<Value> {
    let Value::Object(fields) = wanted else {
        return (actual != wanted).then(|| wanted.clone());
    };
    let differing = fields.iter().filter_map(|(name, value)| Some((name.clone(), difference(&actual[name], value)?)));
    Some(differing.collect::<Map<_, _>>()).filter(|patch| !patch.is_empty()).map(Value::Object)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_holds_only_what_differs_and_leaves_other_fields_alone() {
        let actual = json!({"a": {"same": 1, "old": 1, "gone": 1, "theirs": 1}, "list": [1]});
        let wanted = json!({"a": {"same": 1, "old": 2, "gone": null, "never": null}, "list": [1], "empty": {}});
        assert_eq!(difference(&actual, &wanted), Some(json!({"a": {"old": 2, "gone": null}})));
        assert_eq!(difference(&actual, &actual), None);
    }
}
