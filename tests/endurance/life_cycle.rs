use crate::traffic::Traffic;
use fastrand::Rng;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use testkit::dialect::{either, is_mariadb};
use testkit::{Connection, Feature, Plugin, Server, scale, wait_until};

const REQUIRES_PRIMARY_KEY: u16 = 1173;
const PLUGINS: [&str; 5] =
    ["pk_guard", "PK_GUARD_TABLES", "PK_GUARD_INDEXES", "PK_GUARD_VERDICTS", "PK_GUARD_BARRIERS"];
const UNKNOWN_TABLE: u16 = 1109;
const CANNOT_OPEN_LIBRARY: u16 = 1126;
/// Leaking the index of `large` each round passes this within 200 rounds.
const MOST_GROWTH_KIB: u64 = 32 << 10;
/// In a shorter run no leak could show, and the server's own buffers are still filling.
const ROUNDS_OF_A_SOAK: u64 = 400;

#[test]
fn install_and_uninstall_under_load_with_a_thread_per_connection() {
    cycle_under_load(&[]);
}

#[test]
fn install_and_uninstall_under_load_with_the_thread_pool_beside_server_audit() {
    if Feature::ThreadPool.is_absent_and_noted() {
        return;
    }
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
    let source = Server::portable().binlog().plugin(Plugin::Absent).start();
    let replica = Server::portable().plugin(Plugin::Available).options(options.iter().copied());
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
            let engine = either("blackhole", "example");
            let install = format!("INSTALL PLUGIN {engine} SONAME 'ha_{engine}.so'");
            session.run(&install);
            until_done(&mut || {
                local_definitions(&mut session, engine);
                // MySQL can crash if a session ends while an engine is being unloaded.
                if is_mariadb() {
                    uninstall(&mut session, engine);
                    session.run(&install);
                }
            });
        });
        let mut rng = Rng::with_seed(seed);
        (0..rounds).map(|_| round(&mut rng, &source, &replica)).collect()
    });

    link.sync();
    traffic.assert_replicated_to(&mut replica.connect());
    assert_eq!(replica.connect().number("SELECT SUM(b) FROM large"), 2 * rounds);
    let (halfway, last) = (memory[memory.len() / 2], memory[memory.len() - 1]);
    println!("{rounds} rounds; the server held {halfway} KiB halfway, and {last} KiB at the end");
    if rounds >= ROUNDS_OF_A_SOAK {
        assert!(last < halfway + MOST_GROWTH_KIB);
    }
    replica.stop();
}

/// Returns the server's memory once the plugin is gone again.
fn round(rng: &mut Rng, source: &Server, replica: &Server) -> u64 {
    let mut session = replica.connect();
    let mut plugins = PLUGINS;
    rng.shuffle(&mut plugins);
    let plugins = if rng.bool() { &plugins[..] } else { &PLUGINS[..1] };
    for plugin in plugins {
        let _turn = (*plugin != PLUGINS[0]).then(take_turns_on_mysql);
        session.run(format!("INSTALL PLUGIN {plugin} SONAME 'pk_guard.so'"));
    }
    session
        .run("SET GLOBAL pk_guard_mode = ENFORCE")
        .fails("CREATE TABLE refused (a INT)", REQUIRES_PRIMARY_KEY);
    source.connect().run("UPDATE large SET b = b + 1 WHERE a >= 19999");
    replica.link(source, "").sync();
    assert!(session.status("Pk_guard_lookups") > 0, "the accelerator is not at work");
    for _ in 0..3 {
        flip_every_variable(rng, &mut session);
    }
    assert_eq!(session.status("Pk_guard_panics"), 0);
    plugins.iter().for_each(|plugin| uninstall(&mut session, plugin));
    session.run("CREATE TABLE allowed (a INT); DROP TABLE allowed");

    let status = std::fs::read_to_string(format!("/proc/{}/status", replica.pid())).unwrap();
    let anonymous = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    anonymous.trim().trim_end_matches(" kB").parse().unwrap()
}

fn flip_every_variable(rng: &mut Rng, session: &mut Connection) {
    for variable in session.rows("SHOW GLOBAL VARIABLES LIKE 'pk_guard%'") {
        let (name, current) = (&variable[0], &variable[1]);
        let value = match name.trim_start_matches("pk_guard_") {
            "bypass" | "hide_key" => continue,
            "mode" => rng.u8(..4).to_string(),
            // ENFORCE is no obstacle: the source only rebuilds tables that are keyless already.
            "replicated_ddl" | "writes" | "read_ahead" => rng.u8(..3).to_string(),
            "build_threads" | "read_ahead_threads" => rng.u8(..4).to_string(),
            // Nothing here has these names, so the hooks look at all DDL and stop none.
            "aligned_channels" | "forget_channels" => ["''", "'other'"][rng.usize(..2)].into(),
            "aligned_tables" => ["''", "'other.%'"][rng.usize(..2)].into(),
            "index_dir" => ["''", "'test'"][rng.usize(..2)].into(),
            _ if ["ON", "OFF"].contains(&current.as_str()) => rng.u8(..2).to_string(),
            _ if current.parse::<u64>().is_ok() => (1u64 << rng.u8(..24)).to_string(),
            _ => ["''", "'test.m%'"][rng.usize(..2)].into(),
        };
        session.run(format!("SET GLOBAL {name} = {value}; DO SLEEP(0.001)"));
    }
}

/// DDL on a loaded engine, among others. Whether the plugin is there to see it is chance.
fn local_definitions(session: &mut Connection, engine: &str) {
    let turn = take_turns_on_mysql();
    for (sql, possible_error) in [
        (&*format!("CREATE TABLE model (a INT) ENGINE={engine}"), REQUIRES_PRIMARY_KEY),
        ("CREATE TABLE mine (a INT PRIMARY KEY, b INT)", 0),
        ("ALTER TABLE mine DROP PRIMARY KEY", REQUIRES_PRIMARY_KEY),
        ("RENAME TABLE mine TO ours", REQUIRES_PRIMARY_KEY),
        ("CREATE OR REPLACE TABLE ours ENGINE=MyISAM SELECT 1 AS a", REQUIRES_PRIMARY_KEY),
        (
            "SELECT * FROM information_schema.pk_guard_tables WHERE table_schema = 'test'",
            UNKNOWN_TABLE,
        ),
        ("SELECT * FROM information_schema.pk_guard_indexes", UNKNOWN_TABLE),
    ] {
        let error = session.try_run(sql).err();
        let is_possible = |code| code != 0 && code == possible_error;
        assert!(error.as_ref().is_none_or(|it| is_possible(it.code)), "{sql}: {error:?}");
    }
    session.run("DROP TABLE IF EXISTS model, mine, ours");
    drop(turn);
    // The lock is not fair.
    session.run("DO SLEEP(0.001)");
}

/// MySQL deadlocks if any information_schema table is installed while a loaded engine's table closes.
fn take_turns_on_mysql() -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    (!is_mariadb()).then(|| TURN.lock().unwrap())
}

/// A plugin that a statement is using goes when that ends.
fn uninstall(session: &mut Connection, plugin: &str) {
    session.run(format!("UNINSTALL PLUGIN {plugin}"));
    // SHOW PLUGINS can crash a stock server while another thread unloads any plugin. INSTALL checks
    // the name before it opens the library.
    let probe = format!("INSTALL PLUGIN {plugin} SONAME 'missing.so'");
    wait_until("the plugin is gone", || {
        session.try_run(&probe).is_err_and(|it| it.code == CANNOT_OPEN_LIBRARY)
    });
}

#[test]
fn a_query_outlasts_the_uninstall_of_its_table() {
    let server = Server::portable().start();
    let (mut admin, mut reader) = (server.connect(), server.connect());
    admin.run("SET pk_guard_bypass = ON; CREATE TABLE t (a INT); LOCK TABLES t WRITE");
    let waiting =
        "SELECT COUNT(*) FROM information_schema.processlist WHERE state LIKE '%metadata lock'";
    let query = std::thread::spawn(move || {
        reader.column(
            "SELECT table_name FROM t RIGHT JOIN information_schema.pk_guard_tables ON TRUE \
             WHERE table_schema = 'test'",
        )
    });
    let mut other = server.connect();
    wait_until("the query waits", || other.number(waiting) > 0);
    other.run("UNINSTALL PLUGIN PK_GUARD_TABLES");
    admin.run("UNLOCK TABLES");
    assert_eq!(query.join().unwrap(), ["t"]);
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
