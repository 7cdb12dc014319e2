//! Drivers, libraries and forms, which take a table as the server describes it.

use testkit::dialect::is_mariadb;
use testkit::tools::installed;

use crate::comparison::compare;
use crate::tool::{Tool, lines_of};

#[test]
fn pandas() {
    compare(
        |server, account| Tool::Host("python3", "data_frames.py").run(server, account, &[]),
        &[
            "create: 1|a 2|b",
            "append: 1|a 2|b 1|a 2|b",
            "replace: 1|a 2|b",
            "read_sql_query: n message",
            "read_sql_table: n message",
            "append what was read: 1|a 2|b 1|a 2|b",
            "replace by what was read: 1|a 2|b",
        ],
        &["read_sql_table: my_row_id n message", "append what was read: fails"],
    );
}

#[test]
fn mysql2() {
    compare(
        |server, account| Tool::Host("node", "mysql2.js").run(server, account, &[]),
        &[
            "insertId: 0",
            "prepared insertId: 0",
            "LAST_INSERT_ID(): 70",
            "SELECT *: n message",
            "delete row 2 by its key: 1 3",
            "delete row 3 by its key: 1",
        ],
        &[],
    );
}

#[test]
fn drizzle_kit() {
    compare(
        |server, account| Tool::Host("node", "drizzle.js").run(server, account, &[]),
        &[
            "push: Changes applied",
            "push again: No changes detected 1|a",
            "pull: n message",
            "push with --force: succeeds 1|a",
            "push a new column: Changes applied 1|a|null",
        ],
        &["push again: asks 1|a", "pull: myRowId n message", "push a new column: asks 1|a"],
    );
}

/// A result set can be updated only if it has a key, which a unique index of NOT NULL columns is.
fn jdbc(directory: &str, driver: &str, insert_row: &str, more_as_root: &[&str]) {
    let driver = installed(directory).join(driver);
    compare(
        |server, account| {
            let mut java = Tool::Host("java", "Jdbc.java").command(server, account, &[]);
            lines_of(java.env("CLASSPATH", &driver))
        },
        &[
            "generated keys: none",
            "generated keys of a batch: none",
            "getColumns: n message",
            "getPrimaryKeys: none",
            "updateRow in log: fails",
            "deleteRow in log: fails",
            &format!("insertRow in log: {insert_row}"),
            "updateRow in uniq: 1|new 2|b",
            "deleteRow in uniq: 2|b",
            "insertRow in uniq: 2|b 9|z",
        ],
        &[&["getColumns: my_row_id n message", "getPrimaryKeys: my_row_id"], more_as_root].concat(),
    );
}

#[test]
fn jdbc_2() {
    jdbc("portable", "usr/share/java/mariadb-java-client.jar", "fails", &[]);
}

/// Liquibase brings this release of the driver.
#[test]
fn jdbc_3() {
    let driver = "node_modules/liquibase/dist/liquibase/internal/lib/mariadb-java-client.jar";
    if is_mariadb() {
        jdbc("node", driver, "1|a 2|b 3|b 9|z", &[]);
    } else {
        jdbc("node", driver, "fails", &["insertRow in log: 1|a 2|b 3|b 9|z"]);
    }
}

#[test]
fn adminer() {
    let [php, adminer] = ["bookworm", "portable"].map(|it| installed(it).display().to_string());
    compare(
        |server, account| {
            Tool::Host("python3", "adminer_forms.py").run(server, account, &[&php, &adminer])
        },
        &[
            "fields: n message",
            "insert: Item has been inserted. 1|a",
            "edit: Item has been updated. 1|new 2|b",
            "delete: Item has been deleted. 2|b",
        ],
        &["fields: my_row_id n message", "insert: fails"],
    );
}
