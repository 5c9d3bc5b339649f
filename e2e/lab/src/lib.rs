//! Real servers as plain processes on loopback, for tests, the demo and benchmarks.
//!
//! [`install`] fetches the programs into a cache. A [`ControlPlane`] and a [`Keycloak`] run them, a
//! [`Cloud`] stands in for AWS, and an [`Operator`] is the real binary. A [`Relay`] between any two counts calls and
//! breaks them on request. Nothing outlives the process that started it, however that ends.
//!
//! The lab also reads and writes the checkout: [`generated`] is what follows from the binary, and [`manual`] the pages.

mod aws;
mod call;
pub mod chart;
mod control_plane;
pub mod examples;
pub mod generated;
mod hooks;
pub mod install;
mod keycloak;
mod kube;
mod login;
pub mod manual;
mod neighbours;
mod operator;
mod process;
mod reference;
mod relay;
mod service;
mod tls;
mod watches;

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
    time::{Duration, Instant},
};

use reqwest::blocking::Client;

pub use crate::{
    aws::{Cloud, Moto, offline},
    call::Call,
    control_plane::ControlPlane,
    hooks::{Postgres, Script},
    keycloak::{Admin, Keycloak},
    kube::{Handle, Kube},
    login::{Browser, Directory, Page, Proxy},
    operator::{Operator, Pod},
    process::{Process, Scratch, free_port},
    relay::{Fault, Relay},
    service::{Service, reply},
    tls::Authority,
    watches::Watches,
};

/// Far longer than anything takes, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_mins(2);

/// Repeats `attempt` until it succeeds. Gives its last error when `patience` has run out.
pub fn within<T>(patience: Duration, attempt: impl FnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
    retry(patience, |waited| (waited / 10).max(Duration::from_millis(5)), attempt)
}

/// The same with fewer attempts, for a wait that nobody times. Each attempt takes processor time from the servers.
pub fn sparingly<T>(patience: Duration, attempt: impl FnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
    retry(patience, |waited| (waited / 4).max(Duration::from_millis(10)), attempt)
}

fn retry<T>(
    patience: Duration,
    pause_after: fn(Duration) -> Duration,
    mut attempt: impl FnMut() -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(_) if began.elapsed() < patience => {
                std::thread::sleep(pause_after(began.elapsed()).min(Duration::from_millis(200)));
            }
            outcome => return outcome,
        }
    }
}

/// A client for plain HTTP. Making one that trusts the system's authorities takes longer than most calls.
pub fn http() -> &'static Client {
    static CLIENT: LazyLock<Client> =
        LazyLock::new(|| Client::builder().tls_certs_only([]).pool_max_idle_per_host(0).build().unwrap_or_default());
    &CLIENT
}

/// A path in the checkout that the lab was built from.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A path among the public data that some tests read, and that is no part of the project.
pub fn data(path: &str) -> PathBuf {
    std::env::var_os("FAIRLEAD_DATA").map_or_else(|| checkout("../shared/data"), PathBuf::from).join(path)
}
