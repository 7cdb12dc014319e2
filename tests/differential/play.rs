//! Plays a history on the rig, and compares the replicas whenever they catch up or stop.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fastrand::Rng;
use testkit::{Connection, Feature, SqlError, Warning, output_of, wait_until};

use crate::disturb;
use crate::effort::Effort;
use crate::halt::Halt;
use crate::history::{Delivery, Disturbance, History, Place};
use crate::rig::{Node, PLUGIN, REFERENCE, Replica, Rig};
use crate::tables::Tables;

/// A drifted replica may fail on each of a churn's many transactions.
const MOST_ERRORS: u64 = 60;
/// When a row moves to another partition and meets a duplicate there, MariaDB asks the old partition's
/// handler for the key. So it gives the second code if FLUSH TABLES has replaced that handler.
const DUPLICATE_KEY: [u16; 2] = [1062, 1022];
const PARSE_ERROR: u16 = 1064;
/// The scans that we may make beyond a stock replica's reads, each time an index may be lost.
const SPARE_SCANS: u64 = 3;

/// What happened in a history in which the replicas agreed.
#[derive(Default)]
pub struct Agreement {
    pub statements: u64,
    pub rejected_statements: u64,
    pub applier_errors: u64,
    /// Rows that the source inserted, updated or deleted, and that the replicas then applied.
    pub row_changes: u64,
    /// Why the history was not played to its end.
    pub given_up: Option<&'static str>,
}

pub type Difference = String;

enum Stop {
    Differ(Difference),
    /// With the reason why nothing further can be compared.
    GiveUp(&'static str),
}

pub fn play(rig: &mut Rig, history: &History) -> Result<Agreement, Difference> {
    rig.reset(history);
    // After a missing row that is no error, MySQL's hash scan goes over some rows a second time.
    let is_stock_erratic = history.idempotent && !history.drifts_alike;
    let mut play = Play {
        recovered_to: rig.replicas[0].links[0].source_position(),
        compared: if is_stock_erratic { 2 } else { rig.replicas.len() },
        efforts: vec![Effort::default(); rig.replicas.len()],
        rig,
        history,
        until: None,
        unapplied_changes: 0,
        most_rows: 0,
        agreement: Agreement::default(),
    };
    match play.steps().and_then(|()| play.compare_efforts()) {
        Err(Stop::Differ(difference)) => Err(difference),
        Err(Stop::GiveUp(reason)) => Ok(Agreement { given_up: Some(reason), ..play.agreement }),
        Ok(()) => Ok(play.agreement),
    }
}

/// One history in progress.
struct Play<'a> {
    rig: &'a mut Rig,
    history: &'a History,
    /// How many of the replicas still take part.
    compared: usize,
    recovered_to: (String, u64),
    until: Option<(String, u64)>,
    unapplied_changes: u64,
    most_rows: u64,
    efforts: Vec<Effort>,
    agreement: Agreement,
}

impl Play<'_> {
    fn replicas(&mut self) -> &mut [Replica] {
        &mut self.rig.replicas[..self.compared]
    }

    fn steps(&mut self) -> Result<(), Stop> {
        // The appliers run only in `catch_up`, so that parallel workers have a backlog to share.
        let mut pending = Vec::new();
        for step in &self.history.steps {
            let stream = match step.place {
                Place::Source | Place::SourceGroup | Place::Until => Some(0),
                Place::SecondSource => Some(1),
                Place::Replicas | Place::Plugin => None,
            };
            let is_new = stream.is_none_or(|stream| !pending.contains(&stream));
            if stream.is_none() || (is_new && self.history.is_serial()) {
                self.catch_up(&std::mem::take(&mut pending))?;
            }
            pending.extend(stream.filter(|_| is_new));
            self.run(step.place, &step.statements)?;
        }
        self.catch_up(&pending)
    }

    fn run(&mut self, place: Place, statements: &[String]) -> Result<(), Stop> {
        let outcomes: Vec<_> = match place {
            Place::Source | Place::SecondSource => {
                let source = &mut self.rig.sources[usize::from(place == Place::SecondSource)];
                statements.iter().map(|sql| change(&mut source.session, sql)).collect()
            }
            Place::SourceGroup => commit_together(&mut self.rig.sources[0], statements),
            Place::Until => {
                self.until = Some(self.rig.replicas[0].links[0].source_position());
                // An applier may notice that it is there only when it reads the next event.
                self.rig.sources[0].session.run("DROP TABLE IF EXISTS never_made");
                Vec::new()
            }
            Place::Plugin => {
                // Switched off, a reference that has the plugin would take the rows as a stock one does.
                let with_plugin = self.rig.replicas.len() - 1;
                for replica in &mut self.rig.replicas[..with_plugin] {
                    statements.iter().for_each(|sql| _ = replica.session.try_run(sql));
                }
                Vec::new()
            }
            Place::Replicas => self.run_locally(statements)?,
        };
        for (sql, outcome) in statements.iter().zip(outcomes) {
            self.agreement.statements += 1;
            match outcome {
                Ok(changes) => self.unapplied_changes += changes,
                Err(error) => {
                    assert!(![0, PARSE_ERROR].contains(&error.code), "{error}\n  in: {sql}");
                    self.agreement.rejected_statements += 1;
                }
            }
        }
        Ok(())
    }

    fn run_locally(&mut self, statements: &[String]) -> Result<Vec<Result<u64, SqlError>>, Stop> {
        let picks_no_row =
            |sql: &String| ["SET", "ALTER", "CREATE TABLE"].iter().any(|it| sql.starts_with(it));
        if !self.history.drifts_alike && !statements.iter().all(picks_no_row) {
            if self.rig.may_hash_scan() {
                // It could pick another row on each replica, so none runs it.
                return Ok(Vec::new());
            }
            self.compared = 2;
        }
        let outcomes: Vec<_> = on_each(self.replicas(), |replica| {
            let run = |sql: &String| {
                let outcome = replica.session.try_run(sql).map(|()| 0);
                let warnings = replica.session.warnings().into_iter();
                (
                    outcome,
                    warnings.map(|Warning { level, code, .. }| (level, code)).collect::<Vec<_>>(),
                )
            };
            statements.iter().map(run).collect::<Vec<_>>()
        });
        let pairs = outcomes[PLUGIN].iter().zip(&outcomes[REFERENCE]).zip(statements);
        pairs
            .map(|((ours, theirs), sql)| {
                Ok(same(&format!("{sql}, run locally"), ours, theirs)?.0.clone())
            })
            .collect()
    }

    fn catch_up(&mut self, streams: &[usize]) -> Result<(), Stop> {
        if streams.is_empty() {
            return Ok(());
        }
        match self.history.delivery {
            Delivery::Recovery => self.recover()?,
            _ => self.replicate(streams)?,
        }
        self.agreement.row_changes += std::mem::take(&mut self.unapplied_changes);
        Ok(())
    }

    fn replicate(&mut self, streams: &[usize]) -> Result<(), Stop> {
        if let Some(position) = self.until.take() {
            self.apply(&[0], Some(&position))?;
        }
        self.apply(streams, None)
    }

    /// After an error, all skip the transaction and go on.
    fn apply(&mut self, streams: &[usize], until: Option<&(String, u64)>) -> Result<(), Stop> {
        loop {
            let before: Vec<_> = self.replicas().iter_mut().map(Effort::so_far).collect();
            let outcomes = self.run_appliers(streams, until);
            for (at, replica) in self.rig.replicas[..self.compared].iter_mut().enumerate() {
                self.efforts[at].add_since(before[at], replica);
            }
            self.compare_outcomes(&outcomes, &before)?;
            self.compare_tables(until.is_some())?;
            let halt = &outcomes[PLUGIN];
            if halt.error.is_none() {
                return Ok(());
            } else if self.agreement.applier_errors == MOST_ERRORS {
                return Err(Stop::GiveUp("too many errors"));
            }
            let replicas = &mut self.rig.replicas[..self.compared];
            halt.skip_transaction(&mut self.rig.sources[halt.stream], replicas);
        }
    }

    fn run_appliers(&mut self, streams: &[usize], until: Option<&(String, u64)>) -> Vec<Halt> {
        let (schema, disturbance) = (self.rig.schema(), self.history.disturbance);
        let (seed, plugin) = (self.agreement.statements, self.rig.replicas[PLUGIN].server.pid());
        let (uses_gtids, has_domains) = (self.history.uses_gtids, self.history.writers_never_meet);
        on_each(self.replicas(), |Replica { links, server, .. }| {
            let disturbance = if server.pid() == plugin { disturbance } else { Disturbance::None };
            let (done, mut rng) = (AtomicBool::new(false), Rng::with_seed(seed));
            std::thread::scope(|scope| {
                if matches!(disturbance, Disturbance::Readers | Disturbance::Writers) {
                    let (writes, mut rng) = (disturbance == Disturbance::Writers, rng.fork());
                    let (server, done) = (&*server, &done);
                    scope.spawn(move || {
                        disturb::work_locally(server, schema, writes, done, &mut rng)
                    });
                }
                let _then_stop_it = SetOnDrop(&done);
                if uses_gtids && has_domains {
                    // Started alone, a stock applier goes back in the relay log and mixes up the domains.
                    links[0].stop().start_io().wait_for_relay_log();
                }
                for &stream in streams {
                    match until {
                        Some(position) => {
                            links[stream].wait_for_relay_log().start_sql_until(position)
                        }
                        None => links[stream].start_sql(),
                    };
                }
                if disturbance == Disturbance::Stops && until.is_none() {
                    disturb::stop_and_start(&mut links[streams[0]], &mut rng);
                }
                let halts = streams.iter().map(|&stream| {
                    let link = &mut links[stream];
                    match until {
                        Some(_) => _ = link.wait_for_stop(),
                        None if uses_gtids => _ = link.wait_for_domains(),
                        None => _ = link.try_sync(),
                    }
                    Halt::read(stream, &link.stop_sql().status(), until.is_some())
                });
                halts
                    .collect::<Vec<_>>()
                    .into_iter()
                    .rev()
                    .max_by_key(|it| it.error.is_some())
                    .unwrap()
            })
        })
    }

    fn compare_outcomes(&mut self, halts: &[Halt], before: &[Effort]) -> Result<(), Stop> {
        let (ours, theirs) = (&halts[PLUGIN], &halts[REFERENCE]);
        let failure = |halt: &Halt| (halt.code(), halt.failed_event.clone());
        self.agreement.applier_errors += u64::from(ours.error.is_some());
        if self.rig.may_hash_scan() && halts.last().is_some_and(|it| it.has_stumbled_before(theirs))
        {
            // Whether ours leaves that event to the hash scan too is chance.
            return Err(Stop::GiveUp("an error of the hash scan, beside failed allocations"));
        }
        if halts.iter().all(|it| it.error.is_some()) && !self.history.is_serial() {
            // Which worker failed first, and what the others had done by then, is chance.
            return Err(Stop::GiveUp("an error under parallel apply"));
        }
        if let Some(stock) = halts.get(2) {
            if stock.has_stumbled_before(ours) {
                self.compared = 2;
            } else {
                same("the applier's outcome", &failure(ours), &failure(stock))?;
            }
        }
        if self.history.disturbance != Disturbance::None
            && !Feature::HashScan.is_present()
            && [ours, theirs]
                .into_iter()
                .all(|it| it.code().is_some_and(|it| DUPLICATE_KEY.contains(&it)))
        {
            same("where the applier stopped", &ours.position, &theirs.position)?;
        } else if Feature::HashScan.is_present() && ours.error.is_some() {
            // The message names a worker.
            same("the applier's outcome", &failure(ours), &failure(theirs))?;
        } else {
            same("the applier's outcome", ours, theirs)?;
        }
        if self.history.is_serial() && self.history.disturbance == Disturbance::None {
            let complaints = |at: usize| before[at].complaints_since(&self.rig.replicas[at]);
            same("the applier's warnings", &complaints(PLUGIN), &complaints(REFERENCE))?;
        }
        Ok(())
    }

    fn recover(&mut self) -> Result<(), Stop> {
        let end = self.rig.replicas[0].links[0].source_position();
        let (file, start) = std::mem::replace(&mut self.recovered_to, end);
        let source = &self.rig.sources[0].server;
        let mut decode = source.install().binlog_reader();
        decode.arg(format!("--start-position={start}"));
        decode.args(self.rig.setup.is_unusual.then_some("--rewrite-db=test->copy"));
        let script = source.directory().join("recovery.sql");
        std::fs::write(&script, output_of(decode.arg(source.datadir().join(file)))).unwrap();
        let errors = on_each(self.replicas(), |replica| {
            let mut shell = replica.server.shell();
            let output = shell.arg("--force").stdin(File::open(&script).unwrap()).output();
            let errors = String::from_utf8_lossy(&output.unwrap().stderr).into_owned();
            errors
                .lines()
                .filter(|line| line.starts_with("ERROR"))
                .map(str::to_owned)
                .collect::<Vec<_>>()
        });
        let ours = same("the recovery's outcome", &errors[PLUGIN], &errors[REFERENCE])?;
        if errors.get(2).is_some_and(|stock| !stock.is_empty()) {
            self.compared = 2;
        }
        self.agreement.applier_errors += ours.len() as u64;
        self.compare_tables(false)
    }

    fn compare_tables(&mut self, is_source_ahead: bool) -> Result<(), Stop> {
        let mut tables = on_each(self.replicas(), |replica| Tables::read(&mut replica.session));
        self.most_rows = self.most_rows.max(tables[PLUGIN].rows());
        let is_ordered = self.history.is_serial() || self.history.keeps_order;
        for other in 1..tables.len() {
            if other != REFERENCE || !is_ordered || self.rig.may_hash_scan() {
                [PLUGIN, other].into_iter().for_each(|at| tables[at].forget_order());
            }
            if let Some(difference) = tables[PLUGIN].difference_from(&tables[other]) {
                if other == REFERENCE || !self.has_hash_scan_erred(&tables, is_source_ahead) {
                    return Err(Stop::Differ(difference));
                }
                self.compared = 2;
            }
        }
        Ok(())
    }

    /// On a valid log, MySQL's hash scan can leave a wrong JSON value, or miss a row and skip the error.
    fn has_hash_scan_erred(&mut self, tables: &[Tables], is_source_ahead: bool) -> bool {
        let stock = tables.len() - 1;
        let [ours, theirs] = [PLUGIN, stock].map(|at| {
            let mut tables = Tables::read_without_json(&mut self.rig.replicas[at].session);
            tables.forget_order();
            tables
        });
        let has_skipped = self.efforts[stock].skipped_events > self.efforts[PLUGIN].skipped_events;
        let mut source = Tables::read(&mut self.rig.sources[0].session);
        source.forget_order();
        let is_truer = tables[PLUGIN].is_truer_than(&tables[stock], &source);
        if has_skipped { is_truer || is_source_ahead } else { is_truer && ours == theirs }
    }

    fn compare_efforts(&self) -> Result<(), Stop> {
        let (ours, stock) = (self.efforts[PLUGIN], self.efforts[self.compared - 1]);
        let differ =
            |what| Err(Stop::Differ(format!("{what}\n  stock:  {stock:?}\n  plugin: {ours:?}")));
        // A fault sends the plugin where it would not go by itself.
        if self.history.disturbance != Disturbance::None || !self.rig.setup.faults.is_empty() {
            return Ok(());
        }
        // Otherwise it is chance whether workers meet, on a stock server too.
        let is_certain = self.history.is_serial() && stock.lock_waits + stock.retries == 0;
        if (is_certain || self.history.writers_never_meet) && ours.lock_waits + ours.retries > 0 {
            return differ("lock waits and retries");
        }
        let statements = self.history.steps.iter().flat_map(|step| &step.statements);
        let keeps_index = ["INSERT", "UPDATE", "DELETE", "SET", "BEGIN", "COMMIT"];
        let losses = statements.filter(|sql| !keeps_index.iter().any(|it| sql.starts_with(it)));
        let scans = SPARE_SCANS * (1 + losses.count() as u64);
        let spare = scans * self.most_rows + 3 * self.agreement.row_changes;
        // Where locked rows leave the search to the server, builds may cost as much again.
        let most = stock.rows_read * if Feature::SkipLocked.is_present() { 1 } else { 2 } + spare;
        if ours.retries == 0 && ours.rows_read > most {
            return differ("the rows read");
        }
        Ok(())
    }
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

fn on_each<T: Send>(replicas: &mut [Replica], work: impl Fn(&mut Replica) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = replicas.iter_mut().map(|it| scope.spawn(|| work(it))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn same<'a, T>(what: &str, plugin: &'a T, stock: &T) -> Result<&'a T, Stop>
where
    T: PartialEq + std::fmt::Debug,
{
    if stock != plugin {
        return Err(Stop::Differ(format!("{what}\n  stock:  {stock:?}\n  plugin: {plugin:?}")));
    }
    Ok(plugin)
}

/// Gives the number of rows that the statement changed.
fn change(session: &mut Connection, sql: &str) -> Result<u64, SqlError> {
    session.try_run(sql)?;
    let changes_rows =
        ["INSERT", "REPLACE", "UPDATE", "DELETE"].iter().any(|it| sql.starts_with(it));
    Ok(if changes_rows { session.driver().affected_rows() } else { 0 })
}

fn commit_together(source: &mut Node, statements: &[String]) -> Vec<Result<u64, SqlError>> {
    let wait_for = |count, microseconds| {
        format!(
            "SET GLOBAL binlog_commit_wait_count = {count}, \
             GLOBAL binlog_commit_wait_usec = {microseconds}"
        )
    };
    source.session.run(wait_for(statements.len(), 10_000));
    let mut ids = Vec::new();
    let outcomes = std::thread::scope(|scope| {
        let mut spawn = |sql| {
            let mut session = source.server.connect();
            ids.push(session.scalar("SELECT CONNECTION_ID()"));
            scope.spawn(move || change(&mut session, sql))
        };
        let threads: Vec<_> = statements.iter().map(|sql| spawn(sql)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    source.session.run(wait_for(0, 0));
    // Only then can another session end a prepared XA transaction.
    let open =
        format!("SELECT 1 FROM information_schema.processlist WHERE id IN ({})", ids.join(","));
    wait_until("the sessions have ended", || source.session.rows(&open).is_empty());
    outcomes
}
