//! An update that has been asked for and is yet to be judged.

use serde_json::Value;

use super::directory::take_password;
use crate::json::Json;
use crate::model::{Aspect, Resource};

pub(super) struct Change {
    /// The description now.
    pub current: Value,
    /// The fields to set, in the shape of a description.
    pub asked: Value,
    /// The description once the update has taken effect.
    pub wanted: Value,
    pub password: Option<String>,
    pub aspects: Vec<Aspect>,
}

impl Change {
    pub fn new(resource: &Resource, mut asked: Value) -> Self {
        let password = take_password(&mut asked);
        let current = resource.description.clone();
        let mut wanted = current.clone();
        wanted.merge(&asked);
        Self { current, asked, wanted, password, aspects: Vec::new() }
    }

    pub fn touches(&self, aspect: Aspect) -> bool {
        self.aspects.contains(&aspect)
    }

    /// The number at `path`, before and after.
    pub fn numbers(&self, path: &str) -> (i64, i64) {
        (self.current.number(path), self.wanted.number(path))
    }
}
