//! OpenZFS volumes, which nest under the root volume of a file system.

use serde_json::{Value, json};

use super::check_unique;
use crate::api::change::Change;
use crate::api::constraints::is_made_of;
use crate::api::{Context, tags};
use crate::json::Json;
use crate::model::{Kind, Resource};
use crate::refusal::Evidence::{Assumed, Documented, Reported};
use crate::refusal::{Outcome, refuse_if};

pub(super) const BLOCK: &str = "OpenZFSConfiguration";
const QUOTA: &str = "StorageCapacityQuotaGiB";
const RESERVATION: &str = "StorageCapacityReservationGiB";
const MUTABLE: [&str; 7] =
    [QUOTA, RESERVATION, "RecordSizeKiB", "DataCompressionType", "NfsExports", "UserAndGroupQuotas", "ReadOnly"];

/// The volume that a file system is born with, from its `RootVolumeConfiguration`. Evidence: recorded.
pub(in crate::api) fn root(file_system: &Value, given: &Value) -> Value {
    let mut settings = given.clone();
    settings.put("VolumePath", "/fsx");
    settings.put(RESERVATION, 0);
    settings.put(QUOTA, file_system["StorageCapacity"].clone());
    settings.or_put("NfsExports", json!([{"ClientConfigurations": [{"Clients": "*", "Options": ["rw", "crossmnt"]}]}]));
    let mut volume = describe_new(file_system, &json!({"Name": "fsx", BLOCK: settings}));
    volume.put("VolumeId", file_system[BLOCK].text("RootVolumeId"));
    volume
}

pub(super) fn build(cx: &Context, request: &Value) -> Outcome<Value> {
    request[BLOCK].require(&["ParentVolumeId"])?;
    let parent = &cx.parent(Kind::Volume, request[BLOCK].text("ParentVolumeId"))?.description;
    refuse_if(!parent.has(BLOCK), Documented, "The parent must be an OpenZFS volume.")?;
    let file_system = cx.parent(Kind::FileSystem, parent.text("FileSystemId"))?;

    let mut volume = describe_new(&file_system.description, request);
    volume.slot(BLOCK).put("VolumePath", format!("{}/{}", parent[BLOCK].text("VolumePath"), request.text("Name")));
    check(cx, &volume)?;
    Ok(volume)
}

pub(super) fn change(cx: &Context, volume: &Resource, request: &Value) -> Outcome<Change> {
    let mut asked = request.pick(&["Name"]);
    asked.put(BLOCK, request[BLOCK].pick(&MUTABLE));
    rewrite_lists(asked.slot(BLOCK));
    let mut change = Change::new(volume, asked);
    drop_unset_limits(change.wanted.slot(BLOCK));
    if change.wanted["Name"] != change.current["Name"] {
        refuse_if(volume.is_root_volume(), Assumed, "A root volume cannot be renamed.")?;
        let (above, _) = change.current[BLOCK].text("VolumePath").rsplit_once('/').unwrap_or_default();
        change.wanted.slot(BLOCK).put("VolumePath", format!("{above}/{}", request.text("Name")));
    }
    check(cx, &change.wanted)?;
    Ok(change)
}

/// Volumes in the one with this `id` block its deletion, unless the `options` take them too.
pub(in crate::api) fn check_children(cx: &Context, id: &str, options: &Value) -> Outcome {
    let cascades = options.texts("Options").contains(&"DELETE_CHILD_VOLUMES_AND_SNAPSHOTS");
    let children: Vec<_> = cx.store.children(id).map(Resource::id).collect();
    let message = format!("Cannot delete while there are child volumes: {}", children.join(", "));
    refuse_if(!cascades && !children.is_empty(), Reported, message)
}

/// The defaults. Evidence: documented.
fn describe_new(file_system: &Value, request: &Value) -> Value {
    let mut settings = json!({
        "RecordSizeKiB": 128,
        "DataCompressionType": "NONE",
        "CopyTagsToSnapshots": false,
        "ReadOnly": false,
        "UserAndGroupQuotas": [],
    });
    settings.merge(&request[BLOCK]);
    rewrite_lists(&mut settings);
    drop_unset_limits(&mut settings);
    let copies_tags = file_system[BLOCK].is_true("CopyTagsToVolumes");
    json!({
        "VolumeId": Kind::Volume.new_id(),
        "VolumeType": "OPENZFS",
        "FileSystemId": file_system["FileSystemId"],
        "Name": request["Name"],
        "Tags": tags::given_or_copied(&request["Tags"], file_system, copies_tags),
        BLOCK: settings,
    })
}

/// Clients and quotas come back in another order, here the reverse, and user 0 and group 0 gain quotas.
/// Evidence: reported for the order, recorded for the quotas.
fn rewrite_lists(settings: &mut Value) {
    if let Some(Value::Array(clients)) = settings.pointer_mut("/NfsExports/0/ClientConfigurations") {
        clients.reverse();
    }
    if let Some(Value::Array(quotas)) = settings.get_mut("UserAndGroupQuotas") {
        quotas.reverse();
        for quota_type in ["USER", "GROUP"] {
            if !quotas.iter().any(|quota| quota["Type"] == quota_type && quota["Id"] == 0) {
                quotas.push(json!({"Type": quota_type, "Id": 0, QUOTA: 0}));
            }
        }
    }
}

/// A limit of -1 means none, and is not shown. Evidence: documented for the meaning, assumed for the rest.
fn drop_unset_limits(settings: &mut Value) {
    for limit in [QUOTA, RESERVATION] {
        if settings[limit] == -1 {
            settings.remove(limit);
        }
    }
}

fn check(cx: &Context, volume: &Value) -> Outcome {
    let (name, settings) = (volume.text("Name"), &volume[BLOCK]);
    let is_valid = (1..=203).contains(&name.len()) && is_made_of(name, "_.:-");
    refuse_if(!is_valid, Assumed, "Name must have 1 to 203 letters, digits or the characters _.:-")?;
    check_unique(cx, settings.text("ParentVolumeId"), volume, "Name")?;

    let reserved = settings.number(RESERVATION);
    let is_over_quota = settings.has(QUOTA) && reserved > settings.number(QUOTA);
    refuse_if(is_over_quota, Assumed, "A volume cannot reserve more than its quota.")?;
    let file_system = cx.named(Kind::FileSystem, volume).map_or(&Value::Null, |found| &found.description);
    let is_over_capacity = file_system.has("StorageCapacity") && reserved > file_system.number("StorageCapacity");
    refuse_if(is_over_capacity, Documented, "A volume cannot reserve more storage than there is.")
}
