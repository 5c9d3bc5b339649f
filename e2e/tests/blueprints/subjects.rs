//! Instances in the trials under faults.

use std::ops::{Deref, DerefMut};

use super::*;
use crate::faults::{GIVEN, Provider, Subject};

/// A Blueprint that gives a ConfigMap for each of `spec.names`, from templates or by a hook.
pub struct Expanding<const HOOKED: bool> {
    platform: Platform,
    hook: Service,
}

impl<const HOOKED: bool> Deref for Expanding<HOOKED> {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.platform
    }
}

impl<const HOOKED: bool> DerefMut for Expanding<HOOKED> {
    fn deref_mut(&mut self) -> &mut Scene {
        &mut self.platform
    }
}

fn answer(path: &str, request: &Value) -> (u16, String) {
    let (name, spec) = (request["parent"]["metadata"]["name"].as_str().unwrap_or(""), &request["parent"]["spec"]);
    let child = |it: &Value| config_map(&format!("{name}-{}", it.as_str().unwrap()), json!({"text": spec["text"]}));
    match (path, spec["names"].as_array()) {
        ("/finalize", _) => {
            reply(json!({"children": [], "finalized": request["children"]["ConfigMap.v1"] == json!({})}))
        }
        ("/sync", Some(names)) => reply(json!({"children": names.iter().map(child).collect::<Value>()})),
        _ => (500, String::new()),
    }
}

impl<const HOOKED: bool> Expanding<HOOKED> {
    pub fn app(&self) -> Subject {
        Subject {
            resource: self.platform.here(&self.platform.kind, "subject"),
            spec: json!({}),
            choices: json!({"text": ["1", "2", "3"], "names": [["a", "b"], ["a", "c"], ["d"]]}),
            mistakes: vec![json!({"names": 7}), json!({"text": [7]})],
        }
    }

    fn children(&self, resource: &Handle) -> Vec<Value> {
        let mut all = self.kube.list("ConfigMap", &self.ns).unwrap();
        all.retain(|child| Handle::of(child).name.starts_with(&format!("{}-", resource.name)));
        all
    }
}

impl<const HOOKED: bool> Provider for Expanding<HOOKED> {
    fn start() -> Self {
        let (hook, platform) = (Service::start(answer).unwrap(), Platform::without_blueprint());
        platform.put_secret(GIVEN, "it", "a-given-Secret-1");
        let token = json!({"namespace": platform.ns, "name": platform.put_secret("hook", "it", "the-token-for-the-hook").name, "key": "it"});
        let at = |path| json!({"webhook": {"url": format!("{}/{path}", hook.relay.url), "bearerTokenRef": token}});
        let each = config_map(
            "$(self.metadata.name)-$(item)",
            json!({"text": "$(self.spec.text)", "after": "$(first.metadata.name)"}),
        );
        let logic = if HOOKED {
            hooks::logic(
                &hook.relay.url,
                "InPlace",
                json!({"upgrade": "Automatic", "hooks": {"sync": at("sync"), "finalize": at("finalize")}}),
            )
        } else {
            let first = resource("first", json!({"text": "$(self.spec.text)"}), json!({}));
            json!({"resources": [{"id": "each", "forEach": "$(self.spec.names)", "template": each}, first]})
        };
        platform.ready(&platform.define(logic));
        Self { platform, hook }
    }

    fn relay(&self) -> &Relay {
        &self.hook.relay
    }

    fn connection(&self) -> &Handle {
        &self.platform.blueprint
    }

    fn thing(&self, resource: &Handle) -> Value {
        let children = self.children(resource);
        let contents = children.iter().map(|child| (Handle::of(child).name, child["data"].clone()));
        if children.is_empty() { Value::Null } else { contents.collect() }
    }

    /// Children hold nothing that could not be made again.
    fn identity(&self, _: &Handle) -> Value {
        Value::Null
    }

    fn census(&self) -> Vec<String> {
        Vec::new()
    }

    fn naming(&self, _: &Handle) -> Option<Value> {
        None
    }

    fn meddle(&self, resource: &Handle, remove: bool) {
        let child = eventually(|| self.children(resource).pop().ok_or_else(|| anyhow::anyhow!("it has no child")));
        let child = self.platform.here("ConfigMap", &Handle::of(&child).name);
        if remove {
            self.delete(&child);
        } else {
            self.kube.patch(&child, &json!({"data": {"text": "theirs"}})).unwrap();
        }
    }
}
