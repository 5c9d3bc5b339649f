//! A small client of the API server that works on plain JSON, and shares no code with the operator.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use reqwest::{Certificate, Method, StatusCode, blocking::Client, header::CONTENT_TYPE};
use serde_json::{Value, json};

use crate::{PATIENCE, within};

/// Names an object or, without a name, all those of a kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Handle {
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace, or nothing.
    pub namespace: String,
    /// Its name, or nothing.
    pub name: String,
}

impl Handle {
    /// A handle for one of the kinds that the lab uses.
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        let api_version = match kind {
            _ if kind.starts_with("Keycloak") => "keycloak.fairlead.dev/v1alpha1",
            _ if ["AWS", "FSX", "IAM"].iter().any(|start| kind.starts_with(start)) => "aws.fairlead.dev/v1alpha1",
            "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
            "Blueprint" | "HookProvider" => "fairlead.dev/v1alpha1",
            "ClusterRole" | "ClusterRoleBinding" => "rbac.authorization.k8s.io/v1",
            "Lease" => "coordination.k8s.io/v1",
            "ControllerRevision" | "Deployment" | "StatefulSet" => "apps/v1",
            // The kinds that tests define end in the name of their namespace.
            _ if kind.ends_with(char::is_numeric) => "example.com/v1",
            _ => "v1",
        };
        Self { api_version: api_version.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    /// The handle of the object that a manifest describes.
    pub fn of(manifest: &Value) -> Self {
        let text = |pointer| manifest.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (namespace, name) = (text("/metadata/namespace"), text("/metadata/name"));
        Self { api_version: text("/apiVersion"), kind: text("/kind"), namespace, name }
    }

    /// A manifest for this object, with these fields.
    pub fn manifest(&self, mut fields: Value) -> Value {
        (fields["apiVersion"], fields["kind"]) = (json!(self.api_version), json!(self.kind));
        fields["metadata"]["name"] = json!(self.name);
        if !self.namespace.is_empty() {
            fields["metadata"]["namespace"] = json!(self.namespace);
        }
        fields
    }

    /// Its path in the API.
    pub fn path(&self) -> String {
        let root = if self.api_version == "v1" { "api" } else { "apis" };
        let scope = if self.namespace.is_empty() { String::new() } else { format!("/namespaces/{}", self.namespace) };
        let plural = format!("{}s", self.kind.to_lowercase())
            .replace("sss", "sses")
            .replace("xys", "xies")
            .replace("cys", "cies");
        let path = format!("/{root}/{}{scope}/{plural}/{}", self.api_version, self.name);
        path.trim_end_matches('/').into()
    }
}

/// An administrator's client.
#[derive(Clone)]
pub struct Kube {
    /// The API server's address.
    pub url: String,
    /// The bearer token.
    pub token: String,
    /// The certificate to trust, in PEM.
    pub authority: String,
    http: Client,
    applied: Option<Arc<Mutex<Vec<Value>>>>,
}

impl Kube {
    pub(crate) fn new(url: String, token: String, authority: String) -> Result<Self> {
        let http = Client::builder().tls_certs_only([Certificate::from_pem(authority.as_bytes())?]).timeout(PATIENCE);
        Ok(Self { url, token, authority, http: http.build()?, applied: None })
    }

    /// The same client, but it keeps what it applies and does not delete, as Git would.
    #[must_use]
    pub fn with_repository(&self) -> Self {
        Self { applied: Some(Arc::default()), ..self.clone() }
    }

    /// Those manifests, in the order in which they first came.
    pub fn repository(&self) -> Vec<Value> {
        self.applied.as_ref().map(|applied| applied.lock().clone()).unwrap_or_default()
    }

    fn commit(&self, handle: &Handle, manifest: Option<&Value>) {
        let Some(mut applied) = self.applied.as_ref().map(|applied| applied.lock()) else { return };
        let found = applied.iter().position(|it| Handle::of(it) == *handle);
        let range = found.map_or(applied.len()..applied.len(), |index| index..index + 1);
        applied.splice(range, manifest.cloned());
    }

    pub(crate) fn check_ready(&self) -> Result<()> {
        self.http.get(format!("{}/readyz", self.url)).bearer_auth(&self.token).send()?.error_for_status()?;
        self.get(&Handle::new("Namespace", "", "default")).map(drop)
    }

    /// Applies a manifest server-side, so that what an earlier one had and this one lacks is removed.
    pub fn apply(&self, manifest: &Value) -> Result<Handle> {
        let handle = Handle::of(manifest);
        let path = handle.path() + "?fieldManager=lab&force=true&fieldValidation=Strict";
        self.send(Method::PATCH, &path, "application/apply-patch+yaml", manifest)?
            .context("no such namespace or kind")?;
        self.commit(&handle, Some(manifest));
        Ok(handle)
    }

    /// Creates an object, as a restore from a backup does.
    pub fn create(&self, object: &Value) -> Result<()> {
        let collection = Handle { name: String::new(), ..Handle::of(object) };
        self.send(Method::POST, &collection.path(), "application/json", object)?.context("no such kind").map(drop)
    }

    /// Applies each document of a YAML file.
    pub fn apply_yaml(&self, text: &str) -> Result<Vec<Handle>> {
        serde_saphyr::from_multiple::<Value>(text)?.iter().map(|manifest| self.apply(manifest)).collect()
    }

    /// A token of a ServiceAccount, which lasts a week.
    pub fn token_of(&self, account: &Handle) -> Result<String> {
        let path = account.path() + "/token";
        let reply =
            self.send(Method::POST, &path, "application/json", &json!({"spec": {"expirationSeconds": 604_800}}))?;
        Ok(reply.unwrap_or_default()["status"]["token"].as_str().context("no such ServiceAccount")?.into())
    }

    /// Creates or replaces a Secret.
    pub fn put_secret(&self, namespace: &str, name: &str, data: &[(&str, &str)]) -> Result<Handle> {
        let data: BTreeMap<_, _> = data.iter().map(|(key, text)| (key, BASE64_STANDARD.encode(text))).collect();
        self.apply(&Handle::new("Secret", namespace, name).manifest(json!({"data": data})))
    }

    /// The data of a Secret that must exist.
    pub fn secret(&self, namespace: &str, name: &str) -> Result<BTreeMap<String, String>> {
        let secret = self.get(&Handle::new("Secret", namespace, name))?;
        let data: BTreeMap<String, String> = serde_json::from_value(secret["data"].clone())?;
        data.into_iter().map(|(key, text)| Ok((key, String::from_utf8(BASE64_STANDARD.decode(text)?)?))).collect()
    }

    /// An object, if it exists.
    pub fn find(&self, handle: &Handle) -> Result<Option<Value>> {
        self.send(Method::GET, &handle.path(), "application/json", &Value::Null)
    }

    /// An object that must exist.
    pub fn get(&self, handle: &Handle) -> Result<Value> {
        self.find(handle)?.with_context(|| format!("{} does not exist", handle.path()))
    }

    /// The objects of a kind, in one namespace or in all.
    pub fn list(&self, kind: &str, namespace: &str) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.get(&Handle::new(kind, namespace, ""))?["items"].take())?)
    }

    /// Applies a merge patch, to the status if that is all it holds.
    pub fn patch(&self, handle: &Handle, patch: &Value) -> Result<()> {
        let subresource = if patch.get("status").is_some() { "/status" } else { "" };
        self.send(Method::PATCH, &(handle.path() + subresource), "application/merge-patch+json", patch).map(drop)
    }

    /// Asks for a deletion, and does not wait for it.
    pub fn delete(&self, handle: &Handle) -> Result<()> {
        self.commit(handle, None);
        self.discard(handle)
    }

    /// The same, but behind the repository's back.
    pub fn discard(&self, handle: &Handle) -> Result<()> {
        self.send(Method::DELETE, &handle.path(), "application/json", &Value::Null).map(drop)
    }

    /// Waits until a condition is true, for the present generation where the object tells, and gives the object.
    pub fn await_condition(&self, handle: &Handle, kind: &str) -> Result<Value> {
        within(PATIENCE, || {
            let object = self.get(handle)?;
            let status = &object["status"];
            let current = status.get("observedGeneration").is_none_or(|seen| *seen == object["metadata"]["generation"]);
            let mut conditions = status["conditions"].as_array().into_iter().flatten();
            let holds = conditions.any(|condition| condition["type"] == kind && condition["status"] == "True");
            ensure!(current && holds, "{} is not {kind}: {status}", handle.path());
            Ok(object)
        })
    }

    fn send(&self, method: Method, path: &str, media: &str, body: &Value) -> Result<Option<Value>> {
        let request = self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token);
        let request = if body.is_null() { request } else { request.header(CONTENT_TYPE, media).body(body.to_string()) };
        let response = request.send()?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            status if status.is_success() => Ok(Some(response.json()?)),
            status => bail!("{status}: {}", response.json::<Value>()?["message"].as_str().unwrap_or_default()),
        }
    }
}
