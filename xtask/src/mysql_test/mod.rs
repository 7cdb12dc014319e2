//! Runs mysql-test/ under the server's own mysql-test-run.

pub mod upstream;

use crate::process::{Run, announce};
use crate::servers::Server;
use crate::{host, launchers, mysql};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;
use testkit::Install;

const LOOPBACK_ONLY: &str = "--mysqld=--bind-address=127.0.0.1";

/// `arguments` go to mysql-test-run, and may name another suite: the server's own are there too.
pub fn run(server: &Server, install: &Install, arguments: &[String]) -> Result<()> {
    announce(format!("Running mysql-test-run on {}", server.name));
    let harness = Harness::new(server, install)?;
    let names_a_suite = arguments.iter().any(|argument| argument.starts_with("--suite"));
    let suite = if install.is_mariadb() { "--suite=pk_guard" } else { "--suite=pk_guard_mysql" };
    harness
        .launch(Command::new("perl"), "var")
        .args((!names_a_suite).then_some(suite))
        .args(arguments)
        .run()
        .with_context(|| harness.keep_logs())
}

/// A user's own server may have been installed without its tests.
pub fn check_programs(install: &Install) -> Result<()> {
    let has = |name: &str| install.basedir().join("bin").join(name).exists();
    ensure!(
        !Server::named(&install.name).is_own() || has("mysqltest") || has("mariadb-test"),
        "{} is installed without the program mysqltest",
        install.name
    );
    Ok(())
}

/// mysql-test-run finds programs, plugins and suites relative to itself. So it gets a base
/// directory of its own, and the unpacked server stays as it is.
struct Harness {
    base: TempDir,
    /// For every run.
    options: Vec<String>,
}

impl Harness {
    fn new(server: &Server, install: &Install) -> Result<Self> {
        check_programs(install)?;
        host::install(&["perl"])?;
        let base = tempfile::Builder::new().prefix("pk_guard-mtr-").tempdir()?;
        link_entries(&install.basedir().join("bin"), &base.path().join("bin"))?;
        symlink(install.basedir().join("sbin"), base.path().join("sbin"))?;
        link_entries(&install.basedir().join("share"), &base.path().join("share"))?;
        // A build directory of MySQL leaves these in the source tree.
        let charsets = base.path().join("share/charsets");
        if server.is_own() && !charsets.exists() {
            symlink(install.root.join("source/share/charsets"), charsets)?;
        }
        let plugins = base.path().join("lib/mysql/plugin");
        link_entries(&install.stock_plugin_dir(), &plugins)?;
        symlink(&install.plugin, plugins.join("pk_guard.so"))?;
        // MySQL's own builds look there for their tables of Unicode.
        symlink(install.basedir().join("lib/private"), base.path().join("lib/private"))?;

        let tests = base.path().join("mysql-test");
        // MariaDB patches some results before it compares them, and `patch` refuses a link.
        let as_links = (server.vendor == "mysql").then_some("--symbolic-link");
        let mut copy = Command::new("cp");
        copy.arg("--recursive")
            .args(as_links)
            .arg(install.root.join(server.test_suite).canonicalize()?);
        copy.arg(&tests).run()?;
        link_entries(&testkit::project_dir().join("mysql-test"), &tests.join("suite"))?;
        if server.vendor == "mysql" && !server.is_own() {
            for name in mysql::TEST_PROGRAMS {
                let program = format!("{}/bin/{name}", server.test_suite);
                let launcher = launchers::for_helper(&install.root, &program)?;
                symlink(launcher, base.path().join("bin").join(name))?;
            }
        } else if launchers::are_needed(&install.root) {
            let helper = "lib/My/SafeProcess/my_safe_process";
            fs::remove_file(tests.join(helper))?;
            symlink(
                launchers::for_helper(&install.root, &format!("{}/{helper}", server.test_suite))?,
                tests.join(helper),
            )?;
        }

        let mut options = vec![LOOPBACK_ONLY.into()];
        if server.vendor == "mysql" {
            options.extend(mysql::test_options(&plugins));
        }
        Ok(Self { base, options })
    }

    /// `perl` ends in the interpreter. The run's files go to the folder `var` of the base directory.
    fn launch(&self, mut perl: Command, var: &str) -> Command {
        // It may write to a worker that has just left, and must live to make its report.
        perl.arg("-Msigtrap(handler=>sub{},'PIPE')");
        perl.args(["mysql-test-run.pl", "--force", "--retry=0"])
            .args(&self.options)
            .arg(format!("--vardir={}", self.base.path().join(var).display()))
            .current_dir(self.base.path().join("mysql-test"));
        perl
    }

    fn keep_logs(self) -> String {
        format!("the logs are kept in {}/var*/log", self.base.keep().display())
    }
}

fn link_entries(from: &Path, into: &Path) -> Result<()> {
    fs::create_dir_all(into)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        symlink(entry.path(), into.join(entry.file_name()))?;
    }
    Ok(())
}
