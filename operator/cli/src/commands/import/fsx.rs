//! `fairlead import fsx`

use anyhow::Result;
use clap::Args;
use fairlead_core::{import::Import, pass::Registry};
use serde_json::json;

use super::Shared;
use crate::{access::Access, terminal};

#[derive(Args)]
pub struct Options {
    /// Use this region with the AWS credentials of this machine, and no cluster
    #[arg(long, value_name = "REGION")]
    region: Option<String>,
    /// Send the calls here, as for a simulator
    #[arg(long, value_name = "URL", requires = "region")]
    endpoint_url: Option<String>,
    #[command(flatten)]
    pub(super) shared: Shared,
}

pub async fn import(registry: &Registry, access: &Access, options: &Options) -> Result<Import> {
    let spec = options.region.as_ref().map(|region| json!({"region": region, "endpointUrl": options.endpoint_url}));
    let api =
        options.shared.through.open(registry, access, "AWSConnection", spec.map(|spec| (spec, String::new()))).await?;
    let _spinner = terminal::progress("Reading the account", None);
    Ok(fairlead_aws::import(&api, options.shared.through.name()).await?)
}
