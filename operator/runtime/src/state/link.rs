//! What is held for each connection.

use std::sync::Arc;

use fairlead_core::{Api, ConnectionSettings, Error, definition::Definition};
use tokio::task::JoinSet;

use super::readers::Reads;
use crate::source::Source;

/// What is known of one connection.
#[derive(Default)]
pub struct Link {
    pub settings: ConnectionSettings,
    /// The connection as it was last opened.
    pub open: Option<Opened>,
    /// Why it cannot be used.
    pub fault: Option<Error>,
    /// The kind that it defines.
    pub defined: Option<Defined>,
}

/// An open connection, and the version of its resource that it was opened from.
#[derive(Clone)]
pub struct Opened {
    pub api: Api,
    pub uid: String,
    pub generation: i64,
    /// The Secrets that it was opened with.
    pub reads: Reads,
}

/// The kind that a connection defines.
pub struct Defined {
    pub definition: Definition,
    /// The UID and the generation of the connection that it was made from.
    pub edition: (String, i64),
    /// Nothing until its resources have been listed.
    pub watch: Option<Watch>,
}

impl Defined {
    pub fn kind(&self) -> &'static str {
        self.definition.kind.info().object_type.kind
    }
}

/// A running watch. It ends when this is dropped.
pub struct Watch {
    pub source: Arc<Source>,
    #[expect(dead_code, reason = "it is held for its end")]
    pub task: JoinSet<()>,
}
