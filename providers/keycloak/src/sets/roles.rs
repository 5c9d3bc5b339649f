//! Sets of roles that exist already.

use std::collections::BTreeSet;

use async_trait::async_trait;
use fairlead_core::{Action, Place, Result, Strings};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    api::{Admin, Path, search},
    engine::links::{At, Member, Members, Set},
    fields::{entries, list, text},
};

/// Keycloak gives this role to a client with authorization services, and to its service account.
pub const UMA_PROTECTION: &str = "uma_protection";

/// Roles that are mapped to something.
#[derive(Clone, Copy, PartialEq)]
pub enum Mappings {
    /// To a user or a group.
    Own,
    /// To a client's service account.
    OfAccount,
    /// Into the tokens of a client or a scope.
    InScope,
}

impl Mappings {
    /// The roles that are mapped at a path.
    pub async fn read(api: &Admin, path: &Path) -> Result<Members> {
        let mappings: Value = api.get(path).await?;
        let of_clients = entries(&mappings["clientMappings"]).map(|(client, entry)| (Some(client), &entry["mappings"]));
        let lists = of_clients.chain([(None, &mappings["realmMappings"])]);
        let member =
            |client: Option<&String>, role: &Value| (Member(client.cloned(), text(&role["name"]).into()), role.clone());
        Ok(lists.flat_map(|(client, roles)| list(roles).iter().map(move |role| member(client, role))).collect())
    }

    async fn path(self, at: &At<'_>) -> Result<Path> {
        Ok(match self {
            Self::Own => at.path.join(&["role-mappings"]),
            Self::InScope => at.path.join(&["scope-mappings"]),
            Self::OfAccount => {
                let (subject, path) =
                    (format!("account of {}", at.object["id"]), at.path.join(&["service-account-user"]));
                let user = at.findings.or_read(&subject, at.api.get(&path)).await?;
                at.realm.join(&["users", text(&user["id"]), "role-mappings"])
            }
        })
    }
}

#[async_trait]
impl Set for Mappings {
    async fn list(&self, at: &At<'_>) -> Result<Members> {
        if *self == Self::OfAccount && at.object["serviceAccountsEnabled"] != true {
            return Ok(Members::new());
        }
        Self::read(at.api, &self.path(at).await?).await
    }

    fn place(&self, realm: Place, member: &Member) -> Option<Place> {
        Some(role_place(realm, member))
    }

    async fn find(&self, at: &At<'_>, member: &Member) -> Result<Option<Value>> {
        find_role(at.api, &at.realm, member).await
    }

    fn is_exempt(&self, member: &Member, _: &Value, object: &Value) -> bool {
        match member {
            _ if *self == Self::InScope => false,
            Member(None, name) => name.starts_with("default-roles-"),
            Member(Some(client), name) => object["clientId"] == **client && name == UMA_PROTECTION,
        }
    }

    fn describe(&self, member: &Member) -> String {
        describe(member)
    }

    async fn write(&self, at: &At<'_>, action: Action, member: &Member, role: Value) -> Result<()> {
        let container: &[&str] = if member.0.is_some() { &["clients", text(&role["containerId"])] } else { &["realm"] };
        send(at.api, action, &self.path(at).await?.join(container), &role).await
    }
}

/// The roles that a role includes. For a realm, those of its default role.
pub struct Composites;

impl Composites {
    /// The roles that every user of a new realm has.
    pub fn usual() -> impl Iterator<Item = Member> {
        let of_account = ["view-profile", "manage-account"].map(|name| Member(Some("account".into()), name.into()));
        ["offline_access", "uma_authorization"].map(Member::named).into_iter().chain(of_account)
    }

    fn holder<'a>(at: &At<'a>) -> &'a Value {
        at.object.get("defaultRole").unwrap_or(at.object)
    }

    fn path(realm: &Path, role: &Value) -> Path {
        realm.join(&["roles-by-id", text(&role["id"]), "composites"])
    }

    /// The roles that this one includes directly. `clients` has the clientId of each id that is known so far.
    pub async fn below(api: &Admin, realm: &Path, role: &Value, clients: &mut Strings) -> Result<Members> {
        let mut members = Members::new();
        for role in api.get::<Vec<Value>>(&Self::path(realm, role)).await? {
            let container = text(&role["containerId"]).to_owned();
            if role["clientRole"] == true && !clients.contains_key(&container) {
                let client: Value = api.get(&realm.join(&["clients", &container])).await?;
                clients.insert(container.clone(), text(&client["clientId"]).to_owned());
            }
            members.insert(Member(clients.get(&container).cloned(), text(&role["name"]).into()), role);
        }
        Ok(members)
    }
}

#[async_trait]
impl Set for Composites {
    async fn list(&self, at: &At<'_>) -> Result<Members> {
        Self::below(at.api, &at.realm, Self::holder(at), &mut Strings::new()).await
    }

    fn place(&self, realm: Place, member: &Member) -> Option<Place> {
        Some(role_place(realm, member))
    }

    async fn find(&self, at: &At<'_>, member: &Member) -> Result<Option<Value>> {
        find_role(at.api, &at.realm, member).await
    }

    async fn baseline(&self, at: &At<'_>) -> Result<BTreeSet<Member>> {
        Ok(Self::usual().filter(|_| at.object.get("defaultRole").is_some()).collect())
    }

    fn describe(&self, member: &Member) -> String {
        describe(member)
    }

    async fn write(&self, at: &At<'_>, action: Action, _: &Member, role: Value) -> Result<()> {
        send(at.api, action, &Self::path(&at.realm, Self::holder(at)), &role).await
    }
}

async fn send(api: &Admin, action: Action, path: &Path, role: &Value) -> Result<()> {
    let method = if action == Action::Delete { Method::DELETE } else { Method::POST };
    // Without a body, a DELETE would remove every mapping.
    api.write(method, path, Some(&json!([{"id": role["id"], "name": role["name"]}]))).await.map(drop)
}

fn describe(Member(client, name): &Member) -> String {
    match client {
        Some(client) => format!("the role {name:?} of the client {client:?}"),
        None => format!("the realm role {name:?}"),
    }
}

pub fn role_place(realm: Place, Member(client, name): &Member) -> Place {
    client.iter().fold(realm, |realm, client| realm.then("clientId", client)).then("role", name)
}

pub async fn find_role(api: &Admin, realm: &Path, Member(client, name): &Member) -> Result<Option<Value>> {
    search::find_role(api, realm, client.as_deref(), name).await
}
