//! `fairlead import metacontroller`

use anyhow::{Result, ensure};
use clap::Args;
use fairlead_blueprint::metacontroller::convert;
use fairlead_core::pass::Registry;

use crate::{
    access::Access,
    manifests::{Inputs, Manifests},
    review,
    terminal::{self, inert},
    yaml,
};

const HANDOVER: &str = "
To hand over, with no child restarted:
  1. Stop Metacontroller, or delete these CompositeControllers. Children and finalizers stay.
  2. Keep the CRDs and the hooks as they are, and apply these manifests.
  3. Upgrade the chart, with the accounts above in its values.
Each instance then takes its children over, and Metacontroller's finalizer is replaced.";

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(registry: &Registry, access: &Access, options: &Options) -> Result<()> {
    let namespace = access.namespace_or_default();
    let given = Manifests::read(registry, &options.inputs.files, options.inputs.recursive, namespace);
    review::refuse(given.findings.clone())?;
    let conversions: Vec<_> =
        given.others().filter_map(|it| convert(it, namespace).transpose()).collect::<Result<_, _>>()?;
    ensure!(
        !conversions.is_empty(),
        "the input holds no CompositeController. Pipe in `kubectl get compositecontrollers -o yaml`"
    );

    let manifests = || conversions.iter().flat_map(|it| it.manifests.clone());
    review::require_well_formed(registry, &Manifests::of(registry, manifests(), namespace))?;
    terminal::print(&yaml::documents(manifests())?)?;
    conversions.iter().flat_map(|it| &it.notes).for_each(|note| terminal::tell(&inert(note)));
    terminal::tell(HANDOVER);
    Ok(())
}
