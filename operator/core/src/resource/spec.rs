//! The fields that every resource shares, and types that kinds build their own specs from.

use std::{borrow::Cow, ops::Deref, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::{Error, Key, Lookup, ObjectType, Result, Strings};

/// What every resource but a connection can say.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Common {
    /// What the operator may do, which by default is to manage the thing.
    #[serde(default)]
    pub mode: Mode,
    /// Take over an existing thing that has no live owner. Only declared fields change.
    #[serde(default)]
    pub adopt: bool,
    /// What becomes of the thing when this resource is deleted. The kind's description names the default. For
    /// anything adopted it is Retain.
    pub deletion_policy: Option<DeletionPolicy>,
    /// The Secret that the outputs are written to.
    pub output: Option<Output>,
}

impl Common {
    /// The names of its fields.
    pub const FIELDS: [&str; 4] = ["mode", "adopt", "deletionPolicy", "output"];
}

/// What the operator may do.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
pub enum Mode {
    /// Keep the thing equal to the spec.
    #[default]
    Manage,
    /// Read the thing and publish the plan, changing nothing.
    Observe,
    /// Make no calls at all.
    Paused,
}

/// What becomes of a thing when its resource is deleted.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
pub enum DeletionPolicy {
    /// Destroy it.
    Delete,
    /// Leave it, with its mark.
    Retain,
}

/// The generated Secret.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Output {
    /// Its name. The default is the resource's name with a suffix for the kind, such as -oidc.
    pub secret_name: Option<Name>,
    /// Labels to put on it.
    pub labels: Strings,
    /// Annotations to put on it.
    pub annotations: Strings,
    /// Further keys. `$(...)` holds a CEL expression over the outputs, such as `$(issuer)`, and `$$(` is a
    /// literal `$(`.
    pub template: Strings,
    /// Workloads in this namespace that are rolled when the Secret's data changes.
    #[schemars(length(max = 50))]
    pub restart: Vec<Workload>,
}

/// A workload that reads the generated Secret.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct Workload {
    /// Its kind.
    #[schemars(extend("enum" = ObjectType::WORKLOADS.map(|workload| workload.kind)))]
    pub kind: String,
    /// Its name.
    pub name: Name,
}

/// Declares a string type with a schema of its own.
#[macro_export]
macro_rules! text_type {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $schema:tt) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[schemars(extend $schema)]
        $visibility struct $name(pub String);

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }
    };
}

text_type!(
    /// The name of a Kubernetes object.
    pub Name,
    ("maxLength" = 253, "pattern" = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
);

/// Any fields.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Document(pub serde_json::Map<String, serde_json::Value>);

impl JsonSchema for Document {
    fn schema_name() -> Cow<'static, str> {
        "Document".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}

/// Names a connection.
#[derive(Deserialize, JsonSchema)]
pub struct ConnectionRef {
    /// The connection's name.
    pub name: Name,
}

impl ConnectionRef {
    /// The connection of `kind` that a spec's optional `connectionRef` means.
    pub fn key(reference: Option<&Self>, kind: &str) -> Key {
        Key::global(kind, reference.map_or("default", |reference| &reference.name))
    }
}

/// One key of a Secret in the resource's own namespace.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct SecretRef {
    /// The Secret's name.
    pub name: Name,
    /// The key within it.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

/// One key of a Secret in any namespace.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct GlobalSecretRef {
    /// The Secret's namespace.
    pub namespace: Name,
    #[serde(flatten)]
    entry: SecretRef,
}

/// A Secret in any namespace, whose keys have fixed names.
#[derive(Deserialize, JsonSchema)]
pub struct SecretName {
    /// The Secret's namespace.
    pub namespace: Name,
    /// The Secret's name.
    pub name: Name,
}

/// What a [`SecretRef`] leads to. In a preview, a part that cannot be known is empty, and counts as unchanged.
#[derive(Clone)]
pub struct SecretValue {
    /// The text, without the line break that editors and `echo` end a file with.
    pub text: SecretString,
    /// Changes whenever the text does, and says nothing about it.
    pub revision: String,
}

impl SecretRef {
    /// Reads the value that `field` of a resource in `namespace` refers to.
    pub async fn read(&self, field: &str, namespace: &str, lookup: &dyn Lookup) -> Result<SecretValue> {
        let (name, key) = (Key::new(ObjectType::SECRET.kind, namespace, &self.name), &self.key);
        let Some(secret) = lookup.secret(&name).await? else {
            if lookup.may_have_missed(&name) {
                return Ok(SecretValue { text: "".into(), revision: String::new() });
            }
            return Err(Error::missing(format!("{field} names {name}, which does not exist. Create it.")));
        };
        let data = secret.data();
        match data.get(key).map(|text| text.trim_end_matches(['\r', '\n'])) {
            Some(text) if !text.is_empty() => {
                let revision = (!secret.uid.is_empty()).then(|| format!("{}/{}/{key}", secret.uid, secret.version));
                Ok(SecretValue { text: text.into(), revision: revision.unwrap_or_default() })
            }
            _ => Err(Error::missing(format!(
                "{field} names the key {key:?}, but {name} has no text under it. Add that, or name one of {:?}.",
                data.keys().filter(|other| *other != key).collect::<Vec<_>>()
            ))),
        }
    }
}

impl GlobalSecretRef {
    /// Reads the value that `field` refers to.
    pub async fn read(&self, field: &str, lookup: &dyn Lookup) -> Result<SecretValue> {
        self.entry.read(field, &self.namespace, lookup).await
    }
}

impl SecretName {
    /// Reads one key of the Secret that `field` refers to.
    pub async fn read(&self, field: &str, key: &str, lookup: &dyn Lookup) -> Result<SecretValue> {
        SecretRef { name: self.name.clone(), key: key.into() }.read(field, &self.namespace, lookup).await
    }
}

/// A length of time of at least a second, written as Kubernetes does: `90s`, `1h30m`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Interval(pub Duration);

impl TryFrom<String> for Interval {
    type Error = humantime::DurationError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        humantime::parse_duration(&text).map(Self)
    }
}

impl Deref for Interval {
    type Target = Duration;

    fn deref(&self) -> &Duration {
        &self.0
    }
}

impl JsonSchema for Interval {
    fn schema_name() -> Cow<'static, str> {
        "Interval".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "maxLength": 24, "x-kubernetes-validations": [{
            "rule": "self.matches('^([0-9]{1,5}[smh])+$') && duration(self) >= duration('1s')",
            "message": "must be a second or more, in whole h, m and s, such as 90s or 1h30m",
        }]})
    }
}
