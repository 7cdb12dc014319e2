//! What tests have to do differently from one server to the next. Each suite runs on every server.

use crate::catalogue::Entry;

/// `servers.toml` lists those that each server has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub enum Feature {
    Aria,
    /// The accelerator serves MEMORY tables.
    ServedMemoryTables,
    /// Engines other than InnoDB can be partitioned.
    PartitionsOnAnyEngine,
    SystemVersioning,
    Galera,
    ThreadPool,
    /// `slave_parallel_mode`, and GTID domains that run beside each other.
    ParallelModes,
    /// `slave_run_triggers_for_rbr`
    TriggersOnRowEvents,
    /// STOP REPLICA may roll the running transaction back, rather than wait for it.
    InterruptingStop,
    /// A stock applier searches for each row by itself, so the plugin can step in at any of them.
    RowByRowSearch,
    /// A stock applier takes an event's rows in the table's order, with one scan for all of them.
    HashScan,
    /// The applier can use a primary key that the source lacks as the place of a row.
    ReplicaOnlyKeys,
    /// A unique key on a whole TEXT column.
    LongUniqueKeys,
    BinaryJson,
    VectorIndexes,
    /// A locking read can pass over the rows that are locked.
    SkipLocked,
    /// DDL that fails, or is cut short by a crash, leaves the tables as the binary log has them.
    AtomicDdl,
    /// The performance schema tells which channel an applier serves.
    NamedAppliers,
    /// A flush changes the error for a row that moves to another partition and meets a duplicate.
    VaryingDuplicateError,
    /// `slave_rows_search_algorithms`
    ChoiceOfSearch,
    /// `replica_parallel_workers = 0`, and `replica_parallel_type = DATABASE`.
    OldAppliers,
    /// A MySQL that has no newer names for `SHOW MASTER STATUS` and `RESET MASTER`.
    OldWords,
    /// The applier copes with MySQL's generated key on one side of a channel only.
    MappedGeneratedKeys,
    /// The rows that a foreign key's cascade changes are in the binary log.
    LoggedCascades,
    DualityViews,
    /// In early releases, the plugin cannot read ahead in a compressed transaction.
    SealedPayloads,
    /// A channel that starts can deadlock with another's workers, and so stop that one with error 1756.
    DeadlockAtChannelStart,
}

impl Feature {
    /// On the server under test.
    pub fn is_present(self) -> bool {
        Entry::current().features.contains(&self)
    }

    /// For a test that is about this feature alone. It says so when it has nothing to do.
    pub fn is_absent_and_noted(self) -> bool {
        if !self.is_present() {
            use std::io::Write;
            // Past the test harness, which would hide the line.
            let test = std::thread::current().name().unwrap_or("a test").to_owned();
            let _ =
                writeln!(std::io::stderr(), "{test} does not apply: this server lacks {self:?}");
        }
        !self.is_present()
    }
}

/// Those of these table options with which the accelerator serves a table on the server under test.
pub fn served<'a>(options: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    options.into_iter().filter(|it| {
        let is_innodb = !["MyISAM", "Aria", "MEMORY"].iter().any(|engine| it.contains(engine));
        let needs = [
            (it.contains("Aria"), Feature::Aria),
            (it.contains("MEMORY"), Feature::ServedMemoryTables),
            (it.contains("PARTITION") && !is_innodb, Feature::PartitionsOnAnyEngine),
            (it.contains("VERSIONING"), Feature::SystemVersioning),
        ];
        needs.iter().all(|(is_needed, feature)| !is_needed || feature.is_present())
    })
}
