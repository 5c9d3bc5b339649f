//! Reads a live realm into the form of an export.

use fairlead_core::{Error, Result};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::{Options, entries};
use crate::{
    api::{Admin, Path},
    engine::fields::{list, text},
    kinds::{STORAGE, is_secret_hidden},
};

/// More users than this are Keycloak's data, and no configuration.
const MOST_USERS: u64 = 2000;
const AT_A_TIME: usize = 8;

/// The export, and what was not read.
pub async fn export(api: &Admin, name: &str, options: &Options) -> Result<(Value, Vec<(String, String)>)> {
    let (realm, mut omissions) = (Path::realm(name), Vec::new());
    if api.find_realm(&realm).await?.is_none() {
        return Err(Error::missing(format!("Keycloak has no realm {name:?}. Check its spelling, and its case.")));
    }
    let mut export = api.export(&realm).await?;
    if !export.is_object() {
        return Err(Error::unavailable("The reply is not Keycloak's export. Check any proxy before the server."));
    }
    export["clients"] = with_secrets(api, &realm, list(&export["clients"])).await?;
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

async fn with_secrets(api: &Admin, realm: &Path, exported: &[Value]) -> Result<Value> {
    let listed = api.all(&realm.join(&["clients"]), |_| true).await?.unwrap_or_default();
    let shown = listed.iter().filter(|client| !is_secret_hidden(client));
    let secrets: Value = shown.map(|client| (text(&client["id"]), client["secret"].clone())).collect();
    let unmasked = |client: &Value| {
        let others = entries(client).map(|(name, value)| (name.as_str(), value.clone()));
        others.chain([("secret", secrets[text(&client["id"])].clone())]).collect::<Value>()
    };
    Ok(exported.iter().map(unmasked).collect())
}

async fn users(api: &Admin, realm: &Path) -> Result<Vec<Value>> {
    let complete = async |mut user: Value| {
        let path = realm.join(&["users", text(&user["id"])]);
        let groups = api.all(&path.join(&["groups"]), |_| true).await?.unwrap_or_default();
        let mappings: Value = api.get(&path.join(&["role-mappings"])).await?;
        let names = |roles: &Value| list(roles).iter().map(|role| role["name"].clone()).collect::<Value>();
        user["groups"] = groups.iter().map(|group| group["path"].clone()).collect();
        user["realmRoles"] = names(&mappings["realmMappings"]);
        user["clientRoles"] =
            entries(&mappings["clientMappings"]).map(|(id, it)| (id, names(&it["mappings"]))).collect();
        Ok(user)
    };
    let all = api.all(&realm.join(&["users"]).with("briefRepresentation", "false"), Value::is_object).await?;
    stream::iter(all.unwrap_or_default()).map(complete).buffered(AT_A_TIME).try_collect().await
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
