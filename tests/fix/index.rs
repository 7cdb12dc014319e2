//! `--add=index`

use testkit::Server;

use crate::command::{DECLINED, DONE};
use crate::fleet::{definition, fleet};

const ROWS: u64 = 3000;

/// MariaDB's applier and MySQL's both count the rows that they read from the engine.
fn reads(server: &Server) -> u64 {
    let counters = server.connect().rows("SHOW GLOBAL STATUS LIKE 'Handler_read%'");
    counters.iter().map(|it| it[1].parse::<u64>().unwrap()).sum()
}

#[test]
fn a_stock_replica_finds_each_row_in_a_few_reads() {
    let fleet = fleet();
    let url = "CONCAT('https://example.org/a/long/common/start/', seq)";
    for (columns, values, parts) in [
        ("n INT, id INT, b TEXT, KEY poor (n)", "seq % 2, seq, 'x'", "(`id`)"),
        ("n INT, x INT, y INT", "seq % 2, seq % 50, seq DIV 50", "(`y`,`x`)"),
        ("n INT, url VARCHAR(500) CHARSET utf8mb4", &format!("seq % 2, {url}"), "(`url`(190))"),
    ] {
        fleet.create(format!(
            "CREATE OR REPLACE TABLE t ({columns}); INSERT t SELECT {values} FROM seq_1_to_{ROWS} ORDER BY CRC32(seq); ANALYZE TABLE t"
        ));
        let in_order = || fleet.source.session().rows("SELECT * FROM t");
        let before = (definition(&fleet.source, "t"), in_order());
        fleet
            .run(&["--add=index", "test.t"])
            .is(DONE)
            .says("Writes go on")
            .says("is the right cure");
        fleet.fix(&["--add=index"]);
        let after = definition(&fleet.source, "t");
        assert!(after.contains(&format!("KEY `pk_guard_lookup` {parts}")), "{after}");
        assert_eq!(in_order(), before.1);

        let mut link = fleet.replica.link(&fleet.source, "");
        let start = reads(&fleet.replica);
        fleet.write("DELETE FROM t ORDER BY RAND(1) LIMIT 500");
        link.sync();
        let reads = reads(&fleet.replica) - start;
        assert!((500..5000).contains(&reads), "{reads} reads in {after}");

        fleet.fix(&["--add=index"]).says("none is needed");
        fleet.fix(&["--remove"]);
        assert_eq!(definition(&fleet.source, "t"), before.0);
    }
}

#[test]
fn an_index_comes_only_where_it_helps_and_goes_with_a_key() {
    let fleet = fleet();
    fleet
        .create("CREATE TABLE t (a INT, b INT, KEY (a)); INSERT t SELECT seq, 0 FROM seq_1_to_500");
    fleet.fix(&["--add=index"]).says("by the index `a`");
    fleet.create("DROP INDEX a ON t");
    fleet.fix(&["--add=index"]);
    fleet.fix(&[]);
    assert!(!definition(&fleet.source, "t").contains("pk_guard_lookup"));
    fleet.create("CREATE OR REPLACE TABLE t (a INT); INSERT t SELECT seq FROM seq_1_to_500");
    fleet.run(&["--add=index", "test.t"]).is(DECLINED).says("keeps their order");
}
