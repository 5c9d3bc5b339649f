//! Clients and client scopes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Importer, by_name, casting::Source, is_on, piece::Piece, realm::SCOPE_LISTS, roles::held_by};
use crate::{
    built_in,
    engine::{Entity, MASK, links::Member},
    fields::{self, entries, list, text},
    kinds::{Client, ClientScope, OIDC, uses_secret},
    sets::{Scopes, UMA_PROTECTION},
};

/// Keycloak lets nobody change this client, or its roles.
pub const LOCKED: &str = "realm-management";

const PKCE: &str = "attributes.pkce.code.challenge.method";
const AFTER_LOGOUT: &str = "attributes.post.logout.redirect.uris";

/// Attributes that Keycloak draws or derives.
const DERIVED: [&str; 4] = [
    "client.secret.creation.time",
    "client.secret.expiration.time",
    "realm_client",
    "saml.artifact.binding.identifier",
];

impl<'a> Importer<'a> {
    pub(super) fn add_scopes(&mut self) {
        let sources = Source::all::<ClientScope>(list(&self.export["clientScopes"]));
        let ids = self.built_in.into_iter().flat_map(BTreeMap::keys);
        let lacking =
            ids.filter(|id| sources.iter().all(|it| it.id != **id)).filter_map(|id| id.strip_prefix("scope="));
        let lacking = lacking.collect::<Vec<_>>().join(", ");
        if !lacking.is_empty() && !self.is_live && self.export["clientScopes"].is_array() {
            self.import.omit(
                "client scopes",
                format!("A new realm also has {lacking}, which are not added to the file's lists of scopes."),
            );
        }
        self.add::<ClientScope>(sources, |importer, piece, source| {
            piece.assume("protocol", OIDC);
            piece.sift_field("attributes");
            shape_mappers(piece, importer.is_live);
            importer.roles.declare(piece, "scopeMappings", importer.roles.in_scope_of("clientScope", &source.name));
        });
    }

    pub(super) fn add_clients(&mut self) {
        let clients = list(&self.export["clients"]).iter().filter(|it| !self.is_servers_client(text(&it["clientId"])));
        let accounts = list(&self.export["users"]).iter();
        let accounts: BTreeMap<&str, &Value> =
            accounts.filter_map(|user| Some((user["serviceAccountClientId"].as_str()?, user))).collect();
        self.add::<Client>(Source::all::<Client>(clients), |importer, piece, source| {
            piece.is_locked = source.name == LOCKED;
            piece.assume("protocol", OIDC);
            if !importer.is_live {
                assume_as_keycloak_does(piece);
            }
            if importer.predates(26) && ["admin-cli", "security-admin-console"].contains(&&*source.name) {
                // As Keycloak's migration does. With only one of the two, their tokens would open nothing.
                piece.set("fullScopeAllowed", true);
                piece.set("attributes.client.use.lightweight.access.token.enabled", "true");
            }
            for field in ["redirectUris", "webOrigins"] {
                // The admin console stores an empty row. A spec cannot say that, and it means nothing.
                let rows: Vec<Value> = list(piece.get(field)).iter().filter(|row| *row != "").cloned().collect();
                if rows.len() < list(piece.get(field)).len() && (!importer.is_live || rows.is_empty()) {
                    piece.set(field, json!((!rows.is_empty()).then_some(rows)));
                }
            }
            importer.shape_secret(piece);
            shape_attributes(piece);
            if piece.get(PKCE) == "" && importer.export["clientProfiles"].to_string().contains("pkce-enforcer") {
                piece.take(PKCE);
                piece
                    .omit("It does not require PKCE, which a client policy of the realm may turn on when it is saved.");
            }
            shape_mappers(piece, importer.is_live);
            let account = accounts.get(&*source.name).copied();
            if account.is_some() && !list(piece.get("defaultClientScopes")).contains(&"service_account".into()) {
                piece.omit("Keycloak gives it the scope service_account, as it does whenever such a client is saved.");
            }
            importer.shape_scope_lists(piece);
            importer.shape_overrides(piece);
            importer.shape_roles(piece, &source.name, account);
            importer.shape_authorization(piece);
        });
    }

    /// Whether Keycloak makes and unmakes a client by itself, along with a realm or a feature.
    pub(super) fn is_servers_client(&self, id: &str) -> bool {
        self.export["adminPermissionsClient"]["clientId"] == id || self.realm() == "master" && id.ends_with("-realm")
    }

    fn shape_secret(&self, piece: &mut Piece) {
        let mut client = Value::from_iter(["publicClient", "bearerOnly"].map(|flag| (flag, is_on(piece.get(flag)))));
        client["protocol"] = piece.get("protocol").clone();
        let is_confidential = uses_secret(&client);
        client["clientAuthenticatorType"] = piece.get("clientAuthenticatorType").clone();
        if !is_confidential && is_on(&piece.take("serviceAccountsEnabled")) {
            piece.omit("serviceAccountsEnabled is on, but such a client cannot use a service account.");
        }
        if uses_secret(&client) && self.is_live && piece.get("secret") == MASK {
            piece.omit("Its secret is the row of asterisks from a masked export, which anybody can guess. Rotate it.");
        } else if uses_secret(&client) && (!self.is_live || self.options.with_secrets) {
            piece.refer("secret", "secretRef");
        }
        // Keycloak is the truth for a secret that is not declared, and gives it to the generated Secret.
        if !["", MASK].contains(&text(&piece.take("secret"))) && !self.is_live {
            piece.omit("It has a secret, but does not log in with one.");
        }
    }

    /// The default or the optional scopes that a file has for its realm. One that defines no scopes gets the usual.
    pub(super) fn realm_scopes(&self, field: &str) -> Option<&'a [Value]> {
        let export = self.export;
        export["clientScopes"].is_array().then(|| list(&export[field]))
    }

    /// Those of these scopes that exist and, for a client, have its protocol. Keycloak skips all others.
    pub(super) fn known_scopes(
        &self,
        piece: &mut Piece,
        field: &str,
        names: &[Value],
        protocol: Option<&str>,
    ) -> BTreeSet<String> {
        let is_default = ["defaultClientScopes", SCOPE_LISTS[0]].contains(&field);
        let names = names.iter().map(text).filter(|name| !is_default || !Scopes::KEPT.contains(name));
        let (known, unknown): (Vec<&str>, _) = names.partition(|name| self.has_scope(name, protocol));
        if !unknown.is_empty() {
            piece.omit(format!("{field} names {}, which the realm lacks for this protocol.", unknown.join(", ")));
        }
        known.into_iter().map(String::from).collect()
    }

    fn has_scope(&self, name: &str, protocol: Option<&str>) -> bool {
        if let Some(scopes) = self.export["clientScopes"].as_array() {
            let fits = |scope: &Value| protocol.is_none_or(|it| scope["protocol"].as_str().unwrap_or(OIDC) == it);
            return scopes.iter().any(|scope| scope["name"] == name && fits(scope));
        }
        let usual = self.built_in.and_then(|facts| facts.get(&format!("scope={name}"))?.get("protocol"));
        usual.is_some_and(|usual| protocol.is_none_or(|it| *usual == built_in::fingerprint("", &it.into(), "")))
    }

    fn shape_scope_lists(&self, piece: &mut Piece) {
        let fields = ["defaultClientScopes", "optionalClientScopes"];
        let (protocol, stated) = (piece.get("protocol").clone(), fields.map(|field| piece.take(field)));
        let protocol = protocol.as_str();
        let has_lists = stated.iter().any(Value::is_array);
        let lacks_basic = has_lists && protocol == Some(OIDC) && !list(&stated[0]).contains(&"basic".into());
        let gets_it_anyway = self.predates(25) || piece.is_built_in && is_on(piece.get("bearerOnly"));
        if lacks_basic && !gets_it_anyway && !self.is_live {
            piece.omit("It gets the scope basic, without which its tokens have no sub.");
        }
        // A client may be made before its realm has other lists than a new one has.
        let realm = self.import.resources.first().map_or(&Value::Null, |realm| &realm.spec);
        let is_usual = !piece.is_built_in && SCOPE_LISTS.iter().all(|field| realm.get(field).is_none());
        let mut lists = Vec::new();
        for ((field, stated), of_realm) in fields.into_iter().zip(&stated).zip(SCOPE_LISTS) {
            let inherited = self.realm_scopes(of_realm).map(|names| {
                let fitting: Vec<Value> =
                    names.iter().filter(|name| self.has_scope(text(name), protocol)).cloned().collect();
                self.known_scopes(piece, field, &fitting, protocol)
            });
            let own = if has_lists {
                Some(self.known_scopes(piece, field, list(stated), protocol))
            } else {
                inherited.clone()
            };
            lists.push((field, own == inherited, own));
        }
        if !is_usual || lists.iter().any(|(_, is_inherited, _)| !is_inherited) {
            for (field, _, names) in lists {
                piece.set(field, json!(names));
            }
        }
    }

    fn shape_overrides(&self, piece: &mut Piece) {
        for path in Client::OVERRIDES {
            let id = piece.take(path);
            let mut flows = list(&self.export["authenticationFlows"]).iter();
            match flows.find(|flow| is_on(&flow["topLevel"]) && (flow["id"] == id || flow["alias"] == id)) {
                _ if text(&id).is_empty() => {}
                Some(flow) => piece.set(path, flow["alias"].clone()),
                None => piece.omit(format!("{path} names a flow that the realm lacks.")),
            }
        }
    }

    fn shape_roles(&self, piece: &mut Piece, id: &str, account: Option<&Value>) {
        piece.take("defaultRoles");
        if let Some(roles) = self.roles.inline(id) {
            piece.set_members("roles", roles);
        }
        let in_scope = self.roles.in_scope_of("client", id);
        if let Some(account) = account.filter(|_| is_on(piece.get("serviceAccountsEnabled"))) {
            let mut roles = self.own_roles(piece, held_by(account));
            roles.remove(&Member(Some(id.into()), UMA_PROTECTION.into()));
            if !is_on(piece.get("fullScopeAllowed")) && !roles.is_subset(&in_scope) {
                piece.set("mapServiceAccountRoles", false);
            }
            self.roles.declare(piece, "serviceAccountRoles", roles);
            if account.get("enabled").is_none_or(|it| !is_on(it)) {
                piece.omit("Its service account is disabled, and would be enabled if it had to be made.");
            }
            let others = ["attributes", "groups", "email", "firstName", "lastName"].into_iter();
            for field in others.filter(|it| !fields::same(&Value::Null, &account[it], false)) {
                piece.omit(format!("The spec has no field for the {field} of its service account."));
            }
        }
        self.roles.declare(piece, "scopeMappings", in_scope);
    }
}

/// Fills in what Keycloak's import would, where Fairlead's defaults are others.
fn assume_as_keycloak_does(piece: &mut Piece) {
    piece.assume("fullScopeAllowed", !is_on(piece.get("consentRequired")));
    piece.assume("frontchannelLogout", false);
    piece.assume(AFTER_LOGOUT, "+");
    let addresses = list(piece.get("redirectUris")).iter().map(text).filter(|uri| uri.starts_with("http"));
    // It cuts at the first slash after the scheme's, whatever lies between.
    let origins = addresses.map(|uri| uri.match_indices('/').nth(2).map_or(uri, |(end, _)| &uri[..end]).to_owned());
    piece.assume("webOrigins", json!(origins.collect::<BTreeSet<_>>()));
}

fn shape_attributes(piece: &mut Piece) {
    for name in DERIVED {
        piece.take(&format!("attributes.{name}"));
    }
    if let Some(Value::Object(attributes)) = piece.resource.spec.get_mut("attributes") {
        attributes.retain(|name, _| !name.starts_with("client.secret.rotated."));
    }
    if !piece.take(crate::kinds::rotation::OLD).is_null() {
        piece.omit("Its former secret, which still works for a while, stays in Keycloak.");
    }
    piece.sift_field("attributes");
    if piece.is_built_in {
        // It means what its absence does, and Keycloak's import adds it.
        if piece.get(AFTER_LOGOUT) == "+" {
            piece.take(AFTER_LOGOUT);
        }
        return;
    }
    // An empty value keeps a new client from getting what this one lacks.
    for (name, _) in entries(&(Client::TABLE.defaults)(&piece.resource.spec)["attributes"]).filter(|it| it.1 == "true")
    {
        piece.assume(&format!("attributes.{name}"), "");
    }
    if piece.get("protocol") == OIDC && is_on(piece.get("publicClient")) {
        piece.assume(PKCE, "");
        if piece.get(PKCE) == "S256" {
            piece.take(PKCE);
        }
    }
}

fn shape_mappers(piece: &mut Piece, is_live: bool) {
    let (protocol, mut mappers) = (piece.get("protocol").clone(), by_name(list(&piece.take("protocolMappers"))));
    for mapper in &mut mappers {
        let field = format!("protocolMappers[{}].config", text(&mapper["name"]));
        let mut config = piece.sift(&field, mapper["config"].take());
        // Fairlead and Keycloak's import both have this follow the setting for ID tokens.
        match (&config["id.token.claim"], &config["userinfo.token.claim"]) {
            (Value::Null, _) => {}
            (_, Value::Null) if is_live && !piece.is_built_in => config["userinfo.token.claim"] = "".into(),
            (one, other) if one == other => drop(config.as_object_mut().map(|it| it.remove("userinfo.token.claim"))),
            _ => {}
        }
        mapper["config"] = json!(entries(&config).next().map(|_| &config));
        if mapper["protocol"] == protocol {
            mapper["protocol"].take();
        }
    }
    piece.set_members("protocolMappers", mappers.into());
}
