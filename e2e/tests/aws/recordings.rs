//! Descriptions that the real AWS gave: each can be observed, and a spec made from it plans no step.

use std::collections::BTreeSet;

use super::{fields::in_spec_form, *};

#[test]
fn a_spec_made_from_any_recorded_description_plans_no_step() {
    let Ok(text) = std::fs::read_to_string(fairlead_lab::data("fsx-responses.jsonl")) else {
        return eprintln!("skipped: the recordings of FSx's replies are absent");
    };
    let (aws, mut seen, mut cases) = (Storage::new(), BTreeSet::new(), Vec::new());
    let lists = [
        ("FSXFileSystem", "FileSystems", "FileSystem"),
        ("FSXVolume", "Volumes", "Volume"),
        ("FSXStorageVirtualMachine", "StorageVirtualMachines", "StorageVirtualMachine"),
        ("FSXBackup", "Backups", "Backup"),
    ];
    for line in text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        for (kind, list, one) in lists {
            let descriptions = line["body"][list].as_array().into_iter().flatten().chain(line["body"].get(one));
            for description in descriptions.filter(|it| seen.insert(it.to_string())) {
                cases.push((kind, format!("{one}Id"), on_the_wire(description)));
            }
        }
    }
    assert!(seen.len() > 30, "{}", seen.len());
    // Recordings share ids, so they keep their order.
    let chosen = sample::sample((0..cases.len()).collect(), 12, &mut sample::dice());
    for (_, (kind, id, description)) in cases.into_iter().enumerate().filter(|(index, _)| chosen.contains(index)) {
        observe(&aws, kind, &id, description);
    }
    assert_none(aws.relay.writes());
}

fn observe(aws: &Storage, kind: &str, id: &str, description: Value) {
    assert!(aws.fsx.plant(description.clone()));
    let mut spec = merged(&in_spec_form(&description, &aws.schema(kind)), &json!({"mode": "Observe"}));
    let tags = description["Tags"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|tag| (tag["Key"].as_str().unwrap(), tag["Value"].clone()));
    spec["tags"] = tags.filter(|(key, _)| !key.starts_with("aws:")).collect();
    let parents =
        if ["FSXFileSystem", "FSXBackup"].contains(&kind) { Vec::new() } else { parents(aws, &description, &mut spec) };

    // A listing from before the planting may show an earlier recording with this id.
    aws.kill();
    let resource = aws.declare(kind, "recorded", spec);
    aws.start();
    let reason = match description["Lifecycle"].as_str() {
        Some("CREATING" | "PENDING") => "Creating",
        Some("DELETING") => "Deleting",
        _ => "Synced",
    };
    let status = aws.expect(&resource, reason, &[]);
    assert_eq!(status["plan"], Value::Null, "{description}");
    assert!(reason == "Deleting" || aws.id(&resource) == description[id]);
    for resource in parents.iter().chain([&resource]) {
        aws.remove(resource);
    }
}

/// Stands in for the parents, which a recording need not include.
fn parents(aws: &Storage, child: &Value, spec: &mut Value) -> Vec<Handle> {
    let (id, svm) = (&child["FileSystemId"], &child["OntapConfiguration"]["StorageVirtualMachineId"]);
    let kind = child.get("VolumeType").cloned().unwrap_or(json!("ONTAP"));
    aws.fsx.plant(
        json!({"FileSystemId": id, "FileSystemType": kind, "Lifecycle": "AVAILABLE", "DNSName": "fs.example.com"}),
    );
    let mut parents =
        vec![aws.file_system("parent", json!({"mode": "Observe", "fileSystemId": id, "fileSystemType": kind}))];
    if svm.is_null() {
        spec["fileSystemRef"] = named("parent");
    } else {
        let arn = format!(
            "arn:aws:fsx:eu-west-1:123456789012:storage-virtual-machine/{}/{}",
            id.as_str().unwrap(),
            svm.as_str().unwrap()
        );
        aws.fsx.plant(
            json!({"StorageVirtualMachineId": svm, "FileSystemId": id, "Lifecycle": "CREATED", "ResourceARN": arn}),
        );
        let machine = json!({"mode": "Observe", "fileSystemRef": named("parent"), "storageVirtualMachineId": svm});
        parents.push(aws.declare("FSXStorageVirtualMachine", "parent", machine));
        spec["storageVirtualMachineRef"] = named("parent");
    }
    parents
}

/// Some recordings hold times as the recorder printed them, and the wire has seconds.
fn on_the_wire(value: &Value) -> Value {
    let entry =
        |(key, value): (&String, &Value)| match value.as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok()) {
            Some(time) if key.ends_with("Time") => (key.clone(), json!(time.as_second())),
            _ => (key.clone(), on_the_wire(value)),
        };
    match value {
        Value::Object(entries) => entries.iter().map(entry).collect(),
        Value::Array(items) => items.iter().map(on_the_wire).collect(),
        other => other.clone(),
    }
}
