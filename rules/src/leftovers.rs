//! What an unfinished fix of an earlier release has left in a user's table. These can never change.
//!
//! Such a table may also have an invisible column with the marker of a key that is not its primary key.

/// The comment of the virtual column of format 2's fix.
pub const HASH_MARKER: &str = "pk_guard:hash";
/// How the name of that fix's index starts. A number follows if the name was taken.
pub const FINDER_INDEX: &str = "pk_guard_finder";
/// The comment of the column by which format 1's fix sorted the rows.
pub const DIGEST_MARKER: &str = "pk_guard:digest";
/// How the name of the plain index starts under which that fix numbered them.
pub const NUMBER_INDEX: &str = "pk_guard_number";
