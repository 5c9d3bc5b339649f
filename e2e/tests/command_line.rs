//! The binary's commands, and the files that come with it.

use std::{fs, path::Path};

use fairlead_lab::{checkout, generated};

use crate::support::*;

#[test]
fn the_generated_files_are_current() {
    let mut expected = generated::files(Path::new(BINARY)).unwrap();
    expected.push(generated::plain_manifest().unwrap());
    for file in generated::FOLDERS.into_iter().flat_map(|folder| walkdir::WalkDir::new(checkout(folder))).flatten() {
        assert!(file.path().is_dir() || expected.iter().any(|it| it.0 == file.path()), "{file:?} is left over");
    }
    for (path, text) in expected {
        assert!(
            fs::read_to_string(&path).is_ok_and(|it| it == text),
            "{} is stale: run `cargo xtask generate`",
            path.display()
        );
    }
}

#[test]
fn the_quickstart_gives_a_secret_that_logs_in() {
    let (scene, admin) = (Scene::new(), crate::keycloak::admin());
    fairlead_lab::examples::quickstart(&scene.kube, admin).unwrap();
    let secret = scene.kube.secret("shop", "shop-oidc").unwrap();
    admin.log_in(&secret["tokenEndpoint"], &secret["clientId"], &secret["clientSecret"]).unwrap();
    assert!(reqwest::blocking::get(&secret["OIDC_DISCOVERY"]).unwrap().status().is_success());
}

#[test]
fn the_api_server_accepts_every_manifest_in_the_manual() {
    let scene = Scene::new();
    scene.kill();
    let pages = fs::read_dir(checkout("docs")).unwrap().map(|page| page.unwrap().path()).chain([checkout("README.md")]);
    let mut count = 0;
    for text in pages.map(|page| fs::read_to_string(page).unwrap()) {
        for block in text.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let here = ["shop", "platform", "team-a"].iter().fold(block.to_owned(), |block, namespace| {
                block.replace(&format!("namespace: {namespace}}}"), &format!("namespace: {}}}", scene.ns))
            });
            count += scene.kube.apply_yaml(&here).expect(block).len();
        }
    }
    assert!(count >= 5);
}

#[test]
fn the_operator_is_healthy_and_stops_cleanly_on_sigterm() {
    let scene = Scene::new();
    let mut operator = scene.operator();
    assert_eq!(reqwest::blocking::get(format!("{}/healthz", operator.url)).unwrap().status(), 200);
    assert!(operator.process.stop("TERM").unwrap().success());
    let last: Value = serde_json::from_str(scene.log().lines().last().unwrap()).unwrap();
    assert_eq!((&last["message"], &last["passes_cut_short"]), (&json!("stopped"), &json!(false)));
}

#[test]
fn a_resource_that_the_operator_has_not_seen_is_not_taken_for_healthy_and_kubectl_shows_it() {
    let scene = Scene::new();
    scene.kill();
    let realm = scene.apply(&Handle::new("KeycloakRealm", &scene.ns, "corp"), json!({}));
    assert_eq!(scene.get(&realm)["status"], json!({"observedGeneration": -1}));
    scene.start();
    scene.expect(&realm, "WaitingForReference", &[]);
    Ran::of(scene.plane().kubectl().args(["get", "fairlead", "--namespace", &scene.ns]), "")
        .ends(0, &["False   WaitingForReference"]);
}
