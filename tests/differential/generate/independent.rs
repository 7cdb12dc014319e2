//! Histories in which transactions run beside each other, and a stock replica's outcome is certain.

use fastrand::Rng;
use testkit::Feature;

use super::dice::{PARALLEL_MODES, pick};
use crate::history::Place::{Plugin, Replicas, Source, SourceGroup};
use crate::history::{Delivery, History};

pub fn history(rng: &mut Rng) -> History {
    let mode = pick(rng, PARALLEL_MODES);
    let (name, mut history) = match rng.u8(..4) {
        0 => ("prepared XA beside other work", prepared_xa(rng)),
        1 => ("identical rows in parallel", identical_rows(rng, mode)),
        2 if Feature::ParallelModes.is_present() => ("GTID domains", domains(rng)),
        _ => {
            let key = pick(rng, &["", "", ", KEY (g)"]);
            ("concurrent writers", concurrent_writers(rng, mode, key, 1000))
        }
    };
    history.traits.push(name.into());
    history
}

/// Groups of rows under a weak key. A stock applier touches only the group that it is asked for.
fn groups(rng: &mut Rng, history: &mut History) {
    let (size, distinct) = (pick(rng, &[40, 250]), pick(rng, &[1, 7, 1000]));
    history.push(
        Source,
        [
            "CREATE TABLE t (g INT, a INT, v INT, KEY (g))".into(),
            format!(
                "INSERT INTO t SELECT seq % 16, seq DIV 16 % {distinct}, 0 FROM seq_1_to_{}",
                16 * size
            ),
        ],
    );
    let budget = pick(rng, &[0, 8192, 1 << 20, 1 << 20]);
    history.push(Plugin, [format!("SET GLOBAL pk_guard_index_memory = {budget}")]);
}

/// Odd groups stay as they are, so that no gap lock reaches another writer's.
fn change_group(rng: &mut Rng, writer: u8) -> String {
    let (g, rows) = (2 * writer, pick(rng, &[1, 9, 49, 999]));
    format!("UPDATE t SET v = v + 1 WHERE g = {g} AND RAND({}) < 0.7 LIMIT {rows}", rng.u16(..))
}

fn prepared_xa(rng: &mut Rng) -> History {
    let mut history = History::new(Delivery::Serial);
    groups(rng, &mut history);
    for _ in 0..3 {
        let holder = rng.u8(..8);
        let others = (0..8).filter(|&writer| writer != holder);
        let between: Vec<_> = others.map(|writer| change_group(rng, writer)).collect();
        let (held, end) = (change_group(rng, holder), pick(rng, &["COMMIT", "ROLLBACK"]));
        beside_prepared_xa(&mut history, &held, &between, end);
        history.push(Source, [pick(rng, &["DO 0", "ALTER TABLE t FORCE"])]);
    }
    history
}

/// The transaction outlives its connection, as it has to for another to end it.
pub fn beside_prepared_xa(history: &mut History, held: &str, between: &[String], end: &str) {
    history.push(SourceGroup, [format!("XA START 'h'; {held}; XA END 'h'; XA PREPARE 'h'")]);
    history.push(Source, between);
    history.push(Source, [format!("XA {end} 'h'")]);
}

fn domains(rng: &mut Rng) -> History {
    let mut history = History::new(Delivery::Parallel(pick(rng, &PARALLEL_MODES[..4])));
    (history.workers, history.uses_gtids, history.writers_never_meet) = (8, true, true);
    groups(rng, &mut history);
    history.push(Replicas, ["SET @caught_up = 1"]);
    // One transaction in each at a time, since the next may start before that one has committed.
    for _ in 0..3 {
        for writer in 0..8 {
            let changes = [change_group(rng, writer), change_group(rng, writer)];
            let domain = format!("SET gtid_domain_id = {}", 10 + writer);
            history.push(Source, [&domain, "BEGIN", &changes[0], &changes[1], "COMMIT"]);
        }
        history.push(Replicas, [pick(rng, &["SET @caught_up = 1", "ALTER TABLE t FORCE"])]);
    }
    history
}

/// Four sessions change different rows and commit in groups. The source alone has a good index.
pub fn concurrent_writers(rng: &mut Rng, mode: &'static str, key: &str, rows: u32) -> History {
    let mut history = History::new(Delivery::Parallel(mode));
    history.writers_never_meet = true;
    history.push(
        Source,
        [
            format!("CREATE TABLE t (id INT NOT NULL, g INT, v INT {key})"),
            format!("INSERT INTO t SELECT seq, seq % 3, 0 FROM seq_1_to_{rows}"),
            "SET sql_log_bin = 0; CREATE UNIQUE INDEX by_id ON t (id); SET sql_log_bin = 1".into(),
        ],
    );
    let mut ids: Vec<_> = (1..=rows).collect();
    rng.shuffle(&mut ids);
    for cold_round in ids.chunks(24).take(3) {
        history.push(Replicas, ["ALTER TABLE t FORCE"]);
        for group in cold_round.chunks(4) {
            let verb =
                |id: u32| if id.is_multiple_of(3) { "DELETE FROM t" } else { "UPDATE t SET v = 7" };
            history
                .push(SourceGroup, group.iter().map(|&id| format!("{} WHERE id = {id}", verb(id))));
        }
    }
    history
}

/// Rows keep becoming identical to others, before and after them.
fn identical_rows(rng: &mut Rng, mode: &'static str) -> History {
    let mut history = History::new(Delivery::Parallel(mode));
    history.keeps_order = true;
    let (rows, values) = (pick(rng, &[8, 60, 300]), pick(rng, &[3, 10]));
    let fill = format!("INSERT INTO t SELECT CRC32(seq) % {values} FROM seq_1_to_{rows}");
    history.push(Source, ["CREATE TABLE t (v INT)", &fill]);
    history.push(Replicas, ["SET @caught_up = 1"]);
    let change = |_| match [rng.u8(..values), rng.u8(..values), rng.u8(1..3)] {
        [from, to, 1] if from == to => format!("DELETE FROM t WHERE v = {from} LIMIT 1"),
        [from, to, rows] => format!("UPDATE t SET v = {to} WHERE v = {from} LIMIT {rows}"),
    };
    history.push(Source, (0..150).map(change));
    history
}
