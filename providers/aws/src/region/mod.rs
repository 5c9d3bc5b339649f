//! What is known of the FSx storage in one region, which all resources on a connection share.
//!
//! `calls` turns JSON into the SDK's types and back, `inventory` keeps what they have read, and `quota` what has been
//! promised but is not listed yet.

pub mod attempt;
pub mod calls;
pub mod fields;
pub mod inventory;
pub mod quota;
pub mod updates;

use std::time::Duration;

/// What has been written is taken to show in every read after this long.
pub const LAG: Duration = Duration::from_mins(2);
