//! pk_guard_warn and pk_guard_generate let the mode differ by table.

use testkit::guard::*;

#[test]
fn the_mildest_list_that_covers_a_table_sets_its_mode() {
    let server = server()
        .options([
            "--pk-guard-exempt=test.e%",
            "--pk-guard-warn=test.e%, test.w%",
            "--pk-guard-generate=test.*",
        ])
        .start();
    let mut session = server.session();
    assert_eq!(server.log_lines_with("pk_guard_generate is ignored: entry 1").len(), 1);
    session.run("SET GLOBAL pk_guard_generate = ' test.e% , test.w%,test.g%'");
    for variable in ["pk_guard_warn", "pk_guard_generate"] {
        let message = session.fails(format!("SET GLOBAL {variable} = 'test'"), 1231);
        assert!(message.starts_with(&format!("{variable} is unchanged")), "{message}");
    }
    for (mode, expected) in [
        ("OFF", ["", "", "", ""]),
        ("WARN", ["", "Warning", "Note", "Warning"]),
        ("GENERATE", ["", "Warning", "Note", "Note"]),
        ("ENFORCE", ["", "Warning", "Note", "Error"]),
    ] {
        session.run(format!("SET GLOBAL pk_guard_mode = {mode}"));
        let levels = ["e", "w", "g", "t"].map(|table| {
            let _ = session.try_run(format!("CREATE TABLE {table}_{mode} (a INT)"));
            session.warnings().into_iter().map(|it| it.level).collect::<String>()
        });
        assert_eq!(levels, expected, "{mode}");
    }
    session.run("SELECT my_row_id FROM g_ENFORCE; RENAME TABLE w_WARN TO w2, t_OFF TO g2");
    session.fails("RENAME TABLE w2 TO t", REFUSED);
    session.fails("ALTER TABLE w2 RENAME g", REFUSED);
}
