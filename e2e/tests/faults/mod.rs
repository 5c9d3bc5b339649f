//! The promises under faults, for every kind. All faults come from outside, through relays.
//!
//! A kind joins with a function that gives its [`Subject`], and that function's name in the table below.

mod cast;
mod crashes;
mod deletion;
mod edits;
mod leaks;
mod outages;
mod soak;
mod stale;

use std::ops::DerefMut;

pub use self::cast::Cast;
use crate::support::*;

/// The Secret, with the key `it`, from which subjects take what is secret.
pub const GIVEN: &str = "given";

/// A spec's reference to that.
pub fn given() -> Value {
    json!({"name": GIVEN, "key": "it"})
}

/// A resource of one kind. Its name is `subject`, and so is that of its thing, in its spec.
#[derive(Clone)]
pub struct Subject {
    pub resource: Handle,
    /// What it always declares.
    pub spec: Value,
    /// Fields that do not depend on each other, each with the values that it may take. Null leaves it out. A life
    /// goes from the first values to the second ones.
    pub choices: Value,
    /// Edits that the API server takes, and the operator cannot carry out.
    pub mistakes: Vec<Value>,
}

/// A scene with a connection, and a view of what is behind that.
pub trait Provider: DerefMut<Target = Scene> + Sized {
    /// With the connection Ready, its credentials in a Secret, and the Secret [`GIVEN`].
    fn start() -> Self;

    /// Between the operator and the provider.
    fn relay(&self) -> &Relay;

    fn connection(&self) -> &Handle;

    /// A resource's thing, without what differs from one creation to the next; or null.
    fn thing(&self, resource: &Handle) -> Value;

    /// What tells that thing from another that was made in its place.
    fn identity(&self, resource: &Handle) -> Value;

    /// The names of all that exists there, which would show a duplicate or a leftover.
    fn census(&self) -> Vec<String>;

    /// What another resource needs in its spec to name the same thing, if things can be handed over.
    fn naming(&self, _: &Handle) -> Option<Value> {
        Some(json!({}))
    }

    /// Changes what is declared of a thing behind the operator's back, or with `remove` deletes one that comes back.
    fn meddle(&self, resource: &Handle, remove: bool);

    /// Lets the time pass that a resource waits for.
    fn hurry(&self, _: &Handle) {}

    /// Declares resources that take those secret inputs which no subject does. They need not become Ready.
    fn plant_secrets(&self) -> Vec<Handle> {
        Vec::new()
    }
}

/// The trials that need an endpoint.
mod trial {
    pub use super::{leaks::*, outages::*};
}

/// Runs each trial on a provider: the crashes kind by kind, and the others on all its kinds at once.
macro_rules! trials {
    ($module:ident, $provider:ty, [$($kind:ident),+] $(, $more:ident)*) => {
        pub mod $module {
            use super::*;

            pub const KINDS: &[fn(&$provider) -> Subject] = &[$(<$provider>::$kind),+];

            fn everyone() -> Cast<$provider> {
                Cast::new(KINDS)
            }

            mod a_life_ends_as_a_clean_one_whichever_call_is_broken {
                $(#[test]
                fn $kind() {
                    super::crashes::break_every_call(&super::Cast::new(&[<$provider>::$kind]));
                })+
            }

            #[test]
            fn a_connection_comes_and_goes_whichever_write_is_broken() {
                crashes::break_the_connections_life(&<$provider>::start());
            }

            #[test]
            fn late_and_lost_events_change_nothing() {
                stale::delay_and_lose_events(&everyone());
            }

            #[test]
            fn things_outlast_their_resources_a_restore_the_api_server_and_the_cluster() {
                stale::lose_what_kubernetes_has(everyone());
            }

            #[test]
            fn random_edits_end_as_a_fresh_apply_and_in_silence() {
                edits::compare_with_fresh(&everyone());
            }

            #[test]
            fn every_order_of_deletion_leaves_nothing() {
                deletion::try_orders(everyone);
            }

            #[test]
            #[ignore = "takes 30 minutes: cargo xtask test --full"]
            fn memory_tasks_and_sockets_stay_flat_in_a_soak() {
                soak::run(everyone());
            }

            $(#[test]
            fn $more() {
                trial::$more(&everyone());
            })*
        }
    };
}

trials!(
    keycloak,
    crate::keycloak::Sso,
    [realm, a_client, client_scope, role, group, user, organization, identity_provider, flow, component],
    a_dead_endpoint_is_left_alone_and_all_recovers_with_it,
    no_secret_shows_anywhere_else
);
trials!(
    aws,
    crate::aws::Storage,
    [a_file_system, volume, machine, association, backup, role],
    a_dead_endpoint_is_left_alone_and_all_recovers_with_it,
    no_secret_shows_anywhere_else
);
trials!(
    hook,
    crate::hooks::Dns,
    [a_record],
    a_dead_endpoint_is_left_alone_and_all_recovers_with_it,
    no_secret_shows_anywhere_else
);
trials!(templates, crate::blueprints::Expanding<false>, [app]);
trials!(
    sync_hook,
    crate::blueprints::Expanding<true>,
    [app],
    a_dead_endpoint_is_left_alone_and_all_recovers_with_it,
    no_secret_shows_anywhere_else
);
