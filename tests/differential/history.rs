//! A history: what happens to a source and its replicas, in order. It prints as a script.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Serial,
    /// Several workers in this `slave_parallel_mode`, and both sources at once.
    Parallel(&'static str),
    /// `mariadb-binlog | mariadb`
    Recovery,
}

/// What else goes on at the replica with the plugin while it catches up. None of it may change the
/// outcome, so the stock replica is spared it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Disturbance {
    #[default]
    None,
    /// STOP and START at random moments.
    Stops,
    /// Queries, FLUSH TABLES, and writes to other tables.
    Readers,
    /// The same, and changes to the replicated tables that are rolled back.
    Writers,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Source,
    SecondSource,
    /// On the source, a connection for each statement, committing as one group.
    SourceGroup,
    /// Nowhere. The appliers are told to stop here with UNTIL, and are compared.
    Until,
    /// On all replicas, once they have caught up and been compared.
    Replicas,
    /// On the replica with the plugin, once it has caught up.
    Plugin,
}

/// Statements that belong together, such as a transaction. Any of them may fail.
#[derive(Clone, Debug)]
pub struct Step {
    pub place: Place,
    pub statements: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct History {
    pub delivery: Delivery,
    pub workers: u32,
    pub idempotent: bool,
    /// Only then do domains run beside each other.
    pub uses_gtids: bool,
    pub delay_seconds: u32,
    pub disturbance: Disturbance,
    /// No two transactions need the same row, so the plugin may neither wait for a lock nor retry.
    pub writers_never_meet: bool,
    /// It inserts no row beside other work, so a stock replica keeps the order under parallel apply.
    pub keeps_order: bool,
    /// Its local changes do not depend on the order of rows, which a hash scan does not keep.
    pub drifts_alike: bool,
    /// What it covers, for the totals.
    pub traits: Vec<String>,
    pub steps: Vec<Step>,
}

impl History {
    pub fn new(delivery: Delivery) -> Self {
        Self {
            delivery,
            workers: 4,
            idempotent: false,
            uses_gtids: false,
            delay_seconds: 0,
            disturbance: Disturbance::None,
            writers_never_meet: false,
            keeps_order: false,
            drifts_alike: false,
            traits: Vec::new(),
            steps: Vec::new(),
        }
    }

    pub fn push(&mut self, place: Place, statements: impl IntoIterator<Item = impl Into<String>>) {
        let statements = statements.into_iter().map(Into::into).collect();
        self.steps.push(Step { place, statements });
    }

    pub fn has_second_source(&self) -> bool {
        self.steps.iter().any(|step| step.place == Place::SecondSource)
    }

    /// Parallel apply orders new rows by chance, on a stock server too.
    pub fn is_serial(&self) -> bool {
        !matches!(self.delivery, Delivery::Parallel(_))
    }
}

impl fmt::Display for History {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "-- sql_mode='', {:?}", Self { steps: Vec::new(), ..self.clone() })?;
        let mut place = None;
        for step in &self.steps {
            if place.replace(step.place) != Some(step.place) {
                writeln!(out, "-- {:?}", step.place)?;
            }
            for statement in &step.statements {
                writeln!(out, "{statement};")?;
            }
        }
        Ok(())
    }
}
