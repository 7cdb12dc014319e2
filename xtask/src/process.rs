//! Running other programs, cargo above all.

pub use builder::process::{Run, announce, output_of};
use std::process::Command;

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
