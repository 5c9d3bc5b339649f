//! The operations and their rules. Each checks everything before it changes anything.

mod associations;
mod backups;
mod change;
mod constraints;
mod context;
mod directory;
mod file_systems;
mod listing;
mod svms;
mod tags;
mod tokens;
mod volumes;

use serde_json::Value;

pub(crate) use context::Context;

use crate::model::Kind;
use crate::refusal::{Evidence::Assumed, Outcome, Refusal};

type Operation = fn(&mut Context, &Value) -> Outcome<Value>;

pub(crate) fn perform(cx: &mut Context, name: &str, request: &Value) -> Outcome<Value> {
    let operation = operation(name)
        .ok_or_else(|| Refusal::new("UnknownOperationException", Assumed, format!("{name} is not simulated.")))?;
    constraints::check(request)?;
    tokens::at_most_once(cx, name, operation, request)
}

fn operation(name: &str) -> Option<Operation> {
    Some(match name {
        "CreateFileSystem" => file_systems::create,
        "CreateFileSystemFromBackup" => file_systems::restore,
        "DescribeFileSystems" => |cx, request| listing::describe(cx, Kind::FileSystem, request),
        "UpdateFileSystem" => file_systems::update,
        "DeleteFileSystem" => file_systems::delete,
        "AssociateFileSystemAliases" => file_systems::associate_aliases,
        "DisassociateFileSystemAliases" => file_systems::disassociate_aliases,
        "CreateVolume" => volumes::create,
        "DescribeVolumes" => |cx, request| listing::describe(cx, Kind::Volume, request),
        "UpdateVolume" => volumes::update,
        "DeleteVolume" => volumes::delete,
        "CreateStorageVirtualMachine" => svms::create,
        "DescribeStorageVirtualMachines" => |cx, request| listing::describe(cx, Kind::Svm, request),
        "UpdateStorageVirtualMachine" => svms::update,
        "DeleteStorageVirtualMachine" => svms::delete,
        "CreateDataRepositoryAssociation" => associations::create,
        "DescribeDataRepositoryAssociations" => |cx, request| listing::describe(cx, Kind::Association, request),
        "UpdateDataRepositoryAssociation" => associations::update,
        "DeleteDataRepositoryAssociation" => associations::delete,
        "CreateBackup" => backups::create,
        "DescribeBackups" => |cx, request| listing::describe(cx, Kind::Backup, request),
        "DeleteBackup" => backups::delete,
        "TagResource" => tags::add,
        "UntagResource" => tags::remove,
        "ListTagsForResource" => tags::list,
        _ => return None,
    })
}
