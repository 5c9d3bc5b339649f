//! What other namespaces may declare in a realm: clients, within a grant and the guards.
//!
//! The operator is an administrator, so Keycloak refuses nothing on a tenant's behalf. The same checks judge a spec,
//! and the client that an earlier spec left behind when the grant has shrunk since.

mod claims;
mod guards;
mod roles;
mod urls;

use fairlead_core::{
    Error, Key, Lookup, Namespaces, Object, Place, Result, Strings,
    expression::Template,
    spec::{Common, Interval, Mode},
};
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::roles::OFFLINE_ACCESS;
use crate::parent::Parent;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Grant {
    #[serde(flatten)]
    namespaces: Namespaces,
    /// How their client ids begin. The default is `$(ns).`, where $(ns) is their namespace.
    client_id_prefix: Option<String>,
    /// The hosts of all URLs in their clients. `*.` stands for any subdomain, and $(ns) for their namespace.
    hosts: Vec<String>,
    /// Also let browsers be sent to localhost, over HTTP too.
    allow_loopback_redirects: bool,
    /// Client scopes besides the realm's default and optional ones. offline_access must be listed in any case.
    client_scopes: Vec<String>,
    /// Realm roles for their service accounts and scope mappings.
    realm_roles: Vec<String>,
    /// Grants besides the authorization code and client credentials.
    grant_types: Vec<GrantType>,
    /// Types of mappers besides those that only pass on what is true of a user.
    mapper_types: Vec<String>,
    /// Protected claims and SAML attributes that their mappers may fill from any source.
    claims: Vec<String>,
    /// Client attributes besides the harmless ones.
    attributes: Vec<String>,
    /// The longest lifespan that they may give to tokens. The default is 1h.
    max_token_lifespan: Option<Interval>,
    /// Existing clients that they may adopt or observe, whatever their ids begin with.
    adopt_client_ids: Vec<String>,
    /// The most clients of one namespace, retained ones included.
    max_clients: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum GrantType {
    /// The password grant.
    Password,
    /// The implicit flow.
    Implicit,
    /// The device authorization grant.
    Device,
    /// Client-initiated backchannel authentication.
    Ciba,
    /// Standard token exchange.
    TokenExchange,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Grants {
    tenants: Vec<Grant>,
}

/// One namespace's standing in a realm that is not its own.
pub struct Tenancy {
    /// With the namespace filled in.
    grant: Grant,
    /// The position of the grant in the realm's list, or else what there is to say of the namespace's labels.
    index: Result<usize, String>,
    namespace: String,
    realm: Key,
    realm_place: Place,
    issuer: Option<String>,
    /// How many other clients of the namespace a preview has planned.
    foreseen: usize,
}

impl Tenancy {
    /// Nothing for the realm's own namespace.
    pub fn of(realm: &Parent, namespace: &str, lookup: &dyn Lookup) -> Result<Option<Self>> {
        if realm.resource.key.namespace() == namespace {
            return Ok(None);
        }
        let spec = realm.resource.shared_spec::<Grants>()?;
        let grants = spec.tenants.iter().filter(|_| realm.place.name() != "master");
        let (index, grant) =
            grants.clone().enumerate().find(|(_, grant)| grant.namespaces.include(namespace, lookup)).unzip();
        let mut tenancy = Self {
            grant: grant.cloned().unwrap_or_default(),
            index: index.ok_or_else(|| Namespaces::near_miss(grants.map(|it| &it.namespaces), namespace, lookup)),
            namespace: namespace.into(),
            realm: realm.resource.key.clone(),
            realm_place: realm.place.clone(),
            issuer: realm.outputs.get("issuer").cloned(),
            foreseen: 0,
        };
        let variables = Strings::from([("ns".into(), namespace.into())]);
        let fill = |list, text: &str| Template::parse(&tenancy.line(list), text, &["ns"])?.render(&variables);
        let prefix = tenancy
            .grant
            .client_id_prefix
            .as_deref()
            .map_or(Ok(format!("{namespace}.")), |it| fill("clientIdPrefix", it))?;
        let hosts = tenancy.grant.hosts.iter().map(|host| fill("hosts", host)).collect::<Result<_>>()?;
        (tenancy.grant.client_id_prefix, tenancy.grant.hosts) = (Some(prefix), hosts);
        Ok(Some(tenancy))
    }

    pub fn prefix(&self) -> &str {
        self.grant.client_id_prefix.as_deref().unwrap_or_default()
    }

    /// Refuses a namespace that has no grant at all.
    pub fn check_standing(&self) -> Result<()> {
        let Err(near_miss) = &self.index else { return Ok(()) };
        let way_out = match self.realm_place.name() {
            "master" => "The realm master takes no tenants",
            _ => "Have it added to that realm's spec.tenants",
        };
        Err(Error::forbidden(format!(
            "spec.realmRef names {}, in which the namespace {} has no grant. {way_out}.",
            self.realm, self.namespace
        ))
        .advising(near_miss))
    }

    /// Refuses a resource that would adopt or observe a client which the grant does not list.
    pub fn check_adoption(&self, resource: &Object, client_id: &str) -> Result<()> {
        let common: Common = resource.spec()?;
        let field = if common.mode == Mode::Observe { "mode: Observe" } else { "adopt: true" };
        let is_allowed = !common.adopt && common.mode != Mode::Observe || self.may_adopt(client_id);
        self.require(is_allowed, &format!("spec.{field} would disclose the client {client_id:?}"), "adoptClientIds")
    }

    /// What keeps two new clients from both taking the last place in a quota.
    pub fn exclusion(&self) -> Option<String> {
        self.grant.max_clients.map(|_| format!("{} of {}", self.realm_place, self.namespace))
    }

    fn may_adopt(&self, client_id: &str) -> bool {
        self.grant.adopt_client_ids.iter().any(|id| id == client_id)
    }

    /// Where a setting of the grant is, for messages.
    fn line(&self, setting: &str) -> String {
        format!("spec.tenants[{}].{setting} of {}", self.index.as_ref().unwrap_or(&0), self.realm)
    }

    /// Refuses `what`, unless it is allowed, and names the setting that would allow it.
    fn require(&self, is_allowed: bool, what: &str, setting: &str) -> Result<()> {
        if is_allowed {
            return Ok(());
        }
        Err(Error::forbidden(format!(
            "{what}, which is not granted. Change that, or have {} allow it.",
            self.line(setting)
        )))
    }
}

/// Refuses `what` if it is so, whatever the grant says.
fn never(is_so: bool, what: &str) -> Result<()> {
    if is_so {
        return Err(Error::forbidden(format!(
            "{what}, which no grant allows. Change that, or ask the realm's own namespace."
        )));
    }
    Ok(())
}
