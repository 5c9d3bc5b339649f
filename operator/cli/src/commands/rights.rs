//! `fairlead rights`

use std::process::ExitCode;

use anyhow::Result;

use crate::{providers::Choice, terminal};

pub fn run(choice: &Choice) -> Result<ExitCode> {
    terminal::print(&serde_saphyr::to_string(&fairlead_runtime::rights(&choice.registry()).rules())?)?;
    Ok(ExitCode::SUCCESS)
}
