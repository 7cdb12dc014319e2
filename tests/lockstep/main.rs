//! The statements of the vendor's own tests, on a stock server and on ours.

mod answer;
mod corpus;
mod excuses;
mod player;
mod rig;
mod script;
mod tally;
mod twin;

use std::sync::Mutex;
use std::thread;

use rig::Rig;
use tally::Tally;
use testkit::{Server, scale};

fn play_corpus(rig: fn() -> Rig) -> Tally {
    let files = Mutex::new(corpus::files());
    let next = || files.lock().unwrap().next();
    let work = || {
        let mut rig = rig();
        while let Some(file) = next() {
            let _note = scale::OnPanic(format!("while playing {}", file.name));
            rig.play(&file);
        }
        rig.tally
    };
    // valgrind's logs take the name of the thread.
    let named = || thread::Builder::new().name(thread::current().name().unwrap().into());
    let tally = thread::scope(|scope| {
        let count = scale::setting("PK_GUARD_TEST_WORKERS", 1);
        let workers: Vec<_> =
            (0..count).map(|_| named().spawn_scoped(scope, work).unwrap()).collect();
        workers.into_iter().map(|it| it.join().unwrap()).fold(Tally::default(), Tally::add)
    });
    tally.counts.iter().for_each(|(what, times)| println!("{times:>8} {what}"));
    assert!(tally.counts[rig::SUCCEEDED] * 3 > tally.counts[rig::PLAYED], "most statements fail");
    assert_eq!(tally.differences, [""; 0], "with PK_GUARD_TEST_SEED={}", scale::seed());
    tally
}

#[test]
fn under_the_defaults_nothing_differs() {
    play_corpus(Rig::with_defaults);
}

#[test]
fn under_generate_only_the_key_itself_differs() {
    assert!(play_corpus(Rig::generating).counts[rig::KEYED] > 0, "no table has got a key");
}

#[test]
fn a_real_difference_is_told_from_chance_and_from_an_endless_statement() {
    let mut rig = Rig::new(Server::portable().option("--div-precision-increment=2"), false);
    let statements = [
        "CREATE PROCEDURE endless() LOOP DO 1; END LOOP",
        "SELECT UUID(), @@port",
        "CALL endless()",
        "CREATE TABLE t (a DOUBLE)",
        "INSERT INTO t VALUES (CONCAT(1 / 3))",
    ];
    let statements = statements.map(String::from).into();
    rig.play(&corpus::File { name: "planted".into(), statements });
    assert_eq!(rig.tally.differences, ["planted"]);
    assert_eq!(rig.tally.counts["answers that differ between two stock servers"], 1);
}
