//! FSx for NetApp ONTAP.

use serde_json::{Value, json};

use super::Flavour;
use super::settings::{self, CAPACITY, IOPS, THROUGHPUT};
use crate::api::change::Change;
use crate::json::Json;
use crate::model::{Aspect, Scope, random_ip};
use crate::refusal::Evidence::{Assumed, Documented};
use crate::refusal::{Outcome, refuse_if};

pub(super) const BLOCK: &str = "OntapConfiguration";
const PAIRS: &str = "HAPairs";
const PER_PAIR: &str = "ThroughputCapacityPerHAPair";

pub(super) const FLAVOUR: Flavour = Flavour {
    name: "ONTAP",
    block: BLOCK,
    mutable: &[THROUGHPUT, PER_PAIR, PAIRS, IOPS, "FsxAdminPassword", "EndpointIpv6AddressRange"],
    rationed: &[(Aspect::Storage, Documented), (Aspect::Throughput, Assumed)],
    build,
    check_size,
    rewrite: |_, file_system| settings::show_automatic_iops(file_system, BLOCK),
    check_change,
};

/// There are endpoints in place of a `DNSName`. Evidence: recorded.
fn build(scope: &Scope, file_system: &mut Value) -> Outcome {
    let host = scope.dns_name(file_system.text("FileSystemId"));
    let endpoint = |name| json!({"DNSName": format!("{name}.{host}"), "IpAddresses": [random_ip()]});
    let first_subnet = file_system["SubnetIds"][0].clone();

    let settings = file_system.slot(BLOCK);
    settings.require(&["DeploymentType"])?;
    let has_throughput = settings.has(THROUGHPUT) || settings.has(PER_PAIR);
    refuse_if(!has_throughput, Documented, format!("{THROUGHPUT} or {PER_PAIR} is required."))?;
    settings.or_put(PAIRS, 1);
    fill_in_throughput(settings, &Value::Null)?;
    settings.or_put("PreferredSubnetId", first_subnet);
    settings.put("Endpoints", json!({"Intercluster": endpoint("intercluster"), "Management": endpoint("management")}));
    settings::add_routing(settings)
}

/// Throughput is asked for in total or per pair, and comes back as both. Evidence: recorded.
pub(super) fn fill_in_throughput(asked: &mut Value, current: &Value) -> Outcome {
    let has_both = asked.has(THROUGHPUT) && asked.has(PER_PAIR);
    refuse_if(has_both, Documented, format!("{THROUGHPUT} and {PER_PAIR} cannot be given together."))?;
    if ![THROUGHPUT, PER_PAIR, PAIRS].iter().any(|field| asked.has(field)) {
        return Ok(());
    }
    let latest = |field| if asked.has(field) { asked.number(field) } else { current.number(field) };
    let pairs = latest(PAIRS).max(1);
    let total = if asked.has(THROUGHPUT) { asked.number(THROUGHPUT) } else { latest(PER_PAIR) * pairs };
    refuse_if(total % pairs != 0, Documented, format!("{THROUGHPUT} must divide evenly among the HA pairs."))?;
    asked.put(THROUGHPUT, total);
    asked.put(PER_PAIR, total / pairs);
    Ok(())
}

/// A lone Single-AZ pair may be as slow as a Multi-AZ one. Evidence: assumed.
fn check_size(file_system: &Value) -> Outcome {
    let settings = &file_system[BLOCK];
    let offered: &[i64] = match (settings.text("DeploymentType"), file_system.text("StorageType")) {
        ("SINGLE_AZ_1" | "MULTI_AZ_1", "SSD") => &[128, 256, 512, 1024, 2048, 4096],
        ("SINGLE_AZ_2" | "MULTI_AZ_2", "SSD") => &[384, 768, 1536, 3072, 6144],
        ("SINGLE_AZ_3" | "MULTI_AZ_3", "SSD") => &[384, 768, 1536, 3072, 6144, 12_288, 18_432],
        _ => return Err(settings::unsupported(file_system, BLOCK)),
    };
    let pairs = settings.number(PAIRS).max(1);
    let has_one_pair_only = is_first_generation(settings) || settings::is_multi_az(settings);
    refuse_if(has_one_pair_only && pairs > 1, Documented, "This deployment type has one HA pair.")?;

    let offered: Vec<_> = offered.iter().copied().filter(|each| pairs == 1 || *each >= 1536).collect();
    settings::check_one_of(settings, if pairs == 1 { THROUGHPUT } else { PER_PAIR }, &offered)?;
    let largest = if is_first_generation(settings) { 196_608 } else { 524_288 };
    settings::check_capacity(file_system, 1024 * pairs..=largest * pairs)?;
    settings::check_iops(file_system, BLOCK)
}

fn check_change(change: &Change) -> Outcome {
    let (old_pairs, new_pairs) = change.numbers("OntapConfiguration.HAPairs");
    refuse_if(new_pairs < old_pairs, Documented, "HA pairs cannot be removed.")?;
    let (old, new) = change.numbers(CAPACITY);
    let is_proportional = new_pairs == old_pairs || new * old_pairs.max(1) >= old * new_pairs;
    refuse_if(!is_proportional, Documented, format!("{CAPACITY} must grow in proportion to {PAIRS}."))?;

    if new < old && !is_first_generation(&change.current[BLOCK]) {
        let message = format!("{CAPACITY} must shrink by at least 9 percent from {old} GiB.");
        return refuse_if(new * 100 > old * 91, Documented, message);
    }
    settings::check_growth(change)
}

fn is_first_generation(settings: &Value) -> bool {
    settings.text("DeploymentType").ends_with("_1")
}
