//! The AWS kinds. Each test has an FSx simulator of its own; IAM and STS are one shared moto.

mod bad_input;
mod children;
mod claims;
mod commands;
mod connections;
mod crashes;
mod deletion;
mod duplicates;
mod fields;
mod isolation;
mod ownership;
mod recordings;
mod roles;
mod subjects;
mod tenants;
mod updates;

use std::{sync::LazyLock, time::Duration};

use fairlead_lab::{Cloud, Moto};
use fsx_simulator::Simulator;

use crate::support::*;

pub static MOTO: LazyLock<Moto> = LazyLock::new(|| Moto::start().unwrap());

const SUBNET: &str = "subnet-0a1b2c3d";
const OTHER_SUBNET: &str = "subnet-0e4f5a6b";
const GROUP: &str = "sg-0a1b2c3d";
const MEMO: &str = "fairlead.dev/memo";

fn lustre(patch: Value) -> Value {
    let settings = json!({"deploymentType": "PERSISTENT_2", "perUnitStorageThroughput": 125});
    sized("LUSTRE", 1200, json!({"lustreConfiguration": settings}), patch)
}

fn scratch(patch: Value) -> Value {
    sized("LUSTRE", 1200, json!({"lustreConfiguration": {"deploymentType": "SCRATCH_2"}}), patch)
}

fn openzfs(patch: Value) -> Value {
    let settings = json!({"deploymentType": "SINGLE_AZ_1", "throughputCapacity": 64});
    sized("OPENZFS", 100, json!({"openZFSConfiguration": settings}), patch)
}

fn ontap(patch: Value) -> Value {
    let settings = json!({"deploymentType": "SINGLE_AZ_1", "throughputCapacity": 128});
    sized("ONTAP", 1024, json!({"ontapConfiguration": settings}), patch)
}

fn windows(patch: Value) -> Value {
    let settings = json!({"throughputCapacity": 8, "activeDirectoryId": "d-0123456789"});
    sized("WINDOWS", 100, json!({"windowsConfiguration": settings}), patch)
}

fn sized(kind: &str, size: u32, block: Value, patch: Value) -> Value {
    merged(&merged(&json!({"fileSystemType": kind, "storageCapacity": size, "subnetIds": [SUBNET]}), &block), &patch)
}

fn named(name: &str) -> Value {
    json!({"name": name})
}

/// A scene with the connection `default`, on which the test's namespace is an administrator. Drift is put back
/// within a second, and FSx finishes all work at once unless the test says otherwise.
pub struct Storage {
    scene: Scene,
    pub fsx: Simulator,
    /// Between the operator and AWS.
    pub relay: Relay,
    connection: Handle,
}

wraps_scene!(Storage);

/// Whatever a test was about, the policy that we ship must allow every call that it led to.
impl Drop for Storage {
    fn drop(&mut self) {
        let policy = include_str!("../../../deploy/iam-policy.json");
        let operations = self.relay.calls().into_iter().filter_map(|call| call.operation);
        let needs_no_right = |name: &String| ["GetCallerIdentity", "AssumeRole"].contains(&&**name);
        let unlisted = operations.filter(|name| !needs_no_right(name) && !policy.contains(&format!(":{name}\"")));
        if !std::thread::panicking() {
            assert_none(unlisted.collect());
        }
    }
}

impl Storage {
    fn new() -> Self {
        let (Cloud { fsx, relay }, scene) = (Cloud::start(&MOTO).unwrap(), Scene::new());
        let aws = Self { scene, fsx, relay, connection: Handle::new("AWSConnection", "", "default") };
        aws.fsx.set_instant(true);
        aws.ready(&aws.apply(&aws.connection, connection_spec(&aws, &aws.relay)));
        aws
    }

    /// The same, but the namespace is a tenant with this grant.
    fn for_tenant(grant: Value) -> Self {
        let aws = Self::new();
        aws.grant(grant);
        aws
    }

    fn grant(&self, patch: Value) {
        let grant = json!({"namespaces": [self.ns], "subnetIds": [SUBNET, OTHER_SUBNET], "securityGroupIds": [GROUP]});
        self.reconnect(json!({"admins": null, "tenants": [merged(&grant, &patch)]}));
    }

    fn reconnect(&self, patch: Value) {
        self.edit(&self.connection, patch);
        self.ready(&self.connection);
    }

    #[track_caller]
    fn declare(&self, kind: &str, name: &str, spec: Value) -> Handle {
        self.apply(&Handle::new(kind, &self.ns, name), spec)
    }

    #[track_caller]
    fn file_system(&self, name: &str, spec: Value) -> Handle {
        self.declare("FSXFileSystem", name, spec)
    }

    /// Declares a resource, and waits until it is Ready.
    #[track_caller]
    fn provide(&self, kind: &str, name: &str, spec: Value) -> Handle {
        let resource = self.declare(kind, name, spec);
        self.ready(&resource);
        resource
    }

    #[track_caller]
    fn provision(&self, name: &str, spec: Value) -> Handle {
        self.provide("FSXFileSystem", name, spec)
    }

    /// One file system of each type that has children.
    fn provision_parents(&self) {
        for (name, spec) in [("zfs", openzfs(json!({}))), ("netapp", ontap(json!({}))), ("lustre", lustre(json!({})))] {
            self.provision(name, spec);
        }
    }

    /// Waits until a resource has nothing left to do, while cool-downs fly by.
    #[track_caller]
    fn converge(&self, resource: &Handle) {
        eventually(|| {
            self.fsx.advance(Duration::from_hours(9));
            let object = self.get(resource);
            let (status, generation) = (&object["status"], &object["metadata"]["generation"]);
            let is_done = status["conditions"][0]["reason"] == "Synced" && status["plan"].is_null();
            ensure!(is_done && status["observedGeneration"] == *generation, "{status}");
            Ok(())
        });
    }

    /// Waits until a resource shows the id of its thing.
    #[track_caller]
    fn id(&self, resource: &Handle) -> String {
        let output = id_field(resource).unwrap();
        eventually(|| Ok(serde_json::from_value(self.get(resource)["status"]["outputs"][output].clone())?))
    }

    fn everything(&self) -> Vec<Value> {
        let fsx = &self.fsx;
        [fsx.file_systems(), fsx.volumes(), fsx.storage_virtual_machines(), fsx.associations(), fsx.backups()].concat()
    }

    /// A resource's thing as FSx has it.
    #[track_caller]
    fn stored(&self, resource: &Handle) -> Value {
        let id = format!("/{}", self.id(resource));
        self.everything().into_iter().find(|thing| thing["ResourceARN"].as_str().unwrap().ends_with(&id)).unwrap()
    }

    #[track_caller]
    fn tag(&self, resource: &Handle, key: &str) -> Value {
        let tags = self.stored(resource)["Tags"].take();
        tags.as_array().unwrap().iter().find(|tag| tag["Key"] == key).map_or(Value::Null, |tag| tag["Value"].clone())
    }

    /// Tags a thing behind the operator's back.
    fn put_tag(&self, resource: &Handle, key: &str, value: &str) {
        let request =
            json!({"ResourceARN": self.stored(resource)["ResourceARN"], "Tags": [{"Key": key, "Value": value}]});
        self.fsx.call("TagResource", request).unwrap();
    }

    /// The requests of one operation so far, without their tokens.
    fn requests(&self, operation: &str) -> Vec<Value> {
        let calls = self.fsx.calls().into_iter().filter(|call| call.operation == operation);
        calls.map(|call| merged(&call.body, &json!({"ClientRequestToken": null}))).collect()
    }

    /// The writes to AWS that are made while `work` runs.
    fn writes_during(&self, work: impl FnOnce()) -> Vec<String> {
        self.relay.writes_during(work)
    }

    /// Waits for two more passes over each resource, and so for one that began from now on.
    fn await_passes(&self, resources: &[&Handle]) {
        let before: Vec<usize> = resources.iter().map(|resource| self.passes(resource)).collect();
        becomes(|| resources.iter().zip(&before).all(|(resource, before)| self.passes(resource) >= before + 2), true);
    }

    /// Asserts that further passes over the resources write nothing anywhere, and that FSx has refused no write.
    #[track_caller]
    fn assert_quiet(&self, resources: &[&Handle]) {
        // The pass that wrote the latest status may still have an Event to leave.
        let ended: Vec<usize> = resources.iter().map(|resource| self.passes(resource)).collect();
        becomes(|| resources.iter().zip(&ended).all(|(resource, ended)| self.passes(resource) > *ended), true);
        assert_none(self.kube_writes_during(|| assert_none(self.writes_during(|| self.await_passes(resources)))));
        assert_none(self.fsx.calls().into_iter().filter(|call| call.is_write() && call.error.is_some()).collect());
    }

    /// Has three minutes pass since a resource's attempt at a creation, for FSx and for its memo alike.
    fn outwait_attempt(&self, resource: &Handle) {
        self.backdate_attempt(resource, || {
            self.fsx.advance(Duration::from_mins(3));
            // The operator must not hold on to a listing from before that.
            self.await_passes(&[resource]);
        });
    }
}

/// The field that has the id of an FSx thing, in outputs and in a spec.
fn id_field(resource: &Handle) -> Option<&'static str> {
    match &*resource.kind {
        "FSXFileSystem" => Some("fileSystemId"),
        "FSXVolume" => Some("volumeId"),
        "FSXStorageVirtualMachine" => Some("storageVirtualMachineId"),
        "FSXBackup" => Some("backupId"),
        "FSXDataRepositoryAssociation" => Some("associationId"),
        _ => None,
    }
}

fn connection_spec(scene: &Scene, relay: &Relay) -> Value {
    json!({"region": "eu-west-1", "endpointUrl": relay.url, "admins": {"namespaces": [scene.ns]}, "driftInterval": "1s"})
}
