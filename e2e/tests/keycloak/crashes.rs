//! Whichever write is broken, a workload is rolled once.

use super::{Sso, snapshot, specs::deployment};
use crate::support::{
    crash::{at_every_write, survive},
    *,
};

fn first() -> Value {
    json!({
        "rootUrl": "https://shop.example.com",
        "serviceAccountsEnabled": true,
        "serviceAccountRoles": {"realm": ["offline_access"]},
        "roles": [{"name": "read"}],
        "optionalClientScopes": ["email", "address", "phone", "offline_access", "organization", "microprofile-jwt"],
    })
}

#[test]
fn an_edit_that_removes_fields_and_rolls_a_workload_survives_every_crash() {
    let sso = Sso::new();
    let workload = deployment(&sso, "shop");
    let generation = || sso.get(&workload)["metadata"]["generation"].as_i64().unwrap();
    let second = json!({"name": "Shop", "output": {"template": {"NEW": "x"}, "restart": [{"kind": "Deployment", "name": "shop"}]}});
    sso.client("clean", second.clone());
    let writes = at_every_write(|fault| {
        let (client, before) = (sso.client("shop", first()), generation());
        let hit = survive(
            &sso,
            &sso.relay,
            fault,
            || drop(sso.apply_client("shop", second.clone())),
            || sso.is_synced(&client),
        );
        assert_eq!(snapshot::client(&sso, "shop"), snapshot::client(&sso, "clean"), "{fault:?}");
        assert_eq!(generation(), before + 1, "{fault:?}");
        hit.was_hit
    });
    assert!(writes >= 10, "{writes}");
}
