//! FSXStorageVirtualMachine.

use async_trait::async_trait;
use fairlead_core::{Inputs, KindInfo, Lookup, Object, Place, Result, Strings, spec::SecretRef};
use serde_json::Value;

use super::{
    FileSystem, blocks, info,
    parent::Parent,
    require,
    shared::{Directory, Id, Reference, Text, Word},
};
use crate::{
    fsx::engine::{Desired, Entity, Observed, Table},
    grant::Grant,
    region::calls::Collection,
};

const LONGEST_NAME: usize = 47;

blocks! {
    pub struct Spec {
        /// The ONTAP FSXFileSystem that it is in. Fixed.
        #[serde(skip_serializing)]
        file_system_ref: Reference,
        /// Names an existing one, to adopt or observe. With this, nothing is ever created.
        #[serde(skip_serializing)]
        storage_virtual_machine_id: Option<Id>,
        /// Its name, of at most 47 characters. The default is this resource's. Fixed.
        name: Option<Text>,
        /// UNIX, NTFS or MIXED. The default is UNIX. Fixed.
        root_volume_security_style: Option<Word>,
        /// The password of vsadmin. AWS is given it again whenever the Secret changes.
        svm_admin_password_ref: Option<SecretRef>,
        /// The directory to join.
        active_directory_configuration: Option<Membership>,
        /// Tags. Those that are not declared are left alone.
        tags: Option<Strings>,
    }

    struct Membership {
        /// The name of its computer object.
        net_bios_name: Word,
        /// The directory.
        self_managed_active_directory_configuration: Directory,
    }
}

pub struct Svm;

#[async_trait]
impl Entity for Svm {
    type Spec = Spec;

    const INFO: KindInfo = KindInfo {
        description: "A storage virtual machine of an ONTAP file system, which serves that file system's volumes.",
        columns: &[("File System", ".spec.fileSystemRef.name"), ("ID", ".status.outputs.storageVirtualMachineId")],
        pins: &[("fileSystemId", "fileSystemRef")],
        ..info("FSXStorageVirtualMachine", "fsxstoragevirtualmachines", "storage virtual machine", "svm")
    };

    const TABLE: Table = Table {
        collection: Collection::Svms,
        fixed: &["name"],
        sealed: &["rootVolumeSecurityStyle"],
        passwords: &[
            "svmAdminPassword",
            "activeDirectoryConfiguration.selfManagedActiveDirectoryConfiguration.password",
        ],
        stages: &[],
    };

    fn parent(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Place> {
        Ok(parent(resource, spec, lookup)?.container())
    }

    fn id(spec: &Spec) -> Option<&str> {
        spec.storage_virtual_machine_id.as_deref()
    }

    fn resolve(spec: &Spec, desired: &mut Desired, _: &Grant, inputs: Inputs<'_>) -> Result<()> {
        let parent = parent(inputs.resource, spec, inputs.lookup)?;
        if Self::id(spec).is_none() {
            let name = spec.name.as_deref().unwrap_or(inputs.resource.key.name());
            require(
                name.len() <= LONGEST_NAME,
                format!("The name {name:?} is too long. Set spec.name to at most {LONGEST_NAME} characters."),
            )?;
            desired.or_at_birth("name", name);
            desired.or_at_birth("fileSystemId", parent.output("fileSystemId"));
            if let Some(membership) = &spec.active_directory_configuration {
                let field = "activeDirectoryConfiguration.selfManagedActiveDirectoryConfiguration";
                membership.self_managed_active_directory_configuration.check(field)?;
            }
        }
        parent.bear(desired);
        Ok(())
    }

    fn offers(_: &Value) -> &'static [&'static str] {
        &["fileSystemId", "dnsName", "managementDnsName"]
    }

    fn outputs(_: &Desired, observed: &Observed) -> Vec<(&'static str, Value)> {
        observed.pick(&[("dnsName", "endpoints.nfs.dnsName"), ("managementDnsName", "endpoints.management.dnsName")])
    }
}

fn parent(child: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Parent> {
    Parent::follow::<FileSystem>(child, "fileSystemRef", &spec.file_system_ref, lookup)?
        .expect("fileSystemType", "ONTAP")
}
