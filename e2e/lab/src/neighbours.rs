//! Keeps tests that share a Keycloak from failing each other.
//!
//! Keycloak walks all of an administrator's roles for each call, and answers 500 if a realm's roles are deleted in the
//! middle of that. The call is then rolled back, so the lab repeats it. Every other 500 is passed on.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use reqwest::StatusCode;

/// How many deletions of realms have begun, and how many have ended.
#[derive(Default)]
pub struct Deletions {
    begun: AtomicUsize,
    ended: AtomicUsize,
}

pub static DELETIONS: Deletions = Deletions { begun: AtomicUsize::new(0), ended: AtomicUsize::new(0) };

/// One try at a call.
pub struct Attempt<'a> {
    deletions: &'a Deletions,
    ended_before: usize,
    is_keycloaks: bool,
    is_deletion: bool,
}

impl Deletions {
    pub fn attempt(&self, method: &str, path: &str) -> Attempt<'_> {
        let is_realm = path.strip_prefix("/admin/realms/").is_some_and(|realm| !realm.contains('/'));
        let is_deletion = method == "DELETE" && is_realm;
        self.begun.fetch_add(is_deletion.into(), SeqCst);
        let is_keycloaks = ["/admin/", "/realms/"].iter().any(|start| path.starts_with(start));
        Attempt { deletions: self, ended_before: self.ended.load(SeqCst), is_keycloaks, is_deletion }
    }
}

impl Attempt<'_> {
    /// Whether it has failed beside another call that deleted a realm.
    pub fn was_disturbed(self, status: StatusCode) -> bool {
        let others = self.deletions.begun.load(SeqCst) - usize::from(self.is_deletion);
        self.is_keycloaks && status == StatusCode::INTERNAL_SERVER_ERROR && others > self.ended_before
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.deletions.ended.fetch_add(self.is_deletion.into(), SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_500_that_overlaps_the_deletion_of_a_realm_is_excused() {
        let (deletions, failure) = (Deletions::default(), StatusCode::INTERNAL_SERVER_ERROR);
        let call = || deletions.attempt("DELETE", "/admin/realms/a/clients/b");
        let (early, refused) = (call(), call());
        assert!(!call().was_disturbed(failure));
        let deletion = deletions.attempt("DELETE", "/admin/realms/b");
        let late = call();
        assert!(!deletion.was_disturbed(failure));
        assert!(early.was_disturbed(failure) && late.was_disturbed(failure));
        assert!(!refused.was_disturbed(StatusCode::CONFLICT) && !call().was_disturbed(failure));
    }
}
