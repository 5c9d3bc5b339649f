//! Stale and missed state: what the operator hears from Kubernetes is late, lost or gone for good.

use std::time::Duration;

use super::{Cast, Provider};
use crate::support::*;

pub fn delay_and_lose_events<P: Provider>(cast: &Cast<P>) {
    let (watches, empty) = (cast.kube_relay.watches(), cast.state());
    let clean = [0, 1].map(|version| cast.provide_all(version));
    cast.remove_all();

    for _ in 0..sample::size(5, 1) {
        println!("The watches lag, and the provider is slow");
        watches.expire();
        watches.lag(Duration::from_millis(500));
        cast.relay().intercept(|_| Some(Fault::Delay(Duration::from_millis(30))));
        cast.provide_all(0);
        becomes(|| cast.state(), clean[0].clone());
        let before = (cast.identities(), cast.secrets());
        cast.provide_all(1);
        becomes(|| (cast.state(), (cast.identities(), cast.secrets())), (clean[1].clone(), before));
        cast.remove_all();
        becomes(|| cast.state(), empty.clone());
    }
    watches.lag(Duration::ZERO);
    cast.relay().heal();

    println!("A creation, an edit and a deletion each fall into a gap");
    for (version, state) in [(Some(0), &clean[0]), (Some(1), &clean[1]), (None, &empty)] {
        watches.hold_at("");
        version.map_or_else(|| cast.delete_all(), |version| cast.declare_all(version));
        watches.expire();
        version.map_or_else(|| cast.remove_all(), |_| cast.settle(&cast.resources()));
        becomes(|| cast.state(), state.clone());
    }

    if cast.naming(&cast.subjects[0].resource).is_some() {
        change_our_minds(cast);
    }
}

/// The operator hears of a deletion, and not yet of the edit that asks to keep the thing.
fn change_our_minds<P: Provider>(cast: &Cast<P>) {
    cast.provide_all(0);
    let (watches, before) = (cast.kube_relay.watches(), cast.identities());
    watches.hold_at("deletionTimestamp");
    cast.delete_all();
    for resource in cast.resources() {
        cast.kube.patch(&resource, &json!({"spec": {"deletionPolicy": "Retain"}})).unwrap();
    }
    watches.hold_at(r#""deletionPolicy":"Retain""#);
    cast.remove_all();
    watches.release();
    cast.provide_all(0);
    assert_eq!(cast.identities(), before);
}

pub fn lose_what_kubernetes_has<P: Provider>(mut cast: Cast<P>) {
    let clean = [1, 0].map(|version| cast.provide_all(version));
    let (identities, secrets) = (cast.identities(), cast.secrets());

    println!("A restore drops status, UIDs and owner references");
    let before = cast.relay().writes().len();
    restore(&cast);
    cast.settle(&cast.resources());
    becomes(|| (cast.state(), cast.secrets()), (clean[1].clone(), secrets.clone()));
    assert_none(cast.relay().writes().split_off(before));

    println!("The API server restarts during an edit");
    cast.declare_all(1);
    cast.provider.restart_api_server();
    cast.look_again();
    becomes(|| (cast.state(), cast.secrets()), (clean[0].clone(), secrets));

    // From here on a user's first password is gone, with the only Secret that had it.
    let things = clean.map(|state| merged(&state, &json!({"objects": null})));
    println!("The resources are deleted and made again while the operator is down");
    cast.kill();
    cast.resources().iter().for_each(|resource| cast.rip_out(resource));
    cast.declare_all(0);
    cast.start();
    cast.settle(&cast.resources());
    becomes(|| (cast.things(), cast.identities()), (things[1].clone(), identities.clone()));

    println!("The cluster is rebuilt from Git");
    let (earlier, before) = (cast.cluster_id(), cast.relay().writes().len());
    cast.provider.rebuild();
    if !cast.census().is_empty() {
        cast.expect(cast.parents.first().unwrap_or(&cast.subjects[0].resource), "Conflict", &[&earlier]);
        assert_none(cast.relay().writes().split_off(before));
        cast.edit(cast.connection(), json!({"takeOverFrom": [earlier]}));
    }
    cast.settle(&cast.resources());
    becomes(|| (cast.things(), cast.identities()), (things[1].clone(), identities));
    cast.assert_silent();
}

/// As a backup tool does it, into the namespace that they came from.
fn restore<P: Provider>(cast: &Cast<P>) {
    cast.kill();
    let resources = cast.parents.iter().cloned().chain(cast.resources()).map(|resource| cast.get(&resource));
    let backup: Vec<Value> = cast.objects().into_iter().chain(resources).collect();
    let (handles, fresh) = (
        backup.iter().map(Handle::of),
        json!({
            "status": null,
            "metadata": {"uid": null, "resourceVersion": null, "ownerReferences": null, "annotations": {"pv.kubernetes.io/bind-completed": null}},
        }),
    );
    for object in handles {
        eventually(|| {
            cast.kube.patch(&object, &json!({"metadata": {"finalizers": null}}))?;
            cast.kube.discard(&object)?;
            ensure!(cast.kube.find(&object)?.is_none(), "{object:?} stays");
            Ok(())
        });
    }
    for mut object in backup.iter().map(|object| merged(object, &fresh)) {
        if object["kind"] == "PersistentVolume" {
            object = merged(&object, &json!({"spec": {"claimRef": {"uid": null, "resourceVersion": null}}}));
        }
        cast.kube.create(&object).unwrap();
        // A creation makes its author the owner of every field, and the next apply could then remove none.
        let owners = json!({"metadata": {"managedFields": object["metadata"]["managedFields"]}});
        cast.kube.patch(&Handle::of(&object), &owners).unwrap();
    }
    cast.start();
}
