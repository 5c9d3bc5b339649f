//! Every field reaches AWS when it is set and when it is changed, and removing it ends as never having set it.
//!
//! The cases are checked against the schemas, so that a new field cannot go untested.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// Fields that say how a thing is managed, and have tests of their own.
const NOT_SETTINGS: &str = "mode adopt deletionPolicy output volumeClaim tags skipFinalBackup \
    deleteChildVolumesAndSnapshots fileSystemId volumeId storageVirtualMachineId associationId backupId";

/// All of a request or a description that a schema has fields for, under the schema's names.
pub fn in_spec_form(value: &Value, schema: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| in_spec_form(item, &schema["items"])).collect(),
        // A description lists aliases with their state.
        Value::Object(entries) if schema["type"] == "string" => entries["Name"].clone(),
        Value::Object(entries) => {
            let nested = value["DataRepositoryConfiguration"].as_object().into_iter().flatten();
            let field = |(key, value): (&String, &Value)| {
                let (name, schema) =
                    schema["properties"].as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?;
                (name != "tags").then(|| (name.clone(), in_spec_form(value, schema)))
            };
            entries.iter().chain(nested).filter_map(field).collect()
        }
        other => other.clone(),
    }
}

fn leaves(
    tree: &Value,
    below: impl Fn(&Value) -> Option<&serde_json::Map<String, Value>> + Copy,
) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    for (name, value) in below(tree).into_iter().flatten().filter(|(name, _)| !name.ends_with("Ref")) {
        match below(value) {
            Some(_) => {
                all.extend(leaves(value, below).into_iter().map(|(path, leaf)| (format!("{name}.{path}"), leaf)));
            }
            None => drop(all.insert(name.clone(), value.clone())),
        }
    }
    all.retain(|path, _| {
        !NOT_SETTINGS.split(' ').any(|name| path.split('.').next() == Some(name)) || path.contains("Configuration.")
    });
    all
}

/// A thing that is created as `base` with `first`, edited to `base` with `second`, and then to `base` alone.
struct Case {
    kind: &'static str,
    base: Value,
    first: Value,
    second: Value,
}

const LOG: &str = "arn:aws:logs:eu-west-1:123456789012:log-group:/aws/fsx/";
/// These have no default to return to.
const KEPT: [&str; 4] = ["StartTime", "routeTableIds", "securityStyle", "DirectoryConfiguration"];

#[expect(clippy::too_many_lines, reason = "one table")]
fn file_systems() -> Vec<Case> {
    let schedule = |n: u32| json!({"weeklyMaintenanceStartTime": format!("{n}:01:00"), "dailyAutomaticBackupStartTime": format!("0{n}:30"), "automaticBackupRetentionDays": n});
    let iops = |n: u32| json!({"mode": "USER_PROVISIONED", "iops": n * 6000});
    let cache = |n: u32| json!({"sizingMode": "USER_PROVISIONED", "sizeGiB": n * 100});
    let case = |base: Value, block: &str, settings: &dyn Fn(u32) -> Value| {
        let [first, second] = [1, 2].map(|n| json!({block: settings(n)}));
        Case { kind: "FSXFileSystem", base, first, second }
    };
    let multi_az = |block: &str, more: Value| {
        let settings = json!({"deploymentType": "MULTI_AZ_1", "preferredSubnetId": OTHER_SUBNET, "endpointIpAddressRange": "10.9.0.0/24"});
        json!({"subnetIds": [SUBNET, OTHER_SUBNET], block: merged(&settings, &more)})
    };
    let routed = |n: u32, more: Value| {
        merged(
            &merged(&schedule(n), &more),
            &json!({"routeTableIds": [format!("rtb-0000000{n}"), "rtb-0fffffff"], "diskIopsConfiguration": iops(n)}),
        )
    };
    let elastic = |block: &str, settings: Value| json!({"storageType": "INTELLIGENT_TIERING", "storageCapacity": null, block: settings});
    let directory = |n: u32| {
        json!({
            "domainName": "corp.example.com", "dnsIps": [format!("10.0.0.{n}")], "fileSystemAdministratorsGroup": "Admins",
            "organizationalUnitDistinguishedName": "OU=Storage", "userName": format!("joiner{n}"), "passwordRef": {"name": "password", "key": "it"},
        })
    };
    let secret = json!({"domainName": "corp.example.com", "dnsIps": ["10.0.0.1"], "domainJoinServiceAccountSecret": "arn:aws:secretsmanager:eu-west-1:123456789012:secret:joiner"});
    let (l, z, o, w) = ("lustreConfiguration", "openZFSConfiguration", "ontapConfiguration", "windowsConfiguration");
    let fixed = json!({"fileSystemTypeVersion": "2.15", "securityGroupIds": [GROUP], "kmsKeyId": "alias/ours", "networkType": "IPV4", l: {"efaEnabled": true, "copyTagsToBackups": true, "metadataConfiguration": {"mode": "AUTOMATIC"}}});
    let legacy = json!({"deploymentType": "PERSISTENT_1", "perUnitStorageThroughput": 12, "driveCacheType": "READ", "importPath": "s3://data/in/", "exportPath": "s3://data/out/", "importedFileChunkSize": 512});
    vec![
        case(lustre(fixed), l, &|n| {
            merged(
                &schedule(n),
                &json!({
                    "dataCompressionType": "LZ4", "logConfiguration": {"level": "WARN_ONLY", "destination": format!("{LOG}{n}")},
                    "rootSquashConfiguration": {"rootSquash": format!("{n}:{n}"), "noSquashNids": [format!("10.0.0.{n}@tcp")]},
                }),
            )
        }),
        case(
            lustre(json!({l: {"metadataConfiguration": iops(2)}})),
            l,
            &|n| json!({"perUnitStorageThroughput": 250 * n}),
        ),
        case(
            lustre(json!({"storageType": "HDD", "storageCapacity": 6000, l: legacy})),
            l,
            &|n| json!({"autoImportPolicy": if n == 1 { "NEW" } else { "NEW_CHANGED" }}),
        ),
        case(
            lustre(elastic(
                l,
                json!({"perUnitStorageThroughput": null, "throughputCapacity": 4000, "dataReadCacheConfiguration": cache(3)}),
            )),
            l,
            &|n| json!({"throughputCapacity": 4000 * n, "dataReadCacheConfiguration": cache(n)}),
        ),
        case(
            openzfs(multi_az(
                z,
                json!({"throughputCapacity": 160, "rootVolumeConfiguration": {"copyTagsToSnapshots": true}}),
            )),
            z,
            &|n| {
                routed(
                    n,
                    json!({"throughputCapacity": 320 * n, "copyTagsToBackups": true, "copyTagsToVolumes": true, "rootVolumeConfiguration": zfs_settings(n)}),
                )
            },
        ),
        case(
            merged(
                &openzfs(multi_az(z, json!({"throughputCapacity": 160}))),
                &elastic(z, json!({"readCacheConfiguration": cache(3)})),
            ),
            z,
            &|n| json!({"readCacheConfiguration": cache(n)}),
        ),
        case(ontap(multi_az(o, json!({}))), o, &|n| routed(n, json!({"throughputCapacity": 256 * n}))),
        case(
            ontap(
                json!({"storageCapacity": 2048, o: {"deploymentType": "SINGLE_AZ_2", "throughputCapacity": null, "haPairs": 2, "throughputCapacityPerHAPair": 1536}}),
            ),
            o,
            &|n| json!({"throughputCapacityPerHAPair": 3072 * n}),
        ),
        case(
            windows(multi_az(
                w,
                json!({"endpointIpAddressRange": null, "throughputCapacity": 32, "copyTagsToBackups": true}),
            )),
            w,
            &|n| {
                merged(
                    &schedule(n),
                    &json!({
                        "throughputCapacity": 64 * n, "diskIopsConfiguration": iops(n), "aliases": [format!("files{n}.example.com"), "share.example.com"],
                        "auditLogConfiguration": {"fileAccessAuditLogLevel": "SUCCESS_ONLY", "fileShareAccessAuditLogLevel": "FAILURE_ONLY", "auditLogDestination": format!("{LOG}{n}")},
                    }),
                )
            },
        ),
        case(
            windows(json!({w: {"activeDirectoryId": null, "selfManagedActiveDirectoryConfiguration": directory(3)}})),
            w,
            &|n| json!({"selfManagedActiveDirectoryConfiguration": directory(n)}),
        ),
        case(
            windows(json!({w: {"activeDirectoryId": null, "selfManagedActiveDirectoryConfiguration": secret}})),
            w,
            &|_| json!({}),
        ),
    ]
}

fn zfs_settings(n: u32) -> Value {
    let clients = [1, 2].map(|net| json!({"clients": format!("10.{n}.{net}.0/24"), "options": ["crossmnt", "rw"]}));
    let quotas = [1, 2].map(|id| json!({"type": "USER", "id": id, "storageCapacityQuotaGiB": n}));
    json!({
        "recordSizeKiB": 16 * n, "dataCompressionType": "ZSTD", "readOnly": true, "userAndGroupQuotas": quotas,
        "nfsExports": [{"clientConfigurations": clients}],
    })
}

fn children() -> Vec<Case> {
    let case = |kind, base: Value, settings: &dyn Fn(u32) -> Value| Case {
        kind,
        base,
        first: settings(1),
        second: settings(2),
    };
    let in_svm = |settings: Value| json!({"storageVirtualMachineRef": named("svm"), "ontapConfiguration": settings});
    let member = |n: u32, account: Value| {
        let directory = json!({"domainName": "corp.example.com", "dnsIps": [format!("10.0.0.{n}")], "fileSystemAdministratorsGroup": "Admins", "organizationalUnitDistinguishedName": "OU=Storage"});
        json!({"activeDirectoryConfiguration": {"netBiosName": "files", "selfManagedActiveDirectoryConfiguration": merged(&directory, &account)}})
    };
    let in_ontap = json!({"fileSystemRef": named("netapp"), "rootVolumeSecurityStyle": "NTFS"});
    let link = json!({"fileSystemRef": named("lustre"), "fileSystemPath": "/in", "dataRepositoryPath": "s3://data/in/", "batchImportMetaDataOnCreate": true});
    vec![
        case(
            "FSXVolume",
            json!({"fileSystemRef": named("zfs"), "volumeType": "OPENZFS", "name": "data", "openZFSConfiguration": {"copyTagsToSnapshots": true}}),
            &|n| {
                let limits = json!({"storageCapacityQuotaGiB": 10 * n, "storageCapacityReservationGiB": n});
                json!({"name": format!("name{n}"), "openZFSConfiguration": merged(&zfs_settings(n), &limits)})
            },
        ),
        case(
            "FSXVolume",
            in_svm(
                json!({"sizeInBytes": 1 << 30, "junctionPath": "/data", "ontapVolumeType": "RW", "volumeStyle": "FLEXVOL"}),
            ),
            &|n| {
                json!({"ontapConfiguration": {
                    "sizeInBytes": n << 28, "junctionPath": format!("/at{n}"), "securityStyle": "MIXED", "storageEfficiencyEnabled": true,
                    "snapshotPolicy": format!("policy{n}"), "copyTagsToBackups": true, "tieringPolicy": {"name": "AUTO", "coolingPeriod": 10 * n},
                }})
            },
        ),
        case(
            "FSXVolume",
            in_svm(json!({"sizeInMegabytes": 50})),
            &|n| json!({"ontapConfiguration": {"sizeInMegabytes": 100 * n}}),
        ),
        case("FSXStorageVirtualMachine", merged(&in_ontap, &json!({"name": "joined"})), &|n| {
            member(n, json!({"userName": format!("joiner{n}"), "passwordRef": {"name": "password", "key": "it"}}))
        }),
        case("FSXStorageVirtualMachine", in_ontap, &|n| {
            member(
                n,
                json!({"domainJoinServiceAccountSecret": format!("arn:aws:secretsmanager:eu-west-1:123456789012:secret:{n}")}),
            )
        }),
        case("FSXDataRepositoryAssociation", link, &|n| {
            let events = |event| json!({"events": if n == 1 { vec![event] } else { vec!["CHANGED", event] }});
            json!({"importedFileChunkSize": 100 * n, "s3": {"autoImportPolicy": events("NEW"), "autoExportPolicy": events("NEW")}})
        }),
    ]
}

/// A thing's settings by path, without what FSx itself adds to them.
fn shown(aws: &Storage, resource: &Handle, schema: &Value) -> BTreeMap<String, Value> {
    fn tidy(value: &Value) -> Value {
        match value {
            Value::Array(items) => {
                let mut items: Vec<Value> = items.iter().filter(|item| item["id"] != 0).map(tidy).collect();
                items.sort_by_key(Value::to_string);
                items.into()
            }
            Value::Object(entries) => entries.iter().map(|(key, value)| (key, tidy(value))).collect(),
            Value::String(text) => text.split(":log-stream:").next().into(),
            other => other.clone(),
        }
    }
    let mut stored = aws.stored(resource);
    if let Some(root) =
        aws.fsx.volumes().iter().find(|it| it["VolumeId"] == stored["OpenZFSConfiguration"]["RootVolumeId"])
    {
        stored["OpenZFSConfiguration"]["RootVolumeConfiguration"] = root["OpenZFSConfiguration"].clone();
    }
    leaves(&tidy(&in_spec_form(&stored, schema)), Value::as_object)
}

fn run(aws: &Storage, cases: Vec<Case>) {
    aws.put_secret("password", "it", "the-1st-password");
    let mut tested: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for Case { kind, base, first, second } in cases {
        let (schema, base) = (aws.schema(kind), merged(&base, &json!({"deletionPolicy": "Delete"})));
        let settle = |spec: Value| {
            let resource = aws.declare(kind, "subject", spec.clone());
            aws.converge(&resource);
            let mut shown = shown(aws, &resource, &schema);
            // What FSx never shows as it was given must have been in the request.
            let creation = aws.fsx.calls().into_iter().rfind(|call| call.operation.starts_with("Create")).unwrap();
            let sent = leaves(&in_spec_form(&creation.body, &schema), Value::as_object);
            shown.extend(
                sent.into_iter()
                    .filter(|it| ["securityGroupIds", "kmsKeyId", "rootVolumeSecurityStyle"].contains(&&*it.0)),
            );
            for (path, value) in leaves(&spec, Value::as_object) {
                assert_eq!(shown.get(&path), Some(&value), "{path}");
            }
            let is_unset = |value: &Value| [json!([]), json!("0:0"), json!("DISABLED")].contains(value);
            shown.retain(|path, value| {
                !is_unset(value) && !KEPT.iter().any(|kept| path.contains(kept)) && !path.starts_with("kms")
            });
            (resource, shown)
        };
        let (resource, fresh) = settle(base.clone());
        aws.remove(&resource);
        for patch in [&first, &second] {
            settle(merged(&base, patch));
            tested.entry(kind).or_default().extend(leaves(&merged(&base, patch), Value::as_object).into_keys());
        }
        assert_eq!(settle(base).1, fresh);
        aws.assert_quiet(&[&resource]);
        aws.remove(&resource);
    }
    for (kind, tested) in tested {
        let all = leaves(&aws.schema(kind), |schema| schema["properties"].as_object());
        assert_none(all.into_keys().filter(|path| !tested.contains(path)).collect());
    }
}

#[test]
fn every_field_of_a_file_system_is_set_changed_and_removed() {
    run(&Storage::new(), file_systems());
}

#[test]
fn every_field_of_a_volume_a_machine_and_an_association_is_set_changed_and_removed() {
    let aws = Storage::new();
    aws.provision_parents();
    aws.provide("FSXStorageVirtualMachine", "svm", json!({"fileSystemRef": named("netapp")}));
    run(&aws, children());
}
