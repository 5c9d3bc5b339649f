//! One token per connection, reused until it is nearly due.

use std::{
    pin::Pin,
    sync::Arc,
    time::{Duration, Instant},
};

use fairlead_core::{Error, Result};
use oauth2::{
    AsyncHttpClient, AuthType, ClientId, ClientSecret, HttpRequest, HttpResponse, RefreshToken, RequestTokenError,
    ResourceOwnerPassword, ResourceOwnerUsername, TokenResponse, TokenUrl,
    basic::{BasicClient, BasicTokenResponse},
};
use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use url::form_urlencoded;

use super::{Path, Transport};

/// A 403 renews a token only this often, so that missing rights do not cause a login per call.
const PATIENCE_WITH_403: Duration = Duration::from_secs(5);

pub struct Credentials {
    pub client_id: String,
    pub proof: Proof,
}

pub enum Proof {
    ClientSecret(SecretString),
    Password {
        username: String,
        password: SecretString,
    },
    /// A file with the token of a Kubernetes ServiceAccount, which the kubelet renews.
    TokenFile(String),
}

pub struct Login {
    realm: String,
    credentials: Credentials,
    /// Held while a token is fetched, so that all callers wait for the one login.
    session: Mutex<Option<Session>>,
}

struct Session {
    access: Arc<SecretString>,
    /// Keeps a user's logins within one session on the server.
    refresh: Option<RefreshToken>,
    due: Instant,
    /// From when a 403 may mean that the token predates the account's rights.
    doubted_from: Instant,
}

impl Login {
    pub fn new(realm: &str, credentials: Credentials) -> Self {
        Self { realm: realm.into(), credentials, session: Mutex::new(None) }
    }

    pub fn realm(&self) -> &str {
        &self.realm
    }

    pub fn client_id(&self) -> &str {
        &self.credentials.client_id
    }

    pub(super) async fn token(&self, transport: &Transport) -> Result<Arc<SecretString>> {
        let mut session = self.session.lock().await;
        let now = Instant::now();
        if let Some(session) = session.as_ref().filter(|session| now < session.due) {
            return Ok(session.access.clone());
        }
        let granted = self.request(transport, session.as_ref().and_then(|session| session.refresh.as_ref())).await?;
        let lifetime = granted.expires_in().unwrap_or(Duration::from_mins(1)).min(Duration::from_hours(1));
        let access = Arc::new(SecretString::from(granted.access_token().secret().as_str()));
        *session = Some(Session {
            access: access.clone(),
            refresh: granted.refresh_token().cloned(),
            due: now + lifetime.mul_f64(0.8),
            doubted_from: session.as_ref().map_or(now, |earlier| earlier.doubted_from),
        });
        Ok(access)
    }

    /// Has the next call log in again, for roles that the present token may lack.
    pub async fn expire(&self) {
        if let Some(session) = self.session.lock().await.as_mut() {
            session.due = Instant::now();
        }
    }

    /// Whether a call that got `status` with `token` deserves one more try with a newer token.
    pub async fn discard_if_outdated(&self, token: &Arc<SecretString>, status: StatusCode) -> bool {
        if !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return false;
        }
        let mut session = self.session.lock().await;
        let Some(session) = session.as_mut().filter(|session| Arc::ptr_eq(&session.access, token)) else { return true };
        let now = Instant::now();
        let outdated = status == StatusCode::UNAUTHORIZED || now >= session.doubted_from;
        if outdated {
            (session.due, session.doubted_from) = (now, now + PATIENCE_WITH_403);
        }
        outdated
    }

    async fn request(&self, transport: &Transport, refresh: Option<&RefreshToken>) -> Result<BasicTokenResponse> {
        let Credentials { client_id, proof } = &self.credentials;
        // Asked for at the Admin API's own address, or the token's issuer may not be the one that it expects.
        let path = Path::new(&["realms", &self.realm, "protocol", "openid-connect", "token"]);
        let client = BasicClient::new(ClientId::new(client_id.clone()))
            .set_auth_type(AuthType::RequestBody)
            .set_token_uri(TokenUrl::from_url(path.under(&transport.base)?));
        let http = Endpoint { login: self, transport, path };

        let granted = match proof {
            Proof::Password { username, password } => {
                if let Some(refresh) = refresh {
                    match client.exchange_refresh_token(refresh).request_async(&http).await {
                        Err(RequestTokenError::Request(Error { class: fairlead_core::Class::Failed, .. })) => {}
                        renewed => return renewed.map_err(unwrap_error),
                    }
                }
                let username = ResourceOwnerUsername::new(username.clone());
                let password = ResourceOwnerPassword::new(password.expose_secret().into());
                client.exchange_password(&username, &password).request_async(&http).await
            }
            Proof::ClientSecret(secret) => {
                let client = client.set_client_secret(ClientSecret::new(secret.expose_secret().into()));
                client.exchange_client_credentials().request_async(&http).await
            }
            Proof::TokenFile(file) => {
                let token = std::fs::read_to_string(file).map_err(|error| {
                    Error::failed(format!(
                        "spec.auth.serviceAccountToken.path is {file:?}: {error}. Project a token there."
                    ))
                })?;
                let request = client.exchange_client_credentials().add_extra_param("client_assertion", token.trim());
                request.add_extra_param("client_assertion_type", JWT_BEARER).request_async(&http).await
            }
        };
        granted.map_err(unwrap_error)
    }

    async fn exchange(&self, transport: &Transport, path: &Path, request: HttpRequest) -> Result<HttpResponse> {
        let (head, mut body) = request.into_parts();
        if let Proof::TokenFile(_) = self.credentials.proof {
            // The token names the client. Older servers refuse a client_id that is not its subject.
            let pairs = form_urlencoded::parse(&body).filter(|(name, _)| name != "client_id");
            body = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish().into();
        }
        let reply = transport.send(transport.request(Method::POST, path)?.headers(head.headers).body(body)).await?;
        let Credentials { client_id, proof } = &self.credentials;
        let realm = &self.realm;
        Err(match (reply.status.as_u16(), reply.complaint()) {
            (200, _) => return Ok(HttpResponse::new(reply.body)),
            (404, Some(complaint)) if complaint == "Realm does not exist" => {
                Error::failed(format!("spec.auth.realm is {realm:?}, but Keycloak has no such realm. Correct it."))
            }
            // The token endpoint's own errors never read like this.
            (400..500, Some(complaint)) if complaint.starts_with("HTTP ") => Error::unavailable(NOT_KEYCLOAK),
            (404, _) => Error::unavailable(NOT_KEYCLOAK),
            (400 | 401 | 403, Some(complaint)) => {
                let client = format!("client {client_id:?}");
                let (account, fields) = match proof {
                    Proof::Password { username, .. } => {
                        (format!("user {username:?}"), "password.username and passwordRef")
                    }
                    Proof::ClientSecret(_) => (client, "clientCredentials.clientId and clientSecretRef"),
                    Proof::TokenFile(_) => (
                        client,
                        "serviceAccountToken, that the token's audience is the realm's issuer, and that Keycloak can \
                         fetch the cluster's keys",
                    ),
                };
                Error::failed(format!(
                    "Keycloak refuses the login of the {account} in the realm {realm:?}: {complaint}. Check \
                     spec.auth.{fields}."
                ))
            }
            _ => reply.error_of_the_server(),
        })
    }
}

/// Lends oauth2 our own HTTP client, with its trust and its rate limit.
struct Endpoint<'a> {
    login: &'a Login,
    transport: &'a Transport,
    path: Path,
}

impl<'c> AsyncHttpClient<'c> for Endpoint<'_> {
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.login.exchange(self.transport, &self.path, request))
    }
}

const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const NOT_KEYCLOAK: &str = "There is no Keycloak token endpoint below spec.url. Give the server's address, with any \
                            base path such as /auth and nothing after that.";

fn unwrap_error<T: oauth2::ErrorResponse>(error: RequestTokenError<Error, T>) -> Error {
    match error {
        RequestTokenError::Request(error) => error,
        _ => Error::unavailable(NOT_KEYCLOAK),
    }
}
