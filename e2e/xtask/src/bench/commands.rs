//! `plan` beside `tofu plan` on the same clients, and how the other commands grow with their input.

use std::{process::Command, time::Instant};

use anyhow::{Result, ensure};
use fairlead_lab::{Handle, Keycloak, install, offline};
use serde_json::{Value, json};

use super::{NAMESPACE, Options, print_table};
use crate::stage::Stage;

const REALM: &str = "planned";

pub fn run(stage: &Stage, options: &Options) -> Result<()> {
    let (kube, count) = (&stage.plane.kube, options.clients);
    let [few, many] = [count, count * 10].map(|count| stage.scratch.write(&format!("{count}.yaml"), &manifests(count)));
    let (few, many) = (few?, many?);
    let resources = install::with_progress("Having OpenTofu make the clients, and Fairlead adopt them", || {
        stage.keycloak.admin.send("POST", "", &json!({"realm": REALM, "enabled": true}))?;
        stage.scratch.write("main.tf.json", &configuration(stage, count).to_string())?;
        seconds(tofu(stage, "init")?.arg("-plugin-dir").arg(install::opentofu()?.join("plugins")))?;
        seconds(tofu(stage, "apply")?.arg("-auto-approve"))?;
        let (_operator, resources) = (stage.operator()?, kube.apply_yaml(&manifests(count))?);
        resources.iter().try_for_each(|resource| kube.await_condition(resource, "Ready").map(drop))?;
        Ok(resources)
    })?;

    let fairlead = |arguments: &[&str]| {
        let mut command = Command::new(&stage.binary);
        seconds(
            command.envs(offline()?).args(["--kubeconfig", &stage.plane.kubeconfig, "-n", NAMESPACE]).args(arguments),
        )
    };
    let round = |_| {
        // Both fail unless they find nothing to change.
        let (theirs, ours) =
            (seconds(tofu(stage, "plan")?.arg("-detailed-exitcode"))?, fairlead(&["plan", "-f", &few])?);
        let (small, large) = (fairlead(&["validate", "-f", &few])?, fairlead(&["validate", "-f", &many])?);
        let (status, import) = (fairlead(&["status"])?, fairlead(&["import", "keycloak", "--realm", REALM])?);
        Ok([theirs, ours, ours / theirs, small, large / small, status, import])
    };
    let samples = install::with_progress("Planning", || (0..=options.runs).map(round).collect::<Result<Vec<_>>>())?;
    let rows = [
        "`tofu plan`, s",
        "`fairlead plan`, s",
        "`fairlead plan`, times `tofu plan`",
        "`fairlead validate`, s",
        "the same for ten times the input, times that",
        "`fairlead status`, s",
        "`fairlead import keycloak`, s",
    ];
    let column = |(index, row)| (row, samples[1..].iter().map(|sample| sample[index]).collect());
    print_table(&format!("{count} unchanged clients; {} runs", options.runs), rows.into_iter().enumerate().map(column));

    for resource in resources {
        kube.patch(&resource, &json!({"metadata": {"finalizers": null}}))?;
        kube.delete(&Handle::new("Secret", NAMESPACE, &format!("{}-oidc", resource.name)))?;
        kube.delete(&resource)?;
    }
    stage.keycloak.admin.send("DELETE", &format!("/{REALM}"), &Value::Null).map(drop)
}

fn manifests(count: usize) -> String {
    let document = |kind: &str, name: &str, lines: &str| {
        format!(
            "---\napiVersion: keycloak.fairlead.dev/v1alpha1\nkind: Keycloak{kind}\nmetadata:\n  name: {name}\n  \
             namespace: {NAMESPACE}\nspec:\n  adopt: true\n{lines}"
        )
    };
    let client = |index| {
        let lines = format!(
            "  realmRef: {{name: {REALM}}}\n  serviceAccountsEnabled: true\n  redirectUris:\n    - https://app-{index}.example.com/\n"
        );
        document("Client", &format!("app-{index}"), &lines)
    };
    [document("Realm", REALM, "")].into_iter().chain((0..count).map(client)).collect()
}

fn configuration(stage: &Stage, count: usize) -> Value {
    let admin = &stage.keycloak.admin;
    json!({
        "terraform": {"required_providers": {"keycloak": {"source": "registry.terraform.io/hashicorp/keycloak"}}},
        "provider": {"keycloak": {"url": admin.url, "client_id": Keycloak::ACCOUNT, "client_secret": admin.secret}},
        "resource": {"keycloak_openid_client": {"app": {
            "count": count,
            "realm_id": REALM,
            "client_id": "app-${count.index}",
            "access_type": "CONFIDENTIAL",
            "standard_flow_enabled": true,
            "service_accounts_enabled": true,
            "valid_redirect_uris": ["https://app-${count.index}.example.com/"],
        }}},
    })
}

fn tofu(stage: &Stage, verb: &str) -> Result<Command> {
    let mut command = Command::new(install::opentofu()?.join("bin/tofu"));
    command.env_clear().current_dir(stage.scratch.path()).env("HOME", stage.scratch.path());
    command.args([verb, "-input=false", "-no-color"]);
    Ok(command)
}

fn seconds(command: &mut Command) -> Result<f64> {
    let (began, output) = (Instant::now(), command.output()?);
    let said = String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
    ensure!(output.status.success(), "{:?} failed:\n{said:.4000}", command.get_args());
    Ok(began.elapsed().as_secs_f64())
}
