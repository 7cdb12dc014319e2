//! Why a channel stops, in the words of its error.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::channels::{Channel, Channels};
use crate::table_name::{Identifier, TableName};

/// The server cuts a channel's error at 1,024 bytes.
const LONGEST_EXCERPT: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    Disagreement([(Channel, String); 2]),
    Unlisted(Channel),
    /// The table that may lack rows, and the aligned one that would get them.
    Partial([TableName; 2]),
    /// A work table, and the aligned one that it serves.
    Unrepeatable([TableName; 2]),
    /// With what the statement also names.
    Mixed(&'static str),
    MovesTablespace,
    NumbersRows(String),
    Selects,
    WouldDelete(Channels),
    Missed(Channel, TableName),
    NoLongerAligned,
    Interrupted,
    Uninstalled,
    /// A setting or the record, and what is wrong with it.
    Unusable(String),
    Unsaved(String),
    Internal,
}

pub fn excerpt(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(LONGEST_EXCERPT)];
    format!("[{kept}{}]", if kept.len() < text.len() { "..." } else { "" })
}

impl Display for Halt {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disagreement([(first, its), (second, other)]) => write!(
                out,
                "the shards disagree, so nothing was applied. Channel {first} has {}, and channel {second} has {}. \
                 Skip the wrong statement on its channel, or take that channel out of pk_guard_aligned_channels, \
                 and start the channels again",
                excerpt(its),
                excerpt(other)
            ),
            Self::Unlisted(channel) => write!(
                out,
                "channel {channel} brings DDL for an aligned table, but is not in pk_guard_aligned_channels. \
                 List it there, or skip the statement"
            ),
            Self::Partial([from, to]) => write!(
                out,
                "{from} is not aligned, so it may lack some shards' rows, and the statement would move its rows into {to}. \
                 Nothing was applied. Skip the statement on each channel, and load the table from the shards again. \
                 Before the next such job, list its work tables in pk_guard_aligned_tables"
            ),
            Self::Unrepeatable([work, table]) => write!(
                out,
                "what the shard has done in its work table {work} cannot be repeated on {table}, so nothing was applied. \
                 Skip the statement on each channel, and load the table from the shards again"
            ),
            Self::Mixed(other) => write!(
                out,
                "the statement also acts on {other}, so it cannot run once for all shards. Skip it on each channel, and make \
                 its change to the merged tables by hand"
            ),
            Self::MovesTablespace => write!(
                out,
                "a tablespace holds one shard's rows, and the merged table would lose the others. Skip the statement on \
                 each channel, and load that shard's rows again"
            ),
            Self::NumbersRows(column) => write!(
                out,
                "the merged table would get other numbers in {} than the shards have. Skip the statement on each channel and \
                 load the table from the shards again. To add a key safely, use pk-guard-fix",
                Identifier(column)
            ),
            Self::Selects => write!(
                out,
                "CREATE ... SELECT was logged as a statement, so it does not bring the shard's rows. Skip it on each channel, \
                 load the table from the shards, and set binlog_format = ROW there"
            ),
            Self::WouldDelete(channels) => write!(
                out,
                "this would delete the rows of {}, which was taken off the list and never sent it. List it in \
                 pk_guard_aligned_channels again, or give up its rows by naming it in pk_guard_forget_channels",
                channels.iter().format(" and ")
            ),
            Self::Missed(channel, table) => write!(
                out,
                "channel {channel} has missed DDL on {table}, so its events have the old shape. Load that shard's rows \
                 again, move the channel past them, and then name it in pk_guard_forget_channels"
            ),
            Self::NoLongerAligned => write!(
                out,
                "the table ceased to be aligned while this channel waited. If you start the channel, it runs its own copy"
            ),
            Self::Interrupted => write!(
                out,
                "the aligned statement did not run at the first try, as after a lock timeout. Start the channel again"
            ),
            Self::Uninstalled => write!(
                out,
                "the plugin was uninstalled while tables were aligned. Install it again, and start the channel"
            ),
            Self::Unusable(cause) => write!(
                out,
                "{cause}. Set pk_guard_aligned_channels and pk_guard_aligned_tables, and start the channel"
            ),
            Self::Unsaved(cause) => write!(out, "the barrier's record cannot be written: {cause}"),
            Self::Internal => write!(out, "an internal error; see the error log"),
        }
    }
}
