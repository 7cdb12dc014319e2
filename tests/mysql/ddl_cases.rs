//! Every DDL case that means the same on MySQL, in each mode.

use serde::Deserialize;
use testkit::{Connection, Plugin, Server, SqlError};

use crate::servers::mysql_without_gtids as mysql;
use crate::support::{REFUSED, assert_same_contents, contents, keyless_tables};

#[derive(Deserialize)]
struct Case {
    name: String,
    setup: Vec<String>,
    statement: String,
    expect: String,
}

/// A case with any of these is for MariaDB alone. Every other must run.
const NOT_IN_MYSQL: &[&str] = &[
    "OR REPLACE",
    "VERSIONING",
    "SEQUENCE",
    "PERIOD FOR",
    "CONVERT PARTITION",
    "CONVERT TABLE",
    "INSTALL SONAME",
    "SET STATEMENT",
    "NOT ATOMIC",
    "PACKAGE",
    "Aria",
    "seq_1",
    "AS VALUES (",
    "TEXT NOT NULL, UNIQUE",
    "ALTER IGNORE",
    "ALTER TABLE IF EXISTS",
    "KEY IF ",
    "INDEX IF ",
    "COLUMN IF ",
    "NOCOPY",
    "CHECK (a > id2)",
    "COMPRESSED",
    "DEFAULT ?",
    " WAIT ",
    "/*M!",
];

/// These parse, but MySQL rejects them or makes something else of them.
const DIFFERENT_IN_MYSQL: &[&str] = &["drop-pk-algorithm-instant"];

fn all() -> Vec<Case> {
    #[derive(Deserialize)]
    struct File {
        case: Vec<Case>,
    }
    let files = [
        include_str!("../guard/cases.toml"),
        include_str!("../guard/more_cases.toml"),
        include_str!("cases.toml"),
    ];
    let applies = |case: &Case| {
        let mut statements = case.setup.iter().chain([&case.statement]);
        !statements.any(|sql| NOT_IN_MYSQL.iter().any(|words| sql.contains(words)))
            && !DIFFERENT_IN_MYSQL.contains(&&*case.name)
    };
    let cases = files.into_iter().flat_map(|text| toml::from_str::<File>(text).unwrap().case);
    let cases: Vec<_> = cases.filter(applies).collect();
    assert!(cases.len() > 100, "only {} cases apply", cases.len());
    cases
}

/// All that a refused statement must leave as it was.
fn state(server: &Server, observer: &mut Connection) -> impl PartialEq + std::fmt::Debug + use<> {
    let list = |schema| std::fs::read_dir(server.datadir().join(schema)).unwrap().flatten();
    let mut files: Vec<_> = list("test").chain(list("other")).map(|it| it.path()).collect();
    files.sort();
    (contents(observer), files)
}

impl Case {
    fn is_violation(&self) -> bool {
        self.expect == "refuse"
    }

    /// The statement's result, and whether it made a table keyless.
    fn run(
        &self,
        server: &Server,
        observer: &mut Connection,
        mode: &str,
    ) -> (Result<(), SqlError>, bool) {
        println!("case {}", self.name);
        observer.run(
            "SET GLOBAL pk_guard_mode = OFF, information_schema_stats_expiry = 0;
             DROP DATABASE IF EXISTS other; DROP DATABASE test;
             CREATE DATABASE other; CREATE DATABASE test; USE test",
        );
        let mut session = server.connect();
        let (locks, setup): (Vec<_>, Vec<_>) =
            self.setup.iter().partition(|it| it.starts_with("LOCK"));
        setup.iter().for_each(|sql| _ = session.run(sql));
        let before = self.is_violation().then(|| state(server, observer));
        let (keyless, refused) =
            (keyless_tables(observer).len(), observer.status("Pk_guard_refused"));
        let logged = observer.rows("SHOW BINARY LOG STATUS");

        observer.run(format!("SET GLOBAL pk_guard_mode = {mode}"));
        locks.iter().for_each(|sql| _ = session.run(sql));
        let result = session.try_run(&self.statement);
        let conditions = session.warnings();
        session.run("UNLOCK TABLES");

        if let Err(error) = &result {
            assert_eq!(error.code, REFUSED, "{error}");
            assert_eq!(conditions.iter().filter(|it| it.level == "Error").count(), 1);
            assert_eq!(before, Some(state(server, observer)), "{error}");
            // That case passes its error on through a table.
            assert!(self.name == "event-body" || logged == observer.rows("SHOW BINARY LOG STATUS"));
        }
        assert_eq!(observer.status("Pk_guard_refused") - refused, u64::from(result.is_err()));
        (result, keyless_tables(observer).len() > keyless)
    }
}

#[test]
fn enforce_refuses_every_violation_and_nothing_else() {
    let server = mysql().binlog().start();
    let mut observer = server.connect();
    for case in all() {
        let (result, made_keyless_table) = case.run(&server, &mut observer, "ENFORCE");
        assert_eq!((result.is_err(), made_keyless_table), (case.is_violation(), false));
    }
    assert_eq!(observer.status("Pk_guard_warned"), 0);
    assert_eq!(server.log_lines_with("[ERROR]"), [""; 0]);
}

#[test]
fn warn_reports_every_violation_once_and_refuses_none() {
    let server = mysql().binlog().start();
    let mut observer = server.connect();
    for case in all() {
        let warned = observer.status("Pk_guard_warned");
        assert_eq!(case.run(&server, &mut observer, "WARN"), (Ok(()), case.is_violation()));
        assert_eq!(observer.status("Pk_guard_warned") - warned, u64::from(case.is_violation()));
    }
}

#[test]
fn generate_leaves_no_keyless_table_and_a_stock_replica_follows() {
    let source = mysql().binlog().option("--binlog-format=MIXED").start();
    let replica = mysql().plugin(Plugin::Absent).start();
    let (mut observer, mut follower) = (source.connect(), replica.connect());
    follower.run("INSTALL PLUGIN example SONAME 'ha_example.so'");
    let mut link = replica.replicate_from(&source);
    let mut refused = Vec::new();
    for case in all() {
        let (result, made_keyless_table) = case.run(&source, &mut observer, "GENERATE");
        assert!(!made_keyless_table);
        if let Err(error) = result {
            assert!(error.message.contains("none can be generated"), "{error}");
            refused.push(case.name);
        }
        link.sync();
        assert_same_contents(&mut observer, &mut follower);
    }
    assert_eq!(refused, NO_KEY_CAN_BE_GENERATED);
}

const NO_KEY_CAN_BE_GENERATED: &[&str] = &[
    "create-csv",
    "create-serial-only",
    "create-auto-increment-plain-index",
    "like-keyless",
    "like-keyless-myisam-parenthesised",
    "like-keyless-in-other-schema",
    "like-keyless-temporary-shadowing-keyed",
    "drop-index-primary-statement",
    "partitioned-range",
    "partitioned-key-unique-not-null",
    "partitioned-create-select",
    "partitioned-like",
    "drop-pk-and-partition",
    "drop-pk-and-remove-partitioning",
    "prepared-like-source-lost-pk",
    "create-merge",
    "like-server-table",
    "drop-pk-keeping-auto-increment",
    "mysql-create-on-engine-installed-later",
    "mysql-server-generates-no-key-for-myisam",
];
