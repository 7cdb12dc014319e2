//! Galera, with writers on both nodes.

use std::sync::atomic::AtomicBool;

use fastrand::Rng;
use testkit::scale::{OnPanic, seed, setting};
use testkit::start_cluster;

use crate::command::{self, DECLINED, DONE, FAILED};
use crate::fleet::{DURING_COPY, assert_no_work, sorted_rows, stock};
use crate::relay::{self, Step};
use crate::workload::{Shape, Stop, assert_like_twin, open};

#[test]
fn every_node_keeps_every_row_on_mariadb() {
    let nodes = start_cluster([stock(), stock()]);
    let arguments = ["--execute", "test.t"];
    for number in 0..setting("PK_GUARD_TEST_TABLES", 50).div_ceil(25) {
        let mut rng = Rng::with_seed(seed() << 32 | number);
        let shape = Shape::random(&mut rng, false);
        let _context = OnPanic(format!("table {number} of seed {}: {shape:?}", seed()));
        shape.create(&nodes[0], &mut rng);
        let is_done = AtomicBool::new(false);
        let outcome = std::thread::scope(|scope| {
            let stop = Stop(&is_done);
            for (node, only_inserts) in [(&nodes[1], false), (&nodes[0], true)] {
                let (session, seed, shape, is_done) = (open(node), rng.u64(..), &shape, &is_done);
                scope.spawn(move || shape.write(session, seed, only_inserts, is_done));
            }
            let outcome = command::run(&nodes[0], &arguments);
            drop(stop);
            outcome
        });
        outcome.is(DONE);
        nodes.iter().for_each(assert_like_twin);
        let [one, other] = nodes.each_ref().map(|it| sorted_rows(it, "t", "my_row_id, t.*"));
        assert!(one == other, "the nodes have other keys");
    }

    // These changes come while the triggers write to the copy, and the log is not yet empty.
    let mut far = nodes[1].session();
    far.run("DROP TABLE t; CREATE TABLE t (a INT, u INT UNIQUE); INSERT t VALUES (1, 1), (2, 2), (3, NULL), (3, NULL)");
    let mut replaced = 0;
    let outcome = relay::run(&nodes[0].socket(), &arguments, |sql| {
        if sql.starts_with("CREATE OR REPLACE") && sql.contains("`_t_pkg_new`") {
            replaced += 1;
            match replaced {
                1 => drop(far.run("DELETE FROM t WHERE a = 1; INSERT t VALUES (4, 4), (5, 5)")),
                3 => drop(far.run("INSERT t VALUES (6, 1)")),
                5 => drop(far.run("UPDATE t SET a = 7 WHERE a = 4")),
                _ => {}
            }
        } else if sql.starts_with("RENAME") {
            far.run("DELETE FROM t WHERE a = 3 LIMIT 1; UPDATE t SET u = 8 WHERE a = 5; INSERT t VALUES (9, 9)");
        }
        Step::GoOn
    });
    outcome.is(DONE);
    assert_eq!(
        sorted_rows(&nodes[1], "t", "*"),
        ["2, 2", "3, NULL", "5, 8", "6, 1", "7, 4", "9, 9"]
    );

    let removal = ["--execute", "--remove", "test.t"];
    relay::run_with(&nodes[0].socket(), &removal, DURING_COPY, || Step::Kill);
    command::run(&nodes[1], &removal).is(FAILED).says("--take-over");
    command::run(&nodes[1], &[&removal[..], &["--take-over"]].concat()).is(DONE);
    assert_eq!(far.number("SELECT SUM(a) FROM t"), 32);
    nodes.iter().for_each(assert_no_work);

    far.run("ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES parent (id) ON DELETE CASCADE");
    command::run(&nodes[0], &arguments).is(DECLINED).says("a Galera cluster cannot copy it");
}
