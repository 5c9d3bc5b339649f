//! The guards on roles, audiences, scopes and the number of clients. Some need other resources, and some Keycloak.

use std::{collections::BTreeSet, sync::Arc};

use fairlead_core::{Class, Error, Lookup, Namespaces, Object, Reason, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{Tenancy, never};
use crate::{
    api::Admin,
    engine::{Entity, POLL, fields::text, links::Member, realm_path},
    kinds::{Client, Role},
    sets::{Composites, Scopes, find_role},
};

pub const OFFLINE_ACCESS: &str = "offline_access";

/// What the spec of a client or of a role offers to other namespaces.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Offer {
    name: String,
    grant_to: Namespaces,
    roles: Vec<Offer>,
}

impl Tenancy {
    /// Refuses a role that neither the grant nor its owner gives to this namespace.
    pub fn check_role(&self, client_id: &str, field: &str, role: &Member, lookup: &dyn Lookup) -> Result<()> {
        let what = format!("spec.{field} names the role {role}");
        never(is_administrative(role), &what)?;
        let Member(client, name) = role;
        let mut place = self.realm_place.clone();
        if let Some(client) = client {
            place = place.then("clientId", client);
        }
        let is_given = |it: &Arc<Object>| {
            it.key.kind() == Role::INFO.object_type.kind
                && it.key.namespace() == self.realm.namespace()
                && it.spec::<Offer>().is_ok_and(|offer| offer.grant_to.include(&self.namespace, lookup))
        };
        match client {
            None if self.grant.realm_roles.contains(name) => Ok(()),
            Some(client) if client == client_id || self.is_offered(client, Some(name), lookup) => Ok(()),
            _ if lookup.occupants(&place.then("role", name)).iter().any(is_given) => Ok(()),
            None => self.require(false, &what, "realmRoles").map_err(for_now),
            Some(_) => Err(self.not_offered(&what)),
        }
    }

    pub(super) fn check_audience(
        &self,
        client_id: &str,
        audience: &str,
        what: &str,
        lookup: &dyn Lookup,
    ) -> Result<()> {
        if audience == client_id || self.is_offered(audience, None, lookup) {
            Ok(())
        } else {
            Err(self.not_offered(what))
        }
    }

    /// Whether a client is this namespace's own, or gives it this role, or any.
    fn is_offered(&self, client_id: &str, role: Option<&str>, lookup: &dyn Lookup) -> bool {
        lookup.occupants(&self.realm_place.clone().then("clientId", client_id)).iter().any(|owner| {
            // Only the operator writes the status, so that shows whether the memo is true.
            let outputs = owner.status().outputs;
            let gives =
                |it: &Offer| role.is_none_or(|name| it.name == name) && it.grant_to.include(&self.namespace, lookup);
            owner.key.kind() == Client::INFO.object_type.kind
                && outputs.get("clientId").is_some_and(|id| id == client_id)
                && outputs.get("issuer") == self.issuer.as_ref()
                && (owner.key.namespace() == self.namespace
                    || owner.spec::<Offer>().is_ok_and(|it| it.roles.iter().any(gives)))
        })
    }

    fn not_offered(&self, what: &str) -> Error {
        for_now(Error::forbidden(format!(
            "{what}, which is another team's. Have them list the namespace {} in the grantTo of a role of that client.",
            self.namespace
        )))
    }

    /// Refuses a role that includes an administrator's, however deeply.
    pub async fn check_composites(&self, api: &Admin, field: &str, role: &Member) -> Result<()> {
        let realm = realm_path(&self.realm_place)?;
        let (mut open, mut seen) = (Vec::from_iter(find_role(api, &realm, role).await?), BTreeSet::new());
        while let Some(next) = open.pop() {
            if next["composite"] == true && seen.insert(text(&next["id"]).to_owned()) {
                let path = realm.join(&["roles-by-id", text(&next["id"]), "composites"]);
                for (member, included) in Composites::below(api, &realm, &path).await? {
                    never(is_administrative(&member), &format!("spec.{field} names the role {role}, and so {member}"))?;
                    open.push(included);
                }
            }
        }
        Ok(())
    }

    /// The scopes that this namespace's clients may have.
    pub async fn scopes(&self, api: &Admin) -> Result<BTreeSet<String>> {
        let (realm, mut names) =
            (realm_path(&self.realm_place)?, BTreeSet::from(["basic".into(), "service_account".into()]));
        for sort in ["default", "optional"] {
            let scopes: Vec<Value> = api.get(&Scopes { sort, of_realm: true }.in_realm(&realm)).await?;
            names.extend(
                scopes.iter().map(|scope| text(&scope["name"]).to_owned()).filter(|name| name != OFFLINE_ACCESS),
            );
        }
        Ok(names.into_iter().chain(self.grant.client_scopes.clone()).collect())
    }

    pub fn check_scope(&self, field: &str, scope: &str, allowed: &BTreeSet<String>) -> Result<()> {
        self.require(allowed.contains(scope), &format!("spec.{field} has {scope:?}"), "clientScopes").map_err(for_now)
    }

    pub fn allows_offline_access(&self) -> bool {
        self.grant.client_scopes.iter().any(|scope| scope == OFFLINE_ACCESS)
    }

    /// Refuses one more client if the namespace has as many as it may.
    pub async fn check_quota(&self, api: &Admin) -> Result<()> {
        let Some(most) = self.grant.max_clients else { return Ok(()) };
        let mut search = realm_path(&self.realm_place)?.join(&["clients"]);
        if !self.prefix().is_empty() {
            search = search.with("clientId", self.prefix()).with("search", "true");
        }
        let owner = format!("{}/{}/", Client::INFO.object_type.kind, self.namespace);
        let theirs = api.all(&search, |it| text(&it["attributes"]["fairlead.dev/owner"]).starts_with(&owner)).await?;
        let count = theirs.map_or(0, |clients| clients.len());
        self.require(count < most, &format!("The namespace has {count} clients, and this is one more"), "maxClients")
            .map_err(for_now)
    }
}

fn is_administrative(Member(client, name): &Member) -> bool {
    let client = client.as_deref().unwrap_or_default().to_lowercase();
    client == "realm-management" || client.ends_with("-realm") || client == "broker" && name == "read-token"
}

/// A refusal that can end through a resource or a change that nothing tells us of.
fn for_now(refusal: Error) -> Error {
    Error::new(Class::Waiting(Reason::Forbidden, Some(POLL * 6)), refusal.message)
}
