//! What a reply means. Only Keycloak's own JSON is believed: a proxy's page says nothing about any object.

use std::time::Duration;

use fairlead_core::{Class, Error, Result, root_cause};
use reqwest::{
    RequestBuilder, StatusCode,
    header::{HeaderMap, LOCATION, RETRY_AFTER},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

const LARGEST_BODY: usize = 64 << 20;
/// What Keycloak says that it cannot find. A gateway says that of a route, a resource or nothing.
const NOUNS: [&str; 14] = [
    "action",
    "client",
    "component",
    "config",
    "execution",
    "flow",
    "group",
    "localization",
    "mapper",
    "model",
    "organization",
    "realm",
    "role",
    "user",
];

pub struct Reply {
    pub status: StatusCode,
    pub body: Vec<u8>,
    headers: HeaderMap,
}

impl Reply {
    pub async fn receive(request: RequestBuilder) -> Result<Self> {
        let mut response = request.send().await.map_err(|error| unreachable(&error))?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| unreachable(&error))? {
            body.extend_from_slice(&chunk);
            if body.len() > LARGEST_BODY {
                return Err(Error::unavailable("The reply is larger than 64 MiB. Check the connection's spec.url."));
            }
        }
        tracing::trace!(path = response.url().path(), status = response.status().as_u16(), "called Keycloak");
        Ok(Self { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }

    /// The body of a successful read. The parser's message is dropped, since it could quote a secret.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let parsed = self.status.is_success().then(|| serde_json::from_slice(&self.body).ok());
        parsed.flatten().ok_or_else(|| self.error())
    }

    /// The last segment of the Location of a successful write.
    pub fn written(&self) -> Result<Option<String>> {
        let answers_in_json = self.status == StatusCode::OK && self.json::<Value>().is_ok();
        if !answers_in_json
            && !matches!(self.status, StatusCode::CREATED | StatusCode::ACCEPTED | StatusCode::NO_CONTENT)
        {
            return Err(self.error());
        }
        let location = self.headers.get(LOCATION).and_then(|location| location.to_str().ok());
        Ok(location.and_then(|location| location.rsplit('/').next()).map(String::from))
    }

    /// Keycloak's own account of an error, if this is one.
    pub fn complaint(&self) -> Option<String> {
        let body: Value = (!self.status.is_success()).then(|| serde_json::from_slice(&self.body).ok())??;
        let one = |error: &Value| {
            let said = ["errorMessage", "error_description", "error"].iter().find_map(|key| error[key].as_str())?;
            Some(error["field"].as_str().map_or_else(|| said.into(), |field| format!("{field}: {said}")))
        };
        let several =
            || body["errors"].as_array()?.iter().map(one).collect::<Option<Vec<String>>>().map(|all| all.join(", "));
        one(&body).or_else(several)
    }

    pub fn says_absent(&self) -> bool {
        let is_about_an_object = |text: String| {
            let is_gone = ["not found", "not found.", "does not exist"].iter().any(|end| text.ends_with(end));
            let is_keycloaks = NOUNS.iter().any(|noun| text.to_lowercase().contains(noun));
            is_keycloaks && (is_gone || text.starts_with("Could not find "))
        };
        self.status == StatusCode::NOT_FOUND && self.complaint().is_some_and(is_about_an_object)
    }

    /// The error of a call that is about no object, so that even Keycloak's own 500 means an outage.
    pub fn error_of_the_server(&self) -> Error {
        let error = self.error();
        if self.status.is_server_error() { Error::unavailable(error.message) } else { error }
    }

    pub fn error(&self) -> Error {
        let status = self.status;
        match (status.as_u16(), self.complaint()) {
            (429, _) => {
                let seconds = self.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
                let message = "Keycloak asks for fewer calls. If that lasts, lower the connection's spec.limits.";
                Error::new(Class::Throttled(seconds.map(Duration::from_secs)), message)
            }
            (431, _) => Error::failed(
                "The account's token lists so many realms that Keycloak refuses it. Turn on lightweight access tokens \
                 (client.use.lightweight.access.token.enabled) on the client that the connection logs in with.",
            ),
            (502..=504, _) | (500.., None) => {
                Error::unavailable(format!("Keycloak, or a proxy before it, answers {status}. Check the server."))
            }
            (_, None) => Error::unavailable(format!(
                "The reply ({status}) is not Keycloak's. Check the connection's spec.url, with its scheme and any base \
                 path such as /auth, and any proxy before the server."
            )),
            (400, Some(complaint)) => Error::rejected(format!("Keycloak refuses this: {complaint}")),
            (409, Some(complaint)) if complaint.ends_with("with same email") => Error::conflict(
                "spec.email is that of another user. Choose another, or set the realm's spec.duplicateEmailsAllowed.",
            ),
            (401 | 403, Some(_)) => Error::failed(format!(
                "Keycloak answers {status}. Give the connection's account the roles manage-realm, manage-clients and \
                 manage-users for this realm, and create-realm in master if it is to create realms."
            )),
            (_, Some(complaint)) => Error::failed(format!("Keycloak answers {status}: {complaint}")),
        }
    }
}

fn unreachable(error: &reqwest::Error) -> Error {
    let cause = root_cause(error);
    let way_out = if cause.contains("invalid peer certificate") {
        "Check the host in spec.url, and give the connection the server's authority in spec.caBundleRef"
    } else if cause.contains("received fatal alert") {
        "If the server asks for a client certificate, set the connection's spec.clientCertificateRef"
    } else if cause.contains("InvalidContentType") {
        "That port does not speak TLS: check the scheme and the port in the connection's spec.url"
    } else {
        "Check the connection's spec.url, and that the server is running"
    };
    Error::unavailable(format!("Keycloak cannot be reached: {cause}. {way_out}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(status: u16, body: &str) -> Reply {
        Reply { status: status.try_into().unwrap(), body: body.into(), headers: HeaderMap::new() }
    }

    #[test]
    fn only_keycloaks_own_words_mean_that_something_is_absent() {
        assert!(reply(404, r#"{"error":"Realm not found."}"#).says_absent());
        for body in [
            "",
            "<h1>Not Found</h1>",
            r#"{"error":"HTTP 404 Not Found"}"#,
            r#"{"message":"no route"}"#,
            r#"{"error":"route not found"}"#,
        ] {
            assert!(!reply(404, body).says_absent(), "{body}");
        }
    }

    #[test]
    fn a_page_or_half_a_listing_is_no_success() {
        assert_eq!(reply(200, "<html>").written().unwrap_err().class, Class::Unavailable);
        assert_eq!(reply(200, r#"[{"secret":"hunter2"},"#).json::<Vec<Value>>().unwrap_err().class, Class::Unavailable);
    }
}
