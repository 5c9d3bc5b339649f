//! From admin events to the resources that should be looked at.

use std::collections::BTreeSet;

use fairlead_core::{Hint, InUse, Place};
use serde_json::Value;

use crate::{
    api::{Admin, Event, Path},
    engine::Entity,
    fields::text,
    kinds::{Client, ClientScope, Component, Flow, Group, IdentityProvider, Organization, Realm, Role, User},
};

/// How many objects one round asks the names of. For any more, their whole kind is looked at.
const LOOK_UPS_PER_ROUND: usize = 12;

pub async fn hints(api: &Admin, in_use: &InUse<'_>) -> Vec<Hint> {
    let (mut hints, mut known) = (BTreeSet::new(), BTreeSet::new());
    for (realm, event) in api.feeds.round(api, in_use).await {
        // What is deleted is taken from all who had it, and no event tells of that.
        if event.operation_type == "DELETE" && is_held_by_others(&event.segments()) {
            hints.extend(
                [all::<User>, all::<Group>, all::<Role>, all::<ClientScope>, all::<Client>].map(|kind| kind(&realm)),
            );
        }
        match event.segments()[..] {
            ["users", "profile"] => hints.extend([all::<Realm>(&realm), all::<User>(&realm)]),
            [collection @ ("clients" | "users"), id, ..] if known.len() < LOOK_UPS_PER_ROUND => {
                if known.insert(id.to_owned()) {
                    hints.extend(by_name(api, &realm, collection, id).await);
                }
                // A client's roles may have resources of their own.
                hints.extend(event.segments().contains(&"roles").then(|| all::<Role>(&realm)));
            }
            _ => hints.extend(by_kind(&realm, &event)),
        }
    }
    hints.into_iter().collect()
}

fn is_held_by_others(path: &[&str]) -> bool {
    matches!(path, ["roles" | "roles-by-id" | "groups", _] | ["clients", _, "roles", _])
}

async fn by_name(api: &Admin, realm: &Place, collection: &str, id: &str) -> Vec<Hint> {
    let Ok(Some(object)) = api.find::<Value>(&Path::realm(realm.name()).join(&[collection, id])).await else {
        let gone = if collection == "users" { all::<User>(realm) } else { all::<Client>(realm) };
        return vec![Hint { is_listed: true, ..gone }];
    };
    let username = text(&object["username"]);
    let client_id = match username.strip_prefix("service-account-") {
        None if collection == "users" => return vec![all::<User>(&realm.clone().then("username", username))],
        None => text(&object["clientId"]).to_owned(),
        // A username is in lower case, and its client's id may not be.
        Some(lowered) => {
            let search = Path::realm(realm.name()).join(&["clients"]).with("clientId", lowered).with("search", "true");
            let found: Vec<Value> = api.get(&search.page(0)).await.unwrap_or_default();
            let mut ids = found.iter().map(|client| text(&client["clientId"]));
            ids.find(|id| id.to_lowercase() == lowered).unwrap_or(lowered).to_owned()
        }
    };
    vec![all::<Client>(&realm.clone().then("clientId", &client_id))]
}

fn by_kind(realm: &Place, event: &Event) -> Vec<Hint> {
    let itself = all::<Realm>(realm);
    match event.segments().first().copied().unwrap_or_default() {
        "clients" => vec![all::<Client>(realm), all::<Role>(realm)],
        "users" => vec![all::<User>(realm), all::<Client>(realm), itself],
        "client-scopes" => vec![all::<ClientScope>(realm), Hint { is_listed: true, ..all::<Client>(realm) }],
        "roles" => vec![all::<Role>(realm), itself],
        // That may be a client's role too, and the event does not say whose.
        "roles-by-id" => vec![all::<Role>(realm), all::<Client>(realm), itself],
        "groups" => vec![all::<Group>(realm), itself],
        "organizations" => vec![all::<Organization>(realm)],
        "identity-provider" => vec![all::<IdentityProvider>(realm)],
        "authentication" => vec![all::<Flow>(realm), itself],
        "components" => vec![all::<Component>(realm)],
        _ => vec![itself],
    }
}

fn all<E: Entity>(within: &Place) -> Hint {
    Hint { kind: E::INFO.object_type.kind, within: within.clone(), is_listed: false }
}
