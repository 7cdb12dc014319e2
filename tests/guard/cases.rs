//! Every case of the TOML files that the server can run, in each mode.

use serde::Deserialize;
use testkit::dialect::{either, is_mariadb, supports};
use testkit::{Connection, Server, SqlError};

use testkit::guard::*;

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    setup: Vec<String>,
    statement: String,
    expect: Expect,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Expect {
    Refuse,
    Accept,
}

/// These parse, but MySQL rejects them.
const REJECTED_BY_MYSQL: &[&str] = &["drop-pk-algorithm-instant"];

pub fn all() -> Vec<Case> {
    #[derive(Deserialize)]
    struct File {
        case: Vec<Case>,
    }
    let mut files = vec![include_str!("cases.toml"), include_str!("more_cases.toml")];
    files.extend((!is_mariadb()).then_some(include_str!("mysql_cases.toml")));
    let cases = files.into_iter().flat_map(|text| toml::from_str::<File>(text).unwrap().case);
    let applies = |case: &Case| {
        case.setup.iter().chain([&case.statement]).all(supports)
            && (is_mariadb() || !REJECTED_BY_MYSQL.contains(&&*case.name))
    };
    let cases: Vec<_> = cases.filter(applies).collect();
    assert!(cases.len() > 100, "only {} cases apply", cases.len());
    cases
}

pub struct Outcome {
    pub result: Result<(), SqlError>,
    pub made_keyless_table: bool,
    pub warned: u64,
}

impl Case {
    pub fn is_violation(&self) -> bool {
        self.expect == Expect::Refuse
    }

    /// Galera has no LOCK TABLES, MIXED format or versioned CREATE … SELECT, and sequences only of one kind.
    pub fn runs_in_a_cluster(&self) -> bool {
        let mut statements = self.setup.iter().chain([&self.statement]);
        !statements.any(|it| {
            ["LOCK TABLE", "SEQUENCE", "VERSIONING SELECT", "= MIXED"]
                .iter()
                .any(|words| it.contains(words))
        })
    }

    /// Also demands that a refusal is counted once and changes nothing.
    pub fn run(&self, server: &Server, observer: &mut Connection, mode: &str) -> Outcome {
        println!("case {}", self.name);
        observer.run("SET GLOBAL pk_guard_mode = OFF");
        reset_schemas(observer);
        let mut session = server.session();
        let (locks, setup): (Vec<_>, Vec<_>) =
            self.setup.iter().partition(|it| it.starts_with("LOCK"));
        for statement in setup {
            // An earlier case may have installed the engine.
            session
                .try_run(statement)
                .unwrap_or_else(|error| assert_eq!(error.code, 1968, "{error}"));
        }
        let mut before = State::of(server, observer);
        let keyless = if mode == "GENERATE" { tables_that_need_a_column } else { keyless_tables };
        let keyless_before = keyless(observer).len();
        let [refused, warned] =
            ["Pk_guard_refused", "Pk_guard_warned"].map(|it| observer.status(it));

        observer.run(format!("SET GLOBAL pk_guard_mode = {mode}"));
        for lock in locks {
            session.run(lock);
        }
        let result = session.try_run(&self.statement);
        let errors = session.warnings().iter().filter(|it| it.level == "Error").count();
        session.run("UNLOCK TABLES");

        if let Err(error) = &result {
            assert_eq!(error.code, REFUSED, "{error}");
            assert_eq!(errors, 1, "{error}");
            let after = State::of(server, observer);
            if self.name == "event-body" {
                // It passes its error on through a table.
                before.binlog.clone_from(&after.binlog);
            }
            assert_eq!(before, after);
        }
        assert_eq!(observer.status("Pk_guard_refused") - refused, u64::from(result.is_err()));
        let keyless = keyless(observer).len();
        let replaces_keyless = self.name == "create-or-replace-legacy-table" && result.is_ok();
        Outcome {
            result,
            made_keyless_table: keyless + usize::from(replaces_keyless) > keyless_before,
            warned: observer.status("Pk_guard_warned") - warned,
        }
    }
}

#[test]
fn enforce_refuses_every_violation_and_nothing_else() {
    // A two-phase ALTER is logged as it starts, so it shows a refusal that comes late.
    let server = server().binlog().option("--loose-binlog-alter-two-phase").start();
    let mut observer = server.session();
    for case in all() {
        let outcome = case.run(&server, &mut observer, "ENFORCE");
        assert_eq!(outcome.result.is_err(), case.is_violation());
        assert!(!outcome.made_keyless_table);
        assert_eq!(outcome.warned, 0);
    }
    assert_eq!(server.log_lines_with("[ERROR]"), [""; 0]);
}

#[test]
fn warn_reports_every_violation_once_and_refuses_none() {
    let server = server().binlog().start();
    let mut observer = server.session();
    for case in all() {
        let outcome = case.run(&server, &mut observer, "WARN");
        assert_eq!(outcome.result, Ok(()));
        assert_eq!(outcome.made_keyless_table, case.is_violation());
        assert_eq!(outcome.warned, u64::from(case.is_violation()));
    }
}

#[test]
fn generate_leaves_no_keyless_table_and_a_stock_replica_follows() {
    let source = server()
        .binlog()
        .options(["--binlog-format=MIXED", "--pk-guard-recreate-seconds=0"])
        .start();
    let replica = stock().start();
    let (mut observer, mut follower) = (source.session(), replica.session());
    follower.run(either(
        "INSTALL SONAME 'ha_archive'; INSTALL SONAME 'ha_blackhole'",
        "INSTALL PLUGIN example SONAME 'ha_example.so'",
    ));
    let mut link = replica.replicate_from(&source);
    let mut refused = Vec::new();
    for case in all() {
        let outcome = case.run(&source, &mut observer, "GENERATE");
        assert!(!outcome.made_keyless_table);
        if let Err(error) = outcome.result {
            assert!(case.is_violation(), "{error}");
            assert!(error.message.contains("none can be generated"), "{error}");
            refused.push(case.name);
        }
        link.sync();
        assert_same_contents(&mut observer, &mut follower);
    }
    let mut expected = all();
    expected.retain(|case| {
        NO_KEY_CAN_BE_GENERATED.contains(&&*case.name)
            || !is_mariadb() && NOR_ON_MYSQL.contains(&&*case.name)
    });
    assert_eq!(refused, expected.into_iter().map(|case| case.name).collect::<Vec<_>>());
}

const NO_KEY_CAN_BE_GENERATED: &[&str] = &[
    "create-csv",
    "create-archive",
    "drop-pk-system-versioned",
    "drop-user-column-of-versioned-pk",
    "sequence-turned-into-table",
    "sequence-turned-into-myisam-table",
    "drop-pk-and-remove-partitioning",
    "convert-keyless-partition-to-table",
    "create-merge",
    "replace-by-partitioned",
    "like-server-table",
    "drop-pk-aria-to-innodb",
];

const NOR_ON_MYSQL: &[&str] = &[
    "like-keyless",
    "like-keyless-myisam-parenthesised",
    "like-keyless-in-other-schema",
    "like-keyless-temporary-shadowing-keyed",
    "prepared-like-source-lost-pk",
    "partitioned-create-select",
    "partitioned-like",
    "mysql-create-archive",
    "mysql-create-on-engine-installed-later",
    "mysql-server-generates-no-key-for-myisam",
    "select-with-foreign-key",
    "select-with-inline-foreign-key",
];
