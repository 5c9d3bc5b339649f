//! HookProvider: a new kind, and the service behind it.

use std::sync::Arc;

use async_trait::async_trait;
use fairlead_core::{
    Connector, Destination, Error, Lookup, Namespaces, Object, ObjectType, Pace, Result, Rights, Strings,
    definition::{self, Defines, Definition, Scope},
    pass::Managed,
    spec::Common,
};
use fairlead_webhook::{Address, Service, Settings};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{kind::Hooked, protocol::Hook};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The kind. Its spec also gets mode, adopt, deletionPolicy and output.
    pub defines: Defines,
    /// The service. Each verb is posted to the path of its name below this.
    url: Address,
    #[serde(flatten)]
    settings: Settings,
    /// Fields of the spec, with dots between levels, that cannot change once the thing exists.
    #[serde(default)]
    pub immutable: Vec<String>,
    /// Fields that together name a thing. They are immutable too, and let a renamed resource keep its thing.
    #[serde(default)]
    pub identity: Vec<String>,
    /// Who besides the admins may declare the kind. Only admins may adopt or observe.
    #[serde(default)]
    #[expect(dead_code, reason = "each pass reads it from the resource")]
    tenants: Vec<Namespaces>,
}

pub struct HookProvider;

#[async_trait]
impl Connector for HookProvider {
    type Spec = Spec;
    type Api = Hook;

    const TYPE: ObjectType = ObjectType::custom("fairlead.dev", "HookProvider", "hookproviders");
    const DESCRIPTION: &str = "A new kind whose things are kept by a web service of your own.";
    const COLUMNS: &[(&str, &str)] = &[("Kind", ".spec.defines.kind"), ("URL", ".spec.url")];

    fn rights(&self) -> Rights {
        Rights::to_define() + Rights::to_publish()
    }

    async fn define(&self, resource: &Object, lookup: &dyn Lookup) -> Result<Option<Definition>> {
        let spec: Spec = resource.spec()?;
        let kind = Arc::new(Hooked::new(&resource.key, &spec)?);
        let (object_type, mut objection) = (spec.defines.object_type()?, check(&spec).err());
        if let Some(kubernetes) = lookup.kubernetes().filter(|_| objection.is_none()) {
            let install = async {
                kubernetes.require(Rights::to_operate(object_type)).await?;
                definition::install(kind.definition(), &resource.key, kubernetes).await
            };
            objection = install.await.err();
        }
        // The resources of a kind that has been served go on, whatever is wrong with an edit.
        match objection {
            Some(error) if !resource.status().outputs.contains_key(Definition::KIND) => Err(error),
            objection => {
                let outputs = [(Definition::KIND.into(), object_type.kind.into())].into();
                Ok(Some(Definition { kind, objection, outputs }))
            }
        }
    }

    async fn connect(&self, _: &Object, spec: Spec, pace: Pace, lookup: &dyn Lookup) -> Result<Hook> {
        Ok(Hook { service: Service::open("spec", &spec.url, &spec.settings, lookup).await?, pace })
    }

    async fn probe(&self, hook: &Hook) -> Result<Strings> {
        hook.service.check("healthz").await.map(|()| Strings::new())
    }

    fn destination(&self, spec: &Spec) -> Destination {
        Destination { address: spec.url.trim_end_matches('/').into(), borrows: None }
    }
}

fn check(spec: &Spec) -> Result<()> {
    if spec.defines.scope == Some(Scope::Cluster) {
        return Err(Error::invalid(
            "spec.defines.scope is Cluster, but such a kind's resources are in namespaces. Remove it.",
        ));
    }
    let schema = spec.defines.spec_schema();
    if let Some(field) = Common::FIELDS.into_iter().find(|field| schema["properties"].get(field).is_some()) {
        return Err(Error::invalid(format!(
            "spec.defines.schema has the field {field}, which Fairlead adds. Rename yours."
        )));
    }
    for (list, paths) in [("immutable", &spec.immutable), ("identity", &spec.identity)] {
        let is_known = |path: &&String| {
            let is_open = |node: &serde_json::Value| node.get("x-kubernetes-preserve-unknown-fields").is_some();
            path.split('.')
                .try_fold(&schema, |node, name| node["properties"].get(name).or(is_open(node).then_some(node)))
                .is_some()
        };
        if let Some(path) = paths.iter().find(|path| !is_known(path)) {
            return Err(Error::invalid(format!("spec.{list} has {path:?}, which the schema lacks. Correct it.")));
        }
    }
    Ok(())
}
