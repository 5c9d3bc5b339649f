//! The kinds of resource, and the words that the API uses for each.

use std::time::Duration;

use super::random_id;
use crate::time::{BACKUP_CREATION, CHILD_CREATION, FILE_SYSTEM_CREATION};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    FileSystem,
    Volume,
    Svm,
    Association,
    Backup,
}

impl Kind {
    /// Each kind comes before those whose ids its description mentions.
    pub const ALL: [Self; 5] = [Self::Backup, Self::Association, Self::Volume, Self::Svm, Self::FileSystem];

    /// The stem of field names: `Volume` gives `Volumes`, `VolumeId` and `VolumeIds`.
    pub fn noun(self) -> &'static str {
        match self {
            Self::FileSystem => "FileSystem",
            Self::Volume => "Volume",
            Self::Svm => "StorageVirtualMachine",
            Self::Association => "Association",
            Self::Backup => "Backup",
        }
    }

    pub fn id_field(self) -> String {
        format!("{}Id", self.noun())
    }

    pub fn new_id(self) -> String {
        random_id(match self {
            Self::FileSystem => "fs",
            Self::Volume => "fsvol",
            Self::Svm => "svm",
            Self::Association => "dra",
            Self::Backup => "backup",
        })
    }

    pub fn arn_type(self) -> &'static str {
        match self {
            Self::FileSystem => "file-system",
            Self::Volume => "volume",
            Self::Svm => "storage-virtual-machine",
            Self::Association => "association",
            Self::Backup => "backup",
        }
    }

    pub fn not_found_code(self) -> String {
        match self {
            Self::Association => "DataRepositoryAssociationNotFound".to_owned(),
            _ => format!("{}NotFound", self.noun()),
        }
    }

    /// The field that explains a FAILED or MISCONFIGURED lifecycle.
    pub fn failure_field(self) -> &'static str {
        match self {
            Self::Volume | Self::Svm => "LifecycleTransitionReason",
            _ => "FailureDetails",
        }
    }

    /// Whether updates show in `AdministrativeActions`. Evidence: documented.
    pub fn has_actions(self) -> bool {
        matches!(self, Self::FileSystem | Self::Volume)
    }

    /// Whether Describe leaves tags out, although the API model has them. Evidence: recorded.
    pub fn hides_tags(self) -> bool {
        matches!(self, Self::Volume | Self::Svm)
    }

    pub fn creation_time(self) -> Duration {
        match self {
            Self::FileSystem => FILE_SYSTEM_CREATION,
            Self::Backup => BACKUP_CREATION,
            _ => CHILD_CREATION,
        }
    }
}
