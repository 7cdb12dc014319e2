//! Builds from a source tree, each loaded into the real server of that version.

use super::{assert_contains, assert_guards, clone_project, xtask};
use crate::build::source_tree;
use crate::process::{Run, announce, cargo};
use crate::servers::MARIADB_10_11;
use crate::{build, servers};
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;
use std::process::Command;
use testkit::{Install, label};

pub fn prove_cargo_build() -> Result<()> {
    crate::provision::ensure(&MARIADB_10_11)?;
    let (project, install) = (testkit::project_dir(), MARIADB_10_11.install());
    // In the usual directory, other builds that run meanwhile would have cargo compile the shim again.
    let target = project.join("target/cargo-build");
    let build_for = |source: &Path| {
        let mut command = cargo();
        command.current_dir(&project).args(["build", "--locked", "--target-dir"]).arg(&target);
        command.env("PK_GUARD_SERVER_SOURCE", source);
        command
    };
    let refusal = |source: &Path| build_for(source).read().expect_err("it has no tree").to_string();
    assert_contains(&refusal(Path::new("")), "Run `cargo xtask build`");
    assert_contains(&refusal(&install.root), "is not a server's source tree");
    let source = install.root.join("source");
    assert_contains(&refusal(&source), "Set PK_GUARD_SERVER_HEADERS");
    let headers = install.root.join(MARIADB_10_11.generated_headers);
    build_for(&source).env("PK_GUARD_SERVER_HEADERS", headers).run()?;
    assert_guards(&install, &target.join("debug/libpk_guard.so"));
    Ok(())
}

pub fn prove_source_option() -> Result<()> {
    let install = build::for_server(&MARIADB_10_11)?;
    let build_from = |source: &Path| {
        let mut command = xtask(&testkit::project_dir());
        command.args(["build", "--source"]).arg(source);
        command
    };
    let (source, plugin) = (install.root.join("source"), Install::named("source").plugin);

    announce("Debian's tree, with the headers of Debian's build");
    build_from(&source).run()?;
    assert_guards(&install, &plugin);

    announce("A tree that has to be configured");
    build_from(&source)
        .args(debian_options(&install)?.map(|option| format!("--cmake-option={option}")))
        .run()?;
    assert_guards(&install, &plugin);

    announce("Another version's headers, and a directory that is no server, are refused");
    let other = &servers::MARIADB_11_8;
    crate::provision::ensure(other)?;
    let mixed = build_from(&source)
        .arg("--headers")
        .arg(other.install().root.join(other.generated_headers))
        .read();
    assert_contains(&mixed.expect_err("the versions differ").to_string(), "but the headers in");
    assert_contains(
        &build_from(&install.root).read().expect_err("no source").to_string(),
        "is not a server's source tree",
    );
    Ok(())
}

pub fn prove_cmake() -> Result<()> {
    let install = build::for_server(&MARIADB_10_11)?;
    let work = tempfile::tempdir()?;
    let (source, build) = (work.path().join("server"), work.path().join("build"));
    Command::new("cp").arg("-a").arg(install.root.join("source")).arg(&source).run()?;
    clone_project(&source.join("plugin/pk_guard"))?;
    source_tree::configure(&source, &build, &debian_options(&install)?)?;
    Command::new("cmake").arg("--build").arg(&build).args(["--target", "pk_guard"]).run()?;
    assert_guards(&install, &build.join("plugin/pk_guard/pk_guard.so"));

    let prefix = work.path().join("prefix");
    Command::new("cmake")
        .arg("--install")
        .arg(build.join("plugin/pk_guard"))
        .arg("--prefix")
        .arg(&prefix)
        .read()?;
    assert!(
        fs::exists(prefix.join("lib/plugin/pk_guard.so"))?,
        "the library is installed with the server"
    );
    Ok(())
}

/// Enough of Debian's configuration for a build to fit Debian's server, so that we need not compile one.
fn debian_options(install: &Install) -> Result<[String; 2]> {
    let version = label::built_for(&install.plugin);
    let (_, suffix) = version.split_once("-MariaDB").context("not a MariaDB version")?;
    Ok([format!("-DMYSQL_SERVER_SUFFIX={suffix}"), "-DWITH_WSREP=ON".into()])
}
