//! KeycloakUser.

use std::{sync::LazyLock, time::Duration};

use async_trait::async_trait;
use fairlead_core::{
    Action, Change, Error, IfVanished, Inputs, KindInfo, Lookup, Mark, Object, Offers, Outputs, Place, Reason, Result,
    Site, Step, Wait, spec::SecretRef,
};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Identifier, Text, info, settings,
    shared::{GroupPath, Lists, Roles},
};
use crate::{
    api::{Admin, Choice, Path, search::find_user},
    engine::{
        Desired, Draft, Entity, Found, Marks, Observed, Op, Preparation, Record, Release, Table, absent,
        links::{self, Link, Wish},
        random_secret, realm_path,
    },
    fields::{self, text},
    parent::RealmRef,
    sets::{
        Groups, Mappings,
        profile::{self, ATTRIBUTE, AllowMarks},
    },
};

const ENABLED: &str = "enabled";
const ACTIONS: &str = "requiredActions";
const PASSWORD: &str = "password";
/// The finding of a profile that lists the mark, and so needs no change.
const MARKED_PROFILE: &str = "user profile";

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.passwordRef) || !has(self.generatePassword) || !self.generatePassword",
    "message": "set passwordRef or generatePassword, but not both",
}]))]
pub struct Spec {
    /// The KeycloakRealm that the user is in.
    realm_ref: RealmRef,
    /// The user's name, which Keycloak keeps in lower case. The default is the resource's. Fixed once the user exists.
    username: Option<Identifier>,
    /// The user's first password. It is set once, and is the user's to change from then on.
    password_ref: Option<SecretRef>,
    /// Generate a first password instead, into the Secret <name>-user.
    #[serde(default)]
    generate_password: bool,
    /// Have the user choose another password at the first login.
    #[serde(default)]
    temporary_password: bool,
    /// All the groups that the user is in, by path.
    groups: Option<Vec<GroupPath>>,
    /// All the roles that the user has directly, besides the realm's default ones.
    roles: Option<Roles>,
    #[serde(flatten)]
    settings: Settings,
}

settings! {
    Settings {
        /// Whether the user can log in. False is held. True is applied only when it changes, since it ends a lockout.
        enabled: bool = true,
        /// The e-mail address.
        email: Text = "",
        /// Whether that is known to be the user's.
        emailVerified: bool = false,
        /// The first name.
        firstName: Text = "",
        /// The last name.
        lastName: Text = "",
        /// What the user must do at the next login, such as CONFIGURE_TOTP. Applied only when the list changes.
        requiredActions: Vec<Identifier> = [],
        /// Attributes that the realm's user profile allows. Keys that are not declared are left alone.
        attributes: Lists = null,
    }
}

static DEFAULTS: LazyLock<Value> = LazyLock::new(Settings::defaults);

pub struct User;

/// The first password.
pub struct Password {
    text: SecretString,
    is_generated: bool,
    /// A generated one is set only once its Secret holds it, so that no crash can lose it.
    is_safe: bool,
    is_temporary: bool,
}

#[async_trait]
impl Entity for User {
    type Spec = Spec;
    type Context = Option<Password>;

    const INFO: KindInfo = KindInfo {
        description: "A user in a Keycloak realm. One that stays behind its resource is disabled.",
        if_vanished: IfVanished::RecreateUnlessAdopted,
        surveyed: true,
        ..info("KeycloakUser", "keycloakusers", "user", "user")
    };

    const TABLE: Table = Table {
        key: "username",
        label: "username",
        collection: &["users"],
        marks: Marks::Lists(profile::PREFIX),
        // The profile has to keep users from editing their marks.
        is_swept: true,
        defaults: |_| &DEFAULTS,
        custom: &[ENABLED, ACTIONS],
        not_sent_back: &[ENABLED, ACTIONS, "notBefore"],
        links: &[Link::new("groups", &Groups("groups")), Link::new("roles", &Mappings::Own)],
        ..Table::PLAIN
    };

    const RELEASE: Option<Release> = Some(Release {
        change: |draft| {
            if draft.current[ENABLED] == true {
                draft.keep_record();
                draft.set_once(ENABLED, &false.into());
                draft.set_record();
            }
        },
        account: "its deletion policy is Retain, so it is only disabled. Apply the resource again to enable it; with \
                  spec.mode: Observe, a deletion then changes nothing",
    });

    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        Ok(Site::named(spec.realm_ref.own(resource, lookup)?.then("username", &Self::name(resource, spec))))
    }

    fn name(resource: &Object, spec: &Spec) -> String {
        spec.username.as_deref().unwrap_or(resource.key.name()).to_lowercase()
    }

    async fn resolve(spec: &Spec, inputs: Inputs<'_>) -> Result<Desired<Self::Context>> {
        if inputs.place.name().starts_with("service-account-") {
            return Err(Error::invalid(format!(
                "spec.username is {:?}, but such names are those of clients. Choose another.",
                inputs.place.name()
            )));
        }
        let (held, is_temporary) = (inputs.held.get(PASSWORD), spec.temporary_password);
        let password = match &spec.password_ref {
            Some(reference) => {
                let text =
                    reference.read("spec.passwordRef", inputs.resource.key.namespace(), inputs.lookup).await?.text;
                Some(Password { text, is_generated: false, is_safe: true, is_temporary })
            }
            None => spec.generate_password.then(|| {
                // The end meets the usual policies for digits, cases and special characters.
                let text = held.cloned().unwrap_or_else(|| format!("{}-aZ9", &random_secret()[..28])).into();
                Password { text, is_generated: true, is_safe: held.is_some(), is_temporary }
            }),
        };
        let mut desired = Desired::new(inputs.place, fields::declared(&spec.settings), password);
        desired.fields.entry("email".into()).and_modify(|email| *email = text(email).to_lowercase().into());
        // Keycloak drops an action that it does not know, without a word.
        let actions = desired.fields.get(ACTIONS).map(fields::list).unwrap_or_default();
        desired.choices = actions.iter().map(|action| Choice::new(ACTIONS, text(action), "required-action")).collect();
        desired.safe_defaults.insert(ENABLED.into(), true.into());
        let groups = spec.groups.as_deref().map(Wish::naming);
        desired.links = links::wishes([("groups", groups), ("roles", spec.roles.as_ref().map(Roles::wish))]);
        Ok(desired)
    }

    async fn read(api: &Admin, place: &Place, mark: &Mark) -> Result<Found> {
        let realm = realm_path(place)?;
        let mut found = Found::among(find_user(api, &realm, place.name()).await?, |_| true);
        if let Found::It(user) = &mut found
            && user["attributes"].get(format!("{}owner", profile::PREFIX)).is_none()
        {
            // A profile that has lost the mark's attributes hides them, but a search still finds them.
            for mark in [Mark { adopted: true, ..mark.clone() }, mark.clone()] {
                let terms: Vec<String> =
                    mark.entries().iter().map(|(key, value)| format!("{}:{value}", key.replace('/', "."))).collect();
                let search = realm.join(&["users"]).with("q", terms.join(" ")).with("exact", "true");
                if api.get::<Vec<Value>>(&search).await?.iter().any(|it| it["id"] == user["id"]) {
                    for (key, value) in mark.entries() {
                        *fields::slot(user, &format!("attributes.{key}")) = value.into();
                    }
                    break;
                }
            }
        }
        Ok(found)
    }

    async fn listing(_: &Admin, realm: &Place) -> Result<Path> {
        Ok(marked_users(&realm_path(realm)?))
    }

    async fn surroundings(api: &Admin, desired: &Desired<Self::Context>, user: Option<&Value>) -> Result<Value> {
        let realm = realm_path(&desired.place)?;
        let profile = match desired.findings.get(MARKED_PROFILE) {
            Some(profile) => profile,
            None => match api.get(&profile::path(&realm)).await? {
                profile if profile::has_marks(&profile) => desired.findings.note(MARKED_PROFILE, profile),
                profile => profile.into(),
            },
        };
        let takes_any = profile::takes_any(&profile);
        let locale = format!("attributes.{}", profile::LOCALE);
        if desired.fields.contains_key(&locale)
            && api.get::<Value>(&realm).await?["internationalizationEnabled"] != true
        {
            return Err(absent(format!(
                "spec.{locale} would be dropped. Turn on the realm's spec.internationalizationEnabled."
            )));
        }
        let mut names = attribute_names(desired);
        let is_foreseen = |name| [name, "*"].iter().any(|it| desired.foreseen.contains(&desired.beside(ATTRIBUTE, it)));
        if let Some(name) = names.find(|name| !takes_any && !profile::lists(&profile, name) && !is_foreseen(name)) {
            return Err(absent(format!(
                "spec.attributes has the key {name:?}, which Keycloak would drop. Add it to the realm's spec.userProfile."
            )));
        }
        let email = desired.fields.get("email").filter(|email| *email != desired.place.name());
        if let Some(email) = email.filter(|email| user.is_none_or(|user| user["email"] != **email))
            && api.get::<Value>(&realm).await?["registrationEmailAsUsername"] == true
        {
            return Err(Error::invalid(format!(
                "This realm names users by their e-mail address. Set spec.username to {email}."
            )));
        }
        Ok(profile::has_marks(&profile).into())
    }

    fn needs(desired: &Desired<Self::Context>, lookup: &dyn Lookup) -> Vec<(String, Place)> {
        let takes_any = lookup.maker(&desired.beside(ATTRIBUTE, "*")).is_some();
        let names = attribute_names(desired);
        names.map(|name| ("attributes".into(), desired.beside(ATTRIBUTE, if takes_any { "*" } else { name }))).collect()
    }

    fn prepare(_: &Desired<Self::Context>, observed: &Observed) -> Option<Step<Op>> {
        let change = Change::new("userProfile", &Value::Null, &json!(format!("{}*", profile::PREFIX)));
        (observed.surroundings == false)
            .then(|| Step::new(Action::Update, "user profile", vec![change], Op::Prepare(&AllowMarks)))
    }

    fn amend(draft: &mut Draft, desired: &Desired<Self::Context>) {
        for path in [ENABLED, ACTIONS] {
            match desired.fields.get(path) {
                Some(value) => draft.set_once(path, value),
                None if draft.is_declared(path) || draft.was_removed(path) => draft.set_once(path, &DEFAULTS[path]),
                None => {}
            }
        }
        if desired.fields.get(ENABLED) == Some(&false.into()) && draft.body.get(ENABLED).is_none() {
            draft.set(ENABLED, &false.into());
        }

        // An adopted user has a password already, and a lost Secret must not cost anybody theirs.
        let is_due = !draft.recall(PASSWORD) && draft.created_by_us;
        match desired.context.as_ref().filter(|_| is_due) {
            Some(password) if password.is_safe => {
                let credential = json!({"type": PASSWORD, "value": password.text.expose_secret(), "temporary": password.is_temporary});
                draft.body["credentials"] = json!([credential]);
                draft.changes.push(Change::secret(PASSWORD));
                draft.has_changed(PASSWORD, &true.into());
            }
            Some(_) => {
                draft.changes.extend(draft.current.is_null().then(|| Change::secret(PASSWORD)));
                draft.deferred.extend((!draft.current.is_null()).then(|| Change::secret(PASSWORD)));
                let message = "The password is set once its Secret holds it.";
                draft.wait =
                    Some(Wait::Blocked(Error::settling(Reason::Creating, Duration::from_millis(100), message)));
            }
            None => {}
        }
    }

    fn prepare_creation(has_marks: &Value) -> Option<&'static dyn Preparation> {
        (*has_marks != true).then_some(&AllowMarks)
    }

    fn doubts(desired: &Desired<Self::Context>, user: Option<&Observed>) -> Vec<String> {
        let Some(user) = user.filter(|_| desired.context.is_some()) else { return Vec::new() };
        let lacking: Vec<&str> =
            ["firstName", "lastName", "email"].into_iter().filter(|it| text(&user.body[it]).is_empty()).collect();
        let doubt = format!(
            "It has no {}. Under the usual user profile, Keycloak asks for that at a login, and refuses the password \
             grant until then.",
            lacking.join(" or ")
        );
        Vec::from_iter((!lacking.is_empty()).then_some(doubt))
    }

    fn has_secret(desired: &Desired<Self::Context>) -> bool {
        desired.context.as_ref().is_some_and(|password| password.is_generated)
    }

    fn offers(desired: &Desired<Self::Context>) -> Offers {
        ["username", "id"]
            .into_iter()
            .chain(Self::has_secret(desired).then_some(PASSWORD))
            .map(|name| (name, None))
            .collect()
    }

    fn outputs(desired: &Desired<Self::Context>, observed: &Observed) -> Result<Outputs> {
        let is_pending = !Record::of(&observed.body).revisions.contains_key(PASSWORD) && !observed.is_adopted();
        let password = desired.context.as_ref().filter(|it| it.is_generated && (it.is_safe || is_pending));
        Ok(Outputs {
            secrets: password.map(|it| (PASSWORD.into(), it.text.clone())).into_iter().collect(),
            ..observed.names()
        })
    }
}

/// The declared attributes that the realm's profile has to allow.
fn attribute_names<C>(desired: &Desired<C>) -> impl Iterator<Item = &str> {
    desired.fields.keys().filter_map(|path| path.strip_prefix("attributes.")).filter(|name| *name != profile::LOCALE)
}

/// The users that carry a mark. A realm can have far more, and a plain listing would import all of a directory.
pub fn marked_users(realm: &Path) -> Path {
    let owner = format!("{}owner:{}", profile::PREFIX, User::INFO.object_type.kind);
    realm.join(&["users"]).with("q", owner).with("exact", "false")
}
