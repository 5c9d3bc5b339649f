//! FSXDataRepositoryAssociation.

use async_trait::async_trait;
use fairlead_core::{IfVanished, Inputs, KindInfo, Lookup, Object, Place, Result, Strings, spec::DeletionPolicy};
use serde_json::{Value, json};

use super::{
    FileSystem, blocks, info,
    parent::Parent,
    require,
    shared::{Count, Id, Reference, S3Path, Text, Word},
};
use crate::{
    fsx::engine::{Desired, Entity, Observed, Table},
    grant::Grant,
    region::{
        calls::{Call, Collection, Write},
        fields::{self, Fields},
    },
};

const POLICIES: [&str; 2] = ["s3.autoImportPolicy.events", "s3.autoExportPolicy.events"];

blocks! {
    pub struct Spec {
        /// The Lustre FSXFileSystem to link. Fixed.
        #[serde(skip_serializing)]
        file_system_ref: Reference,
        /// Names an existing association, to adopt or observe. With this, nothing is ever created.
        #[serde(skip_serializing)]
        association_id: Option<Id>,
        /// The directory in the file system, such as /data. Fixed.
        file_system_path: Text,
        /// The folder in S3. Fixed.
        data_repository_path: S3Path,
        /// Import the names of the objects that are there already. Fixed.
        batch_import_meta_data_on_create: Option<bool>,
        /// The MiB of an imported file that go on one disk. The default is 1024.
        imported_file_chunk_size: Option<Count>,
        /// Which changes are passed on.
        s3: Option<Policies>,
        /// Tags. Those that are not declared are left alone.
        tags: Option<Strings>,
    }

    struct Policies {
        /// From S3 to the file system.
        auto_import_policy: Option<Policy>,
        /// From the file system to S3.
        auto_export_policy: Option<Policy>,
    }

    struct Policy {
        /// Any of NEW, CHANGED and DELETED.
        events: Vec<Word>,
    }
}

pub struct Association;

#[async_trait]
impl Entity for Association {
    type Spec = Spec;

    const INFO: KindInfo = KindInfo {
        description: "A link between a directory of a Lustre file system and a folder in S3. Deleting it deletes no data.",
        columns: &[("Path", ".spec.fileSystemPath"), ("Repository", ".spec.dataRepositoryPath")],
        pins: &[("fileSystemId", "fileSystemRef")],
        deletion_policy: DeletionPolicy::Delete,
        if_vanished: IfVanished::Recreate,
        secret_by_default: false,
        ..info("FSXDataRepositoryAssociation", "fsxdatarepositoryassociations", "association", "association")
    };

    const TABLE: Table = Table {
        collection: Collection::Associations,
        fixed: &["fileSystemPath", "dataRepositoryPath", "batchImportMetaDataOnCreate"],
        sealed: &[],
        passwords: &[],
        stages: &[],
    };

    fn parent(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Place> {
        Ok(parent(resource, spec, lookup)?.container())
    }

    fn id(spec: &Spec) -> Option<&str> {
        spec.association_id.as_deref()
    }

    fn resolve(spec: &Spec, desired: &mut Desired, _: &Grant, inputs: Inputs<'_>) -> Result<()> {
        let (parent, path) = (parent(inputs.resource, spec, inputs.lookup)?, &*spec.file_system_path);
        require(path.starts_with('/'), format!("spec.fileSystemPath is {path:?}. Begin it with a slash."))?;
        // AWS takes it for a folder, with or without the slash.
        let folder = format!("{}/", spec.data_repository_path.trim_end_matches('/'));
        desired.fields.insert("dataRepositoryPath".into(), folder.into());
        desired.or_at_birth("fileSystemId", parent.output("fileSystemId"));
        parent.bear(desired);
        Ok(())
    }

    fn defaults(_: &Value, _: &Fields) -> Fields {
        let policies = POLICIES.map(|path| (path.into(), json!([])));
        policies.into_iter().chain([("importedFileChunkSize".into(), json!(1024))]).collect()
    }

    fn update(observed: &Observed, mut request: Value) -> Call {
        // AWS may clear the policy that is left out.
        for path in POLICIES {
            if request.get("s3").is_some() && fields::get(&request, path).is_null() {
                *fields::slot(&mut request, path) = fields::list(fields::get(&observed.view, path)).into();
            }
        }
        Call(Write::Update(Collection::Associations), request)
    }

    fn deletion_options(_: Option<&Spec>, _: &Observed) -> Value {
        json!({"deleteDataInFileSystem": false})
    }

    fn offers(_: &Value) -> &'static [&'static str] {
        &["fileSystemId"]
    }

    fn outputs(_: &Desired, _: &Observed) -> Vec<(&'static str, Value)> {
        Vec::new()
    }
}

fn parent(child: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Parent> {
    Parent::follow::<FileSystem>(child, "fileSystemRef", &spec.file_system_ref, lookup)?
        .expect("fileSystemType", "LUSTRE")
}
