//! Cleans up after a server even if `Drop` never runs: in a `static`, or after Ctrl-C.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// Its input ends when we do, however that happens.
const SCRIPT: &str = r#"while read -r line; do pid=$line; done
[ -z "$pid" ] || { kill -9 "$pid"; sleep 1; }
rm -rf "$1""#;

pub struct Janitor(Child);

impl Janitor {
    pub fn for_directory(directory: &Path) -> Self {
        let shell = Command::new("sh")
            .args(["-c", SCRIPT, "janitor"])
            .arg(directory)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        Self(shell.expect("start sh"))
    }

    /// Names the process to kill, or none.
    pub fn watch(&mut self, pid: Option<u32>) {
        let line = pid.map(|pid| pid.to_string()).unwrap_or_default();
        writeln!(self.0.stdin.as_mut().expect("piped"), "{line}").expect("write to the janitor");
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // `wait` closes the janitor's input first.
        let _ = self.0.wait();
    }
}
