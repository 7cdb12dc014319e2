//! The same statements on a stock server and under GENERATE.

use testkit::Connection;
use testkit::dialect::supports;

use testkit::guard::*;

/// All that a client hears of a statement.
fn answer(session: &mut Connection, sql: &str) -> String {
    let code = outcome(session, sql);
    let (id, rows) = (session.driver().last_insert_id(), session.driver().affected_rows());
    let warnings = session.warnings().into_iter().map(|it| it.code).filter(|&code| code != REFUSED);
    let warnings: Vec<_> = warnings.collect();
    format!(
        "{code}, id {id}, {rows} rows, {warnings:?}, then {}",
        session.scalar("SELECT LAST_INSERT_ID()")
    )
}

#[test]
fn ids_warnings_and_rows_are_those_of_a_stock_server() {
    let servers = [stock(), server_in("GENERATE")]
        .map(|server| server.binlog().option("--secure-file-priv=").start());
    let file = servers[0].directory().join("tmp/rows");
    std::fs::write(&file, "80\t20\n81\t21\n").unwrap();
    let load = format!("LOAD DATA INFILE '{}' INTO TABLE line", file.display());
    let lines = [
        "(n INT NOT NULL, u INT UNIQUE)",
        "(n INT NOT NULL, u INT UNIQUE) ENGINE=MyISAM",
        "(n INT NOT NULL, u INT UNIQUE) ENGINE=MEMORY",
        "(n INT NOT NULL, u INT) PARTITION BY HASH (n DIV 100) PARTITIONS 2",
        "(n INT NOT NULL, u INT UNIQUE) ENGINE=Aria",
    ];
    for (line, format) in lines.into_iter().zip(["ROW", "MIXED", "ROW", "MIXED", "ROW"]) {
        let mut sessions = servers.each_ref().map(|server| server.session());
        for session in &mut sessions {
            session.run(format!(
                "SET binlog_format = {format}; CREATE OR REPLACE TABLE line {line}; DROP TABLE IF EXISTS copy; \
                 CREATE OR REPLACE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT=41"
            ));
        }
        for sql in [
            "INSERT INTO orders VALUES ()",
            "INSERT INTO line VALUES (LAST_INSERT_ID(), NULL)",
            "INSERT INTO line VALUES (LAST_INSERT_ID(), 1), (LAST_INSERT_ID(), NULL)",
            "INSERT INTO line SET n = LAST_INSERT_ID(50)",
            "INSERT INTO line (n) SELECT id FROM orders",
            "INSERT INTO line VALUES (51, 1) ON DUPLICATE KEY UPDATE n = 52",
            "INSERT IGNORE INTO line VALUES (53, 1), (54, 2)",
            "REPLACE INTO line VALUES (55, 2)",
            "INSERT INTO line SELECT 56, 2 ON DUPLICATE KEY UPDATE n = 57",
            "REPLACE INTO line SELECT 58, 2 UNION ALL SELECT 59, 12",
            "INSERT INTO line VALUES (NULL, 3)",
            "INSERT INTO line VALUES (62, 13), (NULL, 3)",
            &load,
            "CREATE OR REPLACE VIEW lined AS SELECT * FROM line; INSERT INTO lined VALUES (63, 14)",
            "CREATE OR REPLACE PROCEDURE p() BEGIN INSERT INTO orders VALUES (); INSERT INTO line VALUES (64, NULL); \
             INSERT INTO line VALUES (LAST_INSERT_ID(), NULL); END; CALL p()",
            "CREATE OR REPLACE FUNCTION f() RETURNS INT DETERMINISTIC BEGIN INSERT INTO line VALUES (65, NULL); \
             RETURN LAST_INSERT_ID(); END; INSERT INTO orders VALUES (f() + 100)",
            "LOCK TABLES line WRITE; INSERT INTO line VALUES (60, 4)",
            "UNLOCK TABLES; PREPARE s FROM 'INSERT INTO line VALUES (61, NULL)'; EXECUTE s; EXECUTE s",
            "CREATE TRIGGER ordered AFTER INSERT ON orders FOR EACH ROW INSERT INTO line VALUES (NEW.id + 30, NULL)",
            "INSERT INTO orders VALUES (), ()",
            "CREATE TABLE copy SELECT n, 1 AS one FROM line UNION ALL SELECT 7, 8",
            "CREATE TEMPORARY TABLE scratch LIKE copy; INSERT INTO scratch VALUES (1, 2), (3, 4)",
            "TRUNCATE copy; INSERT INTO copy VALUES (1, 2)",
        ]
        .into_iter()
        .filter(|sql| supports(&sql.replace("OR REPLACE", "")))
        {
            let [stock, ours] = sessions.each_mut().map(|session| answer(session, sql));
            assert_eq!(ours, stock, "{line}: {sql}");
        }
        let query = "SELECT * FROM line; SELECT * FROM copy; SELECT * FROM scratch";
        let [stock, ours] = sessions.each_mut().map(|session| session.rows(query));
        assert_eq!(ours, stock, "{line}");
        assert_eq!(keyless_tables(&mut sessions[1]).first(), None);
    }
}

#[test]
fn ids_are_left_alone_from_the_first_statement_after_a_restart_or_an_install() {
    let mut server = server_in("GENERATE").option("--secure-file-priv=").start();
    let file = server.directory().join("tmp/rows");
    std::fs::write(&file, "2\n").unwrap();
    server.session().run("CREATE TABLE t (a INT); INSERT INTO t VALUES (1)");
    server.restart();
    let mut session = server.session();
    session.run(format!("LOAD DATA INFILE '{}' INTO TABLE t", file.display()));
    assert_eq!(session.number("SELECT LAST_INSERT_ID()"), 0);

    // Without the plugin, the server reports the key as it does any counter.
    session.run("UNINSTALL SONAME 'pk_guard'");
    let mut session = server.session();
    assert_ne!(session.run("INSERT INTO t VALUES (3)").number("SELECT LAST_INSERT_ID()"), 0);
    let mut session = server.session();
    session.run("INSTALL SONAME 'pk_guard'").run("INSERT INTO t VALUES (4)");
    assert_eq!(session.number("SELECT LAST_INSERT_ID()"), 0);
    assert_eq!(session.column("SELECT * FROM t"), ["1", "2", "3", "4"]);
}

#[test]
fn a_prepared_create_keeps_the_sql_mode_in_which_it_was_prepared() {
    let defaults = [stock(), server_in("GENERATE")].map(|server| {
        let server = server.binlog().start();
        let mut session = server.session();
        session
            .run(r#"PREPARE s FROM 'CREATE TABLE t (y INT, a CHAR(3) DEFAULT "y" COMMENT "c")'"#);
        session.run("SET sql_mode = ANSI_QUOTES; EXECUTE s; INSERT INTO t (y) VALUES (7)");
        (session.rows("SELECT * FROM t"), keyless_tables(&mut session).len())
    });
    assert_eq!(defaults.each_ref().map(|it| it.1), [1, 0]);
    assert_eq!(defaults[1].0, [["7", "y"]]);
    assert_eq!(defaults[0].0, defaults[1].0);
}
