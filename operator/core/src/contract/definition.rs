//! Kinds that a connection defines at run time.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Error, Key, Kubernetes, Mark, ObjectType, Reason, Result, Strings, Target, Verb, digest,
    pass::Managed,
    spec::{Document, Name},
};

/// Names the connection that a CustomResourceDefinition was generated for.
const DEFINER: &str = "fairlead.dev/owner";
const DIGEST: &str = "fairlead.dev/digest";

/// The kind that a connection defines.
#[derive(Clone)]
pub struct Definition {
    /// What runs the passes over its resources.
    pub kind: Arc<dyn Managed>,
    /// What is wrong with the connection's spec, if the kind is still that of an earlier one.
    pub objection: Option<Error>,
    /// The connection's outputs.
    pub outputs: Strings,
}

impl Definition {
    /// The output that names the kind, once it has been served.
    pub const KIND: &str = "kind";
}

/// A new kind.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[self.group, self.version, self.kind, self.?plural.orValue(''), self.?scope.orValue('Namespaced')] == \
             [oldSelf.group, oldSelf.version, oldSelf.kind, oldSelf.?plural.orValue(''), oldSelf.?scope.orValue('Namespaced')]",
    "message": "only the schema can change; define another kind in a resource of its own",
}]))]
pub struct Defines {
    /// Its API group, such as example.com.
    pub group: Name,
    /// Its version, such as v1.
    #[schemars(length(max = 63), regex(pattern = r"^[a-z]([-a-z0-9]*[a-z0-9])?$"))]
    pub version: String,
    /// Its name, such as WebApp. No other kind that Fairlead handles may have it, in any group.
    #[schemars(length(max = 58), regex(pattern = r"^[A-Z][A-Za-z0-9]*$"))]
    pub kind: String,
    /// Its name in URLs. The default is the English plural of the kind, in small letters.
    #[schemars(length(max = 63), regex(pattern = r"^[a-z][a-z0-9]*$"))]
    pub plural: Option<String>,
    /// Whether its resources are in namespaces. The default is Namespaced.
    pub scope: Option<Scope>,
    /// The OpenAPI schema of its spec.
    pub schema: Option<Document>,
}

/// Where the resources of a kind are.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Scope {
    /// Each is in a namespace.
    Namespaced,
    /// None is.
    Cluster,
}

impl Defines {
    /// The kind's names in the API server.
    pub fn object_type(&self) -> Result<ObjectType> {
        let group = &*self.group;
        let is_taken = |domain: &str| group == domain || group.ends_with(&format!(".{domain}"));
        if !group.contains('.')
            || [Mark::PREFIX.trim_end_matches('/'), "k8s.io", "kubernetes.io"].into_iter().any(is_taken)
        {
            return Err(Error::invalid(format!(
                "spec.defines.group is {group:?}. Use a domain of your own, with a dot in it."
            )));
        }
        let plural = self.plural.clone().unwrap_or_else(|| plural_of(&self.kind));
        Ok(ObjectType::named(&format!("{group}/{}", self.version), &self.kind, &plural))
    }

    /// The schema of the kind's spec.
    pub fn spec_schema(&self) -> Value {
        let mut schema = self.schema.clone().map(|it| it.0).unwrap_or_default();
        if schema.get("properties").is_none() {
            schema.entry("x-kubernetes-preserve-unknown-fields").or_insert(true.into());
        }
        schema.entry("type").or_insert("object".into());
        schema.entry("properties").or_insert(json!({}));
        schema.into()
    }
}

/// What Kubernetes' own tools would call several of a kind.
pub fn plural_of(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'i', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "z", "ch", "sh"].iter().any(|end| kind.ends_with(end)) => format!("{kind}es"),
        None => format!("{kind}s"),
    }
}

/// Makes or updates the CustomResourceDefinition of a kind that `definer` defines. It is never deleted.
pub async fn install(mut definition: Value, definer: &Key, kubernetes: &dyn Kubernetes) -> Result<()> {
    let (name, gist) =
        (definition["metadata"]["name"].as_str().unwrap_or_default().to_owned(), digest(&definition.to_string()));
    definition["metadata"]["annotations"] = json!({DEFINER: definer.as_str(), DIGEST: gist});
    let target = Target::own(ObjectType::DEFINITION, "", &name);
    let verb = match kubernetes.call(target, Verb::Get).await?.map(|mut it| it["metadata"]["annotations"].take()) {
        None => Verb::Create(&definition),
        Some(notes) if notes[DEFINER] != definer.as_str() => {
            return Err(Error::settling(
                Reason::Conflict,
                Duration::from_mins(1),
                format!(
                    "spec.defines gives the CustomResourceDefinition {name}, which belongs to something else. Choose \
                     another kind or group, or hand it over with the annotation {DEFINER}={}.",
                    definer.as_str()
                ),
            ));
        }
        Some(notes) if notes[DIGEST] == gist => return Ok(()),
        Some(_) => Verb::Apply(&definition),
    };
    let applied = kubernetes.call(target, verb).await;
    applied
        .map(drop)
        .map_err(|error| if error.is_invalid() { error.advising("Correct spec.defines.schema.") } else { error })
}
