//! `fairlead crds`

use std::io::{ErrorKind, Write, stdout};

use fairlead_core::pass::Registry;

pub fn print(registry: &Registry) -> anyhow::Result<()> {
    for definition in registry.definitions() {
        match write!(stdout(), "---\n{}", serde_saphyr::to_string(&definition)?) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
            written => written?,
        }
    }
    Ok(())
}
