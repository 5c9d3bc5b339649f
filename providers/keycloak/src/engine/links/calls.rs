//! Reads and writes links. Calls are made only for what a spec declares, or declared before.

use std::collections::BTreeMap;

use fairlead_core::{Action, Mark, Result};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Link, LinkState, Member, Shape, States, Wishes};
use crate::{
    api::{Admin, Path},
    engine::Record,
};

/// Keycloak gives this role to a client with authorization services, and to its service account.
const UMA_PROTECTION: &str = "uma_protection";

/// The state of each link that matters, for a client as it is or, if it has no id, as it would be created.
pub async fn read(api: &Admin, realm: &Path, links: &[Link], wishes: &Wishes, body: &Value) -> Result<States> {
    let mut reader = Reader { api, realm, body, former: Record::of(body), wishes, scopes: None };
    let mut states = States::new();
    for link in links {
        let matters = |field: &str| wishes.contains_key(field) || reader.former.members.contains_key(field);
        if matters(link.field) || matters(link.rival()) {
            states.insert(link.field, reader.read(link).await?);
        }
    }
    Ok(states)
}

struct Reader<'a> {
    api: &'a Admin,
    realm: &'a Path,
    body: &'a Value,
    former: Record,
    wishes: &'a Wishes,
    /// The realm's client scopes, once they have been needed.
    scopes: Option<Vec<Value>>,
}

impl Reader<'_> {
    async fn read(&mut self, link: &Link) -> Result<LinkState> {
        let mut state = link.listed(self.body).unwrap_or_default();
        let client = self.body["id"].as_str().map(|id| self.realm.join(&["clients", id]));
        match (link.shape, client) {
            (Shape::Scopes { path, .. }, _) => return self.complete_scopes(link, path, state).await,
            (Shape::OwnRoles, Some(client)) => {
                let roles = self.api.get(&client.join(&["roles"]).with("briefRepresentation", "false")).await?;
                state.current = by_name(None, &roles).collect();
                let is_anothers = |role: &Value| Mark::read(|key| role["attributes"][key][0].as_str()).is_some();
                state.exempt.extend(state.current.iter().filter(|role| is_anothers(role.1)).map(|role| role.0.clone()));
                state.exempt.insert(Member::named(UMA_PROTECTION));
            }
            (Shape::AccountRoles, Some(client)) if self.body["serviceAccountsEnabled"] == true => {
                state.current =
                    by_container(&self.api.get(&account_roles(self.api, self.realm, &client).await?).await?);
                let is_servers = |member: &&Member| match member {
                    Member(None, name) => name.starts_with("default-roles-"),
                    Member(Some(client), name) => self.body["clientId"] == **client && name == UMA_PROTECTION,
                };
                state.exempt = state.current.keys().filter(is_servers).cloned().collect();
            }
            (Shape::ScopeMappings, Some(client)) => {
                state.current = by_container(&self.api.get(&client.join(&["scope-mappings"])).await?);
            }
            _ => {}
        }
        if let Some(wish) = self.wishes.get(link.field).filter(|_| link.shape != Shape::OwnRoles) {
            for member in wish.members.keys() {
                if !state.current.contains_key(member) {
                    state.available.extend(self.find_role(member).await?.map(|role| (member.clone(), role)));
                }
            }
        }
        Ok(state)
    }

    /// A client shows its scopes' names. Their ids are needed only if something is to change.
    async fn complete_scopes(&mut self, link: &Link, path: &str, mut state: LinkState) -> Result<LinkState> {
        let protocol = self.body["protocol"].as_str();
        let of_protocol = |scope: &(Member, Value)| protocol.is_none_or(|protocol| scope.1["protocol"] == protocol);
        let mut now = Record::default();
        super::record(self.wishes, &mut now);
        if [link.field, link.rival()].iter().any(|field| self.former.members.get(*field) != now.members.get(*field)) {
            let defaults = self.api.get(&self.realm.join(&[&format!("default-{path}")])).await?;
            state.baseline = by_name(None, &defaults).filter(of_protocol).map(|scope| scope.0).collect();
        }
        if !link.goal(self.wishes, &state, &self.former).iter().eq(state.current.keys()) {
            if self.scopes.is_none() {
                self.scopes = Some(self.api.get(&self.realm.join(&["client-scopes"])).await?);
            }
            let scopes = json!(self.scopes);
            let usable = |scope: &(Member, Value)| of_protocol(scope) || state.current.contains_key(&scope.0);
            state.available = by_name(None, &scopes).filter(usable).collect();
        }
        Ok(state)
    }

    async fn find_role(&self, Member(client, name): &Member) -> Result<Option<Value>> {
        let Some(client) = client else { return self.api.find(&self.realm.join(&["roles", name])).await };
        let found: Vec<Value> = self.api.get(&self.realm.join(&["clients"]).with("clientId", client)).await?;
        match found.iter().find(|found| found["clientId"] == **client).and_then(|found| found["id"].as_str()) {
            Some(id) => self.api.find(&self.realm.join(&["clients", id, "roles", name])).await,
            None => Ok(None),
        }
    }
}

/// One change to a link.
pub struct Call {
    pub(super) shape: Shape,
    pub(super) action: Action,
    pub(super) member: Member,
    /// The member as Keycloak represents it.
    pub(super) body: Value,
}

impl Call {
    pub async fn make(self, api: &Admin, realm: &Path, client: &Path) -> Result<()> {
        let Self { shape, action, member, body } = self;
        let text = |field: &str| body[field].as_str().unwrap_or_default();
        let or_delete = |method| if action == Action::Delete { Method::DELETE } else { method };
        let (method, path, body) = match shape {
            Shape::Scopes { path, .. } => (or_delete(Method::PUT), client.join(&[path, text("id")]), None),
            Shape::OwnRoles if action == Action::Create => (Method::POST, client.join(&["roles"]), Some(body)),
            Shape::OwnRoles => {
                let path = realm.join(&["roles-by-id", text("id")]);
                (or_delete(Method::PUT), path, (action == Action::Update).then_some(body))
            }
            Shape::AccountRoles | Shape::ScopeMappings => {
                let mappings = match shape {
                    Shape::AccountRoles => account_roles(api, realm, client).await?,
                    _ => client.join(&["scope-mappings"]),
                };
                let container: &[&str] =
                    if member.0.is_some() { &["clients", text("containerId")] } else { &["realm"] };
                // Without a body, a DELETE would remove every mapping.
                (
                    or_delete(Method::POST),
                    mappings.join(container),
                    Some(json!([{"id": body["id"], "name": body["name"]}])),
                )
            }
        };
        api.write(method, &path, body.as_ref()).await.map(drop)
    }
}

async fn account_roles(api: &Admin, realm: &Path, client: &Path) -> Result<Path> {
    let user: Value = api.get(&client.join(&["service-account-user"])).await?;
    Ok(realm.join(&["users", user["id"].as_str().unwrap_or_default(), "role-mappings"]))
}

fn by_name<'a>(client: Option<&'a String>, list: &'a Value) -> impl Iterator<Item = (Member, Value)> {
    let member = move |body: &Value| Some((Member(client.cloned(), body["name"].as_str()?.into()), body.clone()));
    list.as_array().into_iter().flatten().filter_map(member)
}

fn by_container(mappings: &Value) -> BTreeMap<Member, Value> {
    let clients = mappings["clientMappings"].as_object().into_iter().flatten();
    let of_clients = clients.flat_map(|(client, entry)| by_name(Some(client), &entry["mappings"]));
    by_name(None, &mappings["realmMappings"]).chain(of_clients).collect()
}
