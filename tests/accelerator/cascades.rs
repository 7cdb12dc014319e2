//! A foreign key changes the table's rows, and no hook sees it.

use testkit::wait_until;

use crate::pair::{Pair, ROWS};

fn create_child(pair: &mut Pair, actions: &str) {
    pair.replicate(format!(
        "DROP TABLE IF EXISTS t, parent; CREATE TABLE parent (id INT PRIMARY KEY);
         INSERT INTO parent SELECT seq FROM seq_0_to_99;
         CREATE TABLE t (id INT, value INT, parent INT, FOREIGN KEY (parent) REFERENCES parent (id) {actions});
         INSERT INTO t SELECT seq, 0, IF(seq % 2, 0, seq % 100) FROM seq_1_to_{ROWS}"
    ));
}

#[test]
fn cascades_cost_no_scan() {
    let mut pair = Pair::start();
    for actions in ["ON UPDATE CASCADE ON DELETE CASCADE", "ON UPDATE SET NULL ON DELETE SET NULL"]
    {
        create_child(&mut pair, actions);
        let rounds = (1..=20).map(|round| {
            format!(
                "UPDATE t SET value = value + 1 WHERE id > {ROWS} - 50 ORDER BY id DESC;
                 UPDATE parent SET id = id + 1000 WHERE id = 100 - {round} * 2;
                 DELETE FROM parent WHERE id = 50 + {round} * 2;"
            )
        });
        let cost = pair.replicate(rounds.collect::<String>());
        cost.assert_scans(2, actions);
        assert_eq!((cost.builds, cost.fallbacks), (1, 0), "{actions}");
        pair.assert_same("t");
    }
}

#[test]
fn rows_that_differ_only_in_a_cascaded_column_are_still_told_apart() {
    let mut pair = Pair::start();
    pair.replicate(format!(
        "CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent SELECT seq FROM seq_0_to_63;
         CREATE TABLE t (a INT, b INT, FOREIGN KEY (a) REFERENCES parent (id) ON UPDATE CASCADE,
                                       FOREIGN KEY (b) REFERENCES parent (id) ON UPDATE CASCADE);
         INSERT INTO t SELECT seq % 63, seq DIV 63 FROM seq_1_to_{ROWS}"
    ));
    for cascade in ["DO 0", "UPDATE parent SET id = 100 WHERE id = 62"] {
        let cost = pair.replicate(format!(
            "{cascade}; DELETE FROM t WHERE a > 40 AND b > 40 ORDER BY b DESC, a DESC LIMIT 200"
        ));
        cost.assert_scans(3, cascade);
        // Only the rows that the cascade has changed are left to the server.
        assert!(cost.fallbacks <= 22, "{cascade}: {cost:?}");
    }
    pair.assert_agree("SELECT * FROM t ORDER BY a, b");
}

#[test]
fn an_index_that_was_read_across_a_cascade_hides_no_identical_row() {
    const CASCADE: &str = "UPDATE parent SET id = 109 WHERE id = 100";
    let mut pair = Pair::with(|replica| replica.option("--loose-innodb-native-foreign-keys=ON"));
    let refers = "REFERENCES parent (id) ON UPDATE CASCADE";
    let delete_up_to = |b: u64| {
        format!("DELETE FROM t WHERE a < 63 AND b <= {b} ORDER BY b DESC, a DESC LIMIT 200")
    };
    // A build in the background may read the whole table too soon.
    wait_until("the index has been read across a cascade", || {
        // InnoDB follows the keys in the order of their names. Rows 1 and 3001 of `t` are identical.
        pair.replicate(format!(
            "DROP TABLE IF EXISTS early, t, late, parent;
             CREATE TABLE parent (id INT PRIMARY KEY); INSERT parent SELECT seq FROM seq_0_to_100;
             CREATE TABLE early (id INT PRIMARY KEY, CONSTRAINT k1 FOREIGN KEY (id) {refers});
             CREATE TABLE t (a INT, b INT, CONSTRAINT k2 FOREIGN KEY (a) {refers},
                                           CONSTRAINT k3 FOREIGN KEY (b) {refers});
             CREATE TABLE late (id INT PRIMARY KEY, CONSTRAINT k4 FOREIGN KEY (id) {refers});
             INSERT early VALUES (100); INSERT late VALUES (100);
             INSERT t SELECT IF(seq % 3000 = 1, 100, seq % 63), seq % 3000 DIV 63 + (seq > 3001) * 48
               FROM seq_1_to_{ROWS};
             {}",
            delete_up_to(30)
        ));
        let [mut early, mut late] = ["early", "late"].map(|gate| {
            let mut holder = pair.replica.connect();
            holder.run(format!("BEGIN; SELECT * FROM {gate} FOR UPDATE"));
            holder
        });
        let mut client = pair.replica.connect();
        let cascade = std::thread::spawn(move || _ = client.run(CASCADE));
        pair.wait_for_a_lock_wait();
        pair.replicate(delete_up_to(30));
        let read_in_part = pair.on_replica.rows(
            "SELECT 1 FROM information_schema.PK_GUARD_INDEXES WHERE ROW_COUNT BETWEEN 1 AND 2500",
        );
        let waits = pair.on_replica.status("Innodb_row_lock_waits");
        early.run("COMMIT");
        wait_until("the cascade has passed the table", || {
            pair.on_replica.status("Innodb_row_lock_waits") > waits
        });
        pair.replicate(delete_up_to(99));
        late.run("COMMIT");
        cascade.join().unwrap();
        pair.replicate(format!(
            "SET sql_log_bin = 0; {CASCADE}; SET sql_log_bin = 1; DELETE FROM t WHERE a = 109 LIMIT 1"
        ));
        pair.assert_same("t");
        !read_in_part.is_empty()
    });
}
