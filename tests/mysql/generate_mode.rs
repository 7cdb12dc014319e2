//! Generated keys, and a replica without the plugin that follows them.

use testkit::{Connection, Plugin};

use crate::dialect::{NUMBERS, with_numbers};
use crate::servers::mysql;
use crate::support::{REFUSED, assert_same_contents, definition};

#[test]
fn a_stock_replica_ends_with_the_same_keys_in_every_format() {
    let source = mysql().binlog().option("--pk-guard-mode=GENERATE").start();
    let replica = mysql().plugin(Plugin::Absent).start();
    let mut link = replica.replicate_from(&source);
    source.connect().run(NUMBERS);
    for settings in [
        "binlog_format = ROW",
        "binlog_format = MIXED, sql_mode = ANSI, NAMES latin1",
        "binlog_format = STATEMENT, NAMES sjis, sql_require_primary_key = ON",
    ] {
        let session = &mut source.connect();
        session.run(format!("DROP DATABASE test; CREATE DATABASE test; USE test; SET {settings}"));
        a_real_key_replaces_the_generated_one(session);
        a_swap_in_two_statements_works(session);
        only_our_own_unused_key_is_dropped(session);
        statements_can_run_again(session);
        selected_rows_are_numbered_once(session, settings.contains("STATEMENT"));
        link.sync();
        assert_same_contents(&mut source.connect(), &mut replica.connect());
    }

    let dump =
        testkit::output_of(source.client("mysqldump").args(["--set-gtid-purged=OFF", "test"]));
    let mut session = source.connect();
    source.run_script(dump);
    session.run("ALTER TABLE again ADD PRIMARY KEY (a)");
    assert!(!definition(&mut session, "again").contains("my_row_id"));
}

fn a_real_key_replaces_the_generated_one(session: &mut Connection) {
    for (number, clause) in [
        "ADD PRIMARY KEY (a)",
        "ADD CONSTRAINT k PRIMARY KEY (a)",
        "ADD id INT AUTO_INCREMENT PRIMARY KEY",
        "MODIFY a BIGINT PRIMARY KEY",
        "DROP PRIMARY KEY, ADD PRIMARY KEY (a)",
    ]
    .iter()
    .enumerate()
    {
        let generated = session.status("Pk_guard_generated");
        let notes = session.run(format!("CREATE TABLE r{number} (a INT NOT NULL)")).warnings();
        assert_eq!((notes.len(), &*notes[0].level, notes[0].code), (1, "Note", REFUSED));
        assert_eq!(session.status("Pk_guard_generated"), generated + 1);
        session.run(format!("INSERT INTO r{number} VALUES (2), (1)"));
        assert_eq!(session.rows(format!("SELECT * FROM r{number}")), [["2"], ["1"]]);

        session.run(format!("ALTER TABLE r{number} {clause}"));
        let columns = session.column(format!("SHOW COLUMNS FROM r{number}"));
        assert!(!columns.contains(&"my_row_id".into()), "{clause}");
    }
}

fn a_swap_in_two_statements_works(session: &mut Connection) {
    session.run(with_numbers(
        "CREATE TABLE swapped (id INT PRIMARY KEY, a INT NOT NULL);
         INSERT INTO swapped SELECT seq, -seq FROM seq_1_to_3000; ALTER TABLE swapped DROP PRIMARY KEY",
    ));
    assert_eq!(session.number("SELECT COUNT(*) FROM swapped WHERE my_row_id = id"), 3000);
    session.run("ALTER TABLE swapped ADD PRIMARY KEY (a); ALTER TABLE swapped DROP PRIMARY KEY");
}

fn only_our_own_unused_key_is_dropped(session: &mut Connection) {
    session.run(
        "CREATE TABLE own (my_row_id SERIAL INVISIBLE PRIMARY KEY, a INT NOT NULL);
         CREATE TABLE parent (a INT NOT NULL);
         CREATE TABLE child (p BIGINT UNSIGNED, FOREIGN KEY (p) REFERENCES parent (my_row_id))",
    );
    session.fails("ALTER TABLE own ADD PRIMARY KEY (a)", 1068);
    for checks in ["OFF", "ON"] {
        session.run(format!("SET foreign_key_checks = {checks}"));
        session.fails("ALTER TABLE parent ADD PRIMARY KEY (a)", 1829);
    }
}

fn statements_can_run_again(session: &mut Connection) {
    session.run(
        "CREATE PROCEDURE make() BEGIN DROP TABLE IF EXISTS again; CREATE TABLE again (a INT);
           ALTER TABLE again ADD PRIMARY KEY (a); DROP TABLE again; END;
         CALL make(); CALL make(); PREPARE s FROM 'CREATE TABLE IF NOT EXISTS again (a INT)';
         EXECUTE s; DROP TABLE again; EXECUTE s; EXECUTE s; INSERT INTO again VALUES (1)",
    );
}

fn selected_rows_are_numbered_once(session: &mut Connection, logs_statements: bool) {
    session
        .run("PREPARE s FROM 'CREATE TABLE copied SELECT a + ? AS a FROM swapped'; SET @one = 1");
    if logs_statements {
        assert!(session.fails("EXECUTE s USING @one", REFUSED).contains("STATEMENT"));
        return;
    }
    session.run("EXECUTE s USING @one; DROP TABLE copied; EXECUTE s USING @one");
    assert_eq!(session.number("SELECT COUNT(DISTINCT my_row_id) FROM copied"), 3000);
    session.fails("CREATE TABLE clash SELECT a, 7 AS my_row_id FROM swapped", REFUSED);
}
