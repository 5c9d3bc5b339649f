//! How long one edit takes: alone, beside a connection that hangs, and beside file systems that are being created.
//! And how long one that is made in Keycloak lasts.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fairlead_lab::{Fault, Handle, PATIENCE, Relay, install::with_progress, within};
use serde_json::{Value, json};

use super::{NAMESPACE, connect, print_table};
use crate::stage::Stage;

const EDITS: usize = 31;

pub fn run(stage: &Stage) -> Result<()> {
    let (kube, operator) = (&stage.plane.kube, stage.operator()?);
    let apply =
        |kind, name: &str, spec: Value| kube.apply(&Handle::new(kind, NAMESPACE, name).manifest(json!({"spec": spec})));
    let time_edits = |pause| -> Result<Vec<f64>> {
        let edit = |index: usize| {
            std::thread::sleep(pause);
            let (began, spec) = (Instant::now(), json!({"realmRef": {"name": "near"}, "name": index.to_string()}));
            kube.await_condition(&apply("KeycloakClient", "edited", spec)?, "Ready")?;
            Ok(began.elapsed().as_secs_f64() * 1000.0)
        };
        (0..EDITS).map(edit).collect()
    };
    let relay = Relay::to(&stage.keycloak.admin.url)?;
    connect(stage, "far", &relay.url)?;
    for (realm, connection) in [("near", "default"), ("far", "far")] {
        kube.await_condition(&apply("KeycloakRealm", realm, json!({"connectionRef": {"name": connection}}))?, "Ready")?;
    }
    time_edits(Duration::ZERO)?;
    let alone = time_edits(Duration::from_millis(200))?;

    kube.await_condition(&apply("KeycloakRealm", "near", json!({"adminEventsEnabled": true}))?, "Ready")?;
    let repairs = (0..11).map(|index| time_repair(stage, Duration::from_millis(170) * index)).collect::<Result<_>>()?;

    relay.intercept(|_| Some(Fault::Hang));
    for index in 0..50 {
        apply("KeycloakClient", &format!("far-{index}"), json!({"realmRef": {"name": "far"}}))?;
    }
    let beside_hang = time_edits(Duration::from_millis(200))?;
    ensure!(relay.hung() > 0, "no call hangs");

    let spec =
        json!({"region": "eu-west-1", "endpointUrl": stage.cloud.relay.url, "admins": {"namespaces": [NAMESPACE]}});
    kube.apply(&Handle::new("AWSConnection", "", "default").manifest(json!({"spec": spec})))?;
    for index in 0..200 {
        let spec = json!({"fileSystemType": "LUSTRE", "storageCapacity": 1200, "subnetIds": ["subnet-0a1b2c3d"]});
        apply("FSXFileSystem", &format!("data-{index}"), spec)?;
    }
    within(PATIENCE, || {
        ensure!(stage.cloud.fsx.file_systems().len() == 200, "not all file systems have been created");
        Ok(())
    })?;
    let (began, calls) = (Instant::now(), stage.cloud.relay.calls().len());
    let beside_fsx = with_progress("Polling for two minutes", || time_edits(Duration::from_secs(4)))?;
    let calls = f64::from(u32::try_from(stage.cloud.relay.calls().len() - calls)?);

    let rows = [
        ("alone, ms", alone),
        ("while another connection hangs under 50 resources, ms", beside_hang),
        ("while 200 file systems are being created too, ms", beside_fsx),
    ];
    print_table(&format!("One edit of a client, until it is Ready; {EDITS} edits"), rows);
    println!("\nCalls to AWS in a minute meanwhile: {:.1}", calls * 60.0 / began.elapsed().as_secs_f64());
    println!("Peak memory: {:.1} MiB", operator.peak_memory()?);
    print_table("A change in Keycloak, until it is put back; 11 changes", [("with admin events, s", repairs)]);
    Ok(())
}

/// The `pause` puts the change at some point between two reads of the events.
fn time_repair(stage: &Stage, pause: Duration) -> Result<f64> {
    std::thread::sleep(pause);
    let (admin, began) = (&stage.keycloak.admin, Instant::now());
    admin.edit_client("near", "edited", &json!({"enabled": false}))?;
    within(PATIENCE, || {
        ensure!(admin.client("near", "edited")?.is_some_and(|it| it["enabled"] == true), "the change was not put back");
        Ok(began.elapsed().as_secs_f64())
    })
}
