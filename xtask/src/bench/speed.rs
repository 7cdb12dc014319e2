//! The measures that compare times to catch up.

use super::comparison::Comparison;
use super::recording::Recording;
use super::replay::Variant::{self, Cold, Keyed, Peer, Stock, Warm};
use super::report::{self, Ratio, cell, count, duration, time};
use super::workload::Workload;
use super::{Bench, chart};
use anyhow::Result;

const WARM_TARGET: f64 = 1.1;

pub fn workloads(bench: &Bench) -> Result<()> {
    let mut results = Vec::new();
    for workload in bench.chosen_workloads()? {
        let comparison = bench.compare(&workload, &[Stock, Peer, Cold, Warm, Keyed], &[])?;
        results.push((workload, comparison));
    }
    let (mut times, mut ratios, mut details) = (Vec::new(), Vec::new(), Vec::new());
    for (Workload { name, target, .. }, it) in &results {
        let medians = [Stock, Peer, Cold, Warm, Keyed].map(|variant| time(it.median(variant)));
        let target = if bench.install.is_mariadb() { *target } else { mysql_target(name) };
        times.push([&[name.clone()][..], &medians].concat());
        ratios.push(vec![
            name.clone(),
            cell(ratio(it, Cold, Keyed), |ratio| ratio.at_most(target)),
            warm_ratio(it, if bench.install.is_mariadb() { WARM_TARGET } else { target }),
            cell(ratio(it, Stock, Cold), |ratio| ratio.to_string()),
            cell(ratio(it, Peer, Cold), Ratio::above_one),
        ]);
        for (variant, samples) in it.0.iter().filter(|(variant, _)| **variant >= Cold) {
            let (first, last) = (&samples[0], &samples[samples.len() - 1]);
            details.push(vec![
                name.clone(),
                variant.name(),
                format!("{} to {}", duration(first.seconds), duration(last.seconds)),
                cell(it.median(*variant), |sample| count(sample.rows_read)),
                cell(it.median(*variant), |sample| count(sample.scans)),
            ]);
        }
    }
    let header = ["Workload", "Stock", "MySQL 8.4", "Cold", "Warm", "Keyed"];
    report::table("Time to catch up", &header, &times);
    let header = ["Workload", "Cold / keyed", "Warm / keyed", "Stock / cold", "MySQL / cold"];
    report::table("Ratios", &header, &ratios);
    let header = ["Workload", "Variant", "Range", "Rows read", "Builds and scans"];
    report::table("Spread and work done", &header, &details);
    if let Some(path) = &bench.args.chart {
        std::fs::write(path, chart::svg(&bench.install.name, &results))?;
    }
    Ok(())
}

fn mysql_target(workload: &str) -> f64 {
    if workload.starts_with("blog") { 3.0 } else { 2.0 }
}

/// Ten times the rows, and ten times the changes.
pub fn scale(bench: &Bench) -> Result<()> {
    let small = bench.compare(&bench.workload("blog-x20")?, &[Cold, Keyed], &[])?;
    let large = bench.compare(&bench.ten_million_rows()?, &[Cold, Keyed], &[])?;
    let rows = [Cold, Keyed].map(|variant| {
        let (small, large) = (small.median(variant), large.median(variant));
        let growth = cell(Ratio::of(large, small), |ratio| match variant {
            Cold => ratio.at_most(12.0),
            _ => ratio.to_string(),
        });
        vec![variant.name(), time(small), time(large), growth]
    });
    let header = ["Variant", "blog-x20", "blog-x200", "Ratio"];
    report::table("Ten million rows against one million", &header, &rows);
    Ok(())
}

pub fn pool(bench: &Bench) -> Result<()> {
    let workload = bench.ten_million_rows()?;
    let table_bytes = Recording::cached(&bench.install, &workload, false)?.table_bytes;
    let option = format!("--innodb-buffer-pool-size={}M", ((table_bytes / 4) >> 20).max(8));
    let it = bench.compare(&workload, &[Cold, Warm, Keyed], &[&option])?;
    let row = vec![
        cell(it.median(Cold), |it| format!("{:.1}", table_bytes as f64 / it.pool_bytes as f64)),
        time(it.median(Cold)),
        time(it.median(Warm)),
        time(it.median(Keyed)),
        cell(ratio(&it, Cold, Keyed), |ratio| ratio.to_string()),
        cell(ratio(&it, Warm, Keyed), |ratio| ratio.to_string()),
    ];
    let header = ["Table / pool", "Cold", "Warm", "Keyed", "Cold / keyed", "Warm / keyed"];
    report::table("blog-x200 in a small buffer pool", &header, &[row]);
    Ok(())
}

/// Stock stops scanning at the row, so where that lies matters.
pub fn one_change(bench: &Bench) -> Result<()> {
    let mut rows = Vec::new();
    for (place, id) in [("last", "{rows}"), ("middle", "{rows} DIV 2"), ("early", "{rows} DIV 20")]
    {
        let workload = Workload {
            name: format!("one-change-{place}"),
            work: vec![format!("UPDATE t SET value = value + 1 WHERE id = {id}")],
            ..bench.workload("blog-x20")?
        };
        let it = bench.compare(&workload, &[Stock, Cold], &[])?;
        let cost = cell(ratio(&it, Cold, Stock), |ratio| ratio.at_most(1.3));
        rows.push(vec![place.into(), time(it.median(Stock)), time(it.median(Cold)), cost]);
    }
    let header = ["Row", "Stock", "Cold", "Cold / stock"];
    report::table("One change to blog-x20's table", &header, &rows);
    Ok(())
}

pub fn parallel(bench: &Bench) -> Result<()> {
    let options: &[&str] = if bench.install.is_mariadb() {
        &["--slave-parallel-threads=4", "--slave-parallel-mode=optimistic"]
    } else {
        &["--replica-parallel-workers=4"]
    };
    let it = bench.compare(&bench.workload("single-row-transactions")?, &[Cold, Keyed], options)?;
    let cost = cell(ratio(&it, Cold, Keyed), |ratio| ratio.at_most(1.5));
    let row = vec![time(it.median(Cold)), time(it.median(Keyed)), cost];
    let title = "single-row-transactions on 4 optimistic workers";
    report::table(title, &["Cold", "Keyed", "Cold / keyed"], &[row]);
    Ok(())
}

pub fn budget(bench: &Bench) -> Result<()> {
    let option = "--loose-pk-guard-index-memory=1M";
    let it = bench.compare(&bench.workload("blog-x20")?, &[Peer, Cold], &[option])?;
    let row = vec![
        time(it.median(Cold)),
        cell(it.median(Cold), |sample| count(sample.rows_read)),
        time(it.median(Peer)),
        cell(ratio(&it, Peer, Cold), Ratio::above_one),
    ];
    let header = ["Plugin", "Rows read", "MySQL 8.4", "MySQL / plugin"];
    report::table("blog-x20 under a budget of 1 MiB", &header, &[row]);
    Ok(())
}

fn ratio(comparison: &Comparison, variant: Variant, base: Variant) -> Option<Ratio> {
    Ratio::of(comparison.median(variant), comparison.median(base))
}

fn warm_ratio(comparison: &Comparison, target: f64) -> String {
    let mut samples = comparison.0.get(&Warm).into_iter().flatten();
    let was_warm = samples.all(|sample| sample.scans == 0 && sample.index_bytes > 0);
    cell(ratio(comparison, Warm, Keyed), |ratio| match was_warm {
        true => ratio.at_most(target),
        false => format!("{ratio} (**invalid**: the index was not complete)"),
    })
}
