//! The generated Secret.

use super::{Sso, specs::deployment};
use crate::support::*;

#[test]
fn templates_labels_and_annotations_follow_the_spec_and_leave_those_of_others() {
    let sso = Sso::new();
    let template = json!({"DISCOVERY": "$(issuer)/.well-known", "app.env": "ID=$(clientId)\nSECRET=$(clientSecret)\n$$(PATH) ${x}"});
    let output = json!({"secretName": "login", "template": template, "labels": {"team": "a"}, "annotations": {"example.com/note": "x y"}});
    let client = sso.client("shop", json!({"output": output}));
    let (secret, data) = (Handle::new("Secret", &sso.ns, "login"), sso.secret("login"));
    assert_eq!(data["DISCOVERY"], format!("{}/.well-known", data["issuer"]));
    assert_eq!(data["app.env"], format!("ID=shop\nSECRET={}\n$(PATH) ${{x}}", data["clientSecret"]));
    let metadata = sso.get(&secret)["metadata"].clone();
    assert_eq!(
        (&metadata["labels"]["team"], &metadata["annotations"]["example.com/note"]),
        (&json!("a"), &json!("x y"))
    );
    sso.assert_quiet(&client);

    sso.kube.patch(&secret, &json!({"metadata": {"annotations": {"reflector": "on"}}})).unwrap();
    sso.client("shop", json!({"output": {"secretName": "login"}}));
    let (since, metadata) =
        (&metadata["annotations"]["fairlead.dev/secret-since"], sso.get(&secret)["metadata"].take());
    let original = format!("Secret/{}/login", sso.ns);
    assert_eq!(
        (metadata["labels"].as_object().unwrap().len(), &metadata["annotations"]),
        (1, &json!({"reflector": "on", "fairlead.dev/original": original, "fairlead.dev/secret-since": since}))
    );
    assert_eq!(sso.secret("login").len(), 8);

    sso.client("shop", json!({}));
    assert_eq!(sso.secret("shop-oidc")["clientSecret"], data["clientSecret"]);
    sso.gone(&secret);
}

#[test]
fn an_edited_unlabelled_or_deleted_secret_is_restored() {
    let sso = Sso::new();
    sso.client("shop", json!({}));
    let (secret, data) = (Handle::new("Secret", &sso.ns, "shop-oidc"), sso.secret("shop-oidc"));
    for patch in [
        json!({"data": {"clientSecret": "eA==", "issuer": null, "extra": "/w=="}}),
        json!({"data": {"clientId": "eA=="}, "metadata": {"labels": null}}),
        json!({"data": {"clientId": "eA=="}, "metadata": {"ownerReferences": null}}),
    ] {
        sso.kube.patch(&secret, &patch).unwrap();
        becomes(|| sso.secret("shop-oidc"), data.clone());
    }
    sso.delete(&secret);
    assert_eq!(sso.secret("shop-oidc"), data);
}

#[test]
fn a_secret_that_belongs_to_something_else_is_never_written_over() {
    let sso = Sso::new();
    let theirs = sso.put_secret("shop-oidc", "theirs", "somebody-elses-value");
    sso.client("first", json!({}));
    let before = sso.get(&theirs);
    let writes = sso.writes_during(|| {
        sso.expect(&sso.apply_client("shop", json!({})), "Conflict", &["shop-oidc", "spec.output.secretName"]);
        let second = sso.apply_client("second", json!({"output": {"secretName": "first-oidc"}}));
        sso.expect(&second, "Conflict", &["first-oidc"]);
        sso.remove(&second);
    });
    assert_none(writes);
    assert_eq!((sso.get(&theirs), &*sso.secret("first-oidc")["clientId"]), (before, "first"));

    sso.delete(&theirs);
    sso.ready(&Handle::new("KeycloakClient", &sso.ns, "shop"));
}

#[test]
fn workloads_roll_when_the_data_changes_and_only_then() {
    let sso = Sso::new();
    let workload = deployment(&sso, "shop");
    let generation = || sso.get(&workload)["metadata"]["generation"].clone();
    let restart = json!([{"kind": "StatefulSet", "name": "not-there"}, {"kind": "Deployment", "name": "shop"}]);
    let client = sso.client("shop", json!({"output": {"restart": restart}}));
    sso.edit(&client, json!({"name": "Shop", "output": {"labels": {"team": "a"}}}));
    sso.ready(&client);
    assert_eq!(generation(), 1);

    sso.by_hand("POST", &format!("{}/client-secret", sso.path("shop")), Value::Null);
    sso.poke(&client);
    assert_eq!(generation(), 2);
    assert!(sso.events(&client, "NotRestarted")[0].contains("not-there"));
    sso.assert_quiet(&client);
}

#[test]
fn a_realm_has_a_secret_only_while_it_asks_for_one() {
    let sso = Sso::new();
    let secret = Handle::new("Secret", &sso.ns, "corp-realm");
    assert_eq!(sso.kube.find(&secret).unwrap(), None);
    sso.apply_realm(json!({"output": {}}));
    assert!(sso.secret("corp-realm")["jwksUri"].ends_with("/certs"));
    sso.apply_realm(json!({}));
    sso.gone(&secret);
}

#[test]
fn copies_of_the_secret_are_neither_pruned_nor_deleted() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    let original = sso.get(&Handle::new("Secret", &sso.ns, "shop-oidc"));
    let metadata =
        json!({"labels": original["metadata"]["labels"], "annotations": original["metadata"]["annotations"]});
    let copies = [Handle::new("Secret", &sso.ns, "backup"), Handle::new("Secret", &sso.new_namespace(), "shop-oidc")];
    for copy in &copies {
        sso.kube.apply(&copy.manifest(json!({"metadata": metadata, "data": original["data"]}))).unwrap();
    }
    sso.poke(&client);
    sso.remove(&client);
    for copy in &copies {
        sso.get(copy);
    }
}

#[test]
fn the_secret_is_published_and_restored_while_a_later_step_fails_or_an_edit_is_refused() {
    let sso = Sso::new();
    let fault = Fault::Answer(500, r#"{"error":"unknown_error"}"#);
    sso.relay.intercept(move |call| (call.is_write() && call.path.ends_with("/roles")).then_some(fault));
    let client = sso.apply_client("shop", json!({"roles": [{"name": "read"}]}));
    sso.expect(&client, "ProviderError", &[]);
    let secret = sso.secret("shop-oidc");

    sso.expect(&sso.apply_client("shop", json!({"protocol": "saml"})), "Immutable", &[]);
    sso.delete(&Handle::new("Secret", &sso.ns, "shop-oidc"));
    assert_eq!(sso.secret("shop-oidc"), secret);
}

#[test]
fn more_expressions_than_the_limit_are_refused_before_any_write() {
    let sso = Sso::new();
    let client = sso.apply_client("shop", json!({"output": {"template": {"A": "$(clientId)".repeat(101)}}}));
    sso.expect(&client, "InvalidSpec", &["101 expressions", "at most 100"]);
    assert_eq!(sso.stored("shop"), Value::Null);
}
