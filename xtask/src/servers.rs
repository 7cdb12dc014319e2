//! The servers that `--server` can name.

use clap::builder::PossibleValue;
use testkit::Install;

pub struct Server {
    pub name: &'static str,
    /// The directory under shim/ that is compiled for it.
    pub vendor: &'static str,
    /// The Debian release that ships it.
    pub suite: &'static str,
    pub source_package: &'static str,
    /// Binary packages built from `source_package`, all taken at one version. The first holds the server.
    pub packages: &'static [&'static str],
    /// Packages that are versioned on their own.
    pub companions: &'static [&'static str],
    /// What its programs need from a machine that runs `suite` itself.
    pub host_libraries: &'static [&'static str],
    /// Where the unpacked root has the headers that the server's build generated.
    pub generated_headers: &'static str,
    /// Where the unpacked root has mysql-test-run.
    pub test_suite: &'static str,
}

pub const MARIADB_10_11: Server = Server {
    name: "mariadb-10.11",
    vendor: "mariadb",
    suite: "bookworm",
    source_package: "mariadb",
    packages: &[
        "mariadb-server-core",
        "mariadb-server",
        "mariadb-client-core",
        "mariadb-client",
        "mariadb-backup",
        "mariadb-test",
        "mariadb-test-data",
        "libmariadb3",
        "libmariadb-dev",
        "libmariadbd-dev",
    ],
    companions: &["galera-4"],
    host_libraries: &[
        "libaio1",
        "libedit2",
        "libncurses6",
        "libnuma1",
        "libpcre2-posix3",
        "liburing2",
    ],
    generated_headers: "usr/include/mariadb/server",
    test_suite: "usr/share/mysql/mysql-test",
};

pub const MARIADB_11_8: Server = Server {
    name: "mariadb-11.8",
    suite: "trixie",
    host_libraries: &[
        "libaio1t64",
        "libedit2",
        "libncurses6",
        "libnuma1",
        "libpcre2-posix3",
        "liburing2",
    ],
    test_suite: "usr/share/mariadb/mariadb-test",
    ..MARIADB_10_11
};

pub const MYSQL_9_7: Server = Server {
    name: "mysql-9.7",
    vendor: "mysql",
    suite: "sid",
    source_package: "mysql-source",
    packages: &["mysql-server-core", "mysql-client-core", "mysql-source", "mysql-testsuite"],
    companions: &[],
    host_libraries: &[],
    generated_headers: "source/builddir/include",
    test_suite: "usr/lib/mysql-test",
};

pub const ALL: &[&Server] = &[&MARIADB_10_11, &MARIADB_11_8, &MYSQL_9_7];

impl Server {
    pub fn install(&self) -> Install {
        Install::named(self.name)
    }
}

impl clap::ValueEnum for &'static Server {
    fn value_variants<'a>() -> &'a [Self] {
        ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name))
    }
}

/// The `--server` flag, which every command shares.
#[derive(clap::Args)]
pub struct Choice {
    /// The server to unpack under target/servers and build for
    #[arg(long, value_enum, ignore_case = true, default_value = testkit::DEFAULT_SERVER)]
    pub server: &'static Server,
}
