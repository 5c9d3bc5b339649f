//! The realm's own resource.

use serde_json::{Value, json};

use super::{Importer, casting::Source, is_on, piece::Piece};
use crate::{
    engine::Entity,
    fields::{self, entries, list, text},
    kinds::Realm,
    sets::{ROTATION_POLICY, profile},
};

/// What other resources are made from.
const PARTS: &str = "adminPermissionsClient authenticationFlows authenticatorConfig clientScopeMappings clientScopes clients \
    components defaultRole defaultRoles groups identityProviderMappers identityProviders organizations roles \
    scopeMappings users";

pub const PROFILE: &str = "org.keycloak.userprofile.UserProfileProvider";
pub const SCOPE_LISTS: [&str; 2] = ["defaultDefaultClientScopes", "defaultOptionalClientScopes"];

impl Importer<'_> {
    pub(super) fn add_realm(&mut self) {
        let own = entries(self.export).filter(|(field, _)| !PARTS.split(' ').any(|part| part == *field));
        let representation = &own.map(|(field, value)| (field, value.clone())).collect();
        let source = Source { id: String::new(), name: self.realm().into(), representation };
        self.add::<Realm>(vec![source], |importer, piece, _| importer.shape_realm(piece));
    }

    fn shape_realm(&self, piece: &mut Piece) {
        piece.assume("enabled", false);
        piece.set("connectionRef", json!(self.options.connection.as_ref().map(|name| json!({"name": name}))));
        shape_attributes(piece);
        shape_mail(piece);

        if let Some(roles) = self.roles.defaults(self.export) {
            self.roles.declare(piece, "defaultRoles", roles);
        }
        self.declare_groups(piece, "defaultGroups");
        for field in SCOPE_LISTS {
            if self.realm_scopes(field).is_none() && !list(piece.get(field)).is_empty() {
                piece.omit(format!("{field} stays as in a new realm, since the file defines no clientScopes."));
            }
            let names = self.realm_scopes(field).map(|names| self.known_scopes(piece, field, names, None));
            piece.set(field, json!(names));
        }
        piece.set("userProfile", self.profile());
        if let Value::Array(actions) = piece.take("requiredActions") {
            let actions: Value = actions.iter().filter_map(|action| self.required_action(piece, action)).collect();
            piece.set("requiredActions", actions);
        }

        for (field, key) in [("clientProfiles", "profiles"), ("clientPolicies", "policies")] {
            let all = piece.take(field);
            let theirs: Vec<&Value> = list(&all[key]).iter().filter(|it| it["name"] != ROTATION_POLICY).collect();
            piece.set(field, json!((!theirs.is_empty()).then(|| json!({key: theirs}))));
        }
        let texts = piece.take("localizationTexts");
        let texts = entries(&texts).filter(|(_, texts)| entries(texts).next().is_some());
        piece.set("localizationTexts", texts.map(|(locale, texts)| (locale, texts.clone())).collect::<Value>());
    }

    /// The user profile, which an export has as text in a component, and an older one in pieces.
    pub(super) fn profile(&self) -> Value {
        let config = &self.export["components"][PROFILE][0]["config"];
        let pieces = (0..).map_while(|index| config[format!("config-piece-{index}")][0].as_str());
        let whole: String = pieces.chain(config["kc.user.profile.config"][0].as_str()).collect();
        let is_in_use = !self.predates(24) || is_on(&self.export["attributes"]["userProfileEnabled"]);
        let stored = serde_json::from_str(&whole).ok().filter(|_| is_in_use);
        let mut profile = profile::without_marks(stored.unwrap_or_else(|| profile::DEFAULT.clone()));
        if !is_in_use {
            // Users could have any attribute then, and Keycloak's migration keeps that.
            profile["unmanagedAttributePolicy"] = "ENABLED".into();
        }
        profile
    }

    fn required_action(&self, piece: &mut Piece, action: &Value) -> Option<Value> {
        let alias = action_today(text(&action["alias"]));
        let is_known = self
            .built_in
            .is_none_or(|it| it.get("").is_some_and(|it| it.contains_key(&format!("requiredActions[{alias}]"))));
        if !is_known && !self.is_live && !is_on(&action["enabled"]) {
            piece.omit(format!("The required action {alias} is off, and a new realm lacks it."));
            return None;
        }
        let mut spec = json!({"alias": alias, "priority": action["priority"]});
        spec["enabled"] = json!((!is_on(&action["enabled"])).then_some(false));
        spec["defaultAction"] = json!(is_on(&action["defaultAction"]).then_some(true));
        spec["config"] = json!(entries(&action["config"]).next().map(|_| &action["config"]));
        Some(spec)
    }
}

/// Keycloak keeps many fields as attributes, and shows them twice.
fn shape_attributes(piece: &mut Piece) {
    let (mut attributes, settings) = (piece.take("attributes"), (Realm::TABLE.defaults)(&Value::Null));
    for (name, value) in entries(&attributes.clone()) {
        let is_reserved = Realm::TABLE.reserved.iter().any(|start| format!("attributes.{name}").starts_with(start));
        if settings.get(name).is_some() {
            piece.assume(name, value.clone());
        } else if !is_reserved && piece.resource.spec.get(name).is_none() {
            continue;
        }
        attributes.as_object_mut().map(|all| all.remove(name));
    }
    let attributes = piece.sift("attributes", attributes);
    piece.set("attributes", attributes);
}

fn shape_mail(piece: &mut Piece) {
    let path = |name: &str| format!("smtpServer.{name}");
    let (by_token, logs_in) = (piece.take(&path("authType")) == "token", is_on(piece.get(&path("auth"))));
    // Keycloak reads only the fields of the login that is turned on.
    let token_fields = ["authTokenUrl", "authTokenScope", "authTokenClientId", "authTokenClientSecret"];
    let unused = token_fields.into_iter().filter(|_| !logs_in || !by_token);
    for name in unused.chain((!logs_in || by_token).then_some("password")).chain((!logs_in).then_some("user")) {
        piece.take(&path(name));
    }
    for name in ["password", "authTokenClientSecret"] {
        piece.refer(&path(name), &path(&format!("{name}Ref")));
    }
    piece.sift_field("smtpServer");
    if fields::same(&Value::Null, piece.get("smtpServer"), false) {
        piece.take("smtpServer");
    }
}

/// The alias that a required action has had since version 21.
pub fn action_today(alias: &str) -> String {
    alias.replace("terms_and_conditions", "TERMS_AND_CONDITIONS")
}
