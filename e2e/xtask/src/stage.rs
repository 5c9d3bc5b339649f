//! The servers that the demo and the benchmark run against.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fairlead_lab::{Cloud, ControlPlane, Keycloak, Moto, Operator, Pod, Scratch, install};
use serde_json::json;

pub struct Stage {
    pub plane: ControlPlane,
    pub keycloak: Keycloak,
    pub cloud: Cloud,
    _moto: Moto,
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
            _moto: moto,
            binary: binary.into(),
            scratch: Scratch::new()?,
        })
    }

    /// Starts an operator as the chart does.
    pub fn operator(&self) -> Result<Operator> {
        self.replica(&self.pod.name)
    }

    /// Starts one under another name, with an empty log.
    pub fn replica(&self, name: &str) -> Result<Operator> {
        Pod { name: name.into(), ..self.pod.clone() }.start(self.scratch.write(&format!("{name}.log"), "")?.into())
    }

    pub fn log(&self) -> PathBuf {
        self.scratch.path().join(format!("{}.log", self.pod.name))
    }
}
