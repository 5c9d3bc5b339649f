//! HookProvider: a new kind, and the service behind it.

use std::sync::Arc;

use async_trait::async_trait;
use fairlead_core::{
    Connector, Destination, Lookup, Object, ObjectType, Pace, Result, Rights, Strings,
    definition::{self, Definition},
    pass::Managed,
};
use fairlead_webhook::Service;

use crate::{kind::Hooked, protocol::Hook, spec::Spec};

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
        let (object_type, mut objection) = (spec.defines.object_type()?, spec.check().err());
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
