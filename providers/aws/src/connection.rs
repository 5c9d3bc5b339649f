//! AWSConnection: opens an account and a region, and tells what is there.

use std::sync::Arc;

use async_trait::async_trait;
use fairlead_core::{
    ConnectionSettings, Connector, Destination, Lookup, Mark, Object, ObjectType, Pace, Result, Strings, UNKNOWN,
};
use serde_json::{Value, json};
use url::Url;

use crate::{
    api::Aws,
    client::Client,
    credentials, fsx, iam,
    places::{ACCOUNT, CONNECTION, REGION},
    region::{inventory::Inventory, quota::Reservations},
    spec::Spec,
};

pub struct Connection;

#[async_trait]
impl Connector for Connection {
    type Spec = Spec;
    type Api = Aws;

    const TYPE: ObjectType = CONNECTION;
    const DESCRIPTION: &str = "An AWS account and region, the credentials that manage them, and who may use those.";
    const COLUMNS: &[(&str, &str)] = &[("Account", ".status.outputs.accountId"), ("Region", ".spec.region")];

    async fn connect(&self, resource: &Object, spec: Spec, pace: Pace, lookup: &dyn Lookup) -> Result<Aws> {
        let config = credentials::configure(&spec, lookup).await?;
        let client = Arc::new(Client::new(&config, spec.region, pace));
        let drift_interval = *resource.spec::<ConnectionSettings>()?.drift_interval;
        Ok(Aws {
            inventory: Inventory::new(client.clone(), drift_interval, spec.coexist_with),
            reservations: Reservations::default(),
            role_path: spec.iam.map(|limits| limits.path),
            client,
        })
    }

    async fn probe(&self, api: &Aws) -> Result<Strings> {
        let client = &api.client;
        let account = client.identify().await?;
        // Credentials that are only for IAM roles are of use too.
        if let Err(fault) = client.call(client.fsx.describe_file_systems().max_results(1).send()).await
            && !fault.is_denial()
        {
            return Err(fault.error);
        }
        Ok(Strings::from([(ACCOUNT.into(), account), (REGION.into(), client.region.clone())]))
    }

    fn destination(&self, spec: &Spec) -> Destination {
        let address = spec.endpoint_url.as_deref().unwrap_or("AWS");
        // Nobody who only writes a manifest can listen at AWS, or on this machine.
        let is_local = Url::parse(address)
            .is_ok_and(|url| ["127.0.0.1", "localhost", "[::1]"].contains(&url.host_str().unwrap_or("")));
        let borrows = spec.endpoint_url.is_some() && !is_local && spec.credentials_secret_ref.is_none();
        Destination { address: format!("{address} in {}", spec.region), borrows: borrows.then_some("spec.endpointUrl") }
    }

    fn stand_in(&self) -> (Value, Strings) {
        let spec = json!({"region": UNKNOWN, "iam": {"path": "/", "permissionsBoundary": UNKNOWN}});
        (spec, [ACCOUNT, REGION].map(|name| (name.into(), UNKNOWN.into())).into())
    }

    async fn marked(&self, api: &Aws) -> Result<Vec<(String, Mark)>> {
        let mut marked = fsx::marked(&api.inventory).await?;
        if let Some(path) = &api.role_path {
            marked.extend(iam::marked(&api.client, path).await?);
        }
        Ok(marked)
    }
}
