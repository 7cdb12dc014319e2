//! Galera's appliers, which apply the same row events.

use testkit::{Feature, Server};

use crate::pair::ROWS;

#[test]
fn the_other_node_scans_once_and_follows_its_own_writes() {
    if Feature::Galera.is_absent_and_noted() {
        return;
    }
    let node = || Server::builder().options(["--pk-guard-mode=OFF", "--wsrep-slave-threads=2"]);
    let nodes = testkit::start_cluster([node(), node()]);
    let [mut first, mut second] = nodes.each_ref().map(Server::connect);
    first.run(format!(
        "CREATE TABLE t (id INT, value INT); INSERT INTO t SELECT seq, 0 FROM seq_1_to_{ROWS};
         DELETE FROM t WHERE id % 2 = 0 ORDER BY id DESC"
    ));
    assert_eq!(second.number("SELECT COUNT(*) FROM t"), ROWS / 2);
    second.run("UPDATE t SET value = 1 WHERE id % 3 = 0; INSERT INTO t VALUES (0, 1)");
    first.run("DELETE FROM t WHERE value = 1 ORDER BY id DESC");

    let rows = "SELECT * FROM t ORDER BY id";
    assert_eq!(first.rows(rows), second.rows(rows));
    let counters = ["lookups", "index_builds", "fallback_scans"];
    let counters = counters.map(|name| second.status(&format!("Pk_guard_{name}")));
    assert_eq!(counters, [ROWS / 2 + ROWS.div_ceil(6) + 1, 1, 0]);
    assert!(second.status("Handler_read_rnd") <= counters[0]);
}
