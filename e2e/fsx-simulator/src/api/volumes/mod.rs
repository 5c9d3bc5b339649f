//! Volumes. OpenZFS and ONTAP share the operations and little else.

pub(super) mod ontap;
pub(super) mod openzfs;

use serde_json::Value;

use super::{Context, backups};
use crate::json::Json;
use crate::model::{Kind, Update};
use crate::refusal::Evidence::{Assumed, Documented};
use crate::refusal::{Outcome, Refusal, refuse_as, refuse_if};

pub(super) fn create(cx: &mut Context, request: &Value) -> Outcome<Value> {
    request.require(&["VolumeType", "Name"])?;
    let block = check_block(request, request)?;
    refuse_as("MissingVolumeConfiguration", !request.has(block), Documented, format!("{block} is required."))?;
    let volume = if block == ontap::BLOCK { ontap::build(cx, request)? } else { openzfs::build(cx, request)? };
    Ok(cx.launch(Kind::Volume, volume))
}

pub(super) fn update(cx: &mut Context, request: &Value) -> Outcome<Value> {
    let volume = cx.updatable(Kind::Volume, request)?;
    let block = check_block(&volume.description, request)?;
    let is_empty = !request.has(block) && !request.has("Name");
    refuse_as("MissingVolumeConfiguration", is_empty, Documented, format!("Name or {block} is required."))?;
    let is_busy = volume.updates.iter().any(Update::is_under_way);
    refuse_if(is_busy, Assumed, format!("{} already has an update in progress.", volume.id()))?;
    let change =
        if block == ontap::BLOCK { ontap::change(cx, volume, request)? } else { openzfs::change(cx, volume, request)? };
    cx.begin_update(Kind::Volume, change)
}

/// An ONTAP volume gets a final backup by default. Evidence: documented.
pub(super) fn delete(cx: &mut Context, request: &Value) -> Outcome<Value> {
    let volume = cx.named(Kind::Volume, request)?;
    let block = check_block(&volume.description, request)?;
    refuse_if(volume.is_root_volume(), Assumed, "A root volume is deleted only with what it belongs to.")?;
    let response = if block == ontap::BLOCK {
        backups::take_final(cx, Kind::Volume, request, &request[block], true)?
    } else {
        openzfs::check_children(cx, volume.id(), &request[block])?;
        Value::Null
    };
    let mut reply = cx.begin_deletion(Kind::Volume, request)?;
    reply.put("OntapResponse", response);
    Ok(reply)
}

/// The name of the configuration block for the type of `volume`. The request must not have the other.
fn check_block(volume: &Value, request: &Value) -> Outcome<&'static str> {
    let (own, other) = match volume.text("VolumeType") {
        "ONTAP" => (ontap::BLOCK, openzfs::BLOCK),
        "OPENZFS" => (openzfs::BLOCK, ontap::BLOCK),
        _ => return Err(Refusal::bad_request(Documented, "VolumeType must be ONTAP or OPENZFS.")),
    };
    refuse_if(request.has(other), Assumed, format!("{other} does not suit this type of volume."))?;
    Ok(own)
}

/// No two volumes directly in `parent` may have the same value at `path`.
fn check_unique(cx: &Context, parent: &str, volume: &Value, path: &str) -> Outcome {
    let mut siblings = cx.store.children(parent).filter(|other| other.id() != volume.text("VolumeId"));
    let is_taken = volume.has(path) && siblings.any(|other| other.description.at(path) == volume.at(path));
    refuse_if(is_taken, Assumed, format!("A volume with {path} '{}' already exists.", volume.text(path)))
}
