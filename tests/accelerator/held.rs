//! One thread is held inside the plugin, and the rest of the server must not suffer from it.

use std::time::Duration;
use std::{fs, thread};

use testkit::wait_until;

use crate::pair::{Pair, ROWS};

/// Runs `meanwhile` while whatever `cause` has set off stands at the entry point.
fn hold(pair: &mut Pair, cause: impl FnOnce() + Send, meanwhile: impl FnOnce(&mut Pair)) {
    let file = pair.replica.datadir().join("hold");
    let earlier = pair.replica.log_lines_with("pk_guard: holding").len();
    fs::write(&file, "").unwrap();
    thread::scope(|scope| {
        scope.spawn(cause);
        wait_until("a thread is held", || {
            pair.replica.log_lines_with("pk_guard: holding").len() > earlier
        });
        meanwhile(pair);
        fs::remove_file(&file).unwrap();
    });
}

#[test]
fn no_build_opens_the_old_table_of_a_copying_alter() {
    // The second rename of each ALTER comes when the old table has its interim name.
    let mut pair = Pair::with(|replica| replica.faults("hold:table_renamed=2"));
    pair.fill("t", ROWS, "");
    for listed in ["", "%.%"] {
        pair.on_replica.run(format!("SET GLOBAL pk_guard_warm_tables = '{listed}'"));
        pair.warm("t");
        let mut on_source = pair.source.connect();
        let alter = move || _ = on_source.run("ALTER TABLE t FORCE, ALGORITHM=COPY");
        // Several turns of the warmer.
        hold(&mut pair, alter, |_| thread::sleep(Duration::from_millis(700)));
        pair.link.sync();
        let left_over = "SHOW OPEN TABLES WHERE `Table` LIKE '%#sql%'";
        assert_eq!(pair.on_replica.rows(left_over), [[""; 0]; 0]);
    }
    pair.replicate("ALTER TABLE t FORCE, ALGORITHM=COPY; DROP DATABASE test");
}

#[test]
fn clients_connect_while_a_lower_limit_moves_an_index() {
    let mut pair = Pair::with(|replica| replica.faults("hold:enforce_budget"));
    pair.fill("t", ROWS, "");
    pair.warm("t");
    for setting in ["pk_guard_index_memory = 20000", "pk_guard_index_disk = 0"] {
        let mut admin = pair.replica.connect();
        let set = move || _ = admin.run(format!("SET GLOBAL {setting}"));
        hold(&mut pair, set, |pair| {
            let (done, connected) = std::sync::mpsc::channel();
            let mut client = pair.replica.shell();
            thread::spawn(move || done.send(client.args(["-e", "DO @@GLOBAL.port"]).status()));
            let status = connected.recv_timeout(Duration::from_secs(120));
            assert!(status.expect("a new connection waits for the SET").unwrap().success());
        });
    }
    assert!(pair.index_bytes() <= 20000);
}
