//! KeycloakComponent.

use std::collections::BTreeMap;

use async_trait::async_trait;
use fairlead_core::{Error, Inputs, KindInfo, Lookup, Mark, Object, Place, Result, Site, spec::SecretRef};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Identifier, info, shared::Verbatim};
use crate::{
    api::{Admin, Choice},
    engine::{
        Desired, Entity, Found, Marks, Table,
        links::{Link, Member, Wish},
        marks, realm_path,
    },
    fields::{Fields, list},
    parent::RealmRef,
    sets::{ComponentMappers, config_as_lists, config_as_text},
};

pub const STORAGE: &str = "org.keycloak.storage.UserStorageProvider";
pub const KEYS: &str = "org.keycloak.keys.KeyProvider";
const SECRETS: [&str; 4] =
    ["config.bindCredential", "config.privateKey", "config.keystorePassword", "config.keyPassword"];

/// Settings, each with one value or a list of them.
type Config = BTreeMap<String, Verbatim>;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The KeycloakRealm that the component is in.
    realm_ref: RealmRef,
    /// The component's name. The default is the resource's. Fixed once the component exists.
    name: Option<Identifier>,
    /// What it is, such as ldap or rsa-generated. Fixed once the component exists.
    provider_id: Identifier,
    /// The interface that it provides. The default is user storage for ldap and kerberos, and keys for all else.
    provider_type: Option<Identifier>,
    /// Its settings, each a value or a list. Keys that are not declared are left alone.
    #[serde(default)]
    config: Config,
    /// For LDAP: the password of bindDn.
    bind_credential_ref: Option<SecretRef>,
    /// For an imported key: the private key in PEM.
    private_key_ref: Option<SecretRef>,
    /// For a Java keystore: its password.
    keystore_password_ref: Option<SecretRef>,
    /// For a Java keystore: the key's password.
    key_password_ref: Option<SecretRef>,
    /// For LDAP: mappers besides those that Keycloak adds. One with the name of those changes it.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    mappers: Option<Vec<Mapper>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Mapper {
    /// The mapper's name, unique within the component.
    name: Identifier,
    /// Its type, such as user-attribute-ldap-mapper or group-ldap-mapper.
    provider_id: Identifier,
    /// Its settings, each a value or a list. Keys that are not declared are left alone.
    #[serde(default)]
    config: Config,
}

pub struct Component;

impl Component {
    /// The providerType of a spec that states none.
    pub fn implied_type(provider_id: &str) -> &'static str {
        if ["ldap", "kerberos"].contains(&provider_id) { STORAGE } else { KEYS }
    }
}

#[async_trait]
impl Entity for Component {
    type Spec = Spec;
    type Context = ();

    const INFO: KindInfo = KindInfo {
        description: "A component of a Keycloak realm: LDAP user federation with its mappers, or a provider of keys.",
        ..info("KeycloakComponent", "keycloakcomponents", "component", "component")
    };

    const TABLE: Table = Table {
        label: "component",
        collection: &["components"],
        marks: Marks::InRealm,
        fixed: &["providerId", "providerType"],
        secrets: &SECRETS,
        merges_maps: true,
        links: &[Link::new("mappers", &ComponentMappers)],
        ..Table::PLAIN
    };

    fn locate(resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        Ok(Site::named(spec.realm_ref.own(resource, lookup)?.then("component", &Self::name(resource, spec))))
    }

    fn name(resource: &Object, spec: &Spec) -> String {
        spec.name.as_deref().unwrap_or(resource.key.name()).into()
    }

    async fn resolve(spec: &Spec, inputs: Inputs<'_>) -> Result<Desired<()>> {
        let provider_type = spec.provider_type.as_deref().unwrap_or(Self::implied_type(&spec.provider_id));
        let mut desired = Desired::new(inputs.place, settings("config", &spec.config)?, ());
        desired
            .fields
            .extend([("providerId".into(), json!(spec.provider_id)), ("providerType".into(), json!(provider_type))]);
        desired.choices.extend((provider_type == KEYS).then(|| Choice::new("providerId", &spec.provider_id, "keys")));

        let references =
            [&spec.bind_credential_ref, &spec.private_key_ref, &spec.keystore_password_ref, &spec.key_password_ref];
        for (path, reference) in SECRETS.into_iter().zip(references) {
            let Some(reference) = reference else { continue };
            let field = format!("spec.{}Ref", path.trim_start_matches("config."));
            desired.secrets.insert(path, reference.read(&field, inputs.resource.key.namespace(), inputs.lookup).await?);
        }
        if let Some(mappers) = &spec.mappers {
            let mut members = Vec::new();
            for Mapper { name, provider_id, config } in mappers {
                let field = format!("mappers[{}]", &**name);
                let mut details = settings(&format!("{field}.config"), config)?;
                details.extend([("name".into(), json!(name)), ("providerId".into(), json!(provider_id))]);
                members.push((Member::named(name), details));
                desired.choices.push(Choice::new(&format!("{field}.providerId"), provider_id, "ldap-mapper"));
            }
            desired.links.insert("mappers", Wish::defining(members).at_least());
        }
        Ok(desired)
    }

    async fn read(api: &Admin, place: &Place, _: &Mark) -> Result<Found> {
        let Some(realm) = api.find_realm(&realm_path(place)?).await? else { return Ok(Found::no_realm()) };
        let mut named: Vec<Value> = api.get(&Self::TABLE.collection_path(place)?.with("name", place.name())).await?;
        named.retain(|it| it["name"] == place.name() && it["parentId"] == realm["id"]);
        if named.len() > 1 {
            return Err(Error::conflict(format!(
                "The realm has several components named {:?}. Rename all but one in Keycloak.",
                place.name()
            )));
        }
        Ok(marks::restore(&realm, Self::INFO.noun, place, named.pop()))
    }

    fn reshape(component: &mut Value) {
        config_as_text(component);
    }

    async fn create(api: &Admin, place: &Place, mut component: Value) -> Result<Option<String>> {
        config_as_lists(&mut component);
        api.post(&Self::TABLE.collection_path(place)?, &component).await
    }

    async fn delete(api: &Admin, place: &Place, component: &Value) -> Result<()> {
        // Only its mark may be left.
        if component.get("id").is_none() { Ok(()) } else { api.delete(&Self::TABLE.path(place, component)?).await }
    }

    async fn update(api: &Admin, place: &Place, mut component: Value) -> Result<()> {
        config_as_lists(&mut component);
        api.put(&Self::TABLE.path(place, &component)?, &component).await
    }
}

/// The fields for a `config`, where a list of one is its one value.
fn settings(field: &str, config: &Config) -> Result<Fields> {
    let as_text = |key: &str, value: &Value| match value {
        Value::String(_) => Ok(value.clone()),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string().into()),
        _ => Err(Error::invalid(format!("spec.{field}.{key} has {value}. Use text, or a list of texts."))),
    };
    let setting = |(key, Verbatim(value)): (&String, &Verbatim)| {
        let value = match list(value) {
            [only] => as_text(key, only)?,
            all if value.is_array() => all.iter().map(|it| as_text(key, it)).collect::<Result<_>>()?,
            _ => as_text(key, value)?,
        };
        Ok((format!("config.{key}"), value))
    };
    config.iter().map(setting).collect()
}
