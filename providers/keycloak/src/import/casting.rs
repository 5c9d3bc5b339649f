//! From a representation to a short spec, with an account of what that leaves out.

use std::collections::{BTreeMap, BTreeSet};

use fairlead_core::{
    Strings,
    import::{Imported, Mould, names},
};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{Importer, piece::Piece};
use crate::{
    built_in::{BY_MEMBER, facts_of},
    engine::Entity,
    fields::{self, entries, text},
};

/// Fields that Keycloak draws, derives from others, or no longer reads.
const INCIDENTAL: &str = "_id access authenticateByDefault clientRole composite consentRequired consentText containerId \
    createdTimestamp disableableCredentialTypes id identityProviderAlias internalId keycloakVersion organizationId \
    otpSupportedApplications parentId requiredCredentials subGroupCount totp types updateProfileFirstLoginMode \
    userProfileMetadata";

/// One thing of an export.
pub struct Source<'a> {
    /// Its place below the realm, such as `scope=profile`.
    pub id: String,
    /// What its resource is named after.
    pub name: String,
    pub representation: &'a Value,
}

impl<'a> Source<'a> {
    /// The things of a list that are named by their table's key.
    pub fn all<E: Entity>(things: impl IntoIterator<Item = &'a Value>) -> Vec<Self> {
        let source = |representation: &'a Value| {
            let name = text(&representation[E::TABLE.key]);
            Self { id: format!("{}={name}", E::TABLE.label), name: name.into(), representation }
        };
        things.into_iter().filter(|thing| thing.is_object()).map(source).collect()
    }
}

impl Importer<'_> {
    /// Adds a resource for each thing, which `shape` gives the form of a spec.
    pub(super) fn add<E: Entity>(&mut self, sources: Vec<Source<'_>>, shape: impl Fn(&Self, &mut Piece, &Source<'_>)) {
        let (is_realm, realm) = (E::TABLE.collection.is_empty(), self.realm());
        let title =
            |source: &Source<'_>| if is_realm { source.name.clone() } else { format!("{realm}-{}", source.name) };
        let mut sorted = BTreeMap::new();
        for source in sources {
            let what = format!("{} {:?}", E::INFO.noun, source.name);
            if sorted.insert(title(&source), source).is_some() {
                self.import.omissions.push((what, "Another has the same name, and only the last is imported.".into()));
            }
        }
        let (names, mould) = (names(sorted.keys().cloned()), Mould::of::<E::Spec>());
        for (name, source) in names.values().zip(sorted.values()) {
            let what = format!("{} {:?}", E::INFO.noun, source.name);
            let resource = Imported::new(E::INFO.object_type, name, what, source.representation.clone());
            let mut piece = Piece {
                resource,
                is_built_in: self.is_built_in(&source.id),
                is_locked: false,
                is_dropped: false,
                omissions: Vec::new(),
            };
            shape(self, &mut piece, source);
            if !piece.is_dropped {
                self.finish::<E>(&mut piece, &source.id, &mould);
            }
            if piece.is_locked && !piece.is_dropped {
                piece.is_dropped = true;
                piece.omissions = vec!["It is not as in a new realm, and Keycloak's API takes no change of it.".into()];
            }
            let Piece { resource, omissions, is_dropped, .. } = piece;
            self.import.omissions.extend(omissions.into_iter().map(|sentence| (resource.what.clone(), sentence)));
            self.import.resources.extend((!is_dropped).then_some(resource));
        }
    }

    pub(super) fn is_built_in(&self, id: &str) -> bool {
        self.built_in.is_none_or(|facts| facts.contains_key(id))
    }

    /// The facts of a thing, beside those that it has in a new realm.
    pub(super) fn compare(&mut self, id: &str, spec: &Value) -> (Strings, Strings) {
        let facts = facts_of(spec, self.realm());
        if self.built_in.is_none() {
            self.learnt.insert(id.into(), facts.clone());
        }
        (facts, self.built_in.unwrap_or(&self.learnt).get(id).cloned().unwrap_or_default())
    }

    fn finish<E: Entity>(&mut self, piece: &mut Piece, id: &str, mould: &Mould) {
        let rest;
        (piece.resource.spec, rest) = mould.cast(piece.resource.spec.take());
        let is_lost = |(path, value): &(String, Value)| {
            let name = path.rsplit('.').next().unwrap_or(path);
            !INCIDENTAL.split(' ').any(|it| it == name) && !fields::same(&Value::Null, value, false)
        };
        let lost: BTreeSet<String> = rest.into_iter().filter(is_lost).map(|(path, _)| path).collect();
        if !lost.is_empty() {
            piece.omit(format!("The spec has no field for {}.", Vec::from_iter(lost).join(", ")));
        }

        let (defaults, is_realm) = ((E::TABLE.defaults)(&piece.resource.spec), E::TABLE.collection.is_empty());
        if is_realm || !piece.is_built_in {
            drop_defaults::<E>(&mut piece.resource.spec);
        }
        if piece.is_built_in {
            self.keep_differences::<E>(piece, id, defaults);
        }
        let secrets = piece.resource.secrets.values().map(ExposeSecret::expose_secret);
        let all = secrets.fold(piece.resource.spec.to_string(), |all, secret| all + secret);
        for name in placeholders(&all).filter(|_| !self.is_live) {
            piece.omit(format!(
                "${{{name}}} is kept as text. Keycloak may fill it from its environment; put the value in."
            ));
        }
        piece.set("adopt", true);
        if let Some(realm) = self.import.resources.first() {
            piece.set("realmRef", json!({"name": realm.name}));
        }
    }

    /// Leaves of a built-in thing only what is not as in a new realm, and drops it if that is nothing.
    fn keep_differences<E: Entity>(&mut self, piece: &mut Piece, id: &str, defaults: &Value) {
        let is_realm = E::TABLE.collection.is_empty();
        // What names the thing stays, and Fairlead itself gives a realm its settings.
        let is_exempt = |field: &str| match field {
            "clientId" | "name" if !is_realm => field == E::TABLE.key || E::TABLE.label == "role",
            "alias" | "providerId" | "providerType" | "realm" | "connectionRef" => true,
            _ => is_realm && defaults.get(field).is_some(),
        };
        let mut rest: Value =
            entries(&piece.resource.spec).filter(|it| !is_exempt(it.0)).map(|(k, v)| (k, v.clone())).collect();
        let (facts, usual) = self.compare(id, &rest);
        // What a file does not speak of, Keycloak's import leaves as a new realm has it.
        let stated: BTreeSet<String> = entries(&rest).map(|(field, _)| field.clone()).collect();
        let mut extra = drop_usual(&mut rest, &facts, &usual, E::TABLE.label == "clientId");
        extra.retain(|path| !is_realm || stated.contains(path.split(['[', '.']).next().unwrap_or(path)));
        if !extra.is_empty() && !self.is_live {
            piece.omit(format!("In a new realm it also has {}.", extra.join(", ")));
        }
        piece.is_dropped = !is_realm && entries(&rest).next().is_none();
        let exempt = entries(&piece.resource.spec).filter(|it| is_exempt(it.0));
        piece.resource.spec = exempt.chain(entries(&rest)).map(|(field, value)| (field, value.clone())).collect();
    }
}

/// The variables in a text, such as `${SECRET}`. Keycloak's own keys for messages are in small letters.
fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    let is_variable = |name: &&str| {
        let name = name.trim_start_matches("env.").split(':').next().unwrap_or_default();
        name.starts_with(char::is_uppercase) && !name.contains(|it: char| it.is_lowercase() || it == '.')
    };
    let names = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).filter(is_variable);
    // What follows a colon is a default, and may be a secret.
    names.filter_map(|name| name.split(':').next()).filter(|name| !["ALIAS", "BROKER_ID"].contains(name))
}

/// Leaves out what a new thing gets anyway.
fn drop_defaults<E: Entity>(spec: &mut Value) {
    let (defaults, ordered) = ((E::TABLE.defaults)(spec), E::TABLE.ordered);
    // A field that decides which defaults apply, as a client's protocol does, is among them.
    let plain = (E::TABLE.defaults)(&Value::Null);
    let Some(fields) = spec.as_object_mut() else { return };
    fields.retain(|name, value| match (value, defaults.get(name)) {
        (Value::Object(entries), default) if default.is_some() || name == "config" => {
            entries.retain(|key, value| default.and_then(|it| it.get(key)) != Some(value));
            !entries.is_empty()
        }
        (value, Some(_)) if !std::ptr::eq((E::TABLE.defaults)(&json!({name: value})), plain) => true,
        (value, Some(default)) => !fields::same(default, value, ordered.contains(&name.as_str())),
        (_, None) => true,
    });
}

/// Leaves out what is as in a new realm, and gives the parts that only a new realm has.
fn drop_usual(spec: &mut Value, facts: &Strings, usual: &Strings, lists_are_whole: bool) -> Vec<String> {
    let differs = |path: &str| facts.get(path) != usual.get(path);
    let Some(fields) = spec.as_object_mut() else { return Vec::new() };
    let mut declared = BTreeSet::new();
    fields.retain(|field, value| {
        let is_kept = match (BY_MEMBER.iter().find(|it| it.0 == field), value) {
            (Some(_), _) if lists_are_whole => {
                facts.keys().chain(usual.keys()).any(|it| it.starts_with(field) && differs(it))
            }
            (Some((_, key)), Value::Array(members)) => {
                members.retain(|member| differs(&format!("{field}[{}]", text(&member[key]))));
                return !members.is_empty();
            }
            (None, Value::Object(entries)) if ["attributes", "config"].contains(&&**field) => {
                entries.retain(|key, _| differs(&format!("{field}.{key}")));
                return !entries.is_empty();
            }
            _ => differs(field),
        };
        declared.insert(field.clone());
        is_kept
    });
    let is_extra =
        |path: &&String| !facts.contains_key(*path) && !declared.contains(path.split('[').next().unwrap_or(path));
    usual.keys().filter(is_extra).cloned().collect()
}
