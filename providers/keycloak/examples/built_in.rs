//! Prints `built_in.json` for a file with the export of a new realm. `cargo xtask generate --built-in` runs this.

use std::{env, error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("pass the file of an export")?;
    print!("{}", fairlead_keycloak::import::fingerprints(&serde_json::from_slice(&fs::read(path)?)?));
    Ok(())
}
