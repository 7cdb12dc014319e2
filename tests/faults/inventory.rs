//! A query fails or is complete. It never hides a keyless table.

use crate::{assert_panicked, starving, with_faults};
use testkit::dialect::either;
use testkit::{Builder, Connection, Server};

pub const ENTRY_POINTS: &[&str] =
    &["lists_table", "add_table", "add_indexes", "add_verdicts", "add_barriers"];

const TABLES: &str =
    "SELECT table_name FROM information_schema.PK_GUARD_TABLES WHERE table_schema = 'test'";
const INDEXES: &str = "SELECT * FROM information_schema.PK_GUARD_INDEXES";
const VERDICTS: &str = "SELECT table_name FROM information_schema.PK_GUARD_VERDICTS";
const BARRIERS: &str = "SELECT * FROM information_schema.PK_GUARD_BARRIERS";
const INTERNAL_ERROR: u16 = 1815;

fn with_a_keyless_table(server: Builder) -> (Server, Connection) {
    let server = server.start();
    let mut session = server.session();
    session.run("SET pk_guard_bypass = ON; CREATE TABLE t (a INT); SET pk_guard_bypass = OFF");
    (server, session)
}

#[test]
fn a_panic_fails_the_query_and_nothing_else() {
    for &entry_point in ENTRY_POINTS {
        let (server, mut session) = with_a_keyless_table(with_faults(entry_point));
        match entry_point {
            "lists_table" => assert_eq!(session.column(TABLES), ["t"]),
            "add_table" => _ = session.fails(TABLES, INTERNAL_ERROR),
            "add_verdicts" => _ = session.fails(VERDICTS, INTERNAL_ERROR),
            "add_barriers" => _ = session.fails(BARRIERS, INTERNAL_ERROR),
            _ => _ = session.fails(INDEXES, INTERNAL_ERROR),
        }
        assert_panicked(&server, entry_point);
        session.fails("CREATE TABLE u (a INT)", 1173);
    }
}

#[test]
fn without_memory_the_list_is_complete() {
    let (_server, mut session) = with_a_keyless_table(starving(ENTRY_POINTS));
    assert_eq!(session.column(TABLES), ["t"]);
    assert_eq!(session.column(VERDICTS), ["t"]);

    // The widest table gets its row or fails the query.
    let columns = (0..either(1000, 4000))
        .map(|n| format!("c{n:0>30} FLOAT COMMENT '{}'", "x".repeat(either(1, 1000))));
    let columns = columns.collect::<Vec<_>>().join(", ");
    session.run(format!("SET pk_guard_bypass = ON; CREATE TABLE wide ({columns}) ENGINE=MyISAM"));
    assert_eq!(session.try_run(TABLES).err().map(|it| it.code), either(None, Some(INTERNAL_ERROR)));
    assert_eq!(session.run(INDEXES).status("Pk_guard_panics"), 0);
}
