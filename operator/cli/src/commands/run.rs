//! `fairlead run`

use std::{net::SocketAddr, process::ExitCode};

use anyhow::{Context, Result};
use clap::{Args, builder::NonEmptyStringValueParser};
use fairlead_runtime::Replica;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use crate::{
    access::{Access, short_name},
    logging::Logging,
    providers::Choice,
};

#[derive(Args)]
pub struct Options {
    /// Where to serve /healthz, /readyz and /metrics; in a pod, use 0.0.0.0:8080
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    #[command(flatten)]
    choice: Choice,
    /// Serve the connections with the label fairlead.dev/shard=NAME [default: those without that label]
    #[arg(long, value_name = "NAME", value_parser = short_name)]
    shard: Option<String>,
    /// This replica's name in the Lease, which no other that is running may have [default: a random one]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    identity: Option<String>,
    #[command(flatten)]
    logging: Logging,
}

pub async fn run(access: &Access, options: &Options) -> Result<ExitCode> {
    options.logging.start();
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let config = access.config().await?;
    let listener = TcpListener::bind(options.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}; pass another --listen", options.listen))?;
    let replica = Replica {
        name: "fairlead",
        // Not the context's namespace, so that a copy on a laptop stands by while the cluster's own is at work.
        namespace: access.namespace.clone().unwrap_or_else(|| "fairlead-system".into()),
        shard: options.shard.clone(),
        identity: options.identity.clone().unwrap_or_else(|| format!("fairlead-{:016x}", fastrand::u64(..))),
    };
    fairlead_runtime::run(options.choice.registry(), config, replica, listener, stop).await?;
    Ok(ExitCode::SUCCESS)
}
