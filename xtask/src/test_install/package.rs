//! A package's life on one machine: install, stage, upgrade both ways, insist, remove.

use super::clean_root::CleanRoot;
use super::root_server::RootServer;
use super::{assert_contains, clone_project, xtask};
use crate::process::{Run, announce};
use crate::provision;
use crate::servers::{MARIADB_10_11, MARIADB_11_8, Server};
use anyhow::Result;
use std::path::Path;

const OWN_OPTIONS: &str = "/etc/mysql/mariadb.conf.d/zz-local.cnf";

/// A server version, and the packages of the plugin for it, which lie in the root.
struct Release {
    apt_version: String,
    version: String,
    deb: String,
    tarball: String,
}

pub fn prove(from_clone: bool) -> Result<()> {
    provision::ensure(&MARIADB_10_11)?;
    let root = CleanRoot::create(MARIADB_10_11.suite)?;
    let (present, next) = {
        let clone = tempfile::tempdir()?;
        let project = if from_clone { clone.path().to_owned() } else { testkit::project_dir() };
        if from_clone {
            clone_project(&project)?;
        }
        (build_into(&root, &project, &MARIADB_10_11)?, build_into(&root, &project, &MARIADB_11_8)?)
    };

    announce("apt installs the server and the package, and both jobs work");
    root.install_server(&present.apt_version, &present.deb)?;
    assert_works(&root, &present)?;

    announce("An upgrade from the release that enforced by default says what to do");
    let configure = |from| {
        root.run(&format!("/var/lib/dpkg/info/mariadb-plugin-pk-guard.postinst configure {from}"))
    };
    assert_contains(&configure("0.1.0+mariadb10.11.18")?, "loose-pk_guard_mode = ENFORCE");
    assert_eq!(configure("0.2.0+mariadb10.11.18")?, "");

    announce("Staging the next server's package leaves the present server covered");
    root.run(&format!("! pk-guard-check {}", next.version))?;
    root.apt_install(&next.deb)?;
    root.run(&format!("pk-guard-check {}", next.version))?;
    assert_works(&root, &present)?;

    let update = root.newest_server()?;
    if update == present.apt_version {
        announce(format!("apt has no update of {update} to try without a build"));
    } else {
        announce(format!(
            "The update to {update}, which has no build, goes through and the log says what to do"
        ));
        assert_contains(&root.apt_install("mariadb-server")?, "WARNING: pk_guard will not load");
        assert_uncovered(&root, &next)?;
    }

    announce("The upgrade to the staged server keeps the plugin");
    root.use_suite(MARIADB_11_8.suite)?;
    assert!(!root.install_server(&next.apt_version, "")?.contains("WARNING: pk_guard"));
    {
        let _server = RootServer::start(&root)?;
        root.run("mariadb-upgrade")?;
    }
    assert_works(&root, &next)?;

    prove_removal(&root)?;

    announce("With only an earlier server's package, the server starts, unless told to insist");
    root.apt_install(&present.deb)?;
    assert_uncovered(&root, &present)?;
    root.run(&format!("echo pk_guard = FORCE_PLUS_PERMANENT >> {OWN_OPTIONS}"))?;
    let refusal = RootServer::start(&root).err().expect("the server refuses to start unguarded");
    assert_contains(&refusal.to_string(), "pk_guard: not loaded");

    announce("The tarball installs beside it");
    root.run(&format!(
        "cd /tmp; tar -xf {}; pk_guard-*/install.sh /usr/lib/mysql/plugin",
        next.tarball
    ))?;
    root.run(&format!("pk-guard-check {}", present.version))?;
    assert_works(&root, &next)
}

fn build_into(root: &CleanRoot, project: &Path, server: &Server) -> Result<Release> {
    xtask(project).args(["package", "--server", server.name]).run()?;
    let (target, name) = (project.join("target"), server.name);
    root.copy_in(&target.join("packages").join(name), &format!("srv/{name}"))?;
    Ok(Release {
        apt_version: provision::package_version(&target.join("servers").join(name))?,
        version: testkit::label::built_for(&target.join("plugins").join(name).join("pk_guard.so")),
        deb: format!("/srv/{name}/mariadb-plugin-pk-guard_*.deb"),
        tarball: format!("/srv/{name}/pk_guard-*.tar.gz"),
    })
}

fn assert_works(root: &CleanRoot, release: &Release) -> Result<()> {
    assert_contains(
        &root.run("pk-guard-check /usr/sbin/mariadbd")?,
        &format!("covered: {}", release.version),
    );
    let server = RootServer::start(root)?;
    server.assert_no_errors()?;
    server.assert_both_jobs()
}

/// `opened` is the build that the server opens.
fn assert_uncovered(root: &CleanRoot, opened: &Release) -> Result<()> {
    let server = RootServer::start(root)?;
    let running = server.sql("SELECT SUBSTRING_INDEX(VERSION(), ' ', 1)")?;
    assert_contains(
        &root.run("pk-guard-check || [ $? = 1 ]")?,
        &format!("NOT covered: {running}."),
    );
    let advice = format!(
        "built for {}, but this server is {running}. Install the pk_guard package",
        opened.version
    );
    assert_contains(&server.log()?, &advice);
    server.assert_stock()
}

fn prove_removal(root: &CleanRoot) -> Result<()> {
    announce(
        "After removal the server starts cleanly, with our options and mysql.plugin rows left behind",
    );
    root.run(&format!("printf '[mariadbd]\\nloose-pk_guard_mode = ENFORCE\\n' > {OWN_OPTIONS}"))?;
    RootServer::start(root)?.sql("UNINSTALL SONAME 'pk_guard'; INSTALL SONAME 'pk_guard'")?;
    RootServer::start(root)?.assert_both_jobs()?;
    root.run("apt-get remove -y mariadb-plugin-pk-guard")?;
    assert_eq!(root.run("find /usr -name '*pk[_-]guard*'")?, "");
    {
        let server = RootServer::start(root)?;
        server.assert_stock()?;
        assert_ne!(server.sql("SELECT COUNT(*) FROM mysql.plugin WHERE dl = 'pk_guard.so'")?, "0");
        server.sql("SET sql_log_bin = OFF; DELETE FROM mysql.plugin WHERE dl = 'pk_guard.so'")?;
    }
    RootServer::start(root)?.assert_no_errors()
}
