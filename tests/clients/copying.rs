//! Other projects' tools that copy rows from one table to another.

use testkit::dialect::is_mariadb;
use testkit::guard::*;
use testkit::tools::{percona_address, percona_tool};
use testkit::{Server, output_of};

use crate::ROOT;
use crate::comparison::{compare, rows, with_mysqls_key};
use crate::tool::{Tool, attempt, unpacked};

/// It has twins, and gaps between its keys. Ours start as high as they can, where rounding would show.
fn create_log(server: &Server) {
    let mut session = server.session();
    session.run("CREATE TABLE log (n INT NOT NULL, message VARCHAR(20))");
    if definition(&mut session, "log").contains("pk_guard:") {
        session.run(format!("ALTER TABLE log AUTO_INCREMENT = {}", (1u64 << 52) - 1));
    }
    session.run("INSERT INTO log SELECT seq DIV 2, 'row' FROM seq_1_to_900");
    session.run("DELETE FROM log WHERE n % 7 = 0; ANALYZE TABLE log");
}

fn verdict(step: &str, is_same: bool) -> String {
    format!("{step}: {}", if is_same { "same" } else { "different" })
}

/// Compares `copy.log` with `log`, in the owner's columns and in all that the account is told of.
fn judge_copy(server: &Server, account: &str, step: &str) -> [String; 2] {
    let mut session = server.connect_as(account, Some("test"));
    let [original, copy] = ["log", "copy.log"].map(|it| table_contents(&mut session, it));
    [
        verdict(&format!("{step}, rows"), rows(server, "log") == rows(server, "copy.log")),
        verdict(&format!("{step}, listed columns"), original[1..] == copy[1..]),
    ]
}

/// This release reads with `SELECT *`, so the copy's rows get new keys.
#[test]
fn mydumper() {
    let scenario = |server: &Server, account: &str| {
        let run = |program: &str, options: &[&str]| {
            let mut command = unpacked("mydumper", program);
            command.args(["--defaults-file=/dev/null", "--host=localhost", "--user", account]);
            command.arg("--socket").arg(server.socket()).args(options);
            output_of(command.current_dir(server.directory()));
        };
        create_log(server);
        let ways =
            [("whole", "--no-locks"), ("chunks", "--rows=100"), ("named", "--complete-insert")];
        let reports = ways.map(|(way, option)| {
            let files = format!("{account}-{way}");
            run("mydumper", &["--database=test", "--no-locks", option, "--outputdir", &files]);
            let mut load = vec!["--database=copy", "--overwrite-tables", "--directory", &files];
            // Otherwise it turns the binary log off, which takes a privilege.
            load.push("--enable-binlog");
            run("myloader", &load);
            std::fs::remove_dir_all(server.directory().join(files)).unwrap();
            judge_copy(server, account, way)
        });
        reports.concat()
    };
    compare(
        scenario,
        &[
            "whole, rows: same",
            "whole, listed columns: same",
            "chunks, rows: same",
            "chunks, listed columns: same",
            "named, rows: same",
            "named, listed columns: same",
        ],
        &[
            "whole, listed columns: different",
            "chunks, listed columns: different",
            "named, listed columns: different",
        ],
    );
}

/// It names each column that it is told of, and has values only for those of `SELECT *`.
#[test]
fn npms_mysqldump() {
    let scenario = |server: &Server, account: &str| {
        create_log(server);
        let report = Tool::Host("node", "mysqldump.js").run(server, account, &[]);
        if report == ["restore: works"] {
            assert_eq!(rows(server, "copy.log"), rows(server, "log"));
        }
        report
    };
    compare(scenario, &["restore: works"], &["restore: fails"]);
}

/// Its status is 2 if it has found differences and had no error.
fn synchronize(options: &[&str], addresses: &[String]) {
    let mut command = percona_tool("pt-table-sync");
    let status = command.args(["--execute", "--chunk-size=100"]).args(options).args(addresses);
    let failure = attempt(status).expect_err("it finds differences");
    assert_eq!(failure, "");
}

fn damage(server: &Server, table: &str) {
    server.connect().run(format!(
        "DELETE FROM {table} WHERE n = 100; UPDATE {table} SET message = 'wrong' WHERE n = 200; \
         DELETE FROM {table} WHERE n = 300 LIMIT 1; INSERT INTO {table} VALUES (999, 'surplus')"
    ));
}

#[test]
fn pt_table_sync_mends_a_copy() {
    let scenario = |server: &Server, account: &str| {
        create_log(server);
        server
            .connect()
            .run("CREATE TABLE copy.log LIKE log; INSERT INTO copy.log SELECT * FROM log");
        damage(server, "copy.log");
        let before = rows(server, "log");
        let tables = ["test", "copy"].map(|it| percona_address(server, account, it, "log"));
        synchronize(&["--no-check-slave"], &tables);
        assert_eq!(rows(server, "log"), before);
        judge_copy(server, account, "sync").to_vec()
    };
    compare(scenario, &["sync, rows: same", "sync, listed columns: same"], &[]);
}

/// It takes an account that sees the binary log. On a stock server it refuses a keyless table.
#[test]
fn pt_table_sync_mends_a_replica() {
    let mends = |source: &Server| {
        let replica = stock().start();
        let mut link = replica.replicate_from(source);
        create_log(source);
        link.sync();
        damage(&replica, "log");
        let before = table_contents(&mut source.connect(), "log");
        let tables = [source, &replica].map(|it| percona_address(it, ROOT, "test", "log"));
        if is_mariadb() {
            synchronize(&["--sync-to-master"], &tables[1..]);
        } else {
            // This release cannot ask MySQL 9 for a replica's source, so it writes to the replica.
            synchronize(&["--no-check-slave"], &tables);
        }
        link.sync();
        for server in [source, &replica] {
            assert_eq!(table_contents(&mut server.connect(), "log"), before);
        }
    };
    mends(&server_in("GENERATE").binlog().start());
    let stock = stock().binlog().start();
    with_mysqls_key(&stock, || mends(&stock));
}
