use crate::traffic::Traffic;
use fastrand::Rng;
use testkit::{Plugin, Server, scale};

#[test]
fn a_replica_killed_while_applying_recovers_to_the_same_rows() {
    let (seed, kills) = (scale::seed(), scale::setting("PK_GUARD_TEST_KILLS", 4));
    let _on_failure = scale::OnPanic(format!("PK_GUARD_TEST_SEED={seed}"));
    let mut rng = Rng::with_seed(seed);
    let source = Server::builder().binlog().plugin(Plugin::Absent).start();
    // Only a position kept in a transactional table survives a crash. Writing the log at each
    // commit makes the crash cut through the work, where otherwise it would undo all of it.
    let options = ["--skip-slave-start", "--innodb-flush-log-at-trx-commit=2"];
    let mut replica = Server::builder().options(options).start();
    let mut traffic = Traffic::create_tables(&source, seed);
    replica.link(&source, "").configure("MASTER_USE_GTID = slave_pos").start().sync().stop();

    let (mut rounds, mut cut_short) = (0, 0);
    while cut_short < kills {
        rounds += 1;
        assert!(rounds <= 20 + 3 * kills, "the replica keeps finishing before it is killed");
        let changes: u64 = (0..200).map(|_| traffic.transaction()).sum();
        let end = traffic.session.scalar("SELECT @@gtid_binlog_pos");
        let (mut session, mut link) = (replica.connect(), replica.link(&source, ""));
        session.run(format!("SET GLOBAL slave_parallel_threads = {}", 4 * (cut_short % 2)));
        let before = session.status("Pk_guard_lookups");
        let (fatal, mut lookups) = (before + rng.u64(1..changes / 3), before);

        link.start();
        // No sleep: the whole backlog takes a few milliseconds.
        while lookups < fatal && session.scalar("SELECT @@gtid_slave_pos") != end {
            assert_eq!(link.status()["Last_SQL_Error"], "");
            lookups = session.status("Pk_guard_lookups");
        }
        replica.kill();

        replica.start();
        let mut session = replica.connect();
        let is_behind = session.scalar("SELECT @@gtid_slave_pos") != end;
        cut_short += u64::from(is_behind && lookups > before);
        replica.link(&source, "").start().sync().stop();
        traffic.assert_replicated_to(&mut session);
        assert_eq!(session.status("Pk_guard_panics"), 0);
    }
    println!("{rounds} kills, {cut_short} of them in the middle of accelerated work");
}
