//! The server's very binary, on a scratch directory and a socket.

use crate::process::Run;
use crate::server::Server;
use crate::vendor::Vendor;
use anyhow::{Result, bail, ensure};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const OPTIONS: &[&str] = &[
    "--skip-networking",
    "--innodb-buffer-pool-size=32M",
    "--innodb-use-native-aio=0",
    "--innodb-flush-log-at-trx-commit=0",
    "--relay-log=relay",
];
/// With no grant tables, MariaDB starts on an empty directory.
const MARIADB_OPTIONS: &[&str] =
    &["--skip-grant-tables", "--skip-ssl", "--innodb-log-file-size=16M"];
const MYSQL_OPTIONS: &[&str] = &[
    "--loose-mysqlx=OFF",
    "--secure-file-priv=NULL",
    "--gtid-mode=OFF",
    "--loose-auto-generate-certs=OFF",
    "--loose-innodb-redo-log-capacity=16M",
];

pub struct ScratchServer<'a> {
    server: &'a Server,
    vendor: Vendor,
    directory: tempfile::TempDir,
    process: Option<Child>,
}

impl<'a> ScratchServer<'a> {
    pub fn create(
        server: &'a Server,
        vendor: Vendor,
        library: &Path,
        parent: &Path,
    ) -> Result<Self> {
        let scratch =
            Self { server, vendor, directory: tempfile::tempdir_in(parent)?, process: None };
        fs::create_dir(scratch.path("data"))?;
        fs::create_dir(scratch.path("plugins"))?;
        fs::copy(library, scratch.path("plugins/pk_guard.so"))?;
        if vendor == Vendor::MySql {
            scratch.command().arg("--initialize-insecure").read()?;
        }
        Ok(scratch)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn command(&self) -> Command {
        let mut command = self.server.command();
        command
            .arg("--no-defaults")
            .args(OPTIONS)
            .args(self.vendor.either(MARIADB_OPTIONS, MYSQL_OPTIONS));
        let base = self.server.binary.ancestors().nth(2).unwrap_or(Path::new("/"));
        command.arg(format!("--basedir={}", base.display()));
        for (option, name) in [
            ("datadir", "data"),
            ("plugin-dir", "plugins"),
            ("tmpdir", ""),
            ("socket", "s"),
            ("pid-file", "pid"),
        ] {
            command.arg(format!("--{option}={}", self.path(name).display()));
        }
        // Only `cargo xtask` can be root here.
        command.args(rustix::process::geteuid().is_root().then_some("--user=root"));
        command
    }

    pub fn start(&mut self, options: &[&str]) -> Result<mysql::Conn> {
        let mut command = self.command();
        command
            .arg("--plugin-load=pk_guard.so")
            .args(options)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        let address = mysql::OptsBuilder::new().socket(self.path("s").to_str()).user(Some("root"));
        let process = command.stderr(File::create(self.path("log"))?).spawn()?;
        let process = self.process.insert(process);
        poll("the server did not start", || match process.try_wait()? {
            Some(status) => bail!("the server ended ({status})"),
            None => Ok(mysql::Conn::new(address.clone().read_timeout(Some(PATIENCE))).ok()),
        })
    }

    pub fn shut_down(&mut self, mut session: mysql::Conn) -> Result<()> {
        mysql::prelude::Queryable::query_drop(&mut session, "SHUTDOWN")?;
        drop(session);
        let Some(process) = &mut self.process else { return Ok(()) };
        let status = poll("the server did not shut down", || Ok(process.try_wait()?))?;
        ensure!(status.success(), "the server crashed as it shut down ({status})");
        Ok(())
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path("log")).unwrap_or_default()).into()
    }
}

impl Drop for ScratchServer<'_> {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            _ = process.kill().and_then(|()| process.wait());
        }
    }
}

const PATIENCE: Duration = Duration::from_secs(120);

pub fn poll<T>(otherwise: &str, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(outcome) = attempt()? {
            return Ok(outcome);
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    bail!("{otherwise} within {PATIENCE:?}")
}
