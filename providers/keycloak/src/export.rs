//! A live realm in the form of an export.
//!
//! Keycloak's own export takes time with the square of the number of clients, all in one call. So it is asked for none,
//! and they are read one by one.

use fairlead_core::{Error, Result, Strings};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::{
    api::{Admin, Path},
    engine::links::{Member, Members},
    fields::{entries, slot, text},
    kinds::is_secret_hidden,
    sets::{Composites, Mappings},
};

const AT_A_TIME: usize = 8;

/// All that can carry a mark, but for users and organizations. Secrets are masked, but for those of clients.
pub async fn outline(api: &Admin, realm: &Path) -> Result<Value> {
    let mut export = api.export(realm).await?;
    if !export.is_object() {
        return Err(Error::unavailable("The reply is not Keycloak's export. Check any proxy before the server."));
    }
    let mut clients = api.all(&realm.join(&["clients"]), Value::is_object).await?.unwrap_or_default();
    for client in clients.iter_mut().filter(|client| is_secret_hidden(client)) {
        client["secret"].take();
    }
    let roles = each(&clients, |client| own_roles(api, realm, client)).await?;
    *slot(&mut export, "roles.client") = clients.iter().map(|client| text(&client["clientId"])).zip(roles).collect();
    export["clients"] = clients.into();
    Ok(export)
}

async fn own_roles(api: &Admin, realm: &Path, client: &Value) -> Result<Value> {
    let roles: Option<Vec<Value>> =
        api.find(&path_of(realm, client).join(&["roles"]).with("briefRepresentation", "false")).await?;
    Ok(roles.into_iter().flatten().filter(Value::is_object).collect())
}

/// Adds to an outline what its clients have besides: composites, scope mappings, service accounts and authorization.
pub async fn complete(api: &Admin, realm: &Path, export: &mut Value) -> Result<()> {
    let Value::Array(clients) = export["clients"].take() else { return Ok(()) };
    let mut names: Strings = clients.iter().map(|it| (text(&it["id"]).into(), text(&it["clientId"]).into())).collect();
    let of_clients = slot(export, "roles.client").as_object_mut().into_iter().flatten();
    for role in of_clients.filter_map(|(_, roles)| roles.as_array_mut()).flatten().filter(|it| it["composite"] == true)
    {
        let [of_realm, of_clients] = by_container(Composites::below(api, realm, role, &mut names).await?);
        role["composites"] = json!({"realm": of_realm, "client": of_clients});
    }

    let servers_own = export["adminPermissionsClient"]["id"].clone();
    let parts = each(&clients, |client| Parts::read(api, realm, client, client["id"] != servers_own)).await?;
    for (mut client, Parts { in_scope, account, authorization }) in clients.into_iter().zip(parts) {
        let mapping = |roles: &Value| json!({"client": client["clientId"], "roles": roles});
        push(&mut export["scopeMappings"], mapping(&in_scope["realmRoles"]));
        for (owner, roles) in entries(&in_scope["clientRoles"]) {
            push(slot(export, &format!("clientScopeMappings.{owner}")), mapping(roles));
        }
        if let Some(mut account) = account {
            account["serviceAccountClientId"] = client["clientId"].clone();
            push(&mut export["users"], account);
        }
        if let Some(settings) = authorization {
            client["authorizationSettings"] = settings;
        }
        push(&mut export["clients"], client);
    }
    Ok(())
}

/// What a client's own representation lacks.
struct Parts {
    in_scope: Value,
    account: Option<Value>,
    authorization: Option<Value>,
}

impl Parts {
    async fn read(api: &Admin, realm: &Path, client: &Value, shows_authorization: bool) -> Result<Self> {
        let (path, is) = (path_of(realm, client), |flag: &str| client[flag] == true);
        let in_scope = roles_in(api, &path.join(&["scope-mappings"])).await?;
        let (mut account, mut authorization) = (None, None);
        if is("serviceAccountsEnabled") && !is("publicClient") && !is("bearerOnly") {
            let user = api.get(&path.join(&["service-account-user"])).await?;
            account = Some(with_memberships(api, realm, &user).await?);
        }
        if is("authorizationServicesEnabled") && shows_authorization {
            authorization = Some(api.get(&path.join(&["authz", "resource-server", "settings"])).await?);
        }
        Ok(Self { in_scope, account, authorization })
    }
}

/// A user with the groups and roles that it has.
pub async fn with_memberships(api: &Admin, realm: &Path, user: &Value) -> Result<Value> {
    let path = realm.join(&["users", text(&user["id"])]);
    let groups = api.all(&path.join(&["groups"]), |_| true).await?.unwrap_or_default();
    let mut memberships = roles_in(api, &path.join(&["role-mappings"])).await?;
    memberships["groups"] = groups.iter().map(|group| group["path"].clone()).collect();
    Ok(entries(user).chain(entries(&memberships)).map(|(name, value)| (name, value.clone())).collect())
}

/// The names in a set of mappings.
async fn roles_in(api: &Admin, mappings: &Path) -> Result<Value> {
    let [of_realm, of_clients] = by_container(Mappings::read(api, mappings).await?);
    Ok(json!({"realmRoles": of_realm, "clientRoles": of_clients}))
}

/// The names of the realm's roles among these, and those of each client's.
fn by_container(roles: Members) -> [Value; 2] {
    let (mut of_realm, mut of_clients) = (json!([]), json!({}));
    for Member(client, name) in roles.into_keys() {
        push(client.map_or(&mut of_realm, |client| &mut of_clients[client]), name.into());
    }
    [of_realm, of_clients]
}

/// Reads something of each item, a few at a time.
pub async fn each<'a, T, F>(items: &'a [Value], read: impl Fn(&'a Value) -> F) -> Result<Vec<T>>
where
    F: Future<Output = Result<T>>,
{
    // A closure that takes a reference would keep the future from being Send.
    stream::iter(0..items.len()).map(|index| read(&items[index])).buffered(AT_A_TIME).try_collect().await
}

fn path_of(realm: &Path, client: &Value) -> Path {
    realm.join(&["clients", text(&client["id"])])
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        other => *other = json!([item]),
    }
}
