//! Cuts a failing history down to what it needs to fail.

use crate::history::History;
use crate::play::{Difference, play};
use crate::rig::Rig;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);

pub fn shrink(rig: &mut Rig, history: History, difference: Difference) -> (History, Difference) {
    let start = Instant::now();
    // A smaller history must differ in the same way, or it may be one that is not valid any more.
    let kind = |difference: &str| difference.chars().take(12).collect::<String>();
    let wanted = kind(&difference);
    let mut smallest = (history, difference);
    let mut adopt = |smallest: &mut (History, Difference), candidate: History| {
        let difference =
            (start.elapsed() < PATIENCE).then(|| play(rig, &candidate).err()).flatten();
        let difference = difference.filter(|it| kind(it) == wanted);
        difference.map(|difference| *smallest = (candidate, difference)).is_some()
    };
    for width in [16, 4, 1, 1] {
        for from in (0..smallest.0.steps.len()).step_by(width).rev() {
            let mut candidate = smallest.0.clone();
            candidate.steps.drain(from..candidate.steps.len().min(from + width));
            adopt(&mut smallest, candidate);
        }
    }
    // Inside a step, only changes of rows can go: the rest opens and closes transactions.
    for step in 0..smallest.0.steps.len() {
        for statement in (0..smallest.0.steps[step].statements.len()).rev() {
            let mut candidate = smallest.0.clone();
            let sql = candidate.steps[step].statements.remove(statement);
            if ["INSERT", "REPLACE", "UPDATE", "DELETE"].iter().any(|verb| sql.starts_with(verb)) {
                adopt(&mut smallest, candidate);
            }
        }
    }
    smallest
}
