//! FSXBackup. A backup outlives its source, so it lies beside that and not in it.

use async_trait::async_trait;
use fairlead_core::{Error, Inputs, KindInfo, Lookup, Object, Place, Result, Strings, spec::ConnectionRef};
use serde_json::Value;

use super::{
    FileSystem, Volume, blocks, info,
    parent::Parent,
    shared::{Id, Reference},
};
use crate::{
    fsx::engine::{Desired, Entity, Observed, Table},
    grant::Grant,
    places,
    region::calls::Collection,
};

blocks! {
    pub struct Spec {
        /// The FSXFileSystem to back up. It is not needed any more once the backup exists.
        file_system_ref: Option<Reference>,
        /// For ONTAP: the FSXVolume to back up instead.
        volume_ref: Option<Reference>,
        /// The AWSConnection. The default is that of the source, or else `default`.
        #[serde(skip_serializing)]
        connection_ref: Option<ConnectionRef>,
        /// Names an existing backup, to adopt or observe. With this, nothing is ever created.
        #[serde(skip_serializing)]
        backup_id: Option<Id>,
        /// Tags. Those that are not declared are left alone.
        tags: Option<Strings>,
    }
}

pub struct Backup;

#[async_trait]
impl Entity for Backup {
    type Spec = Spec;

    const INFO: KindInfo = KindInfo {
        description: "One backup of an FSx file system or of an ONTAP volume, taken when the resource is first applied.",
        columns: &[("ID", ".status.outputs.backupId")],
        secret_by_default: false,
        ..info("FSXBackup", "fsxbackups", "backup", "backup")
    };

    const TABLE: Table = Table {
        collection: Collection::Backups,
        fixed: &[],
        sealed: &["fileSystemRef", "volumeRef"],
        passwords: &[],
        stages: &[],
    };

    fn parent(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Place> {
        let remembered = resource.memo().and_then(|memo| memo.place.connection());
        let connection = match (source(resource, spec, lookup), remembered) {
            (Ok(source), None) if spec.connection_ref.is_none() => return Ok(source.region),
            (_, Some(key)) if spec.connection_ref.is_none() => lookup.follow(resource, "spec.connectionRef", &key)?,
            // Without a default connection, it is the source that is worth naming.
            (Err(error), _) if spec.connection_ref.is_none() && spec.backup_id.is_none() => {
                places::follow(resource, None, lookup).map_err(|_| error)?
            }
            _ => places::follow(resource, spec.connection_ref.as_ref(), lookup)?,
        };
        places::region(&connection.key, &connection)
    }

    fn id(spec: &Spec) -> Option<&str> {
        spec.backup_id.as_deref()
    }

    fn resolve(spec: &Spec, desired: &mut Desired, _: &Grant, inputs: Inputs<'_>) -> Result<()> {
        let label = if spec.volume_ref.is_some() { "volumeId" } else { "fileSystemId" };
        match source(inputs.resource, spec, inputs.lookup).and_then(Parent::ready) {
            Ok(source) => desired.or_at_birth(label, source.output(label)),
            Err(error) => desired.obstacle = Some(error),
        }
        Ok(())
    }

    fn offers(_: &Value) -> &'static [&'static str] {
        &[]
    }

    fn outputs(_: &Desired, observed: &Observed) -> Vec<(&'static str, Value)> {
        observed.pick(&[("fileSystemType", "fileSystem.fileSystemType"), ("fileSystemType", "volume.volumeType")])
    }
}

fn source(backup: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Parent> {
    match (&spec.file_system_ref, &spec.volume_ref) {
        (Some(it), None) => Parent::follow::<FileSystem>(backup, "fileSystemRef", it, lookup),
        (None, Some(it)) => Parent::follow::<Volume>(backup, "volumeRef", it, lookup)?.expect("volumeType", "ONTAP"),
        _ => Err(Error::invalid("A backup has one source. Set exactly one of spec.fileSystemRef and spec.volumeRef.")),
    }
}
