//! What the server tells an [`Event`](super::Event), and what it is told in return.

use crate::accelerator::table::{Engine, TableId};
use crate::accelerator::transactions::TransactionId;

/// How the server would find this event's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StockWay {
    Scan,
    /// Through an index that meets identical rows in scan order, so that ours can stand in for it.
    Walk,
    /// Through an index that is ordered by columns the event lacks.
    WalkInOwnOrder,
}

#[derive(Clone, Copy, Debug)]
pub struct EventFacts {
    pub table: TableId,
    /// `None` if the accelerator cannot address this table's rows.
    pub engine: Option<Engine>,
    pub stock_way: StockWay,
    /// The before-images have all of the table's columns.
    pub has_whole_rows: bool,
    pub transaction: TransactionId,
    /// The server retries the transaction after a miss, so the miss needs no proof.
    pub miss_is_retried: bool,
    /// A cascade would add a history row unseen, so no choice of hashed columns can outlast one.
    pub cascades_add_rows: bool,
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
    /// The server searches, and `Event::stock_searched` hears of it.
    Stock,
    /// The server asks `Event::next_candidate`.
    Candidates,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Candidate,
    NoSuchRow,
    /// The server must search for this row in its own way after all.
    UseStock,
    Failed,
}
