//! A merging replica that starts with no build of the plugin that fits it.

use testkit::dialect::either;
use testkit::{Feature, label, loading};

use crate::fleet::*;

const CHANGE: &str = "ALTER TABLE t ADD m INT FIRST; INSERT INTO t VALUES (9, #)";

/// s0 and s1 share the table t, and s2 has one of its own.
fn start(options: &[&str]) -> Fleet {
    let own_prologue = "--init-slave=SET GLOBAL max_connections = 77";
    let fleet =
        THREE.start_with(|merger| merger.option(own_prologue).options(options.iter().copied()));
    fleet.on(2, "CREATE TABLE own (a INT)").sync();
    fleet
}

fn lose_the_plugin(fleet: &mut Fleet) {
    fleet.merger.stop();
    let entry = fleet.merger.plugin_dir().join("pk_guard.so");
    std::fs::remove_file(&entry).unwrap();
    label::relabel(&fleet.merger.install().plugin, either("10.6.1-MariaDB", "9.7.0"), &entry);
    fleet.on(2, "INSERT INTO own VALUES (1)");
    fleet.merger.start();
}

#[track_caller]
fn assert_held(fleet: &Fleet, shard: usize) {
    let mut link = fleet.link(shard);
    for _ in 0..2 {
        let error = link.wait_for_stop().status()["Last_SQL_Error"].clone();
        assert!(
            error.contains("init_slave") || error.contains("pk_guard is not loaded"),
            "{error}"
        );
        // The statement itself fails only if the thread has ended before it returns.
        _ = fleet.root().try_run(either(
            format!("START SLAVE 's{shard}'"),
            format!("START REPLICA FOR CHANNEL 's{shard}'"),
        ));
    }
    link.wait_for_stop();
}

#[test]
fn aligned_channels_wait_for_a_build_and_the_others_go_on() {
    if Feature::NamedAppliers.is_absent_and_noted() {
        return;
    }
    let mut fleet = start(&["--performance-schema=ON"]);
    fleet.list("S0, s1").run("SET GLOBAL pk_guard_aligned_tables = 'test.t'");
    for shard in 0..2 {
        fleet.link(shard).stop();
        fleet.on(shard, "CREATE TABLE t (a INT); INSERT INTO t VALUES (#)").on(shard, CHANGE);
    }
    lose_the_plugin(&mut fleet);
    (0..2).for_each(|shard| assert_held(&fleet, shard));
    testkit::wait_until("the other channel goes on", || {
        fleet.root().number("SELECT COUNT(*) FROM test.own") == 1
    });
    assert_eq!(fleet.root().number("SELECT @@max_connections"), 77);
    assert_eq!(fleet.root().column("SHOW TABLES FROM test"), ["own"]);

    let build = &fleet.merger.install().plugin;
    loading::stage(&fleet.merger, &label::built_for(build), build);
    fleet.root().run("INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'");
    (0..2).for_each(|shard| _ = fleet.link(shard).start_sql());
    assert_eq!(fleet.sync().root().number("SELECT COUNT(*) FROM test.t"), 4);
    fleet.merger.stop();
}

#[test]
fn without_the_performance_schema_every_channel_waits_until_the_operator_says_otherwise() {
    let lists = ["--pk-guard-aligned-channels=s0,s1", "--pk-guard-aligned-tables=test.t"];
    let mut fleet = start(&[lists[0], lists[1], "--performance-schema=OFF"]);
    lose_the_plugin(&mut fleet);
    (0..3).for_each(|shard| assert_held(&fleet, shard));

    fleet.root().run(format!("SET GLOBAL {} = ''", either("init_slave", "init_replica")));
    (0..3).for_each(|shard| _ = fleet.link(shard).start_sql());
    assert_eq!(fleet.sync().root().number("SELECT COUNT(*) FROM test.own"), 1);
    fleet.merger.stop();
}

#[test]
fn with_no_aligned_table_nothing_waits() {
    let mut fleet = start(&["--pk-guard-aligned-channels=s0,s1"]);
    lose_the_plugin(&mut fleet);
    assert_eq!(fleet.sync().root().number("SELECT COUNT(*) FROM test.own"), 1);
}
