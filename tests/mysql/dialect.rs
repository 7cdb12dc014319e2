//! Turns the shared SQL into MySQL's. What has no counterpart stays as it is, and fails.

use testkit::Connection;

/// The table that stands in for MariaDB's sequence engine.
pub const NUMBERS: &str = "CREATE DATABASE numbers; CREATE TABLE numbers.n (seq BIGINT PRIMARY KEY);
    INSERT /*+ SET_VAR(cte_max_recursion_depth = 9000) */ INTO numbers.n
    WITH RECURSIVE r (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r WHERE i < 8000) SELECT i FROM r";

const WORDS: &[(&str, &str)] = &[
    ("=Aria", "=MyISAM"),
    ("ROW_FORMAT=PAGE", "ROW_FORMAT=DYNAMIC"),
    (" INET4", " VARCHAR(15)"),
    (" INET6", " VARCHAR(39)"),
    (" UUID", " CHAR(36)"),
    (" COMPRESSED", ""),
    ("utf8mb4_nopad_bin", "utf8mb4_0900_bin"),
    ("DROP IF EXISTS", "DROP"),
    ("ADD IF NOT EXISTS", "ADD"),
    ("GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10", COMPRESS),
    ("SET GLOBAL slave_run_triggers_for_rbr = YES", "DO 0"),
];

const COMPRESS: &str = "binlog_transaction_compression = ON";

/// One statement may become several.
pub fn translate(sql: &str) -> Vec<String> {
    if let Some((settings, statement)) =
        sql.strip_prefix("SET STATEMENT ").and_then(|rest| rest.split_once(" FOR "))
    {
        let reset = |setting: &str| format!("{} = DEFAULT", setting.split(" =").next().unwrap());
        let resets: Vec<_> = settings.split(", ").map(reset).collect();
        let around = [format!("SET {settings}"), format!("SET {}", resets.join(", "))];
        return [&around[..1], &translate(statement), &around[1..]].concat();
    }
    if let Some(rest) = sql.strip_prefix("CREATE OR REPLACE TABLE ") {
        let drop = format!("DROP TABLE IF EXISTS {}", rest.split(' ').next().unwrap());
        return [vec![drop], translate(&format!("CREATE TABLE {rest}"))].concat();
    }
    vec![WORDS.iter().fold(with_numbers(sql), |sql, (theirs, ours)| sql.replace(theirs, ours))]
}

/// Replaces each table such as `seq_1_to_9`.
pub fn with_numbers(sql: &str) -> String {
    let Some((before, rest)) = sql.split_once("seq_") else { return sql.into() };
    let (first, rest) = rest.split_once("_to_").expect("a sequence's name");
    let (last, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    let after = with_numbers(after);
    format!("{before}(SELECT seq FROM numbers.n WHERE seq BETWEEN {first} AND {last}) s{after}")
}

/// Views in the place of the sequences that the shared traffic selects from.
pub fn provide_sequences(session: &mut Connection) {
    session.run(NUMBERS);
    for name in (1..20).chain([600]).map(|last| format!("seq_1_to_{last}")) {
        session.run(format!("CREATE VIEW {name} AS SELECT seq FROM {}", with_numbers(&name)));
    }
}
