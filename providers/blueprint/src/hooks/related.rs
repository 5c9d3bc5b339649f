//! The further objects that a customize hook asks for.

use fairlead_core::{Error, Kubernetes, ObjectType, Result, Selector, Served, Target, Verb};
use serde::Deserialize;
use serde_json::Value;

use crate::{children::text, spec::Version, types::Types};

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
