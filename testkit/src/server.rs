//! One server process in a temporary directory, listening on loopback and on a socket.

use crate::janitor::Janitor;
use crate::{
    Builder, Connection, Install, Plugin, Port, Snapshot, SqlError, datadir, output_of, valgrind,
    wait_until,
};
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

/// Killed and removed on drop. If a test is failing, the end of its error log is printed first.
pub struct Server {
    settings: Builder,
    directory: PathBuf,
    id: u32,
    port: Port,
    pub(crate) cluster_ports: Vec<Port>,
    process: Option<Child>,
    janitor: Janitor,
}

impl Server {
    pub(crate) fn prepare(settings: Builder) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let directory = tempfile::Builder::new()
            .prefix("pk_guard-")
            .tempdir()
            .expect("create a directory")
            .keep();
        let server = Self {
            janitor: Janitor::for_directory(&directory),
            settings,
            directory,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            port: Port::reserve(),
            cluster_ports: Vec::new(),
            process: None,
        };
        let install = server.install();
        let data = server.settings.data.clone().unwrap_or_else(|| datadir::template(install));
        datadir::copy(&data, &server.datadir());
        fs::create_dir(server.directory.join("tmp")).expect("create the tmpdir");
        fs::create_dir(server.plugin_dir()).expect("create the plugin directory");
        for entry in
            fs::read_dir(install.stock_plugin_dir()).expect("list the stock plugins").flatten()
        {
            symlink(entry.path(), server.plugin_dir().join(entry.file_name()))
                .expect("link a stock plugin");
        }
        if server.settings.plugin != Plugin::Absent {
            install.assert_plugin_is_current();
            symlink(&install.plugin, server.plugin_dir().join("pk_guard.so"))
                .expect("link the plugin");
        }
        server
    }

    fn command(&self) -> Command {
        let path = |option: &str, path: PathBuf| format!("--{option}={}", path.display());
        let is_mariadb = self.install().is_mariadb();
        let mut command = self.install().program(if is_mariadb { "mariadbd" } else { "mysqld" });
        let wrapper = match self.settings.plugin {
            Plugin::Available | Plugin::Loaded if valgrind::is_on() => &valgrind::command(),
            _ => &self.settings.wrapper,
        };
        if let [wrapper, arguments @ ..] = &wrapper[..] {
            let server = std::mem::replace(&mut command, Command::new(wrapper));
            command.args(arguments).arg(server.get_program());
            command.envs(server.get_envs().filter_map(|(name, value)| Some((name, value?))));
        }
        command
            .arg(self.option_file().map_or("--no-defaults".into(), |it| path("defaults-file", it)))
            .arg(path("basedir", self.install().basedir()))
            .arg(path("datadir", self.datadir()))
            .arg(path("tmpdir", self.directory.join("tmp")))
            .arg(path("plugin-dir", self.plugin_dir()))
            .arg(path("socket", self.socket()))
            .arg(path("pid-file", self.directory.join("pid")))
            .arg(path("log-error", self.directory.join("error.log")))
            .args(["--bind-address=127.0.0.1", &format!("--port={}", self.port())])
            .arg(format!("--server-id={}", self.id))
            // The server refuses to run as root without this, and ignores it for anyone else.
            .arg("--user=root")
            .args([
                "--relay-log=relay",
                "--innodb-flush-log-at-trx-commit=0",
                "--innodb-use-native-aio=0",
            ])
            .args([
                "--innodb-buffer-pool-load-at-startup=0",
                "--innodb-buffer-pool-dump-at-shutdown=0",
            ])
            .args(datadir::small_files(self.install()))
            .args(if is_mariadb {
                // Since 11.4, TLS costs each start a second or so, to make up a key.
                &["--skip-ssl"][..]
            } else {
                &[
                    "--loose-mysqlx=OFF",
                    "--skip-log-bin",
                    "--secure-file-priv=NULL",
                    // Clearing the memory for these takes a third of each start.
                    "--performance-schema-digests-size=100",
                    "--performance-schema-error-size=0",
                    "--performance-schema-events-statements-history-long-size=10",
                    "--performance-schema-events-transactions-history-long-size=10",
                ]
            })
            .args(
                (self.settings.plugin == Plugin::Loaded).then_some("--plugin-load-add=pk_guard.so"),
            )
            .args(if valgrind::is_on() { valgrind::SERVER_OPTIONS } else { &[] })
            .args(&self.settings.options)
            .envs(self.settings.environment.iter().cloned());
        command
    }

    /// Starts a stopped server, and waits until it takes connections.
    #[track_caller]
    pub fn start(&mut self) {
        if let Err(log) = self.try_start() {
            panic!("the server did not start:\n{log}");
        }
    }

    /// The error is what the server logged before it gave up.
    pub fn try_start(&mut self) -> Result<(), String> {
        assert!(self.process.is_none(), "the server is running already");
        let logged_before = self.error_log().len();
        let log = File::options().create(true).append(true).open(self.directory.join("error.log"));
        let mut command = self.command();
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.expect("open the error log"));
        let process = command.spawn().expect("start the server");
        self.janitor.watch(Some(process.id()));
        self.process = Some(process);
        wait_until("the server starts", || {
            !self.is_running() || self.try_connect_as("root", None).is_ok()
        });
        if self.is_running() { Ok(()) } else { Err(self.error_log().split_off(logged_before)) }
    }

    pub fn is_running(&mut self) -> bool {
        if self
            .process
            .as_mut()
            .is_some_and(|process| process.try_wait().expect("poll the server").is_some())
        {
            self.kill();
        }
        self.process.is_some()
    }

    /// Shuts down cleanly, and panics if the server crashes on the way.
    #[track_caller]
    pub fn stop(&mut self) {
        self.connect().run("SHUTDOWN");
        let process = self.process.as_mut().expect("the server is running");
        wait_until("the server stops", || process.try_wait().expect("poll the server").is_some());
        let status = process.wait().expect("wait for the server");
        self.kill();
        assert!(status.success(), "the server ended with {status}");
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            self.janitor.watch(None);
            let _ = process.wait();
        }
    }

    #[track_caller]
    pub fn restart(&mut self) {
        self.stop();
        self.start();
    }

    /// Changes how the server starts next time: `server.reconfigure(|it| it.option("--read-only"))`.
    /// The plugin directory stays as it is.
    pub fn reconfigure(&mut self, change: impl FnOnce(Builder) -> Builder) {
        self.settings = change(self.settings.clone());
    }

    /// Copies the data directory of a stopped server.
    pub fn snapshot(&self) -> Snapshot {
        assert!(self.process.is_none(), "stop the server before a snapshot");
        Snapshot::of(&self.datadir())
    }

    /// Kills the server and starts it on a copy of `snapshot`.
    #[track_caller]
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.kill();
        fs::remove_dir_all(self.datadir()).expect("remove the data directory");
        datadir::copy(snapshot.path(), &self.datadir());
        self.start();
    }

    /// As root, in schema `test`, in utf8mb4.
    #[track_caller]
    pub fn connect(&self) -> Connection {
        self.connect_as("root", Some("test"))
    }

    /// As `user@localhost`, who has no password.
    #[track_caller]
    pub fn connect_as(&self, user: &str, schema: Option<&str>) -> Connection {
        self.try_connect_as(user, schema).expect("connect")
    }

    pub fn try_connect_as(&self, user: &str, schema: Option<&str>) -> Result<Connection, SqlError> {
        Connection::open(&self.socket(), user, schema, self.settings.translates)
    }

    /// A client program, such as `mariadb-dump`, set to log in here as root.
    pub fn client(&self, program: &str) -> Command {
        let mut command = self.install().program(program);
        command
            .args(["--no-defaults", "--user=root"])
            .args(self.install().is_mariadb().then_some("--skip-ssl"))
            .arg(format!("--socket={}", self.socket().display()));
        command
    }

    /// The command-line client, set to read a script.
    pub fn shell(&self) -> Command {
        let mut client = self.client(if self.install().is_mariadb() { "mariadb" } else { "mysql" });
        client.args(["--binary-mode", "--default-character-set=utf8mb4"]);
        // A stock MySQL 8.4.2 rejects the comments that mysqlbinlog puts within a CREATE … SELECT.
        client.args((!self.install().is_mariadb()).then_some("--skip-comments"));
        client
    }

    /// Feeds a script, such as a dump, to the command-line client. Returns what that printed.
    #[track_caller]
    pub fn run_script(&self, script: impl AsRef<[u8]>) -> String {
        let file = tempfile::NamedTempFile::new_in(&self.directory).expect("create a file");
        fs::write(&file, script).expect("write the script");
        let mut client = self.shell();
        client.arg("test");
        String::from_utf8_lossy(&output_of(client.stdin(file.reopen().expect("open the script"))))
            .into_owned()
    }

    /// MySQL 9.7 keeps the function MD5 in a component.
    pub fn provide_md5(&self) {
        if self.plugin_dir().join("component_classic_hashing.so").exists() {
            self.connect().run("INSTALL COMPONENT 'file://component_classic_hashing'");
        }
    }

    /// Everything logged so far, over all restarts.
    pub fn error_log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.directory.join("error.log")).unwrap_or_default())
            .into_owned()
    }

    pub fn log_lines_with(&self, text: &str) -> Vec<String> {
        self.error_log().lines().filter(|line| line.contains(text)).map(str::to_owned).collect()
    }

    pub fn install(&self) -> &Install {
        &self.settings.install
    }

    /// Holds all of the server's files, and is removed with it.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// A server reads no option file but `my.cnf` in its directory, if a test has put one there.
    fn option_file(&self) -> Option<PathBuf> {
        Some(self.directory.join("my.cnf")).filter(|file| file.exists())
    }

    pub fn datadir(&self) -> PathBuf {
        self.directory.join("data")
    }

    pub fn plugin_dir(&self) -> PathBuf {
        self.directory.join("plugin")
    }

    pub fn socket(&self) -> PathBuf {
        self.directory.join("socket")
    }

    pub fn port(&self) -> u16 {
        self.port.address().port()
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("the server is running").id()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.error_log();
            let lines: Vec<_> = log.lines().collect();
            let crash = lines.iter().position(|line| line.contains("got signal"));
            let from = crash.map_or(lines.len().saturating_sub(20), |line| line.saturating_sub(10));
            eprintln!("--- error log of server {} ---", self.id);
            lines[from..].iter().take(70).for_each(|line| eprintln!("{line}"));
        }
        self.kill();
    }
}
