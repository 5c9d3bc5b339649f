//! The AWS kinds in the trials under faults.

use super::*;
use crate::faults::{GIVEN, Provider, Subject, given};

/// What differs from one creation to the next, by a part of its name.
const INCIDENTAL: [&str; 9] =
    ["Id", "ARN", "Time", "UUID", "Endpoints", "DNSName", "AdministrativeActions", "MountName", "FileSystem"];

impl Storage {
    fn subject(&self, kind: &str, spec: Value, choices: Value) -> Subject {
        Subject {
            resource: Handle::new(kind, &self.ns, "subject"),
            spec: merged(&spec, &json!({"deletionPolicy": "Delete", "tags": {"whose": "ours"}})),
            choices: merged(&choices, &json!({"tags": [{"old": "1"}, {"new": "2"}, {}]})),
            mistakes: vec![json!({"tags": {"aws:reserved": "1"}}), json!({"output": {"template": {"A": "$(nobody)"}}})],
        }
    }

    fn parent(&self, name: &str, spec: fn(Value) -> Value) -> Value {
        named(&self.file_system(name, spec(json!({"deletionPolicy": "Delete"}))).name)
    }

    pub fn a_file_system(&self) -> Subject {
        let spec = ontap(json!({"ontapConfiguration": {"fsxAdminPasswordRef": given()}}));
        let settings = [json!({"automaticBackupRetentionDays": 3}), json!({})];
        self.subject("FSXFileSystem", spec, json!({"ontapConfiguration": settings}))
    }

    pub fn volume(&self) -> Subject {
        let spec = json!({"fileSystemRef": self.parent("zfs", openzfs), "name": "subject", "volumeClaim": {"name": "subject"}});
        let settings = [json!({"readOnly": true}), json!({"storageCapacityQuotaGiB": 5}), Value::Null];
        self.subject("FSXVolume", spec, json!({"openZFSConfiguration": settings}))
    }

    pub fn machine(&self) -> Subject {
        let spec =
            json!({"fileSystemRef": self.parent("netapp", ontap), "name": "subject", "svmAdminPasswordRef": given()});
        self.subject("FSXStorageVirtualMachine", spec, json!({}))
    }

    pub fn association(&self) -> Subject {
        let spec = json!({"fileSystemRef": self.parent("lustre", lustre), "fileSystemPath": "/in", "dataRepositoryPath": "s3://data/in"});
        self.subject("FSXDataRepositoryAssociation", spec, json!({"importedFileChunkSize": [100, null, 200]}))
    }

    pub fn backup(&self) -> Subject {
        self.subject("FSXBackup", json!({"fileSystemRef": self.parent("zfs", openzfs)}), json!({}))
    }

    pub fn role(&self) -> Subject {
        let policies = |name: &str| json!({name: roles::policy("s3:GetObject")});
        let choices = json!({"description": ["Old", null], "inlinePolicies": [policies("old"), policies("new"), null]});
        self.subject("IAMRole", roles::trusting(json!({"roleName": format!("{}-subject", self.ns)})), choices)
    }

    /// The one thing that has this resource's mark. A final backup has that of its source.
    fn marked(&self, resource: &Handle) -> Option<Value> {
        let owner =
            json!({"Key": "fairlead.dev/owner", "Value": format!("{}/{}/{}", resource.kind, self.ns, resource.name)});
        let mut things = self.everything();
        things.retain(|it| it["Tags"].as_array().unwrap().contains(&owner));
        things.retain(|it| it["BackupId"].is_null() || resource.kind == "FSXBackup");
        assert!(things.len() < 2, "{things:#?}");
        things.pop()
    }

    fn role_of(&self, resource: &Handle) -> Option<String> {
        (resource.kind == "IAMRole").then(|| format!("{}-{}", self.ns, resource.name))
    }
}

fn essence(value: &Value) -> Value {
    match value {
        Value::Array(items) => {
            let is_ours = |tag: &&Value| tag["Key"].as_str().is_some_and(|key| key.starts_with("fairlead.dev/"));
            let mut items: Vec<Value> = items.iter().filter(|tag| !is_ours(tag)).map(essence).collect();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        Value::Object(fields) => {
            let counts = |field: &(&String, _)| !INCIDENTAL.iter().any(|part| field.0.contains(part));
            fields.iter().filter(counts).map(|(name, value)| (name, essence(value))).collect()
        }
        other => other.clone(),
    }
}

impl Provider for Storage {
    fn start() -> Self {
        let aws = roles::with_roles();
        aws.fsx.set_token_lifetime(Duration::ZERO);
        aws.put_secret(GIVEN, "it", "a-given-Secret-1");
        let keys = [("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "the-secret-access-key")];
        aws.guard(keys[1].1);
        aws.kube.put_secret(&aws.ns, "aws", &keys).unwrap();
        aws.reconnect(json!({"credentialsSecretRef": {"namespace": aws.ns, "name": "aws"}}));
        aws
    }

    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn connection(&self) -> &Handle {
        &self.connection
    }

    fn thing(&self, resource: &Handle) -> Value {
        self.role_of(resource).map_or_else(|| essence(&json!(self.marked(resource))), |role| roles::snapshot(&role))
    }

    fn identity(&self, resource: &Handle) -> Value {
        match self.role_of(resource) {
            Some(role) => {
                json!(roles::elements(&MOTO.iam("GetRole", &[("RoleName", &role)]).unwrap_or_default(), "RoleId"))
            }
            None => self.marked(resource).unwrap_or_default()["ResourceARN"].take(),
        }
    }

    /// Final backups are meant to stay, but only one for each source.
    fn census(&self) -> Vec<String> {
        let is_final = |it: &Value| it["BackupId"].is_string() && !it["Tags"].to_string().contains("FSXBackup/");
        let (finals, things): (Vec<Value>, Vec<Value>) = self.everything().into_iter().partition(is_final);
        let source = |it: &Value| format!("{} {}", it["FileSystem"]["FileSystemId"], it["Volume"]["VolumeId"]);
        assert_eq!(finals.iter().map(source).collect::<std::collections::BTreeSet<_>>().len(), finals.len());

        let sort = |it: &Value| it["ResourceARN"].as_str().unwrap().split('/').next().unwrap().to_owned();
        let mut roles = roles::elements(&MOTO.iam("ListRoles", &[("MaxItems", "1000")]).unwrap(), "RoleName");
        roles.retain(|name| name.split('-').next() == Some(&self.ns));
        things.iter().map(sort).chain(roles).collect()
    }

    fn naming(&self, resource: &Handle) -> Option<Value> {
        Some(
            id_field(resource)
                .map_or(json!({}), |field| json!({field: self.marked(resource).map(|_| self.id(resource))})),
        )
    }

    /// Storage that vanishes is lost, so only its tags are changed.
    fn meddle(&self, resource: &Handle, _: bool) {
        let Some(role) = self.role_of(resource) else {
            self.put_tag(resource, "whose", "theirs");
            // Until the operator's listing from before that is too old to be used.
            return std::thread::sleep(Duration::from_millis(700));
        };
        MOTO.iam("TagRole", &[("RoleName", &role), ("Tags.member.1.Key", "whose"), ("Tags.member.1.Value", "theirs")])
            .unwrap();
    }

    fn hurry(&self, resource: &Handle) {
        if self.says(resource, "no answer") {
            self.outwait_attempt(resource);
        }
    }

    fn plant_secrets(&self) -> Vec<Handle> {
        let directory = json!({"domainName": "corp.example.com", "dnsIps": ["10.0.0.2"], "userName": "joiner", "passwordRef": given()});
        let settings = json!({"activeDirectoryId": null, "selfManagedActiveDirectoryConfiguration": directory});
        let claim = json!({"credentialsSecretRef": named(GIVEN)});
        let member = json!({"netBiosName": "files", "selfManagedActiveDirectoryConfiguration": directory});
        let volume = json!({"storageVirtualMachineRef": named("planted"), "ontapConfiguration": {"sizeInMegabytes": 100}, "volumeClaim": claim});
        vec![
            self.file_system("share", windows(json!({"windowsConfiguration": settings, "volumeClaim": claim}))),
            self.declare(
                "FSXStorageVirtualMachine",
                "planted",
                json!({"fileSystemRef": named("netapp"), "activeDirectoryConfiguration": member}),
            ),
            self.declare("FSXVolume", "planted", volume),
        ]
    }
}
