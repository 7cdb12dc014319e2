//! A package's life on one machine: install, update the server with and without a build, remove.

use super::clean_root::CleanRoot;
use super::root_server::RootServer;
use super::{assert_contains, packages_of};
use crate::process::announce;
use crate::provision;
use crate::servers::{MARIADB_10_11, MARIADB_11_8};
use anyhow::Result;
use std::path::Path;

pub const OUR_DEB: &str = "/srv/ours/mariadb-plugin-pk-guard_*.deb";
pub const BUILDER_DEB: &str = "/srv/ours/mariadb-plugin-pk-guard-builder_*.deb";
pub const NAMES_BUILDER: &str = "install the package mariadb-plugin-pk-guard-builder";
const OWN_OPTIONS: &str = "/etc/mysql/mariadb.conf.d/zz-local.cnf";
const SETTINGS: &str = "/etc/pk_guard/updates.conf";
const ENTRY: &str = "usr/lib/mysql/plugin/pk_guard.so";
const RUNNING_VERSION: &str = "SELECT SUBSTRING_INDEX(VERSION(), ' ', 1)";
/// The installed server under a later version, for which no repository has a source.
const MAKE_UPDATE: &str = r#"cd /srv; apt-get download -qq mariadb-server-core="$1"
    dpkg-deb --raw-extract mariadb-server-core_*.deb update; rm update/DEBIAN/md5sums
    sed -i 's/^Version: .*/&+unpublished/' update/DEBIAN/control
    sed -i 's/+deb12u/+bed12u/g' update/usr/sbin/mariadbd
    dpkg-deb -Znone --build update update.deb"#;

pub fn prove(project: &Path) -> Result<()> {
    let packages = packages_of(project, &MARIADB_10_11)?;
    provision::ensure(&MARIADB_11_8)?;
    let root = CleanRoot::create(MARIADB_10_11.suite)?;
    root.copy_in(&packages, "srv/ours")?;
    let present = provision::package_version(&MARIADB_10_11.install().root)?;

    root.install_server(&present, "")?;
    prove_first_command(&root)?;
    announce("Both jobs work with no compiler");
    assert_works(&root)?;
    let by_hand = root.run("! pk-guard-build")?;
    assert_contains(&by_hand, "a build needs a C++ compiler");
    assert_contains(&by_hand, NAMES_BUILDER);
    assert_contains(&root.run("pk-guard-fix --version")?, builder::label::RELEASE);

    announce("An upgrade from the release that enforced by default says what to do");
    let configure = |from| {
        root.run(&format!("/var/lib/dpkg/info/mariadb-plugin-pk-guard.postinst configure {from}"))
    };
    assert_contains(&configure("0.1.0+mariadb10.11.18")?, "loose-pk_guard_mode = ENFORCE");
    assert_eq!(configure("0.2.0+mariadb10.11.18")?, "");

    root.run_with(MAKE_UPDATE, &present)?;
    prove_update_without_build(&root)?;
    announce("The builder tries at once, and its failure is the last that apt prints");
    let output = root.apt_install(BUILDER_DEB)?;
    assert_contains(&output, "+unpublished cannot be had");
    assert_ends_unusable(&output, "Mend the cause above");
    announce("The roll-back is covered");
    root.install_server(&present, "")?;
    assert_works(&root)?;

    prove_holding(&root)?;
    prove_rebuild(&root)?;
    prove_removal(&root)
}

fn prove_first_command(root: &CleanRoot) -> Result<()> {
    announce("The README's first command installs one package, and leaves the server running");
    let server = RootServer::start(root)?;
    root.allow_services(true)?;
    let output = root.apt_install_in_full(OUR_DEB)?;
    assert_contains(&output, "0 upgraded, 1 newly installed");
    assert_contains(&last_lines(&output), "INSTALL SONAME 'pk_guard'");
    assert_eq!(root.service_requests()?, "");
    server.assert_stock()?;
    assert_contains(&root.run("pk-guard-check --running || [ $? = 1 ]")?, "`shop`.`keyless`");

    // The same look does see the restart that a packaged file in /etc/mysql would bring.
    root.allow_services(false)?;
    root.run("dpkg-trigger --no-await /etc/mysql; dpkg --triggers-only --pending")?;
    assert_contains(&root.service_requests()?, "restart");
    Ok(())
}

/// Other packages' triggers may follow ours, with a line each.
pub fn last_lines(output: &str) -> String {
    let lines: Vec<_> =
        output.lines().filter(|it| !it.starts_with("Processing triggers")).collect();
    lines[lines.len().saturating_sub(4)..].join("\n")
}

#[track_caller]
pub fn assert_ends_unusable(output: &str, remedy: &str) {
    for words in ["pk_guard is NOT USABLE", remedy, "pk-guard-fix --add=index"] {
        assert!(last_lines(output).contains(words), "{words:?} is not at the end of:\n{output}");
    }
}

fn prove_holding(root: &CleanRoot) -> Result<()> {
    announce(
        "An update that cannot be built for is held back for aligned tables or generated keys, or by the setting",
    );
    let assert_held = |reason| {
        let before = root.run("dpkg --list")?;
        let output = root.run("! apt-get install -y /srv/update.deb")?;
        assert_contains(&output, "+unpublished cannot be had");
        assert_contains(&output, reason);
        assert_eq!(root.run("dpkg --list")?, before);
        anyhow::Ok(())
    };
    let align = |channels, tables| {
        RootServer::start(root)?
            .sql(&format!("SET GLOBAL pk_guard_aligned_channels = '{channels}', GLOBAL pk_guard_aligned_tables = '{tables}'"))
    };
    align("s1,s2", "shop.%")?;
    assert_held("this replica has aligned tables")?;
    align("", "")?;
    RootServer::start(root)?.sql(
        "SET GLOBAL pk_guard_mode = GENERATE; CREATE DATABASE keyed; CREATE TABLE keyed.t (a INT)",
    )?;
    assert_held("this server has generated keys")?;
    RootServer::start(root)?.sql("DROP DATABASE keyed")?;
    root.run(&format!("echo 'HOLD = \"Yes\"' > {SETTINGS}"))?;
    assert_held("updates.conf says so")?;

    announce("So is one whose build cannot even begin");
    root.run(&format!("printf '[mariadbd]\\nplugin_dir = /missing\\n' > {OWN_OPTIONS}"))?;
    let output = root.run(&format!("! apt-get install -y /srv/update.deb && rm {OWN_OPTIONS}"))?;
    assert_contains(&output, "/missing is not a directory");
    assert_contains(&output, "updates.conf says so");
    root.run(&format!(": > {SETTINGS}")).map(drop)
}

fn prove_update_without_build(root: &CleanRoot) -> Result<()> {
    announce(
        "An update with no build goes on, and apt's last lines and the server's log say what to do",
    );
    let output = root.apt_install("/srv/update.deb")?;
    assert_before_unpacking(&output, "WARNING: pk_guard will not load in mariadb-server-core");
    assert_ends_unusable(&output, NAMES_BUILDER);
    assert_eq!(root.run("dpkg --audit")?, "");
    {
        let server = RootServer::start(root)?;
        let running = server.sql(RUNNING_VERSION)?;
        let opened = builder::label::Label::read(&root.path().join(ENTRY))?.server;
        let verdict = root.run("pk-guard-check || [ $? = 1 ]")?;
        assert_contains(&verdict, &format!("NOT covered: {running}."));
        assert_contains(
            &server.log()?,
            &format!("built for {opened}, but this server is {running}. Run pk-guard-build"),
        );
        server.assert_stock()?;
    }
    root.run(&format!("printf '[mariadbd]\\npk_guard = FORCE_PLUS_PERMANENT\\n' > {OWN_OPTIONS}"))?;
    let refusal = RootServer::start(root).err().expect("the server refuses to start unguarded");
    assert_contains(&refusal.to_string(), "pk_guard: not loaded");
    root.run(&format!("rm {OWN_OPTIONS}")).map(drop)
}

fn prove_rebuild(root: &CleanRoot) -> Result<()> {
    let next = provision::package_version(&MARIADB_11_8.install().root)?;
    root.use_suite(MARIADB_11_8.suite)?;
    announce("A build that passes its time limit is ended, and leaves nothing behind");
    root.run(&format!("printf 'hold = yes\\ntime_limit = 2\\n' > {SETTINGS}"))?;
    let held = root.install_server(&next, "").expect_err("the update is held back");
    assert_contains(&held.to_string(), "the build took more than 2s");
    assert_eq!(root.run("find /var/cache -name 'pk-guard-build*'")?, "");

    announce(
        "The upgrade to the next release builds the plugin first, and both jobs work after it",
    );
    root.run(&format!(": > {SETTINGS}"))?;
    let sources =
        || root.run("cat /etc/apt/sources.list; ls /etc/apt/sources.list.d /var/lib/apt/lists");
    let before = sources()?;
    let output = root.install_server(&next, "")?;
    assert_before_unpacking(&output, "pk_guard: ready for 11.8.");
    assert!(!output.contains("WARNING: pk_guard"), "{output}");
    assert_eq!(sources()?, before);
    {
        let _server = RootServer::start(root)?;
        root.run("mariadb-upgrade")?;
    }
    assert_works(root)
}

#[track_caller]
fn assert_before_unpacking(output: &str, expected: &str) {
    assert_contains(output.split_once("Preparing to unpack").expect("dpkg ran").0, expected);
}

pub fn assert_works(root: &CleanRoot) -> Result<()> {
    let server = RootServer::start(root)?;
    let covered = format!("covered: {},", server.sql(RUNNING_VERSION)?);
    assert_contains(&root.run("pk-guard-check /usr/sbin/mariadbd")?, &covered);
    server.assert_no_errors()?;
    server.assert_both_jobs()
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
