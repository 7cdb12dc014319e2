//! One source and three replicas: the accelerated one, a stock one, and a reference.
//!
//! The stock applier changes rows in the table's order, so it agrees only on the set of rows, and
//! stops on some valid logs. The reference goes in the log's order too, but has the server scan for
//! each row. So it must agree in everything: errors and physical order.

use testkit::{Connection, Link, Plugin, Server};

use crate::dialect::{NUMBERS, translate};
use crate::history::{History, Place};
use crate::servers::mysql_without_gtids;
use crate::tables::Tables;

pub type Difference = String;

#[derive(Debug, Default)]
pub struct Agreement {
    pub statements: u64,
    pub rejected_statements: u64,
    pub applier_errors: u64,
    /// Histories that stopped the stock replica alone.
    pub stock_errors: u64,
}

struct Replica {
    session: Connection,
    link: Link,
    server: Server,
}

pub struct Rig {
    session: Connection,
    /// Accelerated, reference, stock.
    replicas: [Replica; 3],
    source: Server,
}

impl Rig {
    /// `faults` is the accelerated replica's PK_GUARD_TEST_FAULTS.
    pub fn start(faults: &str, option: &str) -> Self {
        let base = mysql_without_gtids().binlog().option(option).options([
            "--sql-mode=",
            "--innodb-redo-log-capacity=96M",
            "--log-statements-unsafe-for-binlog=OFF",
            "--replica-type-conversions=ALL_NON_LOSSY",
            "--loose-pk-guard-mode=OFF",
            "--loose-pk-guard-replicated-ddl=OFF",
        ]);
        let source = base.clone().plugin(Plugin::Absent).start();
        let with_faults = |faults| base.clone().env("PK_GUARD_TEST_FAULTS", faults);
        let stock = base.clone().plugin(Plugin::Absent);
        let replicas = [with_faults(faults), with_faults("no_candidates"), stock].map(|it| {
            let server = it.start();
            server.provide_md5();
            Replica { session: server.connect(), link: server.replicate_from(&source), server }
        });
        let mut session = source.connect();
        session.run(NUMBERS);
        let mut rig = Self { session, replicas, source };
        rig.replicas.iter_mut().for_each(|replica| _ = replica.link.sync());
        rig
    }

    pub fn counter(&mut self, name: &str) -> u64 {
        self.replicas[0].session.status(name)
    }

    pub fn play(&mut self, history: &History) -> Result<Agreement, Difference> {
        self.reset(history);
        let mut agreement = Agreement::default();
        // Under IDEMPOTENT, the stock applier goes over an event's rows again after a missing one.
        let mut compared = if history.idempotent { 2 } else { 3 };
        for step in &history.steps {
            let statements: Vec<_> = step.statements.iter().flat_map(|it| translate(it)).collect();
            let run = |session: &mut Connection| {
                statements.iter().filter(|sql| fails(session, sql)).count() as u64
            };
            let is_local = matches!(step.place, Place::Replicas | Place::Plugin);
            if is_local && !self.catch_up(history, &mut compared, &mut agreement)? {
                return Ok(agreement);
            }
            agreement.statements += statements.len() as u64;
            agreement.rejected_statements += match step.place {
                // Switched off, the reference goes in the table's order too.
                Place::Plugin => self.replicas[..2].iter_mut().map(|it| run(&mut it.session)).sum(),
                Place::Replicas => {
                    // A local statement may pick rows by their order, which differs on stock.
                    let is_setup =
                        |sql: &String| sql.starts_with("SET") || sql.starts_with("ALTER");
                    compared = if statements.iter().all(is_setup) { compared } else { 2 };
                    self.replicas[..compared]
                        .iter_mut()
                        .map(|it| run(&mut it.session))
                        .max()
                        .unwrap()
                }
                _ => run(&mut self.session),
            };
        }
        self.catch_up(history, &mut compared, &mut agreement)?;
        Ok(agreement)
    }

    /// Tells whether the history can go on. `compared` is how many replicas still take part.
    fn catch_up(
        &mut self,
        history: &History,
        compared: &mut usize,
        agreement: &mut Agreement,
    ) -> Result<bool, Difference> {
        let replicas = &mut self.replicas[..*compared];
        let sync = |replica: &mut Replica| replica.link.try_sync().err().map(|error| error.code);
        let errors: Vec<_> = replicas.iter_mut().map(sync).collect();
        let has_stock = errors.len() == 3;
        if errors[0] != errors[1] || (has_stock && errors[0].is_some() && errors[2].is_none()) {
            return Err(format!("the appliers' errors: {errors:?}"));
        }
        if errors[0].is_some() {
            agreement.applier_errors += 1;
            return Ok(false);
        }
        let mut compare = |other: usize, ordered| {
            let [ours, theirs] =
                [0, other].map(|at| Tables::read(&mut replicas[at].session, ordered));
            ours.difference_from(&theirs)
                .map_or(Ok(()), |it| Err(format!("{it}\n(replica {other})")))
        };
        compare(1, history.is_ordered())?;
        if has_stock && errors[2].is_none() {
            compare(2, false)?;
        } else if has_stock {
            (*compared, agreement.stock_errors) = (2, 1);
        }
        Ok(true)
    }

    fn reset(&mut self, history: &History) {
        let empty = "SET sql_log_bin = 0; DROP DATABASE test; CREATE DATABASE test; USE test;
                     SET sql_log_bin = 1, timestamp = 1700000000, GLOBAL binlog_row_image = FULL";
        let mode = if history.idempotent { "IDEMPOTENT" } else { "STRICT" };
        self.session = self.source.connect();
        self.session.run(empty);
        for Replica { session, link, server } in &mut self.replicas {
            if link.try_sync().is_err() {
                let (file, end) = link.stop().source_position();
                session.run("RESET REPLICA");
                link.configure(&format!("SOURCE_LOG_FILE = '{file}', SOURCE_LOG_POS = {end}"))
                    .start();
            }
            *session = server.connect();
            for prepared in session.rows("XA RECOVER") {
                session.run(format!("XA ROLLBACK '{}'", prepared[3]));
            }
            session.run(empty).run(format!("SET GLOBAL replica_exec_mode = {mode}"));
        }
        let defaults =
            "SET GLOBAL pk_guard_accelerate = ON, GLOBAL pk_guard_index_memory = DEFAULT";
        self.replicas[..2].iter_mut().for_each(|replica| _ = replica.session.run(defaults));
    }
}

fn fails(session: &mut Connection, sql: &str) -> bool {
    let error = session.try_run(sql).err();
    error
        .inspect(|error| assert!(![0, 1064].contains(&error.code), "{error}\n  in: {sql}"))
        .is_some()
}
