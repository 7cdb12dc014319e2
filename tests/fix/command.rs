//! Running the command, always against a server of the test's own.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use testkit::Server;

pub const DONE: i32 = 0;
pub const FAILED: i32 = 1;
pub const DECLINED: i32 = 3;

/// With no server named yet.
pub fn bare() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pk-guard-fix"));
    command.env_clear().stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn at(socket: &Path, arguments: &[&str]) -> Command {
    let mut command = bare();
    command
        .args(["--no-defaults", "--user=root", "--max-wait=60", "--socket"])
        .arg(socket)
        .args(arguments);
    command
}

pub fn run(server: &Server, arguments: &[&str]) -> Outcome {
    Outcome::of(&mut at(&server.socket(), arguments))
}

pub struct Outcome {
    /// `None` if it was killed.
    pub status: Option<i32>,
    pub output: String,
    pub errors: String,
}

impl From<Output> for Outcome {
    fn from(it: Output) -> Self {
        let [output, errors] = [it.stdout, it.stderr].map(|it| String::from_utf8_lossy(&it).into());
        Self { status: it.status.code(), output, errors }
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().expect("run the command").into()
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.errors, self.output)
    }

    #[track_caller]
    pub fn is(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.text().contains(words), "no {words:?} in: {}", self.text());
        self
    }
}
