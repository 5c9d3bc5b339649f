//! The further objects that a customize hook asks for.

use fairlead_core::{Error, Kubernetes, ObjectType, Result, Selector, Served, Target, Verb, json::text};
use serde::Deserialize;
use serde_json::Value;

use crate::{spec::Version, types::Types};

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    api_version: String,
    resource: String,
    label_selector: Option<Selector>,
    namespace_selector: Option<Selector>,
    namespace: Option<String>,
    names: Option<Vec<String>>,
}

impl Rule {
    pub async fn served(&self, types: &mut Types<'_>) -> Result<Served> {
        types.find("The customize hook", &self.api_version, &self.resource).await
    }

    /// Reads what it selects, as `user`, for an instance in the namespace `own`. A change of that wakes the instance.
    pub async fn read(
        &self,
        served: Served,
        kubernetes: &dyn Kubernetes,
        user: &str,
        own: &str,
        version: Version,
    ) -> Result<Vec<Value>> {
        let (names, stated) =
            (self.names.as_deref().unwrap_or_default(), self.namespace.as_deref().unwrap_or_default());
        let is_confined = version == Version::V1 && !own.is_empty();
        let fault = match (&self.label_selector, &self.namespace_selector) {
            (Some(_), _) | (_, Some(_)) if !names.is_empty() => Some("both names and a selector"),
            (_, Some(_)) if !stated.is_empty() => Some("both namespace and namespaceSelector"),
            _ if is_confined && ![own, ""].contains(&stated) => {
                Some("another namespace than the instance's, which needs version v2")
            }
            _ => None,
        };
        if let Some(fault) = fault {
            return Err(Error::failed(format!(
                "The customize hook's rule for {} has {fault}. Correct the hook.",
                self.resource
            )));
        }
        let namespace = match () {
            () if !served.is_namespaced => "",
            () if is_confined || stated.is_empty() && !names.is_empty() => own,
            () => stated,
        };
        let all = Target { user: Some(user), object_type: served.object_type, namespace, name: "" };

        let mut found = Vec::new();
        if names.is_empty() || served.is_namespaced && namespace.is_empty() {
            kubernetes.follow(all).await?;
            found =
                kubernetes.list(all, &self.label_selector.as_ref().map(Selector::query).unwrap_or_default()).await?;
            found.retain(|it| names.is_empty() || names.iter().any(|name| it["metadata"]["name"] == **name));
        } else {
            for target in names.iter().map(|name| Target { name, ..all }) {
                kubernetes.follow(target).await?;
                found.extend(kubernetes.call(target, Verb::Get).await?);
            }
        }
        if let Some(selector) = self.namespace_selector.as_ref().filter(|_| served.is_namespaced) {
            let namespaces = Target { object_type: ObjectType::NAMESPACE, namespace: "", ..all };
            kubernetes.follow(namespaces).await?;
            let selected = kubernetes.list(namespaces, &selector.query()).await?;
            found.retain(|it| {
                selected.iter().any(|space| text(&space["metadata"]["name"]) == it["metadata"]["namespace"])
            });
        }
        for metadata in found.iter_mut().filter_map(|it| it.get_mut("metadata")?.as_object_mut()) {
            metadata.remove("managedFields");
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fairlead_core::Object;
    use fairlead_fuzz::{mutated, seeded};
    use futures::FutureExt;
    use serde_json::json;

    use super::*;

    /// An empty cluster that takes only what an instance in the namespace `shop` may ask as the user `apps`.
    struct Confined;

    #[async_trait::async_trait]
    impl Kubernetes for Confined {
        fn is_rehearsal(&self) -> bool {
            true
        }

        async fn discover(&self, api_version: &str) -> Result<Vec<Served>> {
            assert!(
                api_version.matches('/').count() < 2
                    && !api_version.contains(['?', '%'])
                    && !api_version.contains("..")
            );
            Ok(Vec::new())
        }

        async fn watch_children(&self, _: ObjectType) -> Result<()> {
            Ok(())
        }

        fn children(&self, _: &str) -> Vec<Arc<Object>> {
            Vec::new()
        }

        async fn follow(&self, Target { user, object_type, namespace, .. }: Target<'_>) -> Result<()> {
            assert!(user == Some("apps") && (namespace == "shop" || ["Namespace", "Node"].contains(&object_type.kind)));
            Ok(())
        }

        async fn call(&self, target: Target<'_>, _: Verb<'_>) -> Result<Option<Value>> {
            self.follow(target).await.map(|()| None)
        }

        async fn each(&self, target: Target<'_>, _: &str, _: &mut fairlead_core::Visitor<'_>) -> Result<()> {
            self.follow(target).await
        }
    }

    fn read(rule: &Rule) -> Result<Vec<Value>> {
        let served = rule.served(&mut Types::new(&Confined)).now_or_never().unwrap()?;
        rule.read(served, &Confined, "apps", "shop", Version::V1).now_or_never().unwrap()
    }

    fn rules() -> Value {
        let selector =
            json!({"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}]});
        json!([
            {"apiVersion": "v1", "resource": "secrets", "namespace": "shop", "names": ["a"]},
            {"apiVersion": "apps/v1", "resource": "deployments", "labelSelector": selector, "namespaceSelector": {}},
            {"apiVersion": "v1", "resource": "nodes"},
        ])
    }

    #[test]
    fn a_path_does_not_pass_for_an_api_version() {
        let mut rule = Rule::deserialize(&rules()[0]).unwrap();
        assert!(read(&rule).is_ok());
        for path in ["apps/v1/deployments", "v1?watch=true", "../metrics", ""] {
            rule.api_version = path.into();
            assert!(read(&rule).is_err_and(|it| it.message.contains("no apiVersion")), "{path}");
        }
    }

    proptest::proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn whatever_a_rule_says_it_is_read_as_the_account_and_in_the_instances_namespace(
            rules in mutated(rules(), &["kube-system", "Secret", "Exists", "apps/v1/deployments", "../v1", "v1?a"]),
        ) {
            for rule in Vec::<Rule>::deserialize(&rules).unwrap_or_default() {
                read(&rule).ok();
            }
        }
    }
}
