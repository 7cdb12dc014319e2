//! Replicas that filter, or that differ from their source.

use super::fleet::fix_of;
use testkit::{Plugin, Server};

#[test]
fn a_filter_lets_the_fix_through_and_a_replica_that_lacks_a_row_stops() {
    let source = Server::portable().binlog().option("--binlog-do-db=test").start();
    let replica = Server::portable().plugin(Plugin::Absent);
    let mut replica =
        replica.options(["--replicate-rewrite-db=test->copy", "--replicate-do-db=copy"]);
    if testkit::dialect::is_mariadb() {
        replica = replica.option("--slave-run-triggers-for-rbr=YES");
    }
    let replica = replica.start();
    let mut follower = replica.session();
    follower.run("CREATE DATABASE copy; USE copy");
    let mut link = replica.replicate_from(&source);
    source.session().run(
        "CREATE TABLE t (a INT) SELECT seq AS a FROM seq_1_to_9; CREATE TABLE drifted SELECT * FROM t; \
         CREATE TRIGGER changing BEFORE UPDATE ON t FOR EACH ROW SET NEW.a = 0",
    );
    let mut session = source.session_as("root", None);
    let fix = fix_of(&mut session, "t");
    session.run(fix);
    link.sync();
    let rows = "SELECT my_row_id, a FROM t WHERE a > 0";
    assert_eq!((follower.rows(rows).len(), follower.rows(rows)), (9, session.rows(rows)));

    follower.run("DELETE FROM drifted WHERE a = 5");
    let fix = fix_of(&mut session, "drifted");
    session.run(fix);
    assert_eq!(link.try_sync().unwrap_err().code, 1032);
}
