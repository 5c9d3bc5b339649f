//! Calls about objects of any type, as any user.

use fairlead_core::{Error, ObjectType, Reason, Result, Right, Served, Target, Verb, Visitor};
use http::{HeaderMap, HeaderName, Method, Request, StatusCode, header::CONTENT_TYPE};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Cluster, Failure, Listing, collection, rights::POLL};

/// No object that exists has this version, and a server-side apply ignores it for one that does not.
const BEFORE_ALL: &str = "1";
/// A page is held as trees.
const PAGE_SIZE: u32 = 250;
const IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

impl Cluster {
    pub(crate) async fn discover(&self, api_version: &str) -> Result<Vec<Served>> {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let request = Request::get(format!("/{root}/{api_version}")).body(Vec::new());
        let request = request.map_err(|_| Error::invalid(format!("{api_version:?} is no apiVersion. Correct it.")))?;
        let list: Value = match self.exchange(request).await {
            Ok(text) => serde_json::from_str(&text).unwrap_or_default(),
            Err(Failure { code: 404, .. }) => Value::Null,
            Err(Failure { message, .. }) => {
                return Err(Error::failed(format!("Cannot look up {api_version}: {message}")));
            }
        };
        let all = list["resources"].as_array().map_or(&[][..], Vec::as_slice);
        let served = |entry: &Value| {
            let plural = entry["name"].as_str().filter(|name| !name.contains('/'))?;
            Some(Served {
                object_type: ObjectType::named(api_version, entry["kind"].as_str()?, plural),
                is_namespaced: entry["namespaced"] == true,
                has_status: all.iter().any(|other| other["name"] == format!("{plural}/status")),
            })
        };
        Ok(all.iter().filter_map(served).collect())
    }

    pub(crate) async fn call(&self, target: Target<'_>, verb: Verb<'_>) -> Result<Option<Value>> {
        const APPLY: (&str, &str) = ("application/apply-patch+yaml", "?fieldManager=fairlead&force=true");
        let (word, method, (media, query), body) = match verb {
            Verb::Get => ("read", Method::GET, ("application/json", ""), None),
            Verb::Create(fields) => {
                let mut fields = fields.clone();
                fields["metadata"]["resourceVersion"] = BEFORE_ALL.into();
                ("create", Method::PATCH, APPLY, Some(fields.to_string()))
            }
            Verb::Apply(fields) => ("change", Method::PATCH, APPLY, Some(fields.to_string())),
            Verb::Patch(patch) => (
                "change",
                Method::PATCH,
                ("application/merge-patch+json", "?fieldManager=fairlead-marks"),
                Some(patch.to_string()),
            ),
            Verb::Delete(uid) => {
                let options = json!({"preconditions": {"uid": uid}, "propagationPolicy": "Background"});
                ("delete", Method::DELETE, ("application/json", ""), Some(options.to_string()))
            }
        };
        let uri = format!("{}/{}{query}", path(target)?, segment(target.name)?);
        let request = Request::builder().method(method).uri(uri).header(CONTENT_TYPE, media);
        let mut request =
            request.body(body.unwrap_or_default().into_bytes()).map_err(|error| Error::failed(error.to_string()))?;
        request.headers_mut().extend(impersonation(target)?);
        match self.exchange(request).await {
            Ok(text) => {
                let mut object = serde_json::from_str(&text).ok().filter(|it: &Value| it["kind"] != "Status");
                // As a tree, who wrote which field takes more memory than all the rest. Only an adopter reads it.
                let written = object.as_mut().filter(|_| !matches!(verb, Verb::Get));
                written.and_then(|it| it.get_mut("metadata")?.as_object_mut()?.remove("managedFields"));
                Ok(object)
            }
            Err(failure)
                if failure.says(StatusCode::NOT_FOUND) && !matches!(verb, Verb::Create(_) | Verb::Apply(_)) =>
            {
                Ok(None)
            }
            Err(failure) => Err(explain(&failure, word, target)),
        }
    }

    pub(crate) async fn select(&self, target: Target<'_>, selector: &str, visit: &mut Visitor<'_>) -> Result<()> {
        let listing = Listing::new(path(target)?, selector, PAGE_SIZE);
        let mut listing = Listing { headers: impersonation(target)?, ..listing };
        let (api_version, kind) = (target.object_type.api_version(), target.object_type.kind);
        while let Some(page) = self.next_page(&mut listing).await.map_err(|it| explain(&it, "list", target))? {
            for mut item in page.into_iter().map(Value::Object) {
                (item["apiVersion"], item["kind"]) = (api_version.as_str().into(), kind.into());
                visit(item)?;
            }
        }
        Ok(())
    }
}

fn path(target: Target<'_>) -> Result<String> {
    let namespace = if target.namespace.is_empty() { String::new() } else { segment(target.namespace)? };
    Ok(collection(target.object_type, &namespace))
}

/// Names come from hooks and from users' text, and must not lead to another path.
fn segment(name: &str) -> Result<String> {
    if ["", ".", ".."].contains(&name) || name.contains(['/', '%']) {
        return Err(Error::invalid(format!("{name:?} cannot be the name of an object. Choose another.")));
    }
    Ok(utf8_percent_encode(name, IN_PATHS).to_string())
}

fn impersonation(target: Target<'_>) -> Result<HeaderMap> {
    let header = |user: &str| match user.parse() {
        Ok(user) => Ok((HeaderName::from_static("impersonate-user"), user)),
        Err(_) => Err(Error::invalid(format!("{user:?} is no ServiceAccount. Correct it."))),
    };
    target.user.map(header).into_iter().collect()
}

fn explain(Failure { code, message, .. }: &Failure, verb: &str, target: Target<'_>) -> Error {
    let Target { object_type: ObjectType { kind, .. }, namespace, name, .. } = target;
    // The server quotes what it finds fault with.
    let cause = if kind == ObjectType::SECRET.kind && matches!(code, 400 | 422 | 500) {
        "it is malformed, or immutable"
    } else {
        message
    };
    let said = format!("Cannot {verb} {}: {cause}", fairlead_core::Key::new(kind, namespace, name));
    match code {
        403 => Error::settling(Reason::Forbidden, POLL, said)
            .advising(&Right::lacking_in(message).map_or("Allow that, or ask for less.".into(), Right::way_out)),
        404 => Error::settling(Reason::WaitingForReference, POLL, said),
        409 => Error::interrupted(said),
        422 if message.contains("metadata.uid") => Error::interrupted(said),
        422 if ["immutable", "may not change"].iter().any(|words| message.contains(words)) => {
            Error::immutable(said.lines().next().unwrap_or_default())
                .advising("Put the field back, or delete that object.")
        }
        400 | 413 | 422 => Error::invalid(said),
        500 if message.contains("typed patch") && cause.contains("expected string") => {
            Error::invalid(said).advising("Make that text: in a template, with string(...).")
        }
        500 if message.contains("typed patch") => Error::invalid(said),
        _ => Error::failed(said),
    }
}
