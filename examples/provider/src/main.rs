//! An operator of its own, around one provider. `docs/writing-a-provider.md` walks through it.

mod provider;

use anyhow::{Result, bail};
use fairlead_core::pass::Registry;
use fairlead_runtime::Replica;
use futures::FutureExt;
use serde_json::json;
use tokio::{net::TcpListener, signal::ctrl_c};

#[tokio::main]
async fn main() -> Result<()> {
    let mut registry = Registry::default();
    registry.connector(provider::FlagFolder);
    registry.kind(provider::Flag);

    match std::env::args().nth(1).as_deref() {
        Some("crds") => println!("{}", json!({"apiVersion": "v1", "kind": "List", "items": registry.definitions()})),
        Some("run") => {
            let identity = format!("flags-{:016x}", fastrand::u64(..));
            let replica = Replica { name: "flags", namespace: "default".into(), shard: None, identity };
            let (config, listener) = (kube::Config::infer().await?, TcpListener::bind("127.0.0.1:0").await?);
            fairlead_runtime::run(registry, config, replica, listener, ctrl_c().map(drop)).await?;
        }
        _ => bail!("usage: flag-operator crds | run"),
    }
    Ok(())
}
