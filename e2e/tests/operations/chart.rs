//! The Helm chart, and the plain manifest that is made from it.

use std::{fs, process::Command};

use fairlead_lab::{chart, checkout, install};

use crate::{keycloak::Sso, support::*};

fn installed(kind: &str) -> Handle {
    let api_version = match kind {
        "PodDisruptionBudget" => "policy/v1".into(),
        "NetworkPolicy" => "networking.k8s.io/v1".into(),
        _ => Handle::new(kind, "", "").api_version,
    };
    Handle { api_version, ..Handle::new(kind, chart::NAMESPACE, "fairlead") }
}

#[test]
fn pod_security_admits_the_charts_pod_and_the_operator_answers_its_probes() {
    let scene = Scene::new();
    let mut template = scene.get(&installed("Deployment"))["spec"]["template"].take();
    let create = |template: &Value| {
        let pod = installed("Pod").manifest(template.clone()).to_string();
        scene.kubectl("create --dry-run=server -f -", &pod)
    };
    create(&template).ends(0, &["created"]);
    for probe in ["livenessProbe", "readinessProbe"] {
        let path = template["spec"]["containers"][0][probe]["httpGet"]["path"].as_str().unwrap();
        assert_eq!(reqwest::blocking::get(scene.operator().url.clone() + path).unwrap().status(), 200);
    }
    assert_eq!(
        scene.get(&installed("PodDisruptionBudget"))["spec"]["selector"]["matchLabels"],
        template["metadata"]["labels"]
    );

    template["spec"]["securityContext"].take();
    create(&template).ends(1, &["violates PodSecurity \"restricted"]);
}

#[test]
fn the_crds_are_upgraded_with_the_chart_and_survive_it_and_kustomize_can_take_its_place() {
    let sso = Sso::new();
    let client = sso.client("shop", json!({}));
    sso.upgrade(json!({"networkPolicy": {"enabled": true}, "monitoring": {"dashboard": true}, "keycloakTokenAudience": "https://sso.example.com"}));
    sso.get(&installed("NetworkPolicy"));
    let pod = sso.get(&installed("Deployment"))["spec"]["template"]["spec"].take();
    assert_eq!(
        pod["volumes"][0]["projected"]["sources"][0]["serviceAccountToken"]["audience"],
        "https://sso.example.com"
    );
    assert_eq!(pod["containers"][0]["volumeMounts"][0]["name"], pod["volumes"][0]["name"]);

    let helm = |arguments: &[&str]| {
        let mut helm = install::tool("helm").unwrap();
        Ran::of(sso.plane().aim(&mut helm).args(arguments).args(["-n", chart::NAMESPACE]), "").ends(0, &[]);
    };
    let next = sso.folder().join("next");
    install::output(Command::new("cp").arg("-r").arg(checkout("deploy/chart")).arg(&next)).unwrap();
    let crds = next.join("generated/keycloak.crds.yaml");
    fs::write(&crds, fs::read_to_string(&crds).unwrap().replace("name: Ready", "name: Next")).unwrap();
    helm(&["upgrade", "fairlead", next.to_str().unwrap()]);
    let definition = definition_of("KeycloakClient");
    assert!(sso.get(&definition).to_string().contains(r#""name":"Next""#));

    sso.kill();
    helm(&["uninstall", "fairlead", "--cascade", "foreground", "--wait"]);
    sso.gone(&installed("Deployment"));
    assert_eq!(sso.get(&client)["metadata"].get("deletionTimestamp"), None);

    let apply = ["apply", "--server-side", "--force-conflicts", "--kustomize"];
    Ran::of(sso.plane().kubectl().args(apply).arg(checkout("deploy/plain")), "").ends(0, &[]);
    let _operator = sso.replica("fairlead", "fairlead-0");
    sso.client("shop", json!({"name": "Edited"}));
    assert_eq!(sso.stored("shop")["name"], "Edited");
}

#[test]
fn values_that_make_no_sense_are_refused_by_name() {
    for (values, named) in [
        (json!({"replica": 3}), "replica"),
        (json!({"providers": ["azure"]}), "/providers/0"),
        (json!({"providers": []}), "/providers"),
        (json!({"shards": ["Not A Label"]}), "/shards/0"),
        (json!({"serviceAccounts": [{"name": "apps"}]}), "namespace"),
        (json!({"logLevel": "loud"}), "/logLevel"),
    ] {
        Ran::of(&mut chart::helm("template", &values).unwrap(), "").ends(1, &["specifications of the schema", named]);
    }
}

#[test]
fn the_chart_has_the_binarys_version_and_carries_the_alerts_and_the_dashboard_unchanged() {
    let values =
        json!({"installCRDs": false, "monitoring": {"serviceMonitor": true, "alerts": true, "dashboard": true}});
    let text = install::output(&mut chart::helm("template", &values).unwrap()).unwrap();
    let manifests: Vec<Value> = serde_saphyr::from_multiple(&text).unwrap();
    let the = |kind: &str| manifests.iter().find(|it| it["kind"] == kind).unwrap();
    let file = |name: &str| fs::read_to_string(checkout("deploy/chart").join(name)).unwrap();

    let about: Value = serde_saphyr::from_str(&file("Chart.yaml")).unwrap();
    assert_eq!([&about["version"], &about["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
    assert_eq!(
        the("PrometheusRule")["spec"],
        serde_saphyr::from_str::<Value>(&file("monitoring/alerts.yaml")).unwrap()
    );
    assert_eq!(the("ConfigMap")["data"]["fairlead.json"], file("monitoring/dashboard.json"));

    let (monitor, service) = (&the("ServiceMonitor")["spec"], the("Service"));
    let labels = &service["metadata"]["labels"];
    assert_eq!(&merged(labels, &monitor["selector"]["matchLabels"]), labels);
    assert_eq!(monitor["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
}
