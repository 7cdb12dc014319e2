//! Several variants of one workload, timed in rounds so that a drift in the machine's speed hits all.

use super::Bench;
use super::ratio::Ratio;
use super::recording::{self, Recording};
use super::replay::{Profiler, Replay, Sample, Variant};
use super::workload::Workload;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::time::Instant;
use testkit::Server;

/// Stock and MySQL are run only once when they take longer than this.
const SLOW_SECONDS: f64 = 3.0;

/// Each variant's samples, in the order of the rounds.
#[derive(Default)]
pub struct Comparison(pub BTreeMap<Variant, Vec<Sample>>);

impl Comparison {
    pub fn samples(&self, variant: Variant) -> &[Sample] {
        self.0.get(&variant).map_or(&[], Vec::as_slice)
    }

    pub fn median(&self, variant: Variant) -> Option<&Sample> {
        let mut samples: Vec<_> = self.samples(variant).iter().collect();
        samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        samples.get(samples.len() / 2).copied()
    }

    pub fn ratio(&self, variant: Variant, base: Variant) -> Option<Ratio> {
        Ratio::of(self.samples(variant), self.samples(base))
    }

    pub fn processor_ratio(&self, variant: Variant, base: Variant) -> Option<Ratio> {
        Ratio::by(|it| it.processor_seconds, self.samples(variant), self.samples(base))
    }

    /// Whether each variant that is still being run has a settled ratio to each of its bases.
    pub fn is_settled(&self) -> bool {
        let running = || self.0.keys().copied().filter(|variant| !self.is_too_slow(*variant));
        let pairs = running().flat_map(|variant| running().map(move |base| (variant, base)));
        pairs
            .filter(|(variant, base)| variant.bases().contains(base))
            .all(|(variant, base)| self.ratio(variant, base).is_none_or(Ratio::is_settled))
    }

    fn is_too_slow(&self, variant: Variant) -> bool {
        let is_baseline = matches!(variant, Variant::Stock | Variant::Peer);
        let mut samples = self.samples(variant).iter();
        samples.any(|it| it.stopped_at.is_some() || (is_baseline && it.seconds > SLOW_SECONDS))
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
            let install = self.install_for(variant)?;
            let options = if variant == Variant::Peer { &[] } else { options };
            let recording = Recording::cached(&install, workload, variant == Variant::Keyed)?;
            let workers = workload.writers.map(|count| recording::workers(&install, count));
            let replica = recording.replica(&install).options(workers.into_iter().flatten());
            let replica = replica.options(options.iter().copied());
            entrants.push((variant, recording, replica));
        }

        let (mut comparison, start) = (Comparison::default(), Instant::now());
        for round in 0.. {
            let is_late = start.elapsed().as_secs() >= self.args.settle_limit;
            if round >= self.args.runs && (round == 0 || is_late || comparison.is_settled()) {
                break;
            }
            // All are made ready first, so that the timed parts follow each other closely.
            let running = entrants.iter().filter(|(variant, ..)| !comparison.is_too_slow(*variant));
            let mut replays = std::thread::scope(|scope| {
                let prepare = running.map(|(variant, recording, replica)| {
                    scope.spawn(move || {
                        let mut replay = Replay::start(recording, replica.clone(), *variant);
                        replay.warm_up().map(|()| replay)
                    })
                });
                let threads: Vec<_> = prepare.collect();
                threads
                    .into_iter()
                    .map(|it| it.join().expect("a replica starts"))
                    .collect::<Result<Vec<_>>>()
            })?;
            let first = round % replays.len().max(1);
            replays.rotate_left(first);
            for replay in replays {
                let samples = comparison.0.entry(replay.variant).or_default();
                let label = format!("{}-{}", workload.name, replay.variant.name());
                samples.push(self.sample(replay, &label).context(label)?);
            }
        }
        Ok(comparison)
    }

    /// With `--perf`, it records until the result is dropped.
    pub fn profile(&self, server: &Server, label: &str) -> Result<Option<Profiler>> {
        let Some(directory) = &self.args.perf else { return Ok(None) };
        std::fs::create_dir_all(directory)?;
        Profiler::attach(server.pid(), &directory.join(format!("{label}.perf"))).map(Some)
    }

    /// The server ends with its sample, so that its purge does not run into the next.
    fn sample(&self, mut replay: Replay, label: &str) -> Result<Sample> {
        let profiler = self.profile(&replay.server, label)?;
        let sample = replay.time(self.args.time_limit as f64, |_, _| ())?;
        drop(profiler);
        if sample.stopped_at.is_none() {
            replay.ensure_rows_agree()?;
        }
        eprintln!("    {label}: {}", super::report::time(Some(&sample)));
        Ok(sample)
    }
}
