//! Follows the pages under docs/, step by step.

use crate::manual::{Page, Printed};
use testkit::dialect::{either, is_mariadb};
use testkit::{Connection, Plugin, Server, wait_until};

/// On MySQL, the page has the client read the package's file. The README has given its first statement.
fn load(page: &mut Page, heading: &str, servers: &[&Server]) {
    if is_mariadb() {
        let [sql] = page.take(heading);
        return servers.iter().for_each(|it| drop(sql.run(&mut it.session())));
    }
    page.assert_gives("mysql --force < /usr/share/pk_guard/install.sql");
    servers[0].session().run("INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'");
    for server in servers {
        let file = std::fs::File::open(testkit::project_dir().join("packaging/install.sql"));
        server.shell().arg("--force").stdin(file.unwrap()).output().unwrap();
        let loaded =
            "SELECT COUNT(*) FROM information_schema.PLUGINS WHERE PLUGIN_LIBRARY = 'pk_guard.so'";
        assert_eq!(server.session().number(loaded), 5);
    }
}

#[test]
fn catching_up_speeds_up_the_transaction_that_is_running() {
    // A stock MariaDB would read twenty billion rows. MySQL scans once an event, so those are small.
    const ROWS: u64 = 200_000;
    let source = Server::portable().binlog().option("--binlog-row-event-max-size=256");
    let source = source.plugin(Plugin::Absent).start();
    let small_budget = ["--loose-pk-guard-index-memory=256K", "--loose-pk-guard-index-disk=0"];
    let replica = Server::portable().plugin(Plugin::Available).options(small_budget).start();
    let (mut page, mut root) = (Page::read("catch-up.md"), replica.session());
    root.run(either("SET GLOBAL read_only = ON", "SET GLOBAL super_read_only = ON"));
    let mut link = replica.replicate_from(&source);
    source
        .session()
        .run(format!("CREATE TABLE events (a INT) SELECT seq AS a FROM seq_1_to_{ROWS}"));
    link.sync();
    let before = root.status("Handler_delete");
    let deleted = |root: &mut Connection| root.status("Handler_delete") - before;
    source.session().run("DELETE FROM events ORDER BY a DESC");
    wait_until("the applier is deep in the delete", || deleted(&mut root) > 5);

    // The command of the first step has tests of its own.
    if !is_mariadb() {
        root.fails("INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'", 1290);
        page.quote("SET GLOBAL super_read_only = OFF").run(&mut root);
    }
    load(&mut page, "Load the plugin", &[&replica]);
    assert_eq!(root.number("SELECT @@read_only"), 1);
    let [watch] = page.take("Watch it work");
    let state = |root: &mut Connection| watch.record(root).map(|it| it["STATE"].clone());
    wait_until("it asks for memory", || state(&mut root).is_some_and(|it| it == "OVER BUDGET"));
    for step in page.take::<2>("Give it memory") {
        step.run(&mut root);
    }
    link.sync();
    assert_eq!(state(&mut root).unwrap(), "READY");

    let [confirm] = page.take("Confirm");
    let lag = either("Seconds_Behind_Master", "Seconds_Behind_Source");
    wait_until("the lag is gone", || confirm.record(&mut root).unwrap()[lag] == "0");
    // No row was deleted twice, so the transaction never started again.
    assert!((ROWS..ROWS + 5).contains(&deleted(&mut root)));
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
    let everywhere = |sql: &Printed| fleet.each_ref().map(|it| sql.run(&mut it.session()).concat());
    let mut link = replica.replicate_from(source);
    let mut root = source.session();
    root.run("CREATE DATABASE shop; USE shop; CREATE TABLE events (a INT); INSERT events VALUES (1), (1), (2)");
    let mut page = Page::read("rollout.md");

    load(&mut page, "Warn everywhere", &[replica, source]);
    assert_eq!(everywhere(&page.quote("SELECT @@pk_guard_mode")), [["WARN"], ["WARN"]]);

    root.run("CREATE TABLE import_1 (a INT)");
    let [learn, reset] = page.take("Learn who");
    assert_eq!(learn.run(&mut root).remove(0)[..4], ["root@localhost", "shop", "import_1", "1"]);
    reset.run(&mut root);
    assert_eq!(learn.record(&mut root), None);
    let [lists] = page.take("cannot change");
    everywhere(&lists);

    let [to_do] = page.take("Fix the old tables");
    let command = "pk-guard-fix --execute '`shop`.`events`'";
    assert_eq!(to_do.run(&mut root), [["shop", "events", "3", "SCAN", command]]);
    // The command has tests of its own.
    root.run("DELETE FROM events LIMIT 1; ALTER TABLE events ADD PRIMARY KEY (a)");
    link.sync();
    assert_eq!(everywhere(&to_do).concat(), [""; 0]);

    let [enforce, options] = page.take("Enforce");
    everywhere(&enforce);
    fleet.iter().for_each(|server| options.save(&server.directory().join("my.cnf")));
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
    page.run("PK_GUARD_VERDICTS", &mut root);
    let all = page.quote("SHOW GLOBAL STATUS LIKE 'Pk_guard%'").run(&mut root);
    assert!(all.iter().any(|row| row == &["Pk_guard_mode_number", "1"]), "{all:?}");
    let headings = [
        "absent",
        "not enforce",
        "is off",
        "internal error",
        "over budget",
        "has failed",
        "scans",
        "appeared",
        "barrier has waited",
    ];
    let alerts = headings.map(|heading| (heading, page.take::<1>(heading)));
    let firing = || -> Vec<_> {
        let fires = |sql: &Printed| !sql.run(&mut replica.session()).is_empty();
        alerts.iter().filter(|(_, [sql])| fires(sql)).map(|(heading, _)| *heading).collect()
    };
    assert_eq!(firing(), ["not enforce"]);
    root.run("SET GLOBAL pk_guard_mode = ENFORCE");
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
    assert_eq!(firing(), ["is off", "has failed", "scans"]);

    let list = "SELECT * FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA = 'test'";
    assert!((0..1000).any(|_| root.try_run(list).is_err()));
    assert_eq!(firing(), ["is off", "internal error", "has failed", "scans"]);

    root.run("SET GLOBAL pk_guard_aligned_channels = '``, late', GLOBAL pk_guard_aligned_tables = 'test.t'");
    source.session().run("TRUNCATE t");
    testkit::wait_until("the wait is counted", || root.status("Pk_guard_barrier_wait_seconds") > 0);
    assert!(!firing().contains(&"barrier has waited"));
    let [(_, [absent]), .., (_, [waited])] = &alerts;
    let late = waited.record(root.run("SET timestamp = UNIX_TIMESTAMP() + 700"));
    assert_eq!(late.unwrap()["CHANNEL"], "late");

    root.run("UNINSTALL SONAME 'pk_guard'");
    assert_eq!(absent.run(&mut root), [["pk_guard is not loaded"]]);
}
