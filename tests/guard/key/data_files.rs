//! Dumps, and files for LOAD DATA.

use std::fs;

use testkit::dialect::{either, program};
use testkit::mysql::LocalInfileHandler;
use testkit::{Connection, output_of};

use testkit::guard::*;

#[test]
fn a_file_that_carries_the_key_fails_with_the_column_list_and_loads_with_it() {
    let server =
        server_in("GENERATE").binlog().options(["--secure-file-priv=", "--local-infile"]).start();
    let replica = stock().start();
    let mut link = replica.replicate_from(&server);
    let mut session = server.session();
    let directory = server.directory().join("tmp");
    let file = directory.join("t.txt");
    session.driver().set_local_infile_handler(Some(LocalInfileHandler::new(|name, out| {
        std::io::Write::write_all(out, &fs::read(str::from_utf8(name).unwrap())?)
    })));
    for (definition, rows) in [
        ("(a INT, b INT)", "(200, 8), (NULL, NULL)"),
        ("(a BIGINT, b CHAR(9)) ENGINE=MyISAM", "(1, ''), (2, '')"),
        ("(a VARCHAR(30), b TEXT) ENGINE=MyISAM", "('x', 'y')"),
        ("(a DATE NOT NULL, b TEXT) PARTITION BY HASH (YEAR(a))", "('2020-01-01', '')"),
    ] {
        session.run(format!("CREATE OR REPLACE TABLE t {definition}; INSERT INTO t VALUES {rows}"));
        let before = contents(&mut session);
        _ = fs::remove_file(&file);
        output_of(server.client(program("mariadb-dump")).arg("--tab").arg(&directory).arg("test"));
        server.run_script(fs::read_to_string(directory.join("t.sql")).unwrap());

        let mut list = String::new();
        for (place, duplicates) in [("", ""), ("LOCAL", ""), ("", "IGNORE"), ("", "REPLACE")] {
            let load =
                format!("LOAD DATA {place} INFILE '{}' {duplicates} INTO TABLE t", file.display());
            list = session.fails(&load, 1262).split_once("column list ").expect(&load).1.into();
            assert_eq!(session.number("SELECT COUNT(*) FROM t"), 0, "{definition}: {load}");
        }
        let columns = format!("--columns={}", list.trim_matches(['(', ')']));
        output_of(
            server
                .client(either("mariadb-import", "mysqlimport"))
                .args(["test", &columns])
                .arg(&file),
        );
        assert_eq!(contents(&mut session), before, "{definition}");
    }
    link.sync();
    assert_same_contents(&mut session, &mut replica.session());
}

#[test]
fn an_applications_file_loads_as_on_a_stock_server() {
    let servers = [stock(), server_in("GENERATE")]
        .map(|it| it.binlog().option("--secure-file-priv=").start());
    let replica = stock().start();
    let mut link = replica.replicate_from(&servers[1]);
    let file = servers[0].directory().join("tmp/own.txt");
    for (text, how) in [
        ("1\t2\n3\t4", ""),
        ("", ""),
        ("1\t2\t\n3\t4\t\n", ""),
        ("1\n3\t4\n", ""),
        ("1\t2\n3\t4\t5\n", ""),
        ("x\t2\t3\n", ""),
        (
            "a,b,c\r\n\"1\",2\r\n",
            "FIELDS TERMINATED BY ',' ENCLOSED BY '\"' LINES TERMINATED BY '\\r\\n' IGNORE 1 LINES",
        ),
        ("1\n2\n3\n4\n5\n6\n", "FIELDS TERMINATED BY '\\n'"),
        ("1\t2\n", "SET b = 7"),
    ] {
        fs::write(&file, text).unwrap();
        for (duplicates, format) in [("", "ROW"), ("IGNORE", "STATEMENT")] {
            let load =
                format!("LOAD DATA INFILE '{}' {duplicates} INTO TABLE t {how}", file.display());
            let answer = |mut session: Connection| {
                session.run(format!(
                    "SET binlog_format = {format}; CREATE OR REPLACE TABLE t (a CHAR(3), b INT)"
                ));
                let code = outcome(&mut session, &load);
                // MySQL calls any LOAD DATA unsafe for statements.
                let warnings: Vec<_> =
                    session.warnings().iter().map(|it| it.code).filter(|&it| it != 1592).collect();
                (code, warnings, session.rows("SELECT * FROM t"))
            };
            let [stock, ours] = servers.each_ref().map(|server| answer(server.session()));
            assert_eq!(ours, stock, "{text:?} with {load}");
            link.sync();
            assert_same_contents(&mut servers[1].session(), &mut replica.session());
        }
    }
}
