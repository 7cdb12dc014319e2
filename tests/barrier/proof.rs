//! Random writes, DDL, skew, stops and kills: the merged table must equal the union of the shards.

use fastrand::Rng;
use testkit::scale::{OnPanic, seed, setting};
use testkit::{Connection, Plugin};

use crate::fleet::{Fleet, Setup};

/// After this many statements, all shards catch up with each other and the rows are compared.
const STRETCH: u64 = 5;

struct Run {
    fleet: Fleet,
    rng: Rng,
    /// The columns that DDL has added, after the latest statement.
    columns: Vec<u64>,
    statements: u64,
    kills_left: u64,
    is_stock: bool,
}

impl Run {
    fn next_statement(&mut self) -> String {
        self.statements += 1;
        let number = self.statements;
        let old = (!self.columns.is_empty()).then(|| self.rng.usize(..self.columns.len()));
        match (self.rng.u8(..12), old) {
            (0, _) => "TRUNCATE t".into(),
            (1, _) => "RENAME TABLE t TO t_old, t_old TO t".into(),
            (2, _) => "CREATE TABLE t_copy SELECT * FROM t; RENAME TABLE t TO t_old, t_copy TO t; DROP TABLE t_old".into(),
            (3, Some(at)) => format!("CREATE INDEX i{number} ON t (c{})", self.columns[at]),
            (4 | 5, Some(at)) => format!("ALTER TABLE t MODIFY c{} INT FIRST", self.columns[at]),
            (6..=8, Some(at)) => format!("ALTER TABLE t DROP COLUMN c{}", self.columns.swap_remove(at)),
            _ if self.columns.len() > 6 => "ALTER TABLE t MODIFY n INT FIRST".into(),
            _ => {
                self.columns.push(number);
                format!("ALTER TABLE t ADD COLUMN c{number} INT DEFAULT {number} AFTER shard")
            }
        }
    }

    fn write(&mut self, shard: usize, session: &mut Connection) {
        let value =
            |name: &String| if name == "shard" { shard } else { self.rng.usize(..50) }.to_string();
        let row: Vec<_> = session.column("SHOW COLUMNS FROM t").iter().map(value).collect();
        session.run(match self.rng.u8(..5) {
            0 => format!("UPDATE t SET n = n + 1 WHERE n % 7 = {}", self.rng.u8(..7)),
            1 => format!("DELETE FROM t WHERE n % 7 = {}", self.rng.u8(..7)),
            _ => format!("INSERT INTO t VALUES ({0}), ({0})", row.join(", ")),
        });
    }

    /// Whether the merged table is right afterwards.
    fn stretch(&mut self, kill_chance: f64) -> Result<(), String> {
        let statements: Vec<_> = (0..STRETCH).map(|_| self.next_statement()).collect();
        let mut sessions: Vec<_> = self.fleet.shards.iter().map(|it| it.session()).collect();
        let mut done = vec![0; sessions.len()];
        while done.iter().any(|it| *it < statements.len()) {
            let shard = self.rng.usize(..sessions.len());
            (0..self.rng.u8(..3)).for_each(|_| self.write(shard, &mut sessions[shard]));
            if self.rng.u8(..30) == 0 && !self.is_stock {
                self.fleet.link(shard).stop_sql().start_sql();
            }
            let Some(sql) = statements.get(done[shard]) else { continue };
            sessions[shard].run(if shard.is_multiple_of(2) {
                sql.clone()
            } else {
                sql.replace("COLUMN ", "").replace("INT ", "INTEGER ")
            });
            done[shard] += 1;
            let is_last = done.iter().all(|it| *it >= done[shard]);
            self.write(shard, &mut sessions[shard]);
            if is_last && self.kills_left > 0 && self.rng.f64() < kill_chance {
                self.kill_near_the_barrier();
            }
        }
        self.fleet.try_sync().map_err(|error| format!("{error} in {statements:?}"))?;
        let [union, merged] = self.fleet.both_sides("t");
        (union == merged)
            .then_some(())
            .ok_or(format!("{merged:?} is not {union:?} after {statements:?}"))
    }

    /// Half of the kills come while the record says that a statement is under way.
    fn kill_near_the_barrier(&mut self) {
        let record = self.fleet.merger.datadir().join("pk_guard.barriers");
        let is_running = || std::fs::read_to_string(&record).is_ok_and(|it| it.contains("runner"));
        let pause = |micros| std::thread::sleep(std::time::Duration::from_micros(micros));
        if self.rng.bool() {
            (0..500).take_while(|_| !is_running()).for_each(|_| pause(100));
        }
        pause(self.rng.u64(..8000));
        self.fleet.merger.kill();
        println!("killed with a statement under way: {}", is_running());
        self.fleet.merger.start();
        self.kills_left -= 1;
    }
}

fn run(seed: u64, plugin: Plugin, statements: u64, kills: u64) -> Result<(), String> {
    let mut rng = Rng::with_seed(seed);
    let setup = Setup { shards: rng.usize(2..=5), workers: rng.u64(..4), has_gtids: true };
    let _context =
        OnPanic(format!("seed {seed}: {} shards, {} workers", setup.shards, setup.workers));
    // Without this, a stock replica is not crash-safe either.
    let fleet = setup
        .start_with(|merger| merger.plugin(plugin).option("--innodb-flush-log-at-trx-commit=1"));
    let is_stock = plugin == Plugin::Absent;
    if !is_stock {
        fleet.align("test.t%");
    }
    fleet.everywhere("CREATE TABLE IF NOT EXISTS t (shard INT, n INT)");
    let mut run =
        Run { fleet, rng, columns: Vec::new(), statements: 0, kills_left: kills, is_stock };
    while run.statements < statements || run.kills_left > 0 {
        let kill_chance =
            run.kills_left as f64 / statements.saturating_sub(run.statements).max(1) as f64;
        // A panic here shows the servers' logs.
        run.stretch(kill_chance).inspect_err(|failure| assert!(is_stock, "{failure}"))?;
    }
    println!(
        "seed {seed}: {} shards, {} workers, {} barriers or more, {kills} kills",
        setup.shards, setup.workers, run.statements
    );
    Ok(())
}

#[test]
fn the_merged_table_equals_the_union_of_the_shards() {
    const BARRIERS_PER_FLEET: u64 = 100;
    let barriers = setting("PK_GUARD_TEST_BARRIERS", 15);
    let kills = barriers / 5;
    let fleets = barriers.div_ceil(BARRIERS_PER_FLEET);
    for fleet in 0..fleets {
        run(seed() + fleet, Plugin::Loaded, barriers.div_ceil(fleets), kills.div_ceil(fleets))
            .unwrap();
    }
}

#[test]
fn a_stock_replica_fails_the_same_test() {
    println!("{}", run(seed(), Plugin::Absent, 20, 0).unwrap_err());
}
