//! The simulator's main rules, seen through its public API.

#![cfg(test)]

mod children;
mod file_systems;
mod fixtures;
mod protocol;
mod updates;
