//! Statements that are too large to judge.

use testkit::guard::*;

#[test]
fn past_the_limit_a_statement_is_refused_only_where_it_would_need_a_key() {
    let source = server().binlog().option("--pk-guard-warn=test.w").start();
    let replica = server().option("--pk-guard-replicated-ddl=ENFORCE").start();
    let mut link = replica.replicate_from(&source);
    let mut session = source.session();
    let padded = |sql: &str, bytes: usize| {
        sql.replace('#', &format!("/*{}*/", "x".repeat(bytes - sql.len() - 3)))
    };
    let too_long = |sql| padded(sql, (8 << 20) + 1);

    session.run(padded("CREATE TABLE # t (a INT PRIMARY KEY)", 8 << 20));
    link.sync();
    let before = State::of(&source, &mut session);
    for mode in ["GENERATE", "ENFORCE"] {
        session.run(format!("SET GLOBAL pk_guard_mode = {mode}"));
        for sql in [
            "CREATE TABLE # u (a INT)",
            "CREATE TABLE # u SELECT 1",
            "ALTER TABLE # t DROP PRIMARY KEY",
            "RENAME TABLE # t TO u",
        ] {
            assert!(session.fails(too_long(sql), REFUSED).contains("longer than 8 MiB"), "{sql}");
        }
    }
    assert_eq!(State::of(&source, &mut session), before);

    session.run(too_long("CREATE TEMPORARY TABLE # scratch (a INT)"));
    session.run(too_long("CREATE TABLE # w (a INT)"));
    session.run("SET pk_guard_bypass = ON").run(too_long("CREATE TABLE # u (a INT)"));
    session.run("SET pk_guard_bypass = OFF, GLOBAL pk_guard_mode = WARN");
    session.run(too_long("ALTER TABLE # t DROP PRIMARY KEY"));
    link.sync();
    for server in [&source, &replica] {
        assert_eq!(server.session().status("Pk_guard_unjudged"), 3);
        assert_eq!(server.log_lines_with("runs unjudged: it is longer than 8 MiB").len(), 3);
    }
}
