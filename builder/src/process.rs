//! Running other programs, with errors that say which one failed.

use anyhow::{Context, Result, ensure};
use std::process::{Command, Output};

pub trait Run {
    /// Runs with the terminal attached, and fails unless the program succeeds.
    fn run(&mut self) -> Result<()>;
    /// Returns standard output. Standard error is shown only on failure.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let program = self.get_program().to_owned();
        let status = self.status().with_context(|| format!("cannot start {program:?}"))?;
        ensure!(status.success(), "{} failed ({status})", describe(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = output_of(self)?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{} failed ({}):\n{stdout}{stderr}",
            describe(self),
            output.status
        );
        Ok(stdout)
    }
}

/// Whether the program succeeds or not.
pub fn output_of(command: &mut Command) -> Result<Output> {
    command.output().with_context(|| format!("cannot start {:?}", command.get_program()))
}

fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    format!("`{}`", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
}

pub fn announce(step: impl std::fmt::Display) {
    eprintln!("==> {step}");
}
