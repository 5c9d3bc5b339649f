//! The guards on roles, audiences, scopes and the number of clients. Some need other resources, and some Keycloak.

use std::{collections::BTreeSet, sync::Arc};

use fairlead_core::{Class, Error, Key, Lookup, Namespaces, Object, RIVALRY, Reason, Result, Strings};
use serde::Deserialize;
use serde_json::Value;

use super::{Tenancy, never};
use crate::{
    api::Admin,
    engine::{POLL, links::Member, realm_path},
    fields::text,
    names::{CLIENT, ROLE},
    sets::{Composites, Scopes, find_role, role_place},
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
        let is_given = |it: &Arc<Object>| {
            it.key.kind() == ROLE
                && it.key.namespace() == self.realm.namespace()
                && it.spec::<Offer>().is_ok_and(|offer| offer.grant_to.include(&self.namespace, lookup))
        };
        match client {
            None if self.grant.realm_roles.contains(name) => Ok(()),
            Some(client) if client == client_id || self.is_offered(client, Some(name), lookup) => Ok(()),
            _ if lookup.occupants(&role_place(self.realm_place.clone(), role)).iter().any(is_given) => Ok(()),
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
            owner.key.kind() == CLIENT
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

    /// Refuses a role that includes an administrator's, however deeply. Tells whether it exists.
    pub async fn check_composites(&self, api: &Admin, field: &str, role: &Member) -> Result<bool> {
        let realm = realm_path(&self.realm_place)?;
        let (mut open, mut seen) = (Vec::from_iter(find_role(api, &realm, role).await?), BTreeSet::new());
        let (exists, mut clients) = (!open.is_empty(), Strings::new());
        while let Some(next) = open.pop() {
            if next["composite"] == true && seen.insert(text(&next["id"]).to_owned()) {
                for (member, included) in Composites::below(api, &realm, &next, &mut clients).await? {
                    never(is_administrative(&member), &format!("spec.{field} names the role {role}, and so {member}"))?;
                    open.push(included);
                }
            }
        }
        Ok(exists)
    }

    /// The scopes that this namespace's clients may have.
    pub async fn scopes(&self, api: &Admin) -> Result<BTreeSet<String>> {
        let (realm, mut of_realm) = (realm_path(&self.realm_place)?, Vec::new());
        for sort in ["default", "optional"] {
            of_realm.extend(api.get::<Vec<Value>>(&Scopes { sort, of_realm: true }.in_realm(&realm)).await?);
        }
        Ok(self.scopes_besides(of_realm.iter().map(|scope| text(&scope["name"]))))
    }

    /// The same, if the realm's manifest is enough to tell.
    pub fn scopes_as_declared(&self, lookup: &dyn Lookup) -> Option<BTreeSet<String>> {
        let realm: Value = lookup.get(&lookup.maker(&self.realm_place)?)?.spec().ok()?;
        let is_new = realm["adopt"] != true && realm["mode"] != "Observe";
        let mut of_realm = Vec::new();
        for (field, built_in) in
            [("defaultDefaultClientScopes", Scopes::DEFAULT), ("defaultOptionalClientScopes", Scopes::OPTIONAL)]
        {
            match realm[field].as_array() {
                Some(declared) => of_realm.extend(declared.iter().map(text)),
                None => of_realm.extend(is_new.then_some(built_in)?.split(' ')),
            }
        }
        Some(self.scopes_besides(of_realm.into_iter()))
    }

    fn scopes_besides<'a>(&self, of_realm: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
        let common = of_realm.filter(|name| *name != OFFLINE_ACCESS).chain(Scopes::KEPT);
        common.map(String::from).chain(self.grant.client_scopes.clone()).collect()
    }

    pub fn check_scope(&self, field: &str, scope: &str, allowed: &BTreeSet<String>) -> Result<()> {
        self.require(allowed.contains(scope), &format!("spec.{field} has {scope:?}"), "clientScopes").map_err(for_now)
    }

    pub fn allows_offline_access(&self) -> bool {
        self.grant.client_scopes.iter().any(|scope| scope == OFFLINE_ACCESS)
    }

    /// Refuses one more client if the namespace has as many as it may.
    pub async fn check_quota(&self, api: &Admin) -> Result<()> {
        if self.grant.max_clients.is_none() {
            return Ok(());
        }
        let mut search = realm_path(&self.realm_place)?.join(&["clients"]);
        if !self.prefix().is_empty() {
            search = search.with("clientId", self.prefix()).with("search", "true");
        }
        let owner = format!("{CLIENT}/{}/", self.namespace);
        let theirs = api.all(&search, |it| text(&it["attributes"]["fairlead.dev/owner"]).starts_with(&owner)).await?;
        self.check_room(theirs.map_or(0, |clients| clients.len()))
    }

    /// Counts against the quota the other clients that a preview has planned.
    pub fn count_foreseen(&mut self, client: &Key, lookup: &dyn Lookup) {
        if self.grant.max_clients.is_some() {
            let others = lookup.siblings(client.kind(), &self.namespace).into_iter().filter(|it| it.key != *client);
            let places = others.filter_map(|other| Some(other.memo()?.place));
            self.foreseen = places.filter(|it| self.realm_place.contains(it) && lookup.maker(it).is_some()).count();
        }
    }

    /// Refuses one more client beside those that are foreseen, and this many that exist.
    pub fn check_room(&self, existing: usize) -> Result<()> {
        let count = existing + self.foreseen;
        self.require(
            self.grant.max_clients.is_none_or(|most| count < most),
            &format!("The namespace has {count} clients, and this is one more"),
            "maxClients",
        )
        .map_err(|error| for_now(error).advising(if self.foreseen > 0 { RIVALRY } else { "" }))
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
