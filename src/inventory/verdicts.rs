//! `information_schema.PK_GUARD_VERDICTS`

use std::iter::successors;

use super::view::Column;
use super::view::Value::{Number, OptionalText, OptionalWord, Time, Word};
use crate::table_name::TableName;
use crate::verdicts::record::{self, Outcome, Tally};

pub const COLUMNS: &[Column<Row>] = &[
    Column::new(c"TABLE_SCHEMA", OptionalWord(|row| Some(&row.table.as_ref()?.schema))),
    Column::new(c"TABLE_NAME", OptionalWord(|row| Some(&row.table.as_ref()?.table))),
    Column::new(c"ACCOUNT", OptionalText(|row| row.account.as_deref())),
    Column::new(c"VERDICT", Word(verdict)),
    Column::new(c"STATEMENTS", Number(|row| row.tally.count)),
    Column::new(c"FIRST_SEEN", Time(|row| row.tally.first)),
    Column::new(c"LAST_SEEN", Time(|row| row.tally.last)),
];

pub struct Row {
    /// None in the sum of dropped rows.
    pub table: Option<TableName>,
    account: Option<String>,
    outcome: Outcome,
    tally: Tally,
}

/// The rows for this viewer, who has yet to be checked for a privilege on each table.
pub fn rows(viewer: &str, sees_other_accounts: bool) -> impl Iterator<Item = Row> {
    let first = record::all().after(None);
    let kept = successors(first, |(previous, _)| record::all().after(Some(previous)));
    let kept = kept.map(move |(subject, tally)| Row {
        table: Some(subject.table.clone()),
        account: Some(subject.account.clone()).filter(|it| sees_other_accounts || it == viewer),
        outcome: subject.outcome,
        tally,
    });
    let dropped = record::all().dropped().into_iter().filter(move |_| sees_other_accounts);
    kept.chain(dropped.map(|(outcome, tally)| Row { table: None, account: None, outcome, tally }))
}

fn verdict(row: &Row) -> &str {
    match row.outcome {
        Outcome::Warned => "WARNED",
        Outcome::Refused => "REFUSED",
        Outcome::Generated => "GENERATED",
        Outcome::Recreated => "RECREATED",
        Outcome::Bypassed => "BYPASSED",
        Outcome::WriteWarned => "WRITE WARNED",
        Outcome::WriteRefused => "WRITE REFUSED",
    }
}
