//! Running other programs, with errors that say which one failed.

use anyhow::{Context, Result, ensure};
use std::process::Command;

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
        let program = self.get_program().to_owned();
        let output = self.output().with_context(|| format!("cannot start {program:?}"))?;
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

fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    format!("`{}`", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
}

/// The cargo that started us, in the project's directory.
pub fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(testkit::project_dir());
    // These describe xtask itself. Build scripts that watch them would run again for nothing.
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&*name);
        }
    }
    cargo
}

pub fn announce(step: impl std::fmt::Display) {
    eprintln!("==> {step}");
}
