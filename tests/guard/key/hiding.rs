//! What Rails, and a session that asks for it, learn of a table with a generated key.

use testkit::guard::*;

const AS_RAILS: &str = "SET sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'), \
                        sql_auto_is_null = 0, wait_timeout = 2147483";

#[test]
fn rails_sees_the_tables_of_a_stock_server_and_a_dump_sees_the_key() {
    let servers = [stock().start(), server_in("GENERATE").start()];
    for server in &servers {
        server.session().run(
            "CREATE TABLE plain (a INT, KEY (a)); CREATE TABLE parted (a INT NOT NULL) PARTITION BY HASH (a); \
             CREATE TABLE counted (a INT AUTO_INCREMENT, KEY (a)); CREATE TABLE own (my_row_id INT PRIMARY KEY)",
        );
    }
    let seen = |server: usize, setting| {
        let mut session = servers[server].session();
        let mut names = session.run(setting).column(
            "SELECT CONCAT_WS(' ', table_name, index_name, column_name) FROM information_schema.statistics \
             WHERE table_schema = DATABASE() ORDER BY 1",
        );
        for table in ["plain", "parted", "counted", "own"] {
            names.extend(session.column(format!("SHOW FULL FIELDS FROM {table}")));
            let keys = session.records(format!("SHOW KEYS FROM {table}"));
            names.extend(keys.iter().map(|part| part["Key_name"].clone()));
        }
        names
    };
    let stock = seen(0, AS_RAILS);
    assert_eq!(seen(1, AS_RAILS), stock);
    assert_eq!(seen(1, "SET pk_guard_hide_key = ON"), stock);
    assert_ne!(seen(1, "SET wait_timeout = 2147483"), stock);

    let mut session = servers[1].session();
    session.run("SET pk_guard_hide_key = ON");
    assert_eq!(session.column("SHOW FIELDS FROM plain"), ["a", "my_row_id"]);
    let columns =
        "SELECT COUNT(column_comment) FROM information_schema.columns WHERE table_name = 'plain'";
    assert_eq!(session.number(columns), 2);
    assert!(definition(&mut session, "plain").contains("PRIMARY KEY (`my_row_id`)"));
}
