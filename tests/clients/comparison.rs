//! One scenario on a stock server, with our key for each kind of account, and with MySQL's own key.
//!
//! A scenario reports a line for each of its steps, as `step: outcome`.

use testkit::Server;
use testkit::dialect::is_mariadb;
use testkit::guard::*;

use crate::{APP, ROOT, create_app, in_generate};

/// Leaves the empty schemas `test` and `copy`.
pub fn clear(server: &Server) {
    server.connect_as(ROOT, None).run(
        "DROP DATABASE test; CREATE DATABASE test; DROP DATABASE IF EXISTS copy; CREATE DATABASE copy",
    );
}

/// Runs `work` on a stock MySQL that adds keys of its own. MariaDB has no such thing.
pub fn with_mysqls_key<T>(stock: &Server, work: impl FnOnce() -> T) -> Option<T> {
    (!is_mariadb()).then(|| {
        clear(stock);
        stock.connect().run("SET GLOBAL sql_generate_invisible_primary_key = ON");
        work()
    })
}

/// An application's account must fare as `on_stock`. So must root, but for the lines of `as_root`,
/// each of which MySQL's own key must cause too, unless that step fails on a stock server.
pub fn compare(
    scenario: impl Fn(&Server, &str) -> Vec<String>,
    on_stock: &[&str],
    as_root: &[&str],
) {
    let report = |label: &str, server: &Server, account: &str| {
        clear(server);
        let lines = scenario(server, account);
        println!("{label}: {lines:#?}");
        lines
    };
    let (plain, with_own_key) = {
        let stock = stock().start();
        create_app(&stock);
        let plain = report("stock", &stock, APP);
        (plain, with_mysqls_key(&stock, || report("MySQL's key", &stock, ROOT)))
    };
    let [app, root] = in_generate(|server, session| {
        [APP, ROOT].map(|account| {
            let lines = report(account, server, account);
            assert!(definition(session, "log").contains("pk_guard:generated"));
            lines
        })
    });

    assert_eq!(plain, on_stock);
    assert_eq!(app, plain);
    assert_eq!(root.len(), plain.len());
    let differences: Vec<_> = root.into_iter().filter(|line| !plain.contains(line)).collect();
    assert_eq!(differences, as_root);
    if let Some(theirs) = with_own_key {
        let fails_on_stock = |line: &str| {
            line.split_once(": ").is_some_and(|(step, _)| plain.contains(&format!("{step}: fails")))
        };
        for line in differences.iter().filter(|line| !fails_on_stock(line)) {
            assert!(theirs.contains(line), "MySQL's own key does not cause {line:?}");
        }
    }
}

/// The columns `n` and `message` of all rows, on one line.
pub fn rows(server: &Server, table: &str) -> String {
    let rows = server.connect().rows(format!("SELECT n, message FROM {table} ORDER BY 1, 2"));
    rows.iter().map(|row| row.join("|")).collect::<Vec<_>>().join(" ")
}
