//! Follows the pages under docs/, step by step.

use crate::manual::Page;
use testkit::dialect::program;
use testkit::{Connection, Plugin, Server, wait_until};

#[test]
fn catching_up_speeds_up_the_transaction_that_is_running_on_mariadb() {
    // A stock applier would read twenty billion rows.
    const ROWS: u64 = 200_000;
    let source = Server::portable().binlog().plugin(Plugin::Absent).start();
    let small_budget = ["--loose-pk-guard-index-memory=256K", "--loose-pk-guard-index-disk=0"];
    let replica = Server::portable().plugin(Plugin::Available).options(small_budget).start();
    let mut link = replica.replicate_from(&source);
    source.session().run(format!(
        "CREATE TABLE events (a INT) SELECT seq AS a FROM seq_1_to_{ROWS};
         CREATE TABLE Events (a INT PRIMARY KEY); DELETE FROM events ORDER BY a DESC"
    ));
    let (mut page, mut root) = (Page::read("catch-up.md"), replica.session());
    wait_until("the applier is deep in the delete", || root.status("Handler_delete") > 5);

    let [searching, in_use, keyless] = page.take("Find the table");
    wait_until("the applier is seen searching", || root.rows(&searching).len() == 1);
    assert_eq!(root.rows(in_use), [["test", "events", "1", "0"]]);
    let keyless = root.rows(keyless);
    assert_eq!((keyless.len(), &*keyless[0][1]), (1, "events"));

    let [directory, load] = page.take("Load the plugin");
    assert!(std::path::Path::new(&root.scalar(directory)).join("pk_guard.so").exists());
    root.run(load);
    let [watch] = page.take("Watch it work");
    let state = |root: &mut Connection| root.records(&watch).pop().map(|it| it["STATE"].clone());
    wait_until("it asks for memory", || state(&mut root).is_some_and(|it| it == "OVER BUDGET"));
    root.run(page.take::<2>("Give it memory").concat());
    link.sync();
    assert_eq!(state(&mut root).unwrap(), "READY");

    let [confirm] = page.take("Confirm");
    wait_until("the lag is gone", || root.records(&confirm)[0]["Seconds_Behind_Master"] == "0");
    // No row was deleted twice, so the transaction never started again.
    assert!((ROWS..ROWS + 5).contains(&root.status("Handler_delete")));
    assert_eq!(root.number("SELECT COUNT(*) FROM events"), 0);
}

#[test]
fn a_fleet_goes_from_warn_to_enforce() {
    let mut fleet = [(); 2].map(|()| {
        let mut server = Server::portable().binlog().plugin(Plugin::Available).prepare();
        std::fs::write(server.directory().join("my.cnf"), "").unwrap();
        server.start();
        server
    });
    let [replica, source] = &fleet;
    let configure = |options: &str| {
        for server in &fleet {
            let options = options.replace("mariadbd", program("mariadbd"));
            std::fs::write(server.directory().join("my.cnf"), options).unwrap();
        }
    };
    let everywhere = |sql: &str| fleet.each_ref().map(|it| it.session().column(sql).concat());
    let mut link = replica.replicate_from(source);
    let mut root = source.session();
    root.run("CREATE DATABASE shop; USE shop; CREATE TABLE events (a INT); INSERT events VALUES (1), (1), (2)");
    let (mut page, mut fixing) = (Page::read("rollout.md"), Page::read("fixing-tables.md"));

    let [load] = page.take("Warn everywhere");
    assert_eq!(everywhere(&load), ["WARN", "WARN"]);

    root.run("CREATE TABLE import_1 (a INT)");
    let [learn, reset] = page.take("Learn who");
    assert_eq!(root.rows(&learn).remove(0)[..4], ["root@localhost", "shop", "import_1", "1"]);
    assert_eq!(root.run(reset).column(learn), [""; 0]);
    everywhere(&page.take::<1>("cannot change").concat());

    let [to_do] = page.take("Fix the old tables");
    assert_eq!(root.rows(&to_do), [["shop", "events", "3", "SCAN", "NULL"]]);
    let [checksum] = fixing.take("Replicas that differ");
    let mut agreed_sum = || {
        link.sync();
        let [on_replica, on_source] = fleet.each_ref().map(|it| it.session().rows(&checksum));
        assert_eq!(on_replica, on_source);
        on_source
    };
    let before = agreed_sum();
    let [ask, slow_down] = fixing.take("Get the fix");
    let answer = root.run(slow_down).rows(ask).remove(0);
    assert_eq!(answer[0], "NO");
    root.run(&answer[1]);
    assert_ne!(agreed_sum(), before);
    assert_eq!(everywhere(&to_do), ["", ""]);

    let [enforce, options] = page.take("Enforce");
    everywhere(&enforce);
    configure(&options);
    root.fails("CREATE TABLE orders (a INT)", 1173);
    link.sync();
    fleet[1].restart();
    let mut root = fleet[1].session();
    root.run("CREATE DATABASE wiki; CREATE TABLE wiki.t (a INT); SELECT my_row_id FROM wiki.t");
    root.run("CREATE TABLE shop.import_2 (a INT)").fails("CREATE TABLE orders (a INT)", 1173);

    page.run("To go back", &mut root);
    root.run("CREATE TABLE orders (a INT)");
}

#[test]
fn each_alert_is_silent_until_its_trouble_comes() {
    let source = Server::portable().binlog().plugin(Plugin::Absent).start();
    // Every thousandth table that is listed makes a panic.
    let replica = Server::portable().faults("add_table=1000").start();
    let mut link = replica.replicate_from(&source);
    let (mut page, mut root) = (Page::read("monitoring.md"), replica.session());
    root.run(page.take::<1>("PK_GUARD_VERDICTS").concat());
    let headings = [
        "absent",
        "switched off",
        "internal error",
        "over budget",
        "has failed",
        "scans",
        "appeared",
        "barrier has waited",
    ];
    let alerts = headings.map(|heading| (heading, page.take::<1>(heading).concat()));
    let firing = || -> Vec<_> {
        let fires = |sql| !replica.session().rows(sql).is_empty();
        alerts.iter().filter(|(_, sql)| fires(sql)).map(|(heading, _)| *heading).collect()
    };
    assert_eq!(firing(), [""; 0]);

    source.session().run("CREATE TABLE t (a INT) SELECT seq AS a FROM seq_1_to_50000");
    link.sync();
    assert_eq!(firing(), ["appeared"]);

    root.run("SET GLOBAL pk_guard_index_memory = 65536, GLOBAL pk_guard_index_disk = 0, GLOBAL pk_guard_exempt = 'test.t'");
    source.session().run("DELETE FROM t ORDER BY a DESC LIMIT 10");
    link.sync();
    assert_eq!(firing(), ["over budget", "scans"]);

    let directory = replica.datadir().join("gone");
    std::fs::create_dir(&directory).unwrap();
    root.run("SET GLOBAL pk_guard_index_dir = 'gone'");
    std::fs::remove_dir(directory).unwrap();
    root.run("SET GLOBAL pk_guard_index_disk = DEFAULT");
    source.session().run("DELETE FROM t ORDER BY a DESC LIMIT 10");
    link.sync();
    root.run("SET GLOBAL pk_guard_accelerate = OFF");
    assert_eq!(firing(), ["switched off", "has failed", "scans"]);

    let list = "SELECT * FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA = 'test'";
    assert!((0..1000).any(|_| root.try_run(list).is_err()));
    assert_eq!(firing(), ["switched off", "internal error", "has failed", "scans"]);

    root.run("SET GLOBAL pk_guard_aligned_channels = '``, late', GLOBAL pk_guard_aligned_tables = 'test.t'");
    source.session().run("TRUNCATE t");
    testkit::wait_until("the wait is counted", || root.status("Pk_guard_barrier_wait_seconds") > 0);
    assert!(!firing().contains(&"barrier has waited"));
    assert_eq!(root.run("SET timestamp = UNIX_TIMESTAMP() + 700").column(&alerts[7].1), ["late"]);

    root.run("UNINSTALL SONAME 'pk_guard'");
    assert_eq!(root.column(&alerts[0].1), ["pk_guard is not loaded"]);
}
