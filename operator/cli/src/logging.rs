//! The operator's log.

use std::{
    fmt,
    io::{IsTerminal, stderr},
};

use clap::{Args, ValueEnum};
use jiff::Timestamp;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    Layer,
    filter::Targets,
    fmt::{
        FmtContext, FormatEvent, FormatFields, FormattedFields,
        format::{JsonFields, Writer},
    },
    layer::SubscriberExt,
    registry::LookupSpan,
    util::SubscriberInitExt,
};

#[derive(Args)]
pub struct Logging {
    /// How much to log: error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", default_value = "info", env = "FAIRLEAD_LOG_LEVEL")]
    log_level: Level,
    /// How to log [default: text on a terminal, else json]
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<Format>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logging {
    pub fn start(&self) {
        let on_terminal = stderr().is_terminal();
        let layer = tracing_subscriber::fmt::layer().with_writer(stderr).with_target(false).with_ansi(on_terminal);
        let layer = match self.log_format.unwrap_or(if on_terminal { Format::Text } else { Format::Json }) {
            Format::Text => layer.boxed(),
            Format::Json => layer.fmt_fields(JsonFields::new()).event_format(Flat).boxed(),
        };
        // Libraries log the bodies of replies, and with them Secrets, so only our own crates are heard.
        tracing_subscriber::registry().with(layer).with(Targets::new().with_target("fairlead", self.log_level)).init();
    }
}

/// One object with the fields of the span and of the event. The library's own format puts the span's name in the place
/// of the resource's.
struct Flat;

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for Flat {
    fn format_event(&self, context: &FmtContext<S, JsonFields>, mut line: Writer, event: &Event) -> fmt::Result {
        let mut own = String::new();
        context.format_fields(Writer::new(&mut own), event)?;
        let of_span = |span: tracing_subscriber::registry::SpanRef<S>| {
            span.extensions().get::<FormattedFields<JsonFields>>().map(ToString::to_string)
        };
        write!(line, r#"{{"timestamp":"{:.6}","level":"{}""#, Timestamp::now(), event.metadata().level())?;
        for object in context.parent_span().and_then(of_span).iter().chain([&own]) {
            match object.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                None | Some("") => {}
                Some(members) => write!(line, ",{members}")?,
            }
        }
        writeln!(line, "}}")
    }
}
