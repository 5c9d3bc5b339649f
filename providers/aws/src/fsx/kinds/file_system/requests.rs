//! Where FSx's requests and descriptions of a file system differ in shape from its spec.

use serde_json::{Value, json};

use super::{ROOT, Spec, block_of};
use crate::{
    fsx::{
        engine::Observed,
        kinds::shared::{ZfsSettings, final_backup, within},
    },
    region::{
        calls::{Call, Collection, Write},
        fields::{self, Fields},
    },
};

const ALIASES: &str = "windowsConfiguration.aliases";

/// Says in a description that the file system is linked to S3, which rules backups out.
pub const LINKED: &str = "linked";
/// Says that it holds a volume which a resource has retained, and which pods may still mount.
pub const HOLDS_RETAINED: &str = "holdsRetained";

pub fn reshape(description: &mut Value) {
    if let Value::Object(link) = fields::take(description, "lustreConfiguration.dataRepositoryConfiguration") {
        for (name, value) in link {
            description["lustreConfiguration"][name] = value;
        }
    }
    if let Value::Array(aliases) = fields::take(description, ALIASES) {
        let joined = aliases.iter().filter(|alias| alias["lifecycle"] != "CREATE_FAILED");
        *fields::slot(description, ALIASES) = joined.map(|alias| alias["name"].clone()).collect();
    }
}

pub fn defaults(view: &Value, declared: &Fields) -> Fields {
    let kind = fields::text(view, "fileSystemType");
    let automatic = json!({"mode": "AUTOMATIC"});
    let mut block = match kind {
        "LUSTRE" => json!({
            "automaticBackupRetentionDays": 0,
            "autoImportPolicy": "NONE",
            "dataCompressionType": "NONE",
            "logConfiguration": {"level": "DISABLED"},
            "metadataConfiguration": view["lustreConfiguration"].get("metadataConfiguration").map(|_| automatic),
            "rootSquashConfiguration": {"rootSquash": "0:0", "noSquashNids": []},
        }),
        _ => json!({"automaticBackupRetentionDays": 30, "diskIopsConfiguration": automatic}),
    };
    if kind == "OPENZFS" {
        (block["copyTagsToBackups"], block["copyTagsToVolumes"]) = (false.into(), false.into());
        block["rootVolumeConfiguration"] = ZfsSettings::defaults();
        block["rootVolumeConfiguration"]["nfsExports"] =
            json!([{"clientConfigurations": [{"clients": "*", "options": ["rw", "crossmnt"]}]}]);
    } else if kind == "WINDOWS" {
        block["aliases"] = json!([]);
        block["auditLogConfiguration"] =
            json!({"fileAccessAuditLogLevel": "DISABLED", "fileShareAccessAuditLogLevel": "DISABLED"});
    }

    // A log that is on has a destination: by default a group in the file system's own account and region.
    let logs = declared.iter().any(|(path, level)| path.to_lowercase().ends_with("level") && level != "DISABLED");
    if logs {
        let account = fields::text(view, "resourceARN").split(":file-system/").next().unwrap_or_default();
        let group = format!("{}:log-group:/aws/fsx/{}", account.replacen(":fsx:", ":logs:", 1), kind.to_lowercase());
        let path =
            if kind == "LUSTRE" { "logConfiguration.destination" } else { "auditLogConfiguration.auditLogDestination" };
        *fields::slot(&mut block, path) = group.into();
    }
    let mut defaults = within(block_of(kind), &block);
    defaults.insert("networkType".into(), "IPV4".into());
    defaults
}

pub fn creation(mut request: Value) -> Call {
    if request["backupId"].is_null() {
        return Call(Write::Create(Collection::FileSystems), request);
    }
    fields::take(&mut request, "fileSystemType");
    Call(Write::Restore, request)
}

pub fn update(observed: &Observed, mut request: Value) -> Call {
    let (view, block) = (&observed.view, block_of(observed.text("fileSystemType")));
    if let root @ Value::Object(_) = fields::take(&mut request, ROOT) {
        let request = json!({"volumeId": view[block]["rootVolumeId"], "openZFSConfiguration": root});
        return Call(Write::Update(Collection::Volumes), request);
    }
    if let Some([added, removed]) = take_difference(&mut request, view, ALIASES) {
        let (write, aliases) =
            if removed.is_empty() { (Write::AddAliases, added) } else { (Write::RemoveAliases, removed) };
        return Call(write, json!({"fileSystemId": observed.id(), "aliases": aliases}));
    }
    if let Some(lists) = take_difference(&mut request, view, &format!("{block}.routeTableIds")) {
        for (name, list) in ["addRouteTableIds", "removeRouteTableIds"].into_iter().zip(lists) {
            request[block][name] = json!((!list.is_empty()).then_some(list));
        }
    }
    if request[block].get("haPairs").is_some() {
        // New pairs are asked for together with their throughput.
        request[block]["throughputCapacityPerHAPair"] = view[block]["throughputCapacityPerHAPair"].clone();
    }
    Call(Write::Update(Collection::FileSystems), request)
}

/// Takes a list out of a request, and gives what it adds to the thing's and what it removes.
fn take_difference(request: &mut Value, view: &Value, path: &str) -> Option<[Vec<Value>; 2]> {
    let wanted = Some(fields::take(request, path)).filter(Value::is_array)?;
    let [wanted, shown] = [&wanted, fields::get(view, path)].map(|list| fields::canonical(path, list));
    let beyond =
        |one, other| fields::list(one).iter().filter(|it| !fields::list(other).contains(it)).cloned().collect();
    Some([beyond(&wanted, &shown), beyond(&shown, &wanted)])
}

/// The block of the observed type, with a final backup wherever AWS can take one.
pub fn deletion(spec: Option<&Spec>, observed: &Observed) -> Value {
    let (view, kind) = (&observed.view, observed.text("fileSystemType"));
    let settings = &view[block_of(kind)];
    let is_linked = settings.get("importPath").is_some() || view[LINKED] == true;
    if kind == "ONTAP" || kind == "LUSTRE" && (is_linked || !is_persistent(view)) {
        return json!({});
    }
    let mut options = final_backup(spec.is_some_and(|spec| spec.skip_final_backup), observed);
    if kind == "OPENZFS"
        && spec.is_some_and(|spec| spec.delete_child_volumes_and_snapshots)
        && view[HOLDS_RETAINED] != true
    {
        options["options"] = json!(["DELETE_CHILD_VOLUMES_AND_SNAPSHOTS"]);
    }
    json!({block_of(kind): options})
}

pub fn is_persistent(description: &Value) -> bool {
    fields::text(description, "lustreConfiguration.deploymentType").starts_with("PERSISTENT")
}
