//! The limits on what servers send, and on how long they may take.

use std::time::Instant;

use fairlead_lab::{Cloud, chart};

use super::*;

/// Answers as much as an import asks of Keycloak, for a realm with this many users and an export of this size.
fn keycloak(users: usize, size: usize) -> Service {
    Service::start(move |path, _| match path.split('?').next().unwrap().rsplit('/').next().unwrap() {
        "token" => reply(json!({"access_token": "a", "token_type": "Bearer", "expires_in": 300})),
        "partial-export" => (200, padded(&json!({"realm": "corp"}), size)),
        "count" => reply(users.into()),
        "clients" | "users" => reply(json!([])),
        _ => reply(json!({"realm": "corp", "accessTokenLifespan": 300, "systemInfo": {"version": "26.7.0"}})),
    })
    .unwrap()
}

fn import(keycloak: &Service) -> Ran {
    let line = format!("import keycloak --realm corp --client-id a --url {}", keycloak.relay.url);
    Ran::of(capped(&line).env("FAIRLEAD_SECRET", "a"), "")
}

#[test]
fn a_reply_from_keycloak_has_64_mebibytes_and_an_import_takes_2000_users() {
    assert!(!import(&keycloak(2000, 64 * MIB)).ends(0, &["kind: KeycloakRealm"]).said("at most 2000"));
    import(&keycloak(2001, MIB)).ends(0, &["there are 2001, and at most 2000"]);
    import(&keycloak(0, 64 * MIB + 1)).ends(1, &["larger than 64 MiB"]);
}

#[test]
fn a_value_in_a_status_has_512_bytes() {
    let (scene, service) = (Scene::new(), Service::start(|_, _| reply(json!({"exists": true}))).unwrap());
    let kind = format!("Record{}", scene.ns);
    chart::aggregate(&scene.kube, &plural(&kind), &[]).unwrap();
    let defines = json!({"group": "example.com", "version": "v1", "kind": kind});
    let provider = json!({"defines": defines, "url": service.relay.url, "admins": {"namespaces": [scene.ns]}});
    scene.ready(&scene.apply(&Handle::new("HookProvider", "", "records"), provider));
    // A text is shown in quotes.
    let [at, over, far] = [510, 511, 100_000].map(|length| "a".repeat(length));
    let spec = json!({"mode": "Observe", "at": at, "over": over, "way": far});
    let status = scene.expect(&scene.apply(&Handle::new(&kind, &scene.ns, "a"), spec), "Drifted", &[]);
    let shown = crate::keycloak::snapshot::each(&status["plan"][0]["changes"], "to");
    assert_eq!(shown, json!([format!("\"{at}\""), format!("\"{over}…"), format!("\"{over}…")]));
    assert_within_caps(&scene);
}

#[test]
#[ignore = "slow: cargo xtask test --full"]
fn a_read_from_keycloak_has_15_seconds_a_write_60_and_a_call_to_aws_30() {
    let hanging = |part: &'static str| {
        let server = keycloak(0, MIB);
        server.relay.intercept(move |call| call.path.contains(part).then_some(Fault::Hang));
        server
    };
    let cloud = Cloud::start(&crate::aws::MOTO).unwrap();
    cloud.relay.intercept(|call| (call.operation.as_ref()? == "DescribeVolumes").then_some(Fault::Hang));
    let aws = || Ran::of(capped("import fsx --region eu-west-1").env("AWS_ENDPOINT_URL", &cloud.relay.url), "");
    let calls: [(u64, &(dyn Fn() -> Ran + Sync)); 3] =
        [(15, &|| import(&hanging("/users/count"))), (60, &|| import(&hanging("/partial-export"))), (30, &aws)];
    std::thread::scope(|threads| {
        for (seconds, call) in calls {
            threads.spawn(move || {
                let began = Instant::now();
                let message = call().ends(1, &[]).err;
                assert!(message.replace(" s", "s").contains(&format!(" {seconds}s")), "{message}");
                assert!((seconds..seconds + 10).contains(&began.elapsed().as_secs()), "{:?}", began.elapsed());
            });
        }
    });
}
