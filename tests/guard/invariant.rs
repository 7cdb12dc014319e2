//! Generated DDL from concurrent connections. `PK_GUARD_TEST_STATEMENTS` sets how much, per test.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use testkit::scale::{OnPanic, seed, setting};
use testkit::{Connection, Plugin, Server, SqlError};

use crate::generator::{Effect, Generator, Statement, TABLES};
use crate::support::*;

const CONNECTIONS: u64 = 4;
const ENGINES: &[&str] = &["InnoDB", "InnoDB", "MyISAM", "Aria", "MEMORY"];

/// How often each error code came back, with 0 for success.
type Tally = BTreeMap<u16, u64>;

fn code(result: &Result<(), SqlError>) -> u16 {
    result.as_ref().err().map_or(0, |error| {
        assert_ne!(error.code, 0, "{error}");
        error.code
    })
}

/// One of a test's two rounds. `connect` gives a function that runs a statement.
fn in_parallel<Run>(
    round: u64,
    engines: &'static [&'static str],
    connect: impl Fn(u64) -> Run + Sync,
) -> Tally
where
    Run: FnMut(&Statement) -> u16,
{
    let each = setting("PK_GUARD_TEST_STATEMENTS", 2000).div_ceil(2 * CONNECTIONS);
    let work = |number| {
        let mut generator = Generator::new(seed() << 8 | round << 4 | number, engines);
        let mut run = connect(number);
        let codes = std::iter::repeat_with(|| {
            let statement = generator.statement();
            let _context = OnPanic(format!("seed {}, in: {}", seed(), statement.sql));
            run(&statement)
        });
        codes.take(each as usize).collect::<Vec<_>>()
    };
    let mut tally = Tally::new();
    thread::scope(|scope| {
        let workers: Vec<_> =
            (0..CONNECTIONS).map(|number| scope.spawn(move || work(number))).collect();
        for code in workers.into_iter().flat_map(|worker| worker.join().unwrap()) {
            *tally.entry(code).or_default() += 1;
        }
    });
    println!("round {round}, statements by error code: {tally:?}");
    tally
}

#[derive(Clone, Debug, PartialEq)]
struct Table {
    contents: Vec<String>,
    keyless: bool,
}

/// One schema, as last read.
#[derive(Clone, Debug, Default, PartialEq)]
struct Schema(BTreeMap<&'static str, Table>);

impl Schema {
    /// With the tables that the statement names read anew.
    fn after(&self, statement: &Statement, session: &mut Connection, accept_unique: bool) -> Self {
        let mut tables = self.0.clone();
        for name in BTreeSet::from([statement.source, statement.result]) {
            tables.remove(name);
            if session.try_run(format!("SELECT 1 FROM {name} LIMIT 0")).is_ok() {
                let contents = table_contents(session, name);
                let has_key = contents[0].contains("PRIMARY KEY")
                    || accept_unique && has_sound_index(session, name, &contents[0]);
                tables.insert(name, Table { contents, keyless: !has_key });
            }
        }
        Self(tables)
    }

    fn is_keyless(&self, table: &str) -> bool {
        self.0.get(table).is_some_and(|table| table.keyless)
    }
}

fn has_sound_index(session: &mut Connection, table: &str, definition: &str) -> bool {
    let mut sound = BTreeMap::new();
    for part in session.records(format!("SHOW INDEX FROM {table}")) {
        *sound.entry(part["Key_name"].clone()).or_insert(true) &= part["Non_unique"] == "0"
            && part["Null"].is_empty()
            && part["Sub_part"] == "NULL"
            && (part["Index_type"] != "HASH" || definition.contains("ENGINE=MEMORY"));
    }
    sound.into_values().any(|is_sound| is_sound)
}

/// For a statement that has succeeded.
fn made_keyless_table(statement: &Statement, before: &Schema, after: &Schema) -> bool {
    let exempt = |table| table == TABLES[3];
    let is_new = match statement.effect {
        Effect::Creates => true,
        Effect::CreatesIfMissing => !before.0.contains_key(statement.result),
        Effect::Alters => !before.is_keyless(statement.source) || exempt(statement.source),
        Effect::Other => false,
    };
    is_new && after.is_keyless(statement.result) && !exempt(statement.result)
}

#[test]
fn enforce_refuses_exactly_what_makes_a_keyless_table_on_an_unguarded_server() {
    let guarded = server().binlog().option("--pk-guard-exempt=%.x").start();
    let unguarded = server().plugin(Plugin::Absent).start();
    for accept_unique in [false, true] {
        guarded.connect().run(format!("SET GLOBAL pk_guard_accept_unique = {accept_unique}"));
        let tally = in_parallel(accept_unique.into(), ENGINES, |number| {
            let [mut session, mut stock] = [&guarded, &unguarded].map(Server::connect);
            for session in [&mut session, &mut stock] {
                session.run(format!("CREATE OR REPLACE DATABASE d{number}; USE d{number}"));
            }
            let mut before = Schema::default();
            move |statement| {
                let last_logged = session.scalar("SELECT @@last_gtid");
                let outcome = code(&session.try_run(&statement.sql));
                let mut after = before.after(statement, &mut session, accept_unique);
                if outcome == REFUSED {
                    assert_eq!(after, before);
                    assert_eq!(session.scalar("SELECT @@last_gtid"), last_logged);
                }

                let stock_outcome = code(&stock.try_run(&statement.sql));
                let expected = before.after(statement, &mut stock, accept_unique);
                match (stock_outcome, made_keyless_table(statement, &before, &expected)) {
                    (0, true) => assert_eq!(outcome, REFUSED),
                    (0, false) => assert_eq!(outcome, 0),
                    // An invalid statement may have more than one thing wrong with it.
                    _ => assert_ne!(outcome, 0),
                }

                if outcome != 0 && after != expected {
                    // This is also where old keyless tables come from.
                    let forced = session.run("SET pk_guard_bypass = ON").try_run(&statement.sql);
                    assert_eq!(code(&forced), stock_outcome);
                    after = before.after(
                        statement,
                        session.run("SET pk_guard_bypass = OFF"),
                        accept_unique,
                    );
                }
                assert_eq!(after, expected);
                before = after;
                outcome
            }
        });
        assert!(tally[&0] > tally[&REFUSED] && tally[&REFUSED] > tally[&0] / 10);
    }
}

/// The other statements take an upgradable lock on their one table first, which only one of them
/// can hold, so a stock server never deadlocks over them. `deadlocks.rs` shows that it does over an
/// exclusive lock that is requested outright, even to rename a table to itself.
fn can_deadlock_unguarded(statement: &Statement) -> bool {
    statement.source != statement.result
        || statement.effect == Effect::Other
        || ["OR REPLACE", "RENAME TABLE"].iter().any(|words| statement.sql.contains(words))
}

#[test]
fn generate_keeps_every_table_keyed_and_a_stock_replica_identical_under_contention() {
    let source = server_in("GENERATE").binlog().start();
    let replica = server().plugin(Plugin::Absent).option("--slave-parallel-threads=2").start();
    let mut link = replica.replicate_from(&source);
    let lock = std::sync::RwLock::new(&mut link);
    for without_cycles in [false, true] {
        // The server detects no cycle that includes a table lock, which only InnoDB does without.
        let engines = if without_cycles { ENGINES } else { &["InnoDB"] };
        in_parallel(2 + u64::from(without_cycles), engines, |number| {
            let (source, replica, lock) = (&source, &replica, &lock);
            let mut session = source.connect();
            session
                .run(["SET binlog_format = ROW", "SET binlog_format = MIXED"][number as usize % 2]);
            let mut count = 0;
            move |statement| {
                count += 1;
                if count % 50 == 0 {
                    // With everyone paused, since the next statements would erase the evidence.
                    let mut link = lock.write().unwrap();
                    link.sync();
                    assert_eq!(keyless_tables(&mut session).first(), None);
                    assert_same_contents(&mut session, &mut replica.connect());
                }
                let runs_alone = without_cycles && can_deadlock_unguarded(statement);
                let _alone = runs_alone.then(|| lock.write().unwrap());
                let _with_others = (!runs_alone).then(|| lock.read().unwrap());
                let outcome = code(&session.try_run(&statement.sql));
                assert!(
                    !without_cycles || outcome != DEADLOCK,
                    "a stock server has no such deadlock"
                );
                outcome
            }
        });
    }
    link.sync();
    assert_same_contents(&mut source.connect(), &mut replica.connect());
    assert!(source.connect().status("Pk_guard_generated") > 50);
}
