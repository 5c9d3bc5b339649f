//! Each limit that the docs state, at it and just over it, under a cap on memory and time.

mod blueprints;
mod files;
mod servers;

use std::process::Command;

use crate::support::*;

const MIB: usize = 1 << 20;
const MOST_MEBIBYTES: u32 = 512;
const MOST_SECONDS: u64 = 30;

/// The same as [`command`], but killed once it takes too much memory or processor time.
fn capped(arguments: &str) -> Command {
    let (free, mut shell) = (command(arguments), Command::new("/bin/sh"));
    let script = format!("ulimit -d {} && ulimit -t {MOST_SECONDS} && exec \"$@\"", MOST_MEBIBYTES << 10);
    shell.args(["-c", &script, "sh", BINARY]).args(free.get_args());
    shell.env_clear().envs(free.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell
}

fn validate(text: impl AsRef<[u8]>) -> Ran {
    Ran::of(&mut capped("validate -f -"), text)
}

/// A Blueprint with this logic.
fn blueprint(kind: &str, namespace: &str, logic: &Value) -> Value {
    let spec = json!({
        "defines": {"group": "example.com", "version": "v1", "kind": kind},
        "serviceAccount": {"namespace": namespace, "name": "apps"},
        "tenants": [{"namespaces": [namespace]}],
    });
    manifest("Blueprint", "apps", merged(&spec, logic))
}

fn hooked(hook: &Service) -> Value {
    let children = json!([{"apiVersion": "v1", "resource": "configmaps"}]);
    json!({"generateSelector": true, "childResources": children, "hooks": {"sync": {"webhook": {"url": hook.relay.url, "timeout": "1m"}}}})
}

/// JSON text of exactly this many bytes.
fn padded(value: &Value, size: usize) -> String {
    let text = value.to_string();
    " ".repeat(size - text.len()) + &text
}

#[track_caller]
fn assert_within_caps(scene: &Scene) {
    let operator = scene.operator();
    let (memory, time) = (operator.peak_memory().unwrap(), operator.cpu_time().unwrap());
    assert!(memory < MOST_MEBIBYTES.into() && time.as_secs() < MOST_SECONDS, "{memory} MiB, {time:?}");
}
