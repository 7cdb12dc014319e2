//! Replicas, promotions and several writers.

use testkit::Connection;
use testkit::dialect::{either, reset_binlog};

use testkit::guard::*;

#[test]
fn values_are_the_same_everywhere_in_every_format_and_after_a_promotion() {
    let source = server_in("GENERATE").binlog().start();
    // The vendor's own default format.
    let promoted =
        stock().binlog().option(either("--binlog-format=MIXED", "--binlog-format=ROW")).start();
    let last = stock().start();
    let mut links = [promoted.replicate_from(&source), last.replicate_from(&promoted)];
    source.session().run(
        "CREATE TABLE t (a INT); CREATE TABLE plain (a INT) ENGINE=MyISAM; CREATE TABLE counted (id SERIAL, a INT); \
         CREATE TABLE keyed (id INT PRIMARY KEY, v INT); INSERT INTO keyed VALUES (1, 0); \
         CREATE TRIGGER logged AFTER UPDATE ON keyed FOR EACH ROW INSERT INTO t VALUES (NEW.v); \
         CREATE FUNCTION f() RETURNS INT DETERMINISTIC BEGIN INSERT INTO t VALUES (5); RETURN 1; END",
    );
    let write = |session: &mut Connection| {
        for sql in [
            "INSERT INTO t VALUES (1), (1)",
            "INSERT INTO t SELECT id FROM keyed",
            "INSERT INTO plain VALUES (1), (1)",
            "INSERT INTO counted VALUES (NULL, 1), (NULL, 1)",
            "INSERT INTO counted (a) VALUES (2)",
            "UPDATE keyed SET v = v + 1",
            "UPDATE keyed JOIN plain SET v = v + 1",
            "DO f()",
            "LOCK TABLES t WRITE; INSERT INTO t VALUES (3); UNLOCK TABLES",
            "PREPARE s FROM 'REPLACE t SET a = 4'; EXECUTE s; EXECUTE s",
            "DELETE FROM t WHERE a = 3",
        ] {
            // As for any AUTO_INCREMENT, the server calls some of these unsafe as statements.
            assert!(session.run(sql).warnings().iter().all(|it| it.code == 1592), "{sql}");
        }
    };
    for setting in ["STATEMENT", "MIXED", "ROW, binlog_row_image = MINIMAL"] {
        write(source.session().run(format!("SET binlog_format = {setting}")));
    }
    links[0].sync();
    assert_same_contents(&mut source.session(), &mut promoted.session());
    write(&mut promoted.session());
    links[1].sync();
    assert_same_contents(&mut promoted.session(), &mut last.session());
}

#[test]
fn writers_that_share_a_server_id_or_a_table_make_different_keys() {
    let mut shards =
        [(); 2].map(|()| server_in("GENERATE").binlog().option("--server-id=7").prepare());
    // In the same second, as far as can be.
    std::thread::scope(|scope| {
        shards.iter_mut().for_each(|shard| _ = scope.spawn(|| shard.start()))
    });
    let mut keys = std::collections::BTreeSet::new();
    for shard in &shards {
        keys.extend(shard.session().column(
            "CREATE TABLE t (id INT PRIMARY KEY) SELECT seq AS id FROM seq_1_to_500; ALTER TABLE t DROP PRIMARY KEY; \
             INSERT INTO t SELECT seq FROM seq_1_to_500; SELECT my_row_id FROM t",
        ));
    }
    assert_eq!(keys.len(), 2000);
    assert!(keys.iter().all(|key| key.parse::<u64>().unwrap() < 1 << 53));

    // Two servers that write to one table need an offset, as for any AUTO_INCREMENT.
    let [left, mut right] = shards;
    right.reconfigure(|it| it.option("--server-id=263"));
    right.restart();
    for (server, offset) in [(&left, 1), (&right, 2)] {
        server.session().run(format!(
            "SET GLOBAL auto_increment_increment = 2, GLOBAL auto_increment_offset = {offset}"
        ));
    }
    let reset = reset_binlog();
    let mut sessions = [&left, &right].map(|it| it.session());
    sessions.iter_mut().for_each(|session| _ = session.run("TRUNCATE t").run(reset));
    let mut links = [left.replicate_from(&right), right.replicate_from(&left)];
    for _ in 0..3 {
        sessions = [&left, &right].map(|it| it.session());
        sessions.iter_mut().for_each(|session| _ = session.run("INSERT INTO t VALUES (1), (1)"));
        links.iter_mut().for_each(|link| _ = link.sync());
    }
    let [left, right] = &mut sessions;
    assert_eq!(left.number("SELECT COUNT(*) FROM t"), 12);
    assert_same_contents(left, right);
}

#[test]
fn a_real_counter_numbers_the_rows_alike_on_a_replica_that_was_paused() {
    let source = server_in("GENERATE").binlog().start();
    let replica = stock().start();
    let mut link = replica.replicate_from(&source);
    let mut session = source.session();
    for engine in ["MyISAM", "InnoDB", "MEMORY"] {
        session.run(format!("CREATE OR REPLACE TABLE t (a INT) ENGINE={engine}"));
        link.sync().stop();
        session.run("INSERT INTO t SELECT seq FROM seq_1_to_50; ALTER TABLE t ADD id INT AUTO_INCREMENT PRIMARY KEY");
        link.start().sync();
        assert_eq!(session.number("SELECT SUM(id = a) FROM t"), 50, "{engine}");
        assert_same_contents(&mut session, &mut replica.session());
    }
}
