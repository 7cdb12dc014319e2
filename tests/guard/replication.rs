//! What a guarded source logs, and what a guarded replica does with a log.

use testkit::{Connection, Plugin, Server, output_of};

use crate::support::*;

/// Every way to gain and lose a generated key, on tables whose names end in `suffix`.
fn history(session: &mut Connection, suffix: &str) {
    for statement in [
        "CREATE TABLE plain# (a INT NOT NULL, b VARCHAR(9) CHARSET utf8mb4 DEFAULT 'é\\x', d DATE)",
        "INSERT INTO plain# (a) VALUES (3), (1), (1), (2)",
        "DELETE FROM plain# WHERE a = 1 ORDER BY my_row_id LIMIT 1",
        "CREATE TABLE IF NOT EXISTS `é#` LIKE legacy",
        "INSERT INTO `é#` (a) VALUES (1)",
        "ALTER TABLE plain# ADD PRIMARY KEY (a)",
        "ALTER TABLE plain# DROP PRIMARY KEY",
        "INSERT INTO plain# (a) VALUES (1)",
        "CREATE OR REPLACE TABLE `sorted#` (`é` INT PRIMARY KEY) ENGINE=MyISAM",
        "INSERT INTO `sorted#` VALUES (2), (3), (1)",
        "DROP INDEX `PRIMARY` ON `sorted#`",
        "ALTER TABLE `sorted#` ADD id INT AUTO_INCREMENT PRIMARY KEY",
        "ALTER TABLE `sorted#` DROP id",
    ] {
        run_in_own_charset(session, &statement.replace('#', suffix));
    }
    if session.scalar("SELECT @@binlog_format") != "STATEMENT" {
        run_in_own_charset(
            session,
            &format!("CREATE TABLE `sélection{suffix}` SELECT * FROM plain{suffix}"),
        );
    }
}

/// The server converts the text to the session's character set before it reads it.
fn run_in_own_charset(session: &mut Connection, sql: &str) {
    println!("case {sql}");
    let hex: String = sql.bytes().map(|byte| format!("{byte:02x}")).collect();
    session.run(format!("EXECUTE IMMEDIATE _utf8mb4 x'{hex}'"));
}

fn assert_same(source: &Server, replica: &Server) {
    assert_same_contents(&mut source.connect(), &mut replica.connect());
}

#[test]
fn every_kind_of_replica_ends_as_the_source() {
    let source = server_in("OFF").binlog().start();
    let stock = server().plugin(Plugin::Absent).binlog().option("--binlog-format=MIXED").start();
    let chained = server_in("GENERATE")
        .options(["--slave-parallel-threads=4", "--pk-guard-replicated-ddl=ENFORCE"])
        .option("--pk-guard-exempt=test.legacy")
        .start();
    let mut links = [stock.replicate_from(&source), chained.replicate_from(&stock)];
    source.connect().run(
        "CREATE TABLE legacy (a INT, b VARCHAR(9) CHARSET utf8mb4 DEFAULT 'é\\\\', d DATE); \
         SET GLOBAL pk_guard_mode = GENERATE",
    );
    let sessions = [
        "NAMES utf8mb4",
        "NAMES latin1, sql_mode = 'ORACLE,NO_BACKSLASH_ESCAPES,NO_AUTO_VALUE_ON_ZERO', sql_quote_show_create = 0",
        "sql_mode = 'MYSQL323,ANSI', binlog_alter_two_phase = ON, auto_increment_increment = 5",
    ];
    for format in ["ROW", "MIXED", "STATEMENT"] {
        for (number, settings) in sessions.iter().enumerate() {
            let mut session = source.connect();
            session.run(format!("SET {settings}, binlog_format = {format}"));
            history(&mut session, &format!("_{format}{number}"));
        }
    }
    // In Shift JIS, the second byte of these characters is a backslash and a backtick.
    run_in_own_charset(
        source.connect().run("SET NAMES sjis"),
        "CREATE TABLE `ソチ(` (a INT COMMENT 'ソ')",
    );

    assert_eq!(keyless_tables(&mut source.connect()).len(), 1);
    for link in &mut links {
        link.sync();
    }
    assert_same(&source, &stock);
    assert_same(&source, &chained);

    // The replay's own mode must not touch what the log has settled, the old keyless table included.
    let log =
        output_of(source.client("mariadb-binlog").arg(source.datadir().join("binlog.000001")));
    let replayed = server_in("GENERATE").start();
    replayed.run_script(&log);
    assert_same(&source, &replayed);
    assert!(!String::from_utf8_lossy(&log).contains("pk_guard_"));
}

#[test]
fn rows_are_numbered_alike_whatever_their_order_and_counter_on_the_replica() {
    let source = server_in("GENERATE").binlog().start();
    let replica = server().plugin(Plugin::Absent).start();
    let mut link = replica.replicate_from(&source);
    let mut session = source.connect();
    for engine in ["InnoDB", "MyISAM", "Aria", "MEMORY"] {
        session.run(format!(
            "CREATE OR REPLACE TABLE t (id INT AUTO_INCREMENT, name CHAR(9), PRIMARY KEY (id, name)) ENGINE={engine}; \
             INSERT INTO t SELECT seq * 7 % 50 + 1, seq FROM seq_1_to_100"
        ));
        link.sync();
        replica.connect().run("ALTER TABLE t AUTO_INCREMENT = 900, ORDER BY name DESC");
        session
            .run("ALTER TABLE t MODIFY id INT, DROP PRIMARY KEY; UPDATE t SET id = my_row_id + id");
        link.sync();
        assert_same(&source, &replica);
    }
}

#[test]
fn writes_during_a_key_swap_reach_a_parallel_replica_on_the_same_rows() {
    let source = server_in("GENERATE").binlog().start();
    let replica = server().plugin(Plugin::Absent).option("--slave-parallel-threads=4").start();
    let mut link = replica.replicate_from(&source);
    let (mut session, mut writer) = (source.connect(), source.connect());
    session.run("CREATE TABLE t (PRIMARY KEY (id)) SELECT seq * 1000 id FROM seq_1_to_5000");
    let mut written = 0;
    for (two_phase, algorithm) in [(0, "COPY"), (0, "INPLACE"), (1, "COPY"), (1, "INPLACE")] {
        std::thread::scope(|scope| {
            let swap = scope.spawn(|| {
                session.run(format!("SET binlog_alter_two_phase = {two_phase}"));
                session.run(format!("ALTER TABLE t DROP PRIMARY KEY, ALGORITHM={algorithm}"));
            });
            while !swap.is_finished() {
                written += 1;
                writer.run(format!("INSERT INTO t VALUES ({})", written * 1000 + 1));
            }
        });
        link.sync();
        assert_same(&source, &replica);
        session.run("ALTER TABLE t ADD PRIMARY KEY (id)");
    }
}

#[test]
fn two_sources_feed_one_replica_and_a_failover_keeps_the_keys_going() {
    let [first, second] = [1, 2].map(|domain| {
        server_in("GENERATE").binlog().option(format!("--gtid-domain-id={domain}")).start()
    });
    let promoted =
        server().plugin(Plugin::Absent).binlog().option("--slave-parallel-threads=2").start();
    let mut expected = contents(&mut promoted.connect());
    for (source, name) in [(&first, "first"), (&second, "second")] {
        let mut link = promoted.link(source, name);
        link.configure("MASTER_USE_GTID=slave_pos").start();
        let mut session = source.connect();
        history(session.run("CREATE TABLE IF NOT EXISTS legacy (a INT)"), name);
        expected.extend(contents(&mut session));
        link.sync().stop();
    }
    assert_eq!(contents(&mut promoted.connect()), expected);

    promoted
        .connect()
        .run("INSERT INTO plainfirst (a) VALUES (8), (9); DELETE FROM plainfirst WHERE a = 8");
    first.connect().run("SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos");
    first.link(&promoted, "").configure("MASTER_USE_GTID=slave_pos").start().sync();
    assert_same(&promoted, &first);
}

#[test]
fn a_replica_warns_by_default_and_in_enforce_stops_until_allowed() {
    let source = server().plugin(Plugin::Absent).binlog().start();
    let replica = server().start();
    let mut link = replica.replicate_from(&source);
    let (mut session, mut admin) = (source.connect(), replica.connect());
    session.run("CREATE TABLE legacy (a INT); INSERT INTO legacy VALUES (1)");
    link.sync();
    assert_eq!(admin.status("Pk_guard_warned"), 1);
    assert_eq!(replica.log_lines_with("replicated DDL leaves `test`.`legacy`").len(), 1);

    let statements = [
        "CREATE OR REPLACE TABLE t (a INT)",
        "CREATE OR REPLACE TABLE t LIKE legacy",
        "CREATE OR REPLACE TABLE t SELECT * FROM legacy",
        "SET STATEMENT binlog_format = STATEMENT FOR CREATE OR REPLACE TABLE t SELECT * FROM legacy",
        "DROP INDEX `PRIMARY` ON t",
        "SET STATEMENT binlog_alter_two_phase = ON FOR ALTER TABLE t DROP PRIMARY KEY",
    ];
    for (threads, remedy) in
        [(0, "pk_guard_replicated_ddl = OFF"), (2, "pk_guard_exempt = 'test.t'")]
    {
        link.stop();
        admin.run(format!("SET GLOBAL slave_parallel_threads = {threads}"));
        link.start();
        for statement in statements {
            println!("case {statement}");
            admin.run("SET GLOBAL pk_guard_replicated_ddl = ENFORCE, GLOBAL pk_guard_exempt = ''");
            session.run("CREATE OR REPLACE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
            link.sync();
            let before = contents(&mut admin);
            session.run(statement);
            let error = link.try_sync().unwrap_err();
            assert_eq!(error.code, REFUSED, "{error}");
            assert!(error.message.contains("pk_guard_replicated_ddl"), "{error}");
            assert_eq!(contents(&mut admin), before);

            admin.run(format!("SET GLOBAL {remedy}"));
            link.start_sql().sync();
            assert_same(&source, &replica);
        }
    }
    assert_eq!(admin.status("Pk_guard_warned"), 1);
}
