//! Reading pages ahead. The disk tells which threads have read from it, so no clock is needed.

use std::time::Duration;

use testkit::dialect::{either, is_mariadb};
use testkit::{Builder, Connection, DiskReads, Feature, SlowDisk, wait_until};

use crate::pair::Pair;

/// Of seven to a page, in three times the buffer pool.
const ROWS: u64 = 24_000;
const CHANGES: u64 = 400;
const SCOUT: &str = "pk_guard: looking ahead";
const FETCHERS: &str = "pk_guard: reading pages";

struct Rig {
    pair: Pair,
    disk: SlowDisk,
    /// Each piece of work takes other rows.
    slice: u64,
    /// Its snapshot keeps purge from reading too.
    reader: Connection,
}

impl Rig {
    fn start(configure: impl FnOnce(Builder) -> Builder) -> Self {
        let disk = SlowDisk::default();
        let options = [
            "--innodb-buffer-pool-size=16M",
            // By default, the page cleaner would try to keep more pages free than this pool has.
            "--innodb-lru-scan-depth=100",
            // Some seconds after a load, InnoDB would read hundreds of pages for its statistics.
            "--innodb-stats-auto-recalc=0",
            // The pages of the undo logs would be read again and again in so short a run.
            "--loose-innodb-rollback-segments=1",
            "--innodb-old-blocks-time=0",
            "--max-relay-log-size=100K",
        ];
        let pair = Pair::with(|replica| configure(disk.under(replica).options(options)));
        Self { reader: pair.replica.connect(), pair, disk, slice: 0 }
    }

    fn fill(&mut self, keys: &str, options: &str) {
        self.pair.replicate(format!(
            "CREATE OR REPLACE TABLE t (id INT NOT NULL, value INT, code CHAR(9) CHARSET utf16,
               price DECIMAL(9, 2), flags BIT(11), extra JSON, name VARCHAR(2000) CHARSET latin1 {keys}) {options};
             INSERT INTO t (id, value, code, price, flags, extra, name)
               SELECT seq, seq % 10, IF(seq % 3, seq, NULL), seq / 7, seq % 999, JSON_ARRAY(seq),
               RPAD(CRC32(seq), 2000, '.') FROM seq_1_to_{ROWS}"
        ));
        self.pair.warm("t");
        self.reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    }

    /// Its rows lie on other pages than those of the last two.
    fn next_slice(&mut self) -> u64 {
        self.slice = (self.slice + 13) % (ROWS / CHANGES);
        self.slice
    }

    fn next_rows(&mut self) -> String {
        format!("id % {} = {}", ROWS / CHANGES, self.next_slice())
    }

    fn scattered(&mut self, change: &str) -> String {
        format!("UPDATE t SET {change} WHERE {} ORDER BY CRC32(id)", self.next_rows())
    }

    fn delete(&mut self) -> String {
        format!("DELETE FROM t WHERE {} ORDER BY CRC32(id)", self.next_rows())
    }

    /// Leaves the applier at work on a slow disk, with all of it in the relay log.
    fn begin(&mut self, sql: &str, latency: Duration) {
        self.pair.link.stop_sql();
        // The last work's scout may still be there. On an instant disk it would see no page being
        // read, and so go far ahead as soon as the events arrive.
        self.disk.set_latency(latency);
        self.pair.on_source.run(sql);
        self.pair.link.wait_for_relay_log();
        self.pair.link.start_sql();
    }

    fn reads_for(&mut self, sql: &str) -> DiskReads {
        let mut last = u64::MAX;
        wait_until("the disk is idle", || {
            self.pair.on_replica.run("DO SLEEP(0.03)");
            std::mem::replace(&mut last, self.disk.reads().all) == last
        });
        let before = self.disk.reads();
        self.begin(sql, Duration::from_millis(2));
        self.pair.link.sync();
        self.disk.set_latency(Duration::ZERO);
        let after = self.disk.reads();
        DiskReads { all: after.all - before.all, ahead: after.ahead - before.ahead }
    }

    /// Does the work twice, on other rows. `pages` is the least that a row needs. The disk is slow
    /// both times, since InnoDB reads a fifth fewer pages for the same work on a fast one.
    #[track_caller]
    fn assert_read_ahead(&mut self, pages: u64, mut work: impl FnMut(&mut Self) -> String) {
        let sql = work(self);
        self.pair.on_replica.run("SET @threads = @@pk_guard_read_ahead_threads; SET GLOBAL pk_guard_read_ahead_threads = 0");
        let without = self.reads_for(&sql).all;
        self.pair.on_replica.run("SET GLOBAL pk_guard_read_ahead_threads = @threads");
        let sql = work(self);
        let reads = self.reads_for(&sql);
        // The others read undo logs too, and a third of the rows' pages are in the pool.
        let saved = without.saturating_sub(reads.all - reads.ahead).min(reads.ahead);
        let is_mostly_ahead = saved > CHANGES * pages * 2 / 5 && reads.all < without * 3 / 2;
        assert!(is_mostly_ahead, "{reads:?} in the place of {without}, for {sql:.80}");
    }

    #[track_caller]
    fn assert_same(&mut self) {
        self.pair.assert_agree("SELECT id, value, CRC32(name) FROM t ORDER BY id");
        assert_eq!(self.pair.on_replica.status("Pk_guard_panics"), 0);
    }
}

#[test]
fn the_pages_of_coming_rows_are_read_ahead_however_they_are_logged() {
    let mut rig = Rig::start(|it| if is_mariadb() { it.encrypted_logs() } else { it });
    rig.fill("", "");
    rig.assert_read_ahead(1, |rig| rig.scattered("value = value + 1"));
    rig.pair.on_source.run("SET sql_log_bin = 0; ALTER TABLE t ADD KEY (id); SET sql_log_bin = 1");
    rig.assert_read_ahead(1, |rig| {
        let slice = rig.next_slice();
        let id = |at| at * 7919 % CHANGES * (ROWS / CHANGES) + slice;
        (0..CHANGES).map(|at| format!("UPDATE t SET value = -1 WHERE id = {};", id(at))).collect()
    });
    rig.assert_read_ahead(1, Rig::delete);
    for setting in ["binlog_row_image = MINIMAL", "GLOBAL log_bin_compress = ON"] {
        if setting.contains("compress") && Feature::SealedPayloads.is_present() {
            continue;
        }
        let partial = either("", ", binlog_row_value_options = PARTIAL_JSON");
        rig.pair.on_source.run(format!("SET {setting}{partial}"));
        rig.assert_read_ahead(1, |rig| rig.scattered("extra = JSON_SET(extra, '$[0]', 1)"));
    }
    assert!(rig.pair.on_replica.status("Pk_guard_read_ahead_rows") > CHANGES);

    rig.pair.on_replica.run("SET GLOBAL pk_guard_index_memory = 200000");
    assert!(rig.pair.on_replica.status("Pk_guard_index_disk_bytes") > 0);
    let update = rig.scattered("value = value + 1");
    let reads = rig.reads_for(&update);
    assert!(reads.ahead > CHANGES / 4, "with the index on disk: {reads:?}");
    rig.assert_same();
}

/// The pool must not hold much of the indexes either.
const FOR_KEYS: [&str; 2] =
    ["--innodb-buffer-pool-size=8M", "--loose-innodb-change-buffering=none"];
/// Only a row's id or primary key tells where its entry lies among those with the same values.
const WEAK_KEYS: &str = ", same VARCHAR(900) CHARSET latin1 DEFAULT (REPEAT('.', 900)), KEY (same, value), KEY (value, same)";

#[test]
fn so_are_those_of_their_entries_in_other_keys_also_on_partitions_and_under_workers() {
    let mut rig =
        Rig::start(|replica| replica.options(FOR_KEYS).option("--slave-parallel-threads=3"));
    rig.fill(WEAK_KEYS, "PARTITION BY HASH (id) PARTITIONS 3");
    // These new entries lie on few pages, so it is the DELETE that needs more than the rows.
    rig.assert_read_ahead(2, |rig| rig.scattered("value = (value + 1) % 10"));
    rig.assert_read_ahead(3, Rig::delete);
    // With a change buffer, the applier itself would not read those pages.
    if !is_mariadb() {
        rig.pair.on_replica.run("SET GLOBAL innodb_change_buffering = 'all'");
        let delete = rig.delete();
        let reads = rig.reads_for(&delete);
        assert!((CHANGES / 4..CHANGES * 5 / 4).contains(&reads.ahead), "{reads:?}");
    }
    rig.assert_same();
}

#[test]
fn a_table_with_a_key_is_read_ahead_only_on_request_and_none_once_it_is_off() {
    let mut rig = Rig::start(|replica| replica.options(FOR_KEYS));
    rig.fill(&format!("{WEAK_KEYS}, PRIMARY KEY (id)"), "");
    let update = rig.scattered("price = price + 1");
    assert_eq!(rig.reads_for(&update).ahead, 0);
    rig.pair.on_replica.run("SET GLOBAL pk_guard_read_ahead = 'all'");
    rig.assert_read_ahead(2, |rig| {
        let gone = rig.next_rows();
        rig.pair.replicate(format!("DELETE FROM t WHERE {gone}"));
        let ids = format!("(SELECT seq AS id FROM seq_1_to_{ROWS}) AS ids");
        format!(
            "INSERT INTO t (id, value) SELECT id, id % 7 FROM {ids} WHERE {gone} ORDER BY CRC32(id)"
        )
    });
    rig.pair.on_source.run("SET binlog_row_image = MINIMAL");
    rig.assert_read_ahead(3, |rig| rig.scattered("value = (value + 1) % 10"));
    for setting in [
        "pk_guard_read_ahead_threads = 0",
        "pk_guard_read_ahead_threads = 4, GLOBAL pk_guard_read_ahead = OFF",
    ] {
        rig.pair.on_replica.run(format!("SET GLOBAL {setting}"));
        let update = format!("{} LIMIT 100", rig.scattered("price = price + 1"));
        assert_eq!(rig.reads_for(&update).ahead, 0, "{setting}");
    }
    rig.assert_same();
}

#[test]
fn the_threads_give_way_to_everything_and_end_when_there_is_nothing_to_read() {
    let mut rig = Rig::start(|replica| replica.option("--loose-pk-guard-read-ahead-threads=3"));
    // The applier finds these rows by an index of their own, and so do the threads.
    rig.fill(", KEY (id)", "");
    let begin = |rig: &mut Rig| {
        let id = |at: u64| (at * 7919 + rig.slice) % ROWS;
        let update = |at| format!("UPDATE t SET value = value + 1 WHERE id = {};", id(at));
        rig.begin(&(0..300).map(update).collect::<String>(), Duration::from_millis(40));
        // Past the pages that the last round has left in the pool.
        rig.slice += 15;
        wait_until("pages are read ahead", || rig.pair.threads(FETCHERS).len() == 3);
    };
    let finish = |rig: &mut Rig| {
        rig.disk.set_latency(Duration::ZERO);
        rig.pair.link.sync();
        wait_until("the threads are gone", || rig.pair.threads("pk_guard").is_empty());
    };
    begin(&mut rig);
    for statement in [
        "ALTER TABLE t COMMENT 'local'",
        "FLUSH LOCAL TABLES",
        "FLUSH TABLES WITH READ LOCK; UNLOCK TABLES",
        "LOCK TABLES t WRITE; UNLOCK TABLES",
        either(
            "BACKUP STAGE START; BACKUP STAGE BLOCK_COMMIT; BACKUP STAGE END",
            "LOCK INSTANCE FOR BACKUP; UNLOCK INSTANCE",
        ),
    ] {
        rig.pair.on_replica.run(format!("SET lock_wait_timeout = 5; {statement}"));
    }
    finish(&mut rig);

    begin(&mut rig);
    assert_eq!(rig.pair.threads(SCOUT).len(), 1);
    for id in rig.pair.threads("pk_guard") {
        // It may have ended by itself.
        let _ = rig.pair.on_replica.try_run(format!("KILL {id}"));
    }
    finish(&mut rig);

    begin(&mut rig);
    rig.pair.on_replica.run("UNINSTALL PLUGIN pk_guard");
    finish(&mut rig);
    rig.pair.replica.stop();
    rig.pair.start_replica_again();

    begin(&mut rig);
    rig.pair.replica.stop();
    rig.disk.set_latency(Duration::ZERO);
    rig.pair.start_replica_again();
    finish(&mut rig);
    rig.assert_same();

    begin(&mut rig);
    rig.pair.link.stop().reset();
    wait_until("the threads are gone", || rig.pair.threads("pk_guard").is_empty());
    // MySQL says that of a coordinator that is stopped within a transaction.
    let mut errors = rig.pair.replica.log_lines_with("[ERROR]");
    errors.retain(|line| !line.contains("We stopped at log"));
    assert_eq!(errors, [""; 0]);
}

#[test]
fn nothing_is_read_ahead_while_the_pages_are_in_memory() {
    let mut pair = Pair::start();
    pair.fill("t", 50_000, "");
    pair.warm("t");
    pair.replicate("UPDATE t SET value = value + 1 ORDER BY CRC32(id)");
    let counters = ["Pk_guard_read_ahead_rows", "Pk_guard_read_ahead_late_rows"];
    assert_eq!(counters.map(|name| pair.on_replica.status(name)), [0, 0]);
}
