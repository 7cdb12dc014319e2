//! ENFORCE lets a keyless table be put back, and nothing else get through that way.

use testkit::dialect::{either, is_mariadb, program, supports};
use testkit::{Connection, Server, output_of};

use testkit::guard::*;

const CREATE: &str = "CREATE TABLE test.t (a INT)";

/// Starts anew in ENFORCE, with what `setup` makes.
fn given(server: &Server, setup: &str) -> Connection {
    let mut session = server.session();
    reset_schemas(
        session.run("SET GLOBAL pk_guard_mode = OFF, GLOBAL pk_guard_exempt = 'other.x%'"),
    );
    session.run(setup).run("SET GLOBAL pk_guard_mode = ENFORCE");
    session
}

#[test]
fn a_rebuild_a_rotation_and_a_restore_end_as_on_a_stock_server() {
    let source = server().binlog().start();
    let replica = server().option("--pk-guard-replicated-ddl=OFF").start();
    let mut link = replica.replicate_from(&source);
    let mut admin = given(
        &source,
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (1), (1), (2); CREATE VIEW v AS SELECT a FROM t; \
         CREATE TABLE `é.-#` (a INT) ENGINE=MyISAM; CREATE TABLE parts (a INT) PARTITION BY HASH (a) PARTITIONS 2; \
         CREATE USER owner@localhost; GRANT ALL ON test.* TO owner@localhost",
    );
    link.sync();
    replica.session().run("SET GLOBAL pk_guard_replicated_ddl = ENFORCE");
    let owner = || source.session_as("owner", Some("test"));

    let rebuild = "CREATE TEMPORARY TABLE tmp SELECT DISTINCT * FROM t; DROP TABLE t; CREATE TABLE t SELECT * FROM tmp";
    let warnings = owner().run(rebuild).warnings();
    assert_eq!((warnings.len(), &*warnings[0].level, warnings[0].code), (1, "Warning", REFUSED));
    for _ in 0..2 {
        assert_eq!(admin.number("SELECT COUNT(*) FROM t"), 2);
        for step in
            ["DROP TABLE IF EXISTS t_old", "RENAME TABLE t TO t_old", "CREATE TABLE t LIKE t_old"]
        {
            owner().run(step);
        }
        admin.run("INSERT INTO t SELECT * FROM t_old");
    }

    let original = contents(&mut admin);
    for options in [&["test"][..], &["--add-drop-database", "--databases", "test"]] {
        source.run_script(output_of(source.client(program("mariadb-dump")).args(options)));
        assert_eq!(contents(admin.run("USE test")), original);
    }
    assert_eq!(admin.status("Pk_guard_refused"), 0);
    link.sync();
    assert_same_contents(&mut admin, &mut replica.session());
}

#[test]
fn a_name_is_remembered_however_a_keyless_table_leaves_it() {
    let server = server().start();
    let mut tables = vec![
        "ENGINE=InnoDB",
        "ENGINE=MyISAM",
        "ENGINE=MEMORY",
        "ENGINE=CSV",
        "ENGINE=ARCHIVE",
        "ENGINE=BLACKHOLE",
        "PARTITION BY HASH (a) PARTITIONS 2",
    ];
    if is_mariadb() {
        server.session().run("INSTALL SONAME 'ha_archive'; INSTALL SONAME 'ha_blackhole'");
        tables.extend(["ENGINE=Aria", "WITH SYSTEM VERSIONING"]);
    }
    let by_engine = tables.iter().flat_map(|table| {
        ["DROP TABLE t", "RENAME TABLE t TO u", "DROP DATABASE test; CREATE DATABASE test"]
            .map(|sql| (*table, sql))
    });
    let by_route = [
        "DROP TABLE IF EXISTS missing, keyed, t",
        "DROP TABLE t; DROP TABLE IF EXISTS t; DROP VIEW IF EXISTS t",
        "DROP TABLE t; CREATE TEMPORARY TABLE t (a INT PRIMARY KEY); DROP TABLE t",
        "LOCK TABLES t WRITE, keyed WRITE; DROP TABLE t; UNLOCK TABLES",
        "PREPARE s FROM 'DROP TABLE t'; EXECUTE s",
        "CREATE PROCEDURE p() DROP TABLE t; CALL p()",
        "CREATE OR REPLACE DATABASE test",
        "ALTER TABLE t RENAME u",
        "ALTER TABLE t ADD b INT, RENAME other.u, ALGORITHM=COPY",
        "RENAME TABLE t TO u, u TO other.x",
        "RENAME TABLE IF EXISTS missing TO t, t TO u",
        "SET pk_guard_bypass = ON; DROP TABLE t",
    ];
    for (table, sql) in by_engine.chain(by_route.into_iter().filter(supports).map(|sql| ("", sql)))
    {
        println!("{table}: {sql}");
        let setup = format!(
            "CREATE TABLE t (a INT NOT NULL) {table}; CREATE TABLE keyed (a INT PRIMARY KEY)"
        );
        given(&server, &setup).run(sql);
        let mut other = server.session();
        other.fails("CREATE TABLE test.T (a INT)", REFUSED);
        other.fails("CREATE TABLE other.t (a INT)", REFUSED);
        assert_eq!(other.run(CREATE).warnings().len(), 1);
    }
}

#[test]
fn nothing_else_gets_through() {
    let server = server().start();
    let setup = "CREATE TABLE t (a INT NOT NULL); CREATE TABLE keyed (a INT PRIMARY KEY); CREATE VIEW v AS SELECT 1; \
                 CREATE TABLE other.x (a INT)";
    for sql in [
        "ALTER TABLE t ADD PRIMARY KEY (a); DROP TABLE t",
        "DROP TABLE t; CREATE TABLE t (a INT PRIMARY KEY); DROP TABLE t",
        "DROP TABLE t; CREATE TABLE t (a INT PRIMARY KEY); DROP DATABASE test; CREATE DATABASE test",
        "DROP TABLE t; CREATE TABLE t (a INT); ALTER TABLE t ADD PRIMARY KEY (a); ALTER TABLE t RENAME u",
        "DROP TABLE t; RENAME TABLE keyed TO t; RENAME TABLE t TO u",
        "DROP TABLE t; RENAME TABLE keyed TO t, t TO u",
        "DROP TABLE t; CREATE VIEW t AS SELECT 1; DROP VIEW t",
        "DROP TABLE t; RENAME TABLE v TO t; DROP VIEW t",
        "RENAME TABLE t TO u, v TO t; DROP VIEW t",
        "DROP TABLE t; CREATE SEQUENCE t; DROP SEQUENCE t",
        "DROP TABLE t; CREATE TABLE t LIKE keyed; CREATE TABLE p LIKE t; \
         ALTER TABLE p PARTITION BY LIST (a) (PARTITION a VALUES IN (1)); \
         ALTER TABLE p CONVERT TABLE t TO PARTITION b VALUES IN (2)",
        "DROP TABLE t; SET GLOBAL pk_guard_mode = ENFORCE",
        "SET GLOBAL pk_guard_mode = WARN; DROP TABLE t; SET GLOBAL pk_guard_mode = ENFORCE",
        "SET GLOBAL pk_guard_exempt = 'test.t'; DROP TABLE t; SET GLOBAL pk_guard_exempt = ''",
        "DROP TABLE t; SET GLOBAL pk_guard_recreate_seconds = 0; SET GLOBAL pk_guard_recreate_seconds = DEFAULT",
        "SET GLOBAL pk_guard_recreate_seconds = 0; DROP TABLE t; SET GLOBAL pk_guard_recreate_seconds = DEFAULT",
    ].into_iter().filter(supports) {
        println!("{sql}");
        given(&server, setup).run(sql).fails(CREATE, REFUSED);
    }

    let mut session = given(&server, setup);
    session.run("CREATE TEMPORARY TABLE u (a INT); DROP TABLE u; DROP VIEW v; DROP TABLE IF EXISTS w; RENAME TABLE t TO via, via TO last");
    for name in ["u", "v", "w", "via"] {
        session.fails(format!("CREATE TABLE {name} (a INT)"), REFUSED);
    }
    session.fails("ALTER TABLE keyed DROP PRIMARY KEY, RENAME t", REFUSED);
    session.fails("RENAME TABLE last TO away, other.x TO last", REFUSED);

    // A drop or a rename that fails gives nothing, and neither does one that has been made good.
    session.run(CREATE);
    for failing in
        ["RENAME TABLE t TO keyed", "ALTER TABLE t RENAME keyed", "RENAME TABLE t TO nowhere.t"]
    {
        session.try_run(failing).unwrap_err();
        for replacing in ["(b INT)", "LIKE last", "SELECT 1 b"].into_iter().filter(|_| is_mariadb())
        {
            session.fails(format!("CREATE OR REPLACE TABLE t {replacing}"), REFUSED);
        }
    }
    session
        .run("ALTER TABLE t ADD PRIMARY KEY (a)")
        .fails("ALTER TABLE t DROP PRIMARY KEY", REFUSED);
    session.run("DROP TABLE t").fails(CREATE, REFUSED);
}

#[test]
fn a_statement_that_fails_leaves_the_name_to_the_next() {
    let server = server().start();
    let mut session = given(
        &server,
        "CREATE TABLE t (a INT); CREATE TABLE keyed (a INT PRIMARY KEY); CREATE TABLE other.x (a INT)",
    );
    session.run("DROP TABLE t");
    for failing in [
        "CREATE TABLE t (a INT, a INT)",
        "CREATE TABLE t (a INT UNIQUE) SELECT 1 a UNION ALL SELECT 1",
        "CREATE TABLE t (a INT PRIMARY KEY) ENGINE=MyISAM SELECT 1 a UNION ALL SELECT 1",
        "CREATE VIEW t AS SELECT * FROM missing",
        "RENAME TABLE keyed TO t, missing TO u",
    ] {
        assert!(![0, REFUSED].contains(&outcome(&mut session, failing)), "{failing}");
    }
    for putting_back in [
        "CREATE TABLE IF NOT EXISTS t (a INT)",
        "RENAME TABLE other.x TO t",
        either("CREATE OR REPLACE TABLE t SELECT 1 a", "CREATE TABLE t SELECT 1 a"),
    ] {
        assert_eq!(session.run(putting_back).warnings().len(), 1, "{putting_back}");
        session.run("DROP TABLE t");
    }

    session.run("SET GLOBAL pk_guard_recreate_seconds = 1; DO SLEEP(1.1)");
    session.fails(CREATE, REFUSED);
}

#[test]
fn generate_puts_back_a_table_that_can_have_no_key() {
    let server = server().start();
    let parts = "CREATE TABLE parts (a INT) PARTITION BY HASH (a)";
    let mut session = given(&server, &format!("{CREATE}; {parts}"));
    session.run("SET GLOBAL pk_guard_mode = GENERATE; DROP TABLE t, parts").run(CREATE).run(parts);
    assert_eq!(Vec::from_iter(keyless_tables(&mut session)), ["`test`.`parts`"]);
}

#[test]
fn under_generate_any_name_that_was_just_dropped_can_be_created_again() {
    let server = server_in("GENERATE").start();
    let mut session = server.session();
    let columns: Vec<_> = (0..1017).map(|at| format!("c{at} TINYINT")).collect();
    for before in ["(a INT)", "(a INT PRIMARY KEY)"] {
        for again in [
            "(a INT) PARTITION BY HASH (a)",
            "(a VARBINARY(3070) NOT NULL) PARTITION BY KEY (a)",
            "(a INT NOT NULL) ENGINE=CSV",
            "(a VARBINARY(65532) NOT NULL) ENGINE=MyISAM",
            &format!("({})", columns.join(", ")),
        ] {
            session.run(format!("CREATE TABLE t {before}; DROP TABLE t"));
            let warnings = session.run(format!("CREATE TABLE t {again}")).warnings();
            assert!(warnings.iter().any(|it| it.message.contains("just dropped")), "{warnings:?}");
            session.run("DROP TABLE t").fails(format!("CREATE TABLE other {again}"), REFUSED);
        }
    }
}

#[test]
fn under_enforce_a_table_that_had_our_key_can_be_put_back_as_it_was_made() {
    let server = server_in("GENERATE").start();
    let mut session = server.session();
    session.run("CREATE TABLE nightly (a INT); CREATE TABLE keyed (a INT PRIMARY KEY); SET GLOBAL pk_guard_mode = ENFORCE");
    session.run("DROP TABLE nightly, keyed; CREATE TABLE nightly (a INT)");
    session.fails("CREATE TABLE keyed (a INT)", REFUSED);
}
