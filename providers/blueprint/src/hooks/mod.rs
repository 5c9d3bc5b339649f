//! Web hooks that speak the protocol of Metacontroller's CompositeController.

mod related;

use std::time::Duration;

use fairlead_core::{Error, Lookup, Pace, Result, Served, Status, json::text};
use fairlead_webhook::Service;
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use self::related::Rule;
use crate::{
    children::{Children, Expansion, Owner, readiness},
    spec::{Hook, Hooks, LogicSpec, Method, Version},
    types::{Types, check_child},
};

/// A logic that is in hooks.
pub struct Hooked {
    pub children: Vec<(Served, Method)>,
    pub generates_selector: bool,
    pub resync: Option<Duration>,
}

/// The hooks of a Blueprint, opened.
pub struct Services {
    pub sync: Option<Endpoint>,
    pub finalize: Option<Endpoint>,
    pub customize: Option<Endpoint>,
    pace: Pace,
}

pub struct Endpoint {
    service: Service,
    pub version: Version,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    status: Option<Map<String, Value>>,
    children: Option<Vec<Option<Map<String, Value>>>>,
    resync_after_seconds: Option<f64>,
    finalized: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Customization {
    related_resources: Option<Vec<Rule>>,
}

impl Services {
    pub async fn open(hooks: Option<&Hooks>, pace: Pace, lookup: &dyn Lookup) -> Result<Self> {
        let open = async |name: &str, hook: Option<&Hook>| {
            let Some(Hook { version, webhook }) = hook else { return Ok::<_, Error>(None) };
            let service =
                Service::open(&format!("spec.hooks.{name}.webhook"), &webhook.address(), &webhook.settings, lookup)
                    .await?;
            Ok(Some(Endpoint { service, version: *version }))
        };
        let sync = open("sync", hooks.map(|it| &it.sync)).await?;
        let mut others = [
            open("finalize", hooks.and_then(|it| it.finalize.as_ref())).await?,
            open("customize", hooks.and_then(|it| it.customize.as_ref())).await?,
        ];
        for (other, sync) in others.iter_mut().flatten().zip(sync.iter().cycle()) {
            other.service.take_turns_with(&sync.service);
        }
        let [finalize, customize] = others;
        Ok(Self { sync, finalize, customize, pace })
    }

    pub async fn knock(&self) -> Result<()> {
        match &self.sync {
            Some(sync) => sync.service.knock().await,
            None => Ok(()),
        }
    }

    /// Asks which objects are related to an instance.
    pub async fn rules(&self, request: &Value) -> Result<Vec<Rule>> {
        let Some(customize) = &self.customize else { return Ok(Vec::new()) };
        Ok(customize
            .service
            .post::<Customization>("", request, &self.pace)
            .await?
            .related_resources
            .unwrap_or_default())
    }

    pub async fn expand(
        &self,
        endpoint: &Endpoint,
        request: &Value,
        logic: &Hooked,
        owner: &Owner,
        children: &Children,
    ) -> Result<Expansion> {
        let reply: Reply = endpoint.service.post("", request, &self.pace).await?;
        let faulty = |error: Error| Error::failed(format!("In the hook's reply, {error}"));
        logic.read(reply, owner, children).map_err(faulty)
    }
}

impl Hooked {
    pub async fn compile(spec: &LogicSpec, parent: Served, types: &mut Types<'_>) -> Result<Self> {
        let mut children = Vec::new();
        for (index, child) in spec.child_resources.iter().enumerate() {
            let field = format!("spec.childResources[{index}]");
            let served = types.find(&field, &child.api_version, &child.resource).await?;
            children.push((
                served,
                check_child(&field, served, child.update_strategy, parent)?.unwrap_or(Method::OnDelete),
            ));
        }
        let resync = spec
            .resync_period_seconds
            .filter(|seconds| *seconds > 0)
            .map(|seconds| Duration::from_secs(seconds.into()));
        Ok(Self { children, generates_selector: spec.generate_selector, resync })
    }

    fn read(&self, reply: Reply, owner: &Owner, children: &Children) -> Result<Expansion> {
        let status = Value::from(reply.status.unwrap_or_default());
        let asked =
            reply.resync_after_seconds.filter(|it| *it > 0.0).and_then(|it| Duration::try_from_secs_f64(it).ok());
        let (resync, is_finalized) = (asked.into_iter().chain(self.resync).min(), reply.finalized == Some(true));
        let mut expansion = Expansion { status: Status::others(&status), resync, is_finalized, ..Expansion::default() };
        let mut all = Vec::new();
        for manifest in reply.children.into_iter().flatten().flatten().map(Value::from) {
            let is_its_type = |it: &&(Served, _)| {
                manifest["kind"] == it.0.object_type.kind && manifest["apiVersion"] == it.0.object_type.api_version()
            };
            let (served, method) = *self.children.iter().find(is_its_type).ok_or_else(|| {
                let (kind, version) = (text(&manifest["kind"]), text(&manifest["apiVersion"]));
                Error::invalid(format!(
                    "a child is a {kind:?} in {version:?}. Add that to the Blueprint's spec.childResources."
                ))
            })?;
            let level = usize::from(served.object_type.kind != "Namespace");
            all.push((level, owner.want(manifest, served, method, level)?));
        }
        all.sort_by_key(|(level, _)| *level);
        for (_, wanted) in all {
            if let Some(lag) = readiness::lag(&wanted.key, children.get(&wanted.key)) {
                expansion.lag(lag);
            }
            expansion.add(wanted)?;
        }
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        if let Some(own) = conditions.find(|it| it["type"] == "Ready" && it["status"] != "True") {
            expansion.lag(readiness::waiting(format!("The hook says that it is not ready. {}", text(&own["message"]))));
        }
        Ok(expansion)
    }
}

/// Objects as a hook is shown them: by type, with all of `types` among those, and then by name.
pub fn by_type<'a>(
    types: impl Iterator<Item = Served>,
    objects: impl Iterator<Item = &'a Value>,
    owner: &Owner,
    version: Version,
) -> Value {
    let mut all: Value =
        types.map(|it| (format!("{}.{}", it.object_type.kind, it.object_type.api_version()), json!({}))).collect();
    for object in objects {
        let (namespace, name) = (text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]));
        let is_bare = namespace.is_empty() || version == Version::V1 && !owner.key.namespace().is_empty();
        if let Some(named) = all.get_mut(format!("{}.{}", text(&object["kind"]), text(&object["apiVersion"]))) {
            named[if is_bare { name.into() } else { format!("{namespace}/{name}") }] = object.clone();
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use fairlead_core::{INSTANCE_LABEL, Key, OWNER_LABEL, ObjectType};
    use fairlead_fuzz::{mutated, seeded};

    use super::*;

    fn reply() -> Value {
        let labels = json!({"a": "b", INSTANCE_LABEL: "another", OWNER_LABEL: "another"});
        let metadata =
            json!({"name": "a", "namespace": "shop", "labels": labels, "annotations": {"a": "b"}, "finalizers": ["a"]});
        let secret = json!({"name": "b", "resourceVersion": "1", "ownerReferences": [{"uid": "another"}]});
        json!({
            "status": {"observedGeneration": 7, "conditions": [{"type": "Ready", "status": "False", "message": "a"}]},
            "children": [
                {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "b"}, "status": {}},
                {"apiVersion": "v1", "kind": "Secret", "metadata": secret, "stringData": {"a": "b"}, "data": {"c": "ZA=="}},
            ],
            "resyncAfterSeconds": 1.5,
            "finalized": false,
        })
    }

    fn read(reply: Value) -> Option<(Owner, Expansion)> {
        let child = |(kind, plural)| {
            let object_type = ObjectType::named("v1", kind, plural);
            (Served { object_type, is_namespaced: true, has_status: false }, Method::InPlace)
        };
        let children = [("ConfigMap", "configmaps"), ("Secret", "secrets")].map(child).into();
        let mut owner = Owner::new(&Key::new("App", "shop", "a"), json!({"metadata": {"uid": "own"}}));
        owner.select(true);
        let logic = Hooked { children, generates_selector: true, resync: None };
        let expansion = logic.read(serde_json::from_value(reply).ok()?, &owner, &Children::new()).ok()?;
        Some((owner, expansion))
    }

    #[test]
    fn a_reply_in_the_protocols_form_is_read() {
        let (_, expansion) = read(reply()).unwrap();
        assert_eq!((expansion.wanted.len(), expansion.resync), (2, Some(Duration::from_millis(1500))));
    }

    proptest::proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn whatever_a_hook_replies_its_children_are_the_instances_and_in_its_namespace(
            reply in mutated(reply(), &["kube-system", "Secret", "Namespace", "Stalled", "a/b"]),
        ) {
            let Some((owner, expansion)) = read(reply) else { return Ok(()) };
            for child in &expansion.wanted {
                let metadata = &child.manifest["metadata"];
                assert!(metadata["namespace"] == "shop" && metadata["name"] == child.key.name());
                assert!(owner.has_marked(&child.key, &child.manifest) && owner.controls(&child.manifest));
                assert!(metadata["labels"].get(OWNER_LABEL).is_none() && metadata["ownerReferences"].get(1).is_none());
            }
            let status = Value::from(expansion.status);
            let mut conditions = status["conditions"].as_array().into_iter().flatten();
            assert!(status["observedGeneration"].is_null() && conditions.all(|it| it["type"] != "Ready" && it["type"] != "Stalled"));
        }
    }
}
