//! Histories written out, most of which have broken a real applier.

use crate::history::Place::{Replicas, Source};
use crate::history::{Delivery, History};
use crate::play::play;
use crate::rig::Rig;
use testkit::{Connection, Feature, wait_until};

/// A name, how many errors a stock applier stops on, and a statement a line. `replica:` marks those
/// run on the replicas. `{filler}` selects rows that put the interesting ones deep in the table.
const CASES: &[(&str, u64, &str)] = &[
    (
        "one of two different rows changes, which share a hash when collisions are forced",
        0,
        "CREATE TABLE t (a INT, b VARCHAR(9)) ENGINE={engine}
         INSERT INTO t SELECT seq, 'same' FROM seq_1_to_300
         UPDATE t SET b = 'other' WHERE a % 7 = 0 ORDER BY a DESC
         DELETE FROM t WHERE a IN (299, 7, 8)",
    ),
    (
        "one row goes A, B, A, C within one event, through a nullable unique key",
        0,
        "CREATE TABLE t (k INT, v CHAR(1), UNIQUE (k)) ENGINE={engine}
         INSERT INTO t SELECT NULL, CHAR(97 + seq % 20) {filler}
         INSERT INTO t VALUES (1, 'A'), (NULL, 'A')
         INSERT INTO t VALUES (1, 'B'), (1, 'A'), (1, 'C') ON DUPLICATE KEY UPDATE v = VALUES(v)
         CREATE FUNCTION seesaw() RETURNS INT DETERMINISTIC BEGIN \
           UPDATE t SET v = '2' WHERE BINARY v = 'A'; UPDATE t SET v = 'A' WHERE v = '2'; \
           UPDATE t SET v = '3' WHERE BINARY v = 'A'; RETURN 0; END
         DO seesaw()
         DELETE FROM t WHERE v IN ('3', 't')",
    ),
    (
        "a cascade changes identical rows on both sides of what has been read into the index",
        0,
        "CREATE TABLE parent (id INT PRIMARY KEY) SELECT seq AS id FROM seq_0_to_3
         CREATE TABLE t (p INT, v INT, FOREIGN KEY (p) REFERENCES parent (id) ON UPDATE CASCADE)
         INSERT INTO t SELECT CRC32(seq) % 4, IF(seq <= 400, seq % 20, seq % 200) FROM seq_1_to_3000
         UPDATE t FORCE INDEX (p) SET v = v + 1000 WHERE p = 3 LIMIT 100
         UPDATE parent SET id = 9 WHERE id = 1
         DELETE FROM t WHERE p = 9 LIMIT 300",
    ),
    (
        "the same cascade comes from two tables up",
        0,
        "CREATE TABLE top (id INT PRIMARY KEY) SELECT seq AS id FROM seq_0_to_3
         CREATE TABLE parent (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES top (id) ON UPDATE CASCADE)
         INSERT INTO parent SELECT id FROM top
         CREATE TABLE t (p INT, v INT, FOREIGN KEY (p) REFERENCES parent (id) ON UPDATE CASCADE)
         INSERT INTO t SELECT CRC32(seq) % 4, IF(seq <= 400, seq % 20, seq % 200) FROM seq_1_to_3000
         UPDATE t FORCE INDEX (p) SET v = v + 1000 WHERE p = 3 LIMIT 100
         UPDATE top SET id = 9 WHERE id = 1
         DELETE FROM t WHERE p = 9 LIMIT 300",
    ),
    (
        "the same cascade comes from a client of the replica",
        0,
        "CREATE TABLE parent (id INT PRIMARY KEY) SELECT seq AS id FROM seq_0_to_3
         CREATE TABLE t (p INT, v INT, FOREIGN KEY (p) REFERENCES parent (id) ON UPDATE CASCADE)
         INSERT INTO t SELECT CRC32(seq) % 4, IF(seq <= 400, seq % 20, seq % 200) FROM seq_1_to_3000
         UPDATE t FORCE INDEX (p) SET v = v + 1000 WHERE p = 3 LIMIT 100
         replica: UPDATE parent SET id = 9 WHERE id = 1
         SET sql_log_bin = 0
         UPDATE parent SET id = 9 WHERE id = 1
         SET sql_log_bin = 1
         DELETE FROM t WHERE p = 9 LIMIT 300",
    ),
    (
        "REPLACE hits one value twice",
        0,
        "CREATE TABLE t (k INT, v INT, UNIQUE (k), UNIQUE (v)) ENGINE={engine}
         INSERT INTO t SELECT NULL, NULL {filler}
         INSERT INTO t VALUES (1, 1), (NULL, 2), (3, NULL)
         DELETE FROM t WHERE k IS NULL AND v IS NULL LIMIT 150
         REPLACE INTO t VALUES (1, 5), (1, 2), (1, NULL), (NULL, 2), (3, 2), (3, 2)
         DELETE FROM t WHERE k IS NULL OR v IS NULL",
    ),
    (
        "several NULLs in a unique key",
        0,
        "CREATE TABLE t (k INT, l INT, v INT, UNIQUE (k, l)) ENGINE={engine}
         INSERT INTO t SELECT NULL, IF(seq % 9, NULL, 1), seq % 100 {filler}
         UPDATE t SET v = v + 1 WHERE v > 80 ORDER BY v DESC
         UPDATE IGNORE t SET k = v WHERE v % 4 = 0
         DELETE FROM t WHERE v % 3 = 0",
    ),
    (
        "a drifted row is still found through its unique key, unless that is NULL",
        1,
        "CREATE TABLE t (k INT, v INT, UNIQUE (k))
         INSERT INTO t SELECT IF(seq > 290, seq, NULL), seq {filler}
         DELETE FROM t WHERE v BETWEEN 200 AND 280
         replica: UPDATE t SET v = -v WHERE v IN (290, 300)
         DELETE FROM t WHERE v = 300
         DELETE FROM t WHERE v = 290",
    ),
    (
        "BIT columns from MyISAM to another engine",
        0,
        "CREATE TABLE t (a BIT(1), b BIT(5) NOT NULL, c BIT(11), d INT) ENGINE=MyISAM
         replica: ALTER TABLE t ENGINE={engine}
         INSERT INTO t SELECT NULLIF(seq % 3, 2), seq % 32, IF(seq % 5, seq * 6, NULL), 1 {filler}
         UPDATE t SET b = 31 - b, a = NULL WHERE b > 20
         DELETE FROM t WHERE c IS NULL OR a = 1",
    ),
    (
        "0 beside -0, and FLOATs that print alike",
        0,
        "CREATE TABLE t (f FLOAT, d DOUBLE) ENGINE={engine}
         INSERT INTO t SELECT seq + 1, seq {filler}
         INSERT INTO t VALUES (0, 0), (-1e-60, '-0e0'), (0, '-0e0'), (1.0000001, 1), (1.0000002, 1)
         DELETE FROM t WHERE d > 280
         UPDATE t SET d = 7 WHERE ATAN2(f, -1) < 0
         DELETE FROM t WHERE f > 1.00000015 AND f < 2
         DELETE FROM t WHERE ATAN2(d, -1) < 0",
    ),
    (
        "'a', 'A' and 'a ' under a case-insensitive collation",
        0,
        "CREATE TABLE t (s VARCHAR(4) COLLATE utf8mb4_general_ci) ENGINE={engine}
         CREATE TABLE u (s VARCHAR(4) COLLATE utf8mb4_general_ci, KEY (s)) ENGINE={engine}
         INSERT INTO t SELECT ELT(1 + seq DIV 101, 'a', 'A', 'a ') {filler}
         INSERT INTO u SELECT * FROM t
         DELETE FROM t WHERE BINARY s = 'a ' LIMIT 50
         DELETE FROM u WHERE BINARY s = 'a ' LIMIT 50
         UPDATE t SET s = 'a ' WHERE BINARY s = 'A' LIMIT 30
         UPDATE u SET s = 'a ' WHERE BINARY s = 'A' LIMIT 30",
    ),
    (
        "duplicates partly deleted, then numbered",
        0,
        "CREATE TABLE t (a INT) ENGINE={engine}
         INSERT INTO t SELECT seq % 4 {filler}
         INSERT INTO t VALUES (9)
         DELETE FROM t WHERE a = 9
         DELETE FROM t WHERE a = 1 LIMIT 30
         UPDATE t SET a = 3 WHERE a = 2 LIMIT 10
         DELETE FROM t WHERE a = 3 LIMIT 15
         ALTER TABLE t ADD id INT AUTO_INCREMENT PRIMARY KEY",
    ),
    (
        "a local write makes an earlier row the first of its kind",
        0,
        "CREATE TABLE t (a INT) ENGINE={engine}
         INSERT INTO t SELECT seq {filler}
         DELETE FROM t WHERE a > 290
         replica: UPDATE t SET a = 200 WHERE a = 5
         DELETE FROM t WHERE a = 200",
    ),
    (
        "a row arrives by a statement event, and leaves by a row event",
        0,
        "CREATE TABLE t (a INT) ENGINE={engine}
         INSERT INTO t SELECT seq {filler}
         DELETE FROM t WHERE a > 290
         SET STATEMENT binlog_format = STATEMENT FOR INSERT INTO t VALUES (1000)
         DELETE FROM t WHERE a = 1000",
    ),
    (
        "a table cascades into itself",
        0,
        "CREATE TABLE t (a INT, up INT, v INT, KEY (a), FOREIGN KEY (up) REFERENCES t (a) ON DELETE SET NULL)
         INSERT INTO t VALUES (0, NULL, 0), (1, NULL, 0), (2, NULL, 0)
         INSERT INTO t SELECT 3, seq % 3, seq DIV 6 {filler}
         DELETE FROM t WHERE a = 3 AND up = 2 ORDER BY v DESC
         DELETE FROM t WHERE a = 1
         DELETE FROM t WHERE a = 3 AND up IS NULL ORDER BY v DESC LIMIT 41",
    ),
    (
        "a MERGE table writes to its MyISAM child",
        0,
        "CREATE TABLE t (a INT) ENGINE=MyISAM
         INSERT INTO t SELECT seq {filler}
         replica: CREATE TABLE m (a INT) ENGINE=MERGE UNION=(t) INSERT_METHOD=LAST
         DELETE FROM t WHERE a > 290
         replica: UPDATE m SET a = 200 WHERE a = 5
         DELETE FROM t WHERE a = 200",
    ),
    (
        "a partition is exchanged for a table",
        0,
        "CREATE TABLE t (a INT) ENGINE={engine} PARTITION BY HASH (a) PARTITIONS 2
         CREATE TABLE u (a INT) ENGINE={engine}
         INSERT INTO t SELECT seq {filler}
         INSERT INTO u SELECT 2 * (seq % 70) {filler}
         DELETE FROM t WHERE a > 290
         DELETE FROM u WHERE a > 130
         ALTER TABLE t EXCHANGE PARTITION p0 WITH TABLE u
         DELETE FROM t WHERE a BETWEEN 50 AND 60 LIMIT 9
         DELETE FROM u WHERE a > 200",
    ),
];

const VERSIONED_CASES: &[(&str, u64, &str)] = &[(
    "a cascade gives identical rows of a versioned table a new period, on both sides of the frontier",
    0,
    "CREATE TABLE parent (id INT PRIMARY KEY) SELECT seq AS id FROM seq_0_to_1
         CREATE TABLE t (a INT, b INT, FOREIGN KEY (a) REFERENCES parent (id) ON UPDATE CASCADE) \
           WITH SYSTEM VERSIONING
         INSERT INTO t SELECT seq % 2, IF(seq % 2, 0, seq) {filler}
         DELETE FROM t WHERE b BETWEEN 2 AND 100
         SET timestamp = 1700000001
         UPDATE parent SET id = 2 WHERE id = 1
         SET timestamp = 1700000002
         DELETE FROM t WHERE a = 2 LIMIT 5",
)];

fn history(script: &str, engine: &str) -> History {
    let mut history = History::new(Delivery::Serial);
    let script = script.replace("{engine}", engine).replace("{filler}", "FROM seq_1_to_300");
    for line in script.lines().map(str::trim) {
        match line.strip_prefix("replica: ") {
            Some(sql) => history.push(Replicas, [sql]),
            None => history.push(Source, [line]),
        }
    }
    history
}

pub fn check_all(rig: &mut Rig) {
    let versioned = VERSIONED_CASES.iter().filter(|_| Feature::SystemVersioning.is_present());
    for (name, errors, script) in CASES.iter().chain(versioned) {
        let lookups = rig.counter("Pk_guard_lookups");
        for engine in testkit::served(["InnoDB", "MyISAM", "Aria", "MEMORY"]) {
            let history = history(script, engine);
            let agreement = play(rig, &history).unwrap_or_else(|difference| {
                panic!("{name}: the replicas differ in {difference}\n{history}")
            });
            // MySQL rejects a few of the statements, and compares a row that it finds by a unique key.
            if !Feature::HashScan.is_present() {
                assert_eq!(agreement.rejected_statements, 0, "{name}\n{history}");
                assert_eq!(agreement.applier_errors, *errors, "{name}\n{history}");
            }
        }
        // On MySQL, a table that cascades into itself is left to the server.
        let is_served = !(Feature::HashScan.is_present() && script.contains("REFERENCES t "));
        assert_eq!(rig.counter("Pk_guard_lookups") > lookups, is_served, "lookups in: {name}");
    }
}

/// A stock server misses rows when it computes a virtual column for just one side of a comparison.
/// When it does depends on the read set, which a scan of partitions widens.
pub fn check_virtual_columns_on_partitions(rig: &mut Rig) {
    let scripts = [
        "CREATE TABLE t (a INT, b TEXT) ENGINE={engine} PARTITION BY HASH (a) PARTITIONS 2
         replica: ALTER TABLE t ADD x BIGINT AS (a * 2) VIRTUAL
         INSERT INTO t SELECT seq, 0 {filler}
         UPDATE t SET b = REPEAT('x', 9000) WHERE a > 290",
        "CREATE TABLE t (a INT, b INT, x BIGINT AS (a * 2) VIRTUAL) ENGINE={engine} \
           WITH SYSTEM VERSIONING PARTITION BY HASH (a) PARTITIONS 2
         INSERT INTO t (a, b) SELECT seq, 0 {filler}
         SET timestamp = 1700000001
         UPDATE t SET b = 1 WHERE a > 290",
    ];
    for (script, delivery) in scripts.into_iter().zip([Delivery::Recovery, Delivery::Serial]) {
        for engine in ["InnoDB", "MyISAM"] {
            let mut history = history(script, engine);
            (history.delivery, history.idempotent) = (delivery, true);
            assert_eq!(play(rig, &history).err(), None, "{history}");
        }
    }
}

/// The reason why `play` takes two codes for one on a replica that is disturbed.
pub fn check_that_a_flush_changes_a_stock_servers_error(rig: &mut Rig) {
    let stock = &mut rig.replicas.last_mut().unwrap().session;
    stock.run(
        "CREATE OR REPLACE TABLE t (k INT UNIQUE) ENGINE=Aria PARTITION BY HASH (k) PARTITIONS 2;
         INSERT t VALUES (1), (2)",
    );
    stock.fails("INSERT t VALUES (1)", 1062);
    stock.fails("UPDATE t SET k = 2 WHERE k = 1", 1062);
    stock.run("FLUSH LOCAL TABLES").fails("UPDATE t SET k = 2 WHERE k = 1", 1022);
}

/// An applier counts microseconds from zero when it starts, so an update may seem no later than its row.
pub fn check_that_a_restart_changes_a_stock_replicas_history(rig: &mut Rig) {
    for (restart, versions) in [("", 2), ("replica: DO 0\n", 1)] {
        let script = format!(
            "CREATE TABLE t (a INT)
             replica: ALTER TABLE t ADD SYSTEM VERSIONING
             INSERT INTO t VALUES (1), (2)
             INSERT INTO t VALUES (3)
             INSERT INTO t VALUES (4)
             INSERT INTO t VALUES (5)
             {restart}UPDATE t SET a = 6 WHERE a = 5"
        );
        play(rig, &history(&script, "InnoDB")).unwrap_or_else(|difference| panic!("{difference}"));
        let stock = &mut rig.replicas.last_mut().unwrap().session;
        assert_eq!(
            stock.number("SELECT COUNT(*) FROM t FOR SYSTEM_TIME ALL WHERE a >= 5"),
            versions
        );
    }
}

/// Only the thread that reads the log is asked whether it has changed what cannot be rolled back
/// (`sql_slave_killed`). So STOP ends a worker within such a group, and START applies all of it again.
pub fn check_that_a_stop_repeats_rows_on_a_parallel_stock_replica(rig: &mut Rig) {
    const ROWS: u64 = 5000;
    rig.reset(&History::new(Delivery::Parallel("conservative")));
    let (source, stock) = (&mut rig.sources[0].session, rig.replicas.last_mut().unwrap());
    let (link, local) = (&mut stock.links[0], &mut stock.session);
    let await_state = |local: &mut Connection, state: &str| {
        wait_until(state, || !local.threads(state).is_empty());
    };
    // The lock can be gone before STOP has taken effect.
    wait_until("rows are applied twice", || {
        source.run("CREATE OR REPLACE TABLE t (a CHAR(200)) ENGINE=MyISAM");
        link.start_sql().sync();
        local.run("LOCK TABLES t WRITE");
        source.run(format!("INSERT INTO t SELECT RPAD(seq, 200, '.') FROM seq_1_to_{ROWS}"));
        await_state(local, "Waiting for room in worker thread event queue");
        std::thread::scope(|scope| {
            scope.spawn(|| _ = link.stop_sql());
            await_state(local, "Killing slave");
            local.run("UNLOCK TABLES");
        });
        assert_eq!(link.status()["Last_SQL_Errno"], "0");
        link.start_sql().sync().stop_sql();
        local.number("SELECT COUNT(*) FROM t") > ROWS
    });
}
