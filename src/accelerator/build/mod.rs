//! Reading tables beside the applier, in threads that take no row locks.
//!
//! The [`Builders`] take turns on a queue of jobs. In each turn a job opens its table, reads one
//! range and closes the table again, so DDL never waits for longer than that.

mod builders;
mod index_build;
mod one_pass;
mod session;

pub use builders::{Builders, Job, NextTurn};
pub use index_build::{build_in_background, request_build};
pub use one_pass::{Collector, OnePass, PassState};
pub use session::{Obstacle, Pages, Session, Visibility, read_range};
