//! Where each format puts the contents.

use super::contents::{Contents, copy};
use crate::fix_command;
use crate::process::Run;
use anyhow::Result;
use builder::kit::{self, Kit};
use builder::label::RELEASE;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn tarball(contents: &Contents, output: &Path) -> Result<()> {
    let name = format!("pk_guard-{RELEASE}-{}-{}", contents.server_version, std::env::consts::ARCH);
    let tree = contents.work.path().join(&name);
    copy(&contents.kit.directory, &tree)?;
    place_library(contents, &tree)?;
    copy(&contents.fix_command, &tree.join(fix_command::NAME))?;
    for file in ["install.sh", "pk-guard-check"] {
        contents.place(file, &tree.join(file))?;
    }
    contents.place_loading_aids(&tree)?;
    contents.place_manual(&tree, "LICENSE")?;
    make_readable(&tree)?;
    Command::new("tar")
        .args(["--create", "--gzip", "--owner=0", "--group=0", "--sort=name", "--file"])
        .arg(output.join(format!("{name}.tar.gz")))
        .arg(name)
        .current_dir(&contents.work)
        .run()
}

/// The plugin's package has all our files, since it must hold an update back, or take a bundle, also
/// where there is no compiler. The builder's brings the compiler.
pub fn debs(contents: &Contents, output: &Path) -> Result<()> {
    let tree = system_tree(contents, "deb", "copyright")?;
    place_library(contents, &tree.join("usr/lib/mysql/plugin"))?;
    contents.place("debian/apt.conf", &tree.join("etc/apt/apt.conf.d/50pk-guard"))?;
    for file in ["control", "conffiles", "triggers", "preinst", "postinst", "postrm"] {
        contents.place(&format!("debian/{file}"), &tree.join("DEBIAN").join(file))?;
    }
    let architecture = Command::new("dpkg").arg("--print-architecture").read()?;
    let control = tree.join("DEBIAN/control");
    fs::write(
        &control,
        fs::read_to_string(&control)?.replace("@ARCHITECTURE@", architecture.trim()),
    )?;
    pack_deb(&tree, output)?;

    let tree = contents.work.path().join("builder-deb");
    for file in ["control", "postinst"] {
        contents.place(&format!("debian/builder/{file}"), &tree.join("DEBIAN").join(file))?;
    }
    pack_deb(&tree, output)
}

fn pack_deb(tree: &Path, output: &Path) -> Result<()> {
    make_readable(tree)?;
    let mut pack = Command::new("dpkg-deb");
    pack.args(["--root-owner-group", "-Zxz", "-z1", "--build"])
        .args([tree, output])
        .read()
        .map(drop)
}

/// They have no ready build, since no rpm holds Debian's server.
pub fn rpms(contents: &Contents, output: &Path) -> Result<()> {
    let tree = system_tree(contents, "rpm", "LICENSE")?;
    contents.place("pk_guard.cnf", &tree.join("etc/my.cnf.d/pk_guard.cnf"))?;
    make_readable(&tree)?;
    let spec = contents.work.path().join("rpmbuild/pk-guard.spec");
    contents.place("rpm/pk-guard.spec", &spec)?;
    let directories =
        [("_topdir", &*spec.with_file_name("")), ("_sourcedir", &tree), ("_rpmdir", output)];
    Command::new("rpmbuild")
        .args(["-bb", "--define=_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm"])
        .arg("--define=_buildhost pk_guard")
        .args(directories.map(|(name, path)| format!("--define={name} {}", path.display())))
        .arg(&spec)
        .read()
        .map(drop)
}

/// What the deb and the rpm have in common.
fn system_tree(contents: &Contents, name: &str, licence_name: &str) -> Result<PathBuf> {
    let tree = contents.work.path().join(name);
    copy(&contents.kit.directory, &Kit::packaged(&tree, contents.vendor).directory)?;
    contents.place("pk-guard-check", &tree.join("usr/bin/pk-guard-check"))?;
    copy(&contents.fix_command, &tree.join("usr/bin").join(fix_command::NAME))?;
    let program = Kit::packaged(Path::new("../.."), contents.vendor).program();
    std::os::unix::fs::symlink(program, tree.join("usr/bin").join(kit::PROGRAM))?;
    contents.place_loading_aids(&tree.join(kit::PACKAGED_LOADING_AIDS))?;
    contents.place("updates.conf", &tree.join("etc/pk_guard/updates.conf"))?;
    contents
        .place_manual(&tree.join("usr/share/doc").join(contents.vendor.package()), licence_name)?;
    Ok(tree)
}

fn place_library(contents: &Contents, directory: &Path) -> Result<()> {
    let mut install = Command::new("install");
    install
        .args(["-D", "--mode=644"])
        .args([&contents.library, &directory.join("pk_guard.so")])
        .run()
}

/// Whatever the umask, the server's user must be able to read it all.
fn make_readable(tree: &Path) -> Result<()> {
    Command::new("chmod").args(["-R", "u+w,go-w,a+rX"]).arg(tree).run()
}
