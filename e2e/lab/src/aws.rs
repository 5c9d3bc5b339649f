//! What stands in for AWS: our simulator for FSx, and moto for IAM and STS.

use anyhow::{Result, ensure};
use fsx_simulator::Simulator;

use crate::{Process, Relay, Scratch, free_port, install};

/// A running moto server.
pub struct Moto {
    /// Its address.
    pub url: String,
    _process: Process,
    _scratch: Scratch,
}

impl Moto {
    /// Starts it, and waits until it answers.
    pub fn start() -> Result<Self> {
        let (scratch, port, mut command) = (Scratch::new()?, free_port()?.to_string(), install::moto()?);
        command.args(["--host", "127.0.0.1", "--port", &port]).env_clear().envs(offline()?);
        let (mut process, url) =
            (Process::spawn(&mut command, scratch.path().join("moto.log"))?, format!("http://127.0.0.1:{port}"));
        process.await_ready(|| call(&url, "sts", &[("Action", "GetCallerIdentity")]).map(drop))?;
        Ok(Self { url, _process: process, _scratch: scratch })
    }

    /// Calls IAM as an administrator, and gives the reply's XML.
    pub fn iam(&self, action: &str, parameters: &[(&str, &str)]) -> Result<String> {
        call(&self.url, "iam", &[&[("Action", action)], parameters].concat())
    }
}

fn call(url: &str, service: &str, form: &[(&str, &str)]) -> Result<String> {
    // moto reads the service from the signature, and checks nothing else of it.
    let signature = format!("AWS4-HMAC-SHA256 Credential=fake/20250101/us-east-1/{service}/aws4_request");
    let reply = crate::http().post(url).header("authorization", signature).form(form).send()?;
    let (status, text) = (reply.status(), reply.text()?);
    ensure!(status.is_success(), "{status}: {text}");
    Ok(text)
}

/// One endpoint for all services, with an FSx of its own.
pub struct Cloud {
    /// Its FSx.
    pub fsx: Simulator,
    /// The endpoint.
    pub relay: Relay,
}

impl Cloud {
    /// Starts an empty FSx, beside this moto.
    pub fn start(moto: &Moto) -> Result<Self> {
        let fsx = Simulator::start()?;
        let (simulator, moto) = (fsx.url(), moto.url.clone());
        let relay =
            Relay::routing(move |call| if call.body.starts_with('{') { simulator.clone() } else { moto.clone() })?;
        Ok(Self { fsx, relay })
    }
}

/// The environment that keeps an AWS SDK from reaching anything but loopback.
pub fn offline() -> Result<[(&'static str, String); 4]> {
    Ok([
        ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ("AWS_ACCESS_KEY_ID", "fake".into()),
        ("AWS_SECRET_ACCESS_KEY", "fake".into()),
        ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", free_port()?)),
    ])
}
