//! One variant's time over another's, from runs that were made in pairs.

use super::replay::Sample;
use super::report::{count, verdict};

/// A ratio has settled when its interval lies this close to it.
const SETTLED: f64 = 0.05;
/// Fewer pairs give no interval at 95%.
pub const FEWEST_PAIRS: usize = 6;

/// The median of the pairs' ratios.
#[derive(Clone, Copy)]
pub struct Ratio {
    pub value: f64,
    /// Holds the true median with 95% confidence, however the times are distributed.
    pub interval: Option<(f64, f64)>,
    pub is_lower_bound: bool,
}

impl Ratio {
    /// The samples are in the order of their rounds. One of them may have been run only once.
    pub fn of(samples: &[Sample], bases: &[Sample]) -> Option<Self> {
        if samples.is_empty() || bases.is_empty() || bases.iter().any(|it| it.stopped_at.is_some())
        {
            return None;
        }
        let rounds = samples.len().max(bases.len());
        let pairs = samples.iter().cycle().zip(bases.iter().cycle()).take(rounds);
        let mut ratios: Vec<_> =
            pairs.map(|(sample, base)| sample.seconds / base.seconds).collect();
        ratios.sort_by(f64::total_cmp);
        let is_lower_bound = samples.iter().any(|sample| sample.stopped_at.is_some());
        let has_interval =
            samples.len() == bases.len() && rounds >= FEWEST_PAIRS && !is_lower_bound;
        let outside = outside_interval(rounds);
        Some(Self {
            value: (ratios[(rounds - 1) / 2] * ratios[rounds / 2]).sqrt(),
            interval: has_interval.then(|| (ratios[outside], ratios[rounds - 1 - outside])),
            is_lower_bound,
        })
    }

    /// Of another measure than the time.
    pub fn by(measure: fn(&Sample) -> f64, samples: &[Sample], bases: &[Sample]) -> Option<Self> {
        let measured = |it: &Sample| Sample { seconds: measure(it), ..it.clone() };
        let [samples, bases] =
            [samples, bases].map(|it| it.iter().map(measured).collect::<Vec<_>>());
        Self::of(&samples, &bases)
    }

    /// More rounds cannot narrow a bound.
    pub fn is_settled(self) -> bool {
        let is_close = |end: f64| (end / self.value - 1.0).abs() <= SETTLED;
        self.is_lower_bound
            || self.interval.is_some_and(|(low, high)| is_close(low) && is_close(high))
    }

    pub fn at_most(self, target: f64) -> String {
        let is_undecided = self.interval.is_some_and(|(low, high)| (low..high).contains(&target));
        let verdict = verdict(!self.is_lower_bound && self.value <= target);
        format!("{self} (≤ {target}: {})", if is_undecided { "unknown" } else { verdict })
    }

    pub fn above_one(self) -> String {
        let is_undecided = self.is_lower_bound && self.value <= 1.0;
        format!(
            "{self} (> 1: {})",
            if is_undecided { "unknown" } else { verdict(self.value > 1.0) }
        )
    }
}

/// How many ratios the interval leaves out at each end. Each falls below the true median as a coin falls.
fn outside_interval(pairs: usize) -> usize {
    let (mut chance, mut at_most) = (0.5f64.powi(pairs as i32), 0.0);
    let too_many = (0..pairs).find(|&below| {
        at_most += chance;
        chance *= (pairs - below) as f64 / (below + 1) as f64;
        at_most > 0.025
    });
    too_many.unwrap_or(0).saturating_sub(1)
}

impl std::fmt::Display for Ratio {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let show =
            |value: f64| if value < 20.0 { format!("{value:.2}") } else { count(value as u64) };
        write!(out, "{}{}", if self.is_lower_bound { "> " } else { "" }, show(self.value))?;
        self.interval.map_or(Ok(()), |(low, high)| write!(out, " [{}, {}]", show(low), show(high)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(seconds: impl IntoIterator<Item = f64>) -> Vec<Sample> {
        seconds.into_iter().map(|seconds| Sample { seconds, ..Sample::default() }).collect()
    }

    #[test]
    fn a_stopped_run_is_a_bound_and_meets_no_upper_target() {
        let stopped = [Sample { seconds: 10.0, stopped_at: Some(0.25), ..Sample::default() }];
        let ratio = Ratio::of(&stopped, &runs([8.0])).unwrap();
        assert_eq!(ratio.at_most(2.0), "> 1.25 (≤ 2: **missed**)");
        assert_eq!(ratio.above_one(), "> 1.25 (> 1: met)");
        assert!(Ratio::of(&runs([8.0]), &stopped).is_none());
    }

    #[test]
    fn a_drift_that_hits_both_of_a_pair_cancels() {
        let drift = [1.0, 2.0, 4.0, 1.0, 3.0, 2.0];
        let ratio = Ratio::of(&runs(drift.map(|it| it * 1.5)), &runs(drift)).unwrap();
        assert_eq!(ratio.to_string(), "1.50 [1.50, 1.50]");
        assert!(ratio.is_settled());
        let unpaired = Ratio::of(&runs(drift), &runs([2.0; 6])).unwrap();
        assert_eq!(unpaired.at_most(1.1), "1.00 [0.50, 2.00] (≤ 1.1: unknown)");
        assert!(!unpaired.is_settled());
    }

    #[test]
    fn intervals_are_those_of_the_sign_test() {
        assert_eq!([6, 8, 9, 12, 20, 100].map(outside_interval), [0, 0, 1, 2, 5, 39]);
    }
}
