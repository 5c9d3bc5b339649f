//! Opens connections for a command, so that no credential goes where its owner did not send it.
//!
//! Manifests may come from a pull request that nobody has reviewed. So a connection is opened wholly from one source,
//! with that source's address, authorities and Secrets, and never from a mixture.

use fairlead_core::{
    Api, Class, Error, Key, Lookup, Object, Result, Strings,
    pass::{Connection, Registry},
};

use super::Snapshot;
use crate::jobs::probe::probe_in_time;

/// The sources of connections and their Secrets, in the order in which they are tried.
#[derive(Clone, Copy)]
pub struct Credentials<'a> {
    /// What the user vouches for.
    pub trusted: &'a Snapshot,
    /// The manifests that are to be applied.
    pub proposed: &'a Snapshot,
    /// The cluster, or the manifests that were applied last.
    pub present: &'a Snapshot,
}

/// A connection that has answered a probe.
#[derive(Clone)]
pub struct Opened {
    /// What calls are made with.
    pub api: Api,
    pub(super) outputs: Strings,
}

impl Credentials<'_> {
    /// Opens and probes one connection.
    pub async fn open(self, registry: &Registry, key: &Key) -> Result<Opened> {
        let kind =
            registry.find_connection(key.kind()).ok_or_else(|| Error::failed(format!("{key} is no connection.")))?;
        let api = self.connect(kind, key).await?;
        Ok(Opened { outputs: probe_in_time(kind, &api).await?, api })
    }

    async fn connect(self, kind: &dyn Connection, key: &Key) -> Result<Api> {
        if let Some(trusted) = self.trusted.get(key) {
            return kind.connect(&trusted, self.trusted, None).await;
        }
        let present = self.present.get(key);
        if let Some(proposed) = self.proposed.get(key) {
            let (address, obstacle) = match self.connect_as_proposed(kind, &proposed).await {
                Err(obstacle @ Error { class: Class::Waiting(..), .. }) => {
                    (kind.destination(&proposed)?.address, obstacle)
                }
                opened => return opened,
            };
            let held = present.as_ref().map(|present| kind.destination(present)).transpose()?;
            if held.is_none_or(|held| held.address != address) {
                return Err(Error::forbidden(format!(
                    "The files lead it to {address}, and a credential that is not in them goes only to the address \
                     that the cluster holds for it. Apply the connection first, or pass it and its Secrets with \
                     --credentials. With the files alone: {obstacle}"
                )));
            }
        }
        let present =
            present.ok_or_else(|| Error::missing("It does not exist. Create it, or pass it with --credentials."))?;
        if let Some(field) = kind.destination(&present)?.borrows.filter(|_| !self.present.is_live()) {
            return Err(borrowing(field));
        }
        kind.connect(&present, self.present, None).await.map_err(|error| error.advising("Or pass --credentials."))
    }

    async fn connect_as_proposed(self, kind: &dyn Connection, proposed: &Object) -> Result<Api> {
        match kind.destination(proposed)?.borrows {
            Some(field) => Err(borrowing(field)),
            None => kind.connect(proposed, self.proposed, None).await,
        }
    }
}

fn borrowing(field: &str) -> Error {
    Error::missing(format!("{field} would send a credential of this machine. Vouch for that with --credentials."))
}
