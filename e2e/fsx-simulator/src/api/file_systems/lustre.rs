//! FSx for Lustre.

use serde_json::{Value, json};

use super::Flavour;
use super::settings::{self, BACKUP_TIME, CAPACITY, RETENTION, THROUGHPUT};
use crate::api::change::Change;
use crate::json::Json;
use crate::model::{Aspect, Scope, random_hex};
use crate::refusal::Evidence::{Assumed, Documented, Reported};
use crate::refusal::{Outcome, refuse_as, refuse_if};

pub(super) const BLOCK: &str = "LustreConfiguration";
const PER_UNIT: &str = "PerUnitStorageThroughput";
const METADATA: &str = "MetadataConfiguration";
const READ_CACHE: &str = "DataReadCacheConfiguration";
const REPOSITORY: &str = "DataRepositoryConfiguration";
const VERSION: &str = "FileSystemTypeVersion";

pub(super) const FLAVOUR: Flavour = Flavour {
    name: "LUSTRE",
    block: BLOCK,
    mutable: &[
        PER_UNIT,
        THROUGHPUT,
        METADATA,
        READ_CACHE,
        "AutoImportPolicy",
        "DataCompressionType",
        "LogConfiguration",
        "RootSquashConfiguration",
    ],
    rationed: &[(Aspect::Storage, Documented), (Aspect::Metadata, Documented), (Aspect::Throughput, Assumed)],
    build,
    check_size,
    rewrite,
    check_change,
};

pub(super) fn is_scratch(settings: &Value) -> bool {
    settings.text("DeploymentType").starts_with("SCRATCH")
}

/// The defaults. SCRATCH_1 mounts as `fsx`, and the others under a random name. Evidence: documented.
fn build(scope: &Scope, file_system: &mut Value) -> Outcome {
    file_system.put("DNSName", scope.dns_name(file_system.text("FileSystemId")));
    let settings = file_system.slot(BLOCK);
    settings.or_put("DeploymentType", "SCRATCH_1");
    settings.or_put("DataCompressionType", "NONE");
    settings.or_put("LogConfiguration.Level", "DISABLED");
    settings.or_put("CopyTagsToBackups", false);
    let mount_name = if settings["DeploymentType"] == "SCRATCH_1" { "fsx".to_owned() } else { random_hex(8) };
    settings.put("MountName", mount_name);
    link_repository(settings)?;
    check_backups(settings)?;

    let is_second_generation = settings["DeploymentType"] == "PERSISTENT_2";
    let needs_second_generation = settings.has(METADATA) || settings.is_true("EfaEnabled");
    refuse_if(needs_second_generation && !is_second_generation, Documented, "Metadata and EFA need PERSISTENT_2.")?;
    let oldest = match (is_second_generation, settings.has(METADATA)) {
        (true, true) => "2.15",
        (true, false) => "2.12",
        (false, _) => "2.10",
    };
    if is_scratch(settings) {
        file_system.remove("KmsKeyId");
    }
    file_system.or_put(VERSION, oldest);
    check_version(file_system, oldest)
}

/// The legacy import fields come back under `DataRepositoryConfiguration`. Evidence: reported.
pub(super) fn nest_repository_settings(settings: &mut Value) {
    for field in ["ImportPath", "ExportPath", "ImportedFileChunkSize", "AutoImportPolicy"] {
        let value = settings.remove(field);
        settings.put(&format!("{REPOSITORY}.{field}"), value);
    }
}

/// The defaults of a legacy link to S3. Evidence: documented.
fn link_repository(settings: &mut Value) -> Outcome {
    nest_repository_settings(settings);
    if !settings.has(REPOSITORY) {
        return Ok(());
    }
    refuse_if(settings["DeploymentType"] == "PERSISTENT_2", Documented, "PERSISTENT_2 takes no ImportPath.")?;
    let link = settings.slot(REPOSITORY);
    link.require(&["ImportPath"])?;
    let bucket = |path: &str| path.split('/').nth(2).unwrap_or_default().to_owned();
    let import_bucket = bucket(link.text("ImportPath"));
    link.or_put("ExportPath", format!("s3://{import_bucket}/FSxLustre20250101T000000Z"));
    link.or_put("ImportedFileChunkSize", 1024);
    link.or_put("AutoImportPolicy", "NONE");
    link.put("Lifecycle", "AVAILABLE");
    let is_elsewhere = bucket(link.text("ExportPath")) != import_bucket;
    refuse_as("InvalidExportPath", is_elsewhere, Documented, "ExportPath must be in the bucket of ImportPath.")
}

fn check_backups(settings: &Value) -> Outcome {
    let wants_backups = settings.number(RETENTION) > 0 || settings.has(BACKUP_TIME);
    let message = "Automatic backups need a persistent file system that is not linked to S3.";
    refuse_if(wants_backups && (is_scratch(settings) || settings.has(REPOSITORY)), Documented, message)
}

fn check_version(file_system: &Value, oldest: &str) -> Outcome {
    let version = file_system.text(VERSION);
    let is_valid = ["2.10", "2.12", "2.15"].contains(&version) && version >= oldest;
    refuse_if(!is_valid, Documented, format!("{VERSION} must be a known version, {oldest} or later."))
}

fn check_size(file_system: &Value) -> Outcome {
    let settings = &file_system[BLOCK];
    // kubernetes-sigs/aws-fsx-csi-driver#287
    let message = format!("{PER_UNIT} is not supported on scratch file systems.");
    refuse_as("IncompatibleParameterError", is_scratch(settings) && settings.has(PER_UNIT), Reported, message)?;

    let (sizes, step, per_unit): (&[i64], i64, &[i64]) =
        match (settings.text("DeploymentType"), file_system.text("StorageType")) {
            ("SCRATCH_1", "SSD") => (&[1200, 2400], 3600, &[]),
            ("SCRATCH_2", "SSD") => (&[1200], 2400, &[]),
            ("PERSISTENT_1", "SSD") => (&[1200], 2400, &[50, 100, 200]),
            ("PERSISTENT_1", "HDD") => (&[], if settings[PER_UNIT] == 12 { 6000 } else { 1800 }, &[12, 40]),
            ("PERSISTENT_2", "SSD") => (&[1200], 2400, &[125, 250, 500, 1000]),
            ("PERSISTENT_2", "INTELLIGENT_TIERING") => return check_elastic(file_system),
            _ => return Err(settings::unsupported(file_system, BLOCK)),
        };
    let is_offered = per_unit.is_empty() || per_unit.contains(&settings.number(PER_UNIT));
    let message = format!("{PER_UNIT} must be one of {per_unit:?}.");
    refuse_as("InvalidPerUnitStorageThroughput", !is_offered, Documented, message)?;
    refuse_if(settings.has(THROUGHPUT), Documented, "Only Intelligent-Tiering takes a ThroughputCapacity.")?;
    if file_system["StorageType"] == "HDD" {
        settings.require(&["DriveCacheType"])?;
    }

    let capacity = file_system.number(CAPACITY);
    let fits = sizes.contains(&capacity) || (capacity > 0 && capacity % step == 0);
    refuse_if(!fits, Documented, format!("{CAPACITY} must be one of {sizes:?} or a multiple of {step} GiB."))?;
    check_metadata(settings, automatic_metadata_iops(file_system))
}

fn check_elastic(file_system: &Value) -> Outcome {
    settings::check_elastic(file_system, BLOCK, READ_CACHE)?;
    let settings = &file_system[BLOCK];
    refuse_if(settings.has(PER_UNIT), Documented, format!("Intelligent-Tiering takes no {PER_UNIT}."))?;
    let throughput = settings.number(THROUGHPUT);
    let is_offered = [1000, 2000].contains(&throughput) || (throughput > 0 && throughput % 4000 == 0);
    refuse_if(!is_offered, Documented, format!("{THROUGHPUT} must be 1000, 2000 or a multiple of 4000."))?;
    check_metadata(settings, automatic_metadata_iops(file_system))
}

fn check_metadata(settings: &Value, least: i64) -> Outcome {
    let iops = settings[METADATA].number("Iops");
    let is_offered = iops >= least && ([1500, 3000, 6000].contains(&iops) || iops % 12_000 == 0);
    let message = format!("Metadata Iops must be 1500, 3000, 6000 or a multiple of 12000, and at least {least}.");
    refuse_if(settings[METADATA]["Mode"] == "USER_PROVISIONED" && !is_offered, Documented, message)
}

/// Evidence: documented for SSD storage, assumed for Intelligent-Tiering.
fn automatic_metadata_iops(file_system: &Value) -> i64 {
    match file_system.number(CAPACITY) {
        ..=1200 => 1500,
        1201..=2400 => 3000,
        2401..=9600 => 6000,
        capacity => (capacity / 24_000).max(1) * 12_000,
    }
}

/// Automatic metadata IOPS show a number, and only enabled logging has a destination. Evidence: documented.
fn rewrite(scope: &Scope, file_system: &mut Value) {
    let stream = format!("datarepo_{}", file_system.text("FileSystemId"));
    let automatic = json!({"Mode": "AUTOMATIC", "Iops": automatic_metadata_iops(file_system)});
    let settings = file_system.slot(BLOCK);
    if settings[METADATA]["Mode"] == "AUTOMATIC" {
        settings.put(METADATA, automatic);
    }
    settings::show_read_cache_size(settings, READ_CACHE);
    let destination = settings.remove("LogConfiguration.Destination");
    if !matches!(settings.text("LogConfiguration.Level"), "" | "DISABLED") {
        settings.put("LogConfiguration.Destination", settings::log_stream(scope, &destination, "lustre", &stream));
    }
}

fn check_change(change: &Change) -> Outcome {
    let (current, asked) = (&change.current[BLOCK], &change.asked[BLOCK]);
    check_backups(&change.wanted[BLOCK])?;
    let message = "AutoImportPolicy needs a file system that was created with an ImportPath.";
    refuse_if(asked.has(REPOSITORY) && !current.has(REPOSITORY), Documented, message)?;

    if change.touches(Aspect::Storage) {
        refuse_if(current["DeploymentType"] == "SCRATCH_1", Documented, "SCRATCH_1 file systems cannot grow.")?;
        let (old, new) = change.numbers(CAPACITY);
        refuse_if(new <= old, Documented, format!("{CAPACITY} must be more than {old} GiB."))?;
    }
    if change.touches(Aspect::Metadata) {
        refuse_if(!current.has(METADATA), Documented, format!("The file system was created without {METADATA}."))?;
        let (old, new) = change.numbers("LustreConfiguration.MetadataConfiguration.Iops");
        refuse_if(new < old, Documented, format!("Metadata Iops cannot fall below {old}."))?;
        // hashicorp/terraform-provider-aws#44432
        refuse_if(change.touches(Aspect::Storage), Reported, "Update metadata Iops first, then StorageCapacity.")?;
    }
    if change.touches(Aspect::Version) {
        check_version(&change.wanted, change.current.text(VERSION))?;
        let is_alone = change.asked == change.asked.pick(&[VERSION]);
        refuse_if(!is_alone, Assumed, format!("{VERSION} cannot be updated together with anything else."))?;
    }
    Ok(())
}
