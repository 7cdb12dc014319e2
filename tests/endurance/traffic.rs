//! Random changes to keyless InnoDB tables that are full of duplicates.

use fastrand::Rng;
use testkit::{Connection, Server};

const TABLES: [(&str, &str); 3] =
    [("bare", ")"), ("weak", ", KEY (a))"), ("parted", ") PARTITION BY HASH (a) PARTITIONS 3")];

pub struct Traffic {
    pub session: Connection,
    rng: Rng,
}

impl Traffic {
    pub fn create_tables(source: &Server, seed: u64) -> Self {
        let mut session = source.connect();
        for (table, rest) in TABLES {
            session.run(format!("CREATE TABLE {table} (a INT, b INT, c TEXT{rest}"));
            session.run(format!(
                "INSERT INTO {table} SELECT seq % 4, seq % 97, 'c' FROM seq_1_to_600"
            ));
        }
        Self { session, rng: Rng::with_seed(seed) }
    }

    fn table(&mut self) -> &'static str {
        TABLES[self.rng.usize(..TABLES.len())].0
    }

    /// Returns how many rows it updated or deleted. The tables keep their size.
    pub fn transaction(&mut self) -> u64 {
        let (table, rows, salt) = (self.table(), self.rng.u64(1..20), self.rng.u32(..10_000));
        let some = format!("ORDER BY RAND({salt}) LIMIT {rows}");
        self.session.run(match self.rng.bool() {
            true => format!("UPDATE {table} SET a = (a + 1) % 4, c = REPEAT('c', b) {some}"),
            false => format!(
                "BEGIN; DELETE FROM {table} {some}; \
                 INSERT INTO {table} SELECT seq % 4, (seq + {salt}) % 97, NULL FROM seq_1_to_{rows}; COMMIT"
            ),
        });
        rows
    }

    pub fn rebuild_a_table(&mut self) {
        let table = self.table();
        self.session.run(format!("ALTER TABLE {table} FORCE"));
    }

    #[track_caller]
    pub fn assert_replicated_to(&mut self, replica: &mut Connection) {
        for (table, _) in TABLES {
            let select = format!("SELECT CONCAT_WS(' ', a, b, LENGTH(c)) FROM {table} ORDER BY 1");
            assert!(replica.column(&select) == self.session.column(&select), "{table} differs");
        }
    }
}
