//! `kill -9` of a replica that is applying. `PK_GUARD_TEST_KILLS` sets how often.

use fastrand::Rng;
use testkit::{Connection, Plugin, scale, wait_until};

use crate::dialect::provide_sequences;
use crate::servers::mysql;
use crate::traffic::Traffic;

#[test]
fn a_replica_killed_while_applying_recovers_to_the_same_rows() {
    let (seed, kills) = (scale::seed(), scale::setting("PK_GUARD_TEST_KILLS", 2));
    let _on_failure = scale::OnPanic(format!("PK_GUARD_TEST_SEED={seed}"));
    let mut rng = Rng::with_seed(seed);
    let source = mysql().binlog().plugin(Plugin::Absent).start();
    let mut replica = mysql()
        .options(["--skip-replica-start", "--relay-log-recovery", "--innodb-doublewrite=ON"])
        // The crash then cuts through the work, where otherwise it would undo all of it.
        .option("--innodb-flush-log-at-trx-commit=2")
        .start();
    provide_sequences(&mut source.connect());
    let mut traffic = Traffic::create_tables(&source, seed);
    traffic.session.run("CREATE TABLE gate (n INT PRIMARY KEY) SELECT 0 AS n");
    replica.link(&source, "").configure("SOURCE_AUTO_POSITION = 1").start();
    catch_up(&mut traffic.session, &mut replica.connect());

    for kill in 0..kills {
        let (mut session, mut link) = (replica.connect(), replica.link(&source, ""));
        link.stop();
        let changes: u64 = (0..200).map(|_| traffic.transaction()).sum();
        // The lock holds up the last transaction, so the replica cannot finish before it is killed.
        traffic.session.run("UPDATE gate SET n = n + 1");
        let mut holder = replica.connect();
        holder.run("BEGIN; SELECT * FROM gate FOR UPDATE");
        session.run(format!("SET GLOBAL replica_parallel_workers = {}", [4, 1][kill as usize % 2]));
        let fatal = session.status("Pk_guard_lookups") + rng.u64(1..changes / 3);

        link.start();
        wait_until("the accelerator is at work", || session.status("Pk_guard_lookups") >= fatal);
        assert_eq!(session.status("Pk_guard_panics"), 0);
        replica.kill();

        replica.start();
        let mut session = replica.connect();
        assert_eq!(session.number("SELECT n FROM gate"), kill);
        catch_up(&mut traffic.session, session.run("START REPLICA"));
        traffic.assert_replicated_to(&mut session);
        assert_eq!(session.status("Pk_guard_panics"), 0);
    }
    println!("{kills} kills");
}

/// By GTID, since a recovered replica has no position in the source's log.
fn catch_up(source: &mut Connection, replica: &mut Connection) {
    let all = source.scalar("SELECT @@gtid_executed");
    wait_until("the replica catches up", || {
        assert_eq!(replica.records("SHOW REPLICA STATUS")[0]["Last_SQL_Error"], "");
        replica.number(format!("SELECT WAIT_FOR_EXECUTED_GTID_SET('{all}', 1)")) == 0
    });
}
