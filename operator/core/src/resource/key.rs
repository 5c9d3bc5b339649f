//! Names for Kubernetes objects and their types.

use std::{
    collections::BTreeSet,
    fmt,
    sync::{Arc, Mutex, PoisonError},
};

/// Names one Kubernetes object. Keys sort by kind, then namespace, then name, and are cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Arc<str>);

impl Key {
    /// The key of an object. The namespace of a cluster-scoped one is empty.
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self([kind, namespace, name].join("/").into())
    }

    /// The key of a cluster-scoped object.
    pub fn global(kind: &str, name: &str) -> Self {
        Self::new(kind, "", name)
    }

    /// The object's kind.
    pub fn kind(&self) -> &str {
        self.part(0)
    }

    /// The object's namespace, or nothing if it is cluster-scoped.
    pub fn namespace(&self) -> &str {
        self.part(1)
    }

    /// The object's name.
    pub fn name(&self) -> &str {
        self.part(2)
    }

    /// The key as `<kind>/<namespace>/<name>`.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn part(&self, index: usize) -> &str {
        self.0.splitn(3, '/').nth(index).unwrap_or_default()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            "" => write!(f, "{} {}", self.kind(), self.name()),
            namespace => write!(f, "{} {namespace}/{}", self.kind(), self.name()),
        }
    }
}

/// Where the API server keeps the objects of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectType {
    /// The API group, empty for the core group.
    pub group: &'static str,
    /// The API version within the group.
    pub version: &'static str,
    /// The kind.
    pub kind: &'static str,
    /// The name in URLs.
    pub plural: &'static str,
}

impl ObjectType {
    /// Secrets.
    pub const SECRET: Self = Self::builtin("", "Secret", "secrets");
    /// Namespaces.
    pub const NAMESPACE: Self = Self::builtin("", "Namespace", "namespaces");
    /// CustomResourceDefinitions.
    pub(crate) const DEFINITION: Self =
        Self::builtin("apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions");
    /// What `output.restart` can name.
    pub const WORKLOADS: [Self; 3] = [
        Self::builtin("apps", "Deployment", "deployments"),
        Self::builtin("apps", "StatefulSet", "statefulsets"),
        Self::builtin("apps", "DaemonSet", "daemonsets"),
    ];

    /// One of Kubernetes' own stable types.
    pub const fn builtin(group: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self { group, version: "v1", kind, plural }
    }

    /// One of Fairlead's types.
    pub const fn custom(group: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self { group, version: "v1alpha1", kind, plural }
    }

    /// A type that is known only at run time.
    pub fn named(api_version: &str, kind: &str, plural: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: intern(group), version: intern(version), kind: intern(kind), plural: intern(plural) }
    }

    /// What stands for it in the keys of objects that may be of any type, as in `Deployment.v1.apps`.
    pub fn qualified(&self) -> String {
        [self.kind, self.version, self.group].join(".").trim_end_matches('.').into()
    }

    /// The value of `apiVersion` in objects of this type.
    pub fn api_version(&self) -> String {
        match self.group {
            "" => self.version.into(),
            group => format!("{group}/{}", self.version),
        }
    }
}

/// Keeps one copy of a name for good. Only the names of kinds get here, which administrators choose.
pub fn intern(name: &str) -> &'static str {
    static ALL: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
    all.get(name).copied().unwrap_or_else(|| {
        let kept = &*String::leak(name.into());
        all.insert(kept);
        kept
    })
}
