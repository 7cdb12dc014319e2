//! Triggers, foreign keys, grants, views and routines keep working, or the table is declined.

use testkit::Server;
use testkit::dialect::{either, is_mariadb};

use crate::command::{DECLINED, DONE};
use crate::fleet::{DURING_COPY, definition, fleet};

pub const FAMILY: &str = "
    CREATE TABLE parent (id INT PRIMARY KEY); INSERT parent VALUES (1), (2);
    CREATE TABLE t (a INT, up INT, next INT, KEY (a), FOREIGN KEY (up) REFERENCES parent (id),
      CONSTRAINT to_itself FOREIGN KEY (next) REFERENCES t (a));
    CREATE TABLE child (id INT PRIMARY KEY, a INT, b INT, CONSTRAINT to_t FOREIGN KEY (a) REFERENCES t (a) ON DELETE CASCADE, KEY (b));
    INSERT t VALUES (1, 1, NULL), (3, 2, NULL); INSERT t VALUES (2, 1, 1); INSERT child VALUES (1, 1, 0), (3, 3, 0)";

pub fn triggers(server: &Server) -> Vec<Vec<String>> {
    server.connect().rows(
        "SELECT TRIGGER_NAME, EVENT_OBJECT_TABLE, ACTION_TIMING, EVENT_MANIPULATION, ACTION_ORDER, TRIM(';' FROM ACTION_STATEMENT), \
         SQL_MODE, DEFINER, COLLATION_CONNECTION FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = 'test' ORDER BY 1",
    )
}

#[test]
fn triggers_stay_as_they_were_and_do_not_fire() {
    let fleet = fleet();
    fleet.create(
        r#"CREATE TABLE t (a INT, b VARCHAR(20)); INSERT t VALUES (1, ''), (1, '');
         CREATE TABLE audit (id SERIAL, what TEXT, PRIMARY KEY (id));
         CREATE USER IF NOT EXISTS owner@localhost; GRANT ALL ON test.* TO owner@localhost;
         CREATE TRIGGER z BEFORE INSERT ON t FOR EACH ROW SET NEW.b = CONCAT(NEW.b, 'it''s\\');
         CREATE DEFINER = owner@localhost TRIGGER y BEFORE INSERT ON test.t FOR EACH ROW BEGIN
           DECLARE n INT DEFAULT (SELECT COUNT(*) FROM t); -- FOR EACH ROW
           SET NEW.b = CONCAT(NEW.b, n, 'é');
         END;
         SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', collation_connection = latin1_bin;
         CREATE TRIGGER "first" BEFORE INSERT ON "t" FOR EACH ROW PRECEDES z SET NEW."b" = 'ü\';
         CREATE TRIGGER gone AFTER DELETE ON t FOR EACH ROW INSERT audit SET what = OLD.a"#,
    );
    let before = triggers(&fleet.source);
    let change = || fleet.write("INSERT t VALUES (2, ''), (3, ''); DELETE FROM t WHERE a = 1");
    fleet.run_with(&[], DURING_COPY, change).is(DONE);
    fleet.write("INSERT t VALUES (4, ''); DELETE FROM t WHERE a = 3");
    fleet.assert_settled("t");
    for server in fleet.servers() {
        assert_eq!(triggers(server), before);
        assert_eq!(server.session().column("SELECT b FROM t"), ["ü\\it's\\2é", "ü\\it's\\2é"]);
        assert_eq!(server.session().column("SELECT what FROM audit ORDER BY id"), ["1", "1", "3"]);
    }
}

#[test]
fn foreign_keys_stay_at_both_ends() {
    let fleet = fleet();
    fleet.create(FAMILY);
    fleet.create(
        "CREATE DATABASE other; CREATE TABLE other.far (a INT, CONSTRAINT far FOREIGN KEY (a) REFERENCES test.t (a));
         SET foreign_key_checks = 0; INSERT t VALUES (9, 9, 99)",
    );
    let definitions = || ["t", "child"].map(|it| definition(&fleet.source, it));
    let before = definitions();
    fleet
        .run_with(&[], DURING_COPY, || {
            fleet.write("UPDATE t SET up = 1 WHERE a = 3; DELETE FROM parent WHERE id = 2")
        })
        .is(DONE);
    fleet.assert_settled("t");
    let mut session = fleet.source.session();
    assert!(session.fails("INSERT t VALUES (30, 9, NULL)", 1452).contains("t_ibfk_1"));
    assert!(session.fails("DELETE FROM t WHERE a = 1", 1451).contains("to_itself"));
    assert!(session.fails("INSERT other.far VALUES (77)", 1452).contains("`far`"));
    session.run("INSERT other.far VALUES (1); DELETE FROM t WHERE a = 3");
    assert_eq!(session.column("SELECT id FROM child"), ["1"]);
    fleet.fix(&["--remove"]);
    assert_eq!(definitions(), before);
}

#[test]
fn a_table_that_cascades_reach_is_locked_for_the_copy() {
    let fleet = fleet();
    fleet.create(
        "CREATE TABLE top (id INT PRIMARY KEY); INSERT top VALUES (1), (2);
         CREATE TABLE parent (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES top (id) ON DELETE CASCADE);
         CREATE TABLE t (up INT, CONSTRAINT up FOREIGN KEY (up) REFERENCES parent (id) ON DELETE CASCADE);
         INSERT parent VALUES (1), (2); INSERT t VALUES (1), (1), (2)",
    );
    fleet.run(&["test.t"]).is(DONE).says("Writes wait, since the foreign key `up` changes rows");
    std::thread::scope(|scope| {
        let cascade = || {
            scope.spawn(|| fleet.write("DELETE FROM top WHERE id = 1"));
            crate::disturbances::wait_for_lock_of(&fleet.source, "DELETE FROM top");
        };
        fleet.run_with(&[], DURING_COPY, cascade).is(DONE);
    });
    assert_eq!(fleet.source.session().column("SELECT up FROM t"), ["2"]);
    fleet.assert_settled("t");
}

#[test]
fn grants_views_and_routines_keep_working() {
    let fleet = fleet();
    fleet.create(
        "CREATE TABLE t (a INT, b INT, KEY k (a)); CREATE VIEW v AS SELECT * FROM t FORCE INDEX (k);
         CREATE PROCEDURE p() INSERT INTO t VALUES (1, 2);
         CREATE OR REPLACE USER app@localhost; GRANT SELECT (a), INSERT ON t TO app@localhost",
    );
    fleet.run(&["--visible=id", "test.t"]).is(DECLINED).says("the procedure `test`.`p`");
    fleet.fix(&[]);
    assert_eq!(
        fleet
            .source
            .session()
            .run("CALL p(); INSERT v VALUES (3, 4)")
            .rows("SELECT * FROM v")
            .len(),
        2
    );
    assert_eq!(
        fleet
            .source
            .session_as("app", Some("test"))
            .run("INSERT t VALUES (5, 6)")
            .number("SELECT SUM(a) FROM t"),
        9
    );

    fleet.create("CREATE VIEW ids AS SELECT my_row_id FROM t");
    fleet.run(&["--remove", "test.t"]).is(DECLINED).says("the view `test`.`ids` uses the column");
    fleet.create("DROP VIEW ids; CREATE INDEX both_ ON t (a, my_row_id)");
    fleet.run(&["--remove", "test.t"]).is(DECLINED).says("the index `both_`");

    fleet.create("CREATE OR REPLACE TABLE t (a INT NOT NULL, b INT, UNIQUE k (a))");
    fleet.fix(&[]).says("keep the index");
    fleet.source.session().run("SELECT * FROM v");
}

#[test]
fn what_would_break_is_named() {
    let fleet = fleet();
    fleet.create(
        "CREATE TABLE part (a INT) ENGINE=MyISAM; CREATE TABLE whole (a INT) ENGINE=MERGE UNION=(part);
         CREATE TABLE t (a INT, b INT); CREATE OR REPLACE USER app@localhost; GRANT SELECT (a, b) ON t TO app@localhost",
    );
    fleet.run(&["--execute", "test.part"]).is(DECLINED).says("the MERGE table `test`.`whole`");
    let outcome = fleet.run(&["--execute", "test.t"]);
    outcome
        .is(either(DECLINED, DONE))
        .says(either("the column grants of 'app'@'localhost'", "Done"));
    fleet.source.session_as("app", Some("test")).run("SELECT * FROM t");
    fleet.create("DROP USER app@localhost");
    if is_mariadb() {
        for routine in ["p() BEGIN DECLARE r ROW TYPE OF test.t; END", "p(r ROW TYPE OF t) DO 1"] {
            fleet.create(format!("CREATE OR REPLACE PROCEDURE {routine}"));
            fleet.run(&["--execute", "test.t"]).is(DECLINED).says("the procedure `test`.`p`");
        }
    }
}

#[test]
fn the_last_insert_id_is_the_applications() {
    let fleet = fleet();
    fleet.create("CREATE TABLE t (a INT); CREATE TABLE orders (id SERIAL, PRIMARY KEY (id)) AUTO_INCREMENT=41");
    let insert = || {
        let mut session = fleet.source.session();
        session.run("INSERT orders VALUES (); INSERT t VALUES (1), (2)");
        assert_eq!((session.driver().last_insert_id(), session.driver().affected_rows()), (0, 2));
        assert_eq!(session.number("SELECT LAST_INSERT_ID()"), 41);
    };
    fleet.run_with(&[], DURING_COPY, insert).is(DONE);
}
