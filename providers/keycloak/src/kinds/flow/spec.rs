//! The spec of a KeycloakAuthenticationFlow.

use std::collections::BTreeMap;

use fairlead_core::spec::SecretRef;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    kinds::{Identifier, LongText, Text, one_of, settings, shared::FlowAlias},
    parent::RealmRef,
};

/// A CRD cannot be recursive, so each depth is a type of its own.
type Tree = Four<Four<TooDeep>>;
type Four<Below> = Execution<Execution<Execution<Execution<Below>>>>;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The KeycloakRealm that the flow is in.
    pub realm_ref: RealmRef,
    /// What others call the flow. The default is the resource's name. Fixed once the flow exists.
    pub alias: Option<FlowAlias>,
    /// All its steps, in order, up to eight levels deep.
    #[schemars(with = "Option<Vec<Tree>>", length(max = 50))]
    pub authentication_executions: Option<Vec<Node>>,
    #[serde(flatten)]
    pub settings: Settings,
}

settings! {
    Settings {
        /// basic-flow for people, or client-flow for clients. The default is basic-flow. Fixed.
        providerId: FlowType = "basic-flow",
        /// What the flow is for.
        description: Text = "",
    }
}

#[derive(Deserialize)]
pub struct Node(pub Execution<Node>);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Execution<Below> {
    /// The step, such as auth-cookie. On a sub-flow, the form that holds its steps, such as registration-page-form.
    pub authenticator: Option<Identifier>,
    /// Makes this a sub-flow with this alias, which no other flow in the realm has.
    pub alias: Option<FlowAlias>,
    /// Whether the step must succeed.
    pub requirement: Requirement,
    /// The step's settings.
    #[serde(default)]
    pub config: BTreeMap<String, LongText>,
    /// Further settings, each from a Secret.
    #[serde(default)]
    pub config_refs: BTreeMap<String, SecretRef>,
    /// The steps of a sub-flow, in order.
    #[schemars(length(max = 50))]
    pub authentication_executions: Option<Vec<Below>>,
}

#[derive(JsonSchema)]
#[schemars(extend("maxProperties" = 0))]
struct TooDeep {}

one_of!(FlowType: ["basic-flow", "client-flow"]);
one_of!(Requirement: ["REQUIRED", "ALTERNATIVE", "CONDITIONAL", "DISABLED"]);
