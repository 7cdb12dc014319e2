//! What a channel at the gate is to do.

use std::sync::Arc;

use super::{Answer, Arrival, Meeting, Step, Ticket};
use crate::barrier::change::Change;
use crate::barrier::channels::Channels;
use crate::barrier::halt::Halt;
use crate::barrier::jobs::{Action, Jobs, Task};
use crate::barrier::record::Record;

impl Meeting {
    /// The channel has committed all its earlier work, and asks again until it may go or must halt.
    pub fn step(&mut self, arrival: &Arc<Arrival>, answer: Option<Answer>) -> Step {
        let answer = answer.filter(|it| it.question.epoch == self.epoch);
        self.tickets.remove(&arrival.channel);
        self.decide(arrival, answer).unwrap_or_else(Step::Halt)
    }

    /// The channel goes on, stops or is stopped.
    pub fn leave(&mut self, arrival: &Arrival) {
        self.halts.remove(&arrival.channel);
        if self.runner.as_ref().is_none_or(|it| it.channel != arrival.channel) {
            self.waiting.remove(&arrival.channel);
        }
    }

    pub(super) fn give(&mut self, arrival: &Arrival, ticket: Ticket) -> Step {
        self.tickets.insert(arrival.channel.clone(), (arrival.event, ticket));
        Step::Go
    }

    fn decide(&mut self, arrival: &Arc<Arrival>, answer: Option<Answer>) -> Result<Step, Halt> {
        let channel = &arrival.channel;
        // It was stopped between the gate and the statement.
        self.runner.take_if(|it| it.channel == *channel);
        if let Some(runner) = &self.runner {
            return Ok(Step::WaitFor([runner.channel.clone()].into()));
        }
        if self.record.round.is_some() {
            return self.settle_round(answer).map_or_else(|| self.decide(arrival, None), Ok);
        }
        if self.record.has_passed(channel, &arrival.position) {
            return Ok(self.give(arrival, Ticket::Skip));
        }
        self.halts.remove(channel).map_or(Ok(()), Err)?;
        let plan = self.plan(&self.record.jobs, arrival);
        if let Ok((Action::Pass, jobs)) = &plan
            && !self.touches_missed(arrival)
        {
            if self.waiting.contains_key(channel) {
                return Err(Halt::NoLongerAligned);
            }
            self.save(Record { jobs: jobs.clone(), ..self.record.clone() })?;
            return Ok(Step::Go);
        }
        let change = match &plan {
            Ok((Action::Meet(task), _)) => task.change.clone(),
            _ => arrival.statement.change.clone(),
        };
        let listed = self.check(arrival, &change)?;
        if arrival.statement.traits.is_tentative {
            return Ok(self.give(arrival, Ticket::Skip));
        }
        let (action, jobs) = plan?;
        match action {
            Action::Skip => self.skip(arrival, Record { jobs, ..self.record.clone() }),
            Action::Instead(sql) => {
                self.save(Record { jobs, ..self.record.clone() })?;
                Ok(self.give(arrival, Ticket::Instead(sql)))
            }
            Action::Lead(task) => self.begin_round(arrival, task, None, answer),
            Action::Pass | Action::Meet(_) => {
                if let Some(record) = self.caught_up(arrival, &change, jobs)? {
                    return self.skip(arrival, record);
                }
                let Action::Meet(task) = action else { return Err(Halt::NoLongerAligned) };
                self.join(arrival, &task, &listed)?;
                let awaited: Channels =
                    listed.iter().filter(|it| !self.waiting.contains_key(it)).cloned().collect();
                match awaited.is_empty() {
                    true => self.begin_round(arrival, task, Some(&listed), answer),
                    false => Ok(Step::WaitFor(awaited)),
                }
            }
        }
    }

    fn skip(&mut self, arrival: &Arrival, mut record: Record) -> Result<Step, Halt> {
        record.pass(arrival.channel.clone(), arrival.position.clone());
        self.save(record)?;
        Ok(self.give(arrival, Ticket::Skip))
    }

    pub(super) fn save(&mut self, record: Record) -> Result<(), Halt> {
        match record == self.record {
            true => Ok(()),
            false => self.replace_record(record).map_err(|error| Halt::Unsaved(error.to_string())),
        }
    }

    /// Returns the listed channels, if this is one.
    fn check(&mut self, arrival: &Arrival, change: &Change) -> Result<Channels, Halt> {
        let channel = &arrival.channel;
        if !self.is_installed {
            return Err(Halt::Uninstalled);
        }
        self.tables.as_ref().map_err(|cause| Halt::Unusable(cause.clone()))?;
        let listed = self.channels.clone().map_err(Halt::Unusable)?;
        if listed.contains(channel) {
            return Ok(listed);
        }
        let mut missed = self.record.missed.get(channel).into_iter().flatten();
        if !missed.any(|it| it.agrees_with(change)) {
            change.tables.iter().try_for_each(|it| self.check_write(channel, it))?;
        }
        Err(if listed.is_empty() { Halt::NoLongerAligned } else { Halt::Unlisted(channel.clone()) })
    }

    /// The new record, if it brings the very statement that it has missed, with no row of the old shape before it.
    fn caught_up(
        &self,
        arrival: &Arrival,
        change: &Change,
        jobs: Jobs,
    ) -> Result<Option<Record>, Halt> {
        let channel = &arrival.channel;
        let Some(missed) = self.record.missed.get(channel) else { return Ok(None) };
        let touched = |at: usize| change.tables.iter().find(|it| missed[at].touches(it));
        let Some((oldest, table)) = (0..missed.len()).find_map(|at| Some((at, touched(at)?)))
        else {
            return Ok(None);
        };
        if !missed[oldest].agrees_with(change) {
            return Err(Halt::Missed(channel.clone(), table.clone()));
        }
        let mut record = Record { jobs, ..self.record.clone() };
        record.missed.entry(channel.clone()).or_default().remove(oldest);
        record.missed.retain(|_, changes| !changes.is_empty());
        Ok(Some(record))
    }

    fn join(&mut self, arrival: &Arc<Arrival>, task: &Task, listed: &Channels) -> Result<(), Halt> {
        let channel = &arrival.channel;
        self.waiting.retain(|it, _| listed.contains(it) && it != channel);
        let mut others = self.waiting.iter().map(|(other, (_, its))| (other, its));
        if let Some(other) = others.find(|it| !it.1.change.agrees_with(&task.change)) {
            let both = [other, (channel, task)].map(|it| (it.0.clone(), it.1.text.clone()));
            return Err(self.halt_all(Halt::Disagreement(both)));
        }
        self.waiting.insert(channel.clone(), (arrival.clone(), task.clone()));
        Ok(())
    }

    pub(super) fn halt_all(&mut self, halt: Halt) -> Halt {
        let waiting = std::mem::take(&mut self.waiting);
        self.halts.extend(waiting.into_keys().map(|channel| (channel, halt.clone())));
        halt
    }
}
