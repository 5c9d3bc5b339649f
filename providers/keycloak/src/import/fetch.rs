//! Reads all of a live realm that is imported.

use fairlead_core::{Error, Result};
use serde_json::{Value, json};

use super::Options;
use crate::{
    api::{Admin, Path},
    export,
    fields::{list, text},
    kinds::STORAGE,
};

/// More users than this are Keycloak's data, and no configuration.
const MOST_USERS: u64 = 2000;

/// The export, and what was not read.
pub async fn export(api: &Admin, name: &str, options: &Options) -> Result<(Value, Vec<(String, String)>)> {
    let (realm, mut omissions) = (Path::realm(name), Vec::new());
    if api.find_realm(&realm).await?.is_none() {
        return Err(Error::missing(format!("Keycloak has no realm {name:?}. Check its spelling, and its case.")));
    }
    let mut export = export::outline(api, &realm).await?;
    export::complete(api, &realm, &mut export).await?;
    if export["organizationsEnabled"] == true {
        export["organizations"] = organizations(api, &realm).await?.into();
    }

    let count: u64 = api.get(&realm.join(&["users", "count"])).await?;
    let obstacle = if options.skip_users {
        Some("that was asked for".into())
    } else if !list(&export["components"][STORAGE]).is_empty() {
        Some("listing them would have Keycloak copy all users of its directories".into())
    } else {
        (count > MOST_USERS).then(|| format!("there are {count}, and at most {MOST_USERS} are taken"))
    };
    if let Some(obstacle) = obstacle {
        omissions.push(format!("They are left out, since {obstacle}."));
    } else if count > 0 {
        export["users"] = list(&export["users"]).iter().cloned().chain(users(api, &realm).await?).collect();
        omissions.push("Their passwords, other credentials and links to identity providers stay in Keycloak.".into());
    }
    Ok((export, omissions.into_iter().map(|sentence| ("users".into(), sentence)).collect()))
}

async fn users(api: &Admin, realm: &Path) -> Result<Vec<Value>> {
    let all = api.all(&realm.join(&["users"]).with("briefRepresentation", "false"), Value::is_object).await?;
    export::each(&all.unwrap_or_default(), |user| export::with_memberships(api, realm, user)).await
}

async fn organizations(api: &Admin, realm: &Path) -> Result<Vec<Value>> {
    let path = realm.join(&["organizations"]);
    let mut all =
        api.all(&path.clone().with("briefRepresentation", "false"), Value::is_object).await?.unwrap_or_default();
    for organization in &mut all {
        let path = path.join(&[text(&organization["id"])]);
        organization["members"] = json!(api.all(&path.join(&["members"]), |_| true).await?);
        organization["identityProviders"] = api.get(&path.join(&["identity-providers"])).await?;
    }
    Ok(all)
}
