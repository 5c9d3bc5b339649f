//! Sets of scopes, groups, users and providers that exist already.

use std::collections::BTreeSet;

use async_trait::async_trait;
use fairlead_core::{Action, Place, Result};
use reqwest::Method;
use serde_json::{Value, json};

use super::by;
use crate::{
    api::{
        Path,
        search::{find_group, find_provider, find_user},
    },
    engine::{
        absent,
        links::{At, Member, Members, Naming, Set},
    },
    fields::{list, text},
};

/// Adds a member by putting its id below a path, or removes it from there.
async fn assign(at: &At<'_>, action: Action, path: &Path) -> Result<()> {
    at.api.write(if action == Action::Delete { Method::DELETE } else { Method::PUT }, path, None).await.map(drop)
}

/// The default or the optional client scopes of a client, or those that a realm gives to new clients.
pub struct Scopes {
    /// `default` or `optional`.
    pub sort: &'static str,
    pub of_realm: bool,
}

impl Scopes {
    pub const DEFAULT: &str =
        "acr basic email profile role_list roles saml_organization web-origins AuthnContextClassRef";
    pub const OPTIONAL: &str = "address microprofile-jwt offline_access organization phone";

    /// Default scopes that stay in any case: without `basic` tokens have no `sub`, and Keycloak puts the other back.
    pub const KEPT: [&str; 2] = ["basic", "service_account"];

    /// Where a realm has the scopes of this sort that new clients get.
    pub fn in_realm(&self, realm: &Path) -> Path {
        realm.join(&[&format!("default-{}-client-scopes", self.sort)])
    }
}

/// One of the realm's client scopes, which are read once in a pass.
async fn find_scope(at: &At<'_>, is_it: impl Fn(&Value) -> bool) -> Result<Option<Value>> {
    let all = at.findings.or_read("client scopes", at.api.get(&at.realm.join(&["client-scopes"]))).await?;
    Ok(list(&all).iter().find(|scope| is_it(scope)).cloned())
}

fn fits(scope: &Value, client: &Value) -> bool {
    client["protocol"].is_null() || scope["protocol"] == client["protocol"]
}

#[async_trait]
impl Set for Scopes {
    fn listed(&self, client: &Value, field: &str) -> Option<Members> {
        (!self.of_realm)
            .then(|| list(&client[field]).iter().map(|name| (Member::named(text(name)), Value::Null)).collect())
    }

    async fn list(&self, at: &At<'_>) -> Result<Members> {
        Ok(by("name", at.api.get::<Vec<Value>>(&self.in_realm(&at.realm)).await?))
    }

    fn place(&self, realm: Place, member: &Member) -> Option<Place> {
        Some(realm.then("scope", &member.1))
    }

    async fn find(&self, at: &At<'_>, member: &Member) -> Result<Option<Value>> {
        find_scope(at, |scope| scope["name"] == *member.1 && fits(scope, at.object)).await
    }

    async fn baseline(&self, at: &At<'_>) -> Result<BTreeSet<Member>> {
        if self.of_realm {
            let names = if self.sort == "default" { Self::DEFAULT } else { Self::OPTIONAL };
            return Ok(names.split(' ').map(Member::named).collect());
        }
        Ok(self.list(at).await?.into_iter().filter(|(_, scope)| fits(scope, at.object)).map(|it| it.0).collect())
    }

    fn naming(&self) -> Naming {
        if self.of_realm { Naming::Ignored } else { Naming::Replaces }
    }

    fn is_exempt(&self, member: &Member, _: &Value, _: &Value) -> bool {
        self.sort == "default" && Self::KEPT.contains(&&*member.1)
    }

    fn describe(&self, member: &Member) -> String {
        format!("the client scope {:?}{}", member.1, if self.of_realm { "" } else { " for this protocol" })
    }

    fn way_out(&self, member: &Member) -> &'static str {
        if member.1 == "openid" { "Remove it: any client may ask for openid" } else { "Create it, or correct the name" }
    }

    async fn write(&self, at: &At<'_>, action: Action, member: &Member, scope: Value) -> Result<()> {
        // A client shows only the names of its scopes.
        let listed = if scope.is_null() { find_scope(at, |it| it["name"] == *member.1).await? } else { Some(scope) };
        let listed = listed.ok_or_else(|| absent(format!("The client scope {:?} has gone.", member.1)))?;
        let id = text(&listed["id"]);
        let own = at.path.join(&[&format!("{}-client-scopes", self.sort)]);
        assign(at, action, &if self.of_realm { self.in_realm(&at.realm) } else { own }.join(&[id])).await
    }
}

/// The groups, by path, that are below this part of an object's own path.
pub struct Groups(pub &'static str);

#[async_trait]
impl Set for Groups {
    async fn list(&self, at: &At<'_>) -> Result<Members> {
        Ok(by("path", at.api.get::<Vec<Value>>(&at.path.join(&[self.0])).await?))
    }

    fn place(&self, realm: Place, member: &Member) -> Option<Place> {
        Some(member.1.split('/').skip(1).fold(realm, |above, name| above.then("group", name)))
    }

    async fn find(&self, at: &At<'_>, member: &Member) -> Result<Option<Value>> {
        find_group(at.api, &at.realm, member.1.split('/').skip(1).collect()).await
    }

    fn naming(&self) -> Naming {
        if self.0 == "groups" { Naming::Adds } else { Naming::Ignored }
    }

    /// A new user is in the realm's default groups.
    async fn baseline(&self, at: &At<'_>) -> Result<BTreeSet<Member>> {
        if self.0 == "default-groups" {
            return Ok(BTreeSet::new());
        }
        Ok(by("path", at.api.get::<Vec<Value>>(&at.realm.join(&["default-groups"])).await?).into_keys().collect())
    }

    fn describe(&self, member: &Member) -> String {
        format!("the group {:?}", member.1)
    }

    async fn write(&self, at: &At<'_>, action: Action, _: &Member, group: Value) -> Result<()> {
        assign(at, action, &at.path.join(&[self.0, text(&group["id"])])).await
    }
}

pub struct OrganizationMembers;

#[async_trait]
impl Set for OrganizationMembers {
    async fn list(&self, at: &At<'_>) -> Result<Members> {
        Ok(by("username", at.api.all(&at.path.join(&["members"]), |_| true).await?.unwrap_or_default()))
    }

    fn place(&self, realm: Place, member: &Member) -> Option<Place> {
        Some(realm.then("username", &member.1))
    }

    async fn find(&self, at: &At<'_>, member: &Member) -> Result<Option<Value>> {
        Ok(find_user(at.api, &at.realm, &member.1).await?.into_iter().flatten().next())
    }

    /// Keycloak deletes the account of a member who came through the organization's provider, and is then removed.
    fn is_exempt(&self, _: &Member, user: &Value, _: &Value) -> bool {
        user["membershipType"] == "MANAGED"
    }

    fn describe(&self, member: &Member) -> String {
        format!("the user {:?}", member.1)
    }

    async fn write(&self, at: &At<'_>, action: Action, _: &Member, user: Value) -> Result<()> {
        join_organization(at, action, "members", text(&user["id"])).await
    }
}

pub struct OrganizationProviders;

#[async_trait]
impl Set for OrganizationProviders {
    async fn list(&self, at: &At<'_>) -> Result<Members> {
        Ok(by("alias", at.api.get::<Vec<Value>>(&at.path.join(&["identity-providers"])).await?))
    }

    fn place(&self, realm: Place, member: &Member) -> Option<Place> {
        Some(realm.then("provider", &member.1))
    }

    async fn find(&self, at: &At<'_>, member: &Member) -> Result<Option<Value>> {
        Ok(find_provider(at.api, &at.realm, &member.1).await?.into_iter().flatten().next())
    }

    fn describe(&self, member: &Member) -> String {
        format!("the identity provider {:?}", member.1)
    }

    async fn write(&self, at: &At<'_>, action: Action, member: &Member, _: Value) -> Result<()> {
        join_organization(at, action, "identity-providers", &member.1).await
    }
}

async fn join_organization(at: &At<'_>, action: Action, set: &str, id: &str) -> Result<()> {
    match action {
        Action::Delete => at.api.delete(&at.path.join(&[set, id])).await,
        _ => at.api.post(&at.path.join(&[set]), &json!(id)).await.map(drop),
    }
}
