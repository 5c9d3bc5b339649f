//! Amazon FSx.
//!
//! `engine` implements the provider contract once, over JSON in the shape of a spec. Each module in `kinds` gives it a
//! spec and a table of how FSx treats that. Below the engine, `inventory` is what has been read of a region, and
//! `calls` turns JSON into the SDK's types and back.
//!
//! ```text
//! import -> census -> kinds -> engine -> claim, quota -> inventory -> calls -> fields
//! ```

mod attempt;
mod calls;
mod census;
mod claim;
mod engine;
mod fields;
mod import;
mod inventory;
mod kinds;
mod mount;
mod quota;
mod updates;

use std::time::Duration;

use fairlead_core::pass::Registry;

use self::engine::Engine;
pub use self::{census::marked, import::import, inventory::Inventory, quota::Reservations};

/// What has been written is taken to show in every read after this long.
const LAG: Duration = Duration::from_mins(2);
/// How often a slow operation is looked at.
const POLL: Duration = Duration::from_secs(15);

pub fn register(registry: &mut Registry) {
    registry.kind(Engine(kinds::FileSystem));
    registry.kind(Engine(kinds::Volume));
    registry.kind(Engine(kinds::Svm));
    registry.kind(Engine(kinds::Association));
    registry.kind(Engine(kinds::Backup));
}
