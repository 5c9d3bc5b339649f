//! A bound flow is never half-built.

use super::{
    Sso, snapshot,
    specs::{oidc, password_only, with_otp},
};
use crate::support::{
    crash::{at_every_write, survive},
    *,
};

fn declare(sso: &Sso, steps: &Value) -> Handle {
    sso.declare("AuthenticationFlow", "login", json!({"authenticationExecutions": steps}))
}

/// The steps of the flow that the realm, a client and a provider each use, without the aliases of sub-flows.
fn in_use(sso: &Sso) -> [String; 3] {
    let id = &sso.stored("shop")["authenticationFlowBindingOverrides"]["browser"];
    let of_client = sso.read(&format!("/authentication/flows/{}", id.as_str().unwrap()))["alias"].take();
    let of_provider = sso.read("/identity-provider/instances/partner")["postBrokerLoginFlowAlias"].take();
    [sso.stored_realm()["browserFlow"].take(), of_client, of_provider].map(|alias| {
        let listed = sso.read(&format!("/authentication/flows/{}/executions", alias.as_str().unwrap()));
        let step = |it: &Value| {
            format!(
                "{} {} {} {}",
                it["level"],
                it["providerId"],
                it["requirement"],
                it["authenticationConfig"].is_string()
            )
        };
        listed.as_array().unwrap().iter().map(step).collect()
    })
}

#[test]
fn whatever_uses_a_flow_has_all_the_old_steps_or_all_the_new_ones_before_every_write_and_through_every_crash() {
    let sso = Sso::new();
    let versions = [password_only(), with_otp("operator")];
    let flow = declare(&sso, &versions[1]);
    sso.client("shop", json!({"authenticationFlowBindingOverrides": {"browser": "login"}}));
    sso.provide("IdentityProvider", "partner", merged(&oidc(), &json!({"postBrokerLoginFlowAlias": "login"})));
    sso.ready(&sso.apply_realm(json!({"browserFlow": "login"})));
    let whole = versions.each_ref().map(|steps| {
        sso.ready(&declare(&sso, steps));
        in_use(&sso)[0].clone()
    });
    let is_ready = || {
        // The operator is stopped in a call, so this is what a login would meet.
        if sso.relay.hung() > 0 {
            assert!(in_use(&sso).iter().all(|steps| whole.contains(steps)));
        }
        sso.is_synced(&flow)
    };
    let writes = at_every_write(|point| {
        sso.ready(&declare(&sso, &versions[0]));
        let reached = survive(&sso, &sso.relay, point, || drop(declare(&sso, &versions[1])), is_ready);
        assert_eq!(in_use(&sso), [(); 3].map(|()| whole[1].clone()), "{point:?}");
        assert_eq!(snapshot::steps(&sso, "login"), versions[1], "{point:?}");
        assert!(!sso.read("/authentication/flows").to_string().contains("login - next"));
        reached.was_hit
    });
    assert!(writes > 12, "{writes}");
}

#[test]
fn one_setting_changes_in_place_and_a_setting_from_a_secret_follows_it() {
    let sso = Sso::new();
    let flow = declare(&sso, &with_otp("operator"));
    let id = sso.ready(&flow)["outputs"]["id"].take();
    assert_eq!(sso.ready(&declare(&sso, &with_otp("auditor")))["outputs"]["id"], id);
    assert_eq!(snapshot::steps(&sso, "login"), with_otp("auditor"));

    let captcha = json!({
        "authenticator": "registration-recaptcha-action", "requirement": "REQUIRED", "config": {"site.key": "public"},
        "configRefs": {"secret.key": {"name": "captcha", "key": "it"}},
    });
    declare(
        &sso,
        &json!([{"alias": "our form", "authenticator": "registration-page-form", "requirement": "REQUIRED", "authenticationExecutions": [captcha]}]),
    );
    for secret in ["the-first-captcha-key", "the-second-captcha-key"] {
        sso.put_secret("captcha", "it", secret);
        becomes(|| sso.relay.calls().iter().any(|call| call.body.contains(secret)), true);
        sso.ready(&flow);
        sso.poke(&flow);
        sso.assert_quiet(&flow);
    }
}

#[test]
fn mistakes_are_named_a_taken_alias_can_be_mended_and_a_bound_flow_names_its_binding() {
    let sso = Sso::new();
    let sub_flow =
        |alias: &str| json!([{"alias": alias, "requirement": "REQUIRED", "authenticationExecutions": password_only()}]);
    let flow = declare(&sso, &json!([{"authenticator": "auth-cokie", "requirement": "REQUIRED"}]));
    sso.expect(&flow, "InvalidSpec", &["spec.authenticationExecutions[0].authenticator", "auth-cookie"]);
    sso.expect(&declare(&sso, &json!([{"requirement": "REQUIRED"}])), "InvalidSpec", &["neither"]);
    sso.expect(&declare(&sso, &sub_flow("forms")), "ProviderError", &[r#"alias "forms""#]);
    sso.ready(&declare(&sso, &sub_flow("ours")));

    let built_in = json!({"adopt": true, "authenticationExecutions": password_only()});
    sso.expect(&sso.declare("AuthenticationFlow", "browser", built_in), "InvalidSpec", &["built-in"]);

    sso.ready(&sso.apply_realm(json!({"browserFlow": "login"})));
    sso.delete(&flow);
    sso.expect(&flow, "WaitingForDependents", &["browserFlow of the realm", "Retain"]);
    sso.ready(&sso.apply_realm(json!({})));
    sso.gone(&flow);
    assert_eq!(snapshot::thing(&sso, "AuthenticationFlow", "login"), Value::Null);
}

#[test]
fn two_bound_flows_and_the_realm_can_change_at_once() {
    let sso = Sso::new();
    sso.kube_relay.forget();
    let step = |name: &str| json!({"authenticator": name, "requirement": "REQUIRED"});
    let apply = |steps: Value, name: &str| {
        let flows = ["one", "two"]
            .map(|alias| sso.declare("AuthenticationFlow", alias, json!({"authenticationExecutions": steps})));
        sso.apply_realm(json!({"browserFlow": "one", "resetCredentialsFlow": "two", "displayName": name}));
        for resource in flows.iter().chain([&sso.realm]) {
            sso.ready(resource);
        }
    };
    apply(json!([step("auth-cookie")]), "Before");
    apply(json!([step("auth-otp-form"), step("auth-cookie")]), "After");
    let realm = sso.stored_realm();
    assert_eq!(
        ["browserFlow", "resetCredentialsFlow", "displayName"].map(|field| realm[field].clone()),
        ["one", "two", "After"]
    );
    assert!(!sso.kube_relay.calls().iter().any(|call| call.body.contains("ProviderError")));
}
