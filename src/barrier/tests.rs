use std::sync::Arc;

use super::change::Position;
use super::channels::{self, Channel};
use super::meeting::{Answer, Arrival, Meeting, Step, Ticket};
use super::record::{self, Record};
use super::samples::statement;
use crate::table_name::TableName;

fn arrival(channel: &str) -> Arc<Arrival> {
    let statement = statement("ALTER TABLE t DROP c");
    let position = Position { id: format!("{channel}-1"), time: 5 };
    Arc::new(Arrival { channel: Channel::new(channel), statement, position, event: 1, since: 0 })
}

fn restarted(directory: &tempfile::TempDir) -> Meeting {
    let mut meeting = Meeting::default();
    meeting.install(directory.path(), ["a,b".into(), "w.t".into()], false);
    meeting
}

/// What the channel is to do, if the tables have this identity. `None` if it waits.
fn ticket(meeting: &mut Meeting, channel: &str, identity: u64) -> Option<Ticket> {
    let (arrival, mut answer) = (arrival(channel), None);
    loop {
        match meeting.step(&arrival, answer.take()) {
            Step::Look(question) => {
                answer = Some(Answer { question, identity: vec![identity], has_rows: false })
            }
            Step::WaitFor(_) => return None,
            _ => return meeting.take_ticket(&arrival.channel, 1).map(Result::unwrap),
        }
    }
}

#[test]
fn after_a_crash_the_tables_tell_whether_the_statement_has_run() {
    for has_run in [false, true] {
        let directory = tempfile::tempdir().unwrap();
        let mut meeting = restarted(&directory);
        assert_eq!(ticket(&mut meeting, "a", 1), None);
        assert_eq!(ticket(&mut meeting, "b", 1), Some(Ticket::Run(None)));

        let mut meeting = restarted(&directory);
        let tickets = ["b", "a"].map(|it| ticket(&mut meeting, it, 1 + u64::from(has_run)));
        let expected = if has_run {
            [Some(Ticket::Skip), Some(Ticket::Skip)]
        } else {
            [None, Some(Ticket::Run(None))]
        };
        assert_eq!(tickets, expected);
    }
}

#[test]
fn a_statement_that_failed_was_missed_by_nobody() {
    let directory = tempfile::tempdir().unwrap();
    let mut meeting = restarted(&directory);
    meeting.set_channels("a", channels::parse("a").unwrap()).unwrap();
    let may_write =
        |it: &Meeting| it.check_write(&Channel::new("b"), &TableName::new("w", "t")).is_ok();
    assert_eq!(ticket(&mut meeting, "a", 1), Some(Ticket::Run(None)));
    assert!(!may_write(&meeting));
    meeting.has_applied(&Channel::new("a"), false);
    meeting.set_channels("a,b", channels::parse("a,b").unwrap()).unwrap();
    assert_eq!(ticket(&mut meeting, "a", 1), None);
    assert!(may_write(&meeting));
}

#[test]
fn format_1_opens_and_is_what_is_written() {
    const FORMAT_1: &str = include_str!("record-1.json");
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(record::NAME);
    std::fs::write(&path, FORMAT_1).unwrap();
    let record = Record::read(&path).unwrap();
    assert!(record.has_passed(&Channel::new("a"), &Position { id: "1-1-7".into(), time: 5 }));
    record.write(&path).unwrap();
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    assert_eq!(json(&std::fs::read_to_string(path).unwrap()), json(FORMAT_1));
}
