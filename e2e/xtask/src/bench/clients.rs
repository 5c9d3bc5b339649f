//! Clients from cold, by the operator and by the bare calls, in turns on the same servers.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use fairlead_lab::{Handle, install::with_progress};
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::{Certificate, Client, Method};
use serde_json::{Value, json};

use super::{NAMESPACE, Options, print_table};
use crate::stage::Stage;

const AT_A_TIME: usize = 8;
pub const CLIENT_IS_READY: &str = "The client is as declared";

pub fn run(stage: &Stage, options: &Options) -> Result<()> {
    let bench = Bench::new(stage, options.clients)?;
    let (floor, ours) = (|| bench.trial(|| bench.bare_calls()), || bench.trial(|| bench.operator(CLIENT_IS_READY)));
    compare(&format!("{} clients", options.clients), options, floor, ours)
}

/// Has the bare calls and the operator take turns, and prints how they did.
pub fn compare(
    what: &str,
    options: &Options,
    floor: impl Fn() -> Result<f64>,
    operator: impl Fn() -> Result<[f64; 3]>,
) -> Result<()> {
    let mut samples = Vec::new();
    for round in 1..=u32::from(options.runs) + 2 {
        let sample = with_progress(&format!("Round {round} of {}", u32::from(options.runs) + 2), || {
            let (floor, [time, memory, cpu]) = (floor()?, operator()?);
            Ok([floor, time, time / floor, memory, cpu])
        })?;
        samples.extend((round > 2).then_some(sample));
    }

    let rows =
        ["the bare calls, s", "Fairlead, s", "Fairlead, times the bare calls", "peak memory, MiB", "own CPU time, s"];
    let column = |(index, row)| (row, samples.iter().map(|sample| sample[index]).collect());
    print_table(&format!("{what} from cold; {} runs", options.runs), rows.into_iter().enumerate().map(column));
    Ok(())
}

pub struct Bench<'a> {
    stage: &'a Stage,
    names: Vec<String>,
    realm: Handle,
    http: Client,
    runtime: tokio::runtime::Runtime,
}

impl<'a> Bench<'a> {
    pub fn new(stage: &'a Stage, clients: usize) -> Result<Self> {
        let kube = &stage.plane.kube;
        Ok(Self {
            http: Client::builder().tls_certs_only([Certificate::from_pem(kube.authority.as_bytes())?]).build()?,
            names: (0..clients).map(|index| format!("app-{index}")).collect(),
            realm: Handle::new("KeycloakRealm", NAMESPACE, NAMESPACE),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            stage,
        })
    }

    /// Runs `contender` with a new realm and new resources, checks its work, and clears up.
    pub fn trial<T>(&self, contender: impl FnOnce() -> Result<T>) -> Result<T> {
        let (kube, admin) = (&self.stage.plane.kube, &self.stage.keycloak.admin);
        let operator = self.stage.operator()?;
        kube.await_condition(&kube.apply(&self.realm.manifest(json!({})))?, "Ready")?;
        drop(operator);
        self.each(async |name| {
            let spec = json!({"realmRef": {"name": NAMESPACE}, "serviceAccountsEnabled": true, "redirectUris": redirects(name)});
            self.kube(Method::POST, &client("").path(), &client(name).manifest(json!({"spec": spec}))).await
        })?;

        let result = contender()?;

        for resource in kube.list("KeycloakClient", NAMESPACE)? {
            ensure!(resource["status"]["conditions"][0]["status"] == "True", "not Ready: {resource}");
        }
        for name in &self.names {
            let secret = kube.secret(NAMESPACE, &format!("{name}-oidc"))?;
            let value = |key: &str| secret.get(key).context("the Secret lacks a key");
            admin.log_in(value("tokenEndpoint")?, value("clientId")?, value("clientSecret")?)?;
        }
        let release = json!({"metadata": {"finalizers": null}});
        self.each(async |name| {
            self.kube(Method::DELETE, &Handle::new("Secret", NAMESPACE, &format!("{name}-oidc")).path(), &json!({}))
                .await?;
            self.kube(Method::PATCH, &client(name).path(), &release).await?;
            self.kube(Method::DELETE, &client(name).path(), &json!({})).await
        })?;
        kube.patch(&self.realm, &release)?;
        kube.delete(&self.realm)?;
        admin.send("DELETE", &format!("/{NAMESPACE}"), &Value::Null)?;
        Ok(result)
    }

    /// Seconds from the operator's start until it has logged `sign` of every resource, its peak MiB, and its CPU seconds.
    pub fn operator(&self, sign: &str) -> Result<[f64; 3]> {
        let began = Instant::now();
        let operator = self.stage.operator()?;
        // Its log says when each status has been written. Asking the API server would slow both down.
        operator.await_lines(sign, self.names.len())?;
        Ok([began.elapsed().as_secs_f64(), operator.peak_memory()?, operator.cpu_time()?.as_secs_f64()])
    }

    /// Seconds for what any operator must do for each client: finalizer, look-up, POST, Secret, status.
    fn bare_calls(&self) -> Result<f64> {
        let admin = &self.stage.keycloak.admin;
        let endpoints = self.stage.plane.kube.get(&self.realm)?["status"]["outputs"].take();
        let (clients, began) = (format!("{}/admin/realms/{NAMESPACE}/clients", admin.url), Instant::now());
        let token = std::cell::RefCell::new((began, admin.token()?));
        self.each(async |name| {
            if token.borrow().0.elapsed() > Duration::from_secs(20) {
                let renewed =
                    std::thread::scope(|scope| scope.spawn(|| admin.token()).join()).ok().context("no token")??;
                token.replace((Instant::now(), renewed));
            }
            let (token, secret) = (token.borrow().1.clone(), format!("{name:x<64}"));
            self.kube(Method::PATCH, &client(name).path(), &json!({"metadata": {"finalizers": ["example.com/floor"]}}))
                .await?;
            self.http
                .get(&clients)
                .query(&[("clientId", name)])
                .bearer_auth(&token)
                .send()
                .await?
                .error_for_status()?
                .bytes()
                .await?;
            let body = json!({
                "clientId": name, "secret": secret, "protocol": "openid-connect", "publicClient": false,
                "serviceAccountsEnabled": true, "redirectUris": redirects(name),
            });
            self.http.post(&clients).bearer_auth(&token).json(&body).send().await?.error_for_status()?;

            let mut values = endpoints.clone();
            (values["clientId"], values["clientSecret"]) = (name.into(), secret.into());
            let encode =
                |(key, value): (&String, &Value)| (key.clone(), BASE64_STANDARD.encode(value.as_str().unwrap_or("")));
            let data: Value = values.as_object().into_iter().flatten().map(encode).collect();
            let manifest = Handle::new("Secret", NAMESPACE, &format!("{name}-oidc")).manifest(json!({"data": data}));
            self.kube(Method::POST, &Handle::new("Secret", NAMESPACE, "").path(), &manifest).await?;
            let ready = json!({
                "type": "Ready", "status": "True", "reason": "Synced", "message": "", "observedGeneration": 1,
                "lastTransitionTime": "2000-01-01T00:00:00Z",
            });
            let status = json!({"status": {"observedGeneration": 1, "conditions": [ready]}});
            self.kube(Method::PATCH, &(client(name).path() + "/status"), &status).await
        })?;
        Ok(began.elapsed().as_secs_f64())
    }

    #[expect(clippy::needless_pass_by_value, reason = "callers write their closure in place")]
    pub fn each(&self, work: impl AsyncFn(&str) -> Result<()>) -> Result<()> {
        self.runtime
            .block_on(stream::iter(&self.names).map(|name| work(name)).buffer_unordered(AT_A_TIME).try_collect())
    }

    async fn kube(&self, method: Method, path: &str, body: &Value) -> Result<()> {
        self.call(method, path, body).await.map(drop)
    }

    /// A path with a field manager makes a patch a server-side apply.
    pub async fn call(&self, method: Method, path: &str, body: &Value) -> Result<String> {
        let kube = &self.stage.plane.kube;
        let media = match method {
            Method::PATCH if path.contains("fieldManager") => "application/apply-patch+yaml",
            Method::PATCH => "application/merge-patch+json",
            _ => "application/json",
        };
        let request = self.http.request(method, format!("{}{path}", kube.url)).bearer_auth(&kube.token);
        Ok(request
            .header("content-type", media)
            .body(body.to_string())
            .send()
            .await?
            .error_for_status()?
            .text()
            .await?)
    }
}

fn client(name: &str) -> Handle {
    Handle::new("KeycloakClient", NAMESPACE, name)
}

fn redirects(name: &str) -> Value {
    json!([format!("https://{name}.example.com/callback")])
}
