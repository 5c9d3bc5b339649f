//! Deleting a file system.

use serde_json::Value;

use super::{Flavour, lustre, ontap, openzfs};
use crate::api::{Context, backups, volumes};
use crate::json::Json;
use crate::model::{Kind, Resource};
use crate::refusal::Evidence::{Documented, Recorded, Reported};
use crate::refusal::{Outcome, refuse_if};

/// OpenZFS and Windows take a final backup by default, Lustre on request and ONTAP never. Evidence: documented.
pub(in crate::api) fn delete(cx: &mut Context, request: &Value) -> Outcome<Value> {
    let file_system = cx.named(Kind::FileSystem, request)?;
    let flavour = Flavour::of(&file_system.description, request)?;
    let (settings, options) = (&file_system.description[flavour.block], &request[flavour.block]);

    let backs_up_by_default = match flavour.block {
        lustre::BLOCK => {
            // hashicorp/terraform-provider-aws#37717
            let message = "LustreConfiguration cannot be given when deleting a scratch file system.";
            refuse_if(lustre::is_scratch(settings) && !options.is_null(), Reported, message)?;
            false
        }
        ontap::BLOCK => {
            refuse_if(!options.is_null(), Documented, "ONTAP file systems take no options for deletion.")?;
            let svms: Vec<_> = cx.store.children(file_system.id()).map(Resource::id).collect();
            let ids = svms.join(", ");
            let message = format!("Cannot delete file system while it has storage virtual machines: {ids}");
            refuse_if(!svms.is_empty(), Recorded, message)?;
            false
        }
        openzfs::BLOCK => {
            volumes::openzfs::check_children(cx, settings.text("RootVolumeId"), options)?;
            true
        }
        _ => true,
    };
    let response = backups::take_final(cx, Kind::FileSystem, request, options, backs_up_by_default)?;
    let mut reply = cx.begin_deletion(Kind::FileSystem, request)?;
    reply.put(&flavour.block.replace("Configuration", "Response"), response);
    Ok(reply)
}
