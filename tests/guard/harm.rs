//! Statements that a stock server passes, and that a hook of ours could easily crash on.

use std::{fs, thread};

use testkit::dialect::either;
use testkit::{Feature, wait_until};

use testkit::guard::*;

#[test]
#[ignore = "for MySQL"]
fn writes_go_through_a_duality_view_on_mysql() {
    if Feature::DualityViews.is_absent_and_noted() {
        return;
    }
    let server = server_in("GENERATE").start();
    let mut session = server.session();
    session.run(
        "CREATE TABLE keyless (a INT); INSERT INTO keyless VALUES (1); \
         CREATE TABLE t (id INT PRIMARY KEY, v INT); \
         CREATE JSON DUALITY VIEW dv AS \
         SELECT JSON_DUALITY_OBJECT(WITH (INSERT, UPDATE, DELETE) '_id' : id, 'v' : v) FROM t",
    );
    session.run(r#"INSERT INTO dv VALUES ('{"_id": 1, "v": 2}')"#);
    assert_eq!(session.rows("SELECT * FROM t"), [["1", "2"]]);
    assert_eq!(
        session.run(r#"DELETE FROM dv WHERE data->"$._id" = 1"#).number("SELECT COUNT(*) FROM t"),
        0
    );
}

#[test]
fn an_update_may_call_routines_under_any_alias_and_comment() {
    let server = server_in("WARN").option("--log-bin-trust-function-creators").start();
    let mut session = server.session();
    session.run(
        "CREATE TABLE other (id INT PRIMARY KEY); INSERT INTO other VALUES (7); \
         CREATE FUNCTION f() RETURNS INT READS SQL DATA RETURN (SELECT id FROM other); \
         CREATE TABLE x (a INT, m BIGINT INVISIBLE COMMENT 'pk_guard:key:2'); INSERT INTO x VALUES (1)",
    );
    let update = "UPDATE x AS pk_guard_fill SET m = f()";
    assert_eq!(session.run(update).number("SELECT m FROM x"), 7);
    session.run("CREATE TRIGGER noted AFTER UPDATE ON x FOR EACH ROW SET @seen = f()");
    session.run("UPDATE x SET m = NULL").run(update);
    assert_eq!(session.number("SELECT m FROM x"), 7);
}

#[test]
fn a_load_outlasts_a_rename_that_makes_it_open_its_tables_again() {
    let options = ["--secure-file-priv=", "--log-bin-trust-function-creators"];
    let server = server_in("GENERATE").options(options).start();
    let file = server.directory().join("tmp/rows.txt");
    fs::write(&file, "1\t2\n3\t4\n").unwrap();
    let [mut session, mut reader, mut renamer, mut loader] = [(); 4].map(|()| server.session());
    session.run(
        "CREATE TABLE t (a INT, b INT); CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE m (id INT PRIMARY KEY); \
         CREATE FUNCTION f() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM a); \
         CREATE TRIGGER counted BEFORE INSERT ON t FOR EACH ROW SET @count = f()",
    );
    let mut wait_for_waiters = |count| {
        wait_until("the statement waits", || session.threads("%metadata lock").len() == count);
    };
    // The RENAME locks `a` and waits for `m`. The load opens `t` and waits for `a`, and then the RENAME wants `t`.
    reader.run("BEGIN; SELECT * FROM m");
    thread::scope(|scope| {
        scope.spawn(|| renamer.run("RENAME TABLE a TO z, z TO a, m TO z, z TO m, t TO z, z TO t"));
        wait_for_waiters(1);
        scope.spawn(|| loader.run(format!("LOAD DATA INFILE '{}' INTO TABLE t", file.display())));
        wait_for_waiters(2);
        reader.run("COMMIT");
    });
    assert_eq!(session.rows("SELECT * FROM t"), [["1", "2"], ["3", "4"]]);
}

/// InnoDB cannot always recover an instant ALTER that has moved a column (MDEV-37467).
#[test]
fn a_new_column_goes_where_a_stock_server_would_put_it() {
    let server = server_in("GENERATE").binlog().start();
    let mut session = server.session();
    session.run("CREATE TABLE t (a INT); INSERT INTO t VALUES (1)");
    session.run(either("SET GLOBAL innodb_instant_alter_column_allowed = add_last", "DO 0"));
    for column in ["b INT", "c INT AS (a + 1) VIRTUAL"] {
        let alter = format!("ALTER TABLE t ADD {column}, ALGORITHM=INSTANT");
        let events = session.run(&alter).records("SHOW BINLOG EVENTS");
        assert!(events.iter().any(|event| event["Info"].contains(&alter)), "{alter}");
    }
}
