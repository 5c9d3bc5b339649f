//! Standard output and standard error: colour and progress on a terminal, and plain text anywhere else.

use std::{
    io::{ErrorKind, Write},
    time::Duration,
};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const PLAIN: Style = Style::new();

/// Prints a result. A reader that has seen enough, as `head` has, is no error.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints what is not part of the result.
pub fn tell(text: &str) {
    // There is nowhere left to report a failure to.
    writeln!(anstream::stderr(), "{text}").ok();
}

pub fn complain(message: &str) {
    tell(&format!("{BAD}error{BAD:#}: {}", inert(message)));
}

pub fn warn(message: &str) {
    tell(&format!("{NOTABLE}warning{NOTABLE:#}: {}", inert(message)));
}

/// Users' text as one line that cannot steer a terminal, or pass for another line.
pub fn inert(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() { line.extend(character.escape_default()) } else { line.push(character) }
    }
    line
}

/// "1 error", "2 errors".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A bar if the amount of work is known, and else a spinner. It goes when it is dropped.
pub fn progress(doing: &'static str, amount: Option<usize>) -> ProgressBar {
    let template = if amount.is_some() { "{msg} {wide_bar} {pos}/{len}" } else { "{spinner} {msg} ({elapsed})" };
    let bar = ProgressBar::new(amount.unwrap_or(0) as u64).with_message(doing).with_finish(ProgressFinish::AndClear);
    bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner()));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
