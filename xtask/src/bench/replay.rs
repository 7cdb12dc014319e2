//! One replica applying one recording, timed.

use super::recording::{self, Position, Recording};
use anyhow::{Context, Result, ensure};
use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use testkit::{Builder, Connection, Plugin, Server, wait_until};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Variant {
    /// No key, no plugin
    Stock,
    /// No key, on MySQL 8.4
    Peer,
    /// The plugin, which has to build its index
    Cold,
    /// The plugin, with its index complete
    Warm,
    /// A primary key, no plugin
    Keyed,
    /// Cold, with the library that `--against` names
    OtherCold,
    /// Warm, with that library
    OtherWarm,
}

impl Variant {
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).expect("none is hidden").get_name().into()
    }

    fn has_plugin(self) -> bool {
        !matches!(self, Self::Stock | Self::Peer | Self::Keyed)
    }

    fn is_cold(self) -> bool {
        matches!(self, Self::Cold | Self::OtherCold)
    }

    /// The variants against which this one's ratio has to settle.
    pub fn bases(self) -> &'static [Self] {
        match self {
            Self::Cold => &[Self::Keyed, Self::Stock, Self::OtherCold],
            Self::Warm => &[Self::Keyed, Self::OtherWarm],
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub seconds: f64,
    /// Of all the server's threads.
    pub processor_seconds: f64,
    /// The share of the changes applied, if the time limit ended the run.
    pub stopped_at: Option<f64>,
    pub rows_read: u64,
    pub pages_read: u64,
    /// Index builds and fall-back scans.
    pub scans: u64,
    /// Before the work, which on a warm replica is the whole table's index.
    pub index_bytes: u64,
    pub pool_bytes: u64,
}

pub struct Replay<'a> {
    pub server: Server,
    pub session: Connection,
    recording: &'a Recording,
    pub variant: Variant,
}

impl<'a> Replay<'a> {
    pub fn start(recording: &'a Recording, replica: Builder, variant: Variant) -> Self {
        let replica = if variant.has_plugin() { replica.plugin(Plugin::Loaded) } else { replica };
        let server = replica.start();
        Self { session: server.connect(), server, recording, variant }
    }

    /// Every variant reads all of its table and applies the same two updates, which leave an index
    /// behind on the warm one alone.
    pub fn warm_up(&mut self) -> Result<()> {
        self.session.run("CHECK TABLE t");
        if self.variant.is_cold() {
            self.session.run("SET GLOBAL pk_guard_accelerate = OFF");
        }
        let (source, (file, offset)) = (self.source(), &self.recording.warm_up_end);
        self.session.run(format!(
            "START REPLICA SQL_THREAD UNTIL {source}_LOG_FILE = '{file}', {source}_LOG_POS = {offset}"
        ));
        while !self.reaches(&self.recording.warm_up_end, 1.0)?
            && self.applier("_SQL_Running") == "Yes"
        {}
        self.session.run("STOP REPLICA SQL_THREAD");
        self.ensure_no_error()?;
        wait_until("the build threads have ended", || !self.is_building());
        if self.variant.is_cold() {
            self.session.run("SET GLOBAL pk_guard_accelerate = ON");
            ensure!(self.counters("Pk_guard_index_bytes") == 0, "the cold replica has an index");
        }
        if self.server.install().is_mariadb() {
            self.session.run("SET GLOBAL innodb_max_purge_lag_wait = 0");
        }
        Ok(())
    }

    /// Applies the work. Each second that passes, `progress` gets the time and the share done.
    pub fn time(&mut self, limit: f64, mut progress: impl FnMut(f64, f64)) -> Result<Sample> {
        let index_bytes = self.counters("Pk_guard_index_bytes");
        let (rows_read, scans) = (self.rows_read(), self.scans());
        let changes = recording::changes(&mut self.session);
        let mut stopped_at = None;

        let (processor_before, start) = (processor_seconds(&self.server)?, Instant::now());
        self.session.run("START REPLICA SQL_THREAD");
        while !self.reaches(&self.recording.end, limit.min(1.0))? {
            let done = recording::changes(&mut self.session) - changes;
            let share = (done as f64 / self.recording.changes.max(1) as f64).min(1.0);
            progress(start.elapsed().as_secs_f64(), share);
            if start.elapsed().as_secs_f64() >= limit {
                stopped_at = Some(share);
                break;
            }
        }
        let seconds = start.elapsed().as_secs_f64();
        let processor_seconds = processor_seconds(&self.server)? - processor_before;

        let (rows_read, scans) = (self.rows_read() - rows_read, self.scans() - scans);
        let pool_bytes = self.session.number("SELECT @@innodb_buffer_pool_size");
        Ok(Sample {
            seconds,
            processor_seconds,
            stopped_at,
            rows_read,
            scans,
            index_bytes,
            pool_bytes,
            ..Sample::default()
        })
    }

    pub fn ensure_rows_agree(&mut self) -> Result<()> {
        let (found, expected) = (recording::contents(&mut self.session), &self.recording.contents);
        ensure!(found == *expected, "the replica has {found}, but the primary had {expected}");
        Ok(())
    }

    /// The server wakes us the moment it gets there.
    pub fn reaches(&mut self, (file, offset): &Position, seconds: f64) -> Result<bool> {
        let wait = format!("SELECT {}_POS_WAIT('{file}', {offset}, {seconds})", self.source());
        let waited = self.session.scalar(wait);
        if waited == "NULL" {
            self.ensure_no_error()?;
        }
        Ok(waited != "NULL" && waited != "-1")
    }

    pub fn is_building(&mut self) -> bool {
        let threads = "SELECT COUNT(*) FROM information_schema.processlist WHERE state LIKE 'pk_guard: index%'";
        self.session.number(threads) > 0
    }

    pub fn rows_read(&mut self) -> u64 {
        self.counters("Handler_read_%")
    }

    fn scans(&mut self) -> u64 {
        self.counters("Pk_guard_index_builds") + self.counters("Pk_guard_fallback_scans")
    }

    /// The sum of the status counters that match, of which a stock server may have none.
    pub fn counters(&mut self, pattern: &str) -> u64 {
        let rows = self.session.rows(format!("SHOW GLOBAL STATUS LIKE '{pattern}'"));
        rows.iter().map(|row| row[1].parse::<u64>().expect("a whole number")).sum()
    }

    fn ensure_no_error(&mut self) -> Result<()> {
        let error = self.applier("Last_SQL_Error");
        ensure!(error.is_empty(), "the {} replica stopped: {error}", self.variant.name());
        Ok(())
    }

    /// A column of SHOW REPLICA STATUS, by the end of its name, on which the vendors agree.
    pub fn applier(&mut self, column: &str) -> String {
        let status = self.session.records("SHOW REPLICA STATUS").remove(0);
        status.into_iter().find(|(name, _)| name.ends_with(column)).expect("a known column").1
    }

    fn source(&self) -> &'static str {
        if self.server.install().is_mariadb() { "MASTER" } else { "SOURCE" }
    }
}

pub fn processor_seconds(server: &Server) -> Result<f64> {
    let clock = nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(server.pid() as i32))?;
    Ok(Duration::from(clock.now()?).as_secs_f64())
}

/// `perf record` on a running process, until this is dropped.
pub struct Profiler(Child);

impl Profiler {
    pub fn attach(pid: u32, output: &Path) -> Result<Self> {
        // perf starts its command once it is sampling, and stops sampling when that ends.
        let mut perf = Command::new("perf")
            .args(["record", "--quiet", "-g", "--freq=10000", &format!("--pid={pid}"), "--output"])
            .arg(output)
            .args(["--", "sh", "-c", "echo; cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start perf")?;
        perf.stdout.as_mut().expect("piped").read_exact(&mut [0]).context("perf did not attach")?;
        Ok(Self(perf))
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}
