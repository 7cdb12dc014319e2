//! What MySQL needs that MariaDB does not.

use crate::apt::Apt;
use crate::process::Run;
use crate::servers::Server;
use anyhow::{Context, Result};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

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

/// Debian ships the source, configured as the server was, as an archive in a binary package.
pub fn unpack_source(root: &Path) -> Result<()> {
    let (archive, source) = (root.join("usr/src/mysql/mysql-source.tar.gz"), root.join("source"));
    fs::create_dir(&source)?;
    Command::new("tar")
        .args(["--extract", "--no-same-owner", "--strip-components=1", "--file"])
        .arg(&archive)
        .args(["mysql-test", "router", "unittest"].map(|unused| format!("--exclude=*/{unused}")))
        .current_dir(source)
        .run()?;
    Ok(fs::remove_file(archive)?)
}

/// The bundled libraries whose folders carry a version, and the error codes.
pub fn more_headers(source: &Path) -> Result<Vec<PathBuf>> {
    let mut directories = Vec::new();
    for (library, headers) in [("boost", "."), ("unordered_dense", "include")] {
        for entry in fs::read_dir(source.join("extra").join(library)).into_iter().flatten() {
            directories.push(entry?.path().join(headers));
        }
    }
    directories.retain(|directory| directory.is_dir());
    directories.push(write_error_codes(source)?);
    Ok(directories)
}

/// The server's build makes this header with a program that needs half the tree compiled.
fn write_error_codes(source: &Path) -> Result<PathBuf> {
    let mut header = String::from("#pragma once\n");
    for (list, first) in [("messages_to_clients.txt", 1000), ("messages_to_error_log.txt", 10000)] {
        let messages = fs::read(source.join("share").join(list))?;
        header += &define_error_codes(&String::from_utf8_lossy(&messages), first)?;
    }
    let mut key = DefaultHasher::new();
    header.hash(&mut key);
    let directory = testkit::target_dir().join(format!("headers/errors-{:016x}", key.finish()));
    let file = directory.join("mysqld_error.h");
    // A newer file would make the shim be compiled again.
    if fs::read_to_string(&file).ok().as_ref() != Some(&header) {
        fs::create_dir_all(&directory)?;
        fs::write(file, header)?;
    }
    Ok(directory)
}

/// Each name takes the next number, obsolete ones too.
fn define_error_codes(messages: &str, mut code: u32) -> Result<String> {
    let mut definitions = String::new();
    for line in messages.lines() {
        if let Some(start) = line.strip_prefix("start-error-number") {
            code = start.trim().parse()?;
        } else if ["ER_", "WARN_", "OBSOLETE_"].iter().any(|prefix| line.starts_with(prefix)) {
            let name = line.split_whitespace().next().unwrap_or_default();
            definitions += &format!("#define {name} {code}\n");
            code += 1;
        }
    }
    Ok(definitions)
}

#[cfg(test)]
mod tests {
    #[test]
    fn codes_count_on_from_each_section() {
        let messages = "start-error-number 1000\nOBSOLETE_ER_A\n  eng \"ER_ a\"\n# ER_NOT\n\
                        ER_B 42000\nstart-error-number 3000\nWARN_C\n";
        assert_eq!(
            super::define_error_codes(messages, 1).unwrap(),
            "#define OBSOLETE_ER_A 1000\n#define ER_B 1001\n#define WARN_C 3000\n"
        );
    }
}
