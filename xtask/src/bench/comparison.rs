//! Several variants of one workload, run in turn so that a drift in the machine's speed hits all.

use super::Bench;
use super::recording::Recording;
use super::replay::{Profiler, Replay, Sample, Variant};
use super::workload::Workload;
use anyhow::{Context, Result};
use std::collections::BTreeMap;

/// Stock and MySQL are run only once when they take longer than this.
const SLOW_SECONDS: f64 = 3.0;

/// Each variant's samples, fastest first.
#[derive(Default)]
pub struct Comparison(pub BTreeMap<Variant, Vec<Sample>>);

impl Comparison {
    pub fn median(&self, variant: Variant) -> Option<&Sample> {
        self.0.get(&variant).map(|samples| &samples[samples.len() / 2])
    }
}

impl Bench {
    /// `options` are for the replicas of the server under test.
    pub fn compare(
        &self,
        workload: &Workload,
        variants: &[Variant],
        options: &[&str],
    ) -> Result<Comparison> {
        let mut entrants = Vec::new();
        for &variant in variants.iter().filter(|variant| self.wants(**variant)) {
            let (install, options) = match variant {
                Variant::Peer => (super::peer::ensure()?, &[][..]),
                _ => (self.install.clone(), options),
            };
            let recording = Recording::cached(&install, workload, variant == Variant::Keyed)?;
            let replica = recording.replica(&install).options(options.iter().copied());
            entrants.push((variant, recording, replica));
        }

        let mut comparison = Comparison::default();
        for _ in 0..self.args.runs {
            for (variant, recording, replica) in &entrants {
                let samples = comparison.0.entry(*variant).or_default();
                let is_baseline = matches!(variant, Variant::Stock | Variant::Peer);
                let is_slow = |sample: &Sample| {
                    sample.stopped_at.is_some() || (is_baseline && sample.seconds > SLOW_SECONDS)
                };
                if !samples.iter().any(is_slow) {
                    let label = format!("{}-{}", workload.name, variant.name());
                    let replay = Replay::start(recording, replica.clone(), *variant);
                    samples.push(self.sample(replay, &label).context(label)?);
                    samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
                }
            }
        }
        Ok(comparison)
    }

    fn sample(&self, mut replay: Replay, label: &str) -> Result<Sample> {
        replay.warm_up()?;
        let profile = self.args.perf.as_ref().map(|directory| {
            std::fs::create_dir_all(directory)?;
            Profiler::attach(replay.server.pid(), &directory.join(format!("{label}.perf")))
        });
        let profiler = profile.transpose()?;
        let sample = replay.time(self.args.time_limit as f64, |_, _| ())?;
        drop(profiler);
        if sample.stopped_at.is_none() {
            replay.ensure_rows_agree()?;
        }
        eprintln!("    {label}: {}", super::report::time(Some(&sample)));
        Ok(sample)
    }
}
