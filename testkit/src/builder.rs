//! Choosing how a server starts.

use crate::{Install, Server, Snapshot, datadir, dialect};
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plugin {
    /// A stock server: the library is not in its plugin directory.
    Absent,
    /// Ready for INSTALL PLUGIN.
    Available,
    /// Loaded at start-up, by `plugin-load-add`.
    Loaded,
}

#[derive(Clone)]
#[must_use]
pub struct Builder {
    pub(crate) install: Install,
    pub(crate) plugin: Plugin,
    pub(crate) options: Vec<String>,
    pub(crate) environment: Vec<(String, String)>,
    pub(crate) data: Option<PathBuf>,
    pub(crate) wrapper: Vec<String>,
    pub(crate) translates: bool,
}

impl Server {
    /// The server under test, with the plugin loaded and no binary log.
    pub fn builder() -> Builder {
        Builder {
            install: Install::current(),
            plugin: Plugin::Loaded,
            options: Vec::new(),
            environment: Vec::new(),
            data: None,
            wrapper: Vec::new(),
            translates: false,
        }
    }
}

impl Builder {
    /// Another server, or another build of the plugin.
    pub fn install(mut self, install: Install) -> Self {
        self.install = install;
        self
    }

    pub fn plugin(mut self, plugin: Plugin) -> Self {
        self.plugin = plugin;
        self
    }

    /// A server option such as `--read-only`. It overrides those given before.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        let option = option.into();
        self.options.push(if self.translates {
            dialect::option_for_mysql(&option)
        } else {
            option
        });
        self
    }

    pub fn options(self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        options.into_iter().fold(self, Self::option)
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Takes the library in which these faults strike, such as `find_row=20,allocation`. With none, it
    /// stays the library that ships.
    pub fn faults(mut self, faults: &str) -> Self {
        if faults.is_empty() {
            return self;
        }
        self.install.plugin = self.install.faulty_plugin();
        self.env("PK_GUARD_TEST_FAULTS", faults)
    }

    /// Runs the server under another program, such as `["valgrind", "--quiet"]`.
    pub fn wrapper(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.wrapper = words.into_iter().map(Into::into).collect();
        self
    }

    /// Writes a binary log in row format, replicated changes included.
    pub fn binlog(self) -> Self {
        self.options(["--log-bin=binlog", "--binlog-format=ROW", "--log-slave-updates"])
    }

    /// Sets `lower_case_table_names`, which MySQL takes only on data that was installed with it.
    pub fn ignoring_case(mut self) -> Self {
        const OPTION: &str = "--lower-case-table-names=1";
        if !self.install.is_mariadb() {
            self.data = Some(datadir::variant(&self.install, "lower-case-template", &[OPTION]));
        }
        self.option(OPTION)
    }

    /// For MariaDB: its binary and relay logs, with the key in `testkit/keys.txt`.
    pub fn encrypted_logs(self) -> Self {
        let keys = crate::project_dir().join("testkit/keys.txt");
        self.options(["--plugin-load-add=file_key_management", "--encrypt-binlog"])
            .option(format!("--file-key-management-filename={}", keys.display()))
    }

    /// Starts from a copy of `snapshot` rather than from a fresh installation.
    pub fn data_from(mut self, snapshot: &Snapshot) -> Self {
        self.data = Some(snapshot.path().to_owned());
        self
    }

    /// Lays out the server's directories, and leaves it stopped.
    pub fn prepare(self) -> Server {
        Server::prepare(self)
    }

    #[track_caller]
    pub fn start(self) -> Server {
        let mut server = self.prepare();
        server.start();
        server
    }
}
