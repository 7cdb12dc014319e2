//! A seed in, a history out.

mod column;
mod dice;
pub mod independent;
mod redefinitions;
mod schema;
mod statements;

use crate::history::Place::{Plugin, Replicas, SecondSource, Source, SourceGroup, Until};
use crate::history::{Delivery, Disturbance, History};
use dice::{PARALLEL_MODES, pick};
use fastrand::Rng;
use schema::{Key, PARTIAL_JSON, Schema};
use statements::Statements;
use testkit::{Feature, scale};

pub fn history(seed: u64) -> History {
    let rng = &mut Rng::with_seed(seed);
    let mut history = History::new(match rng.u8(..14) {
        0 => Delivery::Recovery,
        1 | 2 => Delivery::Parallel(pick(rng, PARALLEL_MODES)),
        3 | 4 => return independent::history(rng),
        5 | 6 => return redefinitions::history(rng),
        _ => Delivery::Serial,
    });
    let schema = Schema::random(rng, history.is_serial());
    history.traits = [&schema.traits[..], &[format!("delivery {:?}", history.delivery)]].concat();
    // The stock replica's time grows with the square of this.
    let is_large = schema.engine == "InnoDB" && rng.u8(..100) == 0;
    let size = if is_large { 2000 } else { pick(rng, &[6, 40, 150, 250, 300, 300, 400, 400]) };
    Author { sql: Statements { rng, schema: &schema, size, keeps_engine: false }, history }.write()
}

struct Author<'a> {
    sql: Statements<'a>,
    history: History,
}

impl Author<'_> {
    fn write(mut self) -> History {
        let (ordered, delivery) = (self.history.is_serial(), self.history.delivery);
        let key = self.sql.schema.key;
        // Under parallel apply, whether a missing row is noticed is chance on a stock server too.
        let drifts = ordered && self.has("drift", 4);
        self.history.idempotent = ordered && self.has("IDEMPOTENT", if drifts { 2 } else { 10 });
        // Without room for an index, MySQL's hash scan gets the events of a table with a weak key.
        let keeps_order_anyway = key == Key::None || !Feature::HashScan.is_present();
        let budget_changes = keeps_order_anyway && self.has("changing budget", 4);
        let two_sources =
            delivery != Delivery::Recovery && key != Key::Foreign && self.has("two sources", 7);
        // One source must not remove, rename or redefine what the other is changing.
        let is_exclusive = ordered || !two_sources;

        if delivery != Delivery::Recovery && !two_sources {
            self.vary_the_applier(drifts);
        }
        self.set_up(two_sources);
        let stops_on_the_way =
            delivery != Delivery::Recovery && !two_sources && self.has("UNTIL", 5);
        for clock in 1..self.sql.rng.u32(10..45) {
            if self.sql.schema.versioned || self.sql.rng.u8(..8) == 0 {
                self.history.push(Source, [format!("SET timestamp = {}", 1_700_000_000 + clock)]);
            }
            match self.sql.rng.u8(..35) {
                0 | 1 => self.transaction(&["BEGIN"], &["COMMIT"]),
                2 | 3 => self.rollback(),
                4 | 5 if is_exclusive => self.statement_event(),
                6 => self.history.push(Source, [self.sql.maintenance()]),
                7 if is_exclusive => self.definition_change(),
                8 => self.history.push(Replicas, [self.sql.maintenance()]),
                9 | 10 if ordered => self.harmless_local_write(),
                11..=13 if drifts => self.drift(),
                14 if ordered && (drifts || self.sql.schema.engine == "InnoDB") => {
                    self.undone_local_write()
                }
                11..=15 if !ordered => self.small_transactions(),
                16..=18 if budget_changes => self.change_budget(),
                19..=23 if two_sources => self.history.push(SecondSource, [self.sql.change()]),
                32 if stops_on_the_way => self.history.push(Until, [""; 0]),
                33 if is_exclusive => self.bystanders(),
                34 if delivery != Delivery::Recovery => self.filtered_change(),
                19..=25 if key == Key::Foreign => self.history.push(Source, [self.sql.cascade()]),
                _ => self.history.push(Source, [self.sql.change()]),
            }
        }
        let churn = scale::setting("PK_GUARD_TEST_CHURN", 0);
        if churn > 0 && !two_sources && self.has("churn", 4) {
            self.history.push(Source, self.sql.churn(churn));
        }
        if self.history.delay_seconds > 0 {
            // Only what is recent is held back.
            self.history.push(Source, ["SET timestamp = DEFAULT".into(), self.sql.change()]);
        }
        self.history
    }

    fn vary_the_applier(&mut self, drifts: bool) {
        // A local change that is rolled back must leave no trace, on the replica's engine too.
        let may_write = self.sql.schema.engine == "InnoDB" && !self.sql.schema.versioned && !drifts;
        let may_stop = self.sql.schema.engine == "InnoDB" || !self.stop_splits_groups();
        self.history.disturbance = match self.sql.rng.u8(..12) {
            0 if may_stop => Disturbance::Stops,
            1 => Disturbance::Readers,
            2 | 3 if may_write => Disturbance::Writers,
            _ => Disturbance::None,
        };
        self.sql.keeps_engine =
            self.history.disturbance == Disturbance::Writers || self.needs_transactions();
        self.history.traits.push(format!("disturbed by {:?}", self.history.disturbance));
        self.history.uses_gtids = Feature::ParallelModes.is_present() && self.has("GTIDs", 3);
        self.history.delay_seconds = self.has("delay", 40).into();
    }

    /// Stock MariaDB stops its workers anywhere, and later repeats what they could not roll back.
    fn stop_splits_groups(&self) -> bool {
        !self.history.is_serial() && Feature::ParallelModes.is_present()
    }

    fn needs_transactions(&self) -> bool {
        self.history.disturbance == Disturbance::Stops && self.stop_splits_groups()
    }

    fn bystanders(&mut self) {
        let place = pick(self.sql.rng, &[Source, Replicas]);
        self.history.push(place, self.sql.bystander("bystander"));
    }

    /// The replicas ignore one of the transaction's tables.
    fn filtered_change(&mut self) {
        self.history.push(Source, ["CREATE TABLE IF NOT EXISTS ignored (a INT)"]);
        let ignored = ["BEGIN", "INSERT INTO ignored VALUES (1), (1)"];
        self.transaction(&ignored, &["DELETE FROM ignored LIMIT 1", "COMMIT"]);
    }

    /// Gives one history in `odds` this trait.
    fn has(&mut self, name: &str, odds: u8) -> bool {
        let has = self.sql.rng.u8(..odds) == 0;
        self.history.traits.extend(has.then(|| name.to_owned()));
        has
    }

    fn set_up(&mut self, two_sources: bool) {
        let schema = self.sql.schema;
        let image = pick(self.sql.rng, &["FULL", "FULL", "NOBLOB", "MINIMAL"]);
        self.history.traits.push(format!("image {image}"));
        self.history.push(Source, [format!("SET binlog_row_image = {image}")]);
        if schema.traits.iter().any(|it| it == PARTIAL_JSON) {
            self.history.push(Source, ["SET binlog_row_value_options = PARTIAL_JSON"]);
        }
        if self.has("compressed events", 6) {
            let compress = "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10";
            self.history.push(Source, [compress]);
        }
        let engine = if self.needs_transactions() { "InnoDB" } else { "MyISAM" };
        self.history
            .push(Source, [format!("CREATE TABLE plain (id SERIAL PRIMARY KEY) ENGINE={engine}")]);
        for table in ["t", "u"] {
            let create = format!("CREATE TABLE {table} {}", schema.definition);
            self.history.push(Source, [&create]);
            if two_sources {
                self.history.push(SecondSource, unlogged(&create));
            }
            if schema.key == Key::OnlyOnSource {
                self.history
                    .push(Source, unlogged(&format!("ALTER TABLE {table} ADD PRIMARY KEY (c0)")));
            }
        }
        if schema.key == Key::Foreign {
            let action = pick(self.sql.rng, &["CASCADE", "SET NULL"]);
            self.history.push(Source, [
                "CREATE TABLE parent (id INT PRIMARY KEY) SELECT seq AS id FROM seq_0_to_7".into(),
                format!("ALTER TABLE t ADD FOREIGN KEY (c0) REFERENCES parent (id) ON DELETE {action} ON UPDATE CASCADE"),
            ]);
        }
        self.set_up_replicas();
        for (table, rows) in [("t", self.sql.size), ("u", self.sql.size / 2)] {
            self.history.push(Source, [self.sql.insert("INSERT IGNORE", table, rows)]);
        }
        if two_sources {
            self.history
                .push(SecondSource, [self.sql.insert("INSERT IGNORE", "t", self.sql.size / 2)]);
        }
    }

    fn set_up_replicas(&mut self) {
        let schema = self.sql.schema;
        let ordered = self.history.is_serial();
        // This also lets the tables arrive before a second source writes to them.
        let image = pick(self.sql.rng, &["FULL", "FULL", "MINIMAL"]);
        self.history.push(Replicas, [format!("SET GLOBAL binlog_row_image = {image}")]);
        let level = pick(
            self.sql.rng,
            &["REPEATABLE READ", "READ COMMITTED", "READ UNCOMMITTED", "SERIALIZABLE"],
        );
        // There, stock 11.8's online ALTER loses the rows of a local writer that rolls back.
        let loses_rows =
            level == "READ UNCOMMITTED" && self.history.disturbance == Disturbance::Writers;
        let level = if loses_rows { "READ COMMITTED" } else { level };
        self.history.traits.push(level.into());
        self.history.push(Replicas, [format!("SET GLOBAL TRANSACTION ISOLATION LEVEL {level}")]);
        let may_differ = ordered && schema.key != Key::Foreign && !self.sql.keeps_engine;
        if may_differ && self.sql.rng.u8(..3) == 0 {
            let (name, change) = schema.replica_change(self.sql.rng);
            self.history.traits.push(format!("replica with {name}"));
            // Each start of a stock applier changes the periods that it gives to such rows.
            if name == "versioning" && self.history.disturbance == Disturbance::Stops {
                self.history.disturbance = Disturbance::None;
                self.history.traits.retain(|it| it != "disturbed by Stops");
            }
            self.history
                .push(Replicas, ["t", "u"].map(|table| format!("ALTER TABLE {table} {change}")));
        }
        if self.has("triggers", 6) {
            let may_be_local = ordered && Feature::TriggersOnRowEvents.is_present();
            let place = if may_be_local { pick(self.sql.rng, &[Source, Replicas]) } else { Source };
            if place == Replicas {
                self.history.push(Replicas, ["SET GLOBAL slave_run_triggers_for_rbr = YES"]);
            }
            let names = schema.column_names();
            let old = format!("OLD.{}", names.replace(", ", ", OLD."));
            let event = pick(self.sql.rng, &["BEFORE DELETE", "AFTER DELETE", "AFTER UPDATE"]);
            let body = format!("INSERT IGNORE INTO u ({names}) VALUES ({old})");
            self.history
                .push(place, [format!("CREATE TRIGGER keep {event} ON t FOR EACH ROW {body}")]);
        }
    }

    fn transaction(&mut self, opening: &[&str], closing: &[&str]) {
        let mut statements: Vec<_> = opening.iter().map(|sql| sql.to_string()).collect();
        statements.extend((0..self.sql.rng.u8(1..5)).map(|_| self.sql.change()));
        statements.extend(closing.iter().map(|sql| sql.to_string()));
        self.history.push(Source, statements);
    }

    /// These reach the binary log, so the replica applies the changes and then undoes them.
    fn rollback(&mut self) {
        if self.history.is_serial() && self.sql.rng.bool() {
            let end = pick(self.sql.rng, &["XA ROLLBACK 'x'", "XA ROLLBACK 'x'", "XA COMMIT 'x'"]);
            return self.transaction(&["XA START 'x'"], &["XA END 'x'", "XA PREPARE 'x'", end]);
        }
        let (before, after) = (self.sql.change(), self.sql.change());
        let closing = ["INSERT INTO plain VALUES ()", "ROLLBACK TO s", &after, "COMMIT"];
        self.transaction(&["BEGIN", &before, "SAVEPOINT s"], &closing);
    }

    fn statement_event(&mut self) {
        let change = self.sql.deterministic_change();
        self.history
            .push(Source, ["SET binlog_format = STATEMENT", &change, "SET binlog_format = ROW"]);
    }

    fn definition_change(&mut self) {
        let change = self.sql.definition_change();
        self.history.push(Source, [&change]);
        if ["TRUNCATE", "CREATE", "DELETE FROM"].iter().any(|verb| change.contains(verb)) {
            // Without these checks, InnoDB loads an empty table in bulk.
            let checks = format!(
                "SET STATEMENT unique_checks = {0}, foreign_key_checks = {0} FOR INSERT",
                self.sql.rng.u8(..2)
            );
            let verb = if self.sql.schema.key == Key::None { &checks } else { "INSERT IGNORE" };
            self.history.push(Source, [self.sql.insert(verb, "t", self.sql.size / 2)]);
        }
    }

    /// Every row of the source is still there afterwards, but perhaps elsewhere or more often.
    fn harmless_local_write(&mut self) {
        let (table, names) = (self.sql.table(), self.sql.schema.column_names());
        let some = format!("WHERE CRC32(CONCAT_WS('', c0, {})) % 3 = 0", self.sql.rng.u8(..));
        let mut statements = vec![
            format!("CREATE TEMPORARY TABLE aside SELECT {names} FROM {table} USE INDEX () {some}"),
            format!("DELETE FROM {table} {some}"),
            format!("INSERT IGNORE INTO {table} ({names}) SELECT {names} FROM aside"),
            "DROP TABLE aside".into(),
        ];
        if self.sql.rng.bool() {
            statements.remove(1);
        }
        self.history.push(Replicas, statements);
    }

    fn drift(&mut self) {
        let change = self.sql.change();
        match self.sql.rng.u8(..6) {
            0 => self.history.push(
                Replicas,
                ["LOCK TABLES t WRITE, u WRITE", &self.sql.removal(), "UNLOCK TABLES"],
            ),
            1 if !self.sql.schema.may_be_memory => {
                self.history.push(Replicas, [self.sql.joined_change()])
            }
            2 | 3 if self.sql.schema.key == Key::Foreign => {
                self.history.push(Replicas, [self.sql.cascade()])
            }
            _ => self.history.push(Replicas, [change]),
        }
    }

    /// Only InnoDB undoes these. On other engines they are drift.
    fn undone_local_write(&mut self) {
        let (first, second) = (self.sql.change(), self.sql.change());
        let failing =
            "UPDATE t SET c0 = IF(RAND(1) < 0.98, c0 + 1, (SELECT 1 UNION SELECT 2 + c0))";
        let statements: &[&str] = match self.sql.rng.u8(..4) {
            0 => &["XA START 'l'", &first, "XA END 'l'", "XA PREPARE 'l'", "XA ROLLBACK 'l'"],
            1 => &["BEGIN", "SAVEPOINT s", &first, "ROLLBACK TO s", "COMMIT"],
            2 => &["BEGIN", failing, "COMMIT"],
            _ => &["BEGIN", &first, &second, "ROLLBACK"],
        };
        self.history.push(Replicas, statements.iter().copied());
    }

    /// Many, so that workers meet on the same rows.
    fn small_transactions(&mut self) {
        let size = std::mem::replace(&mut self.sql.size, 1);
        for _ in 0..6 {
            self.history.push(Source, [self.sql.change()]);
        }
        let group = ["t", "u", "t"].map(|table| self.sql.insert("INSERT IGNORE", table, 2));
        self.history.push(SourceGroup, [&group[..], &[self.sql.change()]].concat());
        self.sql.size = size;
    }

    fn change_budget(&mut self) {
        let bytes = pick(self.sql.rng, &[0, 1 << 10, 1 << 12, 1 << 13, 1 << 14, 1 << 16, 1 << 20]);
        self.history.push(
            Plugin,
            [match self.sql.rng.u8(..8) {
                6 => format!("SET GLOBAL pk_guard_read_ahead = {}", self.sql.rng.u8(..3)),
                7 => format!("SET GLOBAL pk_guard_read_ahead_threads = {}", self.sql.rng.u8(..4)),
                0 => "SET GLOBAL pk_guard_accelerate = NOT @@pk_guard_accelerate".into(),
                1 => format!("SET GLOBAL pk_guard_build_threads = {}", self.sql.rng.u8(..4)),
                _ => format!("SET GLOBAL pk_guard_index_memory = {bytes}"),
            }],
        );
    }
}

fn unlogged(sql: &str) -> [&str; 3] {
    ["SET sql_log_bin = 0", sql, "SET sql_log_bin = 1"]
}
