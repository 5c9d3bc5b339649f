//! ONTAP's storage virtual machines.

use serde_json::{Value, json};

use super::change::Change;
use super::directory::{self, SELF_MANAGED};
use super::{Context, volumes};
use crate::json::Json;
use crate::model::{Kind, random_ip, random_uuid};
use crate::refusal::Evidence::{Assumed, Documented};
use crate::refusal::{Outcome, refuse_as, refuse_if};

const DIRECTORY: &str = "ActiveDirectoryConfiguration";

/// `RootVolumeSecurityStyle` comes back only on the root volume. Evidence: recorded.
pub(super) fn create(cx: &mut Context, request: &Value) -> Outcome<Value> {
    request.require(&["FileSystemId", "Name"])?;
    let name = request.text("Name");
    refuse_if(!(1..=47).contains(&name.chars().count()), Documented, "Name must have 1 to 47 characters.")?;
    let file_system = cx.parent(Kind::FileSystem, request.text("FileSystemId"))?;
    let is_ontap = file_system.description["FileSystemType"] == "ONTAP";
    refuse_as("UnsupportedOperation", !is_ontap, Documented, "Only ONTAP has storage virtual machines.")?;
    let is_taken = cx.store.children(file_system.id()).any(|other| other.description["Name"] == name);
    refuse_if(is_taken, Assumed, format!("A storage virtual machine named {name} already exists."))?;

    let id = Kind::Svm.new_id();
    let host = cx.scope.dns_name(&format!("{id}.{}", file_system.id()));
    let endpoint = json!({"DNSName": host, "IpAddresses": [random_ip()]});
    let iscsi = json!({"DNSName": format!("iscsi.{host}"), "IpAddresses": [random_ip(), random_ip()]});
    let mut svm = request.pick(&["FileSystemId", "Name", "Tags", "SvmAdminPassword", DIRECTORY]);
    svm.merge(&json!({
        "StorageVirtualMachineId": id,
        "Subtype": "DEFAULT",
        "UUID": random_uuid(),
        "Endpoints": {"Iscsi": iscsi, "Management": endpoint, "Nfs": endpoint},
    }));
    if request.has(DIRECTORY) {
        check_joining(&request[DIRECTORY])?;
        add_smb_endpoint(&mut svm);
    }

    let root = volumes::ontap::root(&svm, request["RootVolumeSecurityStyle"].as_str());
    let reply = cx.launch(Kind::Svm, svm);
    cx.launch_root_volume(root);
    Ok(reply)
}

pub(super) fn update(cx: &mut Context, request: &Value) -> Outcome<Value> {
    let svm = cx.updatable(Kind::Svm, request)?;
    let joins = request.has(DIRECTORY);
    refuse_if(!joins && !request.has("SvmAdminPassword"), Assumed, "The request changes nothing.")?;
    if joins && !svm.description.has(DIRECTORY) {
        check_joining(&request[DIRECTORY])?;
    }
    let mut change = Change::new(svm, request.pick(&["SvmAdminPassword", DIRECTORY]));
    if joins {
        add_smb_endpoint(&mut change.wanted);
    }
    cx.begin_update(Kind::Svm, change)
}

pub(super) fn delete(cx: &mut Context, request: &Value) -> Outcome<Value> {
    let svm = cx.named(Kind::Svm, request)?;
    let volumes: Vec<_> = cx.store.children(svm.id()).filter(|volume| !volume.is_root_volume()).collect();
    let ids = volumes.iter().map(|volume| volume.id()).collect::<Vec<_>>().join(", ");
    let message = format!("Cannot delete storage virtual machine while it has non-root volumes: {ids}");
    refuse_if(!volumes.is_empty(), Documented, message)?;
    cx.begin_deletion(Kind::Svm, request)
}

fn check_joining(settings: &Value) -> Outcome {
    settings.require(&["NetBiosName", SELF_MANAGED])?;
    directory::check_joining(&settings[SELF_MANAGED])
}

/// Joining a directory adds an SMB endpoint in its domain. Evidence: documented.
fn add_smb_endpoint(svm: &mut Value) {
    let settings = &svm[DIRECTORY];
    let host = format!("{}.{}", settings.text("NetBiosName"), settings[SELF_MANAGED].text("DomainName"));
    svm.put("Endpoints.Smb", json!({"DNSName": host, "IpAddresses": svm.list("Endpoints.Nfs.IpAddresses")}));
}
