//! Dumps, and files for LOAD DATA.

use testkit::dialect::{either, program};
use testkit::output_of;

use testkit::guard::*;

#[test]
fn a_dump_as_files_comes_back_with_its_keys_and_an_applications_file_loads_as_ever() {
    let server = server_in("GENERATE").binlog().option("--secure-file-priv=").start();
    let replica = stock().start();
    let mut link = replica.replicate_from(&server);
    let mut session = server.session();
    session.run("CREATE TABLE t (a INT); ALTER TABLE t ADD b INT; INSERT INTO t VALUES (200, 8), (NULL, NULL)");
    let before = contents(&mut session);
    let directory = server.directory().join("tmp");
    output_of(server.client(program("mariadb-dump")).arg("--tab").arg(&directory).arg("test"));
    let definition = std::fs::read_to_string(directory.join("t.sql")).unwrap();
    server.run_script(definition);
    let mut import = server.client(either("mariadb-import", "mysqlimport"));
    output_of(import.arg("test").arg(directory.join("t.txt")));
    assert_eq!(contents(&mut session), before);

    let file = directory.join("own.txt");
    let load = |how| format!("LOAD DATA INFILE '{}' {how} INTO TABLE t", file.display());
    std::fs::write(&file, "1\t2\n3\t4\t\n5\t6\n").unwrap();
    assert_eq!(session.run("SET binlog_format = STATEMENT").run(load("")).warnings(), []);
    std::fs::write(&file, "7\t8\t9\n7\t8\t9\n").unwrap();
    session.fails(load(""), 1262);
    let codes: Vec<_> = session.run(load("IGNORE")).warnings().iter().map(|it| it.code).collect();
    assert_eq!(codes, [1262, 1262]);
    assert_eq!(
        session.column("SELECT CONCAT(a, b) FROM t WHERE a < 9"),
        ["12", "34", "56", "78", "78"]
    );
    link.sync();
    assert_same_contents(&mut session, &mut replica.session());
}
