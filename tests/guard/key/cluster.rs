//! In Galera, a statement is rewritten before it is broadcast.

use testkit::start_cluster;

use super::layout;
use testkit::guard::*;

#[test]
fn every_node_makes_keys_with_one_server_id_on_mariadb() {
    let nodes =
        start_cluster([server_in("GENERATE"), stock()].map(|it| it.option("--server-id=1")));
    let [mut guarded, mut stock] = nodes.each_ref().map(|node| node.session());
    stock.run("CREATE TABLE old (a INT); INSERT INTO old VALUES (1), (1)");
    for (sql, expected) in [
        ("CREATE TABLE t (a INT)", "a my_row_id / my_row_id"),
        ("CREATE TABLE t LIKE old", "a my_row_id / my_row_id"),
        ("CREATE TABLE t SELECT * FROM old", "a my_row_id / my_row_id"),
        ("CREATE TABLE t (a INT NOT NULL) PARTITION BY HASH (a)", "a my_row_id / my_row_id a"),
        (
            "CREATE TABLE t (a INT); ALTER TABLE t ADD b INT, DROP my_row_id",
            "a b my_row_id / my_row_id",
        ),
        ("CREATE TABLE t SELECT * FROM old; ALTER TABLE t ADD id SERIAL PRIMARY KEY", "a id / id"),
        (
            "CREATE TABLE t (a INT KEY); INSERT t VALUES (1), (2); ALTER TABLE t DROP PRIMARY KEY",
            "a my_row_id / my_row_id",
        ),
    ] {
        guarded.run("SELECT COUNT(*) FROM old; DROP TABLE IF EXISTS t");
        assert_eq!(layout(guarded.run(sql), "t"), expected, "{sql}");
        for session in [&mut guarded, &mut stock] {
            session.run("SELECT COUNT(*) FROM t; INSERT INTO t (a) SELECT seq FROM seq_1_to_100; DELETE FROM t LIMIT 1");
        }
        assert_same_contents(&mut guarded, &mut stock);
    }
    assert_eq!(stock.status("wsrep_cluster_size"), 2);
}
