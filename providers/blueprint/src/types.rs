//! Finds out what the API server calls a type, and where it keeps the objects.

use std::{collections::BTreeMap, time::Duration};

use fairlead_core::{Error, Kubernetes, ObjectType, Reason, Result, Served, definition::plural_of};

use crate::spec::{Method, UpdateStrategy};

/// For previews without a cluster: well-known kinds that are in no namespace.
const GLOBAL: &str = "Namespace Node PersistentVolume ClusterRole ClusterRoleBinding StorageClass PriorityClass IngressClass \
    CustomResourceDefinition KeycloakConnection AWSConnection HookProvider Blueprint";
/// The same for those in namespaces, whose spelling does not follow from their plural.
const NAMESPACED: &str = "ConfigMap ServiceAccount PersistentVolumeClaim StatefulSet DaemonSet ReplicaSet CronJob RoleBinding \
    NetworkPolicy ResourceQuota LimitRange Ingress PodDisruptionBudget HorizontalPodAutoscaler HTTPProxy KeycloakClient \
    FSXFileSystem IAMRole";

/// Asks about each API version once.
pub struct Types<'a> {
    kubernetes: &'a dyn Kubernetes,
    known: BTreeMap<String, Vec<Served>>,
}

impl<'a> Types<'a> {
    pub fn new(kubernetes: &'a dyn Kubernetes) -> Self {
        Self { kubernetes, known: BTreeMap::new() }
    }

    /// The type that `field` names by its kind, or by its plural.
    pub async fn find(&mut self, field: &str, api_version: &str, name: &str) -> Result<Served> {
        // It becomes part of a path that the operator itself asks for.
        let is_name = |part: &str| {
            part.split('.').all(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-'))
        };
        if !api_version.splitn(2, '/').all(is_name) {
            return Err(Error::invalid(format!("{field} names {api_version:?}, which is no apiVersion. Correct it.")));
        }
        if !self.known.contains_key(api_version) {
            self.known.insert(api_version.into(), self.kubernetes.discover(api_version).await?);
        }
        let served = self.known.get(api_version).into_iter().flatten();
        let found = served.copied().find(|it| [it.object_type.kind, it.object_type.plural].contains(&name));
        found.or_else(|| self.kubernetes.is_rehearsal().then(|| guess(api_version, name))).ok_or_else(|| {
            let message = format!(
                "{field} names {name} in {api_version}, which the cluster lacks. Install its CRD, or correct that."
            );
            Error::settling(Reason::WaitingForReference, Duration::from_secs(10), message)
        })
    }
}

fn guess(api_version: &str, name: &str) -> Served {
    let singular = || -> String {
        let stem =
            name.strip_suffix("ies").map_or_else(|| name.trim_end_matches('s').into(), |stem| format!("{stem}y"));
        stem.chars().take(1).flat_map(char::to_uppercase).chain(stem.chars().skip(1)).collect()
    };
    let well_known = GLOBAL.split(' ').chain(NAMESPACED.split(' ')).find(|kind| plural_of(kind) == name);
    let (kind, plural) = match well_known {
        _ if name.starts_with(char::is_uppercase) => (name.into(), plural_of(name)),
        Some(kind) => (kind.into(), name.into()),
        None => (singular(), name.into()),
    };
    let is_namespaced = GLOBAL.split(' ').all(|global| global != kind);
    Served { object_type: ObjectType::named(api_version, &kind, &plural), is_namespaced, has_status: true }
}

/// Checks what is said at `field` of one type of children, and gives the way in which they are changed.
pub fn check_child(
    field: &str,
    child: Served,
    strategy: Option<UpdateStrategy>,
    parent: Served,
) -> Result<Option<Method>> {
    if parent.is_namespaced && !child.is_namespaced {
        return Err(Error::invalid(format!(
            "{field} is a {}, which is in no namespace, and the children of a {} stay in its own. Make that kind cluster-scoped.",
            child.object_type.kind, parent.object_type.kind
        )));
    }
    match strategy.and_then(|it| it.method) {
        Some(method @ (Method::RollingRecreate | Method::RollingInPlace)) => Err(Error::invalid(format!(
            "{field}.updateStrategy.method is {method:?}, and rolling updates are not supported. Use InPlace, Recreate or \
             OnDelete, or make the child a Deployment or a StatefulSet."
        ))),
        method => Ok(method),
    }
}
