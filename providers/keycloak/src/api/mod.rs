//! The Admin API client.

mod catalogue;
mod events;
mod reply;
pub mod search;
mod token;

use std::time::Duration;

use fairlead_core::{Class, Error, Pace, Result};
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use self::{catalogue::Catalogue, reply::Reply, token::Login};
pub use self::{
    catalogue::Choice,
    events::{Event, Feeds},
    token::{Credentials, Proof},
};

const READ_DEADLINE: Duration = Duration::from_secs(15);
pub const PAGE_SIZE: usize = 200;
/// Deleting a realm with many sessions takes long.
const WRITE_DEADLINE: Duration = Duration::from_mins(1);

/// A path below the server's base address. Each segment stays one segment, whatever it holds.
#[derive(Clone)]
pub struct Path {
    segments: Vec<String>,
    query: Vec<(&'static str, String)>,
}

impl Path {
    pub fn new(segments: &[&str]) -> Self {
        Self { segments: Vec::new(), query: Vec::new() }.join(segments)
    }

    /// A realm in the Admin API.
    pub fn realm(name: &str) -> Self {
        Self::new(&["admin", "realms", name])
    }

    pub fn join(&self, segments: &[&str]) -> Self {
        let mut path = self.clone();
        path.segments.extend(segments.iter().map(ToString::to_string));
        path
    }

    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.query.push((name, value.into()));
        self
    }

    /// One page of this listing.
    pub fn page(&self, first: usize) -> Self {
        self.clone().with("first", first.to_string()).with("max", PAGE_SIZE.to_string())
    }

    /// Refuses a name that no escaping keeps from being read as a step through the path.
    pub fn check(name: &str) -> Result<()> {
        if matches!(name, "" | "." | "..") {
            return Err(Error::invalid(format!("Keycloak cannot address anything named {name:?}. Rename it.")));
        }
        Ok(())
    }

    fn under(&self, base: &Url) -> Result<Url> {
        self.segments.iter().try_for_each(|segment| Self::check(segment))?;
        let mut url = base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(&self.segments);
        }
        // Keycloak refuses a bare semicolon in a path.
        url.set_path(&url.path().replace(';', "%3B"));
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        Ok(url)
    }
}

/// Calls one server, under its rate limit.
struct Transport {
    base: Url,
    http: reqwest::Client,
    pace: Pace,
}

impl Transport {
    fn request(&self, method: Method, path: &Path) -> Result<RequestBuilder> {
        Ok(self.http.request(method, path.under(&self.base)?))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Reply> {
        let _call = self.pace.wait().await;
        Reply::receive(request).await
    }
}

/// A logged-in client of one server.
pub struct Admin {
    transport: Transport,
    login: Login,
    catalogue: Catalogue,
    pub feeds: Feeds,
}

impl Admin {
    pub fn new(base: Url, http: reqwest::Client, pace: Pace, realm: &str, credentials: Credentials) -> Self {
        let login = Login::new(realm, credentials);
        Self {
            transport: Transport { base, http, pace },
            login,
            catalogue: Catalogue::default(),
            feeds: Feeds::default(),
        }
    }

    /// Checks that the account can log in, and that the Admin API answers it.
    pub async fn probe(&self) -> Result<()> {
        let (path, token) = (Path::realm(self.login.realm()), self.login.token(&self.transport).await?);
        let request = self.transport.request(Method::GET, &path)?.bearer_auth(token.expose_secret());
        let reply = self.transport.send(request).await?;
        match reply.status {
            // An account needs no rights in the realm that it lives in.
            StatusCode::FORBIDDEN if reply.complaint().is_some() => Ok(()),
            StatusCode::UNAUTHORIZED => self.get::<Value>(&path).await.map(drop),
            _ => reply.json::<Value>().map(drop).map_err(|_| reply.error_of_the_server()),
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &Path) -> Result<T> {
        self.call(Method::GET, path, None).await?.json()
    }

    /// Gives nothing only if Keycloak itself says that the object, or its realm, does not exist.
    pub async fn find<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>> {
        let reply = self.call(Method::GET, path, None).await?;
        if reply.says_absent() { Ok(None) } else { reply.json().map(Some) }
    }

    /// Every page of a listing, as far as `keep` wants it. Gives nothing if what it is a listing of does not exist.
    pub async fn all(&self, path: &Path, keep: impl Fn(&Value) -> bool) -> Result<Option<Vec<Value>>> {
        let mut kept = Vec::new();
        for first in (0..).step_by(PAGE_SIZE) {
            let Some(page) = self.find::<Vec<Value>>(&path.page(first)).await? else { return Ok(None) };
            let is_last = is_last_page(page.len());
            kept.extend(page.into_iter().filter(&keep));
            if is_last {
                break;
            }
        }
        Ok(Some(kept))
    }

    /// A realm, if it exists. An account that may not view it gets a few fields, which must not pass for an unmarked one.
    pub async fn find_realm(&self, path: &Path) -> Result<Option<Value>> {
        let realm: Option<Value> = self.find(path).await?;
        if realm.as_ref().is_some_and(|realm| realm.get("accessTokenLifespan").is_none()) {
            self.login.expire().await;
            return Err(Error::failed(
                "Keycloak shows only the realm's name. Give the connection's account manage-realm for it.",
            ));
        }
        Ok(realm)
    }

    /// Keycloak's export of a realm, which has no users or clients, and masks secrets. It changes nothing.
    pub async fn export(&self, realm: &Path) -> Result<Value> {
        let path = realm.join(&["partial-export"]).with("exportGroupsAndRoles", "true");
        self.call(Method::POST, &path, None).await?.json()
    }

    /// Whether this is the client that the connection logs in through.
    pub fn is_own_client(&self, realm: &str, client_id: &str) -> bool {
        self.login.realm() == realm && self.login.client_id().eq_ignore_ascii_case(client_id)
    }

    pub async fn put(&self, path: &Path, body: &Value) -> Result<()> {
        self.write(Method::PUT, path, Some(body)).await.map(drop)
    }

    /// Gives the id of what was made, where Keycloak tells it.
    pub async fn post(&self, path: &Path, body: &Value) -> Result<Option<String>> {
        self.write(Method::POST, path, Some(body)).await
    }

    pub async fn delete(&self, path: &Path) -> Result<()> {
        self.write(Method::DELETE, path, None).await.map(drop)
    }

    /// Gives the last segment of the reply's Location, if it has one. Deleting what is gone succeeds.
    pub async fn write(&self, method: Method, path: &Path, body: Option<&Value>) -> Result<Option<String>> {
        // Its event may be read before its reply is.
        self.feeds.expect(path);
        let reply = self.call(method.clone(), path, body).await;
        if !reply.as_ref().is_ok_and(|reply| reply.status.is_success()) {
            self.feeds.withdraw(path);
        }
        let reply = reply?;
        if method == Method::DELETE && reply.says_absent() {
            return Ok(None);
        }
        if method == Method::POST && path.segments == ["admin", "realms"] {
            // Creating a realm earns roles.
            self.login.expire().await;
        }
        reply.written()
    }

    /// A realm's discovery document, unless the realm shows it over HTTPS only and this is not.
    pub async fn discover(&self, realm: &str) -> Result<Option<Value>> {
        let path = Path::new(&["realms", realm, ".well-known", "openid-configuration"]);
        let reply = within(READ_DEADLINE, self.transport.send(self.transport.request(Method::GET, &path)?)).await?;
        if reply.complaint().is_some_and(|it| it == "HTTPS required") { Ok(None) } else { reply.json().map(Some) }
    }

    /// Refuses values that Keycloak would store although it has nothing of that name.
    pub async fn check(&self, choices: &[Choice]) -> Result<()> {
        self.catalogue.check(self, choices).await
    }

    async fn call(&self, method: Method, path: &Path, body: Option<&Value>) -> Result<Reply> {
        within(if method == Method::GET { READ_DEADLINE } else { WRITE_DEADLINE }, async {
            let (reply, outdated) = self.attempt(&method, path, body).await?;
            if outdated { Ok(self.attempt(&method, path, body).await?.0) } else { Ok(reply) }
        })
        .await
    }

    /// One call, and whether it may have failed for want of a newer token.
    async fn attempt(&self, method: &Method, path: &Path, body: Option<&Value>) -> Result<(Reply, bool)> {
        // If the account cannot log in, that is the connection's trouble and not this resource's.
        let token = self.login.token(&self.transport).await.map_err(|error| match error.class {
            Class::Failed => Error::unavailable(error.message),
            _ => error,
        })?;
        let request = self.transport.request(method.clone(), path)?.bearer_auth(token.expose_secret());
        let reply = self.transport.send(if let Some(body) = body { request.json(body) } else { request }).await?;
        let outdated = self.login.discard_if_outdated(&token, reply.status).await;
        Ok((reply, outdated))
    }
}

/// A page can be short because Keycloak left out an object that it failed to load.
pub fn is_last_page(length: usize) -> bool {
    length <= PAGE_SIZE / 2
}

async fn within<T>(deadline: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(deadline, call).await.unwrap_or_else(|_| {
        Err(Error::unavailable(format!("Keycloak did not answer within {} s. Check the server.", deadline.as_secs())))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_stays_one_segment_or_one_value() {
        let path = Path::realm("a/b?c#d;e%2F").with("clientId", "x&max=1 #");
        for base in ["https://sso.example.com/auth", "https://sso.example.com/auth/"] {
            assert_eq!(
                path.under(&base.parse().unwrap()).unwrap().as_str(),
                "https://sso.example.com/auth/admin/realms/a%2Fb%3Fc%23d%3Be%252F?clientId=x%26max%3D1+%23"
            );
        }
        assert!(Path::realm("..").under(&"https://sso.example.com".parse().unwrap()).is_err());
    }
}
