//! FSx for Windows File Server.

use serde_json::Value;

use super::Flavour;
use super::aliases::describe_aliases;
use super::settings::{self, IOPS, THROUGHPUT};
use crate::api::change::Change;
use crate::api::directory::{self, SELF_MANAGED};
use crate::json::Json;
use crate::model::{Aspect, Scope, random_hex, random_ip};
use crate::refusal::Evidence::{Documented, Reported};
use crate::refusal::{Outcome, refuse_if};

const BLOCK: &str = "WindowsConfiguration";
const AUDIT: &str = "AuditLogConfiguration";
const AUDIT_LEVELS: [&str; 2] = ["FileAccessAuditLogLevel", "FileShareAccessAuditLogLevel"];
/// The API model stops at 2048. Evidence: reported (hashicorp/terraform-provider-aws#40289).
const THROUGHPUTS: [i64; 13] = [8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4608, 6144, 9216, 12_288];

pub(super) const FLAVOUR: Flavour = Flavour {
    name: "WINDOWS",
    block: BLOCK,
    mutable: &[THROUGHPUT, IOPS, AUDIT, SELF_MANAGED, "FsrmConfiguration"],
    rationed: &[(Aspect::Storage, Documented)],
    build,
    check_size,
    rewrite,
    check_change,
};

/// The defaults, and a DNS name in the directory's domain. Evidence: recorded.
fn build(_: &Scope, file_system: &mut Value) -> Outcome {
    let first_subnet = file_system["SubnetIds"][0].clone();
    let settings = file_system.slot(BLOCK);
    settings.require(&[THROUGHPUT])?;
    let message = format!("Give either ActiveDirectoryId or {SELF_MANAGED}.");
    refuse_if(settings.has("ActiveDirectoryId") == settings.has(SELF_MANAGED), Documented, message)?;
    if settings.has(SELF_MANAGED) {
        directory::check_joining(&settings[SELF_MANAGED])?;
        settings.slot(SELF_MANAGED).or_put("FileSystemAdministratorsGroup", "Domain Admins");
    }
    if settings.has("Aliases") {
        settings.put("Aliases", describe_aliases(settings, "AVAILABLE")?);
    }
    settings.or_put("DeploymentType", "SINGLE_AZ_1");
    settings.or_put("CopyTagsToBackups", false);
    settings.or_put("PreferredSubnetId", first_subnet);
    settings.put("PreferredFileServerIp", random_ip());
    for level in AUDIT_LEVELS {
        settings.slot(AUDIT).or_put(level, "DISABLED");
    }
    check_auditing(settings)?;

    let domain = settings[SELF_MANAGED]["DomainName"].as_str().unwrap_or("corp.example.com");
    let host = format!("amznfsx{}.{domain}", random_hex(8));
    settings.put("RemoteAdministrationEndpoint", host.as_str());
    file_system.put("DNSName", host);
    Ok(())
}

fn check_size(file_system: &Value) -> Outcome {
    let settings = &file_system[BLOCK];
    let smallest = match (settings.text("DeploymentType"), file_system.text("StorageType")) {
        // The oldest file systems are described without either type.
        ("SINGLE_AZ_1" | "SINGLE_AZ_2" | "MULTI_AZ_1", "SSD") | ("", "") => 32,
        ("SINGLE_AZ_2" | "MULTI_AZ_1", "HDD") => 2000,
        _ => return Err(settings::unsupported(file_system, BLOCK)),
    };
    settings::check_capacity(file_system, smallest..=65_536)?;
    settings::check_one_of(settings, THROUGHPUT, &THROUGHPUTS)?;
    settings::check_iops(file_system, BLOCK)
}

/// Only enabled auditing has a destination. Evidence: recorded.
fn rewrite(scope: &Scope, file_system: &mut Value) {
    const DESTINATION: &str = "AuditLogConfiguration.AuditLogDestination";
    settings::show_automatic_iops(file_system, BLOCK);
    let stream = format!("audit_{}", file_system.text("FileSystemId"));
    let settings = file_system.slot(BLOCK);
    let destination = settings.remove(DESTINATION);
    if is_audited(settings) {
        settings.put(DESTINATION, settings::log_stream(scope, &destination, "windows", &stream));
    }
}

fn check_change(change: &Change) -> Outcome {
    let (current, wanted) = (&change.current[BLOCK], &change.wanted[BLOCK]);
    settings::check_growth(change)?;
    let is_too_slow = change.touches(Aspect::Storage) && current.number(THROUGHPUT) < 16;
    refuse_if(is_too_slow, Documented, "Storage can grow only with a ThroughputCapacity of at least 16.")?;

    // hashicorp/terraform-provider-aws#25607 and #20646
    let is_combined = change.touches(Aspect::Storage) || change.touches(Aspect::Auditing);
    let message = "Update ThroughputCapacity first, then storage or auditing.";
    refuse_if(change.touches(Aspect::Throughput) && is_combined, Reported, message)?;
    check_auditing(wanted)?;

    let is_managed = change.touches(Aspect::Directory) && !current.has(SELF_MANAGED);
    refuse_if(is_managed, Documented, "The file system is not joined to a self-managed directory.")
}

fn check_auditing(settings: &Value) -> Outcome {
    let is_too_slow = is_audited(settings) && settings.number(THROUGHPUT) < 32;
    refuse_if(is_too_slow, Documented, "Auditing needs a ThroughputCapacity of at least 32.")
}

fn is_audited(settings: &Value) -> bool {
    AUDIT_LEVELS.iter().any(|level| !matches!(settings[AUDIT].text(level), "" | "DISABLED"))
}
