//! What the server tells an `Event`, and what it is told in return.

use crate::accelerator::row::DefinitionId;
use crate::accelerator::table::Locking;
use crate::accelerator::transaction::Transaction;

/// How the server would find this event's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StockSearch {
    /// It reads the table from its start, and locks every row before the wanted one.
    Scan,
    /// It walks the rows that have the wanted row's value in one index, and locks no others. It meets
    /// identical rows in scan order, so our index can stand in for that one.
    Walk,
    /// It walks an index that is ordered by columns the event lacks.
    WalkInOwnOrder,
}

#[derive(Clone, Copy, Debug)]
pub struct EventFacts {
    pub definition: DefinitionId,
    /// `None` if the accelerator cannot address this table's rows.
    pub locking: Option<Locking>,
    pub stock_search: StockSearch,
    /// The server's own search can serve many rows in one pass, as MySQL's does.
    pub stock_batches: bool,
    /// The before-images have all of the table's columns.
    pub has_whole_rows: bool,
    pub transaction: Transaction,
    /// The server retries the transaction after a miss, so the miss needs no proof.
    pub miss_is_retried: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RowFacts {
    /// The server would take whichever row has this value of a unique key, without comparing.
    pub has_unique_key: bool,
    /// For this row, the server compares fewer columns than `Source::compares` said.
    pub compares_less: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The server asks `Event::next_candidate`.
    Candidates,
    /// The server searches for this row, and `Event::stock_searched` hears of it.
    Stock,
    /// The server searches for all the remaining rows together.
    StockForRest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Candidate,
    NoSuchRow,
    /// The row should not be there. The server makes sure, and may do so at the end of the event.
    Missed,
    /// The server must search for this row in its own way after all.
    UseStock,
    Failed,
}
