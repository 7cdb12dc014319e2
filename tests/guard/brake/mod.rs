//! `pk_guard_writes`, on a source.

mod estimates;
mod passing;
mod refusals;

use testkit::{Builder, Connection};

use testkit::guard::server_in;

const TOO_BIG: u16 = 1104;
const ROWS: u64 = 2_000;
/// On a table without an index, that is about 50 changes.
const LIMIT: u64 = 100_000;

fn source() -> Builder {
    let limit = format!("--loose-pk-guard-write-limit={LIMIT}");
    server_in("OFF")
        .binlog()
        .options(["--loose-pk-guard-writes=enforce", &limit])
        .option("--log-bin-trust-function-creators")
}

/// `a` is distinct, `g` has two values, and `v` is 0.
fn fill(session: &mut Connection, table: &str, indexes: &str, options: &str) {
    session.run(format!(
        "DROP TABLE IF EXISTS {table}; CREATE TABLE {table} (a INT, g INT, v INT{indexes}) {options}; \
         INSERT INTO {table} SELECT seq, seq % 2, 0 FROM seq_1_to_{ROWS}"
    ));
}

fn warning_codes(session: &mut Connection) -> Vec<u16> {
    session.warnings().iter().map(|warning| warning.code).collect()
}
