//! The tarball's `pk-guard-build`, offline, for servers that are not installed.

use super::{assert_contains, assert_guards, file_in, packages_of};
use crate::process::{Run, announce, output_of};
use crate::provision;
use crate::servers::{self, MARIADB_10_11, MARIADB_11_8, MYSQL_9_7, Server};
use anyhow::Result;
use builder::label::Label;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// An unpacked tarball, in a directory that only we can enter.
struct Tarball(tempfile::TempDir);

impl Tarball {
    fn of(project: &Path, server: &Server) -> Result<Self> {
        let (archive, directory) =
            (file_in(&packages_of(project, server)?, "pk_guard-", "gz")?, tempfile::tempdir()?);
        let mut tar = Command::new("tar");
        tar.args(["--extract", "--strip-components=1", "--file"])
            .arg(archive)
            .current_dir(&directory)
            .run()?;
        Ok(Self(directory))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// With no Rust on its PATH, and a new plugin directory.
    fn command(&self, server: &Server, plugin_dir: &str) -> Result<Command> {
        fs::create_dir_all(self.path(plugin_dir))?;
        let mut command = Command::new(self.path("pk-guard-build"));
        command.env_clear().env("PATH", "/usr/bin:/bin").current_dir(&self.0);
        command.arg("--server").arg(servers::binary(server));
        command.args(["--plugin-dir", plugin_dir]);
        Ok(command)
    }

    fn assert_fails(&self, command: &mut Command, cause: &str) -> Result<()> {
        let message = command.read().expect_err(cause).to_string();
        assert_contains(&message, cause);
        assert_contains(&message, "Nothing was installed");
        assert_eq!(fs::read_dir(self.path("untouched"))?.count(), 0);
        Ok(())
    }
}

fn sources(source: &Server, headers: &Server) -> [PathBuf; 4] {
    let generated = headers.install().root.join(headers.generated_headers);
    ["--source".into(), source.install().root.join("source"), "--headers".into(), generated]
}

pub fn prove_mariadb(project: &Path) -> Result<()> {
    let (older, newer) = (&MARIADB_10_11, &MARIADB_11_8);
    provision::ensure(newer)?;
    let tarball = Tarball::of(project, older)?;

    announce("install.sh installs the build that came with the tarball");
    fs::create_dir(tarball.path("plugins"))?;
    Command::new(tarball.path("install.sh")).arg(tarball.path("plugins")).read()?;
    assert_guards(&older.install(), &tarball.path("plugins/pk_guard.so"));

    let check =
        Command::new(tarball.path("pk-guard-check")).args(["--running", "--help"]).read()?;
    assert_contains(&check, "--socket");

    announce("The tarball for 10.11 builds for 11.8, beside the build that is there");
    tarball
        .command(newer, "plugins")?
        .args(sources(newer, newer))
        .args(["--bundle", "a:b.tar.gz"])
        .run()?;
    assert_eq!(fs::read_dir(tarball.path("plugins/pk_guard"))?.count(), 2);

    announce("Its bundle serves a host that has no compiler");
    tarball
        .command(newer, "fleet")?
        .args(["--from-bundle", "a:b.tar.gz"])
        .env("CXX", "false")
        .run()?;
    assert_guards(&newer.install(), &tarball.path("fleet/pk_guard.so"));

    announce("A build that cannot work installs nothing, and says why");
    let for_older = || tarball.command(older, "untouched");
    tarball.assert_fails(
        for_older()?.args(sources(newer, newer)),
        "but the source is mariadb 11.8.",
    )?;
    tarball.assert_fails(for_older()?.args(sources(older, newer)), "but the headers in")?;
    tarball
        .assert_fails(for_older()?.args(["--source", "docs"]), "is not a server's source tree")?;
    tarball
        .assert_fails(for_older()?.args(["--from-bundle", "LICENSE"]), "is not a whole bundle")?;
    tarball.assert_fails(&mut for_older()?, "does not come from a package")?;

    // The label fits the server, and the layouts do not.
    let version = Label::read(&tarball.path("pk_guard.so"))?.server;
    fs::create_dir(tarball.path("forged"))?;
    testkit::label::relabel(
        &tarball.path("fleet/pk_guard.so"),
        &version,
        &tarball.path("forged/pk_guard.so"),
    );
    Command::new("tar").args(["-czf", "forged.tar.gz", "forged"]).current_dir(&tarball.0).run()?;
    tarball.assert_fails(for_older()?.args(["--from-bundle", "forged.tar.gz"]), "THD differs")
}

pub fn prove_mysql(project: &Path) -> Result<()> {
    let (server, tarball) = (&MYSQL_9_7, Tarball::of(project, &MYSQL_9_7)?);
    announce("--source alone builds for MySQL, from a tree that has been configured");
    let built = output_of(tarball.command(server, "plugins")?.args(&sources(server, server)[..2]))?;
    let said = String::from_utf8_lossy(&built.stderr);
    assert!(built.status.success(), "{said}");
    assert_contains(&said, &tarball.path("install.sql").to_string_lossy());
    assert_guards(&server.install(), &tarball.path("plugins/pk_guard.so"));
    assert_contains(&fs::read_to_string(tarball.path("install.sql"))?, "INSTALL PLUGIN pk_guard");

    provision::ensure(&MARIADB_10_11)?;
    tarball.assert_fails(
        &mut tarball.command(&MARIADB_10_11, "untouched")?,
        "needs mariadb-plugin-pk-guard",
    )
}
