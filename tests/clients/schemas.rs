//! The schemas of real applications, as their installers load them, under every mode.

use std::fs::{self, File};
use std::process::Command;

use testkit::dialect::program;
use testkit::{Connection, Server, output_of};

use crate::assert_refused;
use testkit::guard::*;
use testkit::tools::installed;

struct Application {
    /// Under `usr/share`.
    schema: &'static str,
    /// Whether its schema has a keyless table.
    stops_under_enforce: bool,
}

/// The database's owner feeds a script to the client.
fn load(server: &Server, script: &[u8]) -> Command {
    let file = server.directory().join("script.sql");
    fs::write(&file, script).unwrap();
    let mut client = server.client(program("mariadb"));
    client
        .args(["--user=owner", "--skip-comments", "--default-character-set=utf8mb4", "test"])
        .stdin(File::open(file).unwrap());
    client
}

/// After a restore, MySQL names the character set of columns that had it from their table.
fn tables_and_rows(session: &mut Connection) -> Vec<String> {
    let tables = contents(session).into_values();
    tables.map(|lines| lines.join("\n").replace(" CHARACTER SET utf8mb4", "")).collect()
}

fn installs_dumps_and_restores(application: Application) {
    let path = installed("applications").join("usr/share").join(application.schema);
    let schema = output_of(Command::new("zcat").arg("--force").arg(path));
    let source = server().binlog().option("--log-bin-trust-function-creators").start();
    let replica = stock().start();
    let mut link = replica.replicate_from(&source);
    let mut root = source.session();
    root.run("CREATE USER owner@localhost; GRANT ALL ON test.* TO owner@localhost");
    let dump = || output_of(source.client(program("mariadb-dump")).arg("test"));

    for mode in ["OFF", "WARN", "ENFORCE", "GENERATE"] {
        println!("in {mode}");
        reset_schemas(&mut root);
        root.run(format!("SET GLOBAL pk_guard_mode = {mode}, GLOBAL pk_guard_reset_verdicts = ON"));
        if mode == "ENFORCE" && application.stops_under_enforce {
            assert_refused(&mut load(&source, &schema));
            // From here on it is an installation from before the guard.
            reset_schemas(root.run("SET GLOBAL pk_guard_warn = 'test.%'"));
        }
        output_of(&mut load(&source, &schema));
        root.run("SET GLOBAL pk_guard_warn = ''");
        let keyless = keyless_tables(&mut root);
        if mode == "GENERATE" {
            assert_eq!(tables_that_need_a_column(&mut root).first(), None);
        } else {
            assert_eq!(keyless.is_empty(), !application.stops_under_enforce);
        }
        if mode == "WARN" {
            let warned = root.number("SELECT COUNT(*) FROM information_schema.PK_GUARD_VERDICTS");
            assert_eq!(warned, keyless.len() as u64);
        }

        let installed = tables_and_rows(&mut root);
        assert!(installed.len() > 5, "{installed:?}");
        output_of(&mut load(&source, &dump()));
        assert_eq!(tables_and_rows(&mut root), installed);
        link.sync();
        assert_same_contents(&mut root, &mut replica.session());
    }
}

#[test]
fn mediawiki() {
    installs_dumps_and_restores(Application {
        schema: "mediawiki/maintenance/tables-generated.sql",
        stops_under_enforce: true,
    });
}

/// Its script sets an `sql_mode` that MySQL no longer has.
#[test]
fn cacti_on_mariadb() {
    installs_dumps_and_restores(Application {
        schema: "cacti/conf_templates/cacti.sql",
        stops_under_enforce: true,
    });
}

#[test]
fn bacula() {
    installs_dumps_and_restores(Application {
        schema: "dbconfig-common/data/bacula-director-mysql/install/mysql",
        stops_under_enforce: true,
    });
}

#[test]
fn zabbix() {
    installs_dumps_and_restores(Application {
        schema: "zabbix-server-mysql/schema.sql.gz",
        stops_under_enforce: false,
    });
}

#[test]
fn roundcube() {
    installs_dumps_and_restores(Application {
        schema: "roundcube/SQL/mysql.initial.sql",
        stops_under_enforce: false,
    });
}

#[test]
fn powerdns() {
    installs_dumps_and_restores(Application {
        schema: "pdns-backend-mysql/schema/schema.mysql.sql",
        stops_under_enforce: false,
    });
}

#[test]
fn icinga() {
    installs_dumps_and_restores(Application {
        schema: "icinga2-ido-mysql/schema/mysql.sql",
        stops_under_enforce: false,
    });
}
