//! What a kind tells the engine.

use async_trait::async_trait;
use fairlead_core::{Error, Inputs, KindInfo, Lookup, Object, Place, Result};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{desired::Desired, observed::Observed, table::Table};
use crate::{
    fsx::mount::Mount,
    grant::Grant,
    region::{
        calls::{Call, Write},
        fields::Fields,
        inventory::Inventory,
    },
};

/// What is particular to one sort of thing.
#[async_trait]
pub trait Entity: Send + Sync + 'static {
    /// Serialises to the fields that AWS takes, with `tags` and the references to passwords.
    type Spec: DeserializeOwned + Serialize + JsonSchema + Send + Sync;

    const INFO: KindInfo;
    const TABLE: Table;

    /// The place of the thing's parent.
    fn parent(resource: &Object, spec: &Self::Spec, lookup: &dyn Lookup) -> Result<Place>;

    /// The id by which the spec names an existing thing.
    fn id(spec: &Self::Spec) -> Option<&str>;

    /// Checks the spec, and adds what follows from its references and its grant.
    fn resolve(spec: &Self::Spec, desired: &mut Desired, grant: &Grant, inputs: Inputs<'_>) -> Result<()>;

    /// Adds to a description what takes further reads. There is no `desired` state before a deletion.
    async fn complete(_inventory: &Inventory, _description: &mut Value, _desired: Option<&Desired>) -> Result<()> {
        Ok(())
    }

    /// Gives a description, or the target of an update, the shape of a spec.
    fn reshape(_description: &mut Value) {}

    /// A spec that was copied from a description has values that AWS derives from others, and refuses to be sent.
    fn drop_echoes(_declared: &mut Fields) {}

    /// What each field that can be reset returns to when it is removed from a spec that now declares these.
    fn defaults(_view: &Value, _declared: &Fields) -> Fields {
        Fields::new()
    }

    /// Refuses changes that AWS would, or that need a new thing although no fixed field differs.
    fn check_changes(_now: &Value, _changes: &Fields) -> Result<()> {
        Ok(())
    }

    fn create(request: Value) -> Call {
        Call(Write::Create(Self::TABLE.collection), request)
    }

    /// The call for one stage's changes. The request has the thing's id.
    fn update(_observed: &Observed, request: Value) -> Call {
        Call(Write::Update(Self::TABLE.collection), request)
    }

    /// What the deletion's request has besides the id.
    fn deletion_options(_spec: Option<&Self::Spec>, _observed: &Observed) -> Value {
        json!({})
    }

    /// The names of the outputs besides the id and the ARN. A file system's depend on its type.
    fn offers(file_system_type: &Value) -> &'static [&'static str];

    /// The value of one of those, or of a detail that children or printer columns need.
    fn outputs(desired: &Desired, observed: &Observed) -> Vec<(&'static str, Value)>;

    /// How the thing is mounted, and its size as Kubernetes writes it.
    fn mount<'a>(_desired: &'a Desired, _observed: &'a Observed) -> Option<(Mount<'a>, Option<String>)> {
        None
    }
}

/// The refusal of a change that only a new thing could have.
pub fn immutable<E: Entity>(path: &str, from: Option<&Value>, to: &Value) -> Error {
    let from = from.map(|value| format!(" from {value}")).unwrap_or_default();
    Error::immutable(format!(
        "spec.{path} cannot change{from} to {to}, which needs a new {}. Put it back, or declare a new one.",
        E::INFO.noun
    ))
}

/// A thing, as a step names it.
pub fn target<E: Entity>(observed: &Observed) -> String {
    format!("{} {}", E::INFO.noun, observed.id())
}
