//! How long creations stand still when the leader ends among them.

use std::time::Instant;

use anyhow::Result;
use fairlead_lab::Handle;

use super::{
    NAMESPACE, Options,
    clients::{Bench, CLIENT_IS_READY},
    print_table,
};
use crate::stage::Stage;

const CLIENTS: usize = 500;

pub fn run(stage: &Stage, options: &Options) -> Result<()> {
    let bench = Bench::new(stage, CLIENTS)?;
    for signal in ["KILL", "TERM"] {
        let samples =
            (0..options.runs).map(|_| bench.trial(|| interrupt(stage, signal))).collect::<Result<Vec<_>>>()?;
        let column = |index: usize| samples.iter().map(|sample| sample[index]).collect();
        let rows = [("until the standby leads, s", column(0)), ("until all are Ready, s", column(1))];
        print_table(&format!("SIG{signal} to the leader during {CLIENTS} creations; {} runs", options.runs), rows);
    }
    Ok(())
}

fn interrupt(stage: &Stage, signal: &str) -> Result<[f64; 2]> {
    let mut leader = stage.operator()?;
    leader.await_lines("leading", 1)?;
    let mut standby = stage.replica("standby")?;
    leader.await_lines(CLIENT_IS_READY, CLIENTS / 5)?;

    let began = Instant::now();
    leader.process.stop(signal)?;
    standby.await_lines("leading", 1)?;
    let leading = began.elapsed();
    for resource in stage.plane.kube.list("KeycloakClient", NAMESPACE)? {
        if resource["status"]["conditions"][0]["status"] != "True" {
            stage.plane.kube.await_condition(&Handle::of(&resource), "Ready")?;
        }
    }
    let done = began.elapsed();
    standby.process.stop("TERM")?;
    Ok([leading.as_secs_f64(), done.as_secs_f64()])
}
