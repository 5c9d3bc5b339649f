//! The worked examples. Those with Argo's and Contour's kinds skip unless `$FAIRLEAD_DATA` has their CRDs.

use std::fs;

use fairlead_lab::{Cloud, Script, checkout, examples, free_port};

use super::*;

/// A scene with an outside CRD and one of the examples, whose instance is in the test's namespace.
fn with_example(crd: &str, example: &str, localise: impl Fn(&str) -> String) -> Option<(Scene, Handle)> {
    let Ok(definition) = fs::read_to_string(fairlead_lab::data(&format!("crds/{crd}.json"))) else {
        eprintln!("skipped: the CRD {crd} is absent");
        return None;
    };
    let scene = Scene::new();
    scene
        .kube
        .await_condition(&scene.kube.apply(&serde_json::from_str(&definition).unwrap()).unwrap(), "Established")
        .unwrap();
    let files = fs::read_dir(checkout(&format!("examples/{example}"))).unwrap().map(|it| it.unwrap().path());
    let mut files: Vec<_> = files.filter(|it| it.extension().unwrap() == "yaml").collect();
    files.sort();
    let [platform, blueprint, instance] =
        [0, 1, 2].map(|index| localise(&fs::read_to_string(&files[index]).unwrap()).replace("team-a", &scene.ns));
    chart::list_account(&scene.kube, "platform", &format!("{example}s")).unwrap();
    scene.ready(scene.kube.apply_yaml(&format!("{platform}---\n{blueprint}")).unwrap().last().unwrap());
    let instance = scene.kube.apply_yaml(&instance).unwrap().remove(0);
    Some((scene, instance))
}

fn child(scene: &Scene, api_version: &str, kind: &str, name: &str) -> Handle {
    Handle { api_version: api_version.into(), ..Handle::new(kind, &scene.ns, name) }
}

#[test]
fn a_project_turns_into_a_working_login_and_bound_claims_and_goes_without_its_data() {
    let (scene, admin, cloud) = (Scene::new(), crate::keycloak::admin(), Cloud::start(&crate::aws::MOTO).unwrap());
    examples::connection(&scene.kube, admin).unwrap();
    examples::project(&scene.kube, &cloud).unwrap();
    let (project, space) =
        (Handle { api_version: "example.com/v1".into(), ..Handle::new("Project", "", "vision") }, "project-vision");
    let secret = scene.kube.secret(space, "jupyter-oidc").unwrap();
    admin.log_in(&secret["tokenEndpoint"], &secret["clientId"], &secret["clientSecret"]).unwrap();
    let claims = scene.kube.list("PersistentVolumeClaim", space).unwrap();
    assert_eq!(claims.iter().map(|it| it["status"]["phase"].as_str().unwrap()).collect::<Vec<_>>(), ["Bound"; 3]);
    let account = scene.get(&Handle::new("ServiceAccount", space, "workloads"));
    assert_eq!(account["metadata"]["annotations"]["eks.amazonaws.com/role-arn"], scene.ready(&project)["roleArn"]);
    scene.assert_at_rest(&project);
    let edited =
        fs::read_to_string(checkout("examples/project/3-vision.yaml")).unwrap() + "  apps: [jupyter, grafana]\n";
    let plan = fairlead(&format!("plan -f - --kubeconfig {}", scene.plane().kubeconfig), edited);
    plan.ends(2, &["create client \"project-vision.grafana\"", "delete client \"project-vision.mlflow\""]);

    scene.remove(&project);
    assert_eq!(
        (admin.client("projects", "project-vision.jupyter").unwrap(), cloud.fsx.file_systems().len()),
        (None, 1)
    );
}

#[test]
fn a_running_container_outlives_a_change_of_its_template_until_it_is_edited() {
    let Some((scene, ada)) = with_example("contour-httpproxy", "container", str::to_owned) else { return };
    let (pod, blueprint) = (child(&scene, "v1", "Pod", "ada"), Handle::new("Blueprint", "", "containers"));
    let run = || {
        scene.expect(
            &ada,
            if scene.get(&ada)["metadata"]["generation"] == 1 { "Creating" } else { "Updating" },
            &["Pod", "readyWhen"],
        );
        scene.kube.patch(&pod, &json!({"status": {"phase": "Running"}})).unwrap();
        scene.ready(&ada);
        let pod = scene.get(&pod);
        (pod["metadata"]["uid"].clone(), pod["spec"]["containers"][0]["ports"][0]["containerPort"].clone())
    };
    let change = |from: &str, to: &str, upgrade: &str| {
        let spec = scene.get(&blueprint)["spec"].to_string().replace(from, to).replace("OnEdit", upgrade);
        scene.ready(&scene.apply(&blueprint, serde_json::from_str(&spec).unwrap()));
        scene.expect(&ada, "Synced", &["behind"]);
    };
    let (first, _) = run();
    assert_eq!(
        scene.get(&child(&scene, "projectcontour.io/v1", "HTTPProxy", "ada"))["spec"]["virtualhost"]["fqdn"],
        scene.ready(&ada)["host"]
    );
    scene.assert_at_rest(&ada);

    change("2222", "2200", "OnEdit");
    assert_eq!(scene.get(&pod)["metadata"]["uid"], first);
    scene.edit(&ada, json!({"authorizedKeys": ["ssh-ed25519 two"]}));
    let (second, port) = run();
    assert!(second != first && port == 2200);
    change("2200", "2299", "Never");
    scene.edit(&ada, json!({"authorizedKeys": ["ssh-ed25519 three"]}));
    scene.ready(&ada);
    assert_eq!(scene.get(&pod)["metadata"]["uid"], second);
}

#[test]
fn a_running_job_outlives_a_change_of_its_hook_until_it_is_edited() {
    let (port, source) = (free_port().unwrap(), fs::read_to_string(checkout("examples/job/hook.py")).unwrap());
    let serve = |retries: u8| {
        Script::start(&source.replace("RETRIES = 2", &format!("RETRIES = {retries}")), port, &[]).unwrap()
    };
    let hook = serve(2);
    let Some((scene, job)) =
        with_example("argo-workflow", "job", |text| text.replace("http://job-hook.platform", &hook.url))
    else {
        return;
    };
    let workflow = child(&scene, "argoproj.io/v1alpha1", "Workflow", "train");
    let retries = || scene.get(&workflow)["spec"]["templates"][1]["retryStrategy"]["limit"].take();
    let edit = |image: &str| scene.apply(&job, json!({"steps": [{"name": "only", "image": image}]}));
    assert_eq!(scene.ready(&job)["phase"], "Pending");
    let uid = scene.get(&workflow)["metadata"]["uid"].take();

    drop(hook);
    let hook = serve(3);
    let running = json!({"status": {"phase": "Running"}});
    scene.kubectl(&format!("patch workflow/train --type=merge -n {} -p {running}", scene.ns), "").ends(0, &[]);
    assert_eq!(scene.expect(&job, "Synced", &["behind"])["phase"], "Running");
    assert_eq!([scene.get(&workflow)["metadata"]["uid"].take(), retries()], [uid, json!(2)]);
    scene.expect(
        &scene.apply(&job, json!({"steps": [{"name": "a", "image": "a", "after": ["a"]}]})),
        "InvalidSpec",
        &["cycle"],
    );
    scene.ready(&edit("one"));
    assert_eq!(retries(), 3);

    drop(hook);
    let _hook = serve(4);
    let blueprint = Handle::new("Blueprint", "", "jobs");
    scene.edit(&blueprint, json!({"upgrade": "Never"}));
    scene.ready(&blueprint);
    scene.expect(&edit("two"), "Synced", &["behind"]);
    assert_eq!(retries(), 3);
}
