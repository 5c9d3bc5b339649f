//! From all that FSx has in a region to the resources that declare it.

use std::collections::BTreeMap;

use fairlead_core::{
    Api, Mark, Result, Strings,
    import::{Import, Imported, Mould, names},
    typed,
};
use serde_json::{Value, json};

use super::{
    census::{Thing, list},
    engine::{Entity, Phase, go_together},
    kinds::{Association, Backup, FileSystem, Svm, Volume},
};
use crate::{
    api::Aws,
    region::{
        calls::Collection,
        fields::{self, Fields},
    },
};

/// Fields of descriptions that AWS draws, derives or reports, as opposed to settings.
const REPORTED: &str = "administrativeActions creationTime dnsName endpointIpAddress endpoints failureDetails fileSystemId \
    flexCacheEndpointType lifecycle lifecycleTransitionReason maintenanceOperationsInProgress mountName \
    networkInterfaceIds ownerId parentVolumeId preferredFileServerIp remoteAdministrationEndpoint resourceARN \
    rootVolumeId storageVirtualMachineId storageVirtualMachineRoot subtype uuid volumePath vpcId";

/// Imports all storage behind an AWSConnection. Its resources name `connection`, if that is not the default one.
pub async fn import(api: &Api, connection: Option<&str>) -> Result<Import> {
    let Aws { inventory, .. } = typed(api)?;
    let all = [
        list(inventory, Collection::FileSystems).await?,
        list(inventory, Collection::Svms).await?,
        list(inventory, Collection::Volumes).await?,
        list(inventory, Collection::Associations).await?,
        list(inventory, Collection::Backups).await?,
    ];
    Ok(convert(all, connection))
}

fn convert(
    [mut file_systems, svms, volumes, associations, mut backups]: [Vec<Thing>; 5],
    connection: Option<&str>,
) -> Import {
    let mut importer = Importer { connection, names: BTreeMap::new(), import: Import::default() };
    let (roots, volumes): (Vec<Thing>, _) = volumes.into_iter().partition(is_root);
    let roots: BTreeMap<&str, &Thing> = roots.iter().map(|root| (&*root.id, root)).collect();
    for Thing { description, .. } in &mut file_systems {
        if let Some(root) = roots.get(fields::text(description, "openZFSConfiguration.rootVolumeId")) {
            let mut settings = root.description["openZFSConfiguration"].clone();
            // It is the file system's own capacity.
            fields::take(&mut settings, "storageCapacityQuotaGiB");
            *fields::slot(description, "openZFSConfiguration.rootVolumeConfiguration") = settings;
        }
    }
    importer.add::<FileSystem>(file_systems, &[]);
    importer.add::<Svm>(svms, &[("fileSystemRef", "fileSystemId")]);
    let parents = [
        ("storageVirtualMachineRef", "ontapConfiguration.storageVirtualMachineId"),
        ("parentVolumeRef", "openZFSConfiguration.parentVolumeId"),
        ("fileSystemRef", "fileSystemId"),
    ];
    importer.add::<Volume>(volumes, &parents);
    importer.add::<Association>(associations, &[("fileSystemRef", "fileSystemId")]);
    for Thing { description, .. } in &mut backups {
        // All else in it describes its source as that once was.
        *description = json!({"backupId": description["backupId"], "lifecycle": description["lifecycle"]});
    }
    importer.add::<Backup>(backups, &[]);
    if !importer.import.resources.is_empty() {
        let sentence = "AWS does not show security groups or passwords, which stay as they are. Automatic backups, \
                        snapshots and the root volumes of storage virtual machines have no resources.";
        importer.import.omit("all storage", sentence);
    }
    importer.import
}

/// Whether it is the volume that comes with an OpenZFS file system or a storage virtual machine.
fn is_root(Thing { description, .. }: &Thing) -> bool {
    let zfs = &description["openZFSConfiguration"];
    zfs.is_object() && zfs["parentVolumeId"].is_null()
        || description["ontapConfiguration"]["storageVirtualMachineRoot"] == true
}

/// What people call it, if anything.
fn title_of(thing: &Thing) -> Option<&str> {
    thing.tags.get("Name").map(String::as_str).or(thing.description["name"].as_str())
}

struct Importer<'a> {
    connection: Option<&'a str>,
    /// The name of each thing's resource, by its id.
    names: BTreeMap<String, String>,
    import: Import,
}

impl Importer<'_> {
    /// Adds a resource for each thing. It gets the first of the references in `parents` whose id has a resource.
    fn add<E: Entity>(&mut self, mut things: Vec<Thing>, parents: &[(&str, &str)]) {
        let what = |thing: &Thing| format!("{} {}", E::INFO.noun, thing.id);
        for thing in things.extract_if(.., |it| {
            matches!(Phase::of(fields::text(&it.description, "lifecycle")), Phase::Failed | Phase::Deleting)
        }) {
            self.import.omit(&what(&thing), format!("It is {}.", fields::text(&thing.description, "lifecycle")));
        }
        let mut counts: BTreeMap<Option<&str>, usize> = BTreeMap::new();
        for thing in &things {
            // One may be called by another's id.
            for title in [title_of(thing), Some(&thing.id)] {
                *counts.entry(title).or_default() += 1;
            }
        }
        let title = |it: &Thing| title_of(it).filter(|title| counts[&Some(*title)] == 1).unwrap_or(&it.id).to_owned();
        let by_title = names(things.iter().map(title));
        self.names.extend(things.iter().map(|thing| (thing.id.clone(), by_title[&title(thing)].clone())));

        // A thing that is left out takes with it those that lie in it.
        while let Some(index) = things.iter().position(|it| !parents.is_empty() && self.parent(it, parents).is_none()) {
            let thing = things.remove(index);
            self.names.remove(&thing.id);
            self.import.omit(&what(&thing), "What it lies in is not imported.");
        }

        let mould = Mould::of::<E::Spec>();
        for thing in &things {
            let mut spec = self.cast::<E>(thing, &mould, &what(thing));
            if let Some((field, name)) =
                self.parent(thing, parents).or(self.connection.map(|name| ("connectionRef", name)))
            {
                spec[field] = json!({"name": name});
            }
            self.import.resources.push(Imported::new(E::INFO.object_type, &self.names[&thing.id], what(thing), spec));
        }
    }

    /// The field and the name of the first of these references whose id has a resource.
    fn parent<'a>(&'a self, thing: &Thing, parents: &[(&'a str, &str)]) -> Option<(&'a str, &'a str)> {
        parents
            .iter()
            .find_map(|(field, id)| Some((*field, self.names.get(fields::text(&thing.description, id))?.as_str())))
    }

    fn cast<E: Entity>(&mut self, thing: &Thing, mould: &Mould, what: &str) -> Value {
        let mut view = thing.description.clone();
        fields::take(&mut view, "tags");
        E::reshape(&mut view);
        let (spec, rest) = mould.cast(view.clone());
        let reported: Vec<&str> = REPORTED.split(' ').collect();
        let is_lost = |(path, value): &&(String, Value)| {
            !fields::is_under(path, &reported) && !fields::canonical(path, value).is_null()
        };
        let lost: Vec<&str> = rest.iter().filter(is_lost).map(|(path, _)| path.as_str()).collect();
        if !lost.is_empty() {
            self.import.omit(what, format!("The spec has no field for {}.", lost.join(", ")));
        }

        let mut declared: Fields = fields::flatten(&spec);
        E::drop_echoes(&mut declared);
        let defaults = E::defaults(&view, &declared);
        let is_implied =
            |path: &String, value: &Value| fields::same(path, defaults.get(path).unwrap_or(&Value::Null), value);
        // A block that AWS takes only whole keeps the fields that it cannot be without.
        let stated: Vec<String> =
            declared.iter().filter(|(path, value)| !is_implied(path, value)).map(|it| it.0.clone()).collect();
        declared.retain(|path, value| *value != -1 && stated.iter().any(|it| it == path || go_together(it, path)));

        let mut spec = fields::nest(declared);
        let tags = thing.tags.iter().filter(|(key, _)| !key.starts_with("aws:") && !key.starts_with(Mark::PREFIX));
        let tags: Strings = tags.map(|(key, value)| (key.clone(), value.clone())).collect();
        if !tags.is_empty() {
            spec["tags"] = json!(tags);
        }
        spec["adopt"] = true.into();
        spec
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fairlead_fuzz::{mutated, seeded};

    use super::*;

    /// The descriptions in each collection, by their ids.
    fn region() -> Value {
        let lustre = json!({"dataRepositoryConfiguration": {"importPath": "s3://a/"}, "metadataConfiguration": {"mode": "AUTOMATIC"}});
        let ontap = json!({"throughputCapacity": 256, "throughputCapacityPerHAPair": 128, "haPairs": 2});
        let in_svm = json!({"storageVirtualMachineId": "svm", "sizeInBytes": 1 << 30, "sizeInMegabytes": 1024});
        let quotas = json!([{"type": "USER", "id": 0, "storageCapacityQuotaGiB": 0}]);
        let zfs = |parent: Value| {
            json!({"volumeType": "OPENZFS", "volumeId": "root", "fileSystemId": "zfs", "lifecycle": "AVAILABLE",
            "name": "a", "openZFSConfiguration": {"parentVolumeId": parent, "userAndGroupQuotas": quotas}})
        };
        json!([
            {
                "lustre": {"fileSystemType": "LUSTRE", "storageCapacity": 1200, "lustreConfiguration": lustre, "tags": {"Name": "a"}},
                "ontap": {"fileSystemType": "ONTAP", "ontapConfiguration": ontap, "tags": {"aws:a": "b", "fairlead.dev/owner": "c"}},
                "windows": {"fileSystemType": "WINDOWS", "windowsConfiguration": {"aliases": [{"name": "a"}]}},
                "zfs": {"fileSystemType": "OPENZFS", "openZFSConfiguration": {"rootVolumeId": "root"}},
            },
            {"svm": {"fileSystemId": "ontap", "name": "a", "lifecycle": "CREATED"}},
            {
                "root": zfs(Value::Null), "upper": zfs("root".into()), "lower": zfs("upper".into()),
                "in-svm": {"volumeType": "ONTAP", "fileSystemId": "ontap", "ontapConfiguration": in_svm},
            },
            {"link": {"fileSystemId": "lustre", "fileSystemPath": "/a", "s3": {"autoImportPolicy": {"events": ["NEW"]}}}},
            {"backup": {"backupId": "backup", "lifecycle": "AVAILABLE"}},
        ])
    }

    fn import(region: &Value) -> Vec<Imported> {
        let thing = |(id, description): (&String, &Value)| {
            let tags = serde_json::from_value(description["tags"].clone()).unwrap_or_default();
            description.is_object().then(|| Thing { id: id.clone(), description: description.clone(), tags })
        };
        let all: [Vec<Thing>; 5] =
            std::array::from_fn(|index| region[index].as_object().into_iter().flatten().filter_map(thing).collect());
        convert(all, Some("other")).resources
    }

    #[test]
    fn what_lies_in_a_thing_that_is_left_out_is_left_out_too() {
        let mut region = region();
        assert_eq!(import(&region).len(), 10);
        region[0]["ontap"]["lifecycle"] = "DELETING".into();
        region[0]["zfs"]["lifecycle"] = "DELETING".into();
        assert_eq!(import(&region).len(), 4);
    }

    #[test]
    fn a_throughput_that_no_number_can_hold_is_imported_as_it_is() {
        let mut region = region();
        region[0]["ontap"]["ontapConfiguration"]["haPairs"] = u64::MAX.into();
        assert!(import(&region).iter().any(|it| it.spec["ontapConfiguration"]["throughputCapacity"] == 256));
    }

    #[test]
    fn a_thing_that_is_called_by_anothers_id_does_not_get_its_name() {
        let mut region = region();
        region[0]["lustre"]["tags"]["Name"] = "zfs".into();
        assert_eq!(import(&region).iter().filter(|it| it.name == "zfs").count(), 1);
    }

    proptest::proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn each_resource_has_a_name_of_its_own_and_refers_only_to_what_is_imported(
            region in mutated(region(), &["FAILED", "DELETING", "ONTAP", "LUSTRE", "AUTOMATIC", "NONE", "lustre", "svm"]),
        ) {
            let resources = import(&region);
            let names: BTreeSet<_> = resources.iter().map(|it| (it.object_type.kind, it.name.as_str())).collect();
            assert_eq!(names.len(), resources.len());
            for Imported { spec, .. } in &resources {
                for parent in ["fileSystemRef", "storageVirtualMachineRef", "parentVolumeRef"].iter().filter_map(|it| spec.get(it)) {
                    assert!(names.iter().any(|it| parent["name"] == it.1), "{spec}");
                }
                assert!(spec["tags"].as_object().into_iter().flatten().all(|it| !it.0.starts_with(Mark::PREFIX)));
            }
        }
    }
}
