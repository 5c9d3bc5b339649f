//! The operator's log, which every operator of a scene appends to.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{BufRead, BufReader, Seek, SeekFrom},
    path::PathBuf,
};

use fairlead_lab::Handle;
use parking_lot::Mutex;

pub struct Log {
    pub path: PathBuf,
    /// By the fields that name a resource. Tests poll these counts, and a log at trace level is long.
    tallies: Mutex<HashMap<String, Tally>>,
}

/// How many passes over a resource end in the first bytes of the log.
#[derive(Default)]
struct Tally {
    bytes: u64,
    passes: usize,
}

impl Log {
    pub fn new(path: PathBuf) -> Self {
        Self { path, tallies: Mutex::default() }
    }

    pub fn text(&self) -> String {
        fs::read_to_string(&self.path).unwrap_or_default()
    }

    /// How many passes over a resource have ended.
    pub fn passes(&self, Handle { kind, name, namespace, .. }: &Handle) -> usize {
        let span = format!(r#""kind":"{kind}","name":"{name}","namespace":"{namespace}""#);
        let mut tallies = self.tallies.lock();
        let tally = tallies.entry(span.clone()).or_default();
        let (mut log, mut bytes) = (BufReader::new(File::open(&self.path).unwrap()), Vec::new());
        log.seek(SeekFrom::Start(tally.bytes)).unwrap();
        // A line without its end is still being written, and is left for the next time.
        while log.read_until(b'\n', &mut bytes).is_ok() && bytes.ends_with(b"\n") {
            let line = String::from_utf8_lossy(&bytes);
            tally.passes += usize::from(line.contains("pass ended") && line.contains(&span));
            tally.bytes += bytes.len() as u64;
            bytes.clear();
        }
        tally.passes
    }
}
