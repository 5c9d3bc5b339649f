//! Active Directory settings and passwords, which Windows and ONTAP share.

use serde_json::Value;

use crate::json::Json;
use crate::refusal::{Evidence::Documented, Outcome, refuse_if};

pub(super) const SELF_MANAGED: &str = "SelfManagedActiveDirectoryConfiguration";

/// Administrators' passwords come first.
const PASSWORDS: [&str; 4] = [
    "OntapConfiguration.FsxAdminPassword",
    "SvmAdminPassword",
    "WindowsConfiguration.SelfManagedActiveDirectoryConfiguration.Password",
    "ActiveDirectoryConfiguration.SelfManagedActiveDirectoryConfiguration.Password",
];

/// Takes every password out of a description, and returns the first. Describe shows none. Evidence: recorded.
pub(super) fn take_password(description: &mut Value) -> Option<String> {
    PASSWORDS.map(|path| description.remove(path)).iter().find_map(Value::as_str).map(str::to_owned)
}

/// Checks the settings for joining a self-managed directory.
pub(super) fn check_joining(settings: &Value) -> Outcome {
    settings.require(&["DomainName", "DnsIps"])?;
    let has_account = settings.has("UserName") && settings.has("Password");
    refuse_if(
        has_account == settings.has("DomainJoinServiceAccountSecret"),
        Documented,
        "Give either UserName and Password or DomainJoinServiceAccountSecret.",
    )
}
