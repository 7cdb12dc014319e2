//! Warnings of what would harm a replica, and what a warning must not change.

use testkit::dialect::{either, is_mariadb, supports};
use testkit::{Connection, Server};

use testkit::guard::*;

fn warnings_with(session: &mut Connection, words: &str) -> usize {
    session
        .warnings()
        .iter()
        .filter(|it| it.level == "Warning" && it.message.contains(words))
        .count()
}

#[test]
fn numbering_the_rows_of_a_keyless_table_in_the_log_is_warned_of() {
    let server = Server::portable().binlog().start();
    let mut session = server.session();
    if is_mariadb() {
        session.run("CREATE SEQUENCE numbers");
    }
    let keyless = "CREATE OR REPLACE TABLE t (a INT, KEY (a)); INSERT INTO t VALUES (NULL), (NULL)";
    let add_key = "ADD id INT AUTO_INCREMENT PRIMARY KEY";
    for (setup, clauses, warnings) in [
        ("DO 0", add_key, 1),
        ("SET GLOBAL pk_guard_mode = ENFORCE, GLOBAL pk_guard_exempt = 'test.t'", add_key, 1),
        ("DO 0", "ADD id SERIAL FIRST, ALGORITHM=COPY", 1),
        ("DO 0", "ADD id INT AUTO_INCREMENT, ADD KEY (id), ORDER BY a", 1),
        ("DO 0", "MODIFY a INT AUTO_INCREMENT", 1),
        ("DO 0", either("ADD id INT DEFAULT NEXTVAL(numbers) PRIMARY KEY", add_key), 1),
        ("DO 0", "ADD COLUMN IF NOT EXISTS a INT AUTO_INCREMENT", 0),
        ("DO 0", "ADD b INT DEFAULT 1", 0),
        ("TRUNCATE t; ALTER TABLE t ADD PRIMARY KEY (a)", "ADD id SERIAL", 0),
        ("CREATE TEMPORARY TABLE t (a INT)", add_key, 0),
        ("SET sql_log_bin = OFF", add_key, 0),
        ("SET GLOBAL pk_guard_mode = OFF", add_key, 0),
    ]
    .into_iter()
    .filter(|(_, clauses, _)| supports(clauses))
    {
        let mut session = server.session();
        session.run(keyless).run(setup).run(format!("ALTER TABLE t {clauses}"));
        assert_eq!(warnings_with(&mut session, "pk-guard-fix"), warnings, "{setup}: {clauses}");
    }

    assert_eq!(server.log_lines_with("numbers the rows of `test`.`t`").len(), 6);
}

#[test]
fn a_stored_program_that_names_our_variables_is_warned_of() {
    const WORDS: &str = "a replica without the plugin stops";
    let source = Server::portable().binlog().start();
    let replica = stock().start();
    let mut link = replica.replicate_from(&source);
    let mut session = source.session();
    for harmless in [
        "CREATE TABLE t (a INT PRIMARY KEY, b TEXT)",
        "CREATE PROCEDURE safe() BEGIN PREPARE s FROM 'SET pk_guard_bypass = ON'; EXECUTE s; END",
        "CALL safe()",
        "CREATE PROCEDURE own(pk_guard_mode INT) SET pk_guard_mode = @@innodb_io_capacity, @pk_guard_bypass = 1",
        "BEGIN NOT ATOMIC SET pk_guard_bypass = OFF; END",
    ].into_iter().filter(supports) {
        assert_eq!(warnings_with(session.run(harmless), WORDS), 0, "{harmless}");
    }
    link.sync();

    let harmful = [
        "CREATE PROCEDURE p() BEGIN SET pk_guard_bypass = ON; SET PK_GUARD_BYPASS = OFF; END",
        "CREATE PROCEDURE q() IF @@global.pk_guard_mode = 'OFF' THEN DO 0; END IF",
        "CREATE FUNCTION f() RETURNS TEXT DETERMINISTIC RETURN @@pk_guard_mode",
        "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.b = @@pk_guard_exempt",
        "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DISABLE DO SET GLOBAL pk_guard_accelerate = ON",
        "ALTER EVENT e DO SET @@session.pk_guard_bypass = 1",
        "EXECUTE IMMEDIATE 'CREATE PROCEDURE r() SET pk_guard_bypass = ON'",
    ];
    let harmful: Vec<_> = harmful.into_iter().filter(supports).collect();
    for definition in &harmful {
        assert_eq!(warnings_with(session.run(definition), WORDS), 1, "{definition}");
    }
    assert_eq!(link.try_sync().unwrap_err().code, 1193);
    source.session().run("CALL p(); CALL q(); DO f(); INSERT INTO t VALUES (1, '')");
    assert_eq!(source.log_lines_with("defines a stored program").len(), harmful.len());
}

#[test]
fn a_handler_for_warnings_does_not_cut_a_routine_short() {
    let server = Server::portable().start();
    let mut session = server.session();
    session.run(
        "CREATE PROCEDURE make() CREATE TABLE u (a INT); \
         CREATE PROCEDURE job() BEGIN DECLARE EXIT HANDLER FOR SQLWARNING, SQLEXCEPTION SET @end = 'early'; \
           CREATE TABLE t (a INT); CALL make(); SET @end = 'late'; END",
    );
    assert_eq!(session.run("CALL job()").scalar("SELECT @end"), "late");
    assert_eq!(session.status("Pk_guard_warned"), 2);
    assert_eq!(warnings_with(session.run("DROP TABLE u; CALL make()"), "primary key"), 1);
}

#[test]
fn by_default_a_statement_waits_for_the_locks_that_it_would_on_a_stock_server() {
    let outcomes = |server: Server| {
        let mut holder = server.session();
        holder.run("CREATE TABLE t (a INT PRIMARY KEY); CREATE TABLE old (a INT)");
        holder.run("BEGIN; INSERT INTO t VALUES (1); INSERT INTO old VALUES (1)");
        let mut session = server.session();
        session.run(format!("SET lock_wait_timeout = {}", either(0, 1)));
        [
            "CREATE TABLE t (a INT)",
            "CREATE TABLE IF NOT EXISTS old (a INT)",
            "CREATE TABLE copy LIKE old",
            "ALTER TABLE t DROP PRIMARY KEY",
            "ALTER TABLE t DROP missing",
            "ALTER TABLE old RENAME t",
            "RENAME TABLE old TO older",
        ]
        .map(|sql| outcome(&mut session, sql))
    };
    let guarded = outcomes(Server::portable().start());
    assert_eq!(guarded, outcomes(stock().start()));
    assert!(guarded.contains(&1205) && guarded.contains(&0), "{guarded:?}");
}
