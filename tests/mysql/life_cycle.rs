//! INSTALL, UNINSTALL and changes to every variable, under DDL and parallel replication.
//! `PK_GUARD_TEST_LIFE_CYCLES` sets the number of rounds.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fastrand::Rng;
use testkit::{Connection, Plugin, Server, scale, wait_until};

use crate::dialect::{provide_sequences, with_numbers};
use crate::servers::mysql;
use crate::support::REFUSED;
use crate::traffic::Traffic;

const PLUGINS: [&str; 4] = ["pk_guard", "PK_GUARD_TABLES", "PK_GUARD_INDEXES", "PK_GUARD_VERDICTS"];
const UNKNOWN_TABLE: u16 = 1109;

#[test]
fn install_and_uninstall_under_load() {
    let (seed, rounds) = (scale::seed(), scale::setting("PK_GUARD_TEST_LIFE_CYCLES", 8));
    let _on_failure = scale::OnPanic(format!("PK_GUARD_TEST_SEED={seed}"));
    let source = mysql().binlog().plugin(Plugin::Absent).start();
    let mut replica = mysql()
        .plugin(Plugin::Available)
        .options(["--loose-pk-guard-mode=ENFORCE", "--loose-pk-guard-recreate-seconds=0"])
        .options(["--replica-parallel-workers=4", "--replica-transaction-retries=1000"])
        .start();
    provide_sequences(&mut source.connect());
    let mut traffic = Traffic::create_tables(&source, seed);
    traffic.session.run(with_numbers("CREATE TABLE t SELECT seq AS a, 0 AS b FROM seq_1_to_4000"));
    let mut link = replica.replicate_from(&source);
    link.sync();

    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let _stop_the_others = SetOnDrop(&done);
        scope.spawn(|| {
            while !done.load(Relaxed) {
                (0..30).for_each(|_| _ = traffic.transaction());
                traffic.rebuild_a_table();
                link.sync();
            }
        });
        scope.spawn(|| {
            let mut session = replica.connect();
            while !done.load(Relaxed) {
                local_definitions(&mut session);
            }
        });
        let mut rng = Rng::with_seed(seed);
        (0..rounds).for_each(|_| round(&mut rng, &source, &replica));
    });

    link.sync();
    traffic.assert_replicated_to(&mut replica.connect());
    assert_eq!(replica.connect().number("SELECT SUM(b) FROM t"), 2 * rounds);
    replica.stop();
}

#[test]
fn a_query_outlasts_the_uninstall_of_its_table() {
    let server = mysql().start();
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
    uninstall(&mut other, "PK_GUARD_TABLES");
    admin.run("UNLOCK TABLES");
    assert_eq!(query.join().unwrap(), ["t"]);
}

fn round(rng: &mut Rng, source: &Server, replica: &Server) {
    let mut session = replica.connect();
    for plugin in PLUGINS {
        session.run(format!("INSTALL PLUGIN {plugin} SONAME 'pk_guard.so'"));
    }
    session.fails("CREATE TABLE refused (a INT)", REFUSED);
    source.connect().run("UPDATE t SET b = b + 1 WHERE a >= 3999");
    replica.link(source, "").sync();
    assert!(session.status("Pk_guard_lookups") > 0, "the accelerator is not at work");
    for _ in 0..3 {
        flip_every_variable(rng, &mut session);
    }
    assert_eq!(session.status("Pk_guard_panics"), 0);

    let mut plugins = PLUGINS;
    rng.shuffle(&mut plugins);
    plugins.iter().for_each(|plugin| uninstall(&mut session, plugin));
    session.run("CREATE TABLE allowed (a INT); DROP TABLE allowed");
}

fn flip_every_variable(rng: &mut Rng, session: &mut Connection) {
    for name in session.column("SHOW GLOBAL VARIABLES LIKE 'pk_guard%'") {
        let value = match name.trim_start_matches("pk_guard_") {
            "mode" => rng.u8(..4).to_string(),
            // ENFORCE would be no obstacle: the source only rebuilds tables that are keyless already.
            "replicated_ddl" => rng.u8(..3).to_string(),
            "accelerate" | "accept_unique" => rng.u8(..2).to_string(),
            "index_memory" | "index_idle_seconds" => (1u64 << rng.u8(..24)).to_string(),
            "exempt" => ["''", "'test.m%'"][rng.usize(..2)].into(),
            _ => "DEFAULT".into(),
        };
        session.run(format!("SET GLOBAL {name} = {value}; DO SLEEP(0.001)"));
    }
}

/// DDL on an engine that comes and goes. Whether the plugin is there to see it is chance.
fn local_definitions(session: &mut Connection) {
    session.run("INSTALL PLUGIN example SONAME 'ha_example.so'");
    for (sql, possible_error) in [
        ("CREATE TABLE model (a INT) ENGINE=EXAMPLE", REFUSED),
        ("CREATE TABLE mine (a INT PRIMARY KEY, b INT)", 0),
        ("ALTER TABLE mine DROP PRIMARY KEY", REFUSED),
        ("RENAME TABLE mine TO ours", REFUSED),
        ("CREATE TABLE selected ENGINE=MyISAM SELECT 1 AS a", REFUSED),
        (
            "SELECT * FROM information_schema.pk_guard_tables WHERE table_schema = 'test'",
            UNKNOWN_TABLE,
        ),
        ("SELECT * FROM information_schema.pk_guard_indexes", UNKNOWN_TABLE),
    ] {
        let error = session.try_run(sql).err();
        assert!(
            error.as_ref().is_none_or(|it| it.code != 0 && it.code == possible_error),
            "{sql}: {error:?}"
        );
    }
    session.run("DROP TABLE IF EXISTS model, mine, ours, selected");
    uninstall(session, "example");
}

/// A plugin that a statement is using goes when that ends.
fn uninstall(session: &mut Connection, plugin: &str) {
    session.run(format!("UNINSTALL PLUGIN {plugin}"));
    wait_until("the plugin is gone", || {
        !session.column("SHOW PLUGINS").iter().any(|it| it.eq_ignore_ascii_case(plugin))
    });
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
