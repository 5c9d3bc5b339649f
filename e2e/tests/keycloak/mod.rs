//! The Keycloak kinds. All tests share one server, and each has a realm of its own there.

mod bad_input;
mod clients;
mod connections;
mod costs;
mod crashes;
mod deletion;
mod drift;
mod events;
mod fields;
mod flows;
mod guards;
mod imports;
mod isolation;
mod kinds;
mod logins;
mod outputs;
mod ownership;
mod plans;
mod realms;
mod rotation;
mod round_trips;
mod servers;
pub mod snapshot;
mod specs;
mod status;
mod subjects;
mod tenants;

use std::sync::LazyLock;

use fairlead_lab::{Admin, Keycloak};

use crate::support::*;

static SERVER: LazyLock<Keycloak> = LazyLock::new(|| Keycloak::thrifty().unwrap());

pub fn admin() -> &'static Admin {
    &SERVER.admin
}

/// Whether the lab runs the oldest version of Keycloak that we support.
pub fn is_oldest() -> bool {
    fairlead_lab::install::keycloak_version().starts_with("26.4.")
}

pub fn claims(token: &str) -> Value {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap()).unwrap()
}

/// A scene with the connection `default`, on which the test's namespace is an administrator.
pub struct Sso {
    scene: Scene,
    pub admin: &'static Admin,
    /// Between the operator and Keycloak.
    pub relay: Relay,
    pub connection: Handle,
    /// The resource `corp`, whose realm is named after the test's namespace.
    pub realm: Handle,
}

wraps_scene!(Sso);

/// Each realm adds roles to the administrator, and so slows down every call of every later test.
impl Drop for Sso {
    fn drop(&mut self) {
        self.kill();
        self.admin.delete_realms(|name| name.split('-').next() == Some(&self.ns)).ok();
    }
}

impl Sso {
    /// With the realm Ready.
    pub fn new() -> Self {
        let sso = Self::without_realm();
        sso.ready(&sso.apply_realm(json!({})));
        sso
    }

    pub fn without_realm() -> Self {
        Self::on(admin())
    }

    /// The same, on this server.
    pub fn on(admin: &'static Admin) -> Self {
        let (relay, scene) = (Relay::to(&admin.url).unwrap(), Scene::new());
        let realm = Handle::new("KeycloakRealm", &scene.ns, "corp");
        let sso = Self { scene, admin, relay, realm, connection: Handle::new("KeycloakConnection", "", "default") };
        sso.put_secret("keycloak", "secret", &admin.secret);
        sso.ready(&sso.connect("default", json!({})));
        sso
    }

    /// With drift put back within a second.
    pub fn vigilant() -> Self {
        let sso = Self::new();
        sso.edit(&sso.connection, json!({"driftInterval": "1s", "sweepInterval": "2s"}));
        sso.ready(&sso.connection);
        sso
    }

    pub fn connection_spec(&self, patch: Value) -> Value {
        let secret = json!({"namespace": self.ns, "name": "keycloak", "key": "secret"});
        let auth = json!({"clientCredentials": {"clientId": Keycloak::ACCOUNT, "clientSecretRef": secret}});
        let intervals = json!({"driftInterval": "1h", "sweepInterval": "99999h"});
        merged(
            &merged(&intervals, &json!({"url": self.relay.url, "auth": auth, "admins": {"namespaces": [self.ns]}})),
            &patch,
        )
    }

    pub fn connect(&self, name: &str, patch: Value) -> Handle {
        self.apply(&Handle::new("KeycloakConnection", "", name), self.connection_spec(patch))
    }

    pub fn apply_realm(&self, spec: Value) -> Handle {
        self.apply(&self.realm, merged(&json!({"realm": self.ns}), &spec))
    }

    /// Makes the test's realm behind the operator's back.
    #[track_caller]
    pub fn make_realm_by_hand(&self) {
        self.admin.send("POST", "", &json!({"realm": self.ns, "enabled": true})).unwrap();
    }

    #[track_caller]
    pub fn apply_client(&self, name: &str, spec: Value) -> Handle {
        self.declare("Client", name, spec)
    }

    /// Applies a resource in the test's realm. The kind is without its `Keycloak`.
    #[track_caller]
    pub fn declare(&self, kind: &str, name: &str, spec: Value) -> Handle {
        let resource = Handle::new(&format!("Keycloak{kind}"), &self.ns, name);
        self.apply(&resource, merged(&json!({"realmRef": {"name": "corp"}}), &spec))
    }

    /// The same, and waits until it is Ready.
    #[track_caller]
    pub fn provide(&self, kind: &str, name: &str, spec: Value) -> Handle {
        let resource = self.declare(kind, name, spec);
        self.ready(&resource);
        resource
    }

    /// Reads below the test's realm, behind the operator's back.
    #[track_caller]
    pub fn read(&self, path: &str) -> Value {
        self.by_hand("GET", path, Value::Null)
    }

    /// Applies a client, and waits until it is Ready.
    #[track_caller]
    pub fn client(&self, name: &str, spec: Value) -> Handle {
        self.provide("Client", name, spec)
    }

    /// Calls the Admin API below the test's realm, behind the operator's back.
    #[track_caller]
    pub fn by_hand(&self, method: &str, path: &str, body: Value) -> Value {
        self.admin.send(method, &format!("/{}{path}", self.ns), &body).unwrap()
    }

    /// A client as Keycloak has it, or null.
    pub fn stored(&self, client_id: &str) -> Value {
        self.admin.client(&self.ns, client_id).unwrap().unwrap_or_default()
    }

    /// The test's realm as Keycloak has it, or null.
    pub fn stored_realm(&self) -> Value {
        self.admin.call("GET", &format!("/{}", self.ns), &Value::Null).unwrap().unwrap_or_default()
    }

    /// A client's path below the test's realm.
    #[track_caller]
    pub fn path(&self, client_id: &str) -> String {
        format!("/clients/{}", self.stored(client_id)["id"].as_str().unwrap())
    }

    pub fn tamper(&self, client_id: &str, fields: Value) {
        self.admin.edit_client(&self.ns, client_id, &fields).unwrap();
    }

    /// The claims of the token that an application gets with nothing but this Secret.
    pub fn log_in(&self, secret: &str) -> anyhow::Result<Value> {
        let data = self.secret(secret);
        Ok(claims(&self.admin.log_in(&data["tokenEndpoint"], &data["clientId"], &data["clientSecret"])?))
    }

    /// The claims of the token that a user gets for a password.
    pub fn log_in_as(&self, username: &str, password: &str) -> anyhow::Result<Value> {
        let endpoint = format!("{}/realms/{}/protocol/openid-connect/token", self.admin.url, self.ns);
        let form =
            [("grant_type", "password"), ("client_id", "admin-cli"), ("username", username), ("password", password)];
        let reply: Value = fairlead_lab::http().post(endpoint).form(&form).send()?.json()?;
        ensure!(reply["access_token"].is_string(), "{reply}");
        Ok(claims(reply["access_token"].as_str().unwrap()))
    }

    /// The writes to Keycloak that are made while `work` runs.
    pub fn writes_during(&self, work: impl FnOnce()) -> Vec<String> {
        self.relay.writes_during(work)
    }

    /// Asserts that one more pass over a resource writes nothing anywhere.
    #[track_caller]
    pub fn assert_quiet(&self, resource: &Handle) {
        let writes = self.kube_writes_during(|| assert_none(self.writes_during(|| self.poke(resource))));
        assert_none(writes.into_iter().filter(|write| !write.contains("/events")).collect());
    }
}
