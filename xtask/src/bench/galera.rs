//! How long the other node of a Galera cluster takes to apply a large DELETE.

use super::Bench;
use super::report::{self, count, duration, verdict};
use anyhow::{Result, ensure};
use std::time::Instant;
use testkit::Server;

const ROWS: u64 = 200_000;
const TARGET: f64 = 2.0;

pub fn reverse_delete(bench: &Bench) -> Result<()> {
    if bench.args.runs == 0 || !bench.install.is_mariadb() {
        return Ok(());
    }
    let rows = ROWS / bench.args.shrink;
    let node = || {
        Server::builder().install(bench.install.clone()).options([
            "--pk-guard-mode=OFF",
            "--pk-guard-replicated-ddl=OFF",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-log-file-size=256M",
        ])
    };
    let nodes = testkit::start_cluster([node(), node()]);
    let [mut writer, mut other] = nodes.each_ref().map(Server::connect);

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..bench.args.runs {
        for (times, key) in times.iter_mut().zip(["", ", PRIMARY KEY (id)"]) {
            writer.run(format!(
                "CREATE OR REPLACE TABLE t (id INT NOT NULL, value INT {key});
                 INSERT INTO t SELECT seq, seq % 10 FROM seq_1_to_{rows}"
            ));
            // The read lock holds the node's applier back until the writer is done.
            other.run("SELECT COUNT(*) FROM t; FLUSH TABLES WITH READ LOCK");
            writer.run("DELETE FROM t WHERE id > 0 ORDER BY id + 0 DESC");
            let start = Instant::now();
            other.run("UNLOCK TABLES; SELECT COUNT(*) FROM mysql.db");
            times.push(start.elapsed().as_secs_f64());
            ensure!(other.number("SELECT COUNT(*) FROM t") == 0, "the nodes differ");
        }
    }
    let [cold, keyed] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    let ratio = format!("{:.2} (≤ {TARGET}: {})", cold / keyed, verdict(cold / keyed <= TARGET));
    report::table(
        "Galera: the other node applies a DELETE in reverse order",
        &["Rows", "Cold", "Keyed", "Cold / keyed"],
        &[vec![count(rows), duration(cold), duration(keyed), ratio]],
    );
    Ok(())
}
