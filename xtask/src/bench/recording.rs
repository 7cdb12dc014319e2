//! A workload run once on a real primary, and kept as a replica that has yet to apply it.

use super::workload::Workload;
use crate::process::announce;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use testkit::{Builder, Connection, Install, Plugin, Server};

/// A file and an offset in the primary's binary log.
pub type Position = (String, u64);

#[derive(Serialize, Deserialize)]
pub struct Recording {
    /// The replica's data directory: the set-up applied and purged, the rest in its relay log.
    #[serde(skip)]
    data: PathBuf,
    /// The end of two updates of the table's last row that cancel out. The work follows.
    pub warm_up_end: Position,
    pub end: Position,
    /// How many rows the work updates or deletes.
    pub changes: u64,
    /// The size of the clustered index before the work.
    pub table_bytes: u64,
    /// The primary's `t` after the work.
    pub contents: String,
}

const NOTES: &str = "recording.toml";

impl Recording {
    /// Reuses what an earlier run left under target/bench, if that is of the same SQL and server.
    pub fn cached(install: &Install, workload: &Workload, keyed: bool) -> Result<Self> {
        let mut hasher = DefaultHasher::new();
        (workload.rows, workload.setup_sql(keyed), workload.work_sql()).hash(&mut hasher);
        workload.writers.inspect(|writers| writers.hash(&mut hasher));
        (fs::read(install.root.join("packages.txt"))?, options(install)).hash(&mut hasher);
        let parent = testkit::target_dir().join("bench").join(&install.name);
        let directory = parent.join(format!("{:016x}", hasher.finish()));
        if !directory.exists() {
            fs::create_dir_all(&parent)?;
            let staged = tempfile::tempdir_in(&parent)?;
            let recording = Self::make(install, workload, keyed, staged.path());
            fs::write(staged.path().join(NOTES), toml::to_string(&recording)?)?;
            fs::rename(staged.keep(), &directory)?;
        }
        let notes = toml::from_str(&fs::read_to_string(directory.join(NOTES))?)?;
        Ok(Self { data: directory.join("data"), ..notes })
    }

    pub fn make(install: &Install, workload: &Workload, keyed: bool, directory: &Path) -> Self {
        let key = if keyed { "with" } else { "without" };
        let Workload { name, rows, .. } = workload;
        announce(format!("Replicating {name} on {}: {rows} rows {key} a key", install.name));
        let primary = server(install).binlog().option("--server-id=1").start();
        primary.provide_md5();
        let mut replica = server(install).start();
        let mut link = replica.replicate_from(&primary);
        let mut session = primary.connect();
        run_all(&mut session, &super::workload::numbers(workload.rows));
        run_all(&mut session, &workload.setup_sql(keyed));
        link.sync().stop_sql();
        let table_bytes = session.run("ANALYZE LOCAL TABLE t").number(
            "SELECT data_length FROM information_schema.tables \
             WHERE table_schema = 'test' AND table_name = 't'",
        );

        let last = session.number("SELECT MAX(id) FROM t");
        session.run(format!("UPDATE t SET id = id + 1 WHERE id = {last}"));
        session.run(format!("UPDATE t SET id = id - 1 WHERE id = {last} + 1"));
        let warm_up_end = link.source_position();

        let before = changes(&mut session);
        match &workload.work_shares()[..] {
            [all] => run_all(&mut session, all),
            shares => std::thread::scope(|scope| {
                for share in shares {
                    let mut writer = primary.connect();
                    // With gap locks, writers of different rows would meet.
                    writer.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
                    scope.spawn(move || run_all(&mut writer, share));
                }
            }),
        }
        let changes = changes(&mut session) - before;
        let end = link.source_position();
        link.wait_for_relay_log().stop();
        // A slow shutdown finishes purge, which would otherwise compete with the timed part.
        replica.connect().run("SET GLOBAL innodb_fast_shutdown = 0");
        let data = directory.join("data");
        replica.stop_and_save(&data);
        Self { data, warm_up_end, end, changes, table_bytes, contents: contents(&mut session) }
    }

    /// A stock replica in the recorded state. It needs no primary.
    pub fn replica(&self, install: &Install) -> Builder {
        server(install).saved_data(&self.data)
    }
}

pub fn server(install: &Install) -> Builder {
    Server::builder().install(install.clone()).plugin(Plugin::Absent).options(options(install))
}

pub fn workers(install: &Install, count: u64) -> Vec<String> {
    match install.is_mariadb() {
        true => vec![
            format!("--slave-parallel-threads={count}"),
            "--slave-parallel-mode=optimistic".into(),
        ],
        false => vec![format!("--replica-parallel-workers={count}")],
    }
}

fn options(install: &Install) -> Vec<&'static str> {
    let common = [
        "--server-id=2",
        "--innodb-buffer-pool-size=2G",
        "--innodb-flush-log-at-trx-commit=0",
        "--sync-binlog=0",
        "--binlog-row-image=FULL",
        "--relay-log-purge=0",
    ];
    let particular: &[&str] = if install.is_mariadb() {
        &["--innodb-log-file-size=256M", "--skip-slave-start"]
    } else if install.name != super::peer::NAME {
        // The default applier, with several workers. Its position moves at their checkpoints.
        &[
            "--innodb-redo-log-capacity=256M",
            "--skip-replica-start",
            "--replica-checkpoint-period=1",
        ]
    } else {
        // One applier, as on MariaDB. Where 0 means one worker, its position must not lag.
        &[
            "--innodb-redo-log-capacity=256M",
            "--skip-replica-start",
            "--replica-parallel-workers=0",
            "--replica-checkpoint-period=1",
        ]
    };
    [&common, particular].concat()
}

pub fn run_all(session: &mut Connection, statements: &[String]) {
    for batch in statements.chunks(200) {
        // The MD5 of MySQL 9.7 takes only strings.
        session.run(batch.join(";").replace("MD5(id)", "MD5(CONCAT(id))"));
    }
}

pub fn changes(session: &mut Connection) -> u64 {
    session.status("Handler_update") + session.status("Handler_delete")
}

/// Identifies the rows of `t` as a multiset: the checksum is a sum over rows.
pub fn contents(session: &mut Connection) -> String {
    let checksum = session.rows("CHECKSUM TABLE t").remove(0).remove(1);
    format!("{} rows, checksum {checksum}", session.number("SELECT COUNT(*) FROM t"))
}
