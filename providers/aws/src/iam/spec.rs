//! The spec of an IAMRole.

use std::collections::BTreeMap;

use fairlead_core::{
    Error, Result, Strings,
    spec::{ConnectionRef, Name},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::policy::Document;
use crate::spec::Arn;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The AWSConnection. The default is `default`. Fixed once the role exists.
    pub connection_ref: Option<ConnectionRef>,
    /// The role's name. The default is the resource's. Fixed once the role exists.
    #[schemars(regex(pattern = r"^[\w+=,.@-]{1,64}$"))]
    pub role_name: Option<String>,
    /// What the role is for.
    #[schemars(length(max = 1000))]
    pub description: Option<String>,
    /// The longest session, in seconds. The default is 3600.
    #[schemars(range(min = 3600, max = 43_200))]
    pub max_session_duration: Option<i32>,
    /// The trust policy, in YAML or as JSON text.
    assume_role_policy_document: Option<Document>,
    /// Trusts a Kubernetes ServiceAccount, in place of a trust policy or besides it.
    service_account: Option<ServiceAccount>,
    /// All inline policies by name, each in YAML or as JSON text.
    pub inline_policies: Option<BTreeMap<String, Document>>,
    /// All managed policies that are attached.
    pub managed_policy_arns: Option<Vec<Arn>>,
    /// Tags. Those that are not declared are left alone.
    #[serde(default)]
    pub tags: Strings,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ServiceAccount {
    /// Its name.
    name: Name,
    /// Its namespace. The default is this resource's.
    namespace: Option<Name>,
    /// For IRSA: the cluster's OIDC provider in IAM.
    oidc_provider_arn: Option<Arn>,
    /// For Pod Identity: the EKS cluster. The association of the role with the ServiceAccount is yours to make.
    cluster_arn: Option<Arn>,
}

impl Spec {
    /// The whole trust policy, if any is declared.
    pub fn trust(&self, own_namespace: &str) -> Result<Option<Value>> {
        let written =
            self.assume_role_policy_document.as_ref().map(|it| it.parse("assumeRolePolicyDocument")).transpose()?;
        let Some(account) = &self.service_account else { return Ok(written) };
        let mut policy = written.unwrap_or_else(|| json!({"Version": "2012-10-17", "Statement": []}));
        let mut statements = match policy["Statement"].take() {
            Value::Array(statements) => statements,
            one => vec![one],
        };
        statements.push(account.statement(own_namespace)?);
        policy["Statement"] = statements.into();
        Ok(Some(policy))
    }
}

impl ServiceAccount {
    fn statement(&self, own_namespace: &str) -> Result<Value> {
        let (namespace, name) = (self.namespace.as_deref().unwrap_or(own_namespace), &*self.name);
        let (principal, actions, conditions) = match (&self.oidc_provider_arn, &self.cluster_arn) {
            (Some(provider), None) => {
                let Some((_, issuer)) = provider.split_once(":oidc-provider/") else {
                    return Err(Error::invalid(format!(
                        "spec.serviceAccount.oidcProviderArn is {:?}. Use an ARN with :oidc-provider/ in it.",
                        provider.0
                    )));
                };
                let conditions = json!({
                    format!("{issuer}:sub"): format!("system:serviceaccount:{namespace}:{name}"),
                    format!("{issuer}:aud"): "sts.amazonaws.com",
                });
                (json!({"Federated": provider}), json!("sts:AssumeRoleWithWebIdentity"), conditions)
            }
            (None, Some(cluster)) => {
                let conditions = json!({
                    "aws:RequestTag/eks-cluster-arn": cluster,
                    "aws:RequestTag/kubernetes-namespace": namespace,
                    "aws:RequestTag/kubernetes-service-account": name,
                });
                (json!({"Service": "pods.eks.amazonaws.com"}), json!(["sts:AssumeRole", "sts:TagSession"]), conditions)
            }
            _ => {
                return Err(Error::invalid(
                    "spec.serviceAccount needs oidcProviderArn for IRSA, or clusterArn for Pod Identity. Set exactly one.",
                ));
            }
        };
        Ok(
            json!({"Effect": "Allow", "Principal": principal, "Action": actions, "Condition": {"StringEquals": conditions}}),
        )
    }
}
