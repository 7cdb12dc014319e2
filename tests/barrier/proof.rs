//! Random writes, DDL, jobs, skew, stops and crashes: the merged table must equal the union of the shards,
//! or a channel must have stopped with nothing lost.

use fastrand::Rng;
use testkit::dialect::is_mariadb;
use testkit::scale::{OnPanic, seed, setting};
use testkit::{Feature, Plugin};

use crate::fleet::{Fleet, Setup};
use crate::jobs::{self, Job, run_step};

/// After this many jobs, all shards catch up with each other and the rows are compared.
const STRETCH: u64 = 5;
const LOOSE: &str = "DROP TABLE IF EXISTS t_loose; CREATE TABLE t_loose (shard INT, n INT); \
    INSERT INTO t_loose VALUES (#, 1), (#, 1), (#, 2), (#, 2)";

struct Run {
    fleet: Fleet,
    rng: Rng,
    /// The columns that DDL has added, after the latest job.
    columns: Vec<u64>,
    jobs: u64,
    rows: u64,
    kills_left: u64,
    is_stock: bool,
}

impl Run {
    fn next_clauses(&mut self) -> String {
        let number = self.jobs;
        let old = (!self.columns.is_empty()).then(|| self.rng.usize(..self.columns.len()));
        match (self.rng.u8(..8), old) {
            (0 | 1, Some(at)) => format!("MODIFY c{} INT FIRST", self.columns[at]),
            (2..=4, Some(at)) => format!("DROP COLUMN c{}", self.columns.swap_remove(at)),
            _ if self.columns.len() > 6 => "MODIFY n INT FIRST".into(),
            _ => {
                self.columns.push(number);
                format!("ADD COLUMN c{number} INT DEFAULT {number} AFTER shard")
            }
        }
    }

    fn next_jobs(&mut self) -> Vec<Job> {
        self.jobs += 1;
        let number = self.jobs;
        let sql = match self.rng.u8(..16) {
            0 => "TRUNCATE t".into(),
            1 => "RENAME TABLE t TO t_old, t_old TO t".into(),
            2 => "CREATE TABLE t_copy (PRIMARY KEY (id)) SELECT * FROM t; RENAME TABLE t TO t_old, t_copy TO t; DROP TABLE t_old".into(),
            3 if !self.columns.is_empty() => format!("CREATE INDEX i{number} ON t (c{})", self.columns[0]),
            4 => "CREATE TRIGGER tr BEFORE INSERT ON t FOR EACH ROW SET @a = 1; DROP TRIGGER tr".into(),
            5 | 6 => return vec![jobs::percona(&self.next_clauses())],
            7 | 8 => return vec![jobs::ghost(&self.next_clauses(), self.rng.bool())],
            9 | 10 => return vec![Job::plain(LOOSE), jobs::fix()],
            _ => format!("ALTER TABLE t {}", self.next_clauses()),
        };
        vec![Job::plain(&sql)]
    }

    fn write(&mut self, shard: usize) {
        let mut session = self.fleet.shards[shard].session();
        let columns = session.column("SHOW COLUMNS FROM t");
        self.rows += 1;
        let value = |name: &String| match &**name {
            "id" => self.rows,
            "shard" => shard as u64,
            _ => self.rng.u64(..50),
        };
        let row = columns.iter().map(value).map(|it| it.to_string()).collect::<Vec<_>>().join(", ");
        session.run(match self.rng.u8(..12) {
            0 | 1 => format!("UPDATE t SET n = n + 1 WHERE n % 7 = {}", self.rng.u8(..7)),
            2 | 3 => format!("DELETE FROM t WHERE n % 7 = {}", self.rng.u8(..7)),
            // A replica that is killed forgets its temporary tables, with or without the plugin.
            4 if self.kills_left == 0 && !self.is_stock => format!(
                "SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t_temporary LIKE t; \
                 INSERT INTO t_temporary (id) VALUES (0); TRUNCATE t_temporary; INSERT INTO t_temporary VALUES ({row}); \
                 INSERT INTO t SELECT * FROM t_temporary; DROP TEMPORARY TABLE t_temporary"
            ),
            _ => format!("INSERT INTO t VALUES ({row})"),
        });
    }

    /// The steps of one shard, which may give a job up and start it again.
    fn script(&mut self, jobs: &[Job]) -> Vec<String> {
        let mut steps = Vec::new();
        for job in jobs {
            if job.swap > 0 && self.rng.u8(..3) == 0 {
                steps.extend_from_slice(&job.steps[..self.rng.usize(1..=job.swap)]);
                steps.push(job.abort.into());
            }
            steps.extend_from_slice(&job.steps);
        }
        steps.reverse();
        steps
    }

    fn take_step(&mut self, shard: usize, step: &str) {
        let mut sql = step.replace("{start}", &self.rng.u64(1..1 << 52).to_string());
        let is_alter = sql.starts_with("ALTER TABLE t ");
        if is_alter && !shard.is_multiple_of(2) {
            sql = sql.replace("COLUMN ", "").replace("INT ", "INTEGER ");
        }
        let may_crash = !self.is_stock && self.rng.u8(..if is_alter { 12 } else { 250 }) == 0;
        if may_crash && is_alter && is_mariadb() && Feature::AtomicDdl.is_present() {
            println!("shard {shard} crashes in its DDL");
            if self.fleet.crash_before_logging(shard, &sql) {
                return;
            }
        } else if may_crash {
            println!("shard {shard} crashes");
            self.fleet.crash(shard);
        }
        run_step(&mut self.fleet.shards[shard].session(), shard, &sql);
    }

    /// Whether the merged tables are right afterwards.
    fn stretch(&mut self, kill_chance: f64) -> Result<(), String> {
        let jobs: Vec<_> = (0..STRETCH).flat_map(|_| self.next_jobs()).collect();
        let mut scripts: Vec<_> =
            (0..self.fleet.shards.len()).map(|_| self.script(&jobs)).collect();
        let context = format!("{:?}", jobs.iter().map(|it| &it.steps[it.swap]).collect::<Vec<_>>());
        let steps: usize = scripts.iter().map(Vec::len).sum();
        while scripts.iter().any(|it| !it.is_empty()) {
            let shard = self.rng.usize(..scripts.len());
            (0..self.rng.u8(..2)).for_each(|_| self.write(shard));
            if self.rng.u8(..60) == 0 && !self.is_stock {
                self.fleet.link(shard).stop_sql().start_sql();
            }
            let Some(step) = scripts[shard].pop() else { continue };
            self.take_step(shard, &step);
            self.write(shard);
            if self.kills_left > 0 && self.rng.f64() * (steps as f64) < kill_chance * STRETCH as f64
            {
                self.kill_near_the_barrier();
            }
        }
        self.fleet.try_sync().map_err(|error| format!("{error} in {context}"))?;
        ["t", "t_loose"].into_iter().try_for_each(|table| {
            let [union, merged] = self.fleet.both_sides(table);
            (union == merged)
                .then_some(())
                .ok_or(format!("{merged:?} is not {union:?} after {context}"))
        })
    }

    /// Half of the kills wait a moment for the record to say that a statement is under way.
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

    /// A swap whose copy nobody has listed.
    fn end_with_a_careless_job(&self) {
        let [before, _] = self.fleet.both_sides("t");
        for shard in 0..self.fleet.shards.len() {
            self.fleet.on(
                shard,
                "DROP TABLE IF EXISTS copy; CREATE TABLE copy LIKE t; INSERT INTO copy SELECT * FROM t; \
                 RENAME TABLE t TO gone, copy TO t; DROP TABLE IF EXISTS gone",
            );
            self.fleet.assert_halted(shard, &["is not aligned"]);
        }
        assert_eq!(self.fleet.both_sides("t")[1], before);
    }
}

fn run(seed: u64, plugin: Plugin, jobs: u64, kills: u64) -> Result<(), String> {
    let mut rng = Rng::with_seed(seed);
    let setup = Setup { shards: rng.usize(2..=5), workers: rng.u64(..4), has_gtids: true };
    let _context =
        OnPanic(format!("seed {seed}: {} shards, {} workers", setup.shards, setup.workers));
    let fleet = setup.start_with(|merger| merger.plugin(plugin));
    let is_stock = plugin == Plugin::Absent;
    if !is_stock {
        fleet.align("test.t%");
    }
    fleet
        .everywhere("CREATE TABLE IF NOT EXISTS t (id INT PRIMARY KEY, shard INT, n INT)")
        .everywhere(LOOSE);
    let mut run =
        Run { fleet, rng, columns: Vec::new(), jobs: 0, rows: 0, kills_left: kills, is_stock };
    while run.jobs < jobs || run.kills_left > 0 {
        // The last third has no kills, and so has temporary tables.
        let kill_chance =
            run.kills_left as f64 / (jobs * 2 / 3).saturating_sub(run.jobs).max(1) as f64;
        // A panic here shows the servers' logs.
        run.stretch(kill_chance).inspect_err(|failure| assert!(is_stock, "{failure}"))?;
    }
    run.end_with_a_careless_job();
    println!(
        "seed {seed}: {} shards, {} workers, {} barriers or more, {kills} kills",
        setup.shards, setup.workers, run.jobs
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
