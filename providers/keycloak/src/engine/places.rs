//! From places to what they stand for in Keycloak.

use fairlead_core::{Place, Result};

use crate::api::{
    Admin, Path,
    search::{find_group, find_provider, find_role, find_user},
};

/// The realm of a place, in the Admin API.
pub fn realm_path(place: &Place) -> Result<Path> {
    Ok(Path::realm(place.require("realm")?))
}

/// The place of the realm that a place is in.
pub fn realm_of(place: &Place) -> Place {
    let above = std::iter::successors(Some(place.clone()), |place| Some(place.parent()));
    above.take_while(|place| place.get("realm").is_some()).last().unwrap_or_else(|| place.clone())
}

/// Whether there is no member to be had at a place. Scopes are looked for before anything that names them is made.
pub async fn lacks(api: &Admin, place: &Place) -> Result<bool> {
    let (realm, name) = (realm_path(place)?, place.name());
    Ok(match place.label() {
        "role" => find_role(api, &realm, place.get("clientId"), name).await?.is_none(),
        "group" => find_group(api, &realm, place.all("group").collect()).await?.is_none(),
        "username" => find_user(api, &realm, name).await?.unwrap_or_default().is_empty(),
        "provider" => find_provider(api, &realm, name).await?.unwrap_or_default().is_empty(),
        _ => false,
    })
}
