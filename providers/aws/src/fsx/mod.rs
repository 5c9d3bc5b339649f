//! Amazon FSx.
//!
//! `engine` implements the provider contract once, over JSON in the shape of a spec. Each module in `kinds` gives it a
//! spec and a table of how FSx treats that. `census` finds what carries a mark, and `import` turns that into specs.
//!
//! ```text
//! import -> census -> kinds -> engine -> claim -> mount
//! ```

mod census;
mod claim;
mod engine;

mod import;

mod kinds;
mod mount;

use std::time::Duration;

use fairlead_core::pass::Registry;

use self::engine::Engine;
pub use self::{census::marked, import::import};

/// How often a slow operation is looked at.
const POLL: Duration = Duration::from_secs(15);

pub fn register(registry: &mut Registry) {
    registry.kind(Engine(kinds::FileSystem));
    registry.kind(Engine(kinds::Volume));
    registry.kind(Engine(kinds::Svm));
    registry.kind(Engine(kinds::Association));
    registry.kind(Engine(kinds::Backup));
}
