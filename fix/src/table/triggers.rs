//! A table's triggers, with all that it takes to create them again.

use anyhow::{Context, Result, ensure};
use rules::table_name::TableName;

use crate::lexer;
use crate::session::{Session, literal, quoted};

#[derive(Clone, PartialEq)]
pub struct Trigger {
    pub name: String,
    /// The clause, such as ``DEFINER=`root`@`%` ``.
    pub definer: String,
    /// Such as `BEFORE INSERT`.
    pub event: String,
    pub body: String,
    pub sql_mode: String,
    pub character_set: String,
    pub collation: String,
}

/// In the order in which they fire.
pub fn names(session: &mut Session, table: &TableName) -> Result<Vec<String>> {
    session.column(format!(
        "SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {} \
         AND EVENT_OBJECT_TABLE = {} ORDER BY ACTION_ORDER, TRIGGER_NAME",
        literal(&table.schema),
        literal(&table.table)
    ))
}

/// `rest` is what follows the word CREATE.
pub fn create(session: &mut Session, rest: &str) -> Result<()> {
    let verb = if session.server.is_cluster && session.server.is_mariadb {
        "CREATE OR REPLACE"
    } else {
        "CREATE"
    };
    change(session, &format!("{verb} {rest}"))
}

pub fn drop(session: &mut Session, name: &str) -> Result<()> {
    change(session, &format!("DROP TRIGGER IF EXISTS {}", quoted(name)))
}

/// In Galera, DDL aborts sessions that use the table. If one is just then parsing its triggers, the DDL fails
/// on that node alone, and nobody is told. They parse after other DDL, so we pause, and say it all twice.
fn change(session: &mut Session, sql: &str) -> Result<()> {
    if !session.server.is_cluster || !session.server.is_mariadb {
        return session.run(sql);
    }
    let mut run = || {
        std::thread::sleep(std::time::Duration::from_millis(40));
        session.run(sql)
    };
    let first = run();
    let second = run();
    if first.is_ok() && second.is_ok() { Ok(()) } else { run() }
}

impl Trigger {
    pub fn load_all(session: &mut Session, table: &TableName) -> Result<Vec<Self>> {
        names(session, table)?.iter().map(|name| Self::load(session, &table.schema, name)).collect()
    }

    /// information_schema has the body too, but drops its escapes.
    fn load(session: &mut Session, schema: &str, name: &str) -> Result<Self> {
        let [name, sql_mode, text, character_set, collation] =
            session.row(format!("SHOW CREATE TRIGGER {}", TableName::new(schema, name)))?;
        ensure!(
            !text.contains('\u{fffd}'),
            "the trigger {} has bytes that are no text",
            quoted(&name)
        );
        let [definer, event, body] =
            split(&text).with_context(|| format!("cannot read the trigger {}", quoted(&name)))?;
        Ok(Self { name, definer, event, body, sql_mode, character_set, collation })
    }

    /// `order` is empty, or such as `PRECEDES other`.
    pub fn create(&self, session: &mut Session, table: &str, order: &str) -> Result<()> {
        let Self { name, definer, event, body, .. } = self;
        let [name, table] = [name, table].map(quoted);
        let statement =
            format!("{definer} TRIGGER {name} {event} ON {table} FOR EACH ROW {order}{body}");
        // We send UTF-8. The collation of the connection still gives literals their old character set.
        let is_same = statement.is_ascii() || self.character_set.starts_with("utf8");
        session.run(format!(
            "SET character_set_client = {}, collation_connection = {}, sql_mode = {}",
            literal(if is_same { &self.character_set } else { "utf8mb4" }),
            literal(&self.collation),
            literal(&self.sql_mode)
        ))?;
        let outcome = create(session, &statement);
        outcome.and(session.restore_language())
    }
}

fn split(text: &str) -> Option<[String; 3]> {
    let tokens = lexer::tokens(text);
    let trigger = lexer::find(&tokens, &["TRIGGER"])?;
    let definer = lexer::find(&tokens[..trigger], &["DEFINER"]).unwrap_or(trigger);
    let is_time = |at: &usize| tokens[*at].is("BEFORE") || tokens[*at].is("AFTER");
    let time = (trigger + 2..tokens.len()).filter(|at| !tokens[at - 1].is(".")).find(is_time)?;
    let on = time + lexer::find(&tokens[time..], &["ON"])?;
    let row = on + lexer::find(&tokens[on..], &["FOR", "EACH", "ROW"])? + 2;
    let between =
        |from: usize, to: usize| text[tokens[from].span.start..tokens[to].span.start].trim();
    let body = text[tokens[row].span.end..].trim().trim_end_matches(';');
    Some([between(definer, trigger), between(time, on), body].map(String::from))
}
