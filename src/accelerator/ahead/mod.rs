//! Looking ahead in a channel's relay log, at the events that its appliers have yet to reach.
//!
//! Nothing that is learnt there decides which row an applier takes. It serves three ends:
//!
//! - While an applier waits for the disk, its [`Follower`] starts a `scout` for the channel. That hands
//!   the coming rows to sessions that `fetch` their pages, within a `window`.
//! - [`waiting_rows`] tells a cold build which rows to find first.
//! - [`Scheduler`] tells MySQL's coordinator which transactions are independent.
//!
//! Each module imports only those that are listed before it.

mod event;
mod host;
mod log;
mod shape;

mod image;

mod channel;
mod window;

mod fetch;
mod locator;
mod trail;

mod scout;

mod follower;
mod scheduler;
mod waiting;

pub use channel::{Channel, Lookahead};
pub use event::{Change, Logged, Rows};
pub use follower::{AppliedEvent, Follower};
pub use host::{BufferPool, Buffered, Host, LogFile, Waits};
pub use scheduler::{Scheduled, Scheduler};
pub use scout::scout;
pub use shape::{Key, LoggedColumn, Shape};
pub use waiting::waiting_rows;
