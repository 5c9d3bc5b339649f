//! Whichever write is broken, a file system grows with its claim and leaves one final backup.

use super::*;
use crate::{
    faults::Provider,
    support::crash::{at_every_write, survive},
};

#[test]
fn a_file_system_with_its_claim_survives_a_crash_at_every_write() {
    let aws = Storage::new();
    aws.fsx.set_token_lifetime(Duration::ZERO);
    let first = json!({"tags": {"old": "tag"}, "lustreConfiguration": {"dataCompressionType": "LZ4"}});
    let specs = [first, json!({"storageCapacity": 2400, "tags": {"new": "tag"}})];
    let specs = specs.map(|spec| lustre(merged(&spec, &json!({"volumeClaim": {}, "deletionPolicy": "Delete"}))));
    let resource = Handle::new("FSXFileSystem", &aws.ns, "subject");
    let is_done = || {
        aws.hurry(&resource);
        aws.is_synced(&resource)
    };
    let writes = at_every_write(|blow| {
        let mut was_hit = false;
        for (spec, compression) in specs.iter().zip(["LZ4", "NONE"]) {
            was_hit |= survive(&aws, &aws.relay, blow, || drop(aws.apply(&resource, spec.clone())), is_done).was_hit;
            let (stored, volume) = (aws.stored(&resource), aws.volume_of("subject"));
            assert_eq!(volume["spec"]["csi"]["volumeHandle"], aws.secret("subject-fsx")["fileSystemId"]);
            assert_eq!(volume["spec"]["capacity"]["storage"], format!("{}Gi", spec["storageCapacity"]));
            assert_eq!(stored["LustreConfiguration"]["DataCompressionType"], compression);
            assert_eq!(
                ["old", "new"].map(|key| aws.tag(&resource, key)),
                ["old", "new"].map(|key| spec["tags"][key].clone())
            );
        }
        let is_gone = || aws.kube.find(&resource).unwrap().is_none();
        was_hit |= survive(&aws, &aws.relay, blow, || aws.delete(&resource), is_gone).was_hit;
        assert_none(aws.fsx.file_systems());
        was_hit
    });
    assert!(writes >= 8, "{writes}");
    assert_eq!(
        aws.fsx.backups().len(),
        aws.fsx.calls().iter().filter(|call| call.operation == "CreateFileSystem").count()
    );
}
