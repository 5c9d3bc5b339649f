//! Accounts and regions, and the names that AWS makes up in them.

use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Scope {
    pub account: String,
    pub region: String,
}

impl Scope {
    pub fn new(account: &str, region: &str) -> Self {
        Self { account: account.to_owned(), region: region.to_owned() }
    }

    pub fn arn(&self, service: &str, resource: &str) -> String {
        format!("arn:aws:{service}:{}:{}:{resource}", self.region, self.account)
    }

    pub fn dns_name(&self, host: &str) -> String {
        format!("{host}.fsx.{}.amazonaws.com", self.region)
    }

    /// However a KMS key is named, or if it is not, it comes back as a key's ARN. Evidence: recorded.
    pub fn key_arn(&self, key: &str) -> String {
        if key.is_empty() || key.contains("alias/") {
            let mut hasher = DefaultHasher::new();
            (self, key).hash(&mut hasher);
            self.key_arn(&uuid(&mut fastrand::Rng::with_seed(hasher.finish())))
        } else if key.starts_with("arn:") {
            key.to_owned()
        } else {
            self.arn("kms", &format!("key/{key}"))
        }
    }
}

pub(crate) fn random_hex(digits: usize) -> String {
    hex(&mut fastrand::Rng::new(), digits)
}

pub(crate) fn random_id(prefix: &str) -> String {
    format!("{prefix}-0{}", random_hex(16))
}

pub(crate) fn random_ip() -> String {
    format!("10.0.{}.{}", fastrand::u8(..), fastrand::u8(4..255))
}

pub(crate) fn random_uuid() -> String {
    uuid(&mut fastrand::Rng::new())
}

fn uuid(dice: &mut fastrand::Rng) -> String {
    [8, 4, 4, 4, 12].map(|digits| hex(dice, digits)).join("-")
}

fn hex(dice: &mut fastrand::Rng, digits: usize) -> String {
    (0..digits).map(|_| dice.digit(16)).collect()
}
