//! Tells MySQL's coordinator which earlier transactions one has to wait for.
//!
//! A source can tell that only by keys, so it makes a transaction on a keyless table wait for all that
//! committed before it began to commit. The rows tell more. Two transactions can run side by side if no
//! row that one finds or leaves equals such a row of the other, and at most one inserts into each table,
//! since inserts take their places in the order in which they run.

use std::sync::Arc;

use foldhash::HashMap;

use super::channel::{Channel, Lookahead};
use super::event::{Change, Logged, Rows};
use super::image::{ImageHasher, RowReader};
use super::log::{Log, Place};
use super::shape::Shape;
use crate::accelerator::row::{RowHash, TableId};
use crate::accelerator::table::Table;
use crate::memory::allocate;
use crate::status;

/// The coordinator gives up on a larger transaction, which it would have to read twice.
const MOST_BYTES: usize = 64 << 10;
const MOST_REMEMBERED: usize = 1 << 14;
/// After transactions that it could make nothing of, it passes up to so many unread.
const MOST_PASSED: u32 = 64;

/// A transaction's number in the source's binary log.
type Sequence = u64;

pub struct Scheduled<'a> {
    /// Of the event after its GTID event.
    pub path: &'a str,
    pub offset: u64,
    pub sequence: Sequence,
    /// By the source's word, it waits for this one and all before it.
    pub awaits: Sequence,
    pub has_statements: bool,
    /// Workers commit in the log's order, and try again after a deadlock.
    pub keeps_order: bool,
    /// Another channel could wait for a worker that awaits its turn to commit, and hold up an earlier
    /// one. The server sees no deadlock there, so all three would wait until a lock times out.
    pub is_only_channel: bool,
}

/// What no two transactions may have at the same time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    /// Under this id, which gives its hashes their meaning.
    Table(TableId),
    Rows(TableId, RowHash),
    EndOf(TableId),
}

#[derive(Default)]
pub struct Scheduler {
    channel: Option<Arc<Channel>>,
    /// It stands after the GTID event of this transaction.
    log: Option<(Log<'static>, Sequence)>,
    history: History,
    uses: Vec<Use>,
    to_pass: u32,
    failures: u32,
}

#[derive(Default)]
struct History {
    last: Sequence,
    /// Nothing is known of this one and those before it.
    floor: Sequence,
    users: HashMap<Use, Sequence>,
}

impl Scheduler {
    /// The last transaction that this one has to wait for.
    pub fn awaited_by(&mut self, ahead: &'static Lookahead, transaction: &Scheduled) -> Sequence {
        self.uses.clear();
        let is_read = self.read(ahead, transaction).is_some();
        let awaited = self.history.add(transaction.sequence, is_read.then_some(&self.uses));
        status::INDEPENDENT_TRANSACTIONS.add(u64::from(awaited < transaction.awaits));
        awaited.min(transaction.awaits)
    }

    fn read(&mut self, ahead: &'static Lookahead, transaction: &Scheduled) -> Option<()> {
        let log = self.log.take().filter(|it| it.1 == transaction.sequence).map(|it| it.0);
        let (stem, place) = Place::in_file(transaction.path, transaction.offset)?;
        let channel = self.channel.get_or_insert_with(|| ahead.channel(stem));
        if transaction.has_statements {
            // It may be DDL, which is still running when the next transaction comes here.
            *channel.shapes() = Default::default();
        }
        let may_overlap = transaction.keeps_order && transaction.is_only_channel;
        if transaction.has_statements || !may_overlap || !ahead.is_on() {
            return None;
        }
        if let Some(fewer) = self.to_pass.checked_sub(1) {
            self.to_pass = fewer;
            return None;
        }
        let mut log = log.or_else(|| Log::open(ahead.host, stem, place))?;
        if collect_uses(ahead, channel, &mut log, &mut self.uses).is_none() {
            self.failures += 1;
            self.to_pass = (self.failures / 8).min(MOST_PASSED);
            return None;
        }
        self.failures = 0;
        // At the end of the log it keeps no file open, which might be purged.
        self.log = matches!(log.next(), Some((_, Logged::Other)))
            .then_some((log, transaction.sequence + 1));
        Some(())
    }
}

/// `None` unless the whole transaction is there, and is of rows that the index can find.
fn collect_uses(
    ahead: &Lookahead,
    channel: &Channel,
    log: &mut Log,
    uses: &mut Vec<Use>,
) -> Option<()> {
    let (mut hasher, mut tables, mut bytes) = (ImageHasher::new(ahead.host), Vec::new(), 0);
    loop {
        match log.next()?.1 {
            Logged::Preamble => {}
            Logged::Mapping { table_id, table, .. } => {
                let shape = channel.shapes().seen_as(table_id, table).cloned()?;
                let table = ahead.registry.get(shape.definition)?;
                let is_served = table.lock().index().is_some_and(|index| index.is_complete());
                (is_served && shape.has_unrelated_rows).then_some(())?;
                uses.push(Use::Table(table.id));
                tables.push((table_id, shape, table));
            }
            Logged::Rows(rows) => {
                bytes += rows.images.len();
                let (_, shape, table) = tables.iter().rfind(|it| it.0 == rows.table_id)?;
                (bytes <= MOST_BYTES && rows.change != Change::PartialUpdate).then_some(())?;
                add_rows(shape, table, rows, &mut hasher, uses)?;
            }
            Logged::Commit => return Some(()),
            Logged::Other => return None,
        }
    }
}

fn add_rows(
    shape: &Shape,
    table: &Table,
    rows: Rows,
    hasher: &mut ImageHasher,
    uses: &mut Vec<Use>,
) -> Option<()> {
    uses.extend((rows.change == Change::Insert).then_some(Use::EndOf(table.id)));
    let mut reader = RowReader::new(shape, rows, 0);
    for image in (&mut reader).flat_map(|(_, it)| [it.before, it.after]).flatten() {
        allocate(|| uses.try_reserve(1)).ok()?;
        uses.push(Use::Rows(table.id, hasher.hash(&table.layout, image)?));
    }
    reader.has_read_all().then_some(())
}

impl History {
    /// Gives the last transaction that this one has to wait for. Without `uses`, that is any before it.
    fn add(&mut self, sequence: Sequence, uses: Option<&[Use]>) -> Sequence {
        // The numbers start again in each of the source's files.
        let follows = std::mem::replace(&mut self.last, sequence) + 1 == sequence && self.floor > 0;
        let fits = |uses: &&[Use]| {
            self.users.len() < MOST_REMEMBERED
                && allocate(|| self.users.try_reserve(uses.len())).is_ok()
        };
        let Some(uses) = uses.filter(|_| follows).filter(fits) else {
            if !follows || self.users.len() >= MOST_REMEMBERED {
                self.users.clear();
            }
            self.floor = sequence;
            return Sequence::MAX;
        };
        let mut awaited = self.floor;
        for &it in uses {
            match (it, self.users.insert(it, sequence)) {
                // Earlier ones may have had the same rows under other hashes.
                (Use::Table(_), None) => self.floor = sequence - 1,
                (Use::Rows(..) | Use::EndOf(_), Some(user)) if user < sequence => {
                    awaited = awaited.max(user)
                }
                _ => {}
            }
        }
        awaited.max(self.floor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transaction_waits_for_the_last_that_had_its_rows_and_for_any_that_is_unknown() {
        let (table, end, row) = (Use::Table(1), Use::EndOf(1), |hash| Use::Rows(1, hash));
        let steps: [(Sequence, Option<&[Use]>, Sequence); 12] = [
            (1, Some(&[table, row(1)]), Sequence::MAX),
            (2, Some(&[table, row(2), row(3)]), 1),
            (3, Some(&[table, row(4), row(4)]), 1),
            (4, Some(&[table, end, row(3)]), 2),
            (5, Some(&[table, row(5)]), 1),
            (6, Some(&[table, end, row(6)]), 4),
            (7, None, Sequence::MAX),
            (8, Some(&[table, row(7)]), 7),
            (9, Some(&[table, row(8)]), 7),
            (10, Some(&[Use::Table(2), Use::Rows(2, 1)]), 9),
            (11, Some(&[table, row(9)]), 9),
            (1, Some(&[table, row(10)]), Sequence::MAX),
        ];
        let mut history = History::default();
        for (sequence, uses, awaited) in steps {
            assert_eq!(history.add(sequence, uses), awaited, "transaction {sequence}");
        }
    }
}
