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
    scene.kubectl(&format!("get fairlead --namespace {}", scene.ns), "").ends(0, &["False   WaitingForReference"]);
}
