//! `cargo xtask demo`, `lab` and `providers`

use std::{fs, path::Path, process::Command, time::Instant};

use anyhow::{Context, Result, ensure};
use fairlead_lab::{
    Admin, Cloud, Handle, Keycloak, Moto, PATIENCE, Scratch, chart, checkout, examples, install, within,
};
use serde_json::json;

use crate::stage::Stage;

pub fn run(binary: &Path) -> Result<()> {
    let stage = Stage::start(binary)?;
    let (kube, admin, _operator) = (&stage.plane.kube, &stage.keycloak.admin, stage.operator()?);

    heading("Applying examples/quickstart");
    examples::quickstart(kube, admin)?;
    kubectl(&stage, "get keycloakconnections,keycloakrealms,keycloakclients --namespace=shop")?;

    heading("Logging in with the generated Secret, shop-oidc");
    let secret = kube.secret("shop", "shop-oidc")?;
    for (key, value) in &secret {
        println!("{key:22} {}", if key == "clientSecret" { "(hidden)" } else { value });
    }
    let value = |key: &str| secret.get(key).with_context(|| format!("the Secret has no {key}"));
    let token = admin.log_in(value("tokenEndpoint")?, value("clientId")?, value("clientSecret")?)?;
    println!("\nKeycloak gave an access token of {} bytes.", token.len());

    heading("Changing the client behind the operator's back");
    let redirects =
        || Ok::<_, anyhow::Error>(admin.client("customers", "shop")?.context("no client")?["redirectUris"].take());
    let (declared, began) = (redirects()?, Instant::now());
    admin.edit_client("customers", "shop", &json!({"redirectUris": ["https://evil.example.com/*"]}))?;
    println!("redirectUris is now {}", redirects()?);
    within(PATIENCE, || {
        let repaired = kube.list("Event", "shop")?.iter().any(|event| event["reason"] == "DriftRepaired");
        ensure!(repaired && redirects()? == declared, "the change was not put back");
        Ok(())
    })?;
    println!("{:.1} s later it is {} again\n", began.elapsed().as_secs_f32(), redirects()?);
    kubectl(&stage, "events --namespace=shop")?;

    heading("Applying examples/fsx, to a simulator of FSx");
    examples::fsx(kube, &stage.cloud)?;
    kubectl(&stage, "get fsxfilesystems,persistentvolumeclaims --namespace=training")?;
    let secret = kube.secret("training", "datasets-fsx")?;
    println!("\nOutside Kubernetes: {}", secret.get("mountCommand").context("the Secret has no mountCommand")?);

    heading("Applying examples/project: a Blueprint, and one Project");
    examples::project(kube, &stage.cloud)?;
    kubectl(&stage, "get projects,keycloakclients,ingresses,persistentvolumeclaims --namespace=project-vision")?;
    let secret = kube.secret("project-vision", "jupyter-oidc")?;
    let value = |key: &str| secret.get(key).with_context(|| format!("the Secret has no {key}"));
    let token = admin.log_in(value("tokenEndpoint")?, value("clientId")?, value("clientSecret")?)?;
    println!("\nIts app {} logs in, and gets an access token of {} bytes.", value("clientId")?, token.len());

    println!("\nThat is all. `cargo xtask lab` keeps this running for you to try.");
    Ok(())
}

pub fn keep_up(binary: &Path) -> Result<()> {
    let stage = Stage::start(binary)?;
    let (admin, _operator) = (&stage.keycloak.admin, stage.operator()?);
    examples::quickstart(&stage.plane.kube, admin)?;
    examples::fsx(&stage.plane.kube, &stage.cloud)?;

    heading("The lab is up, with examples/quickstart and examples/fsx applied. Ctrl-C ends it and removes its data.");
    let (helm, kubernetes) = (install::tool("helm")?, install::kubernetes()?);
    let programs = [binary, Path::new(helm.get_program())].into_iter().filter_map(Path::parent);
    let path = std::env::join_paths(programs.chain([kubernetes.as_path()]))?;
    println!("export KUBECONFIG={} PATH={}:$PATH", stage.plane.kubeconfig, path.display());
    println!("kubectl get fairlead --all-namespaces\n");
    println!("Operator's log: {}", stage.log().display());
    linger(admin, &stage.cloud)
}

/// For a cluster on this machine that has the CRDs, and whose operator runs here too.
pub fn keep_providers_up() -> Result<()> {
    let (keycloak, moto, scratch) = (Keycloak::start()?, Moto::start()?, Scratch::new()?);
    let (admin, cloud) = (&keycloak.admin, Cloud::start(&moto)?);
    let secret = Handle::new("Secret", chart::NAMESPACE, "keycloak")
        .manifest(json!({"stringData": {"clientSecret": admin.secret}}));
    let example = |name: &str| fs::read_to_string(checkout(&format!("examples/{name}/1-platform.yaml")));
    let manifests = [
        secret.to_string(),
        examples::with_keycloak(&example("quickstart")?, admin),
        examples::with_cloud(&example("fsx")?, &cloud),
    ];
    let file = scratch.write("connections.yaml", &format!("---\n{}", manifests.join("\n---\n")))?;

    let kubectl =
        |arguments: &[&str]| install::output(Command::new(install::kubernetes()?.join("kubectl")).args(arguments));
    let server = kubectl(&["config", "view", "--minify", "--output=jsonpath={.clusters[0].cluster.server}"])?;
    ensure!(
        ["127.0.0.1", "localhost", "0.0.0.0", "[::1]"]
            .iter()
            .any(|host| server.starts_with(&format!("https://{host}:"))),
        "kubectl is set to {server}, whose connections would be replaced. Choose a cluster on this machine"
    );
    print!("{}", kubectl(&["apply", "--server-side", "--force-conflicts", "-f", &file])?);
    linger(admin, &cloud)
}

fn linger(admin: &Admin, cloud: &Cloud) -> ! {
    println!("Admin console:  {}/admin (user {}, password {})", admin.url, Keycloak::ACCOUNT, admin.secret);
    println!("Simulated AWS:  {}", cloud.relay.url);
    loop {
        std::thread::park();
    }
}

fn heading(text: &str) {
    println!("\n== {text}\n");
}

fn kubectl(stage: &Stage, arguments: &str) -> Result<()> {
    ensure!(stage.plane.kubectl().args(arguments.split(' ')).status()?.success(), "kubectl {arguments} failed");
    Ok(())
}
