//! Finds a realm's objects by their names, which Keycloak wants asked in another way for each sort.

use fairlead_core::Result;
use serde_json::Value;

use super::{Admin, Path};
use crate::fields::text;

async fn find_client(api: &Admin, realm: &Path, client_id: &str) -> Result<Option<Value>> {
    let found: Option<Vec<Value>> = api.find(&realm.join(&["clients"]).with("clientId", client_id)).await?;
    Ok(found.into_iter().flatten().find(|client| client["clientId"] == client_id))
}

/// A role of the realm, or of one of its clients.
pub async fn find_role(api: &Admin, realm: &Path, client_id: Option<&str>, name: &str) -> Result<Option<Value>> {
    match roles_of(api, realm, client_id).await? {
        Some(roles) => search_role(api, roles, name).await,
        None => Ok(None),
    }
}

/// The path of a realm's roles, or of a client's if that exists.
pub async fn roles_of(api: &Admin, realm: &Path, client_id: Option<&str>) -> Result<Option<Path>> {
    let Some(client_id) = client_id else { return Ok(Some(realm.join(&["roles"]))) };
    Ok(find_client(api, realm, client_id).await?.map(|client| realm.join(&["clients", text(&client["id"]), "roles"])))
}

/// Keycloak caches that it has no role of some name. If it is first asked while the role is being made, that entry can
/// outlive the creation, and the role can then be neither read nor mapped. A search goes to the database.
pub async fn search_role(api: &Admin, roles: Path, name: &str) -> Result<Option<Value>> {
    Path::check(name)?;
    // It is a LIKE pattern, and databases differ in their escapes and in how they fold case.
    let pattern = name.replace(|it: char| it == '\\' || !it.is_ascii(), "%");
    let search = roles.with("search", pattern).with("briefRepresentation", "false");
    Ok(api.all(&search, |role| role["name"] == name).await?.unwrap_or_default().pop())
}

pub async fn find_group(api: &Admin, realm: &Path, names: Vec<&str>) -> Result<Option<Value>> {
    api.find(&realm.join(&["group-by-path"]).join(&names)).await
}

/// The user of this name, if any. Gives nothing if the realm does not exist.
pub async fn find_user(api: &Admin, realm: &Path, username: &str) -> Result<Option<Vec<Value>>> {
    let found: Option<Vec<Value>> =
        api.find(&realm.join(&["users"]).with("username", username).with("exact", "true")).await?;
    Ok(found.map(|users| users.into_iter().filter(|user| user["username"] == username).collect()))
}

/// The provider with this alias, if any. Gives nothing if the realm does not exist.
pub async fn find_provider(api: &Admin, realm: &Path, alias: &str) -> Result<Option<Vec<Value>>> {
    // Asked for by its alias, a missing one gets a 404 that any proxy could give.
    let search = realm.join(&["identity-provider", "instances"]).with("search", format!("\"{alias}\""));
    api.all(&search, |provider| provider["alias"] == alias).await
}
