//! Generated DDL from concurrent connections. `PK_GUARD_TEST_STATEMENTS` sets how much, per test.

use std::collections::{BTreeMap, HashMap};
use std::thread;

use testkit::scale::{OnPanic, seed, setting};
use testkit::{Connection, Plugin, Server, SqlError};

use crate::generator::{Effect, Generator, Statement, TABLES};
use crate::support::*;

const CONNECTIONS: u64 = 4;
const DEADLOCK: u16 = 1213;

/// How often each error code came back, with 0 for success.
type Tally = BTreeMap<u16, u64>;

fn code(result: &Result<(), SqlError>) -> u16 {
    result.as_ref().err().map_or(0, |error| {
        assert_ne!(error.code, 0, "{error}");
        error.code
    })
}

/// One of a test's two rounds. `connect` gives a function that runs a statement.
fn in_parallel<Run>(round: u64, connect: impl Fn(u64) -> Run + Sync) -> Tally
where
    Run: FnMut(&Statement) -> u16,
{
    let each = setting("PK_GUARD_TEST_STATEMENTS", 2000).div_ceil(2 * CONNECTIONS);
    let work = |number| {
        let mut generator = Generator::new(seed() << 8 | round << 4 | number);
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

/// `None` if there is no such table.
fn is_keyless(session: &mut Connection, table: &str, accept_unique: bool) -> Option<bool> {
    session.try_run(format!("DO (SELECT 1 FROM {table} LIMIT 0)")).ok()?;
    let in_memory = definition(session, table).contains("ENGINE=MEMORY");
    let mut sound = HashMap::new();
    for part in session.records(format!("SHOW INDEX FROM {table}")) {
        let is_sound = part["Non_unique"] == "0"
            && part["Null"].is_empty()
            && part["Sub_part"] == "NULL"
            && (in_memory || part["Index_type"] != "HASH");
        *sound.entry(part["Key_name"].clone()).or_insert(true) &= is_sound;
    }
    Some(!sound.iter().any(|(name, &is_sound)| name == "PRIMARY" || accept_unique && is_sound))
}

fn read(session: &mut Connection, statement: &Statement) -> [Option<Vec<String>>; 2] {
    [statement.source, statement.result].map(|table| {
        session.try_run(format!("DO (SELECT 1 FROM {table} LIMIT 0)")).ok()?;
        Some(table_contents(session, table))
    })
}

/// Runs the statement on an unguarded server, and tells whether it made a keyless table there.
fn run_unguarded(
    stock: &mut Connection,
    statement: &Statement,
    accept_unique: bool,
) -> (u16, bool) {
    let exempt = |table| table == TABLES[3];
    let before = is_keyless(stock, statement.source, accept_unique);
    let existed = is_keyless(stock, statement.result, accept_unique).is_some();
    let code = code(&stock.try_run(&statement.sql));
    let is_new = match statement.effect {
        Effect::Creates => true,
        Effect::CreatesIfMissing => !existed,
        Effect::Alters => before == Some(false) || exempt(statement.source),
        Effect::Other => false,
    };
    let keyless = is_keyless(stock, statement.result, accept_unique) == Some(true);
    (code, code == 0 && is_new && keyless && !exempt(statement.result))
}

#[test]
fn enforce_refuses_exactly_what_makes_a_keyless_table_on_an_unguarded_server() {
    let guarded = server().binlog().option("--pk-guard-exempt=%.x").start();
    let unguarded = server().plugin(Plugin::Absent).start();
    for accept_unique in [false, true] {
        guarded.connect().run(format!("SET GLOBAL pk_guard_accept_unique = {accept_unique}"));
        let tally = in_parallel(accept_unique.into(), |number| {
            let [mut session, mut stock] = [&guarded, &unguarded].map(Server::connect);
            for session in [&mut session, &mut stock] {
                session.run(format!("CREATE OR REPLACE DATABASE d{number}; USE d{number}"));
            }
            move |statement| {
                let before = (read(&mut session, statement), session.scalar("SELECT @@last_gtid"));
                let outcome = code(&session.try_run(&statement.sql));
                if outcome == REFUSED {
                    let after =
                        (read(&mut session, statement), session.scalar("SELECT @@last_gtid"));
                    assert_eq!(after.0, before.0);
                    assert!(after.1 == before.1, "a refusal was logged");
                }
                let (expected, violation) = run_unguarded(&mut stock, statement, accept_unique);
                // An invalid statement may have more than one thing wrong with it.
                match (expected, violation) {
                    (0, true) => assert_eq!(outcome, REFUSED),
                    (0, false) => assert_eq!(outcome, 0),
                    _ => assert_ne!(outcome, 0),
                }
                if read(&mut session, statement) != read(&mut stock, statement) {
                    // This is also where old keyless tables come from.
                    assert_ne!(outcome, 0);
                    let forced = session.run("SET pk_guard_bypass = ON").try_run(&statement.sql);
                    session.run("SET pk_guard_bypass = OFF");
                    assert_eq!(code(&forced), expected);
                    assert_eq!(read(&mut session, statement), read(&mut stock, statement));
                }
                outcome
            }
        });
        assert!(tally[&0] > tally[&REFUSED] && tally[&REFUSED] > tally[&0] / 10);
    }
}

/// A stock server deadlocks over two tables, or when a lock on one cannot be upgraded: a CREATE
/// beside another, or a DROP or OR REPLACE beside an ALTER.
fn can_deadlock_unguarded(statement: &Statement, connection: u64) -> bool {
    let creates = matches!(statement.effect, Effect::Creates | Effect::CreatesIfMissing);
    statement.source != statement.result
        || ["OR REPLACE", "DROP TABLE"].iter().any(|words| statement.sql.contains(words))
        || creates && connection > 0
}

#[test]
fn generate_keeps_every_table_keyed_and_a_stock_replica_identical_under_contention() {
    let source = server_in("GENERATE").binlog().start();
    let replica = server().plugin(Plugin::Absent).option("--slave-parallel-threads=2").start();
    let mut link = replica.replicate_from(&source);
    let lock = std::sync::RwLock::new(&mut link);
    for without_cycles in [true, false] {
        let tally = in_parallel(2 + u64::from(without_cycles), |number| {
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
                let runs_alone = without_cycles && can_deadlock_unguarded(statement, number);
                let _alone = runs_alone.then(|| lock.write().unwrap());
                let _with_others = (!runs_alone).then(|| lock.read().unwrap());
                code(&session.try_run(&statement.sql))
            }
        });
        assert!(!without_cycles || !tally.contains_key(&DEADLOCK));
    }
    link.sync();
    assert_same_contents(&mut source.connect(), &mut replica.connect());
    assert!(source.connect().status("Pk_guard_generated") > 50);
}
