//! Which server a build belongs to. Private structures move even in patch releases, so a build
//! serves exactly one version from one distributor.

use std::fmt;
use std::path::{Path, PathBuf};

/// Such as `10.11.18-MariaDB-0+deb12u1`.
#[derive(Debug, PartialEq, Eq)]
pub struct ServerVersion(String);

impl ServerVersion {
    /// Drops what the server appends to describe its settings or its origin.
    pub fn new(reported: &str) -> Self {
        let word = reported.split(' ').next().unwrap_or_default();
        Self(word.strip_suffix("-log").unwrap_or(word).to_owned())
    }

    /// `10.11.18` is 101118, as in the server's MYSQL_VERSION_ID.
    pub fn number(&self) -> i32 {
        let parts = self.0.split(['.', '-']).take(3);
        parts.fold(0, |number, part| number * 100 + i32::from(part.parse::<u8>().unwrap_or(0)))
    }

    /// Where the build for this server is installed, beside the library that the server opens.
    pub fn build_beside(&self, library: &Path) -> PathBuf {
        library.with_file_name("pk_guard").join(&self.0).join("pk_guard.so")
    }

    /// Whether the library lies in the directory for this server's builds.
    pub fn is_home_of(&self, library: &Path) -> bool {
        library.parent().is_some_and(|it| it.ends_with(Path::new("pk_guard").join(&self.0)))
    }
}

impl fmt::Display for ServerVersion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::ServerVersion;

    #[test]
    fn logging_and_origin_do_not_make_another_version() {
        let new = ServerVersion::new;
        assert_eq!(new("10.11.18-MariaDB-0+deb12u1-log"), new("10.11.18-MariaDB-0+deb12u1"));
        assert_eq!(
            new("11.8.9-MariaDB-0+deb13u1 from Debian-log"),
            new("11.8.9-MariaDB-0+deb13u1")
        );
    }

    #[test]
    fn a_patch_release_a_distributor_or_a_debug_build_does() {
        let ours = ServerVersion::new("10.11.18-MariaDB");
        for other in ["10.11.19-MariaDB", "10.11.18-MariaDB-ubu2204", "10.11.18-MariaDB-debug-log"]
        {
            assert_ne!(ServerVersion::new(other), ours);
        }
    }

    #[test]
    fn the_number_is_the_servers_own() {
        assert_eq!(ServerVersion::new("11.8.9-MariaDB-0+deb13u1").number(), 110809);
        assert_eq!(ServerVersion::new("9.7.4-1").number(), 90704);
    }

    #[test]
    fn fuzz_a_version_of_any_text() {
        let pieces = ["10", "255", "99999999999", ".", "-", "-log", " ", "MariaDB", "+", "é"];
        for text in testkit::scale::texts_of(&pieces) {
            let version = ServerVersion::new(&text);
            assert!(text.starts_with(&version.to_string()), "{text:?}");
            // The server's interface version is this number, shifted by a byte.
            assert!((0..1 << 23).contains(&version.number()), "{text:?}");
            assert_eq!(ServerVersion::new(&format!("{text} from Debian-log")), version);
        }
    }
}
