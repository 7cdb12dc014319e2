//! A dump of the server under test, loaded into a server of the other vendor.

use testkit::dialect::{either, is_mariadb, program};
use testkit::guard::*;
use testkit::tools::other_vendor;
use testkit::{Install, Plugin, Server, output_of};

use crate::comparison::{clear, rows, with_mysqls_key};
use crate::{APP, ROOT, create_app};

const ROWS: &str = "1|a 1|a 3|c";
const KEYS: &str = "SELECT my_row_id FROM log ORDER BY 1";

fn fill(source: &Server) {
    // Each vendor's default collation is unknown to some servers of the other.
    source.connect().run(
        "CREATE TABLE log (n INT NOT NULL, message TEXT) COLLATE utf8mb4_bin; \
         INSERT INTO log VALUES (1, 'a'), (1, 'a'), (2, 'b'), (3, 'c'); DELETE FROM log WHERE n = 2",
    );
}

/// Returns the columns that `SELECT *` has there.
fn carry(source: &Server, account: &str, target: &Server) -> usize {
    let mut dump = source.client(program("mariadb-dump"));
    dump.args(["--user", account, "--no-tablespaces", "test"]);
    clear(target);
    target.run_script(output_of(&mut dump));
    assert_eq!(rows(target, "log"), ROWS);
    target.connect().rows("SELECT * FROM log")[0].len()
}

fn target(plugin: Plugin) -> Server {
    let install = Install::named(other_vendor(either("mariadb", "mysql")));
    Server::builder()
        .install(install)
        .plugin(plugin)
        .option("--loose-pk-guard-mode=GENERATE")
        .start()
}

#[test]
fn a_dump_loads_into_the_other_vendor_with_the_plugin() {
    let (source, target) = (server_in("GENERATE").start(), target(Plugin::Loaded));
    create_app(&source);
    fill(&source);
    for account in [APP, ROOT] {
        assert_eq!(carry(&source, account, &target), 2);
        let mut session = target.connect();
        assert!(definition(&mut session, "log").contains("pk_guard:generated"));
        if account == ROOT {
            assert_eq!(session.column(KEYS), source.connect().column(KEYS));
        }
        session.run("INSERT INTO log VALUES (4, 'd')");
        assert_eq!(session.number("SELECT LAST_INSERT_ID()"), 0);
        assert_eq!(session.column("SELECT n FROM log"), ["1", "1", "3", "4"]);
    }
}

#[test]
fn a_dump_loads_into_the_other_vendor_without_the_plugin() {
    let (source, target) = (server_in("GENERATE").start(), target(Plugin::Absent));
    create_app(&source);
    fill(&source);
    assert_eq!(carry(&source, APP, &target), 2);
    assert_eq!(keyless_tables(&mut target.connect()).len(), 1);

    // MySQL prints INVISIBLE in a comment that MariaDB skips.
    let columns = carry(&source, ROOT, &target);
    assert_eq!(columns, either(2, 3));
    assert_eq!(target.connect().column(KEYS), source.connect().column(KEYS));
    if !is_mariadb() {
        let stock = stock().start();
        let theirs = with_mysqls_key(&stock, || {
            fill(&stock);
            carry(&stock, ROOT, &target)
        });
        assert_eq!(theirs, Some(columns));
    }
}
