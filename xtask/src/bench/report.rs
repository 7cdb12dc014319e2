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
