use crate::traffic::Traffic;
use fastrand::Rng;
use testkit::{Connection, Feature, Plugin, Server, scale, wait_until};

#[test]
fn a_replica_killed_while_applying_recovers_to_the_same_rows() {
    let (seed, kills) = (scale::seed(), scale::setting("PK_GUARD_TEST_KILLS", 4));
    let _on_failure = scale::OnPanic(format!("PK_GUARD_TEST_SEED={seed}"));
    let mut rng = Rng::with_seed(seed);
    // Only a position that is kept with the transaction survives a crash.
    let server =
        Server::portable().options(["--loose-gtid-mode=ON", "--loose-enforce-gtid-consistency=ON"]);
    let (by_gtid, least_workers) = match Feature::ParallelModes.is_present() {
        true => ("MASTER_USE_GTID = slave_pos", 0),
        false => ("SOURCE_AUTO_POSITION = 1", testkit::dialect::fewest_workers()),
    };
    let source = server.clone().binlog().plugin(Plugin::Absent).start();
    let mut replica = server
        .options(["--skip-slave-start", "--relay-log-recovery", "--innodb-doublewrite=ON"])
        // The crash then cuts through the work, where otherwise it would undo all of it.
        .option("--innodb-flush-log-at-trx-commit=2")
        .start();
    let mut traffic = Traffic::create_tables(&source, seed);
    traffic.session.run("CREATE TABLE gate (n INT PRIMARY KEY); INSERT gate VALUES (0)");
    replica.link(&source, "").configure(by_gtid).start().sync().stop();

    for kill in 0..kills {
        let (mut session, mut link) = (replica.connect(), replica.link(&source, ""));
        link.stop();
        let changes: u64 = (0..200).map(|_| traffic.transaction()).sum();
        // The lock holds up the last transaction, so the replica cannot finish before it is killed.
        traffic.session.run("UPDATE gate SET n = n + 1");
        let mut holder = replica.connect();
        holder.run("BEGIN; SELECT * FROM gate FOR UPDATE");
        let workers = if kill % 2 == 0 { 4 } else { least_workers };
        session.run(format!("SET GLOBAL slave_parallel_threads = {workers}"));
        let fatal = session.status("Pk_guard_lookups") + rng.u64(1..changes / 3);

        link.start();
        // No sleep: the whole backlog takes a few milliseconds.
        while session.status("Pk_guard_lookups") < fatal {
            assert_eq!(link.status()["Last_SQL_Error"], "");
        }
        assert_eq!(session.status("Pk_guard_panics"), 0);
        replica.kill();

        replica.start();
        let mut session = replica.connect();
        assert_eq!(gate(&mut session), kill);
        let mut link = replica.link(&source, "");
        link.start();
        wait_until("the replica catches up", || {
            assert_eq!(link.status()["Last_SQL_Error"], "");
            gate(&mut session) > kill
        });
        traffic.assert_replicated_to(&mut session);
        assert_eq!(session.status("Pk_guard_panics"), 0);
    }
    println!("{kills} kills");
}

fn gate(session: &mut Connection) -> u64 {
    session.number("SELECT n FROM gate")
}
