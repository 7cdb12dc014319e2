//! `cargo xtask package`: a Debian package and a tarball, from the files in packaging/.

use crate::build::{self, Built};
use crate::host;
use crate::process::{Run, announce, cargo};
use anyhow::{Context, Result};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAM: u32 = 0o755;
const DATA: u32 = 0o644;

struct Package {
    name: String,
    /// pk_guard's own.
    version: String,
    server_version: String,
    vendor: &'static str,
    /// Stripped of debugging information, but not of the symbols that a crash report shows.
    library: PathBuf,
    work: tempfile::TempDir,
}

pub fn run(args: &build::Args) -> Result<()> {
    host::install(&["dpkg-dev", "xz-utils"])?;
    let Built { vendor, plugin } = build::run(args)?;
    let server =
        plugin.parent().and_then(Path::file_name).context("the plugin's path has no directory")?;
    let output = testkit::target_dir().join("packages").join(server);
    // A package of an earlier version would match the same wildcard.
    if output.exists() {
        fs::remove_dir_all(&output)?;
    }
    fs::create_dir_all(&output)?;

    let id = cargo().args(["pkgid", "pk_guard"]).read()?;
    let work = tempfile::tempdir()?;
    let package = Package {
        name: format!("{vendor}-plugin-pk-guard"),
        version: id.trim().rsplit(['@', '#']).next().unwrap_or_default().to_owned(),
        server_version: testkit::label::built_for(&plugin),
        vendor,
        library: work.path().join("pk_guard.so"),
        work,
    };
    Command::new("strip").args(["--strip-debug", "-o"]).arg(&package.library).arg(plugin).run()?;
    package.tarball(&output)?;
    if Command::new("dpkg-deb").arg("--version").read().is_ok() {
        package.deb(&output)?;
    } else {
        announce("This system has no dpkg-deb, so there is only the tarball");
    }
    for file in fs::read_dir(output)? {
        announce(format!("Packaged {}", file?.path().display()));
    }
    Ok(())
}

impl Package {
    fn tarball(&self, output: &Path) -> Result<()> {
        let name =
            format!("pk_guard-{}-{}-{}", self.version, self.server_version, std::env::consts::ARCH);
        let tree = self.work.path().join(&name);
        place(&fs::read(&self.library)?, &tree.join("pk_guard.so"), DATA)?;
        for (file, mode) in
            [("install.sh", PROGRAM), ("pk-guard-check", PROGRAM), ("pk_guard.cnf", DATA)]
        {
            place(self.fill_in(file)?.as_bytes(), &tree.join(file), mode)?;
        }
        place_manual(&tree, "LICENSE")?;
        Command::new("tar")
            .args([
                "--create",
                "--gzip",
                "--owner=0",
                "--group=0",
                "--mode=u+w,go-w,a+rX",
                "--sort=name",
                "--file",
            ])
            .arg(output.join(format!("{name}.tar.gz")))
            .arg(name)
            .current_dir(&self.work)
            .run()
    }

    fn deb(&self, output: &Path) -> Result<()> {
        let tree = self.work.path().join("deb");
        place(&fs::read(&self.library)?, &tree.join("usr/lib/mysql/plugin/pk_guard.so"), DATA)?;
        place(
            self.fill_in("pk-guard-check")?.as_bytes(),
            &tree.join("usr/bin/pk-guard-check"),
            PROGRAM,
        )?;
        let drop_in = tree.join(format!("etc/mysql/{}.conf.d/pk_guard.cnf", self.vendor));
        place(self.fill_in("pk_guard.cnf")?.as_bytes(), &drop_in, DATA)?;
        place_manual(&tree.join("usr/share/doc").join(&self.name), "copyright")?;

        for (file, mode) in [
            ("conffiles", DATA),
            ("triggers", DATA),
            ("preinst", PROGRAM),
            ("postinst", PROGRAM),
            ("postrm", PROGRAM),
        ] {
            place(
                self.fill_in(&format!("debian/{file}"))?.as_bytes(),
                &tree.join("DEBIAN").join(file),
                mode,
            )?;
        }
        // Hyphens would make the server's version look like our Debian revision.
        let server = self.server_version.replace("-MariaDB", "").replace(['-', '_'], "+");
        let control = self
            .fill_in("debian/control")?
            .replace("@VERSION@", &format!("{}+{}{server}", self.version, self.vendor))
            .replace(
                "@ARCHITECTURE@",
                Command::new("dpkg").arg("--print-architecture").read()?.trim(),
            )
            .replace("@DEPENDS@", &self.library_dependencies()?);
        place(control.as_bytes(), &tree.join("DEBIAN/control"), DATA)?;
        // Whatever the umask, the server's user must be able to read it all.
        Command::new("chmod").args(["-R", "go-w,a+rX"]).arg(&tree).run()?;
        Command::new("dpkg-deb")
            .args(["--root-owner-group", "-Zxz", "--build"])
            .arg(tree)
            .arg(output)
            .read()?;
        Ok(())
    }

    fn library_dependencies(&self) -> Result<String> {
        place(b"Source: pk-guard\n", &self.work.path().join("debian/control"), DATA)?;
        let found = Command::new("dpkg-shlibdeps")
            .arg("-O")
            .arg(&self.library)
            .current_dir(&self.work)
            .read()?;
        Ok(found
            .trim()
            .strip_prefix("shlibs:Depends=")
            .context("dpkg-shlibdeps found no libraries")?
            .to_owned())
    }

    fn fill_in(&self, template: &str) -> Result<String> {
        let (daemon, install) = match self.vendor {
            "mysql" => ("mysqld", "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'"),
            _ => ("mariadbd", "INSTALL SONAME 'pk_guard'"),
        };
        Ok(fs::read_to_string(testkit::project_dir().join("packaging").join(template))?
            .replace("@PACKAGE@", &self.name)
            .replace("@VENDOR@", self.vendor)
            .replace("@DAEMON@", daemon)
            .replace("@INSTALL@", install)
            .replace("@SERVER_VERSION@", &self.server_version))
    }
}

fn place_manual(directory: &Path, licence_name: &str) -> Result<()> {
    let project = testkit::project_dir();
    place(&fs::read(project.join("LICENSE"))?, &directory.join(licence_name), DATA)?;
    Command::new("cp")
        .arg("-R")
        .args(["README.md", "CHANGELOG.md", "docs"])
        .arg(directory)
        .current_dir(project)
        .run()
}

fn place(content: &[u8], path: &Path, mode: u32) -> Result<()> {
    fs::create_dir_all(path.parent().context("no parent directory")?)?;
    fs::write(path, content)?;
    Ok(fs::set_permissions(path, fs::Permissions::from_mode(mode))?)
}
