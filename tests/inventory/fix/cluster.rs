//! In Galera, the fix's ALTERs run on each node, and its values travel.

use testkit::{Plugin, Server, start_cluster};

#[test]
fn the_nodes_arrive_at_the_same_keys_on_mariadb() {
    let nodes = start_cluster([Server::portable(), Server::portable().plugin(Plugin::Absent)]);
    let [mut guarded, mut stock] = nodes.each_ref().map(Server::session);
    stock.run("CREATE TABLE t (v VARCHAR(9))");
    for (session, rows) in
        [(&mut guarded, "('a'), ('A'), ('a ')"), (&mut stock, "('a '), ('a'), ('A')")]
    {
        session.run("SELECT COUNT(*) FROM t");
        session
            .run(format!("SET wsrep_on = OFF; INSERT t VALUES {rows}, {rows}; SET wsrep_on = ON"));
    }
    let fix = guarded.scalar(
        "SELECT SUGGESTED_FIX FROM information_schema.PK_GUARD_TABLES WHERE TABLE_NAME = 't'",
    );
    let blocks =
        "SELECT FIX_BLOCKS_WRITES FROM information_schema.PK_GUARD_TABLES WHERE TABLE_NAME = 't'";
    assert_eq!(guarded.scalar(blocks), "YES");
    guarded.run(fix).run("DELETE FROM t LIMIT 1");
    stock.run("SELECT COUNT(*) FROM t; INSERT t VALUES ('new')");

    let rows = "SELECT my_row_id, v FROM t ORDER BY my_row_id";
    assert_eq!(guarded.rows(rows).len(), 6);
    assert_eq!(stock.rows(rows), guarded.rows(rows));
    assert_eq!(stock.status("wsrep_cluster_size"), 2);
}
