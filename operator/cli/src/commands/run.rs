//! `fairlead run`

use std::{
    io::{IsTerminal, stderr},
    net::SocketAddr,
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use fairlead_core::pass::Registry;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tracing::Level;
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::access::Access;

#[derive(Args)]
pub struct Options {
    /// Where to serve /healthz and /readyz; in a pod, use 0.0.0.0:8080
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// How much to log: error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", default_value = "info", env = "FAIRLEAD_LOG_LEVEL")]
    log_level: Level,
    /// How to log [default: text on a terminal, else json]
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub async fn run(registry: Registry, access: &Access, options: &Options) -> Result<ExitCode> {
    start_logging(options);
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
    fairlead_runtime::run(registry, config, listener, stop).await?;
    Ok(ExitCode::SUCCESS)
}

fn start_logging(options: &Options) {
    let on_terminal = stderr().is_terminal();
    let layer = tracing_subscriber::fmt::layer().with_writer(stderr).with_target(false).with_ansi(on_terminal);
    let layer = match options.log_format.unwrap_or(if on_terminal { LogFormat::Text } else { LogFormat::Json }) {
        LogFormat::Text => layer.boxed(),
        LogFormat::Json => layer.json().flatten_event(true).with_span_list(false).boxed(),
    };
    // Libraries log the bodies of replies, and with them Secrets, so only our own crates are heard.
    tracing_subscriber::registry().with(layer).with(Targets::new().with_target("fairlead", options.log_level)).init();
}
