//! `--source`: finding or making the headers that go with a source tree. The tree is only read.

use crate::process::{Run, announce};
use crate::{apt, host, servers};
use anyhow::{Context, Result};
use builder::compile::tree::{self, Tree};
use builder::fetch::debian::PACKAGED_HEADERS;
use builder::vendor::Vendor;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

/// What configuring MariaDB needs, beyond a compiler.
pub const CONFIGURE_PACKAGES: &[&str] = &["cmake", "make", "bison", "libncurses-dev", "libfmt-dev"];

pub fn open(source: &Path, headers: Option<&Path>, cmake_options: &[String]) -> Result<Tree> {
    let source =
        source.canonicalize().with_context(|| format!("cannot open {}", source.display()))?;
    let generated = match headers {
        Some(headers) => headers.into(),
        None => generated_headers(&source, cmake_options)?,
    };
    announce(format!("Using the generated headers in {}", generated.display()));
    Tree::open(&source, &generated)
}

/// The headers that the server was really built with are best, since they record its options.
fn generated_headers(source: &Path, cmake_options: &[String]) -> Result<PathBuf> {
    let mut key = DefaultHasher::new();
    let changelog = fs::read_to_string(source.join("debian/changelog")).unwrap_or_default();
    (source, tree::identify(source)?.1, &changelog, cmake_options).hash(&mut key);
    let work = testkit::target_dir().join("headers").join(format!("{:016x}", key.finish()));

    if cmake_options.is_empty() {
        if let Some(headers) = tree::generated_within(source) {
            return Ok(headers);
        }
        if let Some((version, suite)) = debian_release(&changelog)
            && tree::identify(source)?.0 == Vendor::MariaDb
        {
            return debian_headers(version, suite, &work);
        }
    }
    configure(source, &work, cmake_options)?;
    Ok(work.join("include"))
}

/// The version and suite of a changelog that begins `mariadb (1:10.11.18-0+deb12u1) bookworm;`.
fn debian_release(changelog: &str) -> Option<(&str, &str)> {
    let words: Vec<_> = changelog
        .lines()
        .next()?
        .split([' ', '(', ')', ';'])
        .filter(|word| !word.is_empty())
        .collect();
    let (version, suite) = (*words.get(1)?, words.get(2)?.split('-').next()?);
    servers::ALL.iter().any(|server| server.suite == suite).then_some((version, suite))
}

fn debian_headers(version: &str, suite: &str, work: &Path) -> Result<PathBuf> {
    let headers = work.join(PACKAGED_HEADERS);
    if !tree::is_generated(&headers) {
        announce(format!(
            "This is Debian's {version}: fetching the headers that its build generated"
        ));
        let state = tempfile::tempdir()?;
        fs::create_dir_all(work)?;
        apt::for_suite(suite, state.path())?
            .unpack(&[format!("libmariadbd-dev={version}")], work)
            .context("those headers cannot be had: name the server's own with --headers")?;
    }
    Ok(headers)
}

/// Configures the tree in `build`, and generates the list of error codes. No server is compiled.
pub fn configure(source: &Path, build: &Path, options: &[String]) -> Result<()> {
    host::install(&[host::BUILD_PACKAGES, CONFIGURE_PACKAGES].concat())?;
    announce(format!("Configuring {} in {}", source.display(), build.display()));
    let is_mysql = tree::identify(source)?.0 == Vendor::MySql;
    host::install(if is_mysql { &["pkg-config", "libtirpc-dev"] } else { &[] })?;
    // 8.0 finds the Boost that it came with only if it is told where.
    let boost = Some(source.join("boost")).filter(|it| is_mysql && it.is_dir());
    // These take long to configure, and do not change the server's structures.
    let engines = ["COLUMNSTORE", "CONNECT", "DUCKDB", "MROONGA", "OQGRAPH", "ROCKSDB", "SPIDER"];
    Command::new("cmake")
        .arg("-S")
        .arg(source)
        .arg("-B")
        .arg(build)
        .args(["-DUPDATE_SUBMODULES=OFF", "-DWITH_UNIT_TESTS=OFF", "-DWITH_SSL=system"])
        .args(engines.map(|engine| format!("-DPLUGIN_{engine}=NO")))
        .args(boost.map(|it| format!("-DWITH_BOOST={}", it.display())))
        .args(is_mysql.then_some("-DWITH_ROUTER=OFF"))
        .args(options)
        .read()?;
    // The builder derives MySQL's error codes by itself.
    if is_mysql {
        return Ok(());
    }
    let jobs = std::thread::available_parallelism()?.to_string();
    Command::new("cmake")
        .arg("--build")
        .arg(build)
        .args(["--target", "GenError", "--parallel", &jobs])
        .read()?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::debian_release;

    #[test]
    fn only_a_debian_release_has_packaged_headers() {
        let security = "mariadb (1:10.11.19-0+deb12u1) bookworm-security; urgency=high\n";
        assert_eq!(debian_release(security), Some(("1:10.11.19-0+deb12u1", "bookworm")));
        assert_eq!(debian_release("mariadb (1:10.11.0) unstable; urgency=medium\n"), None);
        assert_eq!(debian_release(""), None);
    }
}
