//! Finding the rows of one row event.
//!
//! [`Event`] chooses a strategy for each row. A `Lookup` then takes `Candidates` from the table's
//! lasting index, or from one made for this event alone, and reads them through a [`Source`], which
//! is the server.

mod batch;
mod candidates;
mod cursor;
mod event;
mod event_index;
mod facts;
mod guesses;
mod lasting_index;
mod lookup;
mod resolve;
mod source;
mod strategy;

pub use event::Event;
pub use facts::{Answer, EventFacts, Route, RowFacts, StockSearch};
pub use source::{Activity, Source};
