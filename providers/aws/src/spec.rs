//! The spec of an AWSConnection.

use fairlead_core::{Namespaces, spec::SecretName, text_type};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The region, such as eu-west-1. What has been created stays tied to its region and account.
    #[schemars(regex(pattern = r"^[a-z0-9-]{1,32}$"))]
    pub region: String,
    /// A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN. The default is the
    /// SDK's chain, which finds IRSA and Pod Identity.
    pub credentials_secret_ref: Option<SecretName>,
    /// A role to assume with the connection's credentials.
    pub assume_role: Option<AssumeRole>,
    /// Sends the calls for all services here, as for a simulator.
    #[schemars(length(max = 2048), regex(pattern = r"^https?://[^/@?# ]+(/[^?# ]*)?$"))]
    pub endpoint_url: Option<String>,
    /// Who besides the admins may declare storage, and within what limits. The first grant that matches applies.
    #[serde(default)]
    pub tenants: Vec<Tenant>,
    /// Ids of other clusters in this account whose resources have the same names as ours, but storage of their own.
    #[serde(default)]
    pub coexist_with: Vec<String>,
    /// Lets the admins declare IAM roles, within these limits. Without it nobody can.
    pub iam: Option<IamLimits>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssumeRole {
    /// The role.
    pub role_arn: Arn,
    /// The external id that its trust policy asks for.
    #[schemars(length(min = 2, max = 1224))]
    pub external_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IamLimits {
    /// The path that every role has, such as /fairlead/.
    #[schemars(length(max = 512), regex(pattern = r"^/([!-~]+/)?$"))]
    pub path: String,
    /// The policy that bounds every role.
    pub permissions_boundary: Arn,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Tenant {
    #[serde(flatten)]
    pub namespaces: Namespaces,
    /// The subnets that they may name. The first is their default; for Multi-AZ, the first two are.
    pub subnet_ids: Vec<String>,
    /// The security groups that they may name, and get by default.
    pub security_group_ids: Vec<String>,
    /// The S3 folders that they may link, such as s3://data/$(ns)/, where $(ns) is their namespace.
    pub s3_prefixes: Vec<String>,
    /// The most storage that the file systems of one namespace may have together, retained ones included.
    #[serde(rename = "maxStorageGiB")]
    pub max_storage_gib: Option<u64>,
    /// The KMS keys that they may name.
    pub kms_key_ids: Vec<String>,
    /// The ids of managed directories, and the domain names and DNS servers of others, that they may name.
    pub directories: Vec<String>,
    /// The ARNs of log destinations and of Secrets Manager secrets that they may name.
    pub arns: Vec<String>,
    /// The route tables that they may name.
    pub route_table_ids: Vec<String>,
    /// The endpoint address ranges that they may name.
    pub endpoint_ip_address_ranges: Vec<String>,
    /// Names of mount options that they may use besides the harmless ones.
    pub mount_options: Vec<String>,
}

text_type!(
    /// An Amazon Resource Name.
    pub Arn,
    ("maxLength" = 2048, "pattern" = "^arn:[^:]+:[^:]+:[^:]*:[^:]*:.+$")
);
