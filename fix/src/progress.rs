//! What the user sees while a table is worked on. It all goes to standard error.

use std::io::Write;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use rules::table_name::TableName;

/// How often a log file gets a line.
const LINE_EVERY: Duration = Duration::from_secs(5);

/// A terminal that has gone away must not end the run.
pub fn say(line: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line.as_ref()));
}

/// A name may hold any character, and must not pass for a line or move the cursor.
pub fn printable(text: &str) -> String {
    let escape =
        |it: char| if it.is_control() { it.escape_default().to_string() } else { it.into() };
    text.chars().map(escape).collect()
}

pub struct Progress {
    table: String,
    bar: ProgressBar,
    pub last_step: String,
    last_line: Option<Instant>,
}

impl Progress {
    pub fn new(table: &TableName) -> Self {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("a valid template");
        let bar = ProgressBar::no_length().with_style(style);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self { table: table.to_string(), bar, last_step: String::new(), last_line: None }
    }

    pub fn step(&mut self, text: &str) {
        if self.last_step != text {
            self.last_step = text.into();
            self.show(text);
        }
    }

    fn show(&self, text: &str) {
        let line = format!("{}: {text}", self.table);
        if self.bar.is_hidden() { say(line) } else { self.bar.set_message(printable(&line)) }
    }

    /// `expected` is an estimate, which `done` may pass.
    pub fn rows(&mut self, done: u64, expected: u64, since: Instant) {
        if self.bar.is_hidden() && self.last_line.is_some_and(|it| it.elapsed() < LINE_EVERY) {
            return;
        }
        self.last_line = Some(Instant::now());
        let (expected, rate) = (expected.max(done), done as f64 / since.elapsed().as_secs_f64());
        let left = Duration::try_from_secs_f64((expected - done) as f64 / rate).unwrap_or_default();
        self.show(&format!(
            "{} of about {} rows ({}%), {} rows/s, {} left",
            HumanCount(done),
            HumanCount(expected),
            100 * done / expected.max(1),
            HumanCount(rate as u64),
            HumanDuration(left)
        ));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
