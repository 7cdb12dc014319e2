use crate::traffic::Traffic;
use fastrand::Rng;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use testkit::{Connection, Plugin, Server, quote_text, scale, wait_until};

const REQUIRES_PRIMARY_KEY: u16 = 1173;
/// Leaking the index of `large` each round passes this within 200 rounds.
const MOST_GROWTH_KIB: u64 = 32 << 10;

#[test]
fn install_and_uninstall_under_load_with_a_thread_per_connection() {
    cycle_under_load(&[]);
}

#[test]
fn install_and_uninstall_under_load_with_the_thread_pool_beside_server_audit() {
    cycle_under_load(&[
        "--thread-handling=pool-of-threads",
        "--plugin-load-add=server_audit",
        "--server-audit-logging=ON",
    ]);
}

fn cycle_under_load(options: &[&str]) {
    // Each of the two tests takes half.
    let (seed, rounds) =
        (scale::seed(), scale::setting("PK_GUARD_TEST_LIFE_CYCLES", 24).div_ceil(2));
    let _on_failure = scale::OnPanic(format!("PK_GUARD_TEST_SEED={seed}"));
    let source = Server::builder().binlog().plugin(Plugin::Absent).start();
    let replica = Server::builder().plugin(Plugin::Available).options(options.iter().copied());
    let mut replica = replica
        .options(["--slave-parallel-threads=4", "--slave-transaction-retries=1000"])
        .option("--innodb-buffer-pool-size=16M")
        .start();
    let mut traffic = Traffic::create_tables(&source, seed);
    traffic.session.run("CREATE TABLE large SELECT seq AS a, 0 AS b FROM seq_1_to_20000");
    let mut link = replica.replicate_from(&source);
    link.sync();

    let done = AtomicBool::new(false);
    let until_done = |work: &mut dyn FnMut()| {
        while !done.load(Relaxed) {
            work();
        }
    };
    let memory: Vec<_> = std::thread::scope(|scope| {
        let _stop_the_others = SetOnDrop(&done);
        scope.spawn(|| {
            until_done(&mut || {
                (0..30).for_each(|_| _ = traffic.transaction());
                traffic.rebuild_a_table();
                link.sync();
            });
        });
        scope.spawn(|| {
            let mut session = replica.connect();
            until_done(&mut || local_definitions(&mut session));
        });
        let mut rng = Rng::with_seed(seed);
        (0..rounds).map(|_| round(&mut rng, &source, &replica)).collect()
    });

    link.sync();
    traffic.assert_replicated_to(&mut replica.connect());
    assert_eq!(replica.connect().number("SELECT SUM(b) FROM large"), 2 * rounds);
    let (halfway, last) = (memory[memory.len() / 2], memory[memory.len() - 1]);
    println!("{rounds} rounds; the server held {halfway} KiB halfway, and {last} KiB at the end");
    assert!(last < halfway + MOST_GROWTH_KIB);
    replica.stop();
}

/// Returns the server's memory once the plugin is gone again.
fn round(rng: &mut Rng, source: &Server, replica: &Server) -> u64 {
    let mut session = replica.connect();
    let (install, uninstall) = match rng.bool() {
        true => ("INSTALL SONAME 'pk_guard'", "UNINSTALL SONAME 'pk_guard'"),
        false => ("INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'", "UNINSTALL PLUGIN pk_guard"),
    };
    session
        .run(install)
        .run("SET GLOBAL pk_guard_mode = ENFORCE")
        .fails("CREATE TABLE refused (a INT)", REQUIRES_PRIMARY_KEY);
    source.connect().run("UPDATE large SET b = b + 1 WHERE a >= 19999");
    replica.link(source, "").sync();
    assert!(session.status("Pk_guard_lookups") > 0, "the accelerator is not at work");
    for _ in 0..3 {
        flip_every_variable(rng, &mut session);
    }
    assert_eq!(session.status("Pk_guard_panics"), 0);
    session.run(uninstall);
    let left =
        "SELECT COUNT(*) FROM information_schema.plugins WHERE plugin_library LIKE 'pk_guard%'";
    wait_until("the plugin is gone", || session.number(left) == 0);
    session.run("CREATE TABLE allowed (a INT); DROP TABLE allowed");

    let status = std::fs::read_to_string(format!("/proc/{}/status", replica.pid())).unwrap();
    let anonymous = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    anonymous.trim().trim_end_matches(" kB").parse().unwrap()
}

fn flip_every_variable(rng: &mut Rng, session: &mut Connection) {
    for variable in session.rows(
        "SELECT variable_name, variable_type, enum_value_list FROM information_schema.system_variables \
         WHERE variable_name LIKE 'pk_guard%' AND read_only = 'NO' AND variable_scope = 'GLOBAL'",
    ) {
        let value = match variable[1].as_str() {
            "BOOLEAN" | "ENUM" => quote_text(rng.choice(variable[2].split(',').collect::<Vec<_>>()).unwrap()),
            kind if kind.contains("INT") => (1u64 << rng.u8(..24)).to_string(),
            _ => ["''", "'test.m%'"][rng.usize(..2)].into(),
        };
        session.run(format!("SET GLOBAL {} = {value}; DO SLEEP(0.001)", variable[0]));
    }
}

/// DDL on an engine that comes and goes. Whether the guard is there to refuse it is chance.
fn local_definitions(session: &mut Connection) {
    session.run("INSTALL SONAME 'ha_blackhole'");
    for engine in ["BLACKHOLE", "InnoDB", "MyISAM"] {
        session.run(format!("CREATE TABLE mine (a INT PRIMARY KEY) ENGINE={engine}"));
        for sql in [
            "ALTER TABLE mine DROP PRIMARY KEY".into(),
            format!("CREATE OR REPLACE TABLE mine (a INT) ENGINE={engine}"),
        ] {
            let error = session.try_run(&sql).err();
            assert!(
                error.as_ref().is_none_or(|it| it.code == REQUIRES_PRIMARY_KEY),
                "{sql}: {error:?}"
            );
        }
        session.run("DROP TABLE mine");
    }
    session.run("UNINSTALL SONAME 'ha_blackhole'");
    let left = "SELECT COUNT(*) FROM information_schema.plugins WHERE plugin_name = 'BLACKHOLE'";
    wait_until("the engine is gone", || session.number(left) == 0);
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
