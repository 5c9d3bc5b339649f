//! A PersistentVolume and a claim that are bound to each other.

use fairlead_core::{
    Class, Error, Key, Lookup, Mark, Object, ObjectType, Outputs, Reason, Result, digest, spec::Name, text_type,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{POLL, mount::Mount};
use crate::grant::Grant;

const VOLUME: ObjectType = ObjectType::builtin("", "PersistentVolume", "persistentvolumes");
const CLAIM: ObjectType = ObjectType::builtin("", "PersistentVolumeClaim", "persistentvolumeclaims");
pub const TYPES: [ObjectType; 2] = [VOLUME, CLAIM];

pub const MIB: u64 = 1;
pub const GIB: u64 = 1024;
/// Kubernetes wants a capacity even for storage that has none.
const NOMINAL_CAPACITY: &str = "1Pi";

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
        outputs.pending = self.pending(claim.as_deref(), is_outdated);
        if is_outdated && claim.is_none() {
            // What is not listed is deleted, and the next pass makes both anew.
            return;
        }

        let mut claim_ref = json!({"namespace": namespace, "name": name});
        if claim.as_ref().is_none_or(|claim| volume["claimRef"]["uid"] != claim.uid) {
            // The volume is released until it forgets the earlier claim of this name.
            (claim_ref["uid"], claim_ref["resourceVersion"]) = (Value::Null, Value::Null);
        }
        // Growth changes the volume only: a larger request would ask the driver for a resize.
        let claim_spec = if claim.is_none() { new_claim(&volume_name, &capacity) } else { json!({}) };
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

    /// Why the claim cannot be mounted as declared, until it can.
    fn pending(&self, claim: Option<&Object>, is_outdated: bool) -> Option<Error> {
        let key = &self.key;
        Some(match claim {
            Some(claim) if claim.deleting => {
                let message = format!("{key} is being deleted, and is made again once no pod uses it.");
                Error::settling(Reason::Updating, POLL, message)
            }
            Some(_) if is_outdated => Error::immutable(format!(
                "The path or the credentials to mount with have changed, and Kubernetes cannot change a volume. Delete \
                 {key}: it is made again, and no data is lost."
            )),
            Some(claim) if claim.status_as::<Value>()["phase"] == "Bound" => return None,
            _ => Error::new(Class::Waiting(Reason::Creating, None), format!("Waiting for Kubernetes to bind {key}.")),
        })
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

/// The spec of a claim that only this volume can satisfy.
fn new_claim(volume_name: &str, capacity: &str) -> Value {
    json!({
        "accessModes": ["ReadWriteMany"],
        "storageClassName": "",
        "volumeName": volume_name,
        "resources": {"requests": {"storage": capacity}},
    })
}

/// A size in `unit` as Kubernetes writes it back: in the largest unit that divides it.
pub fn quantity(size: Option<u64>, unit: u64) -> Option<String> {
    let mebibytes = size.filter(|size| *size > 0)?.checked_mul(unit)?;
    let units = [("Pi", GIB << 20), ("Ti", GIB << 10), ("Gi", GIB), ("Mi", MIB)];
    let (name, unit) = units.into_iter().find(|(_, unit)| mebibytes.is_multiple_of(*unit))?;
    Some(format!("{}{name}", mebibytes / unit))
}
