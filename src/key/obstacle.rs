//! Why a key cannot be generated, kept or replaced.

use std::fmt::{self, Display, Formatter};

use crate::table_name::Identifier;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NullablePartitioning(String),
    PartitionedByItsKey,
    Engine(String),
    StatementFormat,
    SelectWithForeignKey,
    NoStableOrder,
    NoCopy,
    NotRewritable,
    ForeignKey,
    OtherIndex(String),
    /// In the server's words.
    Limit(String),
}

impl Display for Obstacle {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::NullablePartitioning(name) => write!(
                out,
                "a key must include the partitioning column {}, and would make it NOT NULL",
                Identifier(name)
            ),
            Self::PartitionedByItsKey => {
                write!(out, "PARTITION BY KEY () names no column, so a key would move the rows")
            }
            Self::Engine(engine) => write!(out, "the engine {engine} cannot hold one"),
            Self::StatementFormat => write!(
                out,
                "with binlog_format=STATEMENT, a replica would make other keys for the selected rows"
            ),
            Self::SelectWithForeignKey => write!(
                out,
                "a replica rejects a foreign key in CREATE ... SELECT once it is logged as rows"
            ),
            Self::NoCopy => {
                write!(out, "only ALGORITHM=COPY numbers the rows alike on every server")
            }
            Self::NoStableOrder => write!(out, "a replica could number the rows differently"),
            Self::NotRewritable => write!(out, "this kind of statement cannot add a column"),
            Self::ForeignKey => write!(out, "a foreign key uses it"),
            Self::OtherIndex(name) => write!(out, "the index {} uses it", Identifier(name)),
            Self::Limit(reason) => write!(out, "{}", reason.trim_end_matches('.')),
        }
    }
}
