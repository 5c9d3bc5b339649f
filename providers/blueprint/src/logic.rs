//! How instances expand, at one revision.

use fairlead_core::{Error, Result, Served, digest};
use serde::Deserialize;
use serde_json::Value;

use crate::{hooks::Hooked, spec::LogicSpec, templates::Templates, types::Types};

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
