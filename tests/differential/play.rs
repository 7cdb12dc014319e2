//! Plays a history on the rig, and compares the replicas whenever they catch up or stop.

use crate::history::{Delivery, History, Place};
use crate::rig::{Node, Rig};
use crate::tables::Tables;
use std::fs::File;
use testkit::{Link, SqlError, output_of};

/// A drifted replica may fail on every transaction, and the first few teach all there is.
const MOST_ERRORS: u64 = 6;
const PARSE_ERROR: u16 = 1064;

/// What happened in a history in which the replicas agreed.
#[derive(Default)]
pub struct Agreement {
    pub statements: u64,
    pub rejected_statements: u64,
    pub applier_errors: u64,
    /// Rows that the stock replica inserted, updated or deleted from the binary log.
    pub row_changes: u64,
}

pub type Difference = String;

enum Stop {
    Differ(Difference),
    GiveUp,
}

impl Rig {
    pub fn play(&mut self, history: &History) -> Result<Agreement, Difference> {
        self.reset(history);
        let recovered_to = self.links[0][0].source_position();
        let mut play = Play { rig: self, history, recovered_to, agreement: Agreement::default() };
        let outcome = play.steps();
        let agreement = play.agreement;
        self.skip_the_rest();
        match outcome {
            Err(Stop::Differ(difference)) => Err(difference),
            _ => Ok(agreement),
        }
    }
}

/// One history in progress.
struct Play<'a> {
    rig: &'a mut Rig,
    history: &'a History,
    recovered_to: (String, u64),
    agreement: Agreement,
}

impl Play<'_> {
    fn steps(&mut self) -> Result<(), Stop> {
        // The appliers run only in `catch_up`, so that parallel workers have a backlog to share.
        let mut pending = Vec::new();
        for step in &self.history.steps {
            let stream = match step.place {
                Place::Source | Place::SourceGroup => Some(0),
                Place::SecondSource => Some(1),
                Place::Replicas | Place::Plugin => None,
            };
            let is_new = stream.is_none_or(|stream| !pending.contains(&stream));
            if stream.is_none() || (is_new && self.history.is_ordered()) {
                self.catch_up(&std::mem::take(&mut pending))?;
            }
            pending.extend(stream.filter(|_| is_new));
            self.run(step.place, &step.statements)?;
        }
        self.catch_up(&pending)
    }

    fn run(&mut self, place: Place, statements: &[String]) -> Result<(), Stop> {
        let Rig { sources: [first, second], replicas: [stock, plugin], .. } = self.rig;
        let each =
            |node: &mut Node| statements.iter().map(|sql| node.session.try_run(sql)).collect();
        let outcomes: Vec<_> = match place {
            Place::Source => each(first),
            Place::SecondSource => each(second),
            Place::SourceGroup => commit_together(first, statements),
            Place::Plugin => statements.iter().map(|sql| Ok(_ = plugin.session.run(sql))).collect(),
            Place::Replicas => same("local statements", [each(stock), each(plugin)])?,
        };
        for (sql, outcome) in statements.iter().zip(outcomes) {
            self.agreement.statements += 1;
            if let Err(error) = outcome {
                assert!(![0, PARSE_ERROR].contains(&error.code), "{error}\n  in: {sql}");
                self.agreement.rejected_statements += 1;
            }
        }
        Ok(())
    }

    fn catch_up(&mut self, streams: &[usize]) -> Result<(), Stop> {
        if streams.is_empty() {
            return Ok(());
        }
        self.rig.take_row_changes();
        let outcome = match self.history.delivery {
            Delivery::Recovery => self.recover(),
            _ => self.replicate(streams),
        };
        self.agreement.row_changes += self.rig.take_row_changes();
        outcome
    }

    fn replicate(&mut self, streams: &[usize]) -> Result<(), Stop> {
        for &stream in streams {
            self.rig.links[stream].iter_mut().for_each(|link| _ = link.start_sql());
        }
        for &stream in streams {
            while self.apply(stream)?.is_err() {
                self.agreement.applier_errors += 1;
                // What other workers had done by then is chance.
                if !self.history.is_ordered() {
                    return Err(Stop::GiveUp);
                }
                self.compare_tables()?;
                if self.agreement.applier_errors == MOST_ERRORS {
                    return Err(Stop::GiveUp);
                }
                self.rig.links[stream].iter_mut().for_each(|link| _ = link.stop_sql());
                self.rig.set_for_stream(stream, "sql_slave_skip_counter = 1");
                self.rig.links[stream].iter_mut().for_each(|link| _ = link.start_sql());
            }
            self.rig.links[stream].iter_mut().for_each(|link| _ = link.stop_sql());
        }
        self.compare_tables()
    }

    /// An error's message names the event, so equal errors mean the same place in the log.
    fn apply(&mut self, stream: usize) -> Result<Result<(), SqlError>, Stop> {
        let outcomes = self.rig.links[stream].each_mut().map(Link::try_sync);
        match outcomes {
            [Err(error), Err(_)] if !self.history.is_ordered() => Ok(Err(error)),
            _ => same("the applier's outcome", outcomes),
        }
    }

    fn recover(&mut self) -> Result<(), Stop> {
        let end = self.rig.links[0][0].source_position();
        let (file, start) = std::mem::replace(&mut self.recovered_to, end);
        let source = &self.rig.sources[0].server;
        let mut decode = source.install().program("mariadb-binlog");
        decode.args(["--no-defaults", &format!("--start-position={start}")]);
        let script = source.directory().join("recovery.sql");
        std::fs::write(&script, output_of(decode.arg(source.datadir().join(file)))).unwrap();
        let outcomes = self.rig.replicas.each_ref().map(|replica| {
            let mut client = replica.server.client("mariadb");
            let output = client.arg("--binary-mode").stdin(File::open(&script).unwrap()).output();
            let errors = String::from_utf8_lossy(&output.unwrap().stderr).into_owned();
            errors.lines().find(|line| line.starts_with("ERROR")).map(str::to_owned)
        });
        let error = same("the recovery's outcome", outcomes)?;
        self.compare_tables()?;
        self.agreement.applier_errors += u64::from(error.is_some());
        error.map_or(Ok(()), |_| Err(Stop::GiveUp))
    }

    fn compare_tables(&mut self) -> Result<(), Stop> {
        let read =
            |replica: &mut Node| Tables::read(&mut replica.session, self.history.is_ordered());
        let [stock, plugin] = self.rig.replicas.each_mut().map(read);
        plugin.difference_from(&stock).map_or(Ok(()), |difference| Err(Stop::Differ(difference)))
    }
}

fn same<T: PartialEq + std::fmt::Debug>(what: &str, [stock, plugin]: [T; 2]) -> Result<T, Stop> {
    if stock != plugin {
        return Err(Stop::Differ(format!("{what}\n  stock:  {stock:?}\n  plugin: {plugin:?}")));
    }
    Ok(stock)
}

fn commit_together(source: &mut Node, statements: &[String]) -> Vec<Result<(), SqlError>> {
    let wait_for = |count| {
        format!(
            "SET GLOBAL binlog_commit_wait_count = {count}, GLOBAL binlog_commit_wait_usec = 10000"
        )
    };
    source.session.run(wait_for(statements.len()));
    let outcomes = std::thread::scope(|scope| {
        let spawn = |sql| {
            let mut session = source.server.connect();
            scope.spawn(move || session.try_run(sql))
        };
        let threads: Vec<_> = statements.iter().map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    source.session.run(wait_for(0));
    outcomes
}
