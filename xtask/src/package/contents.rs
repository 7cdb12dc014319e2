//! What every format carries: the kit, the build for one server, `pk-guard-fix`, and the manual.

use crate::build::{self, Built, Flavour};
use crate::fix_command;
use crate::process::{Run, cargo};
use anyhow::{Context, Result};
use builder::kit::{self, Kit};
use builder::label::{Label, RELEASE};
use builder::server::Server;
use builder::vendor::Vendor;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Contents {
    pub vendor: Vendor,
    pub server_version: String,
    /// Stripped of debugging information, but not of the symbols that a crash report shows.
    pub library: PathBuf,
    pub kit: Kit,
    pub fix_command: PathBuf,
    pub work: tempfile::TempDir,
}

impl Contents {
    pub fn gather(built: &Built) -> Result<Self> {
        let (work, project) = (tempfile::tempdir()?, testkit::project_dir());
        let library = work.path().join("pk_guard.so");
        strip(&["--strip-debug"], &built.plugin, &library)?;
        if let Some(binary) = &built.server_binary {
            builder::self_test::run(&Server::at(binary), &library, work.path())?;
        }

        let server_version = Label::read(&library)?.server;
        let vendor = Vendor::of_version(&server_version);
        let kit = Kit { directory: work.path().join("kit"), vendor };
        for folder in ["include", "shim/common", &format!("shim/{}", vendor.name())] {
            copy(&project.join(folder), &kit.directory.join(folder))?;
        }
        build::with_rust_half(&project, vendor, Flavour::Shipped, |it| {
            strip(&["--strip-debug", "--remove-section=.llvm*"], it, &kit.rust_half())
        })?;
        // It only waits for other programs, so it needs no optimising. Linked statically, it runs on
        // systems older than this one.
        let program = ["rustc", "--package", kit::PROGRAM, "--bin", kit::PROGRAM];
        cargo().args(program).args(["--", "-Ctarget-feature=+crt-static"]).run()?;
        strip(&[], &testkit::target_dir().join("debug").join(kit::PROGRAM), &kit.program())?;
        let fix_command = work.path().join(fix_command::NAME);
        strip(&[], &fix_command::build()?, &fix_command)?;
        Ok(Self { vendor, server_version, library, kit, fix_command, work })
    }

    /// Writes a file of packaging/ to `path`, with its blanks filled in.
    pub fn place(&self, template: &str, path: &Path) -> Result<()> {
        let template = testkit::project_dir().join("packaging").join(template);
        let vendor = self.vendor;
        // Hyphens would make the server's version look like our Debian revision.
        let server = self.server_version.replace("-MariaDB", "").replace(['-', '_'], "+");
        let rpm_servers =
            vendor.either("mariadb-server, MariaDB-server", "mysql-server, mysql-community-server");
        let text = fs::read_to_string(&template)?
            .replace("@PACKAGE@", &vendor.package())
            .replace("@BUILDER@", &vendor.builder_package())
            .replace("@VERSION@", RELEASE)
            .replace("@DEBIAN_VERSION@", &format!("{RELEASE}+{}{server}", vendor.name()))
            .replace("@VENDOR@", vendor.name())
            .replace("@DAEMON@", vendor.daemon())
            .replace("@INSTALL@", vendor.install_statement())
            .replace(
                "@DEBIAN_TOOLS@",
                vendor.either("g++, dpkg-dev", "g++, dpkg-dev, libssl-dev, zlib1g-dev"),
            )
            .replace("@RPM_HEADERS@", vendor.either("", ", openssl-devel, zlib-devel"))
            .replace("@RPM_SERVERS@", rpm_servers)
            .replace("@SERVER_VERSION@", &self.server_version);
        fs::create_dir_all(path.parent().context("no parent directory")?)?;
        fs::write(path, &text)?;
        let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
        Ok(fs::set_permissions(path, fs::Permissions::from_mode(mode))?)
    }

    /// The drop-in as it comes, and MySQL's statements.
    pub fn place_loading_aids(&self, directory: &Path) -> Result<()> {
        let files = self.vendor.either(&["pk_guard.cnf"][..], &["pk_guard.cnf", "install.sql"]);
        files.iter().try_for_each(|file| self.place(file, &directory.join(file)))
    }

    pub fn place_manual(&self, directory: &Path, licence_name: &str) -> Result<()> {
        let project = testkit::project_dir();
        copy(&project.join("LICENSE"), &directory.join(licence_name))?;
        for page in ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs"] {
            copy(&project.join(page), &directory.join(page))?;
        }
        self.place("prometheus/pk_guard.rules.yml", &directory.join("pk_guard.rules.yml"))
    }
}

fn strip(options: &[&str], from: &Path, to: &Path) -> Result<()> {
    Command::new("strip").args(options).arg("-o").args([to, from]).read().map(drop)
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().context("no parent directory")?)?;
    Command::new("cp").arg("-RT").args([from, to]).run()
}
