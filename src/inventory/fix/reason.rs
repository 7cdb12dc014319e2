//! `NO_FIX_REASON`

use std::fmt::{self, Display, Formatter};

use crate::key::obstacle::Obstacle;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    GeneratedKey,
    ServerTable,
    Privilege,
    Engine(String),
    Versioned,
    PeriodKey,
    NoKey(Obstacle),
    Full(&'static str),
}

impl Display for Reason {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::GeneratedKey => write!(out, "None is needed: the table has a generated key"),
            Self::ServerTable => write!(out, "The table is the server's own"),
            Self::Privilege => {
                write!(out, "A fix names columns, so it needs a privilege on the whole table")
            }
            Self::Engine(engine) => write!(out, "No fix is known for the engine {engine}"),
            Self::Versioned => {
                write!(out, "The table is system-versioned, and a key would alter its history")
            }
            Self::PeriodKey => write!(out, "A unique index has a period; make it the key by hand"),
            Self::NoKey(obstacle) => write!(out, "No key can be added: {obstacle}"),
            Self::Full(of) => write!(out, "The table has no room for the {of} that the fix adds"),
        }
    }
}
