//! The spec of a KeycloakRealm, but for its plain settings.

use std::collections::BTreeMap;

use fairlead_core::{Error, Result, Strings, spec::ConnectionRef};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::settings::Settings;
use crate::{
    engine::links::{self, Member, Wish, Wishes},
    fields::text,
    kinds::{
        Count, Identifier, LongText, RealmName,
        shared::{GroupPath, Roles, Verbatim},
    },
    sets::{DOCUMENT, ROTATION_POLICY, document, profile},
    tenancy::Grant,
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.duplicateEmailsAllowed) || !self.duplicateEmailsAllowed || \
             !(has(self.loginWithEmailAllowed) && self.loginWithEmailAllowed) && \
             !(has(self.registrationEmailAsUsername) && self.registrationEmailAsUsername)",
    "message": "duplicateEmailsAllowed cannot go with loginWithEmailAllowed or registrationEmailAsUsername",
}]))]
pub struct Spec {
    /// The KeycloakConnection to use. The default is the one named default.
    pub connection_ref: Option<ConnectionRef>,
    /// The realm's name in Keycloak. The default is the resource's name. Fixed once the realm exists.
    pub realm: Option<RealmName>,
    /// Which other namespaces may declare clients here, and within what limits. The first grant that matches applies.
    #[serde(default)]
    #[schemars(length(max = 200))]
    #[expect(dead_code, reason = "it is read for the tenant that asks")]
    tenants: Vec<Grant>,
    /// All the roles that every user has.
    default_roles: Option<Roles>,
    /// All the groups that a new user joins, by path.
    default_groups: Option<Vec<GroupPath>>,
    /// All the default scopes of a new client. basic stays even if it is not listed.
    default_default_client_scopes: Option<Vec<Identifier>>,
    /// All the optional scopes of a new client.
    default_optional_client_scopes: Option<Vec<Identifier>>,
    /// Settings of required actions. Those that are not listed are left alone.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["alias"]))]
    required_actions: Option<Vec<RequiredAction>>,
    /// The whole user profile, as the admin console's JSON editor shows it.
    user_profile: Option<Verbatim>,
    /// The realm's own client profiles.
    client_profiles: Option<Profiles>,
    /// The realm's client policies.
    client_policies: Option<Policies>,
    /// Texts by locale and key. Those that are not declared are left alone.
    localization_texts: Option<BTreeMap<String, BTreeMap<String, LongText>>>,
    #[serde(flatten)]
    pub settings: Settings,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RequiredAction {
    /// The action, such as CONFIGURE_TOTP.
    alias: Identifier,
    /// Whether it can be required. The default is true.
    enabled: Option<bool>,
    /// Require it of every new user.
    #[serde(default)]
    default_action: bool,
    /// Lower ones are taken first. It stays as it is when this is removed.
    priority: Option<Count>,
    /// All its settings.
    #[serde(default)]
    config: Strings,
}

#[derive(Deserialize, JsonSchema)]
struct Profiles {
    /// All profiles, each with a name and executors, as the admin console's JSON editor shows them.
    profiles: Vec<Verbatim>,
}

#[derive(Deserialize, JsonSchema)]
struct Policies {
    /// All policies, each with a name, enabled, conditions and profiles.
    policies: Vec<Verbatim>,
}

impl Spec {
    pub fn wishes(&self) -> Result<Wishes> {
        let action = |it: &RequiredAction| {
            let settings = json!({"enabled": it.enabled.unwrap_or(true), "defaultAction": it.default_action, "priority": it.priority, "config": it.config});
            (Member::named(&it.alias), links::entry("", settings).1)
        };
        let texts = self.localization_texts.iter().flatten().flat_map(|(locale, texts)| {
            texts.iter().map(move |(key, text)| {
                (Member(Some(locale.clone()), key.clone()), [("text".into(), json!(text))].into())
            })
        });
        let profile = self
            .user_profile
            .as_ref()
            .map(|it| (document(), [(DOCUMENT.into(), profile::without_marks(it.0.clone()))].into()));
        if self
            .user_profile
            .as_ref()
            .is_some_and(|it| !profile::lists(&it.0, "username") || !profile::lists(&it.0, "email"))
        {
            return Err(Error::invalid(
                "spec.userProfile is the whole profile. List username and email among its attributes.",
            ));
        }
        let wishes = links::wishes([
            ("defaultRoles", self.default_roles.as_ref().map(Roles::wish)),
            ("defaultGroups", self.default_groups.as_deref().map(Wish::naming)),
            ("defaultDefaultClientScopes", self.default_default_client_scopes.as_deref().map(Wish::naming)),
            ("defaultOptionalClientScopes", self.default_optional_client_scopes.as_deref().map(Wish::naming)),
            (
                "requiredActions",
                self.required_actions.as_ref().map(|all| Wish::defining(all.iter().map(action)).at_least()),
            ),
            ("userProfile", profile.map(|member| Wish::defining([member]))),
            (
                "clientProfiles",
                self.client_profiles.as_ref().map(|it| named("clientProfiles.profiles", &it.profiles)).transpose()?,
            ),
            (
                "clientPolicies",
                self.client_policies.as_ref().map(|it| named("clientPolicies.policies", &it.policies)).transpose()?,
            ),
            ("localizationTexts", self.localization_texts.as_ref().map(|_| Wish::defining(texts).at_least())),
        ]);
        Ok(wishes)
    }
}

fn named(field: &str, entries: &[Verbatim]) -> Result<Wish> {
    let mut wish = Wish::only([]);
    for (index, Verbatim(entry)) in entries.iter().enumerate() {
        let (name, details) = (text(&entry["name"]), [(DOCUMENT.to_owned(), Value::clone(entry))].into());
        if name.is_empty() || name == ROTATION_POLICY || wish.members.insert(Member::named(name), details).is_some() {
            return Err(Error::invalid(format!(
                "spec.{field}[{index}].name is {name:?}. Give each entry a name of its own."
            )));
        }
    }
    Ok(wish)
}
