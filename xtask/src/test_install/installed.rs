//! `cargo xtask build --installed` on a machine that starts with nothing but Rust and its linker.

use super::clean_root::CleanRoot;
use super::root_server::RootServer;
use super::{assert_contains, clone_project};
use crate::process::{Run, announce, cargo};
use crate::provision;
use crate::servers::MARIADB_10_11;
use anyhow::Result;

const BUILD: &str = "cd /srv/pk_guard; cargo xtask build --installed";

pub fn prove() -> Result<()> {
    provision::ensure(&MARIADB_10_11)?;
    let root = CleanRoot::create(MARIADB_10_11.suite)?;
    root.apt_install("gcc libc6-dev")?;
    // The root knows nothing of how this machine reaches the crate registry.
    let clone = tempfile::tempdir()?;
    clone_project(clone.path())?;
    let use_vendored = cargo().args(["vendor", "--locked"]).current_dir(&clone).read()?;
    root.copy_in(clone.path(), "srv/pk_guard")?;
    root.command(r#"printf %s "$1" >> /srv/pk_guard/.cargo/config.toml"#)
        .arg(use_vendored)
        .run()?;

    announce("With no server installed, it says so");
    assert_contains(&root.run(&format!("{BUILD} || :"))?, "no server is installed");

    announce("It builds for the installed server, and both jobs work");
    let with_source = provision::package_version(&MARIADB_10_11.install().root)?;
    root.install_server(&with_source, "")?;
    assert_builds_and_works(&root)?;

    let update = root.newest_server()?;
    if update != with_source {
        announce(format!("It says plainly that the source of {update} cannot be had"));
        root.install_server(&update, "")?;
        assert_contains(&root.run(&format!("{BUILD} || :"))?, &format!("{update} cannot be had"));
    }
    Ok(())
}

fn assert_builds_and_works(root: &CleanRoot) -> Result<()> {
    root.run(&format!(
        "{BUILD}; install -m 644 target/plugins/installed/pk_guard.so /usr/lib/mysql/plugin/"
    ))?;
    let server = RootServer::start(root)?;
    server.sql("INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'")?;
    server.assert_both_jobs()
}
