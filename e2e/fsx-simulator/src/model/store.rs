//! The resources of one account in one region.

use std::collections::HashMap;

use serde_json::Value;

use super::{Kind, Pace, Resource};
use crate::json::Json;
use crate::time::Moment;

#[derive(Default)]
pub(crate) struct Store {
    /// Oldest first, so parents come before their children.
    resources: Vec<Resource>,
    inserted: u64,
    /// By operation and client request token.
    pub receipts: HashMap<(String, String), Receipt>,
}

/// A successful call that carried a token.
pub(crate) struct Receipt {
    pub issued: Moment,
    pub request: Value,
    pub reply: Value,
}

impl Store {
    pub fn iter(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Resource> {
        self.resources.iter_mut()
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Resource> {
        self.iter().filter(move |resource| resource.kind == kind)
    }

    pub fn get(&self, kind: Kind, id: &str) -> Option<&Resource> {
        self.all(kind).find(|resource| resource.id() == id)
    }

    pub fn get_mut(&mut self, kind: Kind, id: &str) -> Option<&mut Resource> {
        self.iter_mut().find(|resource| resource.kind == kind && resource.id() == id)
    }

    pub fn children(&self, id: &str) -> impl Iterator<Item = &Resource> {
        self.iter().filter(move |resource| resource.parent() == Some(id))
    }

    /// Adds a resource, in place of any with the same id.
    pub fn insert(&mut self, mut resource: Resource) {
        self.inserted += 1;
        resource.serial = self.inserted;
        match self.get_mut(resource.kind, resource.id()) {
            Some(existing) => *existing = resource,
            None => self.resources.push(resource),
        }
    }

    /// Removes a resource with everything in it. Automatic backups die with their file system.
    /// Evidence: documented.
    pub fn remove(&mut self, id: &str) {
        self.resources.retain(|resource| resource.id() != id);
        self.erase_automatic_backups(id);
        let children: Vec<_> = self.children(id).map(|child| child.id().to_owned()).collect();
        for child in children {
            self.remove(&child);
        }
    }

    pub fn erase_automatic_backups(&mut self, file_system_id: &str) {
        let is_automatic = |resource: &Resource| resource.description["Type"] == "AUTOMATIC";
        self.resources.retain(|resource| !is_automatic(resource) || resource.file_system_id() != file_system_id);
    }

    pub fn progress(&mut self, now: Moment, pace: Pace) {
        let mut gone = Vec::new();
        let mut moves = Vec::new();
        for resource in &mut self.resources {
            let old_path = volume_path(resource).to_owned();
            if resource.progress(now, pace) {
                gone.push(resource.id().to_owned());
            } else if volume_path(resource) != old_path {
                moves.push(resource.id().to_owned());
            }
        }
        for id in moves {
            self.move_children(&id);
        }
        for id in gone {
            self.remove(&id);
        }
    }

    /// Renaming an OpenZFS volume changes the paths of all below it. Evidence: assumed.
    fn move_children(&mut self, id: &str) {
        let parent_path = self.get(Kind::Volume, id).map(volume_path).unwrap_or_default().to_owned();
        let mut moved = Vec::new();
        for child in self.iter_mut().filter(|child| child.parent() == Some(id) && child.id() != id) {
            let path = format!("{parent_path}/{}", child.description.text("Name"));
            child.description.put("OpenZFSConfiguration.VolumePath", path);
            moved.push(child.id().to_owned());
        }
        for child in moved {
            self.move_children(&child);
        }
    }
}

fn volume_path(resource: &Resource) -> &str {
    resource.description.text("OpenZFSConfiguration.VolumePath")
}
