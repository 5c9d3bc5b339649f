//! A Keycloak server, and an administrator's client.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use reqwest::{
    Method, StatusCode,
    blocking::{Client, RequestBuilder, Response},
};
use serde_json::Value;

use crate::{PATIENCE, Postgres, Process, Scratch, free_port, install, neighbours::DELETIONS, process::random_word};

/// Options for the JVM's memory, which come after those of `kc.sh`.
const USUAL: &[(&str, &str)] = &[("JAVA_OPTS_KC_HEAP", "-Xms256m -Xmx3g")];
const THRIFTY: &[(&str, &str)] = &[
    // G1 buys short pauses with work in the background, and deep inlining costs more to compile than a test run gains.
    ("JAVA_OPTS_KC_HEAP", "-Xms1g -Xmx3g -XX:-UseG1GC -XX:+UseParallelGC -XX:MaxInlineLevel=5 -XX:FreqInlineSize=100"),
    // Each new realm draws two keys, which at the usual size is most of what its creation costs.
    ("KC_SPI_KEYS__RSA_GENERATED__KEY_SIZE", "1024"),
    ("KC_SPI_KEYS__RSA_ENC_GENERATED__KEY_SIZE", "1024"),
    ("KC_SPI_PASSWORD_HASHING__ARGON2__ITERATIONS", "1"),
];

/// A running server.
pub struct Keycloak {
    /// A client with all rights.
    pub admin: Admin,
    /// Where its data is, in the database `keycloak`, unless that is in memory.
    pub postgres: Option<Postgres>,
    process: Mutex<Process>,
    _scratch: Scratch,
}

impl Keycloak {
    /// The name of both the administrator's client and the administrator's user in the master realm.
    pub const ACCOUNT: &str = "fairlead";

    /// Starts it.
    pub fn start() -> Result<Self> {
        Self::trusting(None)
    }

    /// Starts it for tests, whose time goes by its use of the processors and not by its pauses.
    pub fn thrifty() -> Result<Self> {
        Self::launch(None, install::keycloak_database(), THRIFTY)
    }

    /// Starts it, and has it trust this authority's PEM certificate when it calls others.
    pub fn trusting(authority: Option<&str>) -> Result<Self> {
        Self::launch(authority, install::keycloak_database(), USUAL)
    }

    /// Starts it on a PostgreSQL of its own.
    pub fn on_postgres() -> Result<Self> {
        Self::launch(None, "postgres", USUAL)
    }

    /// Kills it, runs `meanwhile`, and starts it again at the same address.
    pub fn restart(&self, meanwhile: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut process = self.process.lock();
        process.stop("KILL")?;
        self.admin.token.lock().take();
        meanwhile()?;
        process.revive()?;
        process.await_ready(|| self.admin.token().map(drop))
    }

    fn launch(authority: Option<&str>, database: &str, tuning: &[(&str, &str)]) -> Result<Self> {
        let (scratch, port, secret) = (Scratch::new()?, free_port()?, random_word());
        let mut command = install::keycloak(database)?;
        let postgres = (database == "postgres").then(Postgres::start).transpose()?;
        if let Some(postgres) = &postgres {
            postgres.execute("CREATE DATABASE keycloak")?;
            let url = url::Url::parse(&postgres.url)?;
            command.env("KC_DB_URL", format!("jdbc:postgresql://127.0.0.1:{}/keycloak", url.port().unwrap_or(0)));
            command.envs([("KC_DB_USERNAME", url.username()), ("KC_DB_PASSWORD", url.password().unwrap_or(""))]);
        }
        command.args(["start", "--optimized", "--cache=local", "--http-enabled=true", "--hostname-strict=false"]);
        command.args(["--http-host=127.0.0.1", &format!("--http-port={port}")]);
        if let Some(pem) = authority {
            command.arg(format!("--truststore-paths={}", scratch.write("authority.pem", pem)?));
        }
        for (name, value) in [
            ("CLIENT_ID", Self::ACCOUNT),
            ("CLIENT_SECRET", &secret),
            ("USERNAME", Self::ACCOUNT),
            ("PASSWORD", &secret),
        ] {
            command.env(format!("KC_BOOTSTRAP_ADMIN_{name}"), value);
        }
        // 26.4 takes no Kubernetes token unless it believes that it runs in a pod. It never calls this address.
        command.envs([("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT_HTTPS", "1")]);
        command.envs(tuning.iter().copied());
        let mut process = Process::spawn(&mut command, scratch.path().join("keycloak.log"))?;

        let http = Client::builder().timeout(PATIENCE).build()?;
        let admin = Admin { url: format!("http://127.0.0.1:{port}"), secret, http, token: Mutex::new(None) };
        process.await_ready(|| admin.token().map(drop))?;
        Ok(Self { admin, postgres, process: process.into(), _scratch: scratch })
    }
}

/// Calls the Admin API. Paths are below `/admin/realms`.
pub struct Admin {
    /// The server's address.
    pub url: String,
    /// The secret of the administrator's client, and the password of the administrator's user.
    pub secret: String,
    http: Client,
    token: Mutex<Option<(Instant, String)>>,
}

impl Admin {
    /// An administrator's access token.
    pub fn token(&self) -> Result<String> {
        let mut kept = self.token.lock();
        if let Some((_, token)) = kept.as_ref().filter(|kept| kept.0.elapsed() < Duration::from_secs(20)) {
            return Ok(token.clone());
        }
        let endpoint = format!("{}/realms/master/protocol/openid-connect/token", self.url);
        Ok(kept.insert((Instant::now(), self.log_in(&endpoint, Keycloak::ACCOUNT, &self.secret)?)).1.clone())
    }

    /// The access token that a client gets for its secret.
    pub fn log_in(&self, endpoint: &str, client_id: &str, secret: &str) -> Result<String> {
        let form = [("grant_type", "client_credentials"), ("client_id", client_id), ("client_secret", secret)];
        let reply: Value = self.execute(self.http.post(endpoint).form(&form))?.json()?;
        reply["access_token"].as_str().map(String::from).with_context(|| format!("{client_id} cannot log in: {reply}"))
    }

    /// Makes a call. Gives nothing for a 404, and null for a reply without a body.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Result<Option<Value>> {
        let request = self.http.request(method.parse::<Method>()?, format!("{}/admin/realms{path}", self.url));
        let response =
            self.execute(if body.is_null() { request } else { request.json(body) }.bearer_auth(self.token()?))?;
        let (status, text) = (response.status(), response.text()?);
        ensure!(status.is_success() || status == StatusCode::NOT_FOUND, "{method} {path}: {status} {text}");
        Ok(status.is_success().then(|| serde_json::from_str(&text).unwrap_or_default()))
    }

    fn execute(&self, request: RequestBuilder) -> Result<Response> {
        let request = request.build()?;
        loop {
            let attempt = DELETIONS.attempt(request.method().as_str(), request.url().path());
            let response = self.http.execute(request.try_clone().context("a request of bytes can be repeated")?)?;
            if !attempt.was_disturbed(response.status()) {
                return Ok(response);
            }
        }
    }

    /// Makes a call to something that must exist.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        self.call(method, path, body)?.with_context(|| format!("{method} {path}: not found"))
    }

    /// Reads something that must exist.
    pub fn get(&self, path: &str) -> Result<Value> {
        self.send("GET", path, &Value::Null)
    }

    /// Deletes the realms whose names are picked.
    pub fn delete_realms(&self, picks: impl Fn(&str) -> bool) -> Result<()> {
        let realms = self.get("?briefRepresentation=true")?;
        let names = realms.as_array().into_iter().flatten().filter_map(|realm| realm["realm"].as_str());
        names
            .filter(|name| picks(name))
            .try_for_each(|name| self.call("DELETE", &format!("/{name}"), &Value::Null).map(drop))
    }

    /// A client, if it and its realm exist.
    pub fn client(&self, realm: &str, client_id: &str) -> Result<Option<Value>> {
        let query = url::form_urlencoded::Serializer::new(String::new()).append_pair("clientId", client_id).finish();
        Ok(self
            .call("GET", &format!("/{realm}/clients?{query}"), &Value::Null)?
            .and_then(|found| found.get(0).cloned()))
    }

    /// Changes some fields of a client, as the admin console does.
    pub fn edit_client(&self, realm: &str, client_id: &str, fields: &Value) -> Result<()> {
        let mut client = self.client(realm, client_id)?.context("no such client")?;
        for (name, value) in fields.as_object().into_iter().flatten() {
            client[name] = value.clone();
        }
        self.send("PUT", &format!("/{realm}/clients/{}", client["id"].as_str().unwrap_or_default()), &client).map(drop)
    }
}
