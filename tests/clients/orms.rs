//! Migration tools and a reader of the binary log, on a table that its model leaves without a key.
//!
//! Each tool has a script in `tools/`, which runs in the server's directory. Its model is
//! `log (n, message)`, and its arguments are a step and a database:
//!
//! | Step | What the tool does |
//! |---|---|
//! | `migrate` | Creates the table |
//! | `insert` | Adds the row whose number follows, and prints all rows |
//! | `dump`, `load` | Writes the schema to a file, and creates it from there |
//! | `diff` | Compares the table with the model, and runs what comes of it. A tool that cannot compare drops the columns that the model lacks |

use std::process::Command;

use testkit::dialect::{either, is_mariadb, program};
use testkit::tools::installed;
use testkit::{Connection, Server, output_of};

use testkit::guard::*;

/// A script, and what runs it.
#[derive(Clone, Copy)]
enum Tool {
    /// The Debian release that the interpreter and its libraries are from comes first.
    Unpacked(&'static str, &'static str, &'static str),
    Host(&'static str, &'static str),
}

const RAILS_6: Tool = Tool::Unpacked("bookworm", "ruby", "rails.rb");
const RAILS_7: Tool = Tool::Unpacked("trixie", "ruby", "rails.rb");
const TYPEORM: Tool = Tool::Host("node", "typeorm.js");

impl Tool {
    #[track_caller]
    fn run(self, server: &Server, arguments: &[&str]) -> Vec<String> {
        let scripts = testkit::project_dir().join("tests/clients/tools");
        let (mut command, script) = match self {
            Self::Host(interpreter, script) => (Command::new(interpreter), script),
            Self::Unpacked(suite, interpreter, script) => {
                let mut shell = Command::new("sh");
                shell.arg(scripts.join("unpacked.sh")).arg(installed(suite)).arg(interpreter);
                (shell, script)
            }
        };
        // Laravel runs the server's own clients.
        for (name, value) in server.install().program(program("mariadb")).get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.env("MARIADB_HOME", &scripts);
        command.arg(scripts.join(script)).args(arguments).current_dir(server.directory());
        command.env("PYTHONPATH", installed("python"));
        command.env("NODE_PATH", installed("node").join("node_modules"));
        command.env("VENDOR", either("mariadb", "mysql")).env("PORT", server.port().to_string());
        String::from_utf8_lossy(&output_of(&mut command)).lines().map(str::to_owned).collect()
    }
}

/// Runs the scenario in GENERATE. The replica must end as the source.
fn in_generate(scenario: impl FnOnce(&Server, &mut Connection)) {
    let source = server_in("GENERATE").binlog().option("--binlog-format=MIXED").start();
    let replica = stock().start();
    let mut link = replica.replicate_from(&source);
    scenario(&source, &mut source.connect());
    link.sync();
    assert_same_contents(&mut source.connect(), &mut replica.connect());
}

/// The table has a generated key, still holds its `rows`, and takes one more from the tool and one
/// from plain SQL. Neither sees anything but the model's columns.
#[track_caller]
fn assert_works(tool: Tool, server: &Server, database: &str, rows: usize) {
    let mut session = server.connect_as("root", Some(database));
    let table = definition(&mut session, "log");
    assert!(table.contains("PRIMARY KEY (`my_row_id`)") && table.contains("pk_guard:"), "{table}");

    let (next, last) = (rows + 1, rows + 2);
    let expected: Vec<_> = (1..=last).map(|n| format!("{n}|row {n}")).collect();
    assert_eq!(tool.run(server, &["insert", database, &next.to_string()]), expected[..next]);
    session.run(format!("INSERT INTO log VALUES ({last}, 'row {last}')"));
    let found = session.rows("SELECT * FROM log ORDER BY n");
    assert_eq!(found.iter().map(|row| row.join("|")).collect::<Vec<_>>(), expected);
}

fn migrates_dumps_and_diffs(tool: Tool) {
    in_generate(|server, session| {
        tool.run(server, &["migrate", "test"]);
        assert_works(tool, server, "test", 0);

        tool.run(server, &["dump", "test"]);
        session.run("CREATE DATABASE copy");
        tool.run(server, &["load", "copy"]);
        if !is_mariadb() && matches!(tool, Tool::Host(_, "sqlalchemy_alembic.py")) {
            // It loses the marker, so the column is an ordinary one until the diff drops it.
            assert_eq!(tool.run(server, &["insert", "copy", "1"]), ["1|row 1"]);
            session.run("TRUNCATE copy.log");
            tool.run(server, &["diff", "copy"]);
        }
        assert_works(tool, server, "copy", 0);

        for database in ["test", "copy"] {
            let keys = format!("SELECT my_row_id FROM {database}.log ORDER BY n");
            let before = session.column(&keys);
            tool.run(server, &["diff", database]);
            assert_eq!(session.column(&keys), before);
            assert_works(tool, server, database, 2);
        }
    });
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
    alembic: migrates_dumps_and_diffs(Tool::Host("python3", "sqlalchemy_alembic.py"));
    sequelize: migrates_dumps_and_diffs(Tool::Host("node", "sequelize.js"));
    typeorm: migrates_dumps_and_diffs(TYPEORM);
    liquibase: migrates_dumps_and_diffs(Tool::Host("sh", "liquibase.sh"));

    rails_6_fills_a_join_table: fills_a_join_table(RAILS_6);
    rails_7_fills_a_join_table: fills_a_join_table(RAILS_7);
    rails_6_removes_from_a_join_table: removes_from_a_join_table(RAILS_6);
    rails_7_removes_from_a_join_table: removes_from_a_join_table(RAILS_7);
    rails_6_serializes_the_models_columns: serializes_the_models_columns(RAILS_6);
    rails_7_serializes_the_models_columns: serializes_the_models_columns(RAILS_7);

    typeorm_adds_a_primary_column: typeorm_gives_a_key("add-key", "id", &["7", "row 7", "0"]);
    typeorm_adds_a_generated_primary_column:
        typeorm_gives_a_key("add-generated-key", "id", &["7", "row 7", "1"]);
    typeorm_synchronizes_a_keyed_entity: typeorm_gives_a_key("synchronize", "n", &["7", "row 7"]);

    the_binary_log_is_read_by_position:
        reads_the_binary_log("DEFAULT", &[], ["UNKNOWN_COL0", "UNKNOWN_COL1", "UNKNOWN_COL2"]);
    the_binary_log_is_read_with_names_from_the_server:
        reads_the_binary_log("DEFAULT", &["--ask-for-names"], ["a", "b", "my_row_id"]);
    the_binary_log_is_read_with_full_metadata:
        reads_the_binary_log("FULL", &[], ["a", "b", "my_row_id"]);
}

const JOINED_TAGS: &str = "SELECT tag_id FROM posts_tags ORDER BY 1";

fn fills_a_join_table(rails: Tool) {
    in_generate(|server, session| {
        rails.run(server, &["join", "test"]);
        assert_eq!(session.column(JOINED_TAGS), ["1", "2", "3", "4"]);
    });
}

fn removes_from_a_join_table(rails: Tool) {
    in_generate(|server, session| {
        rails.run(server, &["join", "test"]);
        session.run("DELETE FROM posts_tags; INSERT INTO posts_tags SELECT 1, id FROM tags");
        rails.run(server, &["unjoin", "test"]);
        assert_eq!(session.column(JOINED_TAGS), ["3", "4"]);
    });
}

fn serializes_the_models_columns(rails: Tool) {
    in_generate(|server, session| {
        rails.run(server, &["migrate", "test"]);
        session.run("INSERT INTO log VALUES (1, 'row 1')");
        assert_eq!(rails.run(server, &["json", "test"]), [r#"[{"n":1,"message":"row 1"}]"#]);
    });
}

/// The table must end as it would with no plugin.
fn typeorm_gives_a_key(step: &str, key: &str, row: &[&str]) {
    in_generate(|server, session| {
        TYPEORM.run(server, &["migrate", "test"]);
        session.run("INSERT INTO log VALUES (7, 'row 7')");
        TYPEORM.run(server, &[step, "test"]);
        let table = definition(session, "log");
        assert!(table.contains(&format!("PRIMARY KEY (`{key}`)")), "{table}");
        assert!(!table.contains("my_row_id"), "{table}");
        assert_eq!(session.rows("SELECT * FROM log"), [row]);
        session.run(format!("INSERT INTO log VALUES ({})", vec!["8"; row.len()].join(", ")));
    });
}

/// Both columns are numbers, so that a value in the wrong place would not be an error.
fn reads_the_binary_log(metadata: &str, options: &[&str], [a, b, key]: [&str; 3]) {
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
    .map(|(event, x, y, id)| format!("{event}RowsEvent {a}={x} {b}={y} {key}={id}"));
    assert_eq!(Tool::Host("python3", "binlog.py").run(&server, options), expected);
}
