//! A PersistentVolume and a claim that are bound to each other, for the CSI driver of each type of storage.

use fairlead_core::{
    Class, Error, Key, Lookup, Mark, Object, ObjectType, Outputs, Reason, Result, digest, spec::Name, text_type,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::POLL;
use crate::grant::Grant;

const VOLUME: ObjectType = ObjectType::builtin("", "PersistentVolume", "persistentvolumes");
const CLAIM: ObjectType = ObjectType::builtin("", "PersistentVolumeClaim", "persistentvolumeclaims");
pub const TYPES: [ObjectType; 2] = [VOLUME, CLAIM];

pub const MIB: u64 = 1;
pub const GIB: u64 = 1024;
/// Kubernetes wants a capacity even for storage that has none.
const NOMINAL_CAPACITY: &str = "1Pi";
const NFS_OPTIONS: &[&str] = &["nfsvers=4.1", "rsize=1048576", "wsize=1048576", "timeo=600"];
/// Without noserverino, the SMB client can corrupt data.
const SMB_OPTIONS: &[&str] =
    &["dir_mode=0777", "file_mode=0777", "noperm", "mfsymlinks", "cache=strict", "noserverino"];

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VolumeClaim {
    /// The name of the PersistentVolumeClaim. The default is this resource's.
    name: Option<Name>,
    /// Added to the driver's usual options. One of the same name takes its place.
    #[serde(default)]
    #[schemars(length(max = 50))]
    mount_options: Vec<MountOption>,
    /// For Windows: a Secret in this namespace with username, password and perhaps domain.
    credentials_secret_ref: Option<LocalSecret>,
}

text_type!(
    /// One option, such as noatime or nconnect=8.
    MountOption,
    ("maxLength" = 255, "pattern" = r"^[\w.-]+(=[\w./:@-]+)?$")
);

#[derive(Clone, Deserialize, JsonSchema)]
struct LocalSecret {
    /// The Secret's name.
    name: Name,
}

/// How a thing is mounted.
pub enum Mount<'a> {
    Lustre {
        id: &'a str,
        host: &'a str,
        name: &'a str,
    },
    /// The root volume has no path.
    OpenZfs {
        id: &'a str,
        host: &'a str,
        path: Option<&'a str>,
    },
    Nfs {
        id: &'a str,
        host: &'a str,
        path: &'a str,
    },
    Smb {
        id: &'a str,
        host: &'a str,
    },
}

impl Mount<'_> {
    /// What mounts it outside Kubernetes.
    pub fn command(&self) -> String {
        let nfs = |host, path| format!("mount -t nfs -o nfsvers=4.1 {} /mnt/fsx", quote(&format!("{host}:{path}")));
        match *self {
            Self::Lustre { host, name, .. } => format!("mount -t lustre -o relatime,flock {host}@tcp:/{name} /mnt/fsx"),
            Self::OpenZfs { host, path, .. } => nfs(host, path.unwrap_or("/fsx")),
            Self::Nfs { host, path, .. } => nfs(host, path),
            Self::Smb { host, .. } => format!(r"net use Z: \\{host}\share"),
        }
    }

    /// The volume's `csi`, and the usual mount options.
    fn source(&self) -> (Value, &'static [&'static str]) {
        const OPENZFS: &str = "fsx.openzfs.csi.aws.com";
        let (driver, handle, attributes, options): (_, String, _, &[&str]) = match *self {
            Self::Lustre { id, host, name } => {
                ("fsx.csi.aws.com", id.into(), json!({"dnsname": host, "mountname": name}), &["flock"])
            }
            Self::OpenZfs { id, host, path: None } => {
                (OPENZFS, id.into(), json!({"DNSName": host, "ResourceType": "filesystem"}), NFS_OPTIONS)
            }
            Self::OpenZfs { id, host, path } => (
                OPENZFS,
                id.into(),
                json!({"DNSName": host, "ResourceType": "volume", "VolumePath": path}),
                NFS_OPTIONS,
            ),
            Self::Nfs { id, host, path } => (
                "nfs.csi.k8s.io",
                format!("{host}#{path}##{id}"),
                json!({"server": host, "share": path}),
                &NFS_OPTIONS[..1],
            ),
            Self::Smb { id, host } => {
                ("smb.csi.k8s.io", id.into(), json!({"source": format!("//{host}/share")}), SMB_OPTIONS)
            }
        };
        (json!({"driver": driver, "volumeHandle": handle, "volumeAttributes": attributes}), options)
    }
}

/// A junction path is the user's text, and must stay one word to a shell.
fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into()
}

/// A checked `spec.volumeClaim`.
pub struct Claim {
    key: Key,
    spec: VolumeClaim,
}

impl Claim {
    pub fn new(spec: &VolumeClaim, resource: &Object, grant: &Grant, is_smb: bool) -> Result<Self> {
        if spec.credentials_secret_ref.is_some() != is_smb {
            return Err(Error::invalid(if is_smb {
                "spec.volumeClaim.credentialsSecretRef is missing. Name a Secret with the username and password to mount with."
            } else {
                "spec.volumeClaim.credentialsSecretRef is only for Windows. Remove it."
            }));
        }
        spec.mount_options.iter().try_for_each(|option| grant.check("volumeClaim.mountOptions", option))?;
        let name = spec.name.as_deref().unwrap_or(resource.key.name());
        Ok(Self { key: Key::new(CLAIM.kind, resource.key.namespace(), name), spec: spec.clone() })
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Adds the claim and its volume to the outputs of a thing with this mark and this capacity.
    pub fn publish(
        &self,
        outputs: &mut Outputs,
        mark: &Mark,
        mount: &Mount,
        size: Option<String>,
        lookup: &dyn Lookup,
    ) {
        let (namespace, name) = (self.key.namespace(), self.key.name());
        let capacity = size.unwrap_or_else(|| NOMINAL_CAPACITY.into());
        let spec_of = |object: Option<&Object>| object.and_then(|it| it.spec::<Value>().ok()).unwrap_or_default();

        // A claim can never change its volume, so it keeps the one from before a rename or a rebuilt cluster.
        let claim = lookup.get(&self.key);
        let hashed =
            format!("fairlead-{}", digest(&format!("{} {} {} {name}", mark.owner, mark.cluster, mark.namespace)));
        let volume_name = spec_of(claim.as_deref())["volumeName"].as_str().map_or(hashed, String::from);
        let volume_key = Key::global(VOLUME.kind, &volume_name);
        let volume = spec_of(lookup.get(&volume_key).as_deref());

        let (mut csi, usual) = mount.source();
        if let Some(secret) = &self.spec.credentials_secret_ref {
            csi["nodeStageSecretRef"] = json!({"namespace": namespace, "name": secret.name});
        }
        let is_outdated = !volume.is_null() && volume["csi"] != csi;
        let waiting = |message: String| Error::new(Class::Waiting(Reason::Creating, None), message);
        outputs.pending = match &claim {
            Some(claim) if claim.deleting => Some(Error::settling(
                Reason::Updating,
                POLL,
                format!("{} is being deleted, and is made again once no pod uses it.", self.key),
            )),
            Some(_) if is_outdated => Some(Error::immutable(format!(
                "The path or the credentials to mount with have changed, and Kubernetes cannot change a volume. Delete \
                 {}: it is made again, and no data is lost.",
                self.key
            ))),
            Some(claim) if claim.status_as::<Value>()["phase"] == "Bound" => None,
            _ => Some(waiting(format!("Waiting for Kubernetes to bind {}.", self.key))),
        };
        if is_outdated && claim.is_none() {
            // What is not listed is deleted, and the next pass makes both anew.
            return;
        }

        let mut claim_ref = json!({"namespace": namespace, "name": name});
        if claim.as_ref().is_none_or(|claim| volume["claimRef"]["uid"] != claim.uid) {
            // The volume is released until it forgets the earlier claim of this name.
            (claim_ref["uid"], claim_ref["resourceVersion"]) = (Value::Null, Value::Null);
        }
        let mut claim_spec = json!({});
        if claim.is_none() {
            // Growth changes the volume only: a larger request would ask the driver for a resize.
            claim_spec = json!({
                "accessModes": ["ReadWriteMany"],
                "storageClassName": "",
                "volumeName": volume_name,
                "resources": {"requests": {"storage": capacity}},
            });
        }
        let volume_spec = json!({
            "accessModes": ["ReadWriteMany"],
            "storageClassName": null,
            "persistentVolumeReclaimPolicy": "Retain",
            "capacity": {"storage": capacity},
            "mountOptions": self.options(usual),
            "claimRef": claim_ref,
            "csi": if is_outdated { &volume["csi"] } else { &csi },
        });
        // The claim goes first: if its name is somebody else's, no volume must come to be bound to it.
        outputs.objects =
            vec![(self.key.clone(), json!({"spec": claim_spec})), (volume_key, json!({"spec": volume_spec}))];
    }

    fn options<'a>(&'a self, usual: &[&'a str]) -> Vec<&'a str> {
        let name = |option: &'a str| match option.split('=').next() {
            Some("vers") => Some("nfsvers"),
            Some("localflock" | "noflock") => Some("flock"),
            name => name,
        };
        let own = || self.spec.mount_options.iter().map(|option| &**option);
        usual.iter().copied().filter(|option| own().all(|other| name(other) != name(option))).chain(own()).collect()
    }
}

/// A size in `unit` as Kubernetes writes it back: in the largest unit that divides it.
pub fn quantity(size: Option<u64>, unit: u64) -> Option<String> {
    let mebibytes = size.filter(|size| *size > 0)?.checked_mul(unit)?;
    let units = [("Pi", GIB << 20), ("Ti", GIB << 10), ("Gi", GIB), ("Mi", MIB)];
    let (name, unit) = units.into_iter().find(|(_, unit)| mebibytes.is_multiple_of(*unit))?;
    Some(format!("{}{name}", mebibytes / unit))
}
