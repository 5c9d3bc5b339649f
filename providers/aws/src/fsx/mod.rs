//! Amazon FSx.
//!
//! `engine` implements the provider contract once, over JSON in the shape of a spec. `calls` turns that JSON into
//! the SDK's types and back. Each module in `kinds` gives the engine a spec and a table of how FSx treats it.

mod calls;
mod census;
mod claim;
mod engine;
mod fields;
mod import;
mod inventory;
mod kinds;
mod quota;

use std::time::Duration;

use fairlead_core::pass::Registry;

use self::engine::Engine;
pub use self::{census::marked, import::import, inventory::Inventory, quota::Reservations};

/// What has been written is taken to show in every read after this long.
const LAG: Duration = Duration::from_mins(2);

pub fn register(registry: &mut Registry) {
    registry.kind(Engine(kinds::FileSystem));
    registry.kind(Engine(kinds::Volume));
    registry.kind(Engine(kinds::Svm));
    registry.kind(Engine(kinds::Association));
    registry.kind(Engine(kinds::Backup));
}
