//! A resource as Kubernetes holds it: its names, the shared parts of its spec, its memo and its status.

pub mod crd;
pub mod key;
pub mod memo;
pub mod object;
pub mod place;
pub mod spec;
pub mod status;
