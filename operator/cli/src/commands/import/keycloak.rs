//! `fairlead import keycloak`

use std::{env, path::PathBuf};

use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args};
use fairlead_core::{import::Import, pass::Registry};
use fairlead_keycloak::import::{self as importer, Exports};
use serde_json::{Value, json};

use super::{GIVEN, Shared};
use crate::{
    access::Access,
    manifests::{self, File, findings::Finding},
    review, terminal,
};

#[derive(Args)]
#[command(group(ArgGroup::new("account").args(["client_id", "username"]).requires("url")))]
pub struct Options {
    /// An export, a folder of one, or - for standard input; may be repeated
    #[arg(short, long = "filename", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// The realm; with -f, only where the files hold several
    #[arg(long, value_name = "NAME", required_unless_present = "files")]
    realm: Option<String>,
    /// Use this server, and no cluster; the account's secret or password is in $FAIRLEAD_SECRET
    #[arg(long, value_name = "URL", conflicts_with = "files", requires = "account")]
    url: Option<String>,
    /// Log in there as this client
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// Log in there as this user
    #[arg(long, value_name = "NAME")]
    username: Option<String>,
    /// The realm that the account is in
    #[arg(long, value_name = "NAME", default_value = "master")]
    auth_realm: String,
    /// Print the Secrets that the resources refer to, with their values
    #[arg(long)]
    pub show_secrets: bool,
    /// Leave out the users
    #[arg(long)]
    skip_users: bool,
    #[command(flatten)]
    pub(super) shared: Shared,
}

pub async fn import(registry: &Registry, access: &Access, options: &Options) -> Result<Import> {
    let (connection, realm) = (options.shared.through.name().map(String::from), options.realm.as_deref());
    let how = importer::Options { connection, skip_users: options.skip_users, with_secrets: options.show_secrets };
    if let Some(realm) = realm.filter(|_| options.files.is_empty()) {
        let api = options.shared.through.open(registry, access, "KeycloakConnection", login(options)?).await?;
        let _spinner = terminal::progress("Reading the realm", None);
        return Ok(importer::from_server(&api, realm, &how).await?);
    }

    let mut exports = Exports::default();
    let mut add = |path: Result<PathBuf, Finding>| {
        // Any line of an export may hold a secret.
        let file = File::read(&path?)?;
        for document in file.documents().map_err(Finding::hidden)? {
            exports.add(document).map_err(|error| Finding::error(&file, error.message))?;
        }
        Ok(())
    };
    let paths = options.files.iter().flat_map(|path| manifests::files(path, false, &["json"]));
    review::refuse(paths.filter_map(|path| add(path).err()).collect())?;
    Ok(exports.import(realm, &how)?)
}

/// The spec of the connection that the options amount to, and its secret.
fn login(options: &Options) -> Result<Option<(Value, String)>> {
    let Some(url) = &options.url else { return Ok(None) };
    let secret = env::var("FAIRLEAD_SECRET").ok().filter(|secret| !secret.is_empty());
    let secret = secret.context("FAIRLEAD_SECRET is not set. Set it to the account's secret or password")?;
    let reference = json!({"namespace": GIVEN, "name": GIVEN, "key": GIVEN});
    let mut auth = match (&options.client_id, &options.username) {
        (Some(id), _) => json!({"clientCredentials": {"clientId": id, "clientSecretRef": reference}}),
        (_, Some(name)) => json!({"password": {"username": name, "passwordRef": reference}}),
        _ => bail!("--url needs an account. Pass --client-id or --username"),
    };
    auth["realm"] = options.auth_realm.as_str().into();
    Ok(Some((json!({"url": url, "auth": auth}), secret)))
}
