//! The scripts in `tools/`. Each runs in the server's directory, and logs in as `$ACCOUNT`.

use std::process::Command;

use testkit::Server;
use testkit::dialect::{either, program};
use testkit::tools::installed;

/// A script, and what runs it.
#[derive(Clone, Copy)]
pub enum Tool {
    /// The Debian release that the interpreter and its libraries are from comes first.
    Unpacked(&'static str, &'static str, &'static str),
    Host(&'static str, &'static str),
}

impl Tool {
    pub fn command(self, server: &Server, account: &str, arguments: &[&str]) -> Command {
        let scripts = testkit::project_dir().join("tests/clients/tools");
        let (mut command, script) = match self {
            Self::Host(interpreter, script) => (Command::new(interpreter), script),
            Self::Unpacked(suite, interpreter, script) => (unpacked(suite, interpreter), script),
        };
        // Laravel runs the server's own clients.
        copy_environment(&server.install().program(program("mariadb")), &mut command);
        command.env("MARIADB_HOME", &scripts);
        command.arg(scripts.join(script)).args(arguments).current_dir(server.directory());
        command.env("PYTHONPATH", installed("python"));
        command.env("NODE_PATH", installed("node").join("node_modules"));
        command.env("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
        command.env("VENDOR", either("mariadb", "mysql")).env("PORT", server.port().to_string());
        command.env("ACCOUNT", account);
        command
    }

    #[track_caller]
    pub fn run(self, server: &Server, account: &str, arguments: &[&str]) -> Vec<String> {
        lines_of(&mut self.command(server, account, arguments))
    }
}

/// A program of the Debian release that is unpacked in `directory`.
pub fn unpacked(directory: &str, program: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.arg(testkit::project_dir().join("tests/clients/tools/unpacked.sh"));
    shell.arg(installed(directory)).arg(program);
    shell
}

pub fn copy_environment(from: &Command, to: &mut Command) {
    for (name, value) in from.get_envs() {
        match value {
            Some(value) => to.env(name, value),
            None => to.env_remove(name),
        };
    }
}

#[track_caller]
pub fn lines_of(command: &mut Command) -> Vec<String> {
    match attempt(command) {
        Ok(lines) => lines,
        Err(output) => panic!("{command:?} failed:\n{output}"),
    }
}

/// The lines that the program prints, or all its output if it fails.
pub fn attempt(command: &mut Command) -> Result<Vec<String>, String> {
    let output = command.output().expect("start the client");
    let [printed, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    if output.status.success() {
        print!("{errors}");
        Ok(printed.lines().map(str::to_owned).collect())
    } else {
        Err(format!("{printed}{errors}"))
    }
}
