//! PK_GUARD_TABLES against the same question put to the stock information_schema.

use super::Bench;
use super::report::{self, count, duration, verdict};
use anyhow::{Result, ensure};
use std::time::Instant;
use testkit::{Connection, Server};

const TABLES: u64 = 10_000;
const SCHEMAS: u64 = 10;

const OURS: &str = "SELECT * FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA {}";
const STOCK: &str = "SELECT TABLE_SCHEMA, TABLE_NAME, ENGINE, TABLE_ROWS
    FROM information_schema.TABLES WHERE TABLE_SCHEMA {} AND TABLE_TYPE = 'BASE TABLE'
    AND (TABLE_SCHEMA, TABLE_NAME) NOT IN (SELECT TABLE_SCHEMA, TABLE_NAME
      FROM information_schema.STATISTICS WHERE TABLE_SCHEMA {} AND INDEX_NAME = 'PRIMARY')";

pub fn inventory(bench: &Bench) -> Result<()> {
    if bench.args.runs == 0 {
        return Ok(());
    }
    let tables = (TABLES / bench.args.shrink).max(SCHEMAS);
    let mut rows = Vec::new();
    for (keyless, one_in) in [("A tenth", 10), ("All", 1)] {
        let server = Server::builder().install(bench.install.clone());
        let server =
            server.options(["--pk-guard-mode=OFF", "--innodb-stats-persistent=OFF"]).start();
        let mut session = server.connect();
        create_tables(&mut session, tables, one_in);
        for (schemas, filter) in [("All", "LIKE 'app%'"), ("One", "= 'app0'")] {
            let queries = [STOCK, OURS].map(|query| query.replace("{}", filter));
            let [stock, ours] = medians(&mut session, &queries, bench.args.runs)?;
            let ratio = ours / stock;
            let ratio = format!("{ratio:.2} (≤ 2: {})", verdict(ratio <= 2.0));
            rows.push(vec![keyless.into(), schemas.into(), duration(stock), duration(ours), ratio]);
        }
    }
    let title = format!("Listing the keyless among {} tables in {SCHEMAS} schemas", count(tables));
    report::table(&title, &["Keyless", "Schemas", "Stock", "PK_GUARD_TABLES", "Ratio"], &rows);
    Ok(())
}

fn create_tables(session: &mut Connection, tables: u64, keyless_one_in: u64) {
    // With a file each, they would take a gigabyte.
    session.run("SET GLOBAL innodb_file_per_table = OFF");
    for schema in 0..SCHEMAS {
        session.run(format!("CREATE DATABASE app{schema}"));
        for table in 0..tables / SCHEMAS {
            let key = if table % keyless_one_in == 0 { "KEY" } else { "PRIMARY KEY" };
            session.run(format!(
                "CREATE TABLE app{schema}.t{table} (id INT NOT NULL, name VARCHAR(50), \
                 amount DECIMAL(10, 2), created DATETIME, body TEXT, {key} (id)) ENGINE=InnoDB"
            ));
        }
    }
}

/// The queries take turns, each after the table caches are emptied.
fn medians(session: &mut Connection, queries: &[String; 2], runs: usize) -> Result<[f64; 2]> {
    let mut seconds = [Vec::new(), Vec::new()];
    for _ in 0..runs {
        let found = [0, 1].map(|which| {
            session.run("FLUSH TABLES");
            let start = Instant::now();
            let found = session.byte_rows(&queries[which]).len();
            seconds[which].push(start.elapsed().as_secs_f64());
            found
        });
        ensure!(found[0] == found[1] && found[0] > 0, "the queries found {found:?} tables");
    }
    Ok(seconds.map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        seconds[runs / 2]
    }))
}
