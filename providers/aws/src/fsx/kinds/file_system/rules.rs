//! What no file system can be, and what none can become.
//!
//! AWS's tables of sizes and speeds age. So only structure and capacity are checked here, and only for the
//! deployment types that are known. AWS judges the rest.

use fairlead_core::{Error, Result};
use serde_json::{Value, json};

use super::{BLOCKS, CAPACITY, FileSystem, block_of};
use crate::{
    fsx::{
        engine::{Desired, immutable},
        kinds::require,
    },
    region::fields::{self, Fields},
};

/// A request or a description, seen as its type of file system.
struct Shape<'a> {
    whole: &'a Value,
    kind: &'a str,
    block: &'a str,
    deployment: &'a str,
}

impl<'a> Shape<'a> {
    fn of(whole: &'a Value) -> Self {
        let kind = fields::text(whole, "fileSystemType");
        let default = if kind == "LUSTRE" { "SCRATCH_1" } else { "" };
        let block = block_of(kind);
        Self { whole, kind, block, deployment: whole[block]["deploymentType"].as_str().unwrap_or(default) }
    }

    fn setting(&self, path: &str) -> &Value {
        fields::get(&self.whole[self.block], path)
    }

    fn has(&self, path: &str) -> bool {
        !self.setting(path).is_null()
    }

    fn needs(&self, path: &str) -> Result<()> {
        require(self.has(path), format!("spec.{}.{path} is missing. Set it.", self.block))
    }

    fn lacks(&self, path: &str, because: &str) -> Result<()> {
        require(
            !self.has(path),
            format!("spec.{}.{path} is {}, but {because}. Remove it.", self.block, self.setting(path)),
        )
    }

    fn is_elastic(&self) -> bool {
        self.whole["storageType"] == "INTELLIGENT_TIERING"
    }

    /// The capacities that it can have, if those are known.
    fn sizes(&self) -> Option<Sizes> {
        let (is_hdd, pairs) = (self.whole["storageType"] == "HDD", self.setting("haPairs").as_u64().unwrap_or(1));
        let stepped = |small, step| Some(Sizes { small, step, least: step, most: u64::MAX });
        let ranged = |least, most| Some(Sizes { small: &[], step: 1, least, most });
        match (self.kind, self.deployment) {
            ("LUSTRE", "SCRATCH_1") => stepped(&[1200, 2400], 3600),
            ("LUSTRE", "PERSISTENT_1") if is_hdd => match self.setting("perUnitStorageThroughput").as_u64()? {
                12 => stepped(&[], 6000),
                40 => stepped(&[], 1800),
                _ => None,
            },
            ("LUSTRE", "SCRATCH_2" | "PERSISTENT_1" | "PERSISTENT_2") => stepped(&[1200], 2400),
            ("OPENZFS", _) => ranged(64, 524_288),
            ("ONTAP", "SINGLE_AZ_1" | "MULTI_AZ_1") => ranged(1024, 196_608),
            ("ONTAP", _) => ranged(1024 * pairs.max(1), 524_288 * pairs.max(1)),
            ("WINDOWS", _) => ranged(if is_hdd { 2000 } else { 32 }, 65_536),
            _ => None,
        }
    }

    fn check_capacity(&self, wanted: u64) -> Result<()> {
        let nearest = self.sizes().map(|sizes| sizes.nearest(wanted)).unwrap_or_default();
        let choices = nearest.iter().map(u64::to_string).collect::<Vec<_>>().join(" or ");
        require(
            nearest.is_empty() || nearest.contains(&wanted),
            format!(
                "spec.{CAPACITY} is {wanted}, which this type of file system cannot have. Use the nearest, {choices}."
            ),
        )
    }
}

/// A few `small` sizes, and the multiples of `step` within a range.
struct Sizes {
    small: &'static [u64],
    step: u64,
    least: u64,
    most: u64,
}

impl Sizes {
    /// The sizes next below and next above, or the size itself.
    fn nearest(&self, size: u64) -> Vec<u64> {
        let multiples =
            [size / self.step, size.div_ceil(self.step)].map(|n| (n * self.step).clamp(self.least, self.most));
        let candidates = || self.small.iter().copied().chain(multiples);
        let neighbours = [candidates().filter(|it| *it <= size).max(), candidates().filter(|it| *it >= size).min()];
        let mut nearest: Vec<u64> = neighbours.into_iter().flatten().collect();
        nearest.dedup();
        nearest
    }
}

/// Refuses fields that do not go together, in any spec.
pub fn check_structure(desired: &Desired) -> Result<()> {
    let request = fields::nest(desired.request());
    let shape = Shape::of(&request);
    for (kind, block) in BLOCKS {
        let message = format!("spec.{block} is for {kind}, but spec.fileSystemType is {}. Remove it.", shape.kind);
        require(kind == shape.kind || !desired.has(block), message)?;
    }
    let has_version = desired.has("fileSystemTypeVersion");
    require(shape.kind == "LUSTRE" || !has_version, "spec.fileSystemTypeVersion is only for LUSTRE. Remove it.")?;
    let message = format!("spec.{CAPACITY} is set, but INTELLIGENT_TIERING storage has no size. Remove it.");
    require(!shape.is_elastic() || !desired.has(CAPACITY), message)?;
    for block in ["diskIopsConfiguration", "metadataConfiguration"] {
        match shape.setting(block)["mode"].as_str() {
            Some("AUTOMATIC") => shape.lacks(&format!("{block}.iops"), "the mode is AUTOMATIC")?,
            Some("USER_PROVISIONED") => shape.needs(&format!("{block}.iops"))?,
            _ => {}
        }
    }
    if shape.has("activeDirectoryId") {
        shape.lacks("selfManagedActiveDirectoryConfiguration.domainName", "activeDirectoryId is set too")?;
    }
    if shape.has("throughputCapacityPerHAPair") || shape.setting("haPairs").as_u64() > Some(1) {
        shape.lacks("throughputCapacity", "throughputCapacityPerHAPair takes its place")?;
    }
    Ok(())
}

/// Refuses a spec that no file system can be created from. A backup supplies what a restore leaves out.
pub fn check_creation(desired: &Desired, is_restore: bool) -> Result<()> {
    let request = fields::nest(desired.request());
    let shape = Shape::of(&request);
    require(
        desired.has("subnetIds"),
        "spec.subnetIds is missing. Name the subnet for the file system. A tenant gets it from its grant's subnetIds.",
    )?;
    require(
        !is_restore || shape.kind != "ONTAP",
        "An ONTAP file system has no backups, only its volumes do. Remove the backup.",
    )?;
    if is_restore && !shape.has("deploymentType") {
        return Ok(());
    }
    check_subnets(&shape)?;
    if shape.kind == "LUSTRE" && shape.deployment.starts_with("SCRATCH") {
        for path in ["perUnitStorageThroughput", "throughputCapacity"] {
            shape.lacks(path, &format!("the deploymentType {} has no choice of throughput", shape.deployment))?;
        }
    }
    if let Some(wanted) = request[CAPACITY].as_u64() {
        shape.check_capacity(wanted)?;
    }
    if is_restore {
        return Ok(());
    }
    require(shape.is_elastic() || desired.has(CAPACITY), format!("spec.{CAPACITY} is missing. Set it, in GiB."))?;
    let needed: &[&str] = match shape.kind {
        "LUSTRE" if shape.is_elastic() => &["throughputCapacity", "dataReadCacheConfiguration"],
        "LUSTRE" if request["storageType"] == "HDD" => &["perUnitStorageThroughput", "driveCacheType"],
        "LUSTRE" if shape.deployment.starts_with("PERSISTENT") => &["perUnitStorageThroughput"],
        "ONTAP" if shape.has("throughputCapacityPerHAPair") => &["deploymentType"],
        "OPENZFS" | "ONTAP" => &["deploymentType", "throughputCapacity"],
        "WINDOWS" if shape.has("selfManagedActiveDirectoryConfiguration") => &["throughputCapacity"],
        "WINDOWS" => &["throughputCapacity", "activeDirectoryId"],
        _ => &[],
    };
    needed.iter().try_for_each(|path| shape.needs(path))
}

fn check_subnets(shape: &Shape) -> Result<()> {
    let (subnets, deployment) = (&shape.whole["subnetIds"], shape.deployment);
    let count = fields::list(&fields::canonical("", subnets)).len();
    if deployment.starts_with("MULTI_AZ") {
        require(
            count == 2,
            format!("spec.subnetIds is {subnets}, but {deployment} needs two. Name one in each zone."),
        )?;
    } else if deployment.is_empty()
        || ["SINGLE_AZ", "SCRATCH", "PERSISTENT"].iter().any(|it| deployment.starts_with(it))
    {
        require(count == 1, format!("spec.subnetIds is {subnets}, but only a Multi-AZ type has two. Keep one."))?;
        for path in ["routeTableIds", "endpointIpAddressRange"] {
            shape.lacks(path, "that is only for Multi-AZ")?;
        }
    }
    if fields::list(subnets).contains(shape.setting("preferredSubnetId")) {
        return Ok(());
    }
    shape.lacks("preferredSubnetId", "spec.subnetIds does not list that")
}

/// Refuses changes that go the wrong way, or not far enough, for a file system that is as `now`.
pub fn check_changes(now: &Value, changes: &Fields) -> Result<()> {
    let shape = Shape::of(now);
    for (path, to) in changes {
        let from = fields::get(now, path);
        let falls = to.as_u64() < from.as_u64();
        let version = |value: &Value| {
            value.as_str().unwrap_or("").split('.').map(|it| it.parse().unwrap_or(0)).collect::<Vec<u32>>()
        };
        let is_possible = match path.as_str() {
            "storageType" => (shape.kind, from, to) == ("WINDOWS", &json!("HDD"), &json!("SSD")),
            "fileSystemTypeVersion" => version(to) > version(from),
            "ontapConfiguration.haPairs" => !falls,
            CAPACITY if falls => shape.kind == "ONTAP" && !shape.deployment.ends_with("_1"),
            CAPACITY => shape.deployment != "SCRATCH_1" && !shape.is_elastic(),
            _ => !fields::is_under(path, &["metadataConfiguration"]) || shape.has("metadataConfiguration"),
        };
        if !is_possible {
            return Err(immutable::<FileSystem>(path, Some(from).filter(|it| !it.is_null()), to));
        }
    }

    let (Some(from), Some(to)) = (now[CAPACITY].as_u64(), changes.get(CAPACITY).and_then(Value::as_u64)) else {
        return Ok(());
    };
    let (least, most) = ((from * 11).div_ceil(10), from * 91 / 100);
    match shape.kind {
        "LUSTRE" => shape.check_capacity(to),
        _ if to > from && to < least => Err(too_near(to, "grows by at least 10%", least)),
        _ if to < from && to > most => Err(too_near(to, "shrinks by at least 9%", most)),
        _ if changes.contains_key("ontapConfiguration.haPairs") => Ok(()),
        _ => shape.check_capacity(to),
    }
}

fn too_near(wanted: u64, rule: &str, nearest: u64) -> Error {
    Error::invalid(format!("spec.{CAPACITY} is {wanted}, but a file system {rule}. Use the nearest, {nearest}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(fairlead_fuzz::seeded(256))]

        #[test]
        fn the_nearest_capacities_exist_and_none_lies_between_them(size in 0_u64..20_000) {
            let exists = |size: &u64| [1200, 2400].contains(size) || *size > 0 && size.is_multiple_of(3600);
            let expected = [(0..=size).rev().find(exists), (size..30_000).find(exists)];
            let mut expected: Vec<u64> = expected.into_iter().flatten().collect();
            expected.dedup();
            assert_eq!(Shape::of(&json!({"fileSystemType": "LUSTRE"})).sizes().unwrap().nearest(size), expected);
        }
    }
}
