//! Data repository associations, which link a directory of a Lustre file system to S3.

use serde_json::Value;

use super::Context;
use super::change::Change;
use crate::json::Json;
use crate::model::Kind;
use crate::refusal::Evidence::{Assumed, Documented, Reported};
use crate::refusal::{Outcome, refuse_as, refuse_if};

const MOST_PER_FILE_SYSTEM: usize = 8;
const PATHS: [&str; 2] = ["FileSystemPath", "DataRepositoryPath"];
const MUTABLE: [&str; 2] = ["ImportedFileChunkSize", "S3"];

/// The S3 path comes back with a trailing slash. Evidence: reported.
pub(super) fn create(cx: &mut Context, request: &Value) -> Outcome<Value> {
    request.require(&["FileSystemId"])?;
    request.require(&PATHS)?;
    let file_system = cx.parent(Kind::FileSystem, request.text("FileSystemId"))?;
    check_file_system(&file_system.description)?;

    let others: Vec<_> = cx.store.children(file_system.id()).collect();
    let message = "A file system can have at most 8 data repository associations.";
    refuse_as("ServiceLimitExceeded", others.len() >= MOST_PER_FILE_SYSTEM, Documented, message)?;
    for other in others {
        for path in PATHS {
            let overlaps = overlap(request.text(path), other.description.text(path));
            refuse_if(overlaps, Documented, format!("{path} overlaps with that of {}.", other.id()))?;
        }
    }

    let mut association = request.pick(&["FileSystemId", "FileSystemPath", "BatchImportMetaDataOnCreate", "Tags"]);
    association.merge(&request.pick(&MUTABLE));
    association.put("AssociationId", Kind::Association.new_id());
    association.put("DataRepositoryPath", as_directory(request.text("DataRepositoryPath")));
    association.or_put("BatchImportMetaDataOnCreate", false);
    association.or_put("ImportedFileChunkSize", 1024);
    Ok(cx.launch(Kind::Association, association))
}

/// A policy that the request leaves out stays as it is; an empty list of events clears it. Evidence: assumed.
pub(super) fn update(cx: &mut Context, request: &Value) -> Outcome<Value> {
    let association = cx.updatable(Kind::Association, request)?;
    refuse_if(!MUTABLE.iter().any(|field| request.has(field)), Assumed, "The request changes nothing.")?;
    let change = Change::new(association, request.pick(&MUTABLE));
    cx.begin_update(Kind::Association, change)
}

pub(super) fn delete(cx: &mut Context, request: &Value) -> Outcome<Value> {
    cx.named(Kind::Association, request)?;
    refuse_if(!request.has("DeleteDataInFileSystem"), Reported, "DeleteDataInFileSystem is required.")?;
    let mut reply = cx.begin_deletion(Kind::Association, request)?;
    reply.merge(&request.pick(&["DeleteDataInFileSystem"]));
    Ok(reply)
}

fn check_file_system(file_system: &Value) -> Outcome {
    let lustre = &file_system["LustreConfiguration"];
    let is_too_old = file_system["FileSystemTypeVersion"] == "2.10" || lustre["DeploymentType"] == "SCRATCH_1";
    let message = "Data repository associations need Lustre 2.12 or later, and not SCRATCH_1.";
    refuse_as("UnsupportedOperation", lustre.is_null() || is_too_old, Documented, message)?;
    refuse_if(lustre.has("DataRepositoryConfiguration"), Documented, "The file system already has an import path.")
}

fn overlap(one: &str, other: &str) -> bool {
    let (one, other) = (as_directory(one), as_directory(other));
    one.starts_with(&other) || other.starts_with(&one)
}

fn as_directory(path: &str) -> String {
    format!("{}/", path.trim_end_matches('/'))
}
