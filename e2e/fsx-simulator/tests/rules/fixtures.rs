//! Valid requests, and short ways to send them.

use fsx_simulator::Simulator;
use serde_json::{Value, json};

pub fn start() -> Simulator {
    Simulator::start().unwrap()
}

/// `base` with `changes` laid over it.
pub fn with(mut base: Value, changes: Value) -> Value {
    let Value::Object(changes) = changes else { return changes };
    for (key, change) in changes {
        base[&key] = with(base[&key].take(), change);
    }
    base
}

fn file_system(kind: &str, capacity: u32, settings: Value) -> Value {
    with(json!({"FileSystemType": kind, "StorageCapacity": capacity, "SubnetIds": ["subnet-0123abcd"]}), settings)
}

pub fn scratch() -> Value {
    file_system("LUSTRE", 1200, json!({"LustreConfiguration": {"DeploymentType": "SCRATCH_2"}}))
}

pub fn lustre() -> Value {
    let settings = json!({"DeploymentType": "PERSISTENT_2", "PerUnitStorageThroughput": 125});
    file_system("LUSTRE", 1200, json!({"LustreConfiguration": settings}))
}

pub fn openzfs() -> Value {
    let settings = json!({"DeploymentType": "SINGLE_AZ_1", "ThroughputCapacity": 64});
    file_system("OPENZFS", 100, json!({"OpenZFSConfiguration": settings}))
}

pub fn ontap() -> Value {
    let settings = json!({"DeploymentType": "SINGLE_AZ_1", "ThroughputCapacity": 128});
    file_system("ONTAP", 1024, json!({"OntapConfiguration": settings}))
}

pub fn windows() -> Value {
    let directory =
        json!({"DomainName": "corp.test", "DnsIps": ["10.0.0.2"], "UserName": "join", "Password": "first-secret"});
    let settings = json!({"ThroughputCapacity": 8, "SelfManagedActiveDirectoryConfiguration": directory});
    file_system("WINDOWS", 100, json!({"WindowsConfiguration": settings}))
}

pub trait Administer {
    /// Calls a Create operation, waits for it and returns the new id.
    fn make(&self, operation: &str, request: Value) -> String;

    /// Asserts that a call is refused with `words` in its code or message.
    fn refuses(&self, operation: &str, request: Value, words: &str);

    fn only_file_system(&self) -> Value;
}

impl Administer for Simulator {
    fn make(&self, operation: &str, request: Value) -> String {
        let reply = self.call(operation, request).unwrap();
        self.settle();
        let (noun, description) = reply.as_object().unwrap().iter().next().unwrap();
        description[format!("{noun}Id")].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn refuses(&self, operation: &str, request: Value, words: &str) {
        let refusal = self.call(operation, request).unwrap_err().to_string();
        assert!(refusal.contains(words), "expected {words:?} in {refusal:?}");
    }

    fn only_file_system(&self) -> Value {
        let [file_system] = self.file_systems().try_into().unwrap();
        file_system
    }
}
