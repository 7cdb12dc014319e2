//! What MySQL needs that MariaDB does not.

use crate::servers::Server;
use anyhow::{Context, Result};
use builder::fetch::apt::Apt;
use std::path::Path;

/// What mysql-test-run expects beside the clients. Debian keeps these with the tests.
pub const TEST_PROGRAMS: [&str; 5] = [
    "mysqltest",
    "mysqltest_safe_process",
    "mysql_client_test",
    "mysql_keyring_encryption_test",
    "mysqlxtest",
];

/// Without the first, the X plugin listens on every address.
pub fn test_options(plugins: &Path) -> [String; 2] {
    ["--loose-mysqlx=OFF".into(), format!("--plugin-dir={}", plugins.display())]
        .map(|option: String| format!("--mysqld={option}"))
}

pub fn newest_version(apt: &Apt, server: &Server) -> Result<String> {
    let package = server.packages[0];
    let newest = apt.versions(package)?.into_iter().next();
    newest.with_context(|| format!("Debian {} has no {package}", server.suite))
}
