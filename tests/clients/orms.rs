//! Migration tools and a reader of the binary log, on a table that its model leaves without a key.
//!
//! Each tool has a script in `tools/`. Its model is `log (n, message)`, and its arguments
//! are a step and a database:
//!
//! | Step | What the tool does |
//! |---|---|
//! | `migrate` | Creates the table |
//! | `insert` | Adds the row whose number follows, and prints all rows |
//! | `dump`, `load` | Writes the schema to a file, and creates it from there |
//! | `diff` | Compares the table with the model, and runs what comes of it. A tool that cannot compare drops the columns that the model lacks |

use testkit::dialect::either;
use testkit::guard::*;
use testkit::{Connection, Server};

use crate::comparison::{clear, rows, with_mysqls_key};
use crate::tool::{Tool, attempt};
use crate::{APP, ROOT, in_generate};

const RAILS_6: Tool = Tool::Unpacked("bookworm", "ruby", "rails.rb");
const RAILS_7: Tool = Tool::Unpacked("trixie", "ruby", "rails.rb");
const ALEMBIC: Tool = Tool::Host("python3", "sqlalchemy_alembic.py");
const TYPEORM: Tool = Tool::Host("node", "typeorm.js");

/// Runs the scenario in GENERATE for each kind of account.
fn for_each_account(scenario: impl Fn(&Server, &mut Connection, &str)) {
    for account in [APP, ROOT] {
        println!("as {account}");
        in_generate(|server, session| scenario(server, session, account));
    }
}

/// The table has a generated key, still holds its `rows`, and takes one more from the tool and one
/// from plain SQL. Neither sees anything but the model's columns.
#[track_caller]
fn assert_works(tool: Tool, server: &Server, account: &str, database: &str, rows: usize) {
    let mut session = server.connect_as(ROOT, Some(database));
    let table = definition(&mut session, "log");
    assert!(table.contains("PRIMARY KEY (`my_row_id`)") && table.contains("pk_guard:"), "{table}");

    let (next, last) = (rows + 1, rows + 2);
    let expected: Vec<_> = (1..=last).map(|n| format!("{n}|row {n}")).collect();
    let inserted = tool.run(server, account, &["insert", database, &next.to_string()]);
    assert_eq!(inserted, expected[..next]);
    session.run(format!("INSERT INTO log VALUES ({last}, 'row {last}')"));
    let found = session.rows("SELECT * FROM log ORDER BY n");
    assert_eq!(found.iter().map(|row| row.join("|")).collect::<Vec<_>>(), expected);
}

fn migrates_and_diffs(tool: Tool, server: &Server, account: &str) {
    clear(server);
    tool.run(server, account, &["migrate", "test"]);
    assert_works(tool, server, account, "test", 0);
    let before = table_contents(&mut server.connect(), "log");
    tool.run(server, account, &["diff", "test"]);
    assert_eq!(table_contents(&mut server.connect(), "log"), before);
    assert_works(tool, server, account, "test", 2);
}

fn copy_schema(tool: Tool, server: &Server, account: &str) {
    tool.run(server, account, &["dump", "test"]);
    tool.run(server, account, &["load", "copy"]);
}

fn takes_all_steps(tool: Tool, server: &Server, account: &str) {
    migrates_and_diffs(tool, server, account);
    copy_schema(tool, server, account);
    assert_works(tool, server, account, "copy", 0);
}

fn migrates_dumps_and_diffs(tool: Tool) {
    for_each_account(|server, _, account| takes_all_steps(tool, server, account));
}

#[test]
fn alembic_as_an_application() {
    in_generate(|server, _| takes_all_steps(ALEMBIC, server, APP));
}

/// SQLAlchemy stops reading a column at INVISIBLE, which MariaDB prints before AUTO_INCREMENT. So
/// root's copy has an ordinary column, and on MariaDB one that an insert must fill.
#[test]
fn alembic_as_root() {
    let copy = |server: &Server| {
        copy_schema(ALEMBIC, server, ROOT);
        let table = definition(&mut server.connect(), "copy.log");
        (table, attempt(&mut ALEMBIC.command(server, ROOT, &["insert", "copy", "1"])).is_ok())
    };
    let ours = in_generate(|server, _| {
        migrates_and_diffs(ALEMBIC, server, ROOT);
        copy(server)
    });
    assert_eq!(ours.1, either(false, true));

    let stock = stock().start();
    clear(&stock);
    let migrate = || ALEMBIC.run(&stock, ROOT, &["migrate", "test"]);
    if with_mysqls_key(&stock, migrate).is_none() {
        migrate();
        stock.connect().run(
            "ALTER TABLE log ADD my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY FIRST",
        );
    }
    assert_eq!(ours, copy(&stock));
}

macro_rules! tests {
    ($($name:ident: $scenario:ident($($argument:expr),*);)*) => {
        $(#[test] fn $name() { $scenario($($argument),*) })*
    };
}

tests! {
    rails_6: migrates_dumps_and_diffs(RAILS_6);
    rails_7: migrates_dumps_and_diffs(RAILS_7);
    doctrine_3: migrates_dumps_and_diffs(Tool::Unpacked("bookworm", "php", "doctrine.php"));
    doctrine_4: migrates_dumps_and_diffs(Tool::Unpacked("trixie", "php", "doctrine.php"));
    laravel_8: migrates_dumps_and_diffs(Tool::Unpacked("bookworm", "php", "laravel.php"));
    laravel_10: migrates_dumps_and_diffs(Tool::Unpacked("trixie", "php", "laravel.php"));
    sequelize: migrates_dumps_and_diffs(Tool::Host("node", "sequelize.js"));
    typeorm: migrates_dumps_and_diffs(TYPEORM);
    liquibase: migrates_dumps_and_diffs(Tool::Host("sh", "liquibase.sh"));

    rails_6_fills_a_join_table: fills_a_join_table(RAILS_6);
    rails_7_fills_a_join_table: fills_a_join_table(RAILS_7);
    rails_6_removes_from_a_join_table: removes_from_a_join_table(RAILS_6);
    rails_7_removes_from_a_join_table: removes_from_a_join_table(RAILS_7);
    rails_6_serializes_the_models_columns: serializes_the_models_columns(RAILS_6);
    rails_7_serializes_the_models_columns: serializes_the_models_columns(RAILS_7);

    typeorm_adds_a_primary_column: typeorm_gives_a_key(APP, "add-key", "id", &["7", "row 7", "0"]);
    typeorm_adds_a_generated_primary_column:
        typeorm_gives_a_key(APP, "add-generated-key", "id", &["7", "row 7", "1"]);
    typeorm_adds_no_primary_column_as_root: typeorm_fails_as_root("add-key");
    typeorm_adds_no_generated_primary_column_as_root: typeorm_fails_as_root("add-generated-key");
    typeorm_synchronizes_a_keyed_entity:
        typeorm_gives_a_key(APP, "synchronize", "n", &["7", "row 7"]);
    typeorm_synchronizes_a_keyed_entity_as_root:
        typeorm_gives_a_key(ROOT, "synchronize", "n", &["7", "row 7"]);

    the_binary_log_is_read_by_position:
        reads_the_binary_log("DEFAULT", &[], ["UNKNOWN_COL0", "UNKNOWN_COL1", "UNKNOWN_COL2"]);
    the_binary_log_is_read_with_names_from_the_server:
        reads_the_binary_log("DEFAULT", &["--ask-for-names"], ["my_row_id", "a", "b"]);
    the_binary_log_is_read_with_full_metadata:
        reads_the_binary_log("FULL", &[], ["my_row_id", "a", "b"]);
}

const JOINED_TAGS: &str = "SELECT tag_id FROM posts_tags ORDER BY 1";

fn fills_a_join_table(rails: Tool) {
    for_each_account(|server, session, account| {
        rails.run(server, account, &["join", "test"]);
        assert_eq!(session.column(JOINED_TAGS), ["1", "2", "3", "4"]);
    });
}

fn removes_from_a_join_table(rails: Tool) {
    for_each_account(|server, session, account| {
        rails.run(server, account, &["join", "test"]);
        session.run("DELETE FROM posts_tags; INSERT INTO posts_tags SELECT 1, id FROM tags");
        rails.run(server, account, &["unjoin", "test"]);
        assert_eq!(session.column(JOINED_TAGS), ["3", "4"]);
    });
}

fn serializes_the_models_columns(rails: Tool) {
    for_each_account(|server, session, account| {
        rails.run(server, account, &["migrate", "test"]);
        session.run("INSERT INTO log VALUES (1, 'row 1')");
        assert_eq!(
            rails.run(server, account, &["json", "test"]),
            [r#"[{"n":1,"message":"row 1"}]"#]
        );
    });
}

/// The table must end as it would with no plugin.
fn typeorm_gives_a_key(account: &str, step: &str, key: &str, row: &[&str]) {
    in_generate(|server, session| {
        TYPEORM.run(server, account, &["migrate", "test"]);
        session.run("INSERT INTO log VALUES (7, 'row 7')");
        TYPEORM.run(server, account, &[step, "test"]);
        let table = definition(session, "log");
        assert!(table.contains(&format!("PRIMARY KEY (`{key}`)")), "{table}");
        assert!(!table.contains("my_row_id"), "{table}");
        assert_eq!(session.rows("SELECT * FROM log"), [row]);
        session.run(format!("INSERT INTO log VALUES ({})", vec!["8"; row.len()].join(", ")));
    });
}

/// It tries to extend the key that it is told of, and fails on MySQL's own too. The rows stay.
fn typeorm_fails_as_root(step: &str) {
    let fails = |server: &Server| {
        TYPEORM.run(server, ROOT, &["migrate", "test"]);
        server.connect().run("INSERT INTO log VALUES (7, 'row 7')");
        let output = attempt(&mut TYPEORM.command(server, ROOT, &[step, "test"])).unwrap_err();
        assert!(output.contains("QueryFailedError"), "{output}");
        assert_eq!(rows(server, "log"), "7|row 7");
    };
    in_generate(|server, _| fails(server));
    let stock = stock().start();
    with_mysqls_key(&stock, || fails(&stock));
}

/// Both columns are numbers, so that a value in the wrong place would not be an error.
fn reads_the_binary_log(metadata: &str, options: &[&str], [key, a, b]: [&str; 3]) {
    let server = server_in("GENERATE").binlog().start();
    let mut session = server.connect();
    session.run(format!("SET GLOBAL binlog_row_metadata = {metadata}"));
    session.run("CREATE TABLE t (a BIGINT, b BIGINT); INSERT INTO t VALUES (200, 8), (300, 9)");
    let keys = session.column("SELECT my_row_id FROM t ORDER BY a");
    session.run("UPDATE t SET b = 10 WHERE a = 200; DELETE FROM t WHERE a = 300");

    let expected = [
        ("Write", 200, 8, &keys[0]),
        ("Write", 300, 9, &keys[1]),
        ("Update", 200, 8, &keys[0]),
        ("Update", 200, 10, &keys[0]),
        ("Delete", 300, 9, &keys[1]),
    ]
    .map(|(event, x, y, id)| format!("{event}RowsEvent {key}={id} {a}={x} {b}={y}"));
    assert_eq!(Tool::Host("python3", "binlog.py").run(&server, ROOT, options), expected);
}
