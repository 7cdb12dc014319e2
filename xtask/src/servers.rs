//! The servers that `--server` can name. `servers.toml` describes them.

use builder::vendor::Vendor;
use clap::builder::{PossibleValuesParser, TypedValueParser};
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

/// The `--server` flag, which every command shares.
#[derive(clap::Args)]
pub struct Choice {
    /// The server to unpack under target/servers and build for
    #[arg(long, value_parser = parser(), ignore_case = true, default_value = testkit::DEFAULT_SERVER)]
    pub server: &'static Server,
}

fn parser() -> impl TypedValueParser<Value = &'static Server> {
    PossibleValuesParser::new(ALL.iter().map(|server| server.name))
        .map(|name| Server::named(&name.to_lowercase()))
}
