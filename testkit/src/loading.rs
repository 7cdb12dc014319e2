//! What a server does with the plugin, and without it.

use crate::Server;
use std::fs;
use std::path::{Path, PathBuf};

const STATUS: &str =
    "SELECT plugin_status FROM information_schema.plugins WHERE plugin_name = 'pk_guard'";
const KEYLESS: &str = "CREATE TABLE keyless (a INT)";

#[track_caller]
pub fn assert_guarded(server: &Server) {
    let mut root = server.session();
    assert_eq!(root.column(STATUS), ["ACTIVE"]);
    root.run("SET GLOBAL pk_guard_mode = ENFORCE").fails(KEYLESS, 1173);
}

#[track_caller]
pub fn assert_stock(server: &Server) {
    let mut root = server.session();
    assert_eq!(root.column(STATUS), [""; 0]);
    assert_eq!(root.column("SHOW GLOBAL VARIABLES LIKE 'pk_guard%'"), [""; 0]);
    assert_eq!(root.column("SHOW GLOBAL STATUS LIKE 'pk_guard%'"), [""; 0]);
    assert_eq!(root.run(KEYLESS).warnings(), []);
    root.run("DROP TABLE keyless");
}

pub fn logged_refusals(server: &Server) -> Vec<String> {
    let mut lines = server.log_lines_with("] pk_guard: not loaded");
    lines.retain(|line| line.contains("[ERROR]"));
    lines
}

/// Demands that the last refusal in the log names both versions and the remedy.
#[track_caller]
pub fn assert_refusal_logged(server: &Server, built_for: &str, running: &str) {
    let line = logged_refusals(server).pop().expect("a refusal in the log");
    assert!(
        line.contains(&format!("built for {built_for}, but this server is {running}.")),
        "{line}"
    );
    assert!(line.contains(&format!("pk_guard/{running}/pk_guard.so")), "{line}");
}

/// Installs `build` beside the server's pk_guard.so, as the build for `version`.
pub fn stage(server: &Server, version: &str, build: &Path) -> PathBuf {
    let directory = server.plugin_dir().join("pk_guard").join(version);
    fs::create_dir_all(&directory).unwrap();
    fs::copy(build, directory.join("pk_guard.so")).unwrap();
    directory.join("pk_guard.so")
}
