//! A server's source tree, and the headers that its build generated. The tree is only read.

use crate::apt::Apt;
use crate::process::{Run, announce};
use crate::{host, mysql, servers};
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

/// What configuring MariaDB needs, beyond a compiler.
pub const CONFIGURE_PACKAGES: &[&str] = &["cmake", "make", "bison", "libncurses-dev", "libfmt-dev"];
/// Where the -dev packages keep the generated headers.
pub const PACKAGED_HEADERS: &str = "usr/include/mariadb/server";

pub struct Tree {
    pub vendor: &'static str,
    /// In search order.
    pub include: Vec<PathBuf>,
}

impl Tree {
    pub fn new(source: &Path, generated: PathBuf) -> Result<Self> {
        let vendor = vendor_of(source)?;
        let server = servers::ALL.iter().find(|server| server.vendor == vendor);
        let server = server.with_context(|| format!("pk_guard has no shim for {vendor}"))?;
        let mut include = vec![generated];
        include.extend(server.source_headers.iter().map(|directory| source.join(directory)));
        if vendor == "mysql" {
            include.extend(mysql::more_headers(source)?);
        }
        Ok(Self { vendor, include })
    }
}

fn vendor_of(source: &Path) -> Result<&'static str> {
    ensure!(
        source.join("sql/sql_class.h").exists(),
        "{} is not a server's source tree: it has no sql/sql_class.h",
        source.display()
    );
    Ok(if source.join("MYSQL_VERSION").exists() { "mysql" } else { "mariadb" })
}

pub fn open(source: &Path, headers: Option<&Path>, cmake_options: &[String]) -> Result<Tree> {
    let source =
        source.canonicalize().with_context(|| format!("cannot open {}", source.display()))?;
    vendor_of(&source)?;
    let generated = match headers {
        Some(headers) => {
            ensure!(
                is_generated(headers),
                "{} lacks my_config.h, mysql_version.h or mysqld_error.h",
                headers.display()
            );
            headers.canonicalize()?
        }
        None => generated_headers(&source, cmake_options)?,
    };
    check_same_version(&source, &generated)?;
    announce(format!("Using the generated headers in {}", generated.display()));
    Tree::new(&source, generated)
}

fn is_generated(headers: &Path) -> bool {
    let has = |name| headers.join(name).exists();
    // MySQL's error codes are derived from the source, so its tree need only be configured.
    has("my_config.h") && has("mysql_version.h") && (has("mysqld_error.h") || has("../libs/mysql"))
}

/// The headers that the server was really built with are best, since they record its options.
fn generated_headers(source: &Path, cmake_options: &[String]) -> Result<PathBuf> {
    let mut key = DefaultHasher::new();
    let changelog = fs::read_to_string(source.join("debian/changelog")).unwrap_or_default();
    (source, version_of(source)?, &changelog, cmake_options).hash(&mut key);
    let work = testkit::target_dir().join("headers").join(format!("{:016x}", key.finish()));

    if cmake_options.is_empty() {
        let in_tree =
            [".", "builddir", "build", "bld"].map(|build| source.join(build).join("include"));
        if let Some(headers) = in_tree.into_iter().find(|headers| is_generated(headers)) {
            return Ok(headers);
        }
        if let Some((version, suite)) = debian_release(&changelog) {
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
    if !is_generated(&headers) {
        announce(format!(
            "This is Debian's {version}: fetching the headers that its build generated"
        ));
        let state = tempfile::tempdir()?;
        fs::create_dir_all(work)?;
        Apt::for_suite(suite, state.path())?
            .unpack(&[format!("libmariadbd-dev={version}")], work)
            .context("those headers cannot be had: name the server's own with --headers")?;
    }
    Ok(headers)
}

/// Configures the tree in `build`, and generates the list of error codes. No server is compiled.
pub fn configure(source: &Path, build: &Path, options: &[String]) -> Result<()> {
    host::install(&[host::BUILD_PACKAGES, CONFIGURE_PACKAGES].concat())?;
    announce(format!("Configuring {} in {}", source.display(), build.display()));
    // These take long to configure, and do not change the server's structures.
    let engines = ["COLUMNSTORE", "CONNECT", "DUCKDB", "MROONGA", "OQGRAPH", "ROCKSDB", "SPIDER"];
    Command::new("cmake")
        .arg("-S")
        .arg(source)
        .arg("-B")
        .arg(build)
        .args(["-DUPDATE_SUBMODULES=OFF", "-DWITH_UNIT_TESTS=OFF", "-DWITH_SSL=system"])
        .args(engines.map(|engine| format!("-DPLUGIN_{engine}=NO")))
        .args(options)
        .read()?;
    let jobs = std::thread::available_parallelism()?.to_string();
    Command::new("cmake")
        .arg("--build")
        .arg(build)
        .args(["--target", "GenError", "--parallel", &jobs])
        .read()?;
    Ok(())
}

/// Such as `10.11.18`.
fn version_of(source: &Path) -> Result<String> {
    let file = fs::read_to_string(source.join("MYSQL_VERSION"))
        .or_else(|_| fs::read_to_string(source.join("VERSION")));
    let file = file.with_context(|| format!("{} has no VERSION file", source.display()))?;
    let part = |name| file.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("?").trim();
    Ok(["MYSQL_VERSION_MAJOR=", "MYSQL_VERSION_MINOR=", "MYSQL_VERSION_PATCH="].map(part).join("."))
}

/// The headers label the build, so with another version's it would load where it must not.
pub fn check_same_version(source: &Path, generated: &Path) -> Result<()> {
    let version = version_of(source)?;
    let header = fs::read_to_string(generated.join("mysql_version.h"))?;
    let definition = header.lines().find(|line| line.starts_with("#define MYSQL_SERVER_VERSION"));
    match definition.and_then(|line| line.split(['"', '-']).nth(1)) {
        Some(found) if found == version => Ok(()),
        found => bail!(
            "the source is version {version}, but the headers in {} are for {}",
            generated.display(),
            found.unwrap_or("no version")
        ),
    }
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
