//! Groups, users and organizations.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    Importer,
    casting::Source,
    is_on,
    piece::{Piece, secret_text},
    realm::action_today,
    roles::{Set, held_by},
};
use crate::{
    fields::{entries, list, text},
    kinds::{Group, Organization, User},
    sets::profile,
};

/// All groups of an export at any depth, each with the names on the way to it.
pub fn groups_in(export: &Value) -> Vec<(Vec<&str>, &Value)> {
    let (mut found, mut open) = (Vec::new(), vec![(Vec::new(), &export["groups"])]);
    while let Some((above, groups)) = open.pop() {
        for group in list(groups).iter().filter(|group| group.is_object()) {
            let names = [&above[..], &[text(&group["name"])]].concat();
            open.push((names.clone(), &group["subGroups"]));
            found.push((names, group));
        }
    }
    found
}

fn has_path(names: &[&str]) -> bool {
    names.iter().all(|name| !name.is_empty() && !name.contains('/'))
}

/// The paths of the groups that a spec can name.
pub fn paths_in(export: &Value) -> BTreeSet<String> {
    groups_in(export)
        .iter()
        .filter(|(names, _)| has_path(names))
        .map(|(names, _)| format!("/{}", names.join("/")))
        .collect()
}

impl Importer<'_> {
    pub(super) fn add_groups(&mut self) {
        let mut sources = Vec::new();
        for (names, representation) in groups_in(self.export) {
            let path = format!("/{}", names.join("/"));
            if has_path(&names) {
                sources.push(Source { id: format!("group={path}"), name: path, representation });
            } else {
                self.import.omit(&format!("group {path:?}"), "A name on its path has a slash. Rename it in Keycloak.");
            }
        }
        self.add::<Group>(sources, |importer, piece, source| {
            for field in ["name", "subGroups", "realmRoles", "clientRoles"] {
                piece.take(field);
            }
            piece.set("path", &*source.name);
            piece.sift_field("attributes");
            importer.roles.declare(piece, "roles", held_by(source.representation));
        });
    }

    pub(super) fn add_users(&mut self) {
        let users = list(&self.export["users"]).iter().filter(|user| user["serviceAccountClientId"].is_null());
        let (sources, profile) = (Source::all::<User>(users), self.profile());
        if self.options.skip_users {
            if !sources.is_empty() {
                self.import.omit("users", "They are left out, since that was asked for.");
            }
            return;
        }
        self.add::<User>(sources, |importer, piece, source| {
            if !piece.get("federationLink").is_null() || source.name.starts_with("service-account-") {
                piece.is_dropped = true;
                return piece.omit("It belongs to a directory or to a client.");
            }
            piece.assume("enabled", false);
            let email = text(piece.get("email")).to_lowercase();
            piece.set("email", &*email);
            piece.set("username", source.name.to_lowercase());
            if is_on(&importer.export["registrationEmailAsUsername"]) && !importer.is_live && !email.is_empty() {
                piece.set("username", email);
            }
            if let Some(field) = ["username", "firstName", "lastName"]
                .into_iter()
                .find(|it| !is_accepted(&profile, it, text(piece.get(it))))
            {
                piece.is_dropped = true;
                return piece.omit(format!(
                    "The realm's user profile refuses its {field}, and so any write of it. Change one of them."
                ));
            }
            let actions = list(piece.get("requiredActions")).iter().map(|it| action_today(text(it)));
            piece.set(
                "requiredActions",
                json!(piece.get("requiredActions").is_array().then(|| actions.collect::<Vec<_>>())),
            );
            shape_password(piece);
            shape_attributes(piece, &profile, is_on(&importer.export["internationalizationEnabled"]));
            importer.declare_groups(piece, "groups");
            if !list(&importer.export["defaultGroups"]).is_empty() && source.representation["groups"].get(0).is_none() {
                piece.set("groups", json!([]));
            }
            piece.take("realmRoles");
            piece.take("clientRoles");
            let roles = importer.own_roles(piece, held_by(source.representation));
            importer.roles.declare(piece, "roles", roles);
        });
    }

    /// The roles of a user or a service account besides the default one, which Keycloak gives to each that is made.
    pub(super) fn own_roles(&self, piece: &mut Piece, mut roles: Set) -> Set {
        let count = roles.len();
        roles.retain(|role| role.0.is_some() || !self.is_default_role(&role.1));
        if roles.len() == count {
            piece.omit("It lacks the realm's default roles, and gets them if its account has to be made.");
        }
        roles
    }

    /// Declares the groups that a field lists by path, or in a file by name.
    pub(super) fn declare_groups(&self, piece: &mut Piece, field: &str) {
        let listed = piece.take(field);
        let paths = list(&listed).iter().map(|path| format!("/{}", text(path).trim_matches('/')));
        let (known, unknown): (BTreeSet<String>, _) = paths.partition(|path| self.groups.contains(path));
        for path in &unknown {
            piece.omit(format!("{field} is left out, since the group {path} cannot be named."));
        }
        if unknown.is_empty() {
            piece.set_members(field, json!(known));
        }
    }

    pub(super) fn add_organizations(&mut self) {
        let users = self.import.resources.iter().filter_map(|it| it.spec["username"].as_str());
        let users: BTreeSet<String> = users.map(String::from).collect();
        self.add::<Organization>(Source::all::<Organization>(list(&self.export["organizations"])), |_, piece, _| {
            piece.sift_field("attributes");
            piece.set("domains", crate::fields::stable(piece.get("domains"), false));
            let providers = piece.take("identityProviders");
            let aliases: BTreeSet<&str> = list(&providers).iter().map(|it| text(&it["alias"])).collect();
            piece.set_members("identityProviders", json!(aliases));
            let members = piece.take("members");
            let members = list(&members).iter().filter(|member| member["membershipType"] != "MANAGED");
            let members: BTreeSet<String> = members.map(|member| text(&member["username"]).to_lowercase()).collect();
            if members.is_subset(&users) {
                piece.set_members("members", json!(members));
            } else {
                piece.omit("members is left out, since not all of them are imported.");
            }
        });
    }
}

fn shape_password(piece: &mut Piece) {
    for credential in list(&piece.take("credentials")) {
        let kind = credential["type"].as_str().unwrap_or("password");
        if kind != "password" || secret_text(&credential["value"]).is_empty() {
            piece.omit(format!("Its {kind} credential is in Keycloak's own form, and cannot be declared."));
            continue;
        }
        piece.set("password", credential["value"].clone());
        piece.refer("password", "passwordRef");
        piece.set("temporaryPassword", json!(is_on(&credential["temporary"]).then_some(true)));
    }
}

fn entry<'a>(profile: &'a Value, attribute: &str) -> &'a Value {
    list(&profile["attributes"]).iter().find(|it| it["name"] == attribute).unwrap_or(&Value::Null)
}

/// Whether the usual validators of a profile pass a value. Keycloak's import does not ask them, and its API does.
fn is_accepted(profile: &Value, attribute: &str, value: &str) -> bool {
    let validations = &entry(profile, attribute)["validations"];
    let bound = |name: &str| validations["length"][name].to_string().trim_matches('"').parse::<usize>().ok();
    let has = |validator: &str, more: &str| {
        let is_prohibited = |it: char| r#"<>&"$%!#?§;*~/\|^=[]{}()"#.contains(it) || more.contains(it);
        validations.get(validator).is_some() && value.contains(is_prohibited)
    };
    value.is_empty()
        || (bound("min").unwrap_or(0)..=bound("max").unwrap_or(usize::MAX)).contains(&value.chars().count())
            && !has("person-name-prohibited-characters", "")
            && !has("username-prohibited-characters", "' ,:`")
}

fn shape_attributes(piece: &mut Piece, profile: &Value, has_locales: bool) {
    piece.sift_field("attributes");
    let is_kept = |name: &str| match entry(profile, name) {
        _ if name == profile::LOCALE => has_locales,
        Value::Null => profile::takes_any(profile),
        listed => list(&listed["permissions"]["edit"]).contains(&"admin".into()),
    };
    let names: Vec<String> = entries(piece.get("attributes")).map(|(name, _)| name.clone()).collect();
    for name in names.iter().filter(|name| !is_kept(name)) {
        piece.take(&format!("attributes.{name}"));
        piece.omit(format!("attributes.{name} is not one that the realm lets administrators set."));
    }
}
