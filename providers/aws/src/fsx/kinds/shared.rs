//! The parts of specs and requests that several kinds have.

use fairlead_core::{
    Result,
    spec::{Name, SecretRef},
    text_type,
};
use serde_json::{Value, json};

use super::{blocks, require};
use crate::{
    fsx::engine::{Observed, Phase},
    region::{
        calls,
        fields::{self, Fields},
    },
    spec::Arn,
};

text_type!(
    /// One of AWS's values, which AWS judges.
    pub Word,
    ("minLength" = 1, "maxLength" = 64)
);

text_type!(
    /// The id of something in AWS.
    pub Id,
    ("maxLength" = 64, "pattern" = "^[a-z]+-[0-9a-z]+$")
);

text_type!(
    /// A name or a path.
    pub Text,
    ("minLength" = 1, "maxLength" = 4096)
);

text_type!(
    /// A folder in S3.
    pub S3Path,
    ("maxLength" = 4357, "pattern" = "^s3://[^/]+(/.*)?$")
);

/// A number that AWS keeps in 32 bits.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Count(#[schemars(range(max = i32::MAX))] pub u32);

blocks! {
    pub struct Reference {
        /// The name of a resource in this namespace.
        pub name: Name,
    }

    pub struct Directory {
        /// The domain, such as corp.example.com.
        domain_name: Text,
        /// Its DNS servers.
        #[schemars(length(min = 1, max = 3))]
        dns_ips: Vec<Word>,
        /// The organisational unit to join.
        organizational_unit_distinguished_name: Option<Text>,
        /// The group whose members administer the storage.
        file_system_administrators_group: Option<Text>,
        /// The account that joins the domain.
        user_name: Option<Text>,
        /// That account's password. AWS is given it again whenever the Secret changes.
        password_ref: Option<SecretRef>,
        /// A secret in Secrets Manager with that account, in place of userName and passwordRef.
        domain_join_service_account_secret: Option<Arn>,
    }

    /// The settings of an OpenZFS volume, be it the root or another.
    pub struct ZfsSettings {
        /// The record size in KiB. The default is 128.
        #[serde(rename = "recordSizeKiB")]
        record_size_kib: Option<Count>,
        /// NONE, ZSTD or LZ4. The default is NONE.
        data_compression_type: Option<Word>,
        /// Refuse all writes.
        read_only: Option<bool>,
        /// Give the volume's tags to its snapshots. Fixed.
        copy_tags_to_snapshots: Option<bool>,
        /// Who may mount the volume, and how.
        #[schemars(length(max = 1))]
        nfs_exports: Option<Vec<NfsExport>>,
        /// Limits for single users and groups.
        user_and_group_quotas: Option<Vec<UserQuota>>,
    }

    struct NfsExport {
        /// The clients, each with its options.
        client_configurations: Vec<NfsClients>,
    }

    struct NfsClients {
        /// An address, a CIDR range or *.
        clients: Text,
        /// Export options, such as rw, crossmnt and no_root_squash.
        options: Vec<Text>,
    }

    struct UserQuota {
        /// USER or GROUP.
        r#type: Word,
        /// The numeric id.
        id: Count,
        /// The limit in GiB.
        #[serde(rename = "storageCapacityQuotaGiB")]
        storage_capacity_quota_gib: Count,
    }
}

impl Directory {
    /// Refuses a directory with no account, or with two.
    pub fn check(&self, field: &str) -> Result<()> {
        let (user, password) = (self.user_name.is_some(), self.password_ref.is_some());
        require(
            user == password && user != self.domain_join_service_account_secret.is_some(),
            format!(
                "spec.{field} needs either userName and passwordRef, or domainJoinServiceAccountSecret. Set one of the two."
            ),
        )
    }
}

impl ZfsSettings {
    pub fn defaults() -> Value {
        json!({"recordSizeKiB": 128, "dataCompressionType": "NONE", "readOnly": false, "nfsExports": [], "userAndGroupQuotas": []})
    }
}

/// The fields of `tree`, as they are when that is the block of this name.
pub fn within(block: &str, tree: &Value) -> Fields {
    fields::flatten(&json!({block: tree}))
}

/// A final backup has the thing's tags, so that it can be told whose it was. What never came to exist has none.
pub fn final_backup(skip: bool, observed: &Observed) -> Value {
    if skip || matches!(observed.phase(), Phase::Creating | Phase::Failed) {
        return json!({"skipFinalBackup": true});
    }
    let mut tags = observed.tags.clone();
    tags.retain(|key, _| !key.starts_with("aws:"));
    json!({"skipFinalBackup": false, "finalBackupTags": calls::tag_list(&tags)})
}
