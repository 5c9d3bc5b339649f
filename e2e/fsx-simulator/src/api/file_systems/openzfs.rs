//! FSx for OpenZFS.

use serde_json::Value;

use super::Flavour;
use super::settings::{self, IOPS, THROUGHPUT};
use crate::json::Json;
use crate::model::{Aspect, Kind, Scope, random_ip};
use crate::refusal::{Evidence::Documented, Outcome};

pub(super) const BLOCK: &str = "OpenZFSConfiguration";
const READ_CACHE: &str = "ReadCacheConfiguration";

pub(super) const FLAVOUR: Flavour = Flavour {
    name: "OPENZFS",
    block: BLOCK,
    mutable: &[THROUGHPUT, IOPS, READ_CACHE, "CopyTagsToBackups", "CopyTagsToVolumes", "EndpointIpv6AddressRange"],
    rationed: &[(Aspect::Storage, Documented)],
    build,
    check_size,
    rewrite,
    check_change: settings::check_growth,
};

/// The defaults and addresses. Evidence: recorded.
fn build(scope: &Scope, file_system: &mut Value) -> Outcome {
    file_system.put("DNSName", scope.dns_name(file_system.text("FileSystemId")));
    let settings = file_system.slot(BLOCK);
    settings.require(&["DeploymentType", THROUGHPUT])?;
    settings.or_put("CopyTagsToBackups", false);
    settings.or_put("CopyTagsToVolumes", false);
    settings.put("RootVolumeId", Kind::Volume.new_id());
    settings.put("EndpointIpAddress", settings::is_multi_az(settings).then(random_ip));
    settings::add_routing(settings)
}

fn check_size(file_system: &Value) -> Outcome {
    let settings = &file_system[BLOCK];
    let throughputs: &[i64] = match (settings.text("DeploymentType"), file_system.text("StorageType")) {
        ("SINGLE_AZ_1" | "SINGLE_AZ_HA_1", "SSD") => &[64, 128, 256, 512, 1024, 2048, 3072, 4096],
        ("SINGLE_AZ_2" | "SINGLE_AZ_HA_2" | "MULTI_AZ_1", "SSD") | ("MULTI_AZ_1", "INTELLIGENT_TIERING") => {
            &[160, 320, 640, 1280, 2560, 3840, 5120, 7680, 10_240]
        }
        _ => return Err(settings::unsupported(file_system, BLOCK)),
    };
    settings::check_one_of(settings, THROUGHPUT, throughputs)?;
    if settings::is_elastic(file_system) {
        return settings::check_elastic(file_system, BLOCK, READ_CACHE);
    }
    settings::check_capacity(file_system, 64..=524_288)?;
    settings::check_iops(file_system, BLOCK)
}

fn rewrite(_: &Scope, file_system: &mut Value) {
    settings::show_automatic_iops(file_system, BLOCK);
    settings::show_read_cache_size(file_system.slot(BLOCK), READ_CACHE);
}
