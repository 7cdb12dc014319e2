//! The command on a server with the plugin, as root and as an account with few privileges.

use testkit::Server;
use testkit::dialect::either;

use crate::command::{self, DONE};
use crate::fleet::{DURING_COPY, assert_no_work};
use crate::relay::{self, Step};

#[test]
fn it_works_in_every_mode_and_past_the_brake() {
    let server = Server::portable().binlog().start();
    let mut root = server.session();
    root.run(format!(
        "SET pk_guard_bypass = ON; CREATE USER dba@localhost; SET GLOBAL log_bin_trust_function_creators = ON;
         GRANT SELECT, INSERT, DELETE, CREATE, DROP, ALTER, TRIGGER, LOCK TABLES{} ON test.* TO dba@localhost;
         SET GLOBAL pk_guard_writes = ENFORCE, GLOBAL pk_guard_write_limit = 1",
        either("", ", CREATE TEMPORARY TABLES")
    ));
    for mode in ["ENFORCE", "GENERATE", "WARN"] {
        root.run(format!("SET GLOBAL pk_guard_mode = {mode}"));
        for user in ["--user=root", "--user=dba"] {
            root.run("CREATE OR REPLACE TABLE t (a INT, b INT); INSERT t SELECT seq, 0 FROM seq_1_to_500");
            let complaints = |root: &mut testkit::Connection| {
                ["refused", "warned"].map(|it| root.status(&format!("pk_guard_{it}")))
            };
            let before = complaints(&mut root);
            let arguments = [user, "--execute", "test.t"];
            let change = || {
                root.run("UPDATE t SET b = 1 WHERE a <= 100");
                Step::GoOn
            };
            relay::run_with(&server.socket(), &arguments, DURING_COPY, change)
                .is(DONE)
                .says("1 done");
            assert_eq!(complaints(&mut root), before, "{mode} {user}");
            assert_eq!(root.rows("SELECT COUNT(my_row_id), SUM(b) FROM t"), [["500", "100"]]);
            command::run(&server, &arguments).is(DONE).says("No table needs anything");

            command::run(&server, &["--execute", "--remove", "test.t"]).is(DONE).says("1 done");
            root.fails("SELECT my_row_id FROM t", 1054);
            command::run(&server, &[user, "--execute", "--add=index", "test.t"])
                .is(DONE)
                .says("add the index");
            assert_no_work(&server);
        }
    }
}
