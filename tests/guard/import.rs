//! IMPORT TABLE makes a table from MyISAM files.

use std::fs;

use testkit::guard::*;

const ALREADY_EXISTS: u16 = 3610;

#[test]
#[ignore = "for MySQL"]
fn an_imported_table_needs_a_key_like_any_other_on_mysql() {
    let mut server = server().option("--pk-guard-recreate-seconds=0").prepare();
    let (exported, schema) = (server.directory().join("exported"), server.datadir().join("test"));
    fs::create_dir(&exported).unwrap();
    server.reconfigure(|it| it.option(format!("--secure-file-priv={}", exported.display())));
    server.start();
    let mut root = server.session();
    root.run(
        "SET pk_guard_bypass = ON; CREATE TABLE keyed (a INT PRIMARY KEY) ENGINE=MyISAM SELECT 1 a;
         CREATE TABLE bare (a INT NOT NULL UNIQUE CHECK (a > 0), b INT AS (a + 1))
           ENGINE=MyISAM SELECT 2 a;
         SET pk_guard_bypass = OFF; FLUSH TABLES; CREATE USER app@localhost;
         GRANT SELECT ON test.* TO app@localhost",
    );
    let names: Vec<_> = fs::read_dir(&schema).unwrap().map(|it| it.unwrap().file_name()).collect();
    names.iter().for_each(|it| _ = fs::copy(schema.join(it), exported.join(it)).unwrap());
    let detach = || {
        server.session().run("DROP TABLE IF EXISTS keyed, bare");
        for name in names.iter().filter(|it| !it.to_string_lossy().ends_with(".sdi")) {
            fs::copy(exported.join(name), schema.join(name)).unwrap();
        }
    };
    let import = |table: &str| format!("IMPORT TABLE FROM '{}/{table}*.sdi'", exported.display());

    root.fails(import("bare"), ALREADY_EXISTS);
    detach();
    server.session_as("app", Some("test")).fails(import("bare"), 1045);
    root.run("GRANT FILE ON *.* TO app@localhost");
    server.session_as("app", Some("test")).fails(import("bare"), 1142);
    assert!(root.fails(import(""), REFUSED).contains("`test`.`bare`"));
    assert_eq!(root.column("SHOW TABLES"), [""; 0]);
    assert_eq!(root.run(import("keyed")).column("SELECT a FROM keyed"), ["1"]);

    for (setting, warnings) in [
        ("exempt = 'test.b%'", 0),
        ("accept_unique = ON", 0),
        ("mode = GENERATE", 0),
        ("mode = WARN", 1),
    ] {
        detach();
        root.run("SET GLOBAL pk_guard_exempt = '', GLOBAL pk_guard_accept_unique = OFF");
        root.run(format!("SET GLOBAL pk_guard_{setting}"));
        assert_eq!(root.run(import("")).warnings().len(), warnings, "{setting}");
        assert_eq!(root.column("SELECT b FROM bare"), ["3"]);
    }
}
