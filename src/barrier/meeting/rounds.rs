//! A round: one channel runs a statement for all, and the record tells after a crash whether it has.

use super::{Answer, Arrival, Meeting, Question, Runner, Step, Ticket};
use crate::barrier::channels::{Channel, Channels};
use crate::barrier::halt::Halt;
use crate::barrier::jobs::Task;
use crate::barrier::record::Round;
use crate::status;

impl Meeting {
    /// `listed` are the channels that have met. Without them, it is a step on a work table.
    pub(super) fn begin_round(
        &mut self,
        arrival: &Arrival,
        task: Task,
        listed: Option<&Channels>,
        answer: Option<Answer>,
    ) -> Result<Step, Halt> {
        let Task { change, exchanges, counter, instead, deletes_rows, .. } = task;
        let absent = listed.map(|it| &self.record.members - it).unwrap_or_default();
        if deletes_rows && !absent.is_empty() {
            return Err(self.halt_all(Halt::WouldDelete(absent)));
        }
        let Some(answer) = answer else {
            let (id, asks_for_rows) = (arrival.position.id.clone(), counter.is_some());
            return Ok(Step::Look(Question {
                change,
                exchanges,
                asks_for_rows,
                id,
                epoch: self.epoch,
            }));
        };
        if let Some(column) = counter.filter(|_| answer.has_rows) {
            return Err(self.halt_all(Halt::NumbersRows(column)));
        }
        let present: Vec<&Arrival> = match listed {
            Some(_) => self.waiting.values().map(|it| &*it.0).collect(),
            None => vec![arrival],
        };
        let mut record = self.record.clone();
        let follow = |jobs, it: &&Arrival| self.plan(&jobs, it).map(|plan| plan.1);
        let jobs = present.iter().try_fold(record.jobs.clone(), follow)?;
        record.begin(Round {
            change,
            exchanges,
            runner: arrival.channel.clone(),
            positions: present.iter().map(|it| (it.channel.clone(), it.position.clone())).collect(),
            absent,
            before: answer.identity,
            is_step: listed.is_none(),
            jobs: Some(jobs).filter(|it| *it != self.record.jobs),
        });
        self.save(record)?;
        self.epoch += 1;
        let commits_later = arrival.statement.traits.commits_later;
        self.runner =
            Some(Runner { channel: arrival.channel.clone(), is_running: false, commits_later });
        Ok(self.give(arrival, Ticket::Run(instead)))
    }

    /// Ends a round that has no runner, or returns what must be asked first.
    pub(super) fn settle_round(&mut self, answer: Option<Answer>) -> Option<Step> {
        let round = self.record.round.as_ref()?;
        let Some(answer) = answer else {
            return Some(Step::Look(Question {
                change: round.change.clone(),
                exchanges: round.exchanges,
                asks_for_rows: false,
                id: round.positions.get(&round.runner).map(|it| it.id.clone()).unwrap_or_default(),
                epoch: self.epoch,
            }));
        };
        self.end_round(answer.identity != round.before);
        None
    }

    /// After [`Ticket::Run`], the applier must call [`Self::has_applied`].
    pub fn take_ticket(&mut self, channel: &Channel, event: u64) -> Option<Result<Ticket, Halt>> {
        let (_, ticket) = self.tickets.get(channel).filter(|it| it.0 == event)?.clone();
        match &mut self.runner {
            _ if !matches!(ticket, Ticket::Run(_)) => {}
            Some(runner) if runner.channel == *channel => runner.is_running = true,
            // A worker retries a statement that has failed, and the others may have moved on.
            _ => return self.tickets.remove(channel).map(|_| Err(Halt::Interrupted)),
        }
        Some(Ok(ticket))
    }

    /// Unless the outcome is certain, the next channel to ask looks at the tables.
    pub fn has_applied(&mut self, channel: &Channel, has_succeeded: bool) {
        let Some(runner) = self.runner.take_if(|it| it.channel == *channel && it.is_running) else {
            return;
        };
        self.waiting.remove(channel);
        if has_succeeded && !runner.commits_later {
            // A worker may retry the rows of a CREATE ... SELECT, and the table stays.
            self.tickets.entry(channel.clone()).and_modify(|it| it.1 = Ticket::Skip);
            self.end_round(true);
        }
    }

    fn end_round(&mut self, has_run: bool) {
        if has_run && self.record.round.as_ref().is_some_and(|it| !it.is_step) {
            status::BARRIERS_PASSED.increment();
            self.waiting.clear();
        }
        self.record.end(has_run);
        self.epoch += 1;
        self.save_or_log();
    }
}
