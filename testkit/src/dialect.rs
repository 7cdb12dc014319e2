//! How the vendors differ in their words.
//!
//! Tests are written in MariaDB's dialect. A server from [`Server::portable`] has its options and SQL
//! rewritten where MySQL spells them differently, and [`supports`] tells what it lacks. A test that makes sense on one vendor
//! alone has `on_mariadb` or `on_mysql` in its name, and `cargo xtask test` selects by that.

use crate::catalogue::Entry;
use crate::{Builder, Connection, Feature, Install, Server};

/// MariaDB's words, and MySQL's for the same.
const WORDS: &[(&str, &str)] = &[
    (
        "UNINSTALL SONAME 'pk_guard'",
        "UNINSTALL PLUGIN PK_GUARD_BARRIERS; UNINSTALL PLUGIN PK_GUARD_VERDICTS; UNINSTALL PLUGIN PK_GUARD_INDEXES; \
         UNINSTALL PLUGIN PK_GUARD_TABLES; UNINSTALL PLUGIN pk_guard",
    ),
    (
        "INSTALL SONAME 'pk_guard'",
        "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'; \
         INSTALL PLUGIN PK_GUARD_TABLES SONAME 'pk_guard.so'; \
         INSTALL PLUGIN PK_GUARD_INDEXES SONAME 'pk_guard.so'; \
         INSTALL PLUGIN PK_GUARD_VERDICTS SONAME 'pk_guard.so'; \
         INSTALL PLUGIN PK_GUARD_BARRIERS SONAME 'pk_guard.so'",
    ),
    ("information_schema.GLOBAL_STATUS", "performance_schema.global_status"),
    ("information_schema.GLOBAL_VARIABLES", "performance_schema.global_variables"),
    ("innodb_sys_tables", "innodb_tables"),
    ("GRANT SUPER", "GRANT SYSTEM_VARIABLES_ADMIN"),
    ("=Aria", "=MyISAM"),
    ("ROW_FORMAT=PAGE", "ROW_FORMAT=DYNAMIC"),
    (" INET4", " VARCHAR(15)"),
    (" INET6", " VARCHAR(39)"),
    (" UUID ", " CHAR(36) "),
    (" COMPRESSED", ""),
    ("utf8mb4_nopad_bin", "utf8mb4_0900_bin"),
    ("DROP IF EXISTS", "DROP"),
    ("ADD IF NOT EXISTS", "ADD"),
    ("MASTER_", "SOURCE_"),
    ("GLOBAL log_bin_compress_min_len = 10", "@unused = 10"),
    ("GLOBAL log_bin_compress", "binlog_transaction_compression"),
    ("GLOBAL binlog_commit_wait_count", "GLOBAL binlog_group_commit_sync_no_delay_count"),
    ("GLOBAL binlog_commit_wait_usec", "GLOBAL binlog_group_commit_sync_delay"),
];

/// The same for settings, which are both variables and options.
const SETTINGS: &[(&str, &str)] = &[
    ("slave_parallel_threads", "replica_parallel_workers"),
    ("slave_exec_mode", "replica_exec_mode"),
    ("slave_skip_errors", "replica_skip_errors"),
    ("slave_transaction_retries", "replica_transaction_retries"),
    ("slave_type_conversions", "replica_type_conversions"),
    ("skip_slave_start", "skip_replica_start"),
];

/// MariaDB's programs, and MySQL's.
const PROGRAMS: &[(&str, &str)] = &[
    ("mariadbd", "mysqld"),
    ("mariadb", "mysql"),
    ("mariadb-dump", "mysqldump"),
    ("mariadb-binlog", "mysqlbinlog"),
];

/// MySQL has nothing that means the same as SQL with any of these.
const NOT_IN_MYSQL: &[&str] = &[
    " COMPRESSED",
    " WAIT ",
    "/*M!",
    "ALTER IGNORE",
    "ALTER TABLE IF EXISTS",
    "AS VALUES (",
    "Aria",
    "CHECK (a > id2)",
    "COLUMN IF ",
    "CONVERT PARTITION",
    "CONVERT TABLE",
    "DEFAULT ?",
    "EMPTY_STRING_IS_NULL",
    "EXECUTE IMMEDIATE",
    "INDEX IF ",
    "INET6",
    "INSTALL SONAME",
    "KEY IF ",
    "MYSQL323",
    "NOCOPY",
    "NOT ATOMIC",
    "OR REPLACE",
    "ORACLE",
    "PACKAGE",
    "PERIOD FOR",
    "RENAME TABLE IF EXISTS",
    "SEQUENCE",
    "SET STATEMENT",
    "TEXT NOT NULL UNIQUE",
    "TEXT NOT NULL, UNIQUE",
    "TINYBLOB NOT NULL UNIQUE",
    "USING HASH",
    "UUID",
    "VARBINARY(3073)",
    "VERSIONING",
    "binlog_alter_two_phase",
    "character_set_connection = utf16",
];

/// DDL spends most of its time syncing files, which matters only if the machine itself crashes.
const MARIADB_OPTIONS: &[&str] = &["--debug-no-sync", "--innodb-flush-method=nosync"];
const MYSQL_OPTIONS: &[&str] = &[
    "--innodb-flush-method=nosync",
    "--innodb-doublewrite=OFF",
    "--sync-binlog=0",
    "--performance-schema=OFF",
    // The position that a test waits for moves at the workers' checkpoints.
    "--replica-checkpoint-period=1",
    // With these, the server takes what MariaDB takes.
    "--gtid-mode=OFF",
    "--enforce-gtid-consistency=OFF",
    "--loose-restrict-fk-on-non-standard-key=OFF",
    "--log-bin-trust-function-creators",
    "--information-schema-stats-expiry=0",
    "--cte-max-recursion-depth=100000000",
    "--log-statements-unsafe-for-binlog=OFF",
];

pub fn is_mariadb() -> bool {
    Install::current().is_mariadb()
}

/// For an answer that differs by vendor.
pub fn either<T>(mariadb: T, mysql: T) -> T {
    if is_mariadb() { mariadb } else { mysql }
}

/// For an applier that is not parallel.
pub fn fewest_workers() -> u32 {
    u32::from(!is_mariadb() && !Feature::OldAppliers.is_present())
}

/// The statement that empties the binary log.
pub fn reset_binlog() -> &'static str {
    let is_old = is_mariadb() || Feature::OldWords.is_present();
    if is_old { "RESET MASTER" } else { "RESET BINARY LOGS AND GTIDS" }
}

/// Whether the server under test has all that this SQL uses.
pub fn supports(sql: &(impl AsRef<str> + ?Sized)) -> bool {
    let of_series = Entry::current().unknown_sql.iter().map(String::as_str);
    let of_vendor = either(&[][..], NOT_IN_MYSQL).iter().copied();
    !of_series.chain(of_vendor).any(|words| sql.as_ref().contains(words))
}

/// The name that the server under test gives to one of MariaDB's programs.
pub fn program(name: &str) -> &str {
    either(name, PROGRAMS.iter().find(|(theirs, _)| *theirs == name).map_or(name, |it| it.1))
}

pub(crate) fn option_for_mysql(option: &str) -> String {
    let dashed = |name: &str| name.replace('_', "-");
    SETTINGS.iter().fold(option.into(), |it, (from, to)| it.replace(&dashed(from), &dashed(to)))
}

/// One statement may become several. What has no counterpart stays as it is, and fails.
pub(crate) fn to_mysql(sql: &str) -> String {
    if let Some((settings, statement)) =
        sql.strip_prefix("SET STATEMENT ").and_then(|rest| rest.split_once(" FOR "))
    {
        let reset = |setting: &str| format!("{} = DEFAULT", setting.split(" =").next().unwrap());
        let resets: Vec<_> = settings.split(", ").map(reset).collect();
        return format!("SET {settings}; {}; SET {}", to_mysql(statement), resets.join(", "));
    }
    let words = WORDS.iter().chain(SETTINGS);
    let sql = words.fold(sql.to_owned(), |sql, (theirs, ours)| sql.replace(theirs, ours));
    let sql = sql.replace("SHOW MASTER STATUS", Install::current().show_binlog_position());
    let sql = rewrite(&sql, "CREATE OR REPLACE ", |rest| {
        let [kind, name] = [0, 1].map(|at| rest.split([' ', ';']).nth(at).unwrap_or(""));
        format!("DROP {kind} IF EXISTS {}; CREATE {rest}", name.trim_end_matches("()"))
    });
    rewrite(&sql, " seq_", |rest| {
        let Some((first, rest)) = rest.split_once("_to_") else { return format!(" seq_{rest}") };
        let (last, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        format!(
            " (WITH RECURSIVE r (n) AS (SELECT CAST({first} AS SIGNED) UNION ALL SELECT n + 1 FROM r \
             WHERE n < {last}) SELECT COALESCE(n, 0) AS seq FROM r WHERE n <= {last}) numbers{rest}"
        )
    })
}

/// Replaces each `marker`, and the text up to the next, by what `change` makes of that text.
fn rewrite(sql: &str, marker: &str, change: impl Fn(&str) -> String) -> String {
    let mut pieces = sql.split(marker);
    pieces.next().unwrap_or_default().to_owned() + &pieces.map(change).collect::<String>()
}

impl Server {
    /// Like [`Server::builder`], for a test in MariaDB's dialect. Its options make DDL quick and the
    /// vendors alike.
    pub fn portable() -> Builder {
        let builder = Builder { translates: !is_mariadb(), ..Self::builder() };
        builder.options(either(MARIADB_OPTIONS, MYSQL_OPTIONS).iter().copied())
    }

    /// Like [`Server::connect`], for SQL in MariaDB's dialect.
    #[track_caller]
    pub fn session(&self) -> Connection {
        self.session_as("root", Some("test"))
    }

    #[track_caller]
    pub fn session_as(&self, user: &str, schema: Option<&str>) -> Connection {
        let mut session = self.connect_as(user, schema);
        session.translates = !self.install().is_mariadb();
        session
    }
}
