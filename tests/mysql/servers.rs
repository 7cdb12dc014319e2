//! How these tests start MySQL. Apart from what is set here, the applier keeps its defaults.

use testkit::{Builder, Plugin, Server};

use crate::dialect::{NUMBERS, with_numbers};
use crate::pair::{Cost, Pair, ROWS};

pub fn mysql() -> Builder {
    Server::builder().options([
        "--performance-schema=OFF",
        "--innodb-doublewrite=OFF",
        "--innodb-flush-method=nosync",
        "--sync-binlog=0",
        "--log-bin-trust-function-creators",
        // The position that a test waits for moves at the workers' checkpoints.
        "--replica-checkpoint-period=1",
    ])
}

/// GTIDs, the default, rule out some statements on MyISAM.
pub fn mysql_without_gtids() -> Builder {
    mysql().options(["--gtid-mode=OFF", "--enforce-gtid-consistency=OFF"])
}

pub fn start_pair(configure: impl FnOnce(Builder) -> Builder) -> Pair {
    let source = mysql().binlog().plugin(Plugin::Absent).start();
    let replica = configure(mysql().option("--loose-pk-guard-replicated-ddl=OFF")).start();
    let link = replica.replicate_from(&source);
    let (on_source, on_replica) = (source.connect(), replica.connect());
    let mut pair = Pair { link, on_source, on_replica, replica, source };
    pair.replicate(NUMBERS);
    pair
}

impl Pair {
    /// Like `replicate`, for SQL that selects from sequences.
    #[track_caller]
    pub fn run(&mut self, sql: impl AsRef<str>) -> Cost {
        self.net_cost_of(|pair| {
            pair.on_source.run(with_numbers(sql.as_ref()));
            pair.link.sync();
        })
    }

    /// MySQL counts the rows that SHOW STATUS reads too.
    #[track_caller]
    pub fn net_cost_of(&mut self, work: impl FnOnce(&mut Self)) -> Cost {
        let asking = self.cost_of(|_| ()).reads;
        let cost = self.cost_of(work);
        Cost { reads: cost.reads.saturating_sub(asking), ..cost }
    }

    /// Makes `t(id, value)` anew, with ids from 1.
    #[track_caller]
    pub fn make(&mut self, more_columns: &str, options: &str) {
        self.run(format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id INT, value INT {more_columns}) {options};
             INSERT INTO t (id, value) SELECT seq, seq % 10 FROM seq_1_to_{ROWS}"
        ));
    }

    #[track_caller]
    pub fn assert_same_rows(&mut self) {
        self.assert_agree("SELECT id, value FROM t ORDER BY 1, 2");
    }
}
