//! An operator that cannot work says why, once, and ends.

use fairlead_lab::Pod;

use crate::support::*;

#[track_caller]
fn assert_refuses(pod: Pod, words: &[&str]) {
    let ran = Ran::of(&mut pod.with("log-level", "info").command(0).unwrap(), "").ends(1, words);
    assert_eq!(ran.err.lines().filter(|line| !line.contains(r#""level":"INFO""#)).count(), 1, "{}", ran.err);
}

#[test]
fn a_bad_flag_is_named_with_its_value_and_what_would_do() {
    fairlead("run --providers keycloak,azure", "")
        .ends(1, &["'azure'", "--providers", "keycloak, aws, hook, blueprint"]);
    fairlead("run --shard Blue_1", "").ends(1, &["'Blue_1'", "--shard", "small letters"]);
    fairlead("run --listen 8080", "").ends(1, &["'8080'", "--listen"]);
    fairlead("run --kubeconfig nowhere", "").ends(1, &["--kubeconfig"]);
}

#[test]
fn missing_rights_are_printed_as_rules_that_mend_them() {
    let scene = Scene::new();
    scene.kill();
    let account = Handle::new("ServiceAccount", &scene.ns, "bare");
    scene.kube.apply(&account.manifest(json!({}))).unwrap();
    let pod = Pod { kubeconfig: scene.plane().kubeconfig_of(&account, &scene.kube.url).unwrap(), ..scene.pod.clone() };
    assert_refuses(pod.clone(), &["lacks rights", "ClusterRole", "keycloakclients/status"]);

    let said = Ran::of(&mut pod.command(0).unwrap(), "").err;
    let rules: Value = serde_saphyr::from_str(said.split_once("--providers: ").unwrap().1).unwrap();
    scene.kube.apply(&Handle::new("ClusterRole", "", &scene.ns).manifest(json!({"rules": rules}))).unwrap();
    let bind = format!("create clusterrolebinding {0} --clusterrole={0} --serviceaccount={0}:bare", scene.ns);
    scene.kubectl(&bind, "").ends(0, &[]);
    becomes(|| Ran::of(&mut pod.command(0).unwrap(), "").said("lacks rights"), false);
    assert_refuses(pod, &["cannot hold a Lease in the namespace fairlead-system", "--namespace"]);
}

#[test]
fn a_missing_crd_is_named_with_the_command_that_installs_it() {
    let scene = Scene::new();
    scene.kill();
    scene
        .kube_relay
        .intercept(|call| call.path.contains("/fsxbackups").then_some(Fault::Answer(404, "404 page not found")));
    assert_refuses(scene.pod.clone(), &["does not know FSXBackup", "fairlead crds | kubectl apply"]);
}
