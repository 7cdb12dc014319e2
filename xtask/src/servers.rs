//! The servers that `--server` can name. `servers.toml` describes them.

use crate::build::source_tree;
use crate::own_server;
use anyhow::{Result, ensure};
use builder::compile::tree::Tree;
use builder::vendor::Vendor;
use once_cell::sync::Lazy;
use std::path::PathBuf;
pub use testkit::catalogue::{ALL, Entry as Server};

/// Those that the tests of installation name.
pub static MARIADB_10_11: Lazy<&Server> = Lazy::new(|| Server::named("mariadb-10.11"));
pub static MARIADB_11_8: Lazy<&Server> = Lazy::new(|| Server::named("mariadb-11.8"));
pub static MYSQL_9_7: Lazy<&Server> = Lazy::new(|| Server::named("mysql-9.7"));

/// The unpacked server's program, ready to start on this machine.
pub fn binary(server: &Server) -> PathBuf {
    let vendor = if server.vendor == "mysql" { Vendor::MySql } else { Vendor::MariaDb };
    server.install().basedir().join("sbin").join(vendor.daemon())
}

/// The flags that name a server, which every command shares.
#[derive(clap::Args)]
pub struct Choice {
    #[arg(long, value_parser = parse, default_value = testkit::DEFAULT_SERVER)]
    #[arg(help = format!("The server to unpack under target/servers and build for: {}", names()))]
    server: &'static Server,
    /// Use your own server, which is installed under DIR. Its programs are run, on new data
    #[arg(long, value_name = "DIR", requires = "source", conflicts_with = "server")]
    basedir: Option<PathBuf>,
    /// The source tree of your own server
    #[arg(long, value_name = "DIR", conflicts_with = "server")]
    source: Option<PathBuf>,
    /// The headers generated when that server was built: the directory that holds my_config.h
    #[arg(long, value_name = "DIR", requires = "source")]
    headers: Option<PathBuf>,
    /// An option that server was configured with, if the tree has yet to be configured
    #[arg(
        long,
        value_name = "OPTION",
        requires = "source",
        conflicts_with = "headers",
        allow_hyphen_values = true
    )]
    cmake_option: Vec<String>,
}

impl Choice {
    /// One that can be run.
    pub fn server(&self) -> Result<&'static Server> {
        ensure!(
            !self.is_source_alone(),
            "--source needs --basedir, where that server is installed"
        );
        match self.basedir.as_ref().zip(self.tree()?) {
            Some((basedir, tree)) => own_server::adopt(basedir, &tree),
            None => Ok(self.server),
        }
    }

    pub fn is_source_alone(&self) -> bool {
        self.source.is_some() && self.basedir.is_none()
    }

    pub fn tree(&self) -> Result<Option<Tree>> {
        let open = |source| source_tree::open(source, self.headers.as_deref(), &self.cmake_option);
        self.source.as_deref().map(open).transpose()
    }
}

/// With those that `--basedir` has been given before.
fn names() -> String {
    let known = ALL.iter().map(|server| server.name.to_owned());
    known.chain(own_server::adopted()).collect::<Vec<_>>().join(", ")
}

fn parse(name: &str) -> Result<&'static Server, String> {
    let server = Server::find(&name.to_lowercase());
    let server = server.filter(|it| !it.is_own() || it.install().root.exists());
    server.ok_or_else(|| format!("choose from {}, or use --basedir and --source", names()))
}
