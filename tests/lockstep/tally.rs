//! What a run has seen.

use std::collections::BTreeMap;
use std::fs;

use testkit::Install;

use crate::answer::{Answer, Step};

#[derive(Default)]
pub struct Tally {
    pub counts: BTreeMap<String, usize>,
    pub differences: Vec<String>,
}

impl Tally {
    pub fn count(&mut self, what: impl Into<String>, times: usize) {
        *self.counts.entry(what.into()).or_default() += times;
    }

    /// Prints the difference at once, since a full run is long. `steps` end with the one that differs.
    pub fn differ(&mut self, file: &str, steps: &[Step], stock: &Answer, ours: &Answer) {
        let directory = testkit::target_dir().join("lockstep").join(Install::current().name);
        let script = directory.join(format!("{}-{}.sql", file.replace('/', "-"), steps.len()));
        fs::create_dir_all(directory).unwrap();
        fs::write(&script, steps.iter().map(|it| format!("{it}\n")).collect::<String>()).unwrap();
        println!(
            "DIFFERENCE in {file}, at the end of {}\n    {:.600}\n  stock: {}\n  ours:  {}",
            script.display(),
            steps.last().expect("a step differs").to_string(),
            stock.beside(ours),
            ours.beside(stock)
        );
        self.differences.push(file.into());
    }

    pub fn add(mut self, other: Self) -> Self {
        other.counts.into_iter().for_each(|(what, times)| self.count(what, times));
        self.differences.extend(other.differences);
        self
    }
}
