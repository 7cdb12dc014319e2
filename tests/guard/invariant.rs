//! Generated DDL from concurrent connections. `PK_GUARD_TEST_STATEMENTS` sets how much, per test.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use testkit::dialect::{either, is_mariadb};

use testkit::scale::{OnPanic, seed, setting};
use testkit::{Connection, Server};

use crate::generator::{Effect, Generator, Statement};
use testkit::guard::*;

const CONNECTIONS: u64 = 4;
const ENGINES: &[&str] = &["InnoDB", "InnoDB", "MyISAM", "Aria", "MEMORY"];

/// How often each error code came back, with 0 for success.
type Tally = BTreeMap<u16, u64>;

/// One of a test's two rounds. `connect` gives a function that runs a statement.
fn in_parallel<Run>(
    round: u64,
    engines: &'static [&'static str],
    next_job: fn(&mut Generator) -> Vec<Statement>,
    connect: impl Fn(u64) -> Run + Sync,
) -> Tally
where
    Run: FnMut(&Statement) -> u16,
{
    let each = setting("PK_GUARD_TEST_STATEMENTS", either(2000, 1000)).div_ceil(2 * CONNECTIONS);
    let work = |number| {
        let mut generator = Generator::new(seed() << 8 | round << 4 | number, engines);
        let mut run = connect(number);
        let codes =
            std::iter::repeat_with(|| next_job(&mut generator)).flatten().map(|statement| {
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
        for name in BTreeSet::from_iter(statement.pairs.iter().flat_map(|&(from, to)| [from, to])) {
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

fn is_exempt(table: &str) -> bool {
    table.starts_with('x')
}

/// By its last name, the first name of each table that a successful ALTER or RENAME has touched.
fn origins(statement: &Statement, before: &Schema) -> BTreeMap<&'static str, &'static str> {
    let mut origins: BTreeMap<_, _> = before.0.keys().map(|&name| (name, name)).collect();
    for (from, to) in &statement.pairs {
        if let Some(origin) = origins.remove(from) {
            origins.insert(to, origin);
        }
    }
    origins
}

/// For a statement that has succeeded. `vacated` has the names that may be created keyless again.
fn added_keyless_table(
    statement: &Statement,
    before: &Schema,
    after: &Schema,
    vacated: &BTreeSet<&str>,
) -> bool {
    statement.pairs.iter().any(|&(_, name)| {
        let is_new = match statement.effect {
            Effect::Creates => !vacated.contains(name),
            Effect::CreatesIfMissing => !before.0.contains_key(name) && !vacated.contains(name),
            Effect::Alters => origins(statement, before).get(name).is_some_and(|origin| {
                !before.is_keyless(origin) || is_exempt(origin) && !vacated.contains(name)
            }),
            Effect::Other => false,
        };
        is_new && after.is_keyless(name) && !is_exempt(name)
    })
}

fn update_vacated(
    vacated: &mut BTreeSet<&str>,
    statement: &Statement,
    succeeded: bool,
    before: &Schema,
    after: &Schema,
) {
    if succeeded && statement.effect == Effect::Alters {
        let mut present: BTreeSet<_> = before.0.keys().collect();
        for (from, to) in &statement.pairs {
            if present.remove(from) {
                present.insert(to);
                vacated.remove(to);
            }
        }
    }
    vacated.extend(before.0.keys().filter(|name| before.is_keyless(name) && !is_exempt(name)));
    vacated.retain(|name| !after.0.contains_key(name));
}

fn in_own_schema(servers: [&Server; 2], round: u64, number: u64) -> [Connection; 2] {
    servers.map(|server| {
        let mut session = server.session();
        session.run(format!("CREATE DATABASE d{round}_{number}; USE d{round}_{number}"));
        session
    })
}

#[test]
fn under_the_defaults_every_job_ends_as_on_a_stock_server() {
    let (guarded, unguarded) = (Server::portable().binlog().start(), stock().binlog().start());
    for (round, exempt) in [(4, ""), (5, "%.x%")] {
        guarded.session().run(format!("SET GLOBAL pk_guard_exempt = '{exempt}'"));
        in_parallel(round, ENGINES, Generator::job, |number| {
            let mut sessions = in_own_schema([&guarded, &unguarded], round, number);
            let mut before = Schema::default();
            move |statement| {
                let [ours, theirs] = sessions.each_mut().map(|session| {
                    let outcome = outcome(session, &statement.sql);
                    // Some messages name a temporary file.
                    let others = session
                        .warnings()
                        .into_iter()
                        .filter(|it| !it.message.starts_with("pk_guard"));
                    let conditions: Vec<_> = others.map(|it| (it.level, it.code)).collect();
                    (outcome, conditions, before.after(statement, session, false))
                });
                assert_eq!(ours, theirs);
                before = ours.2;
                ours.0
            }
        });
    }
    assert!(guarded.session().status("Pk_guard_warned") > 10);
}

#[test]
fn enforce_refuses_exactly_what_adds_a_keyless_table_on_an_unguarded_server() {
    let guarded = server().binlog().option("--pk-guard-exempt=%.x%").start();
    let unguarded = stock().start();
    let last_logged =
        |session: &mut Connection| is_mariadb().then(|| session.scalar("SELECT @@last_gtid"));
    for accept_unique in [false, true] {
        guarded.session().run(format!("SET GLOBAL pk_guard_accept_unique = {accept_unique}"));
        let round = accept_unique.into();
        let tally = in_parallel(round, ENGINES, Generator::job, |number| {
            let [mut session, mut stock] = in_own_schema([&guarded, &unguarded], round, number);
            let (mut before, mut vacated) = (Schema::default(), BTreeSet::new());
            move |statement| {
                let logged = last_logged(&mut session);
                let guarded_outcome = outcome(&mut session, &statement.sql);
                let mut after = before.after(statement, &mut session, accept_unique);
                if guarded_outcome == REFUSED {
                    assert_eq!(after, before);
                    assert_eq!(last_logged(&mut session), logged);
                }

                let stock_outcome = outcome(&mut stock, &statement.sql);
                let expected = before.after(statement, &mut stock, accept_unique);
                match (stock_outcome, added_keyless_table(statement, &before, &expected, &vacated))
                {
                    (0, true) => assert_eq!(guarded_outcome, REFUSED),
                    (0, false) => assert_eq!(guarded_outcome, 0),
                    // An invalid statement may have more than one thing wrong with it.
                    _ => assert_ne!(guarded_outcome, 0),
                }

                if guarded_outcome != 0 && after != expected {
                    // This is also where old keyless tables come from.
                    session.run("SET pk_guard_bypass = ON");
                    assert_eq!(outcome(&mut session, &statement.sql), stock_outcome);
                    session.run("SET pk_guard_bypass = OFF");
                    after = before.after(statement, &mut session, accept_unique);
                }
                assert_eq!(after, expected);
                update_vacated(&mut vacated, statement, stock_outcome == 0, &before, &after);
                before = after;
                guarded_outcome
            }
        });
        assert!(tally[&0] > tally[&REFUSED] && tally[&REFUSED] > tally[&0] / 30);
    }
    let recreated =
        "SELECT COUNT(*) FROM information_schema.PK_GUARD_VERDICTS WHERE VERDICT = 'RECREATED'";
    assert!(guarded.session().number(recreated) > 0);
}

/// The other statements take an upgradable lock on their one table first, which only one of them
/// can hold, so a stock server never deadlocks over them. `deadlocks.rs` shows that it does over an
/// exclusive lock that is requested outright, even to rename a table to itself.
fn can_deadlock_unguarded(statement: &Statement) -> bool {
    statement.pairs.iter().any(|(from, to)| from != to)
        || statement.effect == Effect::Other
        || ["OR REPLACE", "RENAME TABLE"].iter().any(|words| statement.sql.contains(words))
}

#[test]
fn generate_keeps_every_table_keyed_and_a_stock_replica_identical_under_contention() {
    let source = server_in("GENERATE").option("--pk-guard-recreate-seconds=0").binlog().start();
    let replica = stock().option("--loose-slave-parallel-threads=2").start();
    let mut link = replica.replicate_from(&source);
    let lock = std::sync::RwLock::new(&mut link);
    for without_cycles in [false, true] {
        // The server detects no cycle that includes a table lock, which only InnoDB does without.
        let engines = if without_cycles { ENGINES } else { &["InnoDB"] };
        in_parallel(
            2 + u64::from(without_cycles),
            engines,
            |it| vec![it.statement()],
            |number| {
                let (source, replica, lock) = (&source, &replica, &lock);
                let mut session = source.session();
                session.run(
                    ["SET binlog_format = ROW", "SET binlog_format = MIXED"][number as usize % 2],
                );
                let mut count = 0;
                move |statement| {
                    count += 1;
                    if count % 50 == 0 {
                        // With everyone paused, since the next statements would erase the evidence.
                        let mut link = lock.write().unwrap();
                        link.sync();
                        assert_eq!(tables_that_need_a_column(&mut session).first(), None);
                        assert_same_contents(&mut session, &mut replica.session());
                    }
                    let runs_alone = without_cycles && can_deadlock_unguarded(statement);
                    let _alone = runs_alone.then(|| lock.write().unwrap());
                    let _with_others = (!runs_alone).then(|| lock.read().unwrap());
                    let outcome = outcome(&mut session, &statement.sql);
                    assert!(
                        !without_cycles || outcome != DEADLOCK,
                        "a stock server has no such deadlock"
                    );
                    outcome
                }
            },
        );
    }
    link.sync();
    assert_same_contents(&mut source.session(), &mut replica.session());
    assert!(source.session().status("Pk_guard_generated") > either(50, 10));
}
