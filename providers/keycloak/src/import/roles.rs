//! Roles, and the sets of them that other things have.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Importer, casting::Source, clients::LOCKED, groups_in, piece::Piece};
use crate::{
    built_in::Facts,
    engine::links::Member,
    fields::{entries, list, text, values},
    kinds::Role,
    sets::{Composites, UMA_PROTECTION},
};

pub type Set = BTreeSet<Member>;

/// The roles of an export.
pub struct Roles<'a> {
    /// Those that it defines, and those that it only names, which Keycloak's import would make.
    all: BTreeMap<Member, &'a Value>,
    /// What the clients and the scopes let into tokens, by the field that names them and their name.
    in_scope: BTreeMap<(&'static str, &'a str), Set>,
    clients: BTreeSet<&'a str>,
    is_live: bool,
    built_in: Option<&'static Facts>,
}

/// The roles that a user or a group has.
pub fn held_by(holder: &Value) -> Set {
    members(&holder["realmRoles"], &holder["clientRoles"])
}

fn members(of_realm: &Value, of_clients: &Value) -> Set {
    let lists = entries(of_clients).map(|(client, names)| (Some(client), names)).chain([(None, of_realm)]);
    lists
        .flat_map(|(client, names)| list(names).iter().map(move |it| Member(client.cloned(), text(it).into())))
        .collect()
}

fn included_in(role: &Value) -> Set {
    members(&role["composites"]["realm"], &role["composites"]["client"])
}

fn id_of(Member(client, name): &Member) -> String {
    format!("{}role={name}", client.as_ref().map(|id| format!("clientId={id}, ")).unwrap_or_default())
}

impl<'a> Roles<'a> {
    pub fn of(export: &'a Value, is_live: bool, built_in: Option<&'static Facts>) -> Self {
        let mut in_scope: BTreeMap<_, Set> = BTreeMap::new();
        let owners = entries(&export["clientScopeMappings"]).map(|(client, mappings)| (Some(client), mappings));
        for (owner, mappings) in owners.chain([(None, &export["scopeMappings"])]) {
            for (mapping, holder) in list(mappings).iter().flat_map(|it| [(it, "client"), (it, "clientScope")]) {
                let Some(name) = mapping[holder].as_str() else { continue };
                let roles = list(&mapping["roles"]).iter().map(|role| Member(owner.cloned(), text(role).into()));
                in_scope.entry((holder, name)).or_default().extend(roles);
            }
        }
        let clients = list(&export["clients"]).iter().map(|client| text(&client["clientId"])).collect();
        let mut roles = Self { all: BTreeMap::new(), in_scope, clients, is_live, built_in };

        let holders = list(&export["users"]).iter().chain(groups_in(export).into_iter().map(|(_, group)| group));
        let named =
            holders.flat_map(held_by).chain(roles.in_scope.values().flatten().cloned()).chain(legacy_defaults(export));
        roles.all = named.filter(|role| !roles.is_built_in(&id_of(role))).map(|role| (role, &Value::Null)).collect();
        let containers = entries(&export["roles"]["client"]).map(|(client, roles)| (Some(client), roles));
        for (client, defined) in containers.chain([(None, &export["roles"]["realm"])]) {
            roles
                .all
                .extend(list(defined).iter().map(|role| (Member(client.cloned(), text(&role["name"]).into()), role)));
        }
        roles
    }

    fn is_built_in(&self, id: &str) -> bool {
        self.built_in.is_none_or(|facts| facts.contains_key(id))
    }

    fn has_client(&self, Member(client, _): &Member) -> bool {
        client.as_ref().is_none_or(|id| self.clients.contains(&**id) || self.is_built_in(&format!("clientId={id}")))
    }

    pub fn in_scope_of(&self, holder: &'static str, name: &'a str) -> Set {
        self.in_scope.get(&(holder, name)).cloned().unwrap_or_default()
    }

    /// The roles that every user has, if the export says.
    pub fn defaults(&self, export: &Value) -> Option<Set> {
        let mut stated = match self.all.get(&Member::named(text(&export["defaultRole"]["name"]))) {
            Some(role) if role.is_object() => included_in(role),
            _ => export.get("defaultRoles").map(|_| legacy_defaults(export))?,
        };
        // What Keycloak's import has to make itself, it also makes a default.
        stated.extend(Composites::usual().filter(|role| match &role.0 {
            Some(client) => !self.clients.contains(&**client),
            None => !self.all.contains_key(role),
        }));
        Some(stated)
    }

    /// A client's roles as its own spec lists them, unless one needs a resource. Such a list would delete that one.
    pub fn inline(&self, client_id: &str) -> Option<Value> {
        let first = Member(Some(client_id.into()), String::new());
        let own = self.all.range(first.clone()..).take_while(|(role, _)| role.0 == first.0);
        let entry = |(Member(_, name), role): (&Member, &&Value)| {
            let is_plain = included_in(role).is_empty() && values(&role["attributes"]).next().is_none();
            is_plain
                .then(|| json!({"name": name, "description": role["description"].as_str().filter(|it| !it.is_empty())}))
        };
        let entries = own.filter(|(role, _)| role.1 != UMA_PROTECTION).map(entry).collect::<Option<Value>>();
        entries.filter(|_| !self.is_built_in(&format!("clientId={client_id}")))
    }

    /// Declares a set of roles in `field`, but for those that could never be found.
    pub fn declare(&self, piece: &mut Piece, field: &str, roles: Set) {
        let mut spec = json!({});
        for role in roles {
            let will_exist = self.all.contains_key(&role) && (self.is_live || role.0.as_deref() != Some(LOCKED));
            if !self.has_client(&role) || !will_exist && !self.is_built_in(&id_of(&role)) {
                piece.omit(format!("{field} names the role {role}, which the realm lacks."));
                continue;
            }
            let names = match &role.0 {
                Some(client) => &mut spec["clients"][client],
                None => &mut spec["realm"],
            };
            *names = list(names).iter().cloned().chain([role.1.into()]).collect();
        }
        piece.set_members(field, spec);
    }
}

/// Before version 13, the realm and its clients listed them.
fn legacy_defaults(export: &Value) -> Set {
    let of_clients = list(&export["clients"]).iter().map(|it| (text(&it["clientId"]), it["defaultRoles"].clone()));
    members(&export["defaultRoles"], &of_clients.collect())
}

impl<'a> Importer<'a> {
    pub(super) fn add_roles(&mut self) {
        let for_all = Member::named("uma_authorization");
        if !self.roles.all.contains_key(&for_all)
            && list(&self.export["users"]).iter().any(|it| held_by(it).contains(&for_all))
        {
            self.import
                .omit("role \"uma_authorization\"", "The file only names it, and in a new realm it is a default role.");
        }
        let clients: BTreeSet<&str> = self.roles.all.keys().filter_map(|role| role.0.as_deref()).collect();
        let has_resources = |id: &&str| self.roles.inline(id).is_none() && !self.is_servers_client(id);
        let clients: BTreeSet<&str> = clients.into_iter().filter(has_resources).collect();
        let needs_resource = |role: &Member| match &role.0 {
            Some(client) => clients.contains(&**client) && self.roles.has_client(role) && role.1 != UMA_PROTECTION,
            None => {
                !self.is_default_role(&role.1)
                    && (self.realm() != "master" || !["admin", "create-realm"].contains(&&*role.1))
            }
        };
        let roles = self.roles.all.iter().filter(|(role, _)| needs_resource(role));
        let mut members = BTreeMap::new();
        let source = |(role, representation): (&Member, &&'a Value)| {
            members.insert(id_of(role), role.clone());
            Source { id: id_of(role), name: role.to_string(), representation }
        };
        let sources = roles.map(source).collect();
        self.add::<Role>(sources, |importer, piece, source| {
            let Member(client, name) = &members[&source.id];
            piece.is_locked = client.as_deref() == Some(LOCKED);
            piece.set("name", &**name);
            piece.set("clientId", json!(client));
            piece.sift_field("attributes");
            importer.roles.declare(piece, "composites", included_in(source.representation));
            // Each version of Keycloak includes its own new roles in these.
            if piece.is_built_in && name == "realm-admin" {
                piece.take("composites");
            }
        });
    }

    pub(super) fn is_default_role(&self, name: &str) -> bool {
        self.export["defaultRole"]["name"] == name || name == format!("default-roles-{}", self.realm().to_lowercase())
    }
}
