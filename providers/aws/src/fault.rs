//! What AWS's errors mean, and which replies are not to be believed.

use aws_sdk_sts::{
    config::{ConfigBag, Intercept, RuntimeComponents, interceptors::AfterDeserializationInterceptorContextRef},
    error::{BoxError, ProvideErrorMetadata, SdkError},
};
use fairlead_core::{Class, Error};

pub const NOT_AWS: &str = "The reply is not AWS's. Check the connection's spec.endpointUrl, and any proxy.";
const THROTTLED: [&str; 4] = ["Throttling", "ThrottlingException", "TooManyRequestsException", "RequestLimitExceeded"];
const MALFORMED: [&str; 10] = [
    "BadRequest",
    "IncompatibleParameterError",
    "InvalidExportPath",
    "InvalidInput",
    "InvalidPerUnitStorageThroughput",
    "MalformedPolicyDocument",
    "MissingFileSystemConfiguration",
    "UnsupportedOperation",
    "ValidationError",
    "ValidationException",
];
/// FSx says `BadRequest` for a passing conflict too, and IAM needs a moment to learn of a new principal.
const PASSING: [&str; 6] = ["in progress", "hours", "try again", "being updated", "lifecycle", "invalid principal"];

/// A call that did not succeed.
pub struct Fault {
    /// AWS's name for it. Empty if the reply was not AWS's.
    pub code: String,
    pub error: Error,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}

impl Fault {
    pub fn of<E: ProvideErrorMetadata + std::error::Error + 'static>(error: &SdkError<E>) -> Self {
        let (code, status) = (error.code().unwrap_or_default(), error.raw_response().map(|it| it.status().as_u16()));
        let error = match (error, status) {
            (SdkError::ServiceError(_), Some(status)) => classify(status, code, error.message().unwrap_or_default()),
            (_, Some(_)) => Error::unavailable(NOT_AWS),
            (_, None) => unreachable(error),
        };
        Self { code: code.into(), error }
    }

    pub fn is_denial(&self) -> bool {
        self.code.starts_with("AccessDenied")
    }
}

fn classify(status: u16, code: &str, message: &str) -> Error {
    let said = format!("AWS answers {code}: {message}");
    let is_passing = PASSING.iter().any(|words| message.to_lowercase().contains(words));
    match code {
        _ if status == 429 || THROTTLED.contains(&code) => Error::new(
            Class::Throttled(None),
            "AWS asks for fewer calls. If that lasts, lower the connection's spec.limits.",
        ),
        _ if status >= 500 => {
            Error::unavailable(format!("AWS, or a proxy before it, answers {status}. It is retried."))
        }
        "" => Error::unavailable(NOT_AWS),
        _ if MALFORMED.contains(&code) && !is_passing => Error::rejected(said),
        _ if code.starts_with("AccessDenied") => {
            Error::failed(said).advising("Check the connection's credentials, and their IAM policy.")
        }
        "InvalidNetworkSettings" => Error::failed(said)
            .advising("Check spec.subnetIds and the rules of spec.securityGroupIds; Lustre needs port 988 open."),
        _ => Error::failed(said),
    }
}

/// The outer messages say little, and the SDK's debug form quotes whole replies, so only the root cause is shown.
fn unreachable(error: &(dyn std::error::Error + 'static)) -> Error {
    let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    match cause.downcast_ref::<Error>() {
        Some(ours) => ours.clone(),
        None => Error::unavailable(format!(
            "AWS cannot be called: {cause}. Check the connection's credentials, spec.region and spec.endpointUrl."
        )),
    }
}

/// Refuses a reply that stops short. The SDK would take half of an XML document, or no JSON at all, for a shorter list.
#[derive(Debug)]
pub struct Whole;

impl Intercept for Whole {
    fn name(&self) -> &'static str {
        "Whole"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let body = context.response().body().bytes().unwrap_or_default().trim_ascii();
        let is_whole = body.ends_with(b"Response>") || body.ends_with(b"}");
        if is_whole || !context.response().status().is_success() { Ok(()) } else { Err(NOT_AWS.into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lasting_mistake_blames_the_spec_and_only_an_outage_leaves_a_write_in_doubt() {
        for (status, code, message, class) in [
            (400, "BadRequest", "Invalid storage capacity", Class::Rejected),
            (400, "BadRequest", "An update is already in progress", Class::Failed),
            (400, "ServiceLimitExceeded", "", Class::Failed),
            (400, "ThrottlingException", "", Class::Throttled(None)),
            (500, "InternalServerError", "", Class::Unavailable),
            (404, "", "", Class::Unavailable),
        ] {
            assert_eq!(classify(status, code, message).class, class, "{code} {message}");
        }
    }
}
