//! The labels in a build of the plugin, which can be read without loading it.

use anyhow::{Context, Result};
use std::path::Path;

/// The version of pk_guard that this program belongs to.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, PartialEq)]
pub struct Label {
    /// Such as `10.11.18-MariaDB-0+deb12u1`.
    pub server: String,
    /// Releases before 0.3 do not name themselves.
    pub release: Option<String>,
}

impl Label {
    pub fn of(library: &[u8]) -> Result<Self> {
        let word_after = |prefix: &str| {
            let start = memchr::memmem::find(library, prefix.as_bytes())? + prefix.len();
            let word = library[start..].iter().take_while(|byte| byte.is_ascii_graphic());
            Some(word.map(|&byte| char::from(byte)).collect::<String>())
        };
        // The version becomes the name of a directory.
        let is_version = |it: &String| it.starts_with(char::is_numeric) && !it.contains('/');
        let server = word_after("pk_guard built for ").filter(is_version);
        Ok(Self {
            server: server.context("it is not a build of pk_guard")?,
            release: word_after("pk_guard release "),
        })
    }

    pub fn read(library: &Path) -> Result<Self> {
        Self::of(&std::fs::read(library)?)
    }

    pub fn is_of_this_release(&self) -> bool {
        self.release.as_deref() == Some(RELEASE)
    }
}
