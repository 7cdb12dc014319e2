//! Frameworks and tools that change schemas.

use std::fs;
use std::process::Command;

use testkit::tools::{installed, online_schema_change};
use testkit::{Connection, Server, output_of};

use crate::{APP, Mode, ROOT, assert_refused, create_old_table, in_each_mode, in_generate};
use testkit::guard::*;

/// The frameworks run as an application's account, and in GENERATE as root too.
fn for_each_account(scenario: impl Fn(&Server, &mut Connection, Mode, &str)) {
    in_each_mode(|server, session, mode| scenario(server, session, mode, APP));
    in_generate(|server, session| scenario(server, session, Mode::Generate, ROOT));
}

/// On a server, as an account.
struct Django<'a>(&'a Server, &'a str);

impl Django<'_> {
    fn admin(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("python3");
        command.args(["-m", "django"]).args(arguments).arg("--no-input");
        command.current_dir(self.0.directory());
        command.env("PYTHONPATH", installed("python")).env("DJANGO_SETTINGS_MODULE", "settings");
        command.env("PYTHONDONTWRITEBYTECODE", "1");
        command
    }

    /// Writes the model, and returns the command that migrates to it.
    fn change_model(&self, fields: &str) -> Command {
        let project = self.0.directory();
        let settings = format!(
            "import pymysql; pymysql.version_info = (2, 2, 1); pymysql.install_as_MySQLdb()\n\
             DATABASES = dict(default=dict(ENGINE='django.db.backends.mysql', NAME='test', USER={:?}, HOST={:?}))\n\
             INSTALLED_APPS = ['shop', *('django.contrib.' + it for it in ['auth', 'contenttypes', 'sessions'])]",
            self.1,
            self.0.socket()
        );
        fs::write(project.join("settings.py"), settings).unwrap();
        fs::create_dir_all(project.join("shop")).unwrap();
        let model = format!("from django.db.models import *\nclass Item(Model): {fields}");
        fs::write(project.join("shop/models.py"), model).unwrap();
        output_of(&mut self.admin(&["makemigrations", "shop"]));
        self.admin(&["migrate"])
    }
}

#[test]
fn django_migrates_and_changes_a_primary_key() {
    for_each_account(|server, session, mode, account| {
        let django = Django(server, account);
        output_of(&mut django.change_model("code = IntegerField(); sku = IntegerField()"));
        session.run("INSERT INTO shop_item (code, sku) VALUES (7, 2), (5, 1)");

        // Django drops the old key, or its column, in one statement and adds the new one in the next.
        for (fields, key) in [
            ("code = IntegerField(primary_key=True); sku = IntegerField()", "`code`"),
            ("code = IntegerField(); sku = IntegerField(primary_key=True)", "`sku`"),
        ] {
            let mut migrate = django.change_model(fields);
            if mode == Mode::Enforce {
                assert_refused(&mut migrate);
                session.run("SET GLOBAL pk_guard_exempt = 'test.shop_item'");
            }
            output_of(&mut migrate);
            session.run("SET GLOBAL pk_guard_exempt = ''");
            let table = definition(session, "shop_item");
            assert!(
                table.contains(&format!("PRIMARY KEY ({key})")) && !table.contains("my_row_id")
            );
        }
        assert_eq!(session.rows("SELECT code, sku FROM shop_item"), [["5", "1"], ["7", "2"]]);
        assert_eq!(keyless_tables(session).first(), None);
    });
}

fn knex(server: &Server, account: &str, migration: &str) -> Command {
    let script = format!(
        "const connection = {{socketPath: {:?}, user: {account:?}, database: 'test'}};\
         const knex = require('knex')({{client: 'mysql2', connection}});\
         const migrationSource = {{\
           getMigrations: async () => [{migration:?}], getMigrationName: name => name,\
           getMigration: async () => ({{up: knex => knex.schema.{migration}, down: async () => {{}}}})}};\
         knex.migrate.latest({{migrationSource, disableMigrationsListValidation: true}})\
           .finally(() => knex.destroy())",
        server.socket()
    );
    let mut command = Command::new("node");
    command.args(["--eval", &script]).current_dir(installed("node"));
    command
}

#[test]
fn knex_creates_a_string_key_and_a_join_table() {
    for_each_account(|server, session, mode, account| {
        let knex = |migration| knex(server, account, migration);
        for migration in [
            "createTable('users', t => t.increments())",
            "createTable('tags', t => t.string('name', 40).primary())",
            "createTable('pairs', t => { t.integer('a'); t.integer('b'); t.primary(['a', 'b']) })",
        ] {
            output_of(&mut knex(migration));
        }
        let mut join_table = knex(
            "createTable('user_tags', t => { t.integer('user').unsigned().references('users.id'); \
             t.string('tag', 40).references('tags.name') })",
        );
        if mode == Mode::Enforce {
            return assert_refused(&mut join_table);
        }
        output_of(&mut join_table);
        session.run("INSERT INTO users VALUES (1); INSERT INTO tags VALUES ('x'); INSERT INTO user_tags VALUES (1, 'x')");
        output_of(&mut knex("alterTable('user_tags', t => t.primary(['user', 'tag']))"));
        output_of(&mut knex("alterTable('pairs', t => t.dropPrimary())"));
        output_of(&mut knex("alterTable('pairs', t => t.primary(['b', 'a']))"));
        assert!(!definitions(session).concat().contains("my_row_id"));
        assert_eq!(keyless_tables(session).first(), None);
    });
}

#[test]
fn pt_online_schema_change_alters_a_keyed_table_and_gives_an_old_one_a_key() {
    in_each_mode(|server, session, mode| {
        session.run("CREATE TABLE keyed (PRIMARY KEY (seq)) SELECT seq FROM seq_1_to_50");
        output_of(&mut online_schema_change(server, "keyed", "ADD COLUMN a INT"));

        create_old_table(server, "old");
        let mut add_key = online_schema_change(server, "old", "ADD PRIMARY KEY (n)");
        if mode == Mode::Enforce {
            // Its new table starts as a copy of the keyless one.
            assert_refused(&mut add_key);
            session.run("SET GLOBAL pk_guard_exempt = '%._%_new'");
        }
        output_of(&mut add_key);
        assert!(definition(session, "old").contains("PRIMARY KEY (`n`)"));
        assert_eq!(session.number("SELECT COUNT(*) FROM old JOIN keyed ON seq = n"), 50);

        if mode == Mode::Generate {
            session.run(
                "CREATE TABLE t (a INT); INSERT INTO t VALUES (1), (1), (1); DELETE FROM t LIMIT 1",
            );
            let keys = session.column("SELECT my_row_id FROM t");
            output_of(&mut online_schema_change(server, "t", "ADD COLUMN b INT"));
            assert_eq!(session.column("SELECT my_row_id FROM t"), keys);
            session.run("UPDATE t SET a = 3 ORDER BY my_row_id DESC LIMIT 1");
            output_of(&mut online_schema_change(server, "t", "ADD PRIMARY KEY (a)"));
            assert_eq!(session.column("SHOW COLUMNS FROM t"), ["a", "b"]);
            assert_eq!(session.column("SELECT a FROM t"), ["1", "3"]);
        }
        assert_eq!(keyless_tables(session).first(), None);
    });
}

#[test]
fn a_log_table_rotates_by_like_and_rename() {
    in_each_mode(|server, session, mode| {
        create_old_table(server, "log");
        let rotate = |day| {
            format!("CREATE TABLE log_new LIKE log; RENAME TABLE log TO log_{day}, log_new TO log")
        };
        if mode == Mode::Enforce {
            session.fails(rotate(1), REFUSED);
            session.run("SET GLOBAL pk_guard_exempt = 'test.log%'");
        }
        for day in [1, 2] {
            session.run(rotate(day)).run("INSERT INTO log VALUES (1, 'x')");
        }
        assert_eq!(keyless_tables(session).len(), if mode == Mode::Enforce { 3 } else { 1 });
    });
}
