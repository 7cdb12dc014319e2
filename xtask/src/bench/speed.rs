//! The measures that compare times to catch up.

use super::comparison::Comparison;
use super::ratio::Ratio;
use super::recording::Recording;
use super::replay::Variant::{Cold, Keyed, OtherCold, OtherWarm, Peer, Stock, Warm};
use super::report::{self, cell, count, duration, time};
use super::workload::Workload;
use super::{Bench, chart, instructions};
use anyhow::Result;

const WARM_TARGET: f64 = 1.1;

pub fn workloads(bench: &Bench) -> Result<()> {
    let mut results = Vec::new();
    for workload in bench.chosen_workloads()? {
        let comparison = bench.compare(
            &workload,
            &[Stock, Peer, OtherCold, Cold, Keyed, Warm, OtherWarm],
            &[],
        )?;
        results.push((workload, comparison));
    }
    let (mut times, mut ratios, mut details) = (Vec::new(), Vec::new(), Vec::new());
    for (Workload { name, target, .. }, it) in &results {
        let medians = [Stock, Peer, Cold, Warm, Keyed].map(|variant| time(it.median(variant)));
        let target = if bench.install.is_mariadb() { *target } else { mysql_target(name) };
        times.push([&[name.clone()][..], &medians].concat());
        ratios.push(vec![
            name.clone(),
            cell(it.ratio(Cold, Keyed), |ratio| ratio.at_most(target)),
            warm_ratio(it, if bench.install.is_mariadb() { WARM_TARGET } else { target }),
            cell(it.ratio(Stock, Cold), |ratio| ratio.to_string()),
            cell(it.ratio(Peer, Cold), Ratio::above_one),
        ]);
        for (variant, samples) in it.0.iter().filter(|(variant, _)| **variant >= Cold) {
            let seconds = || samples.iter().map(|sample| sample.seconds);
            let (least, most) = (seconds().fold(f64::MAX, f64::min), seconds().fold(0.0, f64::max));
            details.push(vec![
                name.clone(),
                variant.name(),
                samples.len().to_string(),
                format!("{} to {}", duration(least), duration(most)),
                cell(it.median(*variant), |sample| count(sample.rows_read)),
                cell(it.median(*variant), |sample| count(sample.scans)),
            ]);
        }
    }
    let header = ["Workload", "Stock", "MySQL 8.4", "Cold", "Warm", "Keyed"];
    report::table("Time to catch up", &header, &times);
    let header = ["Workload", "Cold / keyed", "Warm / keyed", "Stock / cold", "MySQL / cold"];
    report::table("Ratios", &header, &ratios);
    let header = ["Workload", "Variant", "Runs", "Range", "Rows read", "Builds and scans"];
    report::table("Spread and work done", &header, &details);
    if let Some(path) = &bench.args.chart {
        std::fs::write(path, chart::svg(&bench.install.name, &results))?;
    }
    if bench.args.against.is_some() {
        against_the_other_build(&results);
    }
    if !bench.args.no_instructions {
        unsettled_in_instructions(bench, &results)?;
    }
    Ok(())
}

fn against_the_other_build(results: &[(Workload, Comparison)]) {
    let row = |(workload, it): &(Workload, Comparison)| {
        let pairs = [(OtherCold, Keyed), (OtherWarm, Keyed), (Cold, OtherCold), (Warm, OtherWarm)];
        let ratios =
            pairs.map(|(variant, base)| cell(it.ratio(variant, base), |it| it.to_string()));
        [&[workload.name.clone()][..], &ratios].concat()
    };
    let header =
        ["Workload", "Its cold / keyed", "Its warm / keyed", "Cold / its cold", "Warm / its warm"];
    report::table("Against the other build", &header, &results.iter().map(row).collect::<Vec<_>>());
}

fn unsettled_in_instructions(bench: &Bench, results: &[(Workload, Comparison)]) -> Result<()> {
    let mut rows = Vec::new();
    for (workload, _) in results.iter().filter(|(_, it)| !it.is_settled()) {
        let keyed = instructions::to_catch_up(bench, workload, Keyed)?;
        let mut row = vec![workload.name.clone(), count(keyed)];
        for variant in [Cold, Warm, OtherCold, OtherWarm] {
            let counted =
                bench.wants(variant).then(|| instructions::to_catch_up(bench, workload, variant));
            row.push(cell(counted.transpose()?, |it| format!("{:.2}", it as f64 / keyed as f64)));
        }
        rows.push(row);
    }
    if !rows.is_empty() {
        let title = "Instructions of all threads over keyed, at a tenth of the size, where time did not settle";
        report::table(
            title,
            &["Workload", "Keyed", "Cold", "Warm", "Other cold", "Other warm"],
            &rows,
        );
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
        // These did not run in pairs.
        let growth =
            cell(Ratio::of(large.cloned().as_slice(), small.cloned().as_slice()), |ratio| {
                match variant {
                    Cold => ratio.at_most(12.0),
                    _ => ratio.to_string(),
                }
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
        cell(it.ratio(Cold, Keyed), |ratio| ratio.to_string()),
        cell(it.ratio(Warm, Keyed), |ratio| ratio.to_string()),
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
        let cost = cell(it.ratio(Cold, Stock), |ratio| ratio.at_most(1.3));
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
    let cost = cell(it.ratio(Cold, Keyed), |ratio| ratio.at_most(1.5));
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
        cell(it.ratio(Peer, Cold), Ratio::above_one),
    ];
    let header = ["Plugin", "Rows read", "MySQL 8.4", "MySQL / plugin"];
    report::table("blog-x20 under a budget of 1 MiB", &header, &[row]);
    Ok(())
}

fn warm_ratio(comparison: &Comparison, target: f64) -> String {
    let mut samples = comparison.0.get(&Warm).into_iter().flatten();
    let was_warm = samples.all(|sample| sample.scans == 0 && sample.index_bytes > 0);
    cell(comparison.ratio(Warm, Keyed), |ratio| match was_warm {
        true => ratio.at_most(target),
        false => format!("{ratio} (**invalid**: the index was not complete)"),
    })
}
