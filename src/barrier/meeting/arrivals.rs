//! What a channel at the gate is to do.

use std::sync::Arc;

use super::{Answer, Arrival, Meeting, Question, Step, Ticket};
use crate::barrier::channels::Channels;
use crate::barrier::halt::Halt;
use crate::barrier::record::Round;

impl Meeting {
    /// The channel has committed all its earlier work, and asks again until it may go or must halt.
    pub fn step(&mut self, arrival: &Arc<Arrival>, answer: Option<Answer>) -> Step {
        let answer = answer.filter(|(question, _)| question.epoch == self.epoch);
        self.tickets.remove(&arrival.channel);
        self.decide(arrival, answer).unwrap_or_else(Step::Halt)
    }

    /// The channel goes on, stops or is stopped.
    pub fn leave(&mut self, arrival: &Arrival) {
        self.halts.remove(&arrival.channel);
        if self.runner.as_ref().is_none_or(|it| it.0 != arrival.channel) {
            self.waiting.remove(&arrival.channel);
        }
    }

    fn give(&mut self, arrival: &Arrival, ticket: Ticket) -> Step {
        self.tickets.insert(arrival.channel.clone(), (arrival.event, ticket));
        Step::Go
    }

    fn decide(&mut self, arrival: &Arc<Arrival>, answer: Option<Answer>) -> Result<Step, Halt> {
        let channel = &arrival.channel;
        // It was stopped between the gate and the statement.
        self.runner.take_if(|it| it.0 == *channel);
        if let Some((runner, _)) = &self.runner {
            return Ok(Step::WaitFor([runner.clone()].into()));
        }
        if let Some(round) = &self.record.round {
            let Some((_, identity)) = answer else {
                let id = round.positions.get(&round.runner).map(|it| it.id.clone());
                let (tables, exchanges) = (round.change.tables.clone(), round.exchanges);
                return Ok(Step::Look(Question {
                    tables,
                    exchanges,
                    id: id.unwrap_or_default(),
                    epoch: self.epoch,
                }));
            };
            self.end_round(identity != round.before);
            return self.decide(arrival, None);
        }
        if self.record.has_passed(channel, &arrival.position) {
            return Ok(self.give(arrival, Ticket::Skip));
        }
        let listed = self.check(arrival)?;
        if arrival.statement.traits.is_tentative || self.catch_up(arrival)? {
            return Ok(self.give(arrival, Ticket::Skip));
        }
        if !self.is_aligned(&arrival.statement) {
            return Err(Halt::NoLongerAligned);
        }
        if let Some(flaw) = arrival.statement.flaw() {
            return Err(Halt::Flawed(flaw));
        }
        self.join(arrival, &listed)?;
        let awaited: Channels =
            listed.iter().filter(|it| !self.waiting.contains_key(it)).cloned().collect();
        match awaited.is_empty() {
            true => self.begin_round(arrival, &listed, answer),
            false => Ok(Step::WaitFor(awaited)),
        }
    }

    /// Returns the listed channels, if this is one.
    fn check(&mut self, arrival: &Arrival) -> Result<Channels, Halt> {
        let channel = &arrival.channel;
        self.halts.remove(channel).map_or(Ok(()), Err)?;
        if !self.is_installed {
            return Err(Halt::Uninstalled);
        }
        self.tables.as_ref().map_err(|cause| Halt::Unusable(cause.clone()))?;
        let listed = self.channels.clone().map_err(Halt::Unusable)?;
        if listed.contains(channel) {
            return Ok(listed);
        }
        let mut missed = self.record.missed.get(channel).into_iter().flatten();
        if !missed.any(|it| *it == arrival.statement.change) {
            arrival
                .statement
                .change
                .tables
                .iter()
                .try_for_each(|it| self.check_write(channel, it))?;
        }
        Err(if listed.is_empty() { Halt::NoLongerAligned } else { Halt::Unlisted(channel.clone()) })
    }

    /// Whether it brings the very statement that it has missed, with no row of the old shape before it.
    fn catch_up(&mut self, arrival: &Arrival) -> Result<bool, Halt> {
        let (channel, change) = (&arrival.channel, &arrival.statement.change);
        let Some(missed) = self.record.missed.get_mut(channel) else { return Ok(false) };
        let touched = |at: usize| change.tables.iter().find(|it| missed[at].touches(it));
        let Some((oldest, table)) = (0..missed.len()).find_map(|at| Some((at, touched(at)?)))
        else {
            return Ok(false);
        };
        if missed[oldest] != *change {
            return Err(Halt::Missed(channel.clone(), table.clone()));
        }
        missed.remove(oldest);
        self.record.missed.retain(|_, changes| !changes.is_empty());
        self.record.pass(channel.clone(), arrival.position.clone());
        self.save_or_log();
        Ok(true)
    }

    fn join(&mut self, arrival: &Arc<Arrival>, listed: &Channels) -> Result<(), Halt> {
        self.waiting.retain(|it, _| listed.contains(it) && *it != arrival.channel);
        let change = &arrival.statement.change;
        if let Some(other) = self.waiting.values().find(|it| it.statement.change != *change) {
            let both = [other, arrival].map(|it| (it.channel.clone(), it.statement.text.clone()));
            return Err(self.halt_all(Halt::Disagreement(both)));
        }
        self.waiting.insert(arrival.channel.clone(), arrival.clone());
        Ok(())
    }

    fn halt_all(&mut self, halt: Halt) -> Halt {
        let waiting = std::mem::take(&mut self.waiting);
        self.halts.extend(waiting.into_keys().map(|channel| (channel, halt.clone())));
        halt
    }

    fn begin_round(
        &mut self,
        arrival: &Arrival,
        listed: &Channels,
        answer: Option<Answer>,
    ) -> Result<Step, Halt> {
        let Arrival { channel, statement, position, .. } = arrival;
        let (change, exchanges) = (statement.change.clone(), statement.traits.exchanges);
        let absent = &self.record.members - listed;
        if statement.traits.deletes_rows && !absent.is_empty() {
            return Err(self.halt_all(Halt::WouldDelete(absent)));
        }
        let Some((_, before)) = answer else {
            let id = position.id.clone();
            return Ok(Step::Look(Question {
                tables: change.tables,
                exchanges,
                id,
                epoch: self.epoch,
            }));
        };
        let positions = self
            .waiting
            .iter()
            .map(|(it, arrival)| (it.clone(), arrival.position.clone()))
            .collect();
        self.record.begin(Round {
            change,
            exchanges,
            runner: channel.clone(),
            positions,
            absent,
            before,
        });
        if let Err(error) = self.record.write(&self.path) {
            self.record.end(false);
            return Err(Halt::Unsaved(error.to_string()));
        }
        self.epoch += 1;
        self.runner = Some((channel.clone(), false));
        Ok(self.give(arrival, Ticket::Run))
    }
}
