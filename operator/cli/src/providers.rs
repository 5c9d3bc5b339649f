//! The providers that this binary has.

use clap::{Args, ValueEnum};
use fairlead_core::pass::Registry;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Provider {
    Keycloak,
    Aws,
    Hook,
    Blueprint,
}

impl Provider {
    fn register(self, registry: &mut Registry) {
        match self {
            Self::Keycloak => fairlead_keycloak::register(registry),
            Self::Aws => fairlead_aws::register(registry),
            Self::Hook => fairlead_hook::register(registry),
            Self::Blueprint => fairlead_blueprint::register(registry),
        }
    }
}

/// Some of them, or by default all.
#[derive(Args, Default)]
pub struct Choice {
    /// Only these providers [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    providers: Vec<Provider>,
}

impl Choice {
    pub fn registry(&self) -> Registry {
        let mut registry = Registry::default();
        for provider in Provider::value_variants() {
            if self.providers.is_empty() || self.providers.contains(provider) {
                provider.register(&mut registry);
            }
        }
        registry
    }
}
