//! The binary's commands, run as a user does.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use serde_json::Value;

use super::{BINARY, Handle, Scene};

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command may end without reading all of it.
        child.stdin.take().unwrap().write_all(input.as_ref()).ok();
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!err.contains("panicked"), "{err}");
        Self { code: output.status.code().unwrap(), out, err }
    }

    /// Asserts its exit code, and that it printed all of these somewhere.
    #[track_caller]
    pub fn ends(self, code: i32, words: &[&str]) -> Self {
        let missing: Vec<_> = words.iter().filter(|word| !self.said(word)).collect();
        assert!(
            self.code == code && missing.is_empty(),
            "{} lacks {missing:?}:\n{}\n{}",
            self.code,
            self.out,
            self.err
        );
        self
    }

    pub fn said(&self, words: &str) -> bool {
        self.out.contains(words) || self.err.contains(words)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:#?}"))
    }
}

/// The binary with these arguments, which have no spaces in them, on a machine that knows no cluster.
pub fn command(arguments: &str) -> Command {
    let mut command = Command::new(BINARY);
    command.env_clear().env("HOME", "/nowhere").envs(fairlead_lab::offline().unwrap()).args(arguments.split(' '));
    command
}

pub fn fairlead(arguments: &str, input: impl AsRef<[u8]>) -> Ran {
    Ran::of(&mut command(arguments), input)
}

/// The manifest of a resource, in whichever namespace it is applied.
pub fn manifest(kind: &str, name: &str, spec: Value) -> Value {
    Handle::new(kind, "", name).manifest(serde_json::json!({"spec": spec}))
}

/// Manifests as the documents of one file.
pub fn yaml(manifests: &[Value]) -> String {
    serde_saphyr::to_string_multiple(manifests).unwrap()
}

impl Scene {
    /// Runs a command in the test's cluster and namespace.
    pub fn fairlead(&self, arguments: &str, input: &str) -> Ran {
        let ran = Ran::of(command(arguments).args(["--kubeconfig", &self.plane().kubeconfig, "-n", &self.ns]), input);
        if !arguments.contains("--show-secrets") {
            self.shown.lock().extend([&*ran.out, &ran.err]);
        }
        ran
    }

    /// Runs kubectl as an administrator, with these arguments, which have no spaces in them.
    pub fn kubectl(&self, arguments: &str, input: &str) -> Ran {
        Ran::of(self.plane().kubectl().args(arguments.split(' ')), input)
    }

    /// Applies manifests with kubectl, and waits until all of Fairlead's among them are Ready.
    #[track_caller]
    pub fn apply_all(&self, manifests: &str) -> Vec<Handle> {
        let apply = format!("apply --server-side --force-conflicts -f - -o json -n {}", self.ns);
        let applied = self.kubectl(&apply, manifests).ends(0, &[]).json();
        let all = applied["items"].as_array().map_or(std::slice::from_ref(&applied), Vec::as_slice);
        let ours = all
            .iter()
            .map(Handle::of)
            .filter(|it| it.api_version.contains("fairlead.dev") || it.api_version.contains("example.com"));
        ours.inspect(|resource| drop(self.ready(resource))).collect()
    }
}
