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
    let servers = [stock(), server_in("GENERATE")].map(|server| server.binlog().start());
    let lines = [
        "(n INT NOT NULL, u INT UNIQUE)",
        "(n INT NOT NULL, u INT UNIQUE) ENGINE=MyISAM",
        "(n INT NOT NULL, u INT UNIQUE) ENGINE=MEMORY",
        "(n INT NOT NULL, u INT) PARTITION BY HASH (n DIV 100) PARTITIONS 2",
        "(n INT NOT NULL AUTO_INCREMENT, u INT, KEY (n))",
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
            "INSERT INTO line VALUES (NULL, 3)",
            "LOCK TABLES line WRITE; INSERT INTO line VALUES (60, 4)",
            "UNLOCK TABLES; PREPARE s FROM 'INSERT INTO line VALUES (61, NULL)'; EXECUTE s; EXECUTE s",
            "CREATE TRIGGER ordered AFTER INSERT ON orders FOR EACH ROW INSERT INTO line VALUES (NEW.id + 30, NULL)",
            "INSERT INTO orders VALUES (), ()",
            "CREATE TABLE copy SELECT n, 1 AS one FROM line UNION ALL SELECT 7, 8",
            "CREATE TEMPORARY TABLE scratch LIKE copy; INSERT INTO scratch VALUES (1, 2), (3, 4)",
            "TRUNCATE copy; INSERT INTO copy VALUES (1, 2)",
        ]
        .into_iter()
        .filter(supports)
        {
            let [stock, ours] = sessions.each_mut().map(|session| answer(session, sql));
            assert_eq!(ours, stock, "{line}: {sql}");
        }
        // A key on a counter has the rows in that order.
        let order = if line.contains("AUTO_INCREMENT") { "ORDER BY n, u" } else { "" };
        let query =
            format!("SELECT * FROM line {order}; SELECT * FROM copy; SELECT * FROM scratch");
        let [stock, ours] = sessions.each_mut().map(|session| session.rows(&query));
        assert_eq!(ours, stock, "{line}");
        assert_eq!(keyless_tables(&mut sessions[1]).first(), None);
    }
}

#[test]
fn rows_stay_in_the_order_of_their_insertion_over_restarts_and_without_the_plugin() {
    let mut server = server_in("GENERATE").start();
    server.session().run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1); ALTER TABLE t DROP PRIMARY KEY");
    for id in 2..5 {
        server.session().run(format!("INSERT INTO t VALUES ({id})"));
        // UUID_SHORT() starts from the second in which the server did.
        server.session().run("DO SLEEP(1)");
        server.restart();
    }
    let mut session = server.session();
    session.run("UNINSTALL SONAME 'pk_guard'; INSERT INTO t VALUES (5), (6)");
    assert_eq!(session.column("SELECT * FROM t"), ["1", "2", "3", "4", "5", "6"]);
}
