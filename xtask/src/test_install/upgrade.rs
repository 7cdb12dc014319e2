//! Upgrades of pk_guard itself: from the package of the first release, and to that of a later one.

use super::clean_root::CleanRoot;
use super::package::{OUR_DEB, assert_works};
use super::{assert_contains, packages_at, packages_of};
use crate::process::announce;
use crate::provision;
use crate::servers::MARIADB_10_11;
use anyhow::Result;
use builder::label::RELEASE;
use std::path::Path;

const FIRST_RELEASE: &str = "6d5f82c";
const PLUGINS: &str = "/usr/lib/mysql/plugin";
/// The present build under another server's name, as if it had been staged for an update.
const STAGE_ANOTHER: &str = r#"cd /usr/lib/mysql/plugin; other=$(ls pk_guard | sed 's/+deb12u/+bed12u/')
    mkdir "pk_guard/$other"; sed 's/+deb12u/+bed12u/g' pk_guard.so > "pk_guard/$other/pk_guard.so"
    pk-guard-check "$other" > /dev/null; echo "$other""#;

pub fn prove(project: &Path) -> Result<()> {
    let ours = packages_of(project, &MARIADB_10_11)?;
    let root = CleanRoot::create(MARIADB_10_11.suite)?;
    root.copy_in(&ours, "srv/ours")?;
    root.copy_in(&packages_at(FIRST_RELEASE, &MARIADB_10_11)?, "srv/first")?;
    let server = provision::package_version(&MARIADB_10_11.install().root)?;
    root.install_server(&server, "/srv/first/mariadb-plugin-pk-guard_*.deb")?;

    announce(
        "The upgrade from the first release says what to do, and removes that release's builds",
    );
    let output = upgrade_past_a_staged_build(&root, OUR_DEB, RELEASE)?;
    assert_contains(&output, "loose-pk_guard_mode = ENFORCE");

    announce("The next release's own program prepares its build before dpkg begins");
    let next = format!("9{}", &RELEASE[1..]);
    root.run(&format!(
        "cd /srv; dpkg-deb --raw-extract {OUR_DEB} next; sed -i 's/{}/{next}/g' next/DEBIAN/control \
         next{PLUGINS}/pk_guard.so next/usr/lib/pk_guard/pk-guard-build; dpkg-deb -Znone --build next next.deb",
        RELEASE.replace('.', r"\.")
    ))?;
    let output = upgrade_past_a_staged_build(&root, "/srv/next.deb", &next)?;
    assert_contains(&output, "pk_guard: ready for 10.11.");
    Ok(())
}

/// Returns apt's output.
fn upgrade_past_a_staged_build(root: &CleanRoot, deb: &str, release: &str) -> Result<String> {
    let other = root.run(STAGE_ANOTHER)?;
    let output = root.apt_install(deb)?;
    assert_contains(&output, &format!("removed the build of another release for {}", other.trim()));
    assert_contains(
        &root.run_with(r#"pk-guard-check "$1" || [ $? = 1 ]"#, other.trim())?,
        "NOT covered",
    );
    let without_label = format!(
        "grep -aL 'pk_guard release {release}' {PLUGINS}/pk_guard.so {PLUGINS}/pk_guard/*/*.so"
    );
    assert_eq!(root.run(&without_label)?, "");
    assert_works(root)?;
    Ok(output)
}
