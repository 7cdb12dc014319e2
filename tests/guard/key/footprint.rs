//! A server without a generated key pays nothing for the feature.

use testkit::guard::*;

#[test]
fn a_write_runs_no_code_of_ours_until_a_table_has_our_key() {
    // The build for tests counts every call into it.
    let server =
        server_in("GENERATE").faults("none").binlog().option("--secure-file-priv=").start();
    let file = server.directory().join("tmp/rows");
    std::fs::write(&file, "\\N\t1\n").unwrap();
    let mut session = server.session();
    session.run(
        "CREATE TABLE keyed (id INT AUTO_INCREMENT PRIMARY KEY, a INT); \
         CREATE TABLE keyless (id INT AUTO_INCREMENT, a INT, KEY (id)); FLUSH TABLES",
    );
    let mut calls_for_writes = |setup: &str| {
        let before = session.run(setup).status("Pk_guard_test_calls");
        for table in ["keyed", "keyless"] {
            session.run(format!(
                "INSERT INTO {table} (a) VALUES (1); INSERT INTO {table} (a) SELECT a FROM {table}; \
                 LOAD DATA INFILE '{}' INTO TABLE {table}; UPDATE {table} SET a = 2; DELETE FROM {table}",
                file.display()
            ));
        }
        session.status("Pk_guard_test_calls") - before
    };
    assert_eq!(calls_for_writes("DO 0"), 0);
    // So the counter would have seen the hooks.
    assert_ne!(calls_for_writes("CREATE TABLE ours (a INT); SELECT * FROM ours"), 0);
}
