//! Objects elsewhere on the server that a change to a table could break.

use anyhow::Result;
use itertools::Itertools;
use rules::names::same_name;
use rules::table_name::TableName;

use super::definition::Definition;
use super::{Table, is_about};
use crate::lexer::{self, Token};
use crate::session::{Session, if_allowed, number};

/// A view, routine, event or trigger.
struct Program {
    kind: String,
    name: TableName,
    text: String,
}

/// They are read once for all tables, as far as the account may see them.
pub struct Dependents {
    programs: Vec<Program>,
    /// Each MERGE table, with its options.
    merges: Vec<(TableName, String)>,
}

impl Dependents {
    pub fn load(session: &mut Session) -> Result<Self> {
        let sources = [
            ("'view'", "TABLE", "VIEW_DEFINITION", "VIEWS"),
            ("LOWER(ROUTINE_TYPE)", "ROUTINE", "ROUTINE_DEFINITION", "ROUTINES"),
            ("'event'", "EVENT", "EVENT_DEFINITION", "EVENTS"),
            ("'trigger'", "TRIGGER", "ACTION_STATEMENT", "TRIGGERS"),
        ];
        let mut programs = Vec::new();
        for (kind, prefix, text, view) in sources {
            let rows = if_allowed(session.rows(format!(
                "SELECT {kind}, {prefix}_SCHEMA, {prefix}_NAME, {text} FROM information_schema.{view} \
                 WHERE {prefix}_SCHEMA NOT IN ('sys', 'mysql')"
            )))?;
            programs.extend(rows.into_iter().flatten().map(|[kind, schema, name, text]| Program {
                kind,
                name: TableName::new(schema, name),
                text,
            }));
        }
        programs.retain(|it| rules::work_names::parse(&it.name.table).is_none());
        if session.server.is_mariadb {
            // A parameter can be ROW TYPE OF a table too, and no view shows that.
            let query =
                "SELECT LOWER(type), db, name, param_list FROM mysql.proc WHERE db <> 'sys'";
            let rows = if_allowed(session.rows(query))?.into_iter().flatten();
            programs.extend(rows.map(|[kind, schema, name, text]| Program {
                kind,
                name: TableName::new(schema, name),
                text,
            }));
        }
        let mut merges = Vec::new();
        for [schema, name] in session.rows(
            "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE ENGINE = 'MRG_MyISAM'",
        )? {
            let name = TableName::new(schema, name);
            let definition = if_allowed(Definition::load(session, &name))?;
            merges.extend(definition.map(|it| (name, it.options)));
        }
        Ok(Self { programs, merges })
    }

    /// The first program that names the table, and whose tokens pass the test.
    fn find(&self, table: &TableName, test: impl Fn(&[Token], usize) -> bool) -> Option<String> {
        let program = self.programs.iter().find(|program| {
            let tokens = lexer::tokens(&program.text);
            mentions(&tokens, &program.name.schema, table).any(|at| test(&tokens, at))
        });
        program.map(|it| format!("the {} {}", it.kind, it.name))
    }

    pub fn hinting_at(&self, table: &TableName, index: &str) -> Option<String> {
        self.find(table, |tokens, _| {
            let starts = (1..tokens.len()).filter(|at| {
                ["USE", "FORCE", "IGNORE"].iter().any(|it| tokens[at - 1].is(it))
                    && (tokens[*at].is("INDEX") || tokens[*at].is("KEY"))
            });
            let mut hints =
                starts.flat_map(|at| tokens[at + 1..].iter().take_while(|it| !it.is(")")));
            hints.any(|it| it.names(index))
        })
    }

    pub fn using_column(&self, table: &TableName, column: &str) -> Option<String> {
        self.find(table, |tokens, _| tokens.iter().any(|it| it.names(column)))
    }

    /// On MariaDB such a variable has a field for an invisible column too, which `SELECT *` does not fill.
    pub fn with_row_type(&self, table: &TableName) -> Option<String> {
        self.find(table, |tokens, at| {
            let start = if at >= 2 && tokens[at - 1].is(".") { at - 2 } else { at };
            let before = &tokens[start.saturating_sub(3)..start];
            lexer::find(before, &["ROW", "TYPE", "OF"]).is_some()
                || lexer::find(&tokens[at + 1..], &["%", "ROWTYPE"]) == Some(0)
        })
    }

    /// One that counts on the number of visible columns.
    pub fn without_column_list(&self, table: &TableName) -> Option<String> {
        self.find(table, |tokens, at| {
            let statement = tokens[..at].rsplit(|it| it.is(";")).next().unwrap_or_default();
            let is_target =
                statement.iter().rev().take(3).any(|it| it.is("INTO") || it.is("INSERT"));
            let is_bare = |it: &Token| ["VALUES", "VALUE", "SELECT"].iter().any(|word| it.is(word));
            is_target && tokens.get(at + 1).is_some_and(is_bare)
                || [["SELECT", "*"], [".", "*"]]
                    .iter()
                    .any(|it| lexer::find(statement, it).is_some())
        })
    }

    pub fn merging(&self, table: &TableName) -> Option<String> {
        let merge = self.merges.iter().find(|(name, options)| {
            mentions(&lexer::tokens(options), &name.schema, table).next().is_some()
        });
        merge.map(|(name, _)| format!("the MERGE table {name}"))
    }
}

fn mentions<'a>(
    tokens: &'a [Token],
    home: &'a str,
    table: &'a TableName,
) -> impl Iterator<Item = usize> + 'a {
    tokens.iter().positions(|it| it.names(&table.table)).filter(move |&at| match at {
        2.. if tokens[at - 1].is(".") => tokens[at - 2].names(&table.schema),
        _ => same_name(home, &table.schema),
    })
}

/// An account that may use all of the table's columns, but only by a grant on each.
pub fn column_grantee(
    session: &mut Session,
    table: &Table,
    privileges: &str,
) -> Result<Option<String>> {
    let grants = session.rows(format!(
        "SELECT GRANTEE, COUNT(*) FROM information_schema.COLUMN_PRIVILEGES \
         WHERE {} AND PRIVILEGE_TYPE IN ({privileges}) GROUP BY GRANTEE, PRIVILEGE_TYPE",
        is_about(&table.name)
    ))?;
    let visible = table.columns.iter().filter(|it| !it.is_invisible).count() as u64;
    let whole = grants.into_iter().find(|[_, columns]| number(columns) >= visible);
    Ok(whole.map(|[grantee, _]| format!("the column grants of {grantee}")))
}
