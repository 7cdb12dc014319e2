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
    ticket_for(meeting, &arrival(channel), &[identity])
}

fn ticket_for(meeting: &mut Meeting, arrival: &Arc<Arrival>, identity: &[u64]) -> Option<Ticket> {
    let mut answer = None;
    loop {
        match meeting.step(arrival, answer.take()) {
            Step::Look(question) => {
                answer = Some(Answer { question, identity: identity.into(), has_rows: false })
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

/// Commit e8432fb wrote this file on a server that was killed in a round, with a shard left behind.
#[test]
fn a_round_of_the_last_release_is_carried_on() {
    const ALTER: &str = "ALTER TABLE t ADD m INT FIRST , DROP z";
    const BEFORE: u64 = 3_975_570_560;
    let ticket = |meeting: &mut Meeting, channel, (id, time): (&str, u64), sql, identity| {
        let mut statement = statement(sql);
        statement.change.tables[0].schema = "test".into();
        let (channel, position) = (Channel::new(channel), Position { id: id.into(), time });
        let arrival = Arc::new(Arrival { channel, statement, position, event: 1, since: 0 });
        ticket_for(meeting, &arrival, &[identity, 0])
    };
    for has_run in [false, true] {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join(record::NAME);
        std::fs::write(path, include_str!("record-e8432fb.json")).unwrap();
        let (meeting, identity) = (&mut restarted(&directory), BEFORE + u64::from(has_run));
        let first = ticket(meeting, "s0", ("1-26-5", 1_798_788_221), ALTER, identity);
        let second = ticket(meeting, "s1", ("2-27-5", 1_798_788_222), ALTER, identity);
        if has_run {
            assert_eq!([first, second], [Some(Ticket::Skip), Some(Ticket::Skip)]);
        } else {
            assert_eq!([first, second], [None, Some(Ticket::Run(None))]);
            meeting.has_applied(&Channel::new("s1"), true);
        }

        let may_write = |it: &Meeting| {
            ["t", "t2"].map(|name| {
                it.check_write(&Channel::new("s2"), &TableName::new("test", name)).is_ok()
            })
        };
        assert_eq!(may_write(meeting), [false; 2]);
        meeting.set_channels("s0,s1,s2", channels::parse("s0,s1,s2").unwrap()).unwrap();
        let earlier = "ALTER TABLE t2 ADD COLUMN b INTEGER DEFAULT '7' , ADD INDEX i ( a )";
        for (id, sql) in [("3-28-4", earlier), ("3-28-5", ALTER)] {
            assert_eq!(ticket(meeting, "s2", (id, 1), sql, 0), Some(Ticket::Skip));
        }
        assert_eq!(may_write(meeting), [true; 2]);
    }
}
