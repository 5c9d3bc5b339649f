//! What a provider implements, what it is handed, and what it gives back.

pub mod connection;
pub mod definition;
pub mod kind;
pub mod kubernetes;
pub mod pace;
pub mod plan;
pub mod preview;
pub mod report;
pub mod world;
