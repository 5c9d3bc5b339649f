//! The servers that the demo and the benchmark run against.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fairlead_lab::{Cloud, ControlPlane, Keycloak, Moto, Operator, Scratch, install};

pub struct Stage {
    pub plane: ControlPlane,
    pub keycloak: Keycloak,
    pub cloud: Cloud,
    _moto: Moto,
    pub binary: PathBuf,
    pub scratch: Scratch,
}

impl Stage {
    pub fn start(binary: &Path) -> Result<Self> {
        install::everything()?;
        let definitions = Operator::definitions(binary)?;
        let plane = install::with_progress("Starting Kubernetes", || ControlPlane::start(&definitions))?;
        let keycloak = install::with_progress("Starting Keycloak", Keycloak::start)?;
        let moto = install::with_progress("Starting moto", Moto::start)?;
        Ok(Self {
            plane,
            keycloak,
            cloud: Cloud::start(&moto)?,
            _moto: moto,
            binary: binary.into(),
            scratch: Scratch::new()?,
        })
    }

    /// Starts an operator with default settings and an empty log.
    pub fn operator(&self) -> Result<Operator> {
        std::fs::write(self.log(), "")?;
        Operator::start(&self.binary, &self.plane.kubeconfig, "info", self.log())
    }

    pub fn log(&self) -> PathBuf {
        self.scratch.path().join("operator.log")
    }
}
