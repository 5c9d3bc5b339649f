//! The limits that the API model puts on a field, in whichever request and at whichever depth it appears.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::tags;
use crate::refusal::{Evidence::Documented, Outcome, refuse_if};

pub(super) fn check(value: &Value) -> Outcome {
    match value {
        Value::Array(items) => items.iter().try_for_each(check),
        Value::Object(fields) => fields.iter().filter(|(_, value)| !value.is_null()).try_for_each(|(name, value)| {
            if matches!(name.as_str(), "Tags" | "FinalBackupTags") {
                tags::check(value)?;
            }
            refuse_if(!allows(name, value), Documented, format!("The value of {name} is not valid."))?;
            check(value)
        }),
        _ => Ok(()),
    }
}

fn allows(name: &str, value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    let is_within = |range: RangeInclusive<i64>| value.as_i64().is_some_and(|number| range.contains(&number));
    let has_items = |range: RangeInclusive<usize>| value.as_array().is_some_and(|items| range.contains(&items.len()));
    let has_length = |range: RangeInclusive<usize>| range.contains(&text.chars().count());
    match name {
        "ClientRequestToken" => has_length(1..=63) && is_made_of(text, "_.-"),
        "AutomaticBackupRetentionDays" => is_within(0..=90),
        "DailyAutomaticBackupStartTime" => is_time_of_day(text),
        "WeeklyMaintenanceStartTime" => {
            text.split_once(':').is_some_and(|(day, time)| is_number(day, 1, 1..=7) && is_time_of_day(time))
        }
        "FsxAdminPassword" | "SvmAdminPassword" => has_length(8..=50),
        "NetBiosName" => has_length(1..=15),
        "MaxResults" => is_within(1..=i32::MAX.into()),
        "StorageCapacity" | "ThroughputCapacity" => is_within(0..=i32::MAX.into()),
        "HAPairs" => is_within(1..=12),
        "ImportedFileChunkSize" => is_within(1..=512_000),
        "RecordSizeKiB" => [4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096].iter().any(|size| value == size),
        "CoolingPeriod" => is_within(2..=183),
        "JunctionPath" | "FileSystemPath" => text.starts_with('/'),
        "DataRepositoryPath" | "ImportPath" | "ExportPath" => text.len() > "s3://".len() && text.starts_with("s3://"),
        "DnsIps" => has_items(1..=3),
        "NfsExports" => has_items(0..=1),
        "TagKeys" => has_items(1..=50),
        _ if name.ends_with("Ids") || name == "Aliases" => has_items(0..=50),
        _ if name.ends_with("Configuration") => value.is_object(),
        _ => true,
    }
}

/// Whether `text` has only ASCII letters, digits and the characters in `others`.
pub(super) fn is_made_of(text: &str, others: &str) -> bool {
    text.chars().all(|character| character.is_ascii_alphanumeric() || others.contains(character))
}

fn is_time_of_day(text: &str) -> bool {
    text.split_once(':').is_some_and(|(hour, minute)| is_number(hour, 2, 0..=23) && is_number(minute, 2, 0..=59))
}

fn is_number(text: &str, digits: usize, range: RangeInclusive<u8>) -> bool {
    text.len() == digits && is_made_of(text, "") && text.parse().is_ok_and(|number| range.contains(&number))
}
