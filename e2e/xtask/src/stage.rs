//! The servers that the demo and the benchmark run against.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fairlead_lab::{Cloud, ControlPlane, Keycloak, Moto, Operator, Pod, Scratch, install};
use serde_json::json;

pub struct Stage {
    pub plane: ControlPlane,
    pub keycloak: Keycloak,
    pub cloud: Cloud,
    moto: Moto,
    pod: Pod,
    pub binary: PathBuf,
    pub scratch: Scratch,
}

impl Stage {
    pub fn start(binary: &Path) -> Result<Self> {
        install::everything()?;
        let plane = install::with_progress("Starting Kubernetes", || ControlPlane::start(&json!({})))?;
        let keycloak = install::with_progress("Starting Keycloak", Keycloak::start)?;
        let moto = install::with_progress("Starting moto", Moto::start)?;
        Ok(Self {
            pod: plane.pod(binary, "fairlead", &plane.kube.url)?,
            plane,
            keycloak,
            cloud: Cloud::start(&moto)?,
            moto,
            binary: binary.into(),
            scratch: Scratch::new()?,
        })
    }

    /// Leaves nothing of what was done on it. Keycloak goes on running, and so stays warm.
    pub fn renew(&mut self) -> Result<()> {
        self.plane = install::with_progress("Starting Kubernetes afresh", || ControlPlane::start(&json!({})))?;
        self.pod = self.plane.pod(&self.binary, "fairlead", &self.plane.kube.url)?;
        self.cloud = Cloud::start(&self.moto)?;
        self.delete_realms()
    }

    /// Deletes all but master.
    pub fn delete_realms(&self) -> Result<()> {
        self.keycloak.admin.delete_realms(|name| name != "master")
    }

    /// Starts an operator as the chart does.
    pub fn operator(&self) -> Result<Operator> {
        self.replica(&self.pod.name)
    }

    /// Starts one under another name, with an empty log.
    pub fn replica(&self, name: &str) -> Result<Operator> {
        self.run(&Pod { name: name.into(), ..self.pod.clone() })
    }

    /// Starts the operator of a pod, with an empty log.
    pub fn run(&self, pod: &Pod) -> Result<Operator> {
        pod.start(self.scratch.write(&format!("{}.log", pod.name), "")?.into())
    }

    pub fn log(&self) -> PathBuf {
        self.scratch.path().join(format!("{}.log", self.pod.name))
    }
}
