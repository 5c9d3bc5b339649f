//! What the tests of all providers share.

mod command;
pub mod crash;
mod invariants;
mod log;
pub mod promise;
mod resources;
pub mod sample;
mod scene;

use std::fmt::Debug;

pub use anyhow::ensure;
pub use fairlead_lab::{Fault, Handle, Relay, Service, reply};
pub use serde_json::{Value, json};

pub use self::{
    command::{Ran, command, fairlead, manifest, yaml},
    scene::{BINARY, Scene},
};

/// Lets a type be used as the scene in its field `scene`.
macro_rules! wraps_scene {
    ($type:ty) => {
        impl std::ops::Deref for $type {
            type Target = Scene;

            fn deref(&self) -> &Scene {
                &self.scene
            }
        }

        impl std::ops::DerefMut for $type {
            fn deref_mut(&mut self) -> &mut Scene {
                &mut self.scene
            }
        }
    };
}
pub(crate) use wraps_scene;

/// Waits until `attempt` succeeds.
#[track_caller]
pub fn eventually<T>(attempt: impl FnMut() -> anyhow::Result<T>) -> T {
    fairlead_lab::sparingly(fairlead_lab::PATIENCE / if sample::is_full() { 1 } else { 2 }, attempt).unwrap()
}

/// Waits until `read` gives `expected`.
#[track_caller]
pub fn becomes<T: Debug + PartialEq<U>, U: Debug>(mut read: impl FnMut() -> T, expected: U) {
    eventually(|| {
        let actual = read();
        ensure!(actual == expected, contrast(&format!("{actual:?}"), &format!("{expected:?}")));
        Ok(())
    });
}

/// Two texts that may be long, from shortly before where they part.
fn contrast(actual: &str, expected: &str) -> String {
    let same = actual.chars().zip(expected.chars()).take_while(|(one, other)| one == other).count();
    let excerpt = |text: &str| text.chars().skip(same.saturating_sub(300)).take(900).collect::<String>();
    format!("{}\ndid not become\n{}", excerpt(actual), excerpt(expected))
}

/// `base` with `patch` merged into it, where null removes.
pub fn merged(base: &Value, patch: &Value) -> Value {
    let Some(fields) = patch.as_object() else { return patch.clone() };
    let mut result = base.as_object().cloned().unwrap_or_default();
    for (name, value) in fields {
        let old = result.remove(name).unwrap_or_default();
        result.extend((!value.is_null()).then(|| (name.clone(), merged(&old, value))));
    }
    result.into()
}

/// The same spec, but its thing goes with its resource.
pub fn doomed(spec: Value) -> Value {
    merged(&spec, &json!({"deletionPolicy": "Delete"}))
}

/// The name of a kind in paths and rules.
pub fn plural(kind: &str) -> String {
    format!("{}s", kind.to_lowercase())
}

/// The CustomResourceDefinition of a kind.
pub fn definition_of(kind: &str) -> Handle {
    let api_version = Handle::new(kind, "", "").api_version;
    let group = api_version.split('/').next().unwrap();
    Handle::new("CustomResourceDefinition", "", &format!("{}.{group}", plural(kind)))
}

#[track_caller]
pub fn assert_none<T: Debug>(found: Vec<T>) {
    assert!(found.is_empty(), "expected none, found {found:#?}");
}
