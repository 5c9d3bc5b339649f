//! `fairlead import`

mod fsx;
mod keycloak;
mod metacontroller;
mod vetting;
mod writing;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use fairlead_core::{Api, Key, ObjectType, pass::Registry};
use fairlead_runtime::inspection::Snapshot;
use serde_json::{Value, json};

use crate::{
    access::{self, Access, Trusted},
    manifests::Manifests,
    review, terminal,
};

#[derive(Subcommand)]
pub enum Source {
    /// A realm, from a server or from an export
    #[command(after_help = "Examples:\n  fairlead import keycloak -f realm-export.json -n platform\n  \
                            FAIRLEAD_SECRET=... fairlead import keycloak --realm corp --url https://sso.example.com \
                            --username admin")]
    Keycloak(keycloak::Options),
    /// All FSx storage of an account in one region
    #[command(after_help = "Example:\n  fairlead import fsx --region eu-west-1 -n storage")]
    Fsx(fsx::Options),
    /// CompositeControllers, as Blueprints with their accounts and rights
    #[command(
        after_help = "Example:\n  kubectl get compositecontrollers -o yaml | fairlead import metacontroller -f - -n platform"
    )]
    Metacontroller(metacontroller::Options),
}

/// What an import of things takes, whatever their provider.
#[derive(Args)]
struct Shared {
    /// Give each resource mode: Observe, to see in the cluster what it would change before it may
    #[arg(long)]
    observe: bool,
    #[command(flatten)]
    through: Through,
}

/// How imported resources reach their things. A live import goes through the same connection.
#[derive(Args)]
struct Through {
    /// The connection that the resources name, and that is used unless an address is given
    #[arg(long, value_name = "NAME", default_value = "default")]
    connection: String,
    #[command(flatten)]
    trusted: Trusted,
}

impl Through {
    /// Its name, if manifests have to say it.
    fn name(&self) -> Option<&str> {
        Some(self.connection.as_str()).filter(|name| *name != "default")
    }

    /// Opens it. Options on the command line may amount to its spec, with the value of its one Secret.
    async fn open(
        &self,
        registry: &Registry,
        access: &Access,
        kind: &str,
        given: Option<(Value, String)>,
    ) -> Result<Api> {
        let trusted = match given {
            Some((spec, secret)) => {
                let api_version = registry.find_connection(kind).map(|it| it.object_type().api_version());
                let metadata = json!({"name": self.connection});
                let given = [
                    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}),
                    json!({"apiVersion": "v1", "kind": ObjectType::SECRET.kind, "metadata": {"name": GIVEN}, "stringData": {GIVEN: secret}}),
                ];
                let manifests = Manifests::of(registry, given, GIVEN);
                review::require_well_formed(registry, &manifests)?;
                Snapshot::of(registry, manifests.objects())
            }
            None => self.trusted.read(registry, access.namespace_or_default())?,
        };
        access::open_alone(registry, access, &Key::global(kind, &self.connection), &trusted).await
    }
}

/// The namespace, the name and the key of the Secret that stands for a secret on the command line.
const GIVEN: &str = "given";

pub async fn run(registry: &Registry, access: &Access, source: &Source) -> Result<ExitCode> {
    let (mut import, shared, show_secrets) = match source {
        Source::Keycloak(options) => {
            (keycloak::import(registry, access, options).await?, &options.shared, options.show_secrets)
        }
        Source::Metacontroller(options) => {
            return metacontroller::run(registry, access, options).map(|()| ExitCode::SUCCESS);
        }
        Source::Fsx(options) => (fsx::import(registry, access, options).await?, &options.shared, false),
    };
    vetting::vet(registry, &mut import).await;
    import.resources.iter_mut().filter(|_| shared.observe).for_each(|it| it.spec["mode"] = "Observe".into());
    terminal::print(&writing::manifests(&import, access.namespace.as_deref(), show_secrets)?)?;
    terminal::tell(&writing::account(&import, show_secrets));
    Ok(ExitCode::SUCCESS)
}
