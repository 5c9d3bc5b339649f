//! Identity providers, and components: directories, keys, and the policies for clients that register themselves.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Importer, by_name, casting::Source, is_on, piece::Piece, realm::PROFILE};
use crate::{
    engine::Entity,
    fields::{self, entries, list, text, values},
    kinds::{Component, IdentityProvider, KEYS},
    sets::config_as_text,
};

const REGISTRATION: &str = "org.keycloak.services.clientregistration.policy.ClientRegistrationPolicy";

/// What a provider of keys generates.
const KEY_MATERIAL: [&str; 8] = [
    "certificate",
    "ecdsaPrivateKey",
    "ecdsaPublicKey",
    "eddsaPrivateKey",
    "eddsaPublicKey",
    "kid",
    "privateKey",
    "secret",
];

impl Importer<'_> {
    pub(super) fn add_providers(&mut self) {
        let sources = Source::all::<IdentityProvider>(list(&self.export["identityProviders"]));
        self.add::<IdentityProvider>(sources, |importer, piece, source| {
            piece.refer("config.clientSecret", "clientSecretRef");
            // Before version 26 this was a setting.
            let is_hidden = !importer.is_live && is_on(&piece.take("config.hideOnLoginPage"));
            piece.assume("hideOnLogin", is_hidden);
            piece.sift_field("config");
            let all = list(&importer.export["identityProviderMappers"]).iter();
            let mappers =
                shape_mappers(piece, all.filter(|it| it["identityProviderAlias"] == *source.name), |config| {
                    if config["syncMode"].is_null() {
                        config["syncMode"] = "".into();
                    } else if config["syncMode"] == "INHERIT" {
                        config["syncMode"].take();
                    }
                });
            piece.set_members("mappers", mappers);
        });
    }

    pub(super) fn add_components(&mut self) {
        let (mut sources, mut types) = (Vec::new(), BTreeMap::new());
        for (provider_type, components) in entries(&self.export["components"]).filter(|it| it.0 != PROFILE) {
            if provider_type == REGISTRATION {
                self.check_registration(list(components));
                continue;
            }
            for source in Source::all::<Component>(list(components)) {
                types.insert(source.id.clone(), provider_type.as_str());
                sources.push(source);
            }
        }
        self.add::<Component>(sources, |importer, piece, source| {
            let (provider_id, provider_type) = (text(&source.representation["providerId"]), types[&source.id]);
            let implied = Component::implied_type(provider_id);
            piece.set("providerType", json!((provider_type != implied).then_some(provider_type)));
            config_as_text(&mut piece.resource.spec);
            piece.take("config.lastSync");
            if provider_id == "ldap" && !importer.is_live {
                piece.omit("Keycloak adds its usual mappers and settings to a new directory, whether the file has them or not.");
            }
            if provider_type == KEYS && provider_id.ends_with("generated") {
                let material = KEY_MATERIAL.map(|name| piece.take(&format!("config.{name}")));
                if !importer.is_live && material.iter().any(|it| !it.is_null()) {
                    piece.omit("Its key was generated, and a new realm generates another.");
                }
            }
            for path in Component::TABLE.secrets {
                piece.refer(path, &format!("{}Ref", path.trim_start_matches("config.")));
            }
            piece.sift_field("config");
            let below = piece.take("subComponents");
            let mappers = shape_mappers(piece, values(&below).flat_map(list), |_| {});
            piece.set_members("mappers", mappers);
        });
    }

    /// They have no kind, so all that can be done is to tell when they are not those of a new realm.
    fn check_registration(&mut self, policies: &[Value]) {
        let entry = |it: &Value| {
            (format!("{} ({})", text(&it["name"]), text(&it["subType"])), json!([it["providerId"], it["config"]]))
        };
        let (facts, usual) = self.compare("registration", &policies.iter().map(entry).collect());
        let names = facts.keys().chain(usual.keys().filter(|name| !facts.contains_key(*name)));
        let differing: Vec<&str> =
            names.filter(|name| facts.get(*name) != usual.get(*name)).map(String::as_str).collect();
        if !differing.is_empty() {
            let sentence =
                format!("They cannot be declared, and differ from a new realm's in {}.", differing.join(", "));
            self.import.omit("client registration policies", sentence);
        }
    }
}

fn shape_mappers<'a>(piece: &mut Piece, mappers: impl Iterator<Item = &'a Value>, adjust: fn(&mut Value)) -> Value {
    let mut mappers = by_name(mappers);
    for mapper in &mut mappers {
        config_as_text(mapper);
        let mut config = piece.sift(&format!("mappers[{}].config", text(&mapper["name"])), mapper["config"].take());
        adjust(&mut config);
        *fields::slot(mapper, "config") = config;
    }
    mappers.into()
}
