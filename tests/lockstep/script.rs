//! The SQL in a file for mysqltest, the vendors' test driver.

use std::collections::HashMap;

use once_cell::sync::Lazy;
use regex::{Captures, Regex};

/// How the statements begin that an application could send.
const VERBS: &str = "ALTER ANALYZE BEGIN CALL CHECK CHECKSUM COMMIT CREATE DEALLOCATE DECLARE DELETE \
    DESC DESCRIBE DO DROP EXECUTE EXPLAIN HANDLER INSERT LOCK OPTIMIZE PREPARE RELEASE RENAME REPAIR \
    REPLACE ROLLBACK SAVEPOINT SELECT SET SHOW START TABLE TRUNCATE UNLOCK UPDATE VALUES WITH";

/// These count in strings too, which may be prepared.
static LEFT_OUT: Lazy<Regex> = Lazy::new(|| {
    let kinds = [
        // Files.
        r"outfile|dumpfile|infile|load_file|directory|datafile|tablespace|soname|\bimport\b",
        // Other machines.
        r"connection\s*=?\s*['\x22]|federated|spider|sphinx|engine\s*=?\s*(connect|s3)|\bserver\b",
        r"\b(master|slave|slaves|replica|source|group_replication)\b",
        // What outlasts the schema, or leaves it.
        r"password|\b(alter|drop|create)\s+(or\s+replace\s+)?(user|role|database|schema)\b|\bxa\s",
        // It counts the guard's warning, which is meant.
        r"@@(session\.)?warning_count",
        // MEMORY's B-trees order equal keys by address, so stock servers differ too, but too rarely for the replays.
        r"(?s:btree.*engine\s*=?\s*(heap|memory))",
        // Waiting.
        r"\b(sleep|benchmark)\s*\(|_wait\s*\(|wait_for_",
    ];
    Regex::new(&format!("(?i){}", kinds.join("|"))).unwrap()
});
/// These lists have the plugin's own tables and variables, which a count or a join would take in.
static CATALOGUE: Lazy<Regex> = Lazy::new(|| {
    let lists = r"tables|columns|\w*plugins|\w+_variables|variables_\w+|\w+_status";
    Regex::new(&format!(r"(?i)(information|performance)_schema`?\s*\.\s*`?({lists})\b")).unwrap()
});
static BY_NAME: Lazy<Regex> = Lazy::new(|| {
    let name = r"(table_schema|table_name|plugin_name|variable_name)`?\s*(=|like|in)";
    Regex::new(&format!(r"(?i){name}\s*(\(?\s*['\x22][^%i]|database|schema)")).unwrap()
});
static VARIABLE: Lazy<Regex> = Lazy::new(|| Regex::new(r"\$(\w+)").unwrap());

/// The first word, in capitals.
pub fn verb(sql: &str) -> String {
    let start = sql.trim_start_matches(|it: char| it == '(' || it.is_whitespace());
    start
        .chars()
        .take_while(|it| it.is_alphabetic() || *it == '_')
        .collect::<String>()
        .to_uppercase()
}

/// Each statement once, whatever loop, branch or connection it stands in.
pub fn statements(mut text: &str) -> Vec<String> {
    let (mut delimiter, mut variables, mut found) = (";", HashMap::new(), Vec::new());
    while let Some(command) = next_command(&mut text, delimiter) {
        let verb = verb(command);
        let argument = command.get(verb.len()..).unwrap_or_default().trim();
        let sql = match &*verb {
            "DELIMITER" if !argument.is_empty() => {
                delimiter = argument;
                continue;
            }
            "PERL" | "WRITE_FILE" | "APPEND_FILE" => {
                let end = argument.split_whitespace().nth((verb != "PERL").into()).unwrap_or("EOF");
                text = text.split_once(&format!("\n{end}")).map_or("", |(_, rest)| rest);
                continue;
            }
            "LET" => {
                if let Some((name, value)) = argument.split_once('=') {
                    let is_literal = !value.contains('`') && !value.contains("query_get_value");
                    let value = expand(value.trim(), &variables).filter(|_| is_literal);
                    variables.insert(name.trim().trim_start_matches('$'), value);
                }
                continue;
            }
            "EVAL" | "SEND_EVAL" => expand(argument, &variables),
            "SEND" | "QUERY" | "QUERY_VERTICAL" => Some(argument.into()),
            _ => Some(command.into()),
        };
        found.extend(sql.filter(|sql| is_wanted(sql)));
    }
    found
}

fn is_wanted(sql: &str) -> bool {
    let verb = verb(sql);
    // That schema has the plugin's own tables, whatever else the statement asks for by name.
    let names_others =
        BY_NAME.is_match(sql) && !sql.to_lowercase().contains("'information_schema'");
    VERBS.split(' ').any(|known| known == verb)
        && !LEFT_OUT.is_match(sql)
        && (!CATALOGUE.is_match(sql) || names_others)
}

/// Files that others include are mostly told which engine to use.
fn expand(text: &str, variables: &HashMap<&str, Option<String>>) -> Option<String> {
    let mut is_known = true;
    let expanded = VARIABLE.replace_all(text, |found: &Captures| {
        let engine = found[1].to_lowercase().contains("engine").then(|| "InnoDB".into());
        let value = variables.get(&found[1]).cloned().flatten().or(engine);
        is_known &= value.is_some();
        value.unwrap_or_default()
    });
    is_known.then(|| expanded.into())
}

fn next_command<'a>(text: &mut &'a str, delimiter: &str) -> Option<&'a str> {
    loop {
        *text = text.trim_start_matches(|it: char| it.is_whitespace() || "{}".contains(it));
        let (line, after) = text.split_once('\n').unwrap_or((text, ""));
        if text.is_empty() {
            return None;
        } else if let Some(command) = line.strip_prefix("--") {
            *text = after;
            return Some(command.trim());
        } else if line.starts_with('#') {
            *text = after;
        } else if matches!(&*verb(line), "IF" | "WHILE") {
            *text = text.split_once('{').map_or("", |(_, block)| block);
        } else {
            let (command, rest) = text.split_at(end_of_command(text, delimiter));
            *text = rest.get(delimiter.len()..).unwrap_or_default();
            return Some(command.trim());
        }
    }
}

fn end_of_command(text: &str, delimiter: &str) -> usize {
    let (bytes, mut at, mut quote) = (text.as_bytes(), 0, None);
    while let Some(&byte) = bytes.get(at) {
        match quote {
            None if bytes[at..].starts_with(delimiter.as_bytes()) => return at,
            None if b"'\"`".contains(&byte) => quote = Some(byte),
            None if byte == b'#' => at += text[at..].find('\n').unwrap_or(0),
            Some(_) if byte == b'\\' => at += 1,
            Some(open) if byte == open => quote = None,
            _ => {}
        }
        at += 1;
    }
    text.len()
}

#[test]
fn a_file_gives_its_sql_and_none_of_the_drivers_commands() {
    let file = "# It's a comment;\n--source include/x.inc\nlet $type = INT;\n\
        eval CREATE TABLE t (a $type) ENGINE=$engine;\neval DROP TABLE $unknown;\n\
        --error 1062\nINSERT INTO t VALUES ('a;\\'b');\nwhile ($n)\n{\n  dec $n;\n  DO 1;\n}\n\
        delimiter |;\nCREATE PROCEDURE p() BEGIN DO 1; END|\ndelimiter ;|\n\
        perl;\nselect STDOUT;\nEOF\nconnection other;\nsend (SELECT 2);";
    let expected = [
        "CREATE TABLE t (a INT) ENGINE=InnoDB",
        "INSERT INTO t VALUES ('a;\\'b')",
        "DO 1",
        "CREATE PROCEDURE p() BEGIN DO 1; END",
        "(SELECT 2)",
    ];
    assert_eq!(statements(file), expected);
}

#[test]
fn nothing_is_kept_that_connects_anywhere_or_touches_a_file() {
    let file = "SELECT 1 INTO OUTFILE 'f'; LOAD DATA LOCAL INFILE 'f' INTO TABLE t; START SLAVE;
        PREPARE s FROM 'select load_file(\"f\")'; CREATE TABLE t (a INT) DATA DIRECTORY = 'd';
        CREATE TABLE t (a INT) CONNECTION='mysql://host/t'; CHANGE MASTER TO MASTER_HOST = 'host';
        CREATE SERVER s FOREIGN DATA WRAPPER mysql OPTIONS (HOST 'host'); exec rm f;";
    assert_eq!(statements(file), [""; 0]);
}

#[test]
fn a_list_of_the_catalogue_is_kept_unless_it_may_have_the_plugins_tables() {
    let list = "SELECT * FROM information_schema.tables WHERE";
    assert!(is_wanted(&format!("{list} table_name = 't1'")));
    assert!(is_wanted(
        "SELECT * FROM information_schema.schemata WHERE schema_name = 'information_schema'"
    ));
    assert!(!is_wanted(&format!("{list} engine = 'MEMORY'")));
    assert!(!is_wanted(&format!(
        "{list} table_schema = 'INFORMATION_SCHEMA' AND table_name LIKE 'p%'"
    )));
}
