//! Shows that differential replay notices a faulty shim. The faults are compiled into a copy, so the
//! shim that ships has none of them.

use super::Soak;
use crate::build;
use crate::process::Run;
use anyhow::{Result, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

const FAULTS: &str = include_str!("../../../tests/differential/planted.toml");
const SOURCES: &[&str] = &[
    "Cargo.toml",
    "Cargo.lock",
    "build.rs",
    "builder",
    "fix",
    "rules",
    "include",
    "shim",
    "src",
    "testkit",
    "tests",
    "xtask",
];

#[derive(Deserialize)]
struct Fault {
    file: String,
    skips: String,
}

pub fn run(soak: &Soak) -> Result<()> {
    let copy = testkit::target_dir().join("planted");
    copy_with_faults(&copy)?;
    let library = copy.join("pk_guard-faulty.so");
    build::from_project(soak.server, &copy, build::Flavour::Faulty, &library)?;
    soak.cargo_test(&["--test=differential"])
        .args(["planted_in", "--include-ignored", "--show-output"])
        .env("PK_GUARD_TEST_PLANTED_DIRECTORY", &copy)
        .run()
}

fn copy_with_faults(copy: &Path) -> Result<()> {
    fs::create_dir_all(copy)?;
    // Its own target/ stays, for the next build.
    Command::new("rm").arg("-rf").args(SOURCES).current_dir(copy).run()?;
    let mut cp = Command::new("cp");
    cp.arg("--recursive").args(SOURCES).arg(copy);
    cp.current_dir(testkit::project_dir()).run()?;
    for (name, Fault { file, skips }) in toml::from_str::<BTreeMap<String, _>>(FAULTS)? {
        let path = copy.join("shim/mariadb/accelerator").join(&file);
        let source = fs::read_to_string(&path)?;
        ensure!(source.matches(&skips).count() == 1, "{name}: {file} has no single `{skips}`");
        let faulty = format!(r#"if (strcmp(getenv("PK_GUARD_TEST_FAULTS"), "{name}")) {skips}"#);
        fs::write(path, source.replace(&skips, &faulty))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_fault_still_has_its_place() {
        super::copy_with_faults(tempfile::tempdir().unwrap().path()).unwrap();
    }
}
