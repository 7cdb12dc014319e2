//! Every way of loading and unloading the plugin.

use testkit::{Plugin, Server};

#[test]
fn a_replica_starts_with_the_plugin_loaded() {
    let source = Server::builder().binlog().plugin(Plugin::Absent).start();
    let mut replica = Server::builder().start();
    let mut link = replica.replicate_from(&source);
    source.run_script("CREATE TABLE t (a INT); INSERT INTO t VALUES (1);");
    link.wait_for_relay_log().sync();
    replica.connect().run("DELETE FROM t").fails("SELECT 1; DO 1; SELECT b FROM t", 1054);
    source.connect().run("DELETE FROM t");
    assert_eq!(link.try_sync().unwrap_err().code, 1032);
    replica.restart();
    let status =
        "SELECT plugin_status FROM information_schema.plugins WHERE plugin_name = 'pk_guard'";
    assert_eq!(replica.connect().scalar(status), "ACTIVE");
}
