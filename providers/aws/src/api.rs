//! An open connection, as a pass is given it.

use std::sync::Arc;

use crate::{
    client::Client,
    region::{inventory::Inventory, quota::Reservations},
};

/// The client, and what all resources on the connection know together.
pub struct Aws {
    pub client: Arc<Client>,
    pub inventory: Inventory,
    pub reservations: Reservations,
    /// The path of the IAM roles that may be declared on it, if any may.
    pub role_path: Option<String>,
}
