//! The server that apt installed in a clean root, run with that root's own option files.

use super::assert_contains;
use super::clean_root::CleanRoot;
use crate::process::Run;
use anyhow::{Result, bail};
use std::process::{Child, Stdio};
use testkit::{Plugin, Server};

const START: &str = "install -d -o mysql /run/mysqld
    exec mariadbd --user=mysql --skip-networking --server-id=999 --relay-log=relay 2> /tmp/error.log";

pub struct RootServer<'a> {
    root: &'a CleanRoot,
    process: Child,
}

impl<'a> RootServer<'a> {
    /// The error holds the server's log.
    pub fn start(root: &'a CleanRoot) -> Result<Self> {
        let process = root.command(START).stdin(Stdio::null()).spawn()?;
        let mut server = Self { root, process };
        let mut ended = false;
        testkit::wait_until("the server starts", || {
            ended = !matches!(server.process.try_wait(), Ok(None));
            ended || server.sql("DO 1").is_ok()
        });
        if ended {
            bail!("the server did not start:\n{}", server.log()?);
        }
        Ok(server)
    }

    pub fn sql(&self, sql: &str) -> Result<String> {
        let client =
            r#"mariadb --socket=/run/mysqld/mysqld.sock --batch --skip-column-names -e "$1""#;
        Ok(self.root.command(client).arg(sql).read()?.trim().to_owned())
    }

    pub fn log(&self) -> Result<String> {
        self.root.run("cat /tmp/error.log")
    }

    pub fn assert_no_errors(&self) -> Result<()> {
        let log = self.log()?;
        assert!(!log.contains("[ERROR]"), "{log}");
        Ok(())
    }

    fn create_keyless_table(&self) -> Result<String> {
        self.sql("CREATE OR REPLACE DATABASE shop; CREATE TABLE shop.keyless (a INT)")
    }

    pub fn assert_stock(&self) -> Result<()> {
        assert_eq!(self.sql("SHOW VARIABLES LIKE 'pk_guard%'")?, "");
        self.create_keyless_table().map(drop)
    }

    /// It refuses a keyless table, and as a replica it finds keyless rows through the index.
    pub fn assert_both_jobs(&self) -> Result<()> {
        self.sql("DROP DATABASE IF EXISTS shop; SET GLOBAL pk_guard_mode = ENFORCE")?;
        let refusal = self.create_keyless_table().expect_err("the guard refuses");
        assert_contains(&refusal.to_string(), "ERROR 1173");

        let install = testkit::Install::named(testkit::DEFAULT_SERVER);
        let source = Server::builder().install(install).plugin(Plugin::Absent).binlog().start();
        let mut session = source.connect();
        session.run(
            "CREATE OR REPLACE DATABASE copied; CREATE TABLE copied.t SELECT seq AS a FROM seq_1_to_1000;
             DELETE FROM copied.t WHERE a > 500",
        );
        let end = session.rows("SHOW MASTER STATUS").remove(0);
        let counter = "SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'Pk_guard_lookups'";
        let before: u64 = self.sql(counter)?.parse()?;
        self.sql(&format!(
            "CHANGE MASTER TO MASTER_HOST='127.0.0.1', MASTER_PORT={}, MASTER_USER='root', MASTER_USE_GTID=no,
               MASTER_SSL=0, MASTER_SSL_VERIFY_SERVER_CERT=0;
             START SLAVE; DO MASTER_POS_WAIT('{}', {}, 60); STOP SLAVE; RESET SLAVE ALL",
            source.port(),
            end[0],
            end[1]
        ))?;
        assert_eq!(self.sql("SELECT COUNT(*), MAX(a) FROM copied.t")?, "500\t500");
        assert!(self.sql(counter)?.parse::<u64>()? > before, "the accelerator served no row");
        Ok(())
    }
}

impl Drop for RootServer<'_> {
    fn drop(&mut self) {
        if matches!(self.process.try_wait(), Ok(None)) && self.sql("SHUTDOWN").is_err() {
            let _ = self.process.kill();
        }
        let _ = self.process.wait();
    }
}
