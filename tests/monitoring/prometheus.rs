//! The real mysqld_exporter and promtool.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use testkit::{Port, Server, project_dir, tools, wait_until};

/// The values of the metrics that have no labels.
pub type Scrape = BTreeMap<String, String>;

pub fn rules_file() -> PathBuf {
    project_dir().join("packaging/prometheus/pk_guard.rules.yml")
}

fn program(name: &str) -> Command {
    let file = tools::directory("prometheus").join("usr/bin").join(name);
    assert!(file.exists(), "run these tests with `cargo xtask test --only monitoring`");
    Command::new(file)
}

/// It must succeed.
#[track_caller]
pub fn promtool(arguments: &[&str], file: PathBuf) {
    let output = program("promtool").args(arguments).arg(file).output().unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&said));
}

/// Runs with its default collectors until it is dropped.
pub struct Exporter {
    process: Child,
    port: Port,
}

impl Exporter {
    /// It logs in through the socket, to a new account that has no privileges.
    pub fn start(server: &Server) -> Self {
        server.connect().run("CREATE USER exporter@localhost IDENTIFIED BY 'exporter'");
        let (login, socket) = (server.directory().join("exporter.cnf"), server.socket());
        let account = "[client]\nuser = exporter\npassword = exporter";
        fs::write(&login, format!("{account}\nsocket = {}\n", socket.display())).unwrap();
        let port = Port::reserve();
        let mut command = program("prometheus-mysqld-exporter");
        // DATA_SOURCE_NAME would send it to another server.
        command.env_clear().arg("--config.my-cnf").arg(login).stderr(Stdio::null());
        command.arg(format!("--web.listen-address={}", port.address()));
        let mut exporter = Self { process: command.spawn().unwrap(), port };
        wait_until("the exporter listens", || {
            assert_eq!(exporter.process.try_wait().unwrap(), None, "the exporter has ended");
            TcpStream::connect(exporter.port.address()).is_ok()
        });
        exporter
    }

    pub fn scrape(&self) -> Scrape {
        let mut stream = TcpStream::connect(self.port.address()).unwrap();
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.0 200"), "{answer}");
        let lines = answer.lines().filter(|it| it.starts_with("mysql_") && !it.contains('{'));
        lines.filter_map(|it| it.split_once(' ')).map(|(a, b)| (a.into(), b.into())).collect()
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
