//! What a guarded source logs, and what a guarded replica does with a log.

use testkit::dialect::{either, program, supports};
use testkit::mysql::ChangeUserOpts;
use testkit::{Connection, Server, output_of};

use testkit::guard::*;

/// Every way to gain and lose a generated key, on tables whose names end in `suffix`.
fn history(session: &mut Connection, suffix: &str) {
    for statement in [
        "CREATE TABLE plain# (a INT NOT NULL, b VARCHAR(9) CHARSET utf8mb4 DEFAULT 'é\\x', d DATE)",
        "INSERT INTO plain# (a) VALUES (3), (1), (1), (2)",
        "DELETE FROM plain# WHERE a = 1 ORDER BY my_row_id LIMIT 1",
        either("CREATE TABLE IF NOT EXISTS `é#` LIKE legacy", "CREATE TABLE `é#` (a INT)"),
        "INSERT INTO `é#` (a) VALUES (1)",
        "ALTER TABLE plain# ADD PRIMARY KEY (a)",
        "ALTER TABLE plain# DROP PRIMARY KEY",
        "INSERT INTO plain# (a) VALUES (1)",
        "CREATE TABLE `sorted#` (`é` INT PRIMARY KEY) ENGINE=MyISAM",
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
    session.run(either(
        format!("EXECUTE IMMEDIATE _utf8mb4 x'{hex}'"),
        format!("SET @text = _utf8mb4 x'{hex}'; PREPARE s FROM @text; EXECUTE s"),
    ));
}

#[track_caller]
fn assert_same(source: &Server, replica: &Server) {
    assert_same_contents(&mut source.session(), &mut replica.session());
}

#[test]
fn every_kind_of_replica_ends_as_the_source() {
    // As MySQL comes.
    let gtids = either(vec![], vec!["--gtid-mode=ON", "--enforce-gtid-consistency=ON"]);
    let source = server_in("OFF").options(gtids.clone()).binlog().start();
    let stock = stock().options(gtids.clone()).binlog().option("--binlog-format=MIXED").start();
    let chained = server_in("GENERATE")
        .options(gtids.clone())
        .options(["--loose-slave-parallel-threads=4", "--pk-guard-replicated-ddl=ENFORCE"])
        .option("--pk-guard-exempt=test.legacy")
        .start();
    let mut links = [stock.replicate_from(&source), chained.replicate_from(&stock)];
    source.session().run(
        "CREATE TABLE legacy (a INT, b VARCHAR(9) CHARSET utf8mb4 DEFAULT 'é\\\\', d DATE); \
         SET GLOBAL pk_guard_mode = GENERATE",
    );
    let sessions = [
        "NAMES utf8mb4",
        "NAMES latin1, sql_mode = 'ORACLE,NO_BACKSLASH_ESCAPES,NO_AUTO_VALUE_ON_ZERO', sql_quote_show_create = 0",
        "sql_mode = 'MYSQL323,ANSI', binlog_alter_two_phase = ON, auto_increment_increment = 5",
        "NAMES latin1, sql_mode = ANSI, auto_increment_increment = 3",
        either("NAMES utf8mb3", "sql_require_primary_key = ON"),
    ];
    for format in ["ROW", "MIXED", "STATEMENT"] {
        for (number, settings) in sessions.into_iter().filter(supports).enumerate() {
            let mut session = source.session();
            session.run(format!("SET {settings}, binlog_format = {format}"));
            history(&mut session, &format!("_{format}{number}"));
        }
    }
    // In Shift JIS, the second byte of these characters is a backslash and a backtick.
    run_in_own_charset(
        source.session().run("SET NAMES sjis"),
        "CREATE TABLE `ソチ(` (a INT COMMENT 'ソ')",
    );

    assert_eq!(keyless_tables(&mut source.session()).len(), 1);
    for link in &mut links {
        link.sync();
    }
    assert_same(&source, &stock);
    assert_same(&source, &chained);

    // The replay's own mode must not touch what the log has settled, the old keyless table included.
    let log = output_of(
        source.client(program("mariadb-binlog")).arg(source.datadir().join("binlog.000001")),
    );
    let replayed = server_in("GENERATE").options(gtids.clone());
    // Without a binary log, a stock MySQL 8.0.30 fails to replay a CREATE … SELECT that has a GTID.
    let replayed = either(replayed.clone(), replayed.binlog()).start();
    replayed.run_script(&log);
    assert_same(&source, &replayed);
    assert!(!String::from_utf8_lossy(&log).contains("pk_guard_"));
}

#[test]
fn rows_are_numbered_alike_whatever_their_order_and_counter_on_the_replica() {
    let source = server_in("GENERATE").binlog().start();
    let replica = stock().start();
    let mut link = replica.replicate_from(&source);
    let mut session = source.session();
    for engine in ["InnoDB", "MyISAM", "Aria", "MEMORY"] {
        session.run(format!(
            "CREATE OR REPLACE TABLE t (id INT AUTO_INCREMENT, name CHAR(9), PRIMARY KEY (id, name)) ENGINE={engine}; \
             INSERT INTO t SELECT seq * 7 % 50 + 1, seq FROM seq_1_to_100"
        ));
        link.sync();
        replica.session().run("ALTER TABLE t AUTO_INCREMENT = 900, ORDER BY name DESC");
        session
            .run("ALTER TABLE t MODIFY id INT, DROP PRIMARY KEY; UPDATE t SET id = my_row_id % 1000 + id");
        link.sync();
        assert_same(&source, &replica);
    }
}

#[test]
fn writes_during_a_key_swap_reach_a_parallel_replica_on_the_same_rows() {
    let source = server_in("GENERATE").binlog().start();
    let replica = stock().option("--loose-slave-parallel-threads=4").start();
    let mut link = replica.replicate_from(&source);
    let (mut session, mut writer) = (source.session(), source.session());
    session.run("CREATE TABLE t (PRIMARY KEY (id)) SELECT seq * 1000 id FROM seq_1_to_5000");
    let mut written = 0;
    let on_mariadb = [(0, "COPY"), (0, "INPLACE"), (1, "COPY"), (1, "INPLACE")];
    for &(two_phase, algorithm) in either(&on_mariadb[..], &[(0, "DEFAULT")]) {
        std::thread::scope(|scope| {
            let swap = scope.spawn(|| {
                if supports("binlog_alter_two_phase") {
                    session.run(format!("SET binlog_alter_two_phase = {two_phase}"));
                }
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
fn two_sources_feed_one_replica_and_a_failover_keeps_the_keys_going_on_mariadb() {
    let [first, second] = [1, 2].map(|domain| {
        server_in("GENERATE").binlog().option(format!("--gtid-domain-id={domain}")).start()
    });
    let promoted = stock().binlog().option("--loose-slave-parallel-threads=2").start();
    let mut expected = contents(&mut promoted.session());
    for (source, name) in [(&first, "first"), (&second, "second")] {
        let mut link = promoted.link(source, name);
        link.configure("MASTER_USE_GTID=slave_pos").start();
        let mut session = source.session();
        history(session.run("CREATE TABLE IF NOT EXISTS legacy (a INT)"), name);
        expected.extend(contents(&mut session));
        link.sync().stop();
    }
    assert_eq!(contents(&mut promoted.session()), expected);

    promoted
        .session()
        .run("INSERT INTO plainfirst (a) VALUES (8), (9); DELETE FROM plainfirst WHERE a = 8");
    first.session().run("SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos");
    first.link(&promoted, "").configure("MASTER_USE_GTID=slave_pos").start().sync();
    assert_same(&promoted, &first);
}

#[test]
fn a_replica_warns_by_default_and_in_enforce_stops_until_allowed() {
    let source = stock().binlog().start();
    let replica = server().option("--pk-guard-recreate-seconds=0").start();
    let mut link = replica.replicate_from(&source);
    let (mut session, mut admin) = (source.session(), replica.session());
    session.run("CREATE TABLE legacy (a INT); INSERT INTO legacy VALUES (1)");
    link.sync();
    assert_eq!(admin.status("Pk_guard_warned"), 1);
    assert_eq!(replica.log_lines_with("replicated DDL leaves `test`.`legacy`").len(), 1);

    let statements = [
        "CREATE OR REPLACE TABLE t (a INT)",
        "CREATE OR REPLACE TABLE t LIKE legacy",
        "CREATE OR REPLACE TABLE t SELECT * FROM legacy",
        "SET STATEMENT binlog_format = STATEMENT FOR CREATE OR REPLACE TABLE t SELECT * FROM legacy",
        "CREATE TABLE u (a INT)",
        "CREATE TABLE u LIKE legacy",
        "CREATE TABLE u SELECT * FROM legacy",
        "DROP INDEX `PRIMARY` ON t",
        "SET STATEMENT binlog_alter_two_phase = ON FOR ALTER TABLE t DROP PRIMARY KEY",
    ];
    for (threads, remedy) in
        [(either(0, 1), "pk_guard_replicated_ddl = OFF"), (2, "pk_guard_exempt = 'test.t, test.u'")]
    {
        link.stop();
        admin.run(format!("SET GLOBAL slave_parallel_threads = {threads}"));
        link.start();
        for statement in statements.into_iter().filter(supports) {
            println!("case {statement}");
            admin.run("SET GLOBAL pk_guard_replicated_ddl = ENFORCE, GLOBAL pk_guard_exempt = ''");
            session.run("DROP TABLE IF EXISTS u; CREATE OR REPLACE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
            link.sync();
            let before = contents(&mut admin);
            session.run(statement);
            let error = link.try_sync().unwrap_err();
            assert_eq!(error.code, REFUSED, "{error}");
            // MySQL has the cause in its error log only.
            assert!(
                either(error.message, replica.error_log()).contains("set pk_guard_replicated_ddl")
            );
            assert_eq!(contents(&mut admin), before);

            admin.run(format!("SET GLOBAL {remedy}"));
            link.stop_sql().start_sql().sync();
            assert_same(&source, &replica);
        }
    }
    assert_eq!(admin.status("Pk_guard_warned"), 1);
}

#[test]
fn a_connection_that_replayed_a_log_is_a_client_again_once_a_pool_resets_it() {
    // With a cache, 10.5 hands a new connection what is left of an old one.
    let server = server().binlog().option("--thread-cache-size=0").start();
    let mut admin = server.session();
    admin.run("CREATE USER app@localhost; GRANT ALL ON test.* TO app@localhost; FLUSH LOGS");
    let log = output_of(
        server.client(program("mariadb-binlog")).arg(server.datadir().join("binlog.000001")),
    );
    let log = String::from_utf8_lossy(&log);
    let event =
        format!("BINLOG '{}'", log.split("BINLOG '").nth(1).unwrap().split('\'').next().unwrap());
    let pseudo_mode = either("SET pseudo_slave_mode = 1", "SET pseudo_replica_mode = 1");
    let mut tables = (0..).map(|number| format!("CREATE TABLE test.t{number} (a INT)"));
    let mut creates = |session: &mut Connection| outcome(session, tables.next().unwrap()) == 0;

    for preamble in ["DO 0", pseudo_mode] {
        for next_user in [None, Some("root"), Some("app")] {
            let mut pooled = server.session();
            assert!(!creates(pooled.run(preamble)) && creates(pooled.run(&event)));
            match next_user {
                None => pooled.driver().reset().unwrap(),
                Some(user) => {
                    let account = ChangeUserOpts::new().with_user(Some(user.into()));
                    pooled.driver().change_user(account).unwrap();
                }
            }
            assert!(!creates(&mut pooled), "{preamble}, then {next_user:?}");
            // Only an account that may replay a log gets back in.
            let _ = pooled.try_run(pseudo_mode);
            assert_eq!(pooled.try_run(&event).is_ok(), next_user != Some("app"));
            assert_eq!(creates(&mut pooled), next_user != Some("app"));
        }
    }
    // A log may hold this statement, which clears the session's counters.
    assert!(creates(admin.run(pseudo_mode).run(&event).run("FLUSH STATUS")));
}
