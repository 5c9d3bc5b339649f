//! `fairlead crds`

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::Args;

use crate::{providers::Choice, schema, terminal};

#[derive(Args)]
pub struct Options {
    /// Print nothing, and write JSON Schemas for editors into this folder
    #[arg(long, value_name = "FOLDER")]
    schemas: Option<PathBuf>,
    #[command(flatten)]
    choice: Choice,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let definitions = options.choice.registry().definitions();
    if let Some(folder) = &options.schemas {
        for (name, schema) in schema::for_editors(&definitions) {
            let written =
                fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(name), format!("{schema:#}\n")));
            written.with_context(|| format!("cannot write into {}", folder.display()))?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    for definition in definitions {
        terminal::print(&format!("---\n{}", serde_saphyr::to_string(&definition)?))?;
    }
    Ok(ExitCode::SUCCESS)
}
