//! The rpms, as `rpm` itself reads them.

use super::{assert_contains, file_in, packages_of};
use crate::host;
use crate::process::{Run, announce};
use crate::servers::MARIADB_10_11;
use anyhow::Result;
use builder::label::RELEASE;
use std::path::Path;
use std::process::Command;

pub fn prove(project: &Path) -> Result<()> {
    host::install(&["shellcheck"])?;
    let packages = packages_of(project, &MARIADB_10_11)?;
    let rpm = file_in(&packages, &format!("mariadb-plugin-pk-guard-{RELEASE}"), "rpm")?;
    let builder = file_in(&packages, "mariadb-plugin-pk-guard-builder", "rpm")?;
    let ask = |rpm: &Path, what: &str| {
        Command::new("rpm").args(["--query", what, "--package"]).arg(rpm).read()
    };
    let query = |what: &str| ask(&rpm, what);

    announce("The rpm is whole, belongs to root, and needs no particular server");
    assert_contains(&Command::new("rpmkeys").arg("--checksig").arg(&rpm).read()?, "digests OK");
    let files = query("--queryformat=[%{FILEMODES:perms} %{FILEUSERNAME} %{FILENAMES}\n]")?;
    for file in [
        "lrwxrwxrwx root /usr/bin/pk-guard-build",
        "-rwxr-xr-x root /usr/bin/pk-guard-check",
        "-rwxr-xr-x root /usr/bin/pk-guard-fix",
        "-rw-r--r-- root /usr/lib/pk_guard/libpk_guard-mariadb.a",
        "-rw-r--r-- root /usr/lib/pk_guard/shim/mariadb/loader.cc",
    ] {
        assert_contains(&files, file);
    }
    assert_eq!(query("--configfiles")?, "/etc/my.cnf.d/pk_guard.cnf\n/etc/pk_guard/updates.conf\n");
    let requirements = query("--requires")?;
    assert!(
        requirements.lines().all(|it| it == "/bin/sh" || it.starts_with("rpmlib(")),
        "{requirements}"
    );

    announce("Only the builder brings the compiler, and an upgrade from one package takes both");
    assert_eq!(query("--recommends")?, "");
    let requirements = ask(&builder, "--requires")?;
    assert_contains(&requirements, "gcc-c++");
    assert_contains(&requirements, &format!("mariadb-plugin-pk-guard >= {RELEASE}"));
    for rpm in [&rpm, &builder] {
        assert_eq!(ask(rpm, "--obsoletes")?, "mariadb-plugin-pk-guard < 0.4\n");
    }

    announce("The scripts are sound shell, and the program runs");
    let work = tempfile::tempdir()?;
    assert_contains(&query("--triggers")?, "(using /bin/sh) -- MariaDB-server, mariadb-server");
    for (rpm, tag) in [(&rpm, "TRIGGERSCRIPTS"), (&rpm, "POSTUN"), (&builder, "POSTTRANS")] {
        let script = work.path().join(tag);
        std::fs::write(&script, ask(rpm, &format!("--queryformat=%{{{tag}}}"))?)?;
        Command::new("shellcheck").arg("--shell=sh").arg(script).run()?;
    }
    let unpack = r#"rpm2archive - < "$1" | tar -xzf - && usr/bin/pk-guard-build --version"#;
    let version =
        Command::new("sh").args(["-c", unpack, "sh"]).arg(&rpm).current_dir(&work).read()?;
    assert_contains(&version, RELEASE);
    Ok(())
}
