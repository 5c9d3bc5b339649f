//! A simulator of the Amazon FSx API, for tests. It shares no rule or type with the operator, so that a mistake has
//! to be made twice to go unnoticed.
//!
//! # The model
//!
//! Each pair of account and region holds *resources*: file systems, volumes, storage virtual machines, data
//! repository associations and backups. A resource is the JSON that Describe returns, plus the work pending on it.
//!
//! A call checks its rules, schedules work and answers. The work finishes when the test moves the simulated clock,
//! which otherwise stands still. Until an update finishes, the description keeps its old values.
//!
//! ```text
//! server (HTTP) -> world (accounts, faults, call log) -> api (rules of each operation) -> model (state and time)
//! ```
//!
//! # Evidence
//!
//! Nothing here was checked against AWS itself, so every rule says why we believe it. A refusal takes an
//! [`Evidence`] argument; any other behaviour has an `Evidence:` line in its doc comment. Messages are AWS's own
//! words only where the evidence is a recording.
//!
//! # Example
//!
//! ```
//! use fsx_simulator::{FILE_SYSTEM_CREATION, Simulator};
//! use serde_json::json;
//!
//! let fsx = Simulator::start()?;
//! let request = json!({"FileSystemType": "LUSTRE", "StorageCapacity": 1200, "SubnetIds": ["subnet-0123abcd"]});
//! fsx.call("CreateFileSystem", request)?;
//! assert_eq!(fsx.file_systems()[0]["Lifecycle"], "CREATING");
//!
//! fsx.advance(FILE_SYSTEM_CREATION);
//! assert_eq!(fsx.file_systems()[0]["Lifecycle"], "AVAILABLE");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api;
mod faults;
mod json;
mod model;
mod refusal;
mod server;
mod simulator;
mod time;
mod world;

pub use refusal::{Evidence, Refusal};
pub use simulator::Simulator;
pub use time::{
    BACKUP_CREATION, CHILD_CREATION, COOL_DOWN, DELETION, FILE_SYSTEM_CREATION, OPTIMISATION, TOKEN_LIFETIME, UPDATE,
    UPDATE_START,
};
pub use world::{Call, DEFAULT_ACCOUNT, DEFAULT_REGION};
