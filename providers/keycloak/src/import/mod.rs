//! From a realm to the resources that declare it.
//!
//! A live realm is first fetched in the form of an export, so both go the same way. Each module reshapes one part of
//! the export into `piece`s. `casting` keeps what fits the kind's spec, accounts for the rest, and leaves out what a
//! new realm has anyway.
//!
//! A list in a spec is the whole set, and applying one that lacks a member removes that. So where a member of a live
//! realm cannot be said, the whole field is left out.

mod authorization;
mod casting;
mod clients;
mod exports;
mod fetch;
mod flows;
#[cfg(test)]
mod fuzz;
mod people;
mod piece;
mod providers;
mod realm;
mod roles;

use std::collections::BTreeSet;

use fairlead_core::{Api, Result, import::Import, typed};
use serde_json::Value;

pub use self::exports::Exports;
pub(crate) use self::people::groups_in;
use self::roles::Roles;
use crate::{
    built_in::{self, Facts},
    fields::text,
};

/// What to import, and how.
#[derive(Clone, Default)]
pub struct Options {
    /// The connection that the realm's resource names, if not the default one.
    pub connection: Option<String>,
    /// Leave out the users.
    pub skip_users: bool,
    /// For a live realm: give each client its secret by reference, and not only leave it in Keycloak.
    pub with_secrets: bool,
}

/// Imports a realm from the server behind a KeycloakConnection.
pub async fn from_server(api: &Api, realm: &str, options: &Options) -> Result<Import> {
    let (export, omissions) = fetch::export(typed(api)?, realm, options).await?;
    let mut import = Importer::new(&export, options, true, Some(&built_in::FACTS)).run().import;
    import.omissions.extend(omissions);
    Ok(import)
}

/// The text of `built_in.json`, from the export of a realm that has just been made.
pub fn fingerprints(export: &Value) -> String {
    format!("{:#}\n", serde_json::json!(Importer::new(export, &Options::default(), true, None).run().learnt))
}

struct Importer<'a> {
    export: &'a Value,
    options: &'a Options,
    /// Whether the export shows what is stored. A file shows what Keycloak would be given, and may leave fields out.
    is_live: bool,
    /// Nothing while they are being learnt.
    built_in: Option<&'static Facts>,
    learnt: Facts,
    roles: Roles<'a>,
    /// The paths of the groups that get a resource.
    groups: BTreeSet<String>,
    import: Import,
}

impl<'a> Importer<'a> {
    fn new(export: &'a Value, options: &'a Options, is_live: bool, built_in: Option<&'static Facts>) -> Self {
        let (learnt, import) = Default::default();
        Self {
            export,
            options,
            is_live,
            built_in,
            learnt,
            roles: Roles::of(export, is_live, built_in),
            groups: people::paths_in(export),
            import,
        }
    }

    fn run(mut self) -> Self {
        self.add_realm();
        self.add_flows();
        self.add_scopes();
        self.add_clients();
        self.add_roles();
        self.add_groups();
        self.add_providers();
        self.add_components();
        self.add_users();
        self.add_organizations();
        self
    }

    fn realm(&self) -> &'a str {
        text(&self.export["realm"])
    }

    /// Whether a file is from before this major version, so that Keycloak would migrate it.
    fn predates(&self, major: u32) -> bool {
        let version = text(&self.export["keycloakVersion"]).split('.').next().and_then(|it| it.parse::<u32>().ok());
        !self.is_live && version.is_some_and(|version| version < major)
    }
}

/// Keycloak also reads a truth value from text.
fn is_on(value: &Value) -> bool {
    *value == true || text(value).eq_ignore_ascii_case("true")
}

/// The objects of a list in the order of their names, so that two imports of a realm give the same text.
fn by_name<'a>(items: impl IntoIterator<Item = &'a Value>) -> Vec<Value> {
    let mut items: Vec<Value> = items.into_iter().filter(|item| item.is_object()).cloned().collect();
    items.sort_by(|one, other| text(&one["name"]).cmp(text(&other["name"])));
    items
}
