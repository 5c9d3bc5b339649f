//! etcd, kube-apiserver and kube-controller-manager. There is no kubelet, so pods never run.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::KeyPair;
use serde_json::{Value, json};

use crate::{
    Authority, Handle, Kube, Pod, Process, Relay, Scratch, chart, checkout, free_port, install, process::random_word,
};

const CONTROLLERS: &str = "garbagecollector,namespace,persistentvolume-binder,pv-protection,pvc-protection,serviceaccount,clusterrole-aggregation";

/// A running Kubernetes API with Fairlead's chart installed.
pub struct ControlPlane {
    /// An administrator's client.
    pub kube: Kube,
    /// An administrator's kubeconfig file.
    pub kubeconfig: String,
    programs: PathBuf,
    processes: Vec<Process>,
    scratch: Scratch,
}

impl ControlPlane {
    /// Starts it, and installs the chart with these values into a namespace that enforces Pod Security.
    pub fn start(values: &Value) -> Result<Self> {
        let (scratch, authority, port) = (Scratch::new()?, Authority::new()?, free_port()?);
        let kube = Kube::new(format!("https://127.0.0.1:{port}"), random_word(), authority.pem())?;
        let kubeconfig = write_kubeconfig(&scratch, &kube, &kube.url, &kube.token)?;
        let mut plane = Self { kube, kubeconfig, programs: install::kubernetes()?, processes: Vec::new(), scratch };

        let etcd = plane.start_etcd()?;
        plane.start_api_server(&etcd, port, &authority)?;
        plane.kube.apply_yaml(&fs::read_to_string(checkout("deploy/plain/namespace.yaml"))?)?;
        plane.install(values)?;
        // Started last, so that the garbage collector knows our kinds from the beginning.
        let flags = format!(
            "--secure-port=0 --leader-elect=false --controllers={CONTROLLERS} --kube-api-qps=200 --pvclaimbinder-sync-period=1s"
        );
        plane.spawn("kube-controller-manager", &flags, &[("kubeconfig", &plane.kubeconfig.clone())])?;
        Ok(plane)
    }

    /// Installs or upgrades the chart.
    pub fn install(&self, values: &Value) -> Result<()> {
        install::output(self.aim(&mut chart::helm("upgrade --install --reset-values", values)?))?;
        let mut definitions = self.kube.list("CustomResourceDefinition", "")?.into_iter();
        definitions.try_for_each(|it| {
            let definition = Handle::new("CustomResourceDefinition", "", &Handle::of(&it).name);
            self.kube.await_condition(&definition, "Established").map(drop)
        })?;
        // As the chart's notes say. Helm fills kubectl's cache before the CRDs exist, and a category never renews it.
        install::output(self.kubectl().args(["api-resources", "--categories=fairlead"])).map(drop)
    }

    /// Kills the API server, and starts it again. So it does with the controllers, which would take long to notice.
    pub fn restart_api_server(&mut self) -> Result<()> {
        let [_, server, controllers] = &mut self.processes[..] else { bail!("the control plane is not whole") };
        server.stop("KILL")?;
        controllers.stop("KILL")?;
        server.revive()?;
        server.await_ready(|| self.kube.check_ready())?;
        controllers.revive()
    }

    /// Has a command of Kubernetes' tools go to this cluster, and keep its files here.
    pub fn aim<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", self.scratch.path().join("kubectl"))
    }

    /// How a kubelet would run the operator for one of the chart's Deployments, by way of `server`.
    pub fn pod(&self, binary: &Path, deployment: &str, server: &str) -> Result<Pod> {
        let spec =
            self.kube.get(&Handle::new("Deployment", chart::NAMESPACE, deployment))?["spec"]["template"]["spec"].take();
        let account =
            Handle::new("ServiceAccount", chart::NAMESPACE, spec["serviceAccountName"].as_str().unwrap_or("default"));
        Ok(Pod {
            name: format!("{deployment}-0"),
            binary: binary.into(),
            arguments: serde_json::from_value(spec["containers"][0]["args"].clone())?,
            kubeconfig: self.kubeconfig_of(&account, server)?,
        })
    }

    /// A kubeconfig file with a token of a ServiceAccount, which goes by way of `server`.
    pub fn kubeconfig_of(&self, account: &Handle, server: &str) -> Result<String> {
        write_kubeconfig(&self.scratch, &self.kube, server, &self.kube.token_of(account)?)
    }

    /// A command that runs kubectl against it.
    pub fn kubectl(&self) -> Command {
        let mut kubectl = Command::new(self.programs.join("kubectl"));
        self.aim(&mut kubectl);
        kubectl
    }

    /// A relay in front of the API server, and an administrator's kubeconfig file that goes through it.
    pub fn relay(&self) -> Result<(Relay, String)> {
        let relay = Relay::trusting(&self.kube.url, &self.kube.authority)?;
        let kubeconfig = write_kubeconfig(&self.scratch, &self.kube, &relay.url, &self.kube.token)?;
        Ok((relay, kubeconfig))
    }

    fn start_etcd(&mut self) -> Result<String> {
        let [clients, peers] = [free_port()?, free_port()?].map(|port| format!("http://127.0.0.1:{port}"));
        let flags = format!(
            "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={clients} --advertise-client-urls={clients} \
             --listen-peer-urls={peers}"
        );
        let health = format!("{clients}/health");
        self.spawn("etcd", &flags, &[])?.await_ready(|| {
            ensure!(crate::http().get(&health).send()?.status().is_success(), "etcd is not healthy");
            Ok(())
        })?;
        Ok(clients)
    }

    fn start_api_server(&mut self, etcd: &str, port: u16, authority: &Authority) -> Result<()> {
        let ((certificate, key), signer) = (authority.issue()?, KeyPair::generate()?);
        let files = [
            ("tls-cert-file", certificate),
            ("tls-private-key-file", key),
            ("service-account-key-file", signer.public_key_pem()),
            ("service-account-signing-key-file", signer.serialize_pem()),
            ("token-auth-file", format!("{},admin,admin,system:masters\n", self.kube.token)),
        ];
        for (flag, contents) in &files {
            self.scratch.write(flag, contents)?;
        }
        let flags = format!(
            "--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} \
             --endpoint-reconciler-type=none --authorization-mode=RBAC --service-cluster-ip-range=10.0.0.0/24 \
             --service-account-issuer=https://127.0.0.1:{port}"
        );
        let kube = self.kube.clone();
        let server = self.spawn("kube-apiserver", &flags, &files.each_ref().map(|file| (file.0, file.0)))?;
        server.await_ready(|| kube.check_ready())
    }

    fn spawn(&mut self, program: &str, flags: &str, files: &[(&str, &str)]) -> Result<&mut Process> {
        let mut command = Command::new(self.programs.join(program));
        command.args(flags.split(' ')).args(files.iter().map(|(flag, path)| format!("--{flag}={path}")));
        // Memory is plentiful beside processor time.
        command.envs([("GOGC", "600"), ("GOMEMLIMIT", "900MiB")]);
        let log = self.scratch.path().join(format!("{program}.log"));
        Ok(self.processes.push_mut(Process::spawn(command.current_dir(self.scratch.path()), log)?))
    }
}

fn write_kubeconfig(scratch: &Scratch, kube: &Kube, server: &str, token: &str) -> Result<String> {
    let cluster = json!({"server": server, "certificate-authority-data": BASE64_STANDARD.encode(&kube.authority)});
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": "lab", "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        "current-context": "lab",
    });
    scratch.write(&format!("kubeconfig-{}", random_word()), &config.to_string())
}
