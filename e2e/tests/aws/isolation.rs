//! A busy or throttled AWS costs few calls, and delays nobody else.

use std::time::Instant;

use super::*;
use crate::keycloak::Sso;

#[test]
fn many_file_systems_that_are_creating_cost_twenty_calls_a_minute_and_hold_no_edit_up() {
    let (sso, cloud) = (Sso::new(), Cloud::start(&MOTO).unwrap());
    let spec = merged(&connection_spec(&sso, &cloud.relay), &json!({"driftInterval": null}));
    sso.ready(&sso.apply(&Handle::new("AWSConnection", "", "default"), spec));
    let crowd = (0..sample::size(200, 60))
        .map(|index| sso.apply(&Handle::new("FSXFileSystem", &sso.ns, &format!("data-{index}")), lustre(json!({}))));
    let crowd: Vec<Handle> = crowd.collect();
    for resource in &crowd {
        sso.expect(resource, "Creating", &[]);
    }
    assert!(cloud.relay.calls().len() < crowd.len() + 20, "{}", cloud.relay.calls().len());

    let (began, calls, writes) = (Instant::now(), cloud.relay.calls().len(), sso.kube_relay.writes().len());
    sso.client("shop", json!({}));
    std::thread::sleep(Duration::from_mins(1).saturating_sub(began.elapsed()));
    let calls = cloud.relay.calls().len() - calls;
    assert!(calls > 0 && calls as u64 * 60 <= 20 * began.elapsed().as_secs(), "{calls} calls");
    assert_none(sso.kube_relay.writes().split_off(writes).into_iter().filter(|write| write.contains("fsx")).collect());
    cloud.fsx.settle();
    for resource in &crowd {
        sso.ready(resource);
    }
}

#[test]
fn a_throttled_or_hanging_account_slows_only_its_own_lane() {
    let (aws, far) = (Storage::new(), Cloud::start(&MOTO).unwrap());
    let connection = aws.apply(&Handle::new("AWSConnection", "", "far"), connection_spec(&aws, &far.relay));
    aws.ready(&connection);
    far.fsx.set_instant(true);
    far.fsx.throttle(true);
    let spec = lustre(json!({"connectionRef": named("far")}));
    let stuck: Vec<Handle> = (0..20).map(|index| aws.file_system(&format!("far-{index}"), spec.clone())).collect();
    aws.expect(&stuck[0], "ProviderUnavailable", &["fewer calls"]);
    let (began, calls) = (Instant::now(), far.fsx.calls().len());
    aws.provision("near", lustre(json!({})));
    assert!((far.fsx.calls().len() - calls) as u64 <= 10 * (began.elapsed().as_secs() + 1));

    far.relay.intercept(|_| Some(Fault::Hang));
    becomes(|| far.relay.hung() > 0, true);
    aws.provision("near", lustre(json!({"storageCapacity": 2400})));
    assert_none(far.fsx.file_systems());
    far.fsx.throttle(false);
    far.relay.heal();
    for resource in &stuck {
        aws.ready(resource);
    }
    assert_eq!(far.fsx.file_systems().len(), stuck.len());
}
