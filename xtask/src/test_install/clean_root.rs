//! A minimal Debian in a temporary directory.
//!
//! Commands run in it with their own mounts and process list, so that the server's maintainer
//! scripts can neither see nor stop a server outside.

use crate::process::{Run, announce};
use crate::{apt, host};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::Command;

const ENTER: &str = r#"root=$1 rust=$2; shift 2
mount -t proc proc "$root/proc" && mount --bind -o ro "$rust" "$root/opt/rust" && exec chroot "$root" "$@""#;

const REQUESTS: &str = "/var/log/service-requests";

pub struct CleanRoot {
    directory: tempfile::TempDir,
    /// Mounted at /opt/rust.
    toolchain: String,
}

impl CleanRoot {
    pub fn create(suite: &str) -> Result<Self> {
        host::install(&["debootstrap"])?;
        let root = Self {
            directory: tempfile::Builder::new().prefix("pk_guard-root-").tempdir()?,
            toolchain: Command::new("rustc").args(["--print", "sysroot"]).read()?.trim().to_owned(),
        };
        announce(format!(
            "Installing a clean Debian {suite} in {}, as root",
            root.path().display()
        ));
        let (mirror, _) = apt::repositories(suite)?.remove(0);
        let mut debootstrap = host::as_root("unshare")?;
        debootstrap
            .args(["--mount", "debootstrap", "--variant=minbase", suite])
            .arg(root.path())
            .arg(mirror)
            .read()?;
        host::as_root("mkdir")?.arg(root.path().join("opt/rust")).run()?;
        root.copy_in(Path::new("/etc/hosts"), "etc/hosts")?;
        // There is nothing here worth an fsync.
        root.run("echo force-unsafe-io > /etc/dpkg/dpkg.cfg.d/unsafe-io")?;
        root.allow_services(false)?;
        root.use_suite(suite)?;
        Ok(root)
    }

    /// Whether packages may start and restart their services. Either way, each request is noted.
    pub fn allow_services(&self, may: bool) -> Result<()> {
        let policy =
            format!("#!/bin/sh\necho \"$*\" >> {REQUESTS}\nexit {}\n", if may { 0 } else { 101 });
        let script = format!(
            r#": > {REQUESTS}; cd /usr/sbin; printf %s "$1" > policy-rc.d; chmod +x policy-rc.d"#
        );
        self.run_with(&script, &policy).map(drop)
    }

    /// Those for the server, since `allow_services`.
    pub fn service_requests(&self) -> Result<String> {
        self.run(&format!("sed -n /mariadb/p {REQUESTS}"))
    }

    pub fn path(&self) -> PathBuf {
        self.directory.path().join("root")
    }

    pub fn use_suite(&self, suite: &str) -> Result<()> {
        let repositories = apt::repositories(suite)?.into_iter();
        let sources: String =
            repositories.map(|(mirror, suite)| format!("deb {mirror} {suite} main\n")).collect();
        self.command(r#"printf %s "$1" > /etc/apt/sources.list && apt-get update -qq"#)
            .arg(sources)
            .read()
            .map(drop)
    }

    pub fn copy_in(&self, from: &Path, to: &str) -> Result<()> {
        host::as_root("cp")?.args(["-RLT"]).arg(from).arg(self.path().join(to)).run()
    }

    /// A shell script inside the root. Further arguments become its `$1` and so on.
    pub fn command(&self, script: &str) -> Command {
        let mut command = host::as_root("unshare").expect("id works");
        command.args(["--mount", "--pid", "--fork", "--kill-child", "sh", "-c", ENTER, "sh"]);
        command.arg(self.path()).arg(&self.toolchain);
        command.args(["env", "-i", "HOME=/root", "DEBIAN_FRONTEND=noninteractive"]);
        command.arg("PATH=/opt/rust/bin:/usr/sbin:/usr/bin:/sbin:/bin");
        command.args(std::env::var("http_proxy").map(|proxy| format!("http_proxy={proxy}")));
        command.args(["sh", "-ec", script, "sh"]);
        command
    }

    /// Returns all that the script printed.
    pub fn run(&self, script: &str) -> Result<String> {
        self.run_with(script, "")
    }

    pub fn run_with(&self, script: &str, argument: &str) -> Result<String> {
        self.command(&format!("exec 2>&1; {script}")).arg(argument).read()
    }

    pub fn apt_install(&self, packages: &str) -> Result<String> {
        self.run(&format!(
            "apt-get install -y --no-install-recommends --allow-downgrades {packages}"
        ))
    }

    /// As the README has it, with all that the packages recommend.
    pub fn apt_install_in_full(&self, packages: &str) -> Result<String> {
        self.run(&format!("apt-get install -y {packages}"))
    }

    /// `extra` packages are installed in the same run.
    pub fn install_server(&self, version: &str, extra: &str) -> Result<String> {
        let parts = ["server", "server-core", "client", "client-core", "common"];
        self.apt_install(&format!(
            "{} {extra}",
            parts.map(|part| format!("mariadb-{part}={version}")).join(" ")
        ))
    }

    /// The version of the server that a plain `apt-get install` picks.
    pub fn newest_server(&self) -> Result<String> {
        Ok(self
            .run("apt-cache policy mariadb-server | sed -n 's/ *Candidate: //p'")?
            .trim()
            .to_owned())
    }
}

impl Drop for CleanRoot {
    fn drop(&mut self) {
        let removal = host::as_root("rm")
            .and_then(|mut rm| rm.args(["-rf", "--one-file-system"]).arg(self.path()).run());
        if let Err(error) = removal {
            eprintln!("warning: {error:#}");
        }
    }
}
