//! Killed before or after any write, or with its reply lost, a change ends as a clean one does.

use super::{roles, *};
use crate::support::crash::{at_every_write, survive};

/// Takes a resource through creation, an edit and deletion, each broken at the same write. `state` must be the
/// same after each as in a clean run.
fn lifetime(aws: &Storage, kind: &str, [first, second]: [Value; 2], state: impl Fn(&Handle) -> Value) -> usize {
    let resource = Handle::new(kind, &aws.ns, "subject");
    let is_done = || {
        let Some(object) = aws.kube.find(&resource).unwrap() else { return false };
        let (status, ready) = (&object["status"], &object["status"]["conditions"][0]);
        if ready["message"].as_str().is_some_and(|message| message.contains("no answer")) {
            aws.outwait_attempt(&resource);
        }
        ready["reason"] == "Synced"
            && status["plan"].is_null()
            && status["observedGeneration"] == object["metadata"]["generation"]
    };
    let run = |point| {
        let mut reached = false;
        let mut states = [&first, &second]
            .map(|spec| {
                reached |= survive(aws, &aws.relay, point, || drop(aws.apply(&resource, spec.clone())), is_done);
                state(&resource)
            })
            .to_vec();
        reached |=
            survive(aws, &aws.relay, point, || aws.delete(&resource), || aws.kube.find(&resource).unwrap().is_none());
        states.push(json!(aws.everything().len() - aws.fsx.backups().len()));
        (reached, states)
    };
    let clean = run((usize::MAX, Fault::Hang)).1;
    at_every_write(|point| {
        let (reached, states) = run(point);
        assert_eq!(states, clean, "{point:?}");
        reached
    })
}

#[test]
fn a_file_system_with_its_claim_survives_a_crash_at_every_write() {
    let aws = Storage::new();
    aws.fsx.set_token_lifetime(Duration::ZERO);
    let first = json!({"tags": {"old": "tag"}, "lustreConfiguration": {"dataCompressionType": "LZ4"}});
    let specs = [first, json!({"storageCapacity": 2400, "tags": {"new": "tag"}})];
    let specs = specs.map(|spec| lustre(merged(&spec, &json!({"volumeClaim": {}, "deletionPolicy": "Delete"}))));
    let writes = lifetime(&aws, "FSXFileSystem", specs, |resource| {
        let (stored, volume) = (aws.stored(resource), aws.volume_of("subject"));
        assert_eq!(volume["spec"]["csi"]["volumeHandle"], aws.secret("subject-fsx")["fileSystemId"]);
        let tags = ["old", "new", "fairlead.dev/declared"].map(|key| aws.tag(resource, key));
        json!([
            aws.fsx.file_systems().len(),
            stored["LustreConfiguration"]["DataCompressionType"],
            volume["spec"]["capacity"],
            tags
        ])
    });
    assert!(writes >= 8, "{writes}");
    assert_eq!(
        aws.fsx.backups().len(),
        aws.fsx.calls().iter().filter(|call| call.operation == "CreateFileSystem").count()
    );
}

#[test]
fn a_volume_survives_a_crash_at_every_write() {
    let aws = Storage::new();
    aws.fsx.set_token_lifetime(Duration::ZERO);
    aws.provision("zfs", openzfs(json!({})));
    let specs = [json!({"readOnly": true}), json!({"storageCapacityQuotaGiB": 5})];
    let specs =
        specs.map(|it| json!({"fileSystemRef": named("zfs"), "openZFSConfiguration": it, "deletionPolicy": "Delete"}));
    let writes = lifetime(&aws, "FSXVolume", specs, |it| {
        json!([aws.fsx.volumes().len(), aws.stored(it)["OpenZFSConfiguration"]])
    });
    assert!(writes >= 4, "{writes}");
}

#[test]
fn a_role_survives_a_crash_at_every_write() {
    let aws = roles::with_roles();
    let specs = [
        json!({"description": "Old", "inlinePolicies": {"old": roles::policy("s3:GetObject")}}),
        json!({"tags": {"new": "tag"}}),
    ];
    let specs = specs.map(|spec| roles::trusting(merged(&spec, &json!({"roleName": aws.ns}))));
    assert!(lifetime(&aws, "IAMRole", specs, |_| roles::snapshot(&aws.ns)) >= 4);
    assert_eq!(roles::snapshot(&aws.ns), Value::Null);
}
