//! Writes the steps of a fix as one text, which a client and a driver both take as it is.

use itertools::Itertools;

use crate::dialect::Dialect;
use crate::inventory::table::Table;
use crate::key::values::LEAST;
use crate::table_name::Identifier;

/// By this alias the plugin knows the fix's UPDATE. It has that skip locked rows and fire no trigger,
/// and has a scan go on where the session's last one stopped.
pub const FILL_ALIAS: &str = "pk_guard_fill";
const BATCH_ROWS: u64 = 2000;
/// Keeps MySQL's text, which has two statements for each, under 64 KiB.
const MOST_BATCHES: u64 = 1000;
const BY_SCAN: &str = "USE INDEX ()";
const PAUSE: &str = "@@GLOBAL.pk_guard_fix_pause_ms / 1000";

/// The mode takes what a table holds already, such as zero dates, but makes no key out of a NULL. A pending
/// ALTER holds up the table's queries, so it gives up after a second. A copy may reach a child row before its parent.
const SETTINGS: [(&str, &str); 4] = [
    ("sql_mode", "'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION'"),
    ("lock_wait_timeout", "1"),
    ("foreign_key_checks", "0"),
    ("sql_safe_updates", "0"),
];

pub enum Step {
    /// The clauses of one ALTER.
    Alter(String),
    Fill(Fill),
}

/// Gives a value to each row that has none.
pub struct Fill {
    pub column: String,
    pub index: String,
    /// A first pass goes through the table in the order in which it is stored. Through the index, each batch would
    /// first step over the entries that the earlier ones have deleted, until InnoDB purges them.
    pub scans: bool,
    pub locks_rows: bool,
    /// Those that would otherwise change by themselves.
    pub held_columns: Vec<String>,
}

/// Replication filters go by the default database, and so do rewrites of its name.
pub fn write(table: &Table, steps: &[Step]) -> String {
    let name = Identifier(&table.name.table).to_string();
    let statements = match table.dialect {
        Dialect::MariaDb => for_mariadb(&name, steps),
        Dialect::MySql => for_mysql(&name, steps, table.rows.unwrap_or(0)),
    };
    format!("/*!USE {}*/; {statements}", Identifier(&table.name.schema))
}

impl Fill {
    fn by_index(&self) -> String {
        format!("FORCE INDEX ({})", Identifier(&self.index))
    }

    /// `value` is below those of new rows, so that the old rows stay ahead of them.
    fn update(&self, table: &str, hint: &str, value: &str) -> String {
        let held =
            self.held_columns.iter().map(|it| format!(", {0} = {0}", Identifier(it))).join("");
        let column = Identifier(&self.column);
        format!(
            "UPDATE {table} AS {FILL_ALIAS} {hint} SET {column} = {value}{held} WHERE {column} IS NULL LIMIT {BATCH_ROWS}"
        )
    }

    fn is_due(&self, table: &str) -> String {
        format!(
            "EXISTS (SELECT 1 FROM {table} {} WHERE {} IS NULL)",
            self.by_index(),
            Identifier(&self.column)
        )
    }
}

/// One program, in a string so that a client does not split it. A step that meets a lock is tried again.
fn for_mariadb(table: &str, steps: &[Step]) -> String {
    const COMMIT: &str = "COMMIT AND NO CHAIN NO RELEASE";
    // READ COMMITTED locks no gap. InnoDB refuses it where the session logs statements.
    const ISOLATE: &str = "IF @@binlog_format = 'STATEMENT' THEN SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; \
         ELSE SET TRANSACTION ISOLATION LEVEL READ COMMITTED; END IF;";
    const VALUE: &str =
        "UUID_SHORT() * 1000000000000000.0 + CAST(RAND() * 9e14 + RAND() * 1e6 AS UNSIGNED)";
    // Before 10.6 a batch cannot pass a locked row by, and writers wait for its rows meanwhile.
    const WAIT_BRIEFLY: &str = "SET STATEMENT innodb_lock_wait_timeout = 1 FOR ";
    let cases = steps.iter().enumerate().map(|(number, step)| match step {
        Step::Alter(clauses) => format!("WHEN {number} THEN ALTER TABLE {table} {clauses};"),
        Step::Fill(fill) => {
            let batch = |hint: &str| format!(
                "{COMMIT}; {ISOLATE} START TRANSACTION; {}{}; SET pk_guard_rows = ROW_COUNT(); {COMMIT}; \
                 DO SLEEP({PAUSE} + IF(pk_guard_rows = 0, 0.1, 0));",
                if fill.locks_rows { WAIT_BRIEFLY } else { "" },
                fill.update(table, hint, VALUE)
            );
            let scan = fill.scans.then(|| format!("REPEAT {} UNTIL pk_guard_rows < {BATCH_ROWS} END REPEAT; ", batch(BY_SCAN)));
            format!(
                "WHEN {number} THEN {}WHILE {} DO {} END WHILE; {COMMIT};",
                scan.unwrap_or_default(),
                fill.is_due(table),
                batch(&fill.by_index())
            )
        }
    });
    let program = format!(
        "BEGIN NOT ATOMIC DECLARE pk_guard_step, pk_guard_rows INT DEFAULT 0; WHILE pk_guard_step < {} DO BEGIN \
         DECLARE EXIT HANDLER FOR 1205, 1213 BEGIN {COMMIT}; DO SLEEP(4); END; \
         CASE pk_guard_step {} END CASE; SET pk_guard_step = pk_guard_step + 1; END; END WHILE; END",
        steps.len(),
        cases.format(" ")
    );
    // A parallel replica can mix up two-phase ALTERs of one table that follow each other closely.
    // Servers before 10.8 have none, and pass over the comment.
    const ONE_PHASE: &str = "/*M!100800 , binlog_alter_two_phase=0 */";
    let own = [("check_constraint_checks", "0")];
    let settings = SETTINGS.iter().chain(&own);
    let settings = settings.map(|(name, value)| format!("{name}={value}")).join(", ");
    format!("SET STATEMENT {settings} {ONE_PHASE} FOR EXECUTE IMMEDIATE {};", literal(&program))
}

/// MySQL has no loop outside a routine. The text has enough batches for the estimated rows, and goes on
/// after them only if no row is left.
fn for_mysql(table: &str, steps: &[Step], rows: u64) -> String {
    let own = [("autocommit", "1"), ("transaction_isolation", "'READ-COMMITTED'")];
    let settings = || SETTINGS.iter().chain(&own);
    // After a run that was cut short, the variables still hold the session's own values.
    let save = settings().map(|(name, value)| {
        let kind = if value.starts_with('\'') { "CHAR" } else { "SIGNED" };
        format!("@pk_guard_{name}=CAST(IFNULL(@pk_guard_{name}, @@{name}) AS {kind}), SESSION {name}={value}")
    });
    let mut statements =
        vec!["COMMIT AND NO CHAIN NO RELEASE".into(), format!("SET {}", save.format(", "))];
    // A server's UUID_SHORT() rises, also over restarts, and its UUID sets it apart from others.
    // The variable keeps the UPDATE from running, and firing triggers, where the plugin is not loaded.
    let value = format!(
        "{LEAST} + (CAST(CONV(LEFT(SHA2(@@server_uuid, 256), 14), 16, 10) AS UNSIGNED) << 3) + (UUID_SHORT() & ~0 >> 8) + 0 * @@GLOBAL.pk_guard_fix_pause_ms"
    );
    let mut is_conditional = false;
    for step in steps {
        statements.push(match step {
            Step::Alter(clauses) if is_conditional => format!(
                "SET @pk_guard_step=IF(@pk_guard_due, 'DO 0', {}); PREPARE pk_guard_fill FROM @pk_guard_step; EXECUTE pk_guard_fill",
                literal(&format!("ALTER TABLE {table} {clauses}"))
            ),
            Step::Alter(clauses) => format!("ALTER TABLE {table} {clauses}"),
            Step::Fill(fill) => {
                is_conditional = true;
                let batches = (rows * 5 / 4 / BATCH_ROWS + 3).min(MOST_BATCHES) as usize;
                let pass = |hint: &str, batches| format!(
                    "SET @pk_guard_step={}; PREPARE pk_guard_fill FROM @pk_guard_step; {}",
                    literal(&fill.update(table, hint, &value)),
                    "EXECUTE pk_guard_fill; EXECUTE pk_guard_pause; ".repeat(batches)
                );
                let passes = match fill.scans {
                    true => pass(BY_SCAN, batches) + &pass(&fill.by_index(), 1),
                    false => pass(&fill.by_index(), batches),
                };
                format!(
                    "SET @pk_guard_due=1; PREPARE pk_guard_pause FROM 'DO SLEEP(IF(ROW_COUNT() > 0, {PAUSE}, 0))'; \
                     {passes}DEALLOCATE PREPARE pk_guard_pause; SET @pk_guard_due={}",
                    fill.is_due(table)
                )
            }
        });
    }
    if is_conditional {
        statements.push(
            "DEALLOCATE PREPARE pk_guard_fill; \
             SELECT IF(@pk_guard_due, 'Rows are left: ask for the fix again', 'Done') AS pk_guard LIMIT 1; \
             SET @pk_guard_due=NULL, @pk_guard_step=NULL"
                .into(),
        );
    }
    let restore = settings()
        .map(|(name, _)| format!("SESSION {name}=@pk_guard_{name}, @pk_guard_{name}=NULL"));
    statements.push(format!("SET {};", restore.format(", ")));
    statements.join("; ")
}

/// A backslash in quotes means different things in different modes.
fn literal(text: &str) -> String {
    match text.contains('\\') {
        true => format!(
            "_utf8mb4 x'{}'",
            text.bytes().format_with("", |byte, out| out(&format_args!("{byte:02x}")))
        ),
        false => format!("'{}'", text.replace('\'', "''")),
    }
}
