//! Who learns of a generated key from SHOW and information_schema.

use testkit::dialect::{either, is_mariadb, program};
use testkit::{Connection, Server, output_of};

use testkit::guard::*;

const AS_RAILS: &str = "SET sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'), \
                        sql_auto_is_null = 0, wait_timeout = 2147483";
const TABLES: [(&str, &str); 6] = [
    ("plain", "(a INT, b TEXT COMMENT 'x', KEY (a)) COMMENT 'y'"),
    ("bare", "(a INT)"),
    ("parted", "(a INT NOT NULL) PARTITION BY HASH (a)"),
    ("isam", "(a INT, UNIQUE (a)) ENGINE=MyISAM"),
    ("taken", "(my_row_id INT)"),
    ("own", "(my_row_id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT=5"),
];

/// A partitioned table on MySQL has a test of its own.
fn tables() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLES.into_iter().filter(|(name, _)| is_mariadb() || *name != "parted")
}

fn start(server: testkit::Builder) -> Server {
    let server = server.start();
    let mut root = server.session();
    root.run("CREATE USER app@localhost; GRANT ALL ON test.* TO app@localhost");
    for (table, definition) in tables() {
        root.run(format!("CREATE TABLE {table} {definition}"));
    }
    server
}

/// MySQL counts the hidden column in ORDINAL_POSITION.
fn listings(session: &mut Connection) -> Vec<Vec<String>> {
    let column = either("COLUMN_NAME, ORDINAL_POSITION, COLUMN_KEY", "COLUMN_NAME, COLUMN_KEY");
    let mut rows = Vec::new();
    for (view, columns) in [
        ("STATISTICS", "INDEX_NAME, COLUMN_NAME"),
        ("STATISTICS", "SEQ_IN_INDEX"),
        ("COLUMNS", column),
        ("TABLE_CONSTRAINTS", "CONSTRAINT_NAME, CONSTRAINT_TYPE"),
        ("KEY_COLUMN_USAGE", "CONSTRAINT_NAME, COLUMN_NAME"),
        ("TABLES", "NULLIF(AUTO_INCREMENT, 1)"),
    ] {
        let query = format!(
            "SELECT TABLE_NAME, {columns} FROM information_schema.{view} WHERE TABLE_SCHEMA = DATABASE()"
        );
        let mut listed =
            session.rows(format!("{query}; PREPARE s FROM '{query}'; EXECUTE s; EXECUTE s"));
        listed.sort();
        rows.extend(listed);
    }
    for (table, _) in tables() {
        rows.push(session.column(format!("SHOW FULL FIELDS FROM {table}; DESCRIBE {table}")));
        rows.push(
            session
                .records(format!("SHOW KEYS FROM {table}"))
                .iter()
                .map(|it| it["Key_name"].clone())
                .collect(),
        );
        let create = format!("SHOW CREATE TABLE {table}");
        rows.extend(session.rows(format!(
            "{create}; SET sql_quote_show_create = 0; {create}; SET sql_quote_show_create = 1"
        )));
    }
    rows
}

#[test]
fn an_application_sees_the_tables_as_it_made_them() {
    let (stock, mut ours) = (start(stock()), start(server_in("GENERATE")));
    let seen = |server: &Server, user, setting| {
        listings(server.session_as(user, Some("test")).run(setting))
    };
    assert_eq!(seen(&ours, "app", "DO 0"), seen(&stock, "app", "DO 0"));
    assert_eq!(
        seen(&ours, "app", "SET sql_mode = ANSI"),
        seen(&stock, "app", "SET sql_mode = ANSI")
    );
    let as_made = seen(&stock, "root", "DO 0");
    assert_eq!(seen(&ours, "root", AS_RAILS), as_made);
    assert_eq!(seen(&ours, "root", "SET pk_guard_hide_key = ON"), as_made);

    let whole = seen(&ours, "root", "SET wait_timeout = 2147483");
    assert_ne!(whole, as_made);
    assert_eq!(seen(&ours, "app", "SET pk_guard_show_key = ON"), whole);

    // No table has been opened yet.
    ours.restart();
    let mut session = ours.session_as("app", Some("test"));
    let indexes = "SELECT TABLE_NAME FROM information_schema.STATISTICS WHERE INDEX_NAME = 'PRIMARY' AND TABLE_SCHEMA = 'test'";
    assert_eq!(session.column(indexes), ["own"]);
}

#[test]
fn a_replication_privilege_shows_the_key_and_puts_it_into_dumps() {
    let server = start(server_in("GENERATE"));
    let mut root = server.session();
    let has_key = || {
        let mut dump = server.client(program("mariadb-dump"));
        let dump = output_of(dump.args(["--user=app", "--no-tablespaces", "test", "bare"]));
        let is_listed = server.session_as("app", Some("test")).column("DESCRIBE bare").len() == 2;
        assert_eq!(String::from_utf8(dump).unwrap().contains("my_row_id"), is_listed);
        is_listed
    };
    root.run("INSERT INTO bare VALUES (1); GRANT PROCESS, RELOAD ON *.* TO app@localhost");
    assert!(!has_key());
    for privilege in
        ["REPLICATION SLAVE", "REPLICATION CLIENT", either("BINLOG ADMIN", "BINLOG_ADMIN")]
    {
        root.run(format!("GRANT {privilege} ON *.* TO app@localhost"));
        assert!(has_key(), "{privilege}");
        root.run(format!("REVOKE {privilege} ON *.* FROM app@localhost"));
    }
    if !is_mariadb() {
        // The server's own keys are not ours to hide.
        root.run("SET sql_generate_invisible_primary_key = ON; CREATE TABLE theirs (a INT)");
        let mut app = server.session_as("app", Some("test"));
        assert_eq!(app.column("DESCRIBE theirs"), ["my_row_id", "a"]);
        assert!(definition(&mut app, "theirs").contains("PRIMARY KEY"));
    }
}

/// Its listings would go on marking the partitioning column, which is no key.
#[test]
#[ignore = "for MySQL"]
fn a_partitioned_table_hides_its_key_only_on_request_on_mysql() {
    let server = start(server_in("GENERATE"));
    let mut app = server.session_as("app", Some("test"));
    app.run("CREATE TABLE parted (a INT NOT NULL) PARTITION BY HASH (a)");
    for (setting, is_listed) in [("DO 0", true), (AS_RAILS, false)] {
        app.run(setting);
        assert_eq!(app.column("DESCRIBE parted").len(), 1 + usize::from(is_listed));
        assert_eq!(app.rows("SHOW KEYS FROM parted").is_empty(), !is_listed);
        assert_eq!(definition(&mut app, "parted").contains("my_row_id"), is_listed);
    }
}
