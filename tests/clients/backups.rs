//! Dumps, backups and upgrades.

use std::fs::{self, File};
use std::process::Command;

use testkit::{Connection, Server, output_of};

use crate::tool::copy_environment;
use crate::{Mode, assert_refused, create_old_table, in_each_mode};
use testkit::guard::*;

/// An old keyless table, and one whose generated key has a gap in its values.
fn populate(server: &Server, session: &mut Connection) {
    create_old_table(server, "old");
    let mode = session.scalar("SELECT @@pk_guard_mode");
    session.run(format!(
        "SET GLOBAL pk_guard_mode = GENERATE; CREATE TABLE t SELECT * FROM old; \
         SET GLOBAL pk_guard_mode = {mode}; DELETE FROM t WHERE n % 3 = 0"
    ));
}

#[test]
fn a_dump_keeps_generated_keys_and_old_tables_restore_under_the_bypass() {
    in_each_mode(|server, session, mode| {
        populate(server, session);
        let original = contents(session);
        let dump = server.directory().join("dump.sql");
        fs::write(&dump, output_of(server.client("mariadb-dump").arg("test"))).unwrap();
        let restore = |options: &[&str]| {
            let mut client = server.client("mariadb");
            client.args(options).arg("test").stdin(File::open(&dump).unwrap());
            client
        };

        if mode == Mode::Enforce {
            output_of(&mut restore(&[]));
            assert_eq!(contents(session), original);
            // As on a server that never had the table.
            session.run("DROP TABLE old; SET GLOBAL pk_guard_mode = ENFORCE");
            assert_refused(&mut restore(&[]));
        } else {
            output_of(&mut restore(&[]));
            assert_eq!(keyless_tables(session).first(), None);
            assert_eq!(session.number("SELECT COUNT(*) FROM old"), 50);
        }
        output_of(&mut restore(&["--init-command=SET pk_guard_bypass = ON"]));
        assert_eq!(contents(session), original);
        // The marker has come through.
        assert!(
            !definition(session.run("ALTER TABLE t ADD PRIMARY KEY (n)"), "t")
                .contains("my_row_id")
        );
    });
}

#[test]
fn a_dump_in_phpmyadmins_order_restores() {
    const DUMP: &str = "
        SET SQL_MODE = 'NO_AUTO_VALUE_ON_ZERO'; START TRANSACTION;
        CREATE TABLE `users` (`id` int(11) NOT NULL, `name` varchar(20)) ENGINE=InnoDB;
        INSERT INTO `users` (`id`, `name`) VALUES (4, 'a'), (9, 'b');
        CREATE TABLE `posts` (`id` int(11) NOT NULL, `user` int(11) NOT NULL) ENGINE=InnoDB;
        INSERT INTO `posts` (`id`, `user`) VALUES (1, 9);
        ALTER TABLE `users` ADD PRIMARY KEY (`id`), ADD UNIQUE KEY `name` (`name`);
        ALTER TABLE `posts` ADD PRIMARY KEY (`id`), ADD KEY `user` (`user`);
        ALTER TABLE `users` MODIFY `id` int(11) NOT NULL AUTO_INCREMENT, AUTO_INCREMENT=10;
        ALTER TABLE `posts` ADD CONSTRAINT `author` FOREIGN KEY (`user`) REFERENCES `users` (`id`);
        COMMIT;";
    let stock = stock().start();
    stock.run_script(DUMP);
    in_each_mode(|_, session, mode| {
        if mode == Mode::Enforce {
            session.fails(DUMP, REFUSED);
            session.run("SET pk_guard_bypass = ON");
        }
        assert_same_contents(session.run(DUMP), &mut stock.connect());
    });
}

/// mariadb-upgrade runs the clients beside its own path. Where those need the server's own loader,
/// it starts from a link that lies beside their launchers.
fn upgrade(server: &Server) -> Command {
    let (client, root) = (server.client("mariadb-upgrade"), &server.install().root);
    let libraries = ["usr/lib", "lib"]
        .map(|it| root.join(format!("{it}/{}-linux-gnu", std::env::consts::ARCH)));
    let mut files = libraries.iter().flat_map(fs::read_dir).flatten().flatten();
    let is_loader =
        |file: &fs::DirEntry| file.file_name().to_string_lossy().starts_with("ld-linux");
    let Some(loader) = files.find(is_loader) else { return client };

    for program in ["usr/bin/mariadb-upgrade", "launch/bin/mariadb", "launch/bin/mariadb-check"] {
        let program = root.join(program);
        let link = server.directory().join(program.file_name().unwrap());
        std::os::unix::fs::symlink(program, link).unwrap();
    }
    let mut command = Command::new(loader.path());
    command.arg("--library-path").arg(std::env::join_paths(libraries).unwrap());
    command.arg(server.directory().join("mariadb-upgrade")).args(client.get_args());
    copy_environment(&client, &mut command);
    command
}

#[test]
fn an_upgrade_and_a_full_restore_leave_the_servers_own_tables_alone() {
    in_each_mode(|server, session, _| {
        populate(server, session);
        let original = contents(session);
        output_of(upgrade(server).arg("--force"));
        output_of(server.client("mariadb-check").args(["--optimize", "--all-databases"]));
        let system = output_of(server.client("mariadb-dump").args(["--databases", "mysql"]));
        server.run_script([b"SET sql_log_bin = OFF;\n", &system[..]].concat());
        assert_eq!(contents(session), original);
        assert_eq!(["Pk_guard_refused", "Pk_guard_generated"].map(|it| session.status(it)), [0, 1]);
    });
}

#[test]
fn a_backup_taken_during_ddl_restores_on_a_server_without_the_plugin() {
    in_each_mode(|source, session, _| {
        populate(source, session);
        let mut restored = stock().prepare();
        fs::remove_dir_all(restored.datadir()).unwrap();
        let target = format!("--target-dir={}", restored.datadir().display());
        std::thread::scope(|scope| {
            let backup = scope.spawn(|| {
                let datadir = format!("--datadir={}", source.datadir().display());
                output_of(source.client("mariadb-backup").args(["--backup", &target, &datadir]))
            });
            while !backup.is_finished() {
                let result =
                    session.try_run("CREATE OR REPLACE TABLE busy (a INT); DO SLEEP(0.02)");
                assert!(result.err().is_none_or(|error| error.code == REFUSED));
            }
        });
        output_of(source.client("mariadb-backup").args(["--prepare", &target]));
        restored.start();
        assert_same_contents(session, &mut restored.connect());
    });
}
