//! One module for each command.

pub mod crds;
pub mod import;
pub mod plan;
pub mod reconcile;
pub mod render;
mod resource;
pub mod rights;
pub mod run;
pub mod status;
pub mod validate;

use clap::ValueEnum;

/// How a command prints its result.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}
