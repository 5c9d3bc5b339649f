//! Blueprint: the connection that defines a kind of instances, and holds the way to their hooks.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Add,
    sync::Arc,
};

use async_trait::async_trait;
use fairlead_core::{
    Connector, Destination, Error, Kubernetes, Lookup, Object, ObjectType, Pace, Result, Rights, Served, Strings,
    Target,
    definition::{self, Definition, Scope},
    open_definition,
};
use serde_json::Value;

use crate::{
    hooks::Services,
    instance::{Instances, Notes},
    logic::Logic,
    revisions::Revisions,
    spec::Spec,
    templates,
    types::Types,
};

pub struct Blueprint;

#[async_trait]
impl Connector for Blueprint {
    type Spec = Spec;
    type Api = Services;

    const TYPE: ObjectType = ObjectType::custom("fairlead.dev", "Blueprint", "blueprints");
    const DESCRIPTION: &str = "A kind whose resources expand into others, from templates or through web hooks.";
    const COLUMNS: &[(&str, &str)] = &[("Kind", ".status.outputs.kind"), ("Revision", ".status.outputs.revision")];

    fn rights(&self) -> Rights {
        Rights::to_define()
    }

    async fn define(&self, resource: &Object, lookup: &dyn Lookup) -> Result<Option<Definition>> {
        let kubernetes = lookup.kubernetes().ok_or_else(|| Error::failed("A Blueprint needs a cluster."))?;
        let (spec, source): (Spec, _) = (resource.spec()?, Logic::source(&resource.spec()?));
        let mut types = Types::new(kubernetes);
        let (parent, crd) = parent(resource, &spec, &mut types).await?;
        let mut revisions = Revisions::read(kubernetes, resource, &spec.service_account.namespace).await?;

        let adopt = async {
            let logic = Logic::compile(&source, parent, &mut types).await?;
            // Asked for together, so that one message shows every rule that is missing.
            let watching = logic.types().into_iter().map(|child| Rights::to_watch(child.object_type));
            kubernetes.require(watching.fold(Rights::to_operate(parent.object_type), Add::add)).await?;
            watch(&logic, kubernetes).await?;
            if spec.defines.is_some() {
                definition::install(crd.clone(), &resource.key, kubernetes).await?;
            }
            revisions.record(&source).await
        };
        let objection = adopt.await.err();
        if revisions.may_have_unused() && objection.is_none() {
            revisions.prune(&in_use(parent, kubernetes).await?).await?;
        }

        let (mut logics, mut latest) = (BTreeMap::new(), None);
        for source in revisions.sources() {
            // The instances of one whose types are gone say so, and the others go on.
            let compiled = async {
                let logic = Logic::compile(source, parent, &mut types).await?;
                watch(&logic, kubernetes).await.map(|()| logic)
            };
            latest.get_or_insert_with(|| Logic::revision(source));
            logics.insert(Logic::revision(source), compiled.await);
        }
        let Some(latest) = latest else {
            return Err(objection.unwrap_or_else(|| Error::failed("No revision is stored.")));
        };
        let outputs = Strings::from([
            (Definition::KIND.into(), parent.object_type.kind.into()),
            ("revision".into(), latest.clone()),
        ]);
        let objection = objection.map(|error| error.advising("Instances keep to the last good revision meanwhile."));
        let kind = Instances::new(resource, spec, parent, crd, logics, latest)?;
        Ok(Some(Definition { kind: Arc::new(kind), objection, outputs }))
    }

    async fn connect(&self, _: &Object, spec: Spec, pace: Pace, lookup: &dyn Lookup) -> Result<Services> {
        Services::open(spec.logic.hooks.as_ref(), pace, lookup).await
    }

    async fn probe(&self, services: &Services) -> Result<Strings> {
        services.knock().await.map(|()| Strings::new())
    }

    fn doubts(&self, spec: &Spec) -> Vec<String> {
        templates::doubts(spec)
    }

    fn destination(&self, spec: &Spec) -> Destination {
        let hooks =
            spec.logic.hooks.iter().flat_map(|it| [Some(&it.sync), it.finalize.as_ref(), it.customize.as_ref()]);
        let addresses: Vec<String> = hooks.flatten().map(|hook| hook.webhook.address()).collect();
        // A hook is shown children and related objects, and so Secrets of the cluster.
        Destination { borrows: (!addresses.is_empty()).then_some("spec.hooks"), address: addresses.join(" and ") }
    }
}

/// The type of the instances, and a CustomResourceDefinition of it.
async fn parent(resource: &Object, spec: &Spec, types: &mut Types<'_>) -> Result<(Served, Value)> {
    let (served, schema) = match (&spec.defines, &spec.parent_resource) {
        (Some(defines), _) => {
            let is_namespaced = defines.scope != Some(Scope::Cluster);
            (Served { object_type: defines.object_type()?, is_namespaced, has_status: true }, defines.spec_schema())
        }
        (_, Some(parent)) => {
            (types.find("spec.parentResource", &parent.api_version, &parent.resource).await?, serde_json::json!({}))
        }
        _ => return Err(Error::invalid("spec.defines is missing. Set it, or spec.parentResource.")),
    };
    if !served.has_status {
        return Err(Error::invalid(
            "spec.parentResource has no status subresource. Add `subresources: {status: {}}` to its CRD.",
        ));
    }
    let (scope, description) =
        (if served.is_namespaced { "Namespaced" } else { "Cluster" }, format!("An instance of {}.", resource.key));
    Ok((served, open_definition(&schema, served.object_type, scope, &description, &[("Behind", ".status.behind")])))
}

async fn watch(logic: &Logic, kubernetes: &dyn Kubernetes) -> Result<()> {
    for served in logic.types() {
        kubernetes.watch_children(served.object_type).await?;
    }
    Ok(())
}

/// The revisions that instances name.
async fn in_use(parent: Served, kubernetes: &dyn Kubernetes) -> Result<BTreeSet<String>> {
    let mut revisions = BTreeSet::new();
    let mut note = |instance| {
        revisions.extend(Notes::of(&Object::from_value(&instance)).revision);
        Ok(())
    };
    kubernetes.each(Target::own(parent.object_type, "", ""), "", &mut note).await.map(|()| revisions)
}
