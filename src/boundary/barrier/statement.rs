//! Copies a statement that the shim has parsed.

use crate::barrier::statement::{Command, Parsed, Traits};
use crate::barrier::text::Text;
use crate::boundary::lent::{Lent, bytes_to_copy, copies};
use crate::boundary::sys;
use crate::memory;

/// The tokens, and the lists that their meaning goes through.
const COPIES_IN_A_MEANING: usize = 6;

/// With the room in which to work out its meaning. None without memory.
pub fn copy(facts: Lent<sys::pkg_barrier_statement>) -> Option<(Parsed, impl Sized + use<>)> {
    let room = memory::secure(COPIES_IN_A_MEANING * bytes_to_copy(facts.pieces()))?;
    let parsed = Parsed {
        command: match facts.command {
            sys::PKG_BARRIER_CREATE_TABLE => Command::CreateTable,
            sys::PKG_BARRIER_ALTER_TABLE => Command::AlterTable,
            sys::PKG_BARRIER_INDEX => Command::Index,
            sys::PKG_BARRIER_RENAME_TABLE => Command::RenameTable,
            sys::PKG_BARRIER_TRUNCATE => Command::Truncate,
            sys::PKG_BARRIER_DROP_TABLE => Command::DropTable,
            sys::PKG_BARRIER_CREATE_SCHEMA => Command::CreateSchema,
            sys::PKG_BARRIER_DROP_SCHEMA => Command::DropSchema,
            sys::PKG_BARRIER_CREATE_TRIGGER => Command::CreateTrigger,
            sys::PKG_BARRIER_DROP_TRIGGER => Command::DropTrigger,
            _ => return None,
        },
        traits: Traits {
            is_temporary: facts.is_temporary,
            is_conditional: facts.is_conditional,
            replaces: facts.replaces,
            ignores: facts.ignores,
            is_like: facts.is_like,
            selects: facts.selects,
            commits_later: facts.commits_later,
            is_tentative: facts.is_tentative,
            renames: facts.renames,
            moves_tablespace: facts.moves_tablespace,
            maintains_partitions: facts.maintains_partitions,
            truncates_partitions: facts.truncates_partitions,
            drops_partitions: facts.drops_partitions,
            exchanges_partition: facts.exchanges_partition,
            converts_table: facts.converts_table,
            converts_partition: facts.converts_partition,
        },
        tables: facts.tables().map(|it| it.copy()).collect(),
        name: facts.name().copy(),
        new_columns: facts.new_columns().map(|it| it.copy()).collect(),
        text: Text {
            pieces: copies(facts.pieces()),
            sql_mode: facts.sql_mode,
            has_ansi_quotes: facts.has_ansi_quotes,
        },
    };
    Some((parsed, room))
}
