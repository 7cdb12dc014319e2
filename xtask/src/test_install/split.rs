//! The plugin's package and the builder's: the upgrade from the release that was one package, and
//! the README's two commands on a server that needs a build.

use super::clean_root::CleanRoot;
use super::package::{
    BUILDER_DEB, NAMES_BUILDER, OUR_DEB, assert_ends_unusable, assert_works, last_lines,
};
use super::root_server::RootServer;
use super::{assert_contains, packages_at, packages_of};
use crate::process::announce;
use crate::provision;
use crate::servers::MARIADB_10_11;
use anyhow::Result;
use std::path::Path;

/// Release 0.3.0.
const ONE_PACKAGE: &str = "e8432fb";
const PACKAGE: &str = "mariadb-plugin-pk-guard";
const DROP_IN: &str = "/etc/mysql/mariadb.conf.d/pk_guard.cnf";
const EDIT: &str = "loose-pk_guard_exempt = mine.%";

pub fn prove(project: &Path) -> Result<()> {
    let (ours, earlier) =
        (packages_of(project, &MARIADB_10_11)?, packages_at(ONE_PACKAGE, &MARIADB_10_11)?);
    let root = CleanRoot::create(MARIADB_10_11.suite)?;
    root.copy_in(&ours, "srv/ours")?;
    root.copy_in(&earlier, "srv/earlier")?;
    root.install_server(&provision::package_version(&MARIADB_10_11.install().root)?, "")?;
    for debs in ["/srv/earlier/*.deb", OUR_DEB, "/srv/ours/*.deb"] {
        let totals =
            root.run(&format!("apt-get install --simulate {debs} | grep 'newly installed'"))?;
        announce(format!("{debs}: {}", totals.trim()));
    }
    root.apt_install_in_full("/srv/earlier/*.deb")?;
    root.run(&format!("echo '{EDIT}' >> {DROP_IN}"))?;

    prove_upgrade(&root)?;
    prove_no_restart(&root)?;
    prove_two_commands(&root)
}

fn prove_upgrade(root: &CleanRoot) -> Result<()> {
    announce("The upgrade to the plugin's package alone leaves the server running");
    {
        let server = RootServer::start(root)?;
        root.allow_services(true)?;
        assert_contains(&root.apt_install_in_full(OUR_DEB)?, "pk_guard: ready for 10.11.");
        assert_eq!(root.service_requests()?, "");
        server.sql("DO 1")?;
    }

    announce("It keeps the plugin, the compiler and the edited drop-in");
    root.run("apt-get autoremove -y; g++ --version; dpkg-source --version")?;
    assert_eq!(root.run("ls /etc/mysql/*/pk_guard*")?.trim(), DROP_IN);
    assert_contains(&root.run(&format!("cat {DROP_IN}"))?, EDIT);
    assert_works(root)
}

fn prove_no_restart(root: &CleanRoot) -> Result<()> {
    announce("No other change to our packages restarts the server");
    let server = RootServer::start(root)?;
    root.allow_services(true)?;
    root.apt_install_in_full(&format!("--reinstall {OUR_DEB} {BUILDER_DEB}"))?;
    root.run(&format!("apt-get remove -y {PACKAGE}; ! test -e {DROP_IN} || exit 1"))?;
    root.apt_install_in_full(OUR_DEB)?;
    assert_contains(&root.run(&format!("cat {DROP_IN}"))?, EDIT);
    root.run(&format!("apt-get purge -y {PACKAGE}"))?;
    assert_eq!(root.run("find /etc /usr -name '*pk[_-]guard*'")?, "");
    assert_eq!(root.service_requests()?, "");
    server.sql("DO 1").map(drop)
}

fn prove_two_commands(root: &CleanRoot) -> Result<()> {
    announce("Where the ready build does not fit, the first command ends by naming the second");
    root.run(&format!(
        "apt-get remove -y g++; cd /srv; dpkg-deb --raw-extract {OUR_DEB} other
         sed -i 's/+deb12u/+bed12u/g' other/usr/lib/mysql/plugin/pk_guard.so
         dpkg-deb -Znone --build other other.deb"
    ))?;
    let server = RootServer::start(root)?;
    assert_ends_unusable(&root.apt_install_in_full("/srv/other.deb")?, NAMES_BUILDER);

    announce("The second builds the plugin, and the running server loads it");
    let output = root.apt_install_in_full(BUILDER_DEB)?;
    assert_contains(&output, "Compiling for 10.11.");
    assert_contains(&last_lines(&output), "pk_guard: installed for 10.11.");
    assert_eq!(root.service_requests()?, "");
    server.sql("INSTALL SONAME 'pk_guard'")?;
    assert_contains(&root.run("pk-guard-check --running")?, "loaded, in mode WARN");
    server.assert_both_jobs()
}
