//! A history: what happens to a source and its replicas, in order. It prints as a script.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Serial,
    /// Four workers in this `slave_parallel_mode`, and both sources at once.
    Parallel(&'static str),
    /// `mariadb-binlog | mariadb`
    Recovery,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Source,
    SecondSource,
    /// On the source, a connection for each statement, committing as one group.
    SourceGroup,
    /// On both replicas, once they have caught up and been compared.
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
    pub idempotent: bool,
    /// What it covers, for the totals.
    pub traits: Vec<String>,
    pub steps: Vec<Step>,
}

impl History {
    pub fn new(delivery: Delivery) -> Self {
        Self { delivery, idempotent: false, traits: Vec::new(), steps: Vec::new() }
    }

    pub fn push(&mut self, place: Place, statements: impl IntoIterator<Item = impl Into<String>>) {
        let statements = statements.into_iter().map(Into::into).collect();
        self.steps.push(Step { place, statements });
    }

    /// Parallel apply orders rows by chance, on a stock server too.
    pub fn is_ordered(&self) -> bool {
        !matches!(self.delivery, Delivery::Parallel(_))
    }
}

impl fmt::Display for History {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = if self.idempotent { "IDEMPOTENT" } else { "STRICT" };
        writeln!(out, "-- {:?}, slave_exec_mode={mode}, sql_mode=''", self.delivery)?;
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
