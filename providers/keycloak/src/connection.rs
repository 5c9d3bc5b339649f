//! KeycloakConnection: where a server is, and how to log in to it.

use std::time::Duration;

use async_trait::async_trait;
use fairlead_core::{
    Connector, Destination, Error, Hint, InUse, Lookup, Mark, Object, ObjectType, Pace, Result, Strings,
    spec::{GlobalSecretRef, SecretName},
};
use reqwest::{Certificate, Identity, redirect::Policy};
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Deserialize;
use url::Url;

use crate::{
    api::{Admin, Credentials, Proof},
    feed,
    kinds::{Identifier, RealmName},
    names::CONNECTION,
};

const TOKEN_FILE: &str = "/var/run/secrets/fairlead/keycloak/token";

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The server's address, with its base path if it has one: https://sso.example.com/auth.
    #[schemars(length(max = 2048), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')",
        "message": "must be an http:// or https:// address with no user, password, query or fragment",
    }]))]
    url: String,
    /// How the operator logs in.
    auth: Auth,
    /// PEM certificates to trust besides the system's.
    ca_bundle_ref: Option<GlobalSecretRef>,
    /// A Secret with the keys tls.crt and tls.key, for a server that asks for a client certificate.
    client_certificate_ref: Option<SecretName>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.clientCredentials), has(self.password), has(self.serviceAccountToken)].exists_one(it, it)",
    "message": "set exactly one of clientCredentials, password and serviceAccountToken",
}]))]
struct Auth {
    /// The realm that the account is in. The default is master; an account elsewhere reaches its own realm only.
    realm: Option<RealmName>,
    /// Log in as a client's service account.
    client_credentials: Option<ClientCredentials>,
    /// Log in as a user.
    password: Option<Password>,
    /// Log in as a client's service account, with the operator's own Kubernetes token and no stored secret.
    service_account_token: Option<ServiceAccountToken>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ServiceAccountToken {
    /// The id of the client, whose authenticator is federated-jwt.
    client_id: Identifier,
    /// The file of a projected token whose only audience is the realm's issuer. The default is
    /// /var/run/secrets/fairlead/keycloak/token.
    path: Option<Identifier>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ClientCredentials {
    /// The client's id.
    client_id: Identifier,
    /// The client's secret.
    client_secret_ref: GlobalSecretRef,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Password {
    /// The user's name.
    username: Identifier,
    /// The user's password.
    password_ref: GlobalSecretRef,
    /// The public client to log in through. The default is admin-cli.
    client_id: Option<Identifier>,
}

pub struct Keycloak;

#[async_trait]
impl Connector for Keycloak {
    type Spec = Spec;
    type Api = Admin;

    const TYPE: ObjectType = CONNECTION;
    const DESCRIPTION: &str = "A Keycloak server, the account that manages it, and who may use that account.";
    const COLUMNS: &[(&str, &str)] = &[("URL", ".spec.url")];

    async fn connect(&self, _: &Object, spec: Spec, pace: Pace, lookup: &dyn Lookup) -> Result<Admin> {
        let url = Url::parse(&spec.url)
            .map_err(|error| Error::invalid(format!("spec.url is {:?}: {error}. Correct it.", spec.url)))?;
        let http = http_client(&spec, lookup).await?;
        let realm = spec.auth.realm.as_deref().unwrap_or("master");
        Ok(Admin::new(url, http, pace, realm, credentials(&spec.auth, lookup).await?))
    }

    async fn probe(&self, api: &Admin) -> Result<Strings> {
        api.probe().await.map(|()| Strings::new())
    }

    fn destination(&self, spec: &Spec) -> Destination {
        let borrows = spec.auth.service_account_token.as_ref().map(|_| "spec.auth.serviceAccountToken");
        Destination { address: spec.url.trim_end_matches('/').into(), borrows }
    }

    async fn marked(&self, api: &Admin) -> Result<Vec<(String, Mark)>> {
        crate::marked::all(api).await
    }

    const FEED_INTERVAL: Option<Duration> = Some(Duration::from_millis(1500));

    async fn changes(&self, api: &Admin, in_use: &InUse<'_>) -> Vec<Hint> {
        feed::hints(api, in_use).await
    }
}

async fn credentials(auth: &Auth, lookup: &dyn Lookup) -> Result<Credentials> {
    let (client_id, proof) = match (&auth.client_credentials, &auth.password, &auth.service_account_token) {
        (Some(client), None, None) => {
            let secret = client.client_secret_ref.read("spec.auth.clientCredentials.clientSecretRef", lookup).await?;
            (&*client.client_id, Proof::ClientSecret(secret.text))
        }
        (None, Some(user), None) => {
            let password = user.password_ref.read("spec.auth.password.passwordRef", lookup).await?.text;
            let proof = Proof::Password { username: user.username.0.clone(), password };
            (user.client_id.as_deref().unwrap_or("admin-cli"), proof)
        }
        (None, None, Some(token)) => {
            (&*token.client_id, Proof::TokenFile(token.path.as_deref().unwrap_or(TOKEN_FILE).into()))
        }
        _ => return Err(Error::invalid("spec.auth needs exactly one way to log in. Set one.")),
    };
    Ok(Credentials { client_id: client_id.into(), proof })
}

async fn http_client(spec: &Spec, lookup: &dyn Lookup) -> Result<reqwest::Client> {
    // A redirect could carry the credentials to another host.
    let mut builder = reqwest::Client::builder().redirect(Policy::none()).user_agent("fairlead");
    if let Some(reference) = &spec.ca_bundle_ref {
        let pem = reference.read("spec.caBundleRef", lookup).await?.text;
        let certificates = Certificate::from_pem_bundle(pem.expose_secret().as_bytes()).unwrap_or_default();
        if certificates.is_empty() {
            return Err(Error::invalid("spec.caBundleRef leads to no PEM certificate. Put the authority's there."));
        }
        builder = builder.tls_certs_merge(certificates);
    }
    if let Some(secret) = &spec.client_certificate_ref {
        let mut pem = String::new();
        for key in ["tls.crt", "tls.key"] {
            pem += secret.read("spec.clientCertificateRef", key, lookup).await?.text.expose_secret();
            pem += "\n";
        }
        builder = builder.identity(Identity::from_pem(pem.as_bytes()).map_err(|_| {
            Error::invalid("spec.clientCertificateRef leads to no PEM certificate and key. Put them there.")
        })?);
    }
    builder.build().map_err(|error| {
        let cause = fairlead_core::root_cause(&error);
        Error::invalid(format!("TLS cannot be set up: {cause}. Check spec.caBundleRef and spec.clientCertificateRef."))
    })
}
