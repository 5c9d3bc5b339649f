//! Where a thing lives.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Key, Memo, Result, Thing};

/// The path to a thing, from its connection down: `KeycloakConnection=default, realm=corp, clientId=shop`.
///
/// A thing depends on every thing whose place begins its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place(Vec<String>);

impl Place {
    /// The place of everything behind a connection.
    pub fn on(connection: &Key) -> Self {
        Self(Vec::new()).then(connection.kind(), connection.name())
    }

    /// One level further down.
    pub fn then(mut self, label: &str, value: &str) -> Self {
        self.0.push([label, value].join("="));
        self
    }

    /// The connection at the root.
    pub fn connection(&self) -> Option<Key> {
        self.levels().next().map(|(kind, name)| Key::global(kind, name))
    }

    /// The value at the deepest level with this label.
    pub fn get(&self, label: &str) -> Option<&str> {
        self.levels().filter(|level| level.0 == label).last().map(|level| level.1)
    }

    /// The value at a level that the kind itself put there, which only an edited memo can lack.
    pub fn require(&self, label: &str) -> Result<&str> {
        self.get(label).ok_or_else(|| {
            Error::invalid(format!("The annotation {} names no {label}. Remove the annotation.", Memo::ANNOTATION))
        })
    }

    /// The value at the last level.
    pub fn name(&self) -> &str {
        self.levels().last().map_or("", |level| level.1)
    }

    /// The place one level up.
    pub fn parent(&self) -> Self {
        Self(self.0.split_last().map_or(Vec::new(), |(_, parent)| parent.to_vec()))
    }

    /// The places above it, nearest first.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        (1..self.0.len()).rev().map(|depth| Self(self.0[..depth].to_vec()))
    }

    /// The label of the last level.
    pub fn label(&self) -> &str {
        self.levels().last().map_or("", |level| level.0)
    }

    /// What messages call the thing here.
    pub fn describe(&self) -> String {
        format!("the {} {:?}", self.label(), self.name())
    }

    /// The whole place of a thing that was found here, be this its parent's place or its own.
    pub(crate) fn of(&self, thing: &impl Thing) -> Self {
        let (label, value) = thing.identity();
        if self.get(label).is_some() { self.clone() } else { self.clone().then(label, value) }
    }

    /// Whether `other` is this place or lies below it.
    pub fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    /// The first level at which two paths part: its label, our value and theirs. If `other` is `whole`, it also parts
    /// from a path that is longer or shorter.
    pub(crate) fn fork<'a>(&'a self, other: &'a Self, whole: bool) -> Option<(&'a str, &'a str, &'a str)> {
        let by_value = self.levels().zip(other.levels()).find(|(ours, theirs)| ours != theirs);
        let by_depth = || self.levels().last().zip(other.levels().last()).filter(|_| whole && self != other);
        by_value.or_else(by_depth).map(|(ours, theirs)| (theirs.0, ours.1, theirs.1))
    }

    /// The values at all levels with this label, from the top down.
    pub fn all<'a>(&'a self, label: &'a str) -> impl Iterator<Item = &'a str> {
        self.levels().filter(move |level| level.0 == label).map(|level| level.1)
    }

    fn levels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|level| level.split_once('='))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn realm(name: &str) -> Place {
        Place::on(&Key::global("Connection", "default")).then("realm", name)
    }

    #[test]
    fn a_place_contains_its_children_but_not_a_sibling_with_a_longer_name() {
        assert!(realm("corp").contains(&realm("corp").then("clientId", "shop")));
        assert!(!realm("corp").contains(&realm("corporate").then("clientId", "shop")));
    }

    #[test]
    fn values_may_hold_the_separator() {
        assert_eq!(realm("a").then("clientId", "x=y/z").get("clientId"), Some("x=y/z"));
    }

    #[test]
    fn a_place_does_not_fork_from_one_that_only_goes_deeper_unless_that_is_whole() {
        assert_eq!(realm("a").fork(&realm("a").then("id", "1"), false), None);
        assert_eq!(realm("a").fork(&realm("a").then("id", "1"), true), Some(("id", "a", "1")));
        assert_eq!(realm("a").fork(&realm("b"), false), Some(("realm", "a", "b")));
    }
}
