//! What is in a file system, as far as that matters to the file system's own resource.

use fairlead_core::{Error, Reason, Result};
use serde_json::Value;

use super::{
    ROOT,
    requests::{self, HOLDS_RETAINED, LINKED},
};
use crate::{
    fsx::{POLL, engine::Desired},
    region::{
        calls::{self, Collection},
        fields::{self, Fields},
        inventory::Inventory,
    },
    tags::Record,
};

/// Adds the root volume, if any of its settings is declared or has yet to be reset.
pub async fn add_root_volume(inventory: &Inventory, description: &mut Value, desired: &Desired) -> Result<()> {
    let record = Record::read(&calls::tags_in(&description["tags"]));
    let resettable = requests::defaults(description, &Fields::new());
    let matters = desired.has(ROOT) || resettable.keys().any(|path| path.starts_with(ROOT) && record.had(path));
    let id = fields::text(description, "openZFSConfiguration.rootVolumeId");
    if matters && !id.is_empty() && description["lifecycle"] != "CREATING" {
        let root = match inventory.listed(Collection::Volumes, id).await? {
            None => inventory.fetch(Collection::Volumes, id).await?,
            listed => listed,
        };
        graft_root(description, root.ok_or_else(|| Error::failed("AWS does not show the root volume yet."))?);
    }
    Ok(())
}

/// Shows an OpenZFS root volume's settings and updates as those of its file system.
fn graft_root(description: &mut Value, mut root: Value) {
    let mut actions = fields::list(&description["administrativeActions"]).to_vec();
    for mut action in fields::list(&root["administrativeActions"]).iter().cloned() {
        let target = fields::take(&mut action, "targetVolumeValues")["openZFSConfiguration"].take();
        *fields::slot(&mut action, &format!("targetFileSystemValues.{ROOT}")) = target;
        actions.push(action);
    }
    description["administrativeActions"] = actions.into();
    *fields::slot(description, ROOT) = root["openZFSConfiguration"].take();
}

/// Adds what limits a deletion.
pub async fn add_obstacles(inventory: &Inventory, description: &mut Value) -> Result<()> {
    let (collection, flag) = match fields::text(description, "fileSystemType") {
        _ if description["lifecycle"] == "DELETING" => return Ok(()),
        "LUSTRE" if requests::is_persistent(description) => (Collection::Associations, LINKED),
        "OPENZFS" => (Collection::Volumes, HOLDS_RETAINED),
        _ => return Ok(()),
    };
    let (listing, parent) = (inventory.listing(collection).await?, description["fileSystemId"].clone());
    for (id, child) in listing.things.iter().filter(|(_, child)| child["fileSystemId"] == parent) {
        // The listing may be behind a child's deletion.
        let Some(now) = inventory.fetch(collection, id).await? else { continue };
        if now["lifecycle"] == "DELETING" {
            return Err(Error::settling(Reason::WaitingForDependents, POLL, format!("AWS is deleting {id} in it.")));
        }
        // With copyTagsToVolumes, a volume can have its file system's mark.
        let mark = inventory.mark(collection, child, true).await?;
        if flag == LINKED || mark.is_some_and(|mark| mark.owner.starts_with("FSXVolume/")) {
            description[flag] = true.into();
        }
    }
    Ok(())
}
