//! Figures as Markdown. A run that hit the time limit gives a bound, never an estimate.

use super::replay::Sample;

const NOT_RUN: &str = "–";

pub fn table(title: &str, header: &[&str], rows: &[Vec<String>]) {
    let mut lines = vec![header.iter().map(|cell| cell.to_string()).collect::<Vec<_>>()];
    lines.extend_from_slice(rows);
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> = (0..header.len()).map(|column| width(column).unwrap_or(0)).collect();
    lines.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
    println!("\n### {title}\n");
    for line in lines {
        let cells = line.iter().zip(&widths).map(|(cell, width)| format!("{cell:<width$}"));
        println!("| {} |", cells.collect::<Vec<_>>().join(" | "));
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..0.1 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

pub fn time(sample: Option<&Sample>) -> String {
    cell(sample, |sample| match sample.stopped_at {
        None => duration(sample.seconds),
        Some(share) => format!("> {:.0} s ({:.1}% done)", sample.seconds.floor(), share * 100.0),
    })
}

/// With thousands separators.
pub fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

pub fn cell<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or(NOT_RUN.into(), show)
}

pub fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "**missed**" }
}

/// One time over another.
#[derive(Clone, Copy)]
pub struct Ratio {
    pub value: f64,
    pub is_lower_bound: bool,
}

impl Ratio {
    pub fn of(sample: Option<&Sample>, base: Option<&Sample>) -> Option<Self> {
        let (sample, base) = (sample?, base.filter(|base| base.stopped_at.is_none())?);
        let is_lower_bound = sample.stopped_at.is_some();
        Some(Self { value: sample.seconds / base.seconds, is_lower_bound })
    }

    pub fn at_most(self, target: f64) -> String {
        format!("{self} (≤ {target}: {})", verdict(!self.is_lower_bound && self.value <= target))
    }

    pub fn above_one(self) -> String {
        let undecided = self.is_lower_bound && self.value <= 1.0;
        format!("{self} (> 1: {})", if undecided { "unknown" } else { verdict(self.value > 1.0) })
    }
}

impl std::fmt::Display for Ratio {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let bound = if self.is_lower_bound { "> " } else { "" };
        match self.value {
            ..20.0 => write!(out, "{bound}{:.2}", self.value),
            _ => write!(out, "{bound}{}", count(self.value as u64)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stopped_run_is_a_bound_and_meets_no_upper_target() {
        let done = Sample { seconds: 8.0, ..Sample::default() };
        let stopped = Sample { seconds: 10.0, stopped_at: Some(0.25), ..Sample::default() };
        assert_eq!(time(Some(&stopped)), "> 10 s (25.0% done)");
        let ratio = Ratio::of(Some(&stopped), Some(&done)).unwrap();
        assert_eq!(ratio.at_most(2.0), "> 1.25 (≤ 2: **missed**)");
        assert_eq!(ratio.above_one(), "> 1.25 (> 1: met)");
        assert!(Ratio::of(Some(&done), Some(&stopped)).is_none());
    }
}
