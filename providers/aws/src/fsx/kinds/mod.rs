//! One module for each kind, and what their specs share.

mod association;
mod backup;
mod file_system;
mod parent;
mod shared;
mod svm;
mod volume;

use fairlead_core::{Error, IfVanished, KindInfo, ObjectType, Result};

pub use self::{association::Association, backup::Backup, file_system::FileSystem, svm::Svm, volume::Volume};
use crate::{
    GROUP,
    places::{ACCOUNT, CONNECTION, REGION},
};

/// What holds for every kind that holds data. None is surveyed: a pass costs no call while the shared listing is fresh.
const fn info(kind: &'static str, plural: &'static str, noun: &'static str, suffix: &'static str) -> KindInfo {
    KindInfo {
        pins: &[(CONNECTION.kind, "connectionRef"), (ACCOUNT, "connectionRef"), (REGION, "connectionRef")],
        if_vanished: IfVanished::Report,
        secret_suffix: suffix,
        secret_by_default: true,
        ..KindInfo::new(ObjectType::custom(GROUP, kind, plural), noun, "")
    }
}

/// Refuses a spec, unless the `rule` holds.
fn require(rule: bool, message: impl Into<String>) -> Result<()> {
    if rule { Ok(()) } else { Err(Error::invalid(message)) }
}

/// Declares parts of specs, which carry AWS's own names and serialise to its requests.
macro_rules! blocks {
    ($($block:item)*) => {$(
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $block
    )*};
}
use blocks;
