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
        ("CREATE TABLE t (a INT)", "my_row_id a / my_row_id"),
        ("CREATE TABLE t LIKE old", "my_row_id a / my_row_id"),
        ("CREATE TABLE t SELECT * FROM old", "my_row_id a / my_row_id"),
        ("CREATE TABLE t (a INT NOT NULL) PARTITION BY HASH (a)", "my_row_id a / my_row_id a"),
        (
            "CREATE TABLE t (a INT); ALTER TABLE t ADD b INT, DROP my_row_id",
            "my_row_id a b / my_row_id",
        ),
        ("CREATE TABLE t SELECT * FROM old; ALTER TABLE t ADD id SERIAL PRIMARY KEY", "a id / id"),
        (
            "CREATE TABLE t (a INT KEY); INSERT t VALUES (1), (2); ALTER TABLE t DROP PRIMARY KEY",
            "my_row_id a / my_row_id",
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

/// Its applier then opens the cluster's own tables, with the DDL that created them still in place but freed.
#[test]
fn the_first_node_outlasts_changes_of_members_on_mariadb() {
    let spoils_freed_memory = server_in("GENERATE").env("MALLOC_PERTURB_", "165");
    let [first, mut leaving, _staying] = start_cluster([spoils_freed_memory, stock(), stock()]);
    leaving.stop();
    let mut session = first.session();
    testkit::wait_until("the node has noted who is left", || {
        session.number("SELECT COUNT(*) FROM mysql.wsrep_cluster_members") == 2
    });
}
