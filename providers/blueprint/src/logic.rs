//! How instances expand, at one revision.

use fairlead_core::{Error, Result, Served, digest};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    hooks::Hooked,
    spec::{LogicSpec, Method, UpdateStrategy},
    templates::Templates,
    types::Types,
};

pub enum Logic {
    Templates(Templates),
    Hooks(Hooked),
}

impl Logic {
    /// The part of a Blueprint's spec that a logic is compiled from.
    pub fn source(spec: &Value) -> Value {
        LogicSpec::FIELDS.into_iter().filter_map(|field| Some((field, spec.get(field)?.clone()))).collect()
    }

    /// The name of the revision with this source.
    pub fn revision(source: &Value) -> String {
        digest(&source.to_string())[..16].into()
    }

    pub async fn compile(source: &Value, parent: Served, types: &mut Types<'_>) -> Result<Self> {
        let spec = LogicSpec::deserialize(source)
            .map_err(|error| Error::invalid(format!("The spec cannot be read: {error}.")))?;
        Ok(match &spec.resources {
            Some(resources) => {
                Self::Templates(Templates::compile(resources, spec.status.as_ref(), parent, types).await?)
            }
            None => Self::Hooks(Hooked::compile(&spec, parent, types).await?),
        })
    }

    /// The types of the children.
    pub fn types(&self) -> Vec<Served> {
        match self {
            Self::Templates(templates) => templates.types().collect(),
            Self::Hooks(hooked) => hooked.children.iter().map(|(served, _)| *served).collect(),
        }
    }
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
