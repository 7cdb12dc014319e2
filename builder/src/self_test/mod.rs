//! A build counts only once it has done both jobs in the server that it is for.

mod scratch_server;

use crate::label::Label;
use crate::process::announce;
use crate::server::Server;
use crate::vendor::Vendor;
use anyhow::{Context, Result, anyhow, bail, ensure};
use mysql::prelude::Queryable;
use mysql::{Conn, Row};
use scratch_server::{ScratchServer, poll};
use std::fs;
use std::path::Path;

const KEY_REQUIRED: u16 = 1173;
const HISTORY: &str = "CREATE DATABASE shop; USE shop;
    CREATE TABLE keyless (a INT, b VARCHAR(20), c TEXT) ENGINE=InnoDB;
    INSERT INTO keyless WITH RECURSIVE n AS (SELECT 1 i UNION ALL SELECT i + 1 FROM n WHERE i < 900)
      SELECT i % 700, NULLIF(i % 7, 0), REPEAT('x', i % 700) FROM n;
    UPDATE keyless SET b = 'changed' WHERE a % 3 = 0 ORDER BY a DESC;
    DELETE FROM keyless WHERE a % 2 = 0 ORDER BY a DESC;
    CREATE TABLE done (a INT PRIMARY KEY)";
/// The one system table that MariaDB's applier asks for.
const GTID_TABLE: &str = "CREATE TABLE mysql.gtid_slave_pos (domain_id INT UNSIGNED,
    sub_id BIGINT UNSIGNED, server_id INT UNSIGNED NOT NULL, seq_no BIGINT UNSIGNED NOT NULL,
    PRIMARY KEY (domain_id, sub_id))";
const ROWS: &str = "SELECT CONCAT_WS(',', a, b, c) FROM shop.keyless ORDER BY 1";

pub fn run(server: &Server, library: &Path, work: &Path) -> Result<()> {
    let version = Label::read(library)?.server;
    announce(format!("Testing the build in a scratch server {version}"));
    let vendor = Vendor::of_version(&version);
    let mut scratch = ScratchServer::create(server, vendor, library, work)
        .context("the self-test could not set up a scratch server")?;
    check(&mut scratch, vendor).map_err(|error| {
        let log = scratch.log();
        let ours: Vec<_> = log.lines().filter(|line| line.contains("pk_guard: not loaded")).collect();
        let last: Vec<_> = log.lines().skip(log.lines().count().saturating_sub(25)).collect();
        anyhow!(
            "the self-test failed: {error:#}. Check that the source and the headers are those that this \
             very server was built from. Its log says:\n{}",
            if ours.is_empty() { last } else { ours }.join("\n")
        )
    })
}

fn check(scratch: &mut ScratchServer, vendor: Vendor) -> Result<()> {
    let mut source =
        scratch.start(&["--server-id=1", "--log-bin=history", "--binlog-format=ROW"])?;
    // The plugin compares its layouts of the server's structures with the real ones as it loads.
    ensure!(counter(&mut source, "panics").is_ok(), "the server did not load the plugin");
    eprintln!("    the layouts fit");
    source.query_drop("SET GLOBAL pk_guard_mode = OFF")?;
    HISTORY.split(';').try_for_each(|statement| source.query_drop(statement))?;
    let rows: Vec<String> = source.query(ROWS)?;

    source.query_drop("SET sql_log_bin = OFF")?;
    check_guard(&mut source)?;
    eprintln!("    the guard refuses a keyless table");
    source.query_drop("DROP DATABASE shop")?;
    if vendor == Vendor::MariaDb {
        source.query_drop("CREATE DATABASE mysql")?;
        source.query_drop(GTID_TABLE)?;
    }
    scratch.shut_down(source)?;

    // The same server now applies its own binary log as a relay log, which needs no network.
    fs::copy(scratch.path("data/history.000001"), scratch.path("data/relay.000001"))?;
    fs::write(scratch.path("data/relay.index"), "./relay.000001\n")?;
    let mut replica = scratch.start(&["--server-id=2", "--skip-log-bin"])?;
    replay(&mut replica, vendor)?;
    ensure!(
        replica.query::<String, _>(ROWS)? == rows,
        "the replica has other rows than its source"
    );
    let is_accelerated =
        counter(&mut replica, "lookups")? > 0 && counter(&mut replica, "fallback_scans")? == 0;
    ensure!(is_accelerated, "the accelerator did not find the rows");
    eprintln!("    the accelerator replays keyless changes");
    scratch.shut_down(replica)
}

fn check_guard(session: &mut Conn) -> Result<()> {
    session.query_drop("SET GLOBAL pk_guard_mode = ENFORCE")?;
    session.query_drop("CREATE TABLE keyed (a INT PRIMARY KEY)")?;
    for statement in ["CREATE TABLE refused (a INT)", "ALTER TABLE keyed DROP PRIMARY KEY"] {
        match session.query_drop(statement) {
            Err(mysql::Error::MySqlError(error)) if error.code == KEY_REQUIRED => {}
            outcome => bail!("the guard did not refuse {statement}: {outcome:?}"),
        }
    }
    let listed: Vec<String> = session.query(
        "SELECT TABLE_NAME FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA = 'shop'",
    )?;
    ensure!(listed == ["keyless"], "PK_GUARD_TABLES lists {listed:?}");
    ensure!(counter(session, "panics")? == 0, "the guard panicked");
    Ok(())
}

fn replay(replica: &mut Conn, vendor: Vendor) -> Result<()> {
    let source = vendor.either(
        "CHANGE MASTER TO MASTER_USE_GTID = no, MASTER_HOST",
        "CHANGE REPLICATION SOURCE TO SOURCE_HOST",
    );
    replica.query_drop(format!(
        "{source} = 'unused', RELAY_LOG_FILE = 'relay.000001', RELAY_LOG_POS = 4"
    ))?;
    replica.query_drop("START REPLICA SQL_THREAD")?;
    poll("the replica did not catch up", || {
        let status: Row =
            replica.query_first("SHOW REPLICA STATUS")?.context("there is no channel")?;
        let error: String = status.get("Last_SQL_Error").unwrap_or_default();
        ensure!(error.is_empty(), "the replica stopped: {error}");
        Ok(replica.query_drop("SELECT * FROM shop.done").ok())
    })
}

fn counter(session: &mut Conn, name: &str) -> Result<u64> {
    let row: Option<(String, u64)> =
        session.query_first(format!("SHOW GLOBAL STATUS LIKE 'Pk_guard_{name}'"))?;
    Ok(row.context("the plugin's counters are missing")?.1)
}
