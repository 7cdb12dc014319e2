//! Tells whether a build of the plugin is that of today's sources, since a plain `cargo test` builds none.

use crate::{Install, project_dir};
use once_cell::sync::Lazy;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

const SOURCES: [&str; 8] = [
    "Cargo.lock",
    "Cargo.toml",
    "build.rs",
    "builder/src/compile",
    "include",
    "rules",
    "shim",
    "src",
];

/// A hash of all that goes into the library. File times would change with each checkout.
#[derive(PartialEq)]
pub struct Sources(String);

impl Sources {
    pub fn of(project: &Path) -> io::Result<Self> {
        let mut hasher = DefaultHasher::new();
        for source in SOURCES.map(|name| project.join(name)) {
            for entry in walkdir::WalkDir::new(source).sort_by_file_name() {
                let entry = entry?;
                // Editors keep hidden files beside those that are open.
                if entry.file_type().is_file()
                    && !entry.file_name().to_string_lossy().starts_with('.')
                {
                    (entry.file_name(), fs::read(entry.path())?).hash(&mut hasher);
                }
            }
        }
        Ok(Self(format!("{:x}", hasher.finish())))
    }

    /// Notes beside `library` that it was built from these.
    pub fn note_for(&self, library: &Path) -> io::Result<()> {
        // Tests may be reading a note that is right already.
        if self.went_into(library) { Ok(()) } else { fs::write(note(library), &self.0) }
    }

    fn went_into(&self, library: &Path) -> bool {
        fs::read_to_string(note(library)).is_ok_and(|noted| noted == self.0)
    }
}

fn note(library: &Path) -> PathBuf {
    library.with_extension("sources")
}

impl Install {
    /// A build that a test has chosen on purpose lies elsewhere, and may be of any age.
    #[track_caller]
    pub fn assert_plugin_is_current(&self) {
        static PRESENT: Lazy<Sources> =
            Lazy::new(|| Sources::of(&project_dir()).expect("read the plugin's sources"));
        let is_chosen = self.plugin.parent() != Install::named(&self.name).plugin.parent();
        assert!(
            self.plugin.exists() && (is_chosen || PRESENT.went_into(&self.plugin)),
            "{} is missing, or older than its sources: run the tests with `cargo xtask test --server {}`",
            self.plugin.display(),
            self.name
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_is_current_until_a_source_changes() {
        let project = tempfile::tempdir().unwrap();
        SOURCES.iter().for_each(|it| fs::create_dir_all(project.path().join(it)).unwrap());
        let library = project.path().join("pk_guard.so");
        let is_current_with = |file: &str| {
            fs::write(project.path().join(file), file).unwrap();
            Sources::of(project.path()).unwrap().went_into(&library)
        };
        assert!(!is_current_with("src/lib.rs"));
        Sources::of(project.path()).unwrap().note_for(&library).unwrap();
        assert!(is_current_with("src/lib.rs") && is_current_with("README.md"));
        assert!(!is_current_with("shim/new.cc"));
    }
}
