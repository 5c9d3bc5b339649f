//! Finds everything on a server that carries a mark.

use fairlead_core::{Key, Mark, Place, Result};
use serde_json::Value;

use crate::{
    api::{Admin, Path},
    engine::{Entity, Found, Marks, marks},
    export,
    fields::{list, text, values},
    import::groups_in,
    kinds::{
        Client, ClientScope, Component, Flow, Group, IdentityProvider, Organization, Realm, Role, User, marked_users,
    },
};

pub async fn all(api: &Admin) -> Result<Vec<(String, Mark)>> {
    let mut found = Vec::new();
    for listed in api.get::<Vec<Value>>(&Path::new(&["admin", "realms"]).with("briefRepresentation", "true")).await? {
        let path = Path::realm(text(&listed["realm"]));
        let realm = match export::outline(api, &path).await {
            // It has been deleted since the listing.
            Err(_) if matches!(api.find_realm(&path).await, Ok(None)) => continue,
            realm => realm?,
        };
        let in_full = |collection| path.join(&[collection]).with("briefRepresentation", "false");
        let mut organizations = None;
        if realm["organizationsEnabled"] == true {
            organizations = api.all(&in_full("organizations"), |_| true).await?;
        }
        let users = marked_users(&path).with("briefRepresentation", "false");
        let users = api.all(&users, |_| true).await?;
        let roles = values(&realm["roles"]["client"]).chain([&realm["roles"]["realm"]]).flat_map(list);
        found.extend(
            [
                among::<Realm>(&realm, [&realm]),
                among::<Client>(&realm, list(&realm["clients"])),
                among::<ClientScope>(&realm, list(&realm["clientScopes"])),
                among::<Role>(&realm, roles),
                among::<Group>(&realm, groups_in(&realm).into_iter().map(|(_, group)| group)),
                among::<User>(&realm, users.iter().flatten()),
                among::<Organization>(&realm, organizations.iter().flatten()),
                among::<IdentityProvider>(&realm, list(&realm["identityProviders"])),
                among::<Flow>(&realm, list(&realm["authenticationFlows"])),
                among::<Component>(&realm, values(&realm["components"]).flat_map(list)),
            ]
            .concat(),
        );
    }
    Ok(found)
}

fn among<'a, E: Entity>(realm: &Value, things: impl IntoIterator<Item = &'a Value>) -> Vec<(String, Mark)> {
    let marked = |thing: &Value| {
        let (name, mut thing) = (text(&thing[E::TABLE.key]), thing.clone());
        let place = Place::on(&Key::global("", "")).then(E::TABLE.label, name);
        if E::TABLE.marks == Marks::InRealm
            && let Found::It(whole) = marks::restore(realm, E::INFO.noun, &place, Some(thing.clone()))
        {
            thing = whole;
        }
        E::TABLE.marks.gather(&mut thing);
        let within =
            if E::TABLE.collection.is_empty() { String::new() } else { format!(" in {}", text(&realm["realm"])) };
        let what = format!("{} {:?}{within}", E::INFO.noun, thing["path"].as_str().unwrap_or(name));
        Some((what, Mark::read(|key| thing["attributes"][key].as_str())?))
    };
    things.into_iter().filter_map(marked).collect()
}
