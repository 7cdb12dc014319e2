//! Which sessions are not told of a generated key.
//!
//! Rails takes a model's primary key from the server, but `SELECT *` gives it no value for an invisible
//! one. It would then update and delete `WHERE my_row_id IS NULL`, which changes nothing and is no error.

const WAIT_TIMEOUT_OF_RAILS: u64 = 2_147_483;

pub struct Session {
    /// `pk_guard_hide_key`
    pub asks: bool,
    pub wait_timeout: u64,
    pub strict_all_tables: bool,
    pub no_auto_value_on_zero: bool,
}

impl Session {
    /// Rails sets all three as it connects, unless it is configured otherwise.
    pub fn hides_key(&self) -> bool {
        self.asks
            || self.wait_timeout == WAIT_TIMEOUT_OF_RAILS
                && self.strict_all_tables
                && self.no_auto_value_on_zero
    }
}
