//! The command on each of two shards, which a replica with the plugin merges.

#[allow(dead_code, reason = "the barrier's own tests use the rest")]
#[path = "../barrier/fleet.rs"]
mod fleet;

use testkit::{Server, wait_until};

use crate::command;

const FIX: [&str; 2] = ["--execute", "test.t"];

/// Kills the command once the copy has rows. One transaction holds it before the copy, until another holds it before the swap.
fn give_up(shard: &Server) {
    let [mut first, mut second, mut watcher] = [(); 3].map(|()| shard.session());
    first.run("BEGIN; SELECT 1 FROM t LIMIT 1");
    let mut run = command::at(&shard.socket(), &FIX).spawn().unwrap();
    let locking = "SELECT 1 FROM information_schema.PROCESSLIST WHERE INFO LIKE '%LOCK TABLE%' AND ID <> CONNECTION_ID()";
    wait_until("it asks for its first lock", || !watcher.rows(locking).is_empty());
    second.run(
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN; SELECT 1 FROM _t_pkg_new LIMIT 1",
    );
    first.run("COMMIT");
    wait_until("the copy has rows", || second.number("SELECT COUNT(*) FROM _t_pkg_new") > 0);
    run.kill().unwrap();
    run.wait().unwrap();
}

#[test]
fn each_shards_rows_keep_their_keys_in_the_merged_table() {
    let fleet = fleet::TWO.start_with(|merger| merger);
    fleet.align("test.t, test.parent");
    fleet.everywhere(
        "CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (#); \
         CREATE TABLE t (shard INT, a INT, b INT, KEY (b), CONSTRAINT own FOREIGN KEY (shard) REFERENCES parent (id)); \
         CREATE TRIGGER own BEFORE INSERT ON t FOR EACH ROW SET @last = NEW.a",
    );
    // They differ in when they build the indexes, in whether they need one more, and in what they log.
    fleet.on(0, "INSERT INTO t SELECT #, seq, 0 FROM seq_1_to_15000; ANALYZE LOCAL TABLE t");
    fleet.on(1, "INSERT INTO t SELECT #, seq % 5, seq FROM seq_1_to_50; SET GLOBAL binlog_format = STATEMENT");
    let definition = |server: &Server| {
        let lines = server.session().rows("SHOW CREATE TABLE t").concat().remove(1);
        lines.lines().filter(|it| !it.contains("ENGINE")).map(String::from).collect::<Vec<_>>()
    };
    let original = definition(&fleet.sync().merger);

    std::thread::scope(|scope| {
        let fixing = scope.spawn(|| {
            give_up(&fleet.shards[1]);
            command::run(&fleet.shards[0], &FIX).is(0);
            fleet.await_arrivals(&["s0"]);
            command::run(&fleet.shards[1], &FIX).is(0);
        });
        for round in (0..).take_while(|_| !fixing.is_finished()) {
            fleet.everywhere(&format!(
                "INSERT INTO t VALUES (#, -{round}, 1), (#, -{round}, 1); DELETE FROM t WHERE shard = # AND b = 1 AND a = 2 - {round}"
            ));
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    });
    fleet
        .assert_merged("t")
        .everywhere("UPDATE t SET b = my_row_id % 1000 WHERE shard = #")
        .assert_merged("t");
    assert_eq!(definition(&fleet.merger), definition(&fleet.shards[0]));
    let objects = "SHOW TABLES; SHOW TRIGGERS";
    assert_eq!(fleet.merger.session().column(objects), ["parent", "t", "own"]);

    fleet
        .shards
        .iter()
        .for_each(|it| _ = command::run(it, &["--execute", "--remove", "test.t"]).is(0));
    assert_eq!(definition(&fleet.assert_merged("t").merger), original);
}
