//! Two statements that queue for one table deadlock only where they do on a stock server.

use std::thread;
use testkit::dialect::is_mariadb;

use testkit::{Server, wait_until};

use testkit::guard::*;

/// Starts each statement in turn while a transaction is writing to `t`, then ends the transaction.
fn deadlock(server: &Server, engine: &str, statements: [&str; 2]) -> bool {
    let mut writer = server.session();
    writer.run(format!(
        "DROP TABLE IF EXISTS t, u; CREATE TABLE t (id INT PRIMARY KEY) ENGINE={engine}; \
         BEGIN; INSERT INTO t VALUES (1)"
    ));
    thread::scope(|scope| {
        let queued = statements.map(|statement| {
            let mut session = server.session();
            let waiting = format!(
                "SELECT COUNT(*) FROM information_schema.processlist \
                 WHERE id = {} AND state = 'Waiting for table metadata lock'",
                session.number("SELECT CONNECTION_ID()")
            );
            let running = scope.spawn(move || session.try_run(statement));
            wait_until("it waits or ends", || running.is_finished() || writer.number(&waiting) > 0);
            running
        });
        writer.run("COMMIT");
        let errors = queued.map(|running| running.join().unwrap().err());
        errors.iter().flatten().any(|error| error.code == DEADLOCK)
    })
}

#[test]
fn a_statement_beside_a_generating_alter_deadlocks_only_if_it_does_on_a_stock_server() {
    let guarded = server_in("GENERATE").start();
    let stock = stock().start();
    for (newcomer, on_mariadb) in [
        ("RENAME TABLE t TO t", true),
        ("DROP TABLE t", true),
        ("CREATE TABLE t (a INT)", false),
        ("CREATE TABLE u LIKE t", false),
        ("CREATE TABLE u SELECT 1 a FROM t LIMIT 0", false),
        ("ALTER TABLE t ADD a INT", false),
        ("DROP INDEX `PRIMARY` ON t", false),
    ] {
        for engine in ["InnoDB", "Aria"] {
            let statements = ["ALTER TABLE t DROP PRIMARY KEY", newcomer];
            let on_stock = deadlock(&stock, engine, statements);
            assert!(!is_mariadb() || on_stock == on_mariadb, "{newcomer}, {engine}");
            assert!(on_stock || !deadlock(&guarded, engine, statements), "{newcomer}, {engine}");
        }
    }
}
