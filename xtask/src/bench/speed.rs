//! The measures that compare times to catch up.

use super::chart::Chart;
use super::comparison::Comparison;
use super::ratio::Ratio;
use super::recording::{self, Recording};
use super::replay::Variant::{Cold, Keyed, OtherCold, OtherWarm, Peer, Stock, Warm};
use super::report::{self, cell, count, duration, time};
use super::workload::Workload;
use super::{Bench, chart, instructions};
use anyhow::Result;

const WARM_TARGET: f64 = 1.0;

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
    let [mut times, mut ratios, mut processor, mut details]: [Vec<_>; 4] = Default::default();
    for (Workload { name, target, .. }, it) in &results {
        let medians = [Stock, Peer, Cold, Warm, Keyed].map(|variant| time(it.median(variant)));
        times.push([&[name.clone()][..], &medians].concat());
        ratios.push(vec![
            name.clone(),
            cell(it.ratio(Cold, Keyed), |ratio| ratio.at_most(*target)),
            warm_ratio(it, WARM_TARGET),
            cell(it.ratio(Stock, Cold), |ratio| ratio.to_string()),
            cell(it.ratio(Peer, Cold), Ratio::above_one),
        ]);
        let by_processor = |variant| cell(it.processor_ratio(variant, Keyed), |it| it.to_string());
        let keyed = cell(it.median(Keyed), |sample| duration(sample.processor_seconds));
        processor.push(vec![name.clone(), keyed, by_processor(Cold), by_processor(Warm)]);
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
    let warm = results.iter().map(|(_, it)| Some(it.ratio(Warm, Keyed)?.value.ln()));
    if let Some(sum) = warm.sum::<Option<f64>>() {
        println!(
            "\nThe geometric mean of warm / keyed is {:.2}.",
            (sum / results.len() as f64).exp()
        );
    }
    let header = ["Workload", "Keyed", "Cold / keyed", "Warm / keyed"];
    report::table("Processor time of all threads", &header, &processor);
    let header = ["Workload", "Variant", "Runs", "Range", "Rows read", "Builds and scans"];
    report::table("Spread and work done", &header, &details);
    if let Some(path) = &bench.args.chart {
        std::fs::write(path, chart::svg(chart_of(&bench.install.name, &results)))?;
    }
    if bench.args.against.is_some() {
        against_the_other_build(&results);
    }
    if !bench.args.no_instructions {
        unsettled_in_instructions(bench, &results)?;
    }
    Ok(())
}

fn chart_of(server: &str, results: &[(Workload, Comparison)]) -> Chart<'static> {
    let bars = |it: &Comparison| [Stock, Peer, Cold, Warm].map(|variant| it.ratio(variant, Keyed));
    Chart {
        title: format!(
            "Time to catch up with no key, as a multiple of the time with one ({server})"
        ),
        series: &[
            ("stock", "#999999"),
            ("MySQL 8.4", "#e69f00"),
            ("pk_guard, cold", "#0072b2"),
            ("pk_guard, warm", "#56b4e9"),
        ],
        groups: results
            .iter()
            .map(|(workload, it)| (workload.name.clone(), bars(it).into()))
            .collect(),
        least: 0.5,
        note: "Shorter is better. Logarithmic scale; > marks a run stopped at the time limit.",
    }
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
        let cost = cell(it.ratio(Cold, Stock), |ratio| ratio.at_most(1.0));
        rows.push(vec![place.into(), time(it.median(Stock)), time(it.median(Cold)), cost]);
    }
    let header = ["Row", "Stock", "Cold", "Cold / stock"];
    report::table("One change to blog-x20's table", &header, &rows);
    Ok(())
}

pub fn parallel(bench: &Bench) -> Result<()> {
    let options = recording::workers(&bench.install, 4);
    let options: Vec<_> = options.iter().map(String::as_str).collect();
    let it =
        bench.compare(&bench.workload("single-row-transactions")?, &[Cold, Keyed], &options)?;
    let cost = cell(it.ratio(Cold, Keyed), |ratio| ratio.at_most(1.5));
    let row = vec![time(it.median(Cold)), time(it.median(Keyed)), cost];
    let title = "single-row-transactions on 4 optimistic workers";
    report::table(title, &["Cold", "Keyed", "Cold / keyed"], &[row]);
    Ok(())
}

/// An index in memory takes about 14 bytes a row.
pub fn budget(bench: &Bench) -> Result<()> {
    let mut rows = Vec::new();
    for name in ["blog-x20", "update-all-scattered", "single-row-transactions"] {
        let workload = bench.workload(name)?;
        let memory = workload.rows * 14 / 16;
        let option = format!("--loose-pk-guard-index-memory={memory}");
        let it = bench.compare(&workload, &[Cold, Keyed], &[&option])?;
        rows.push(vec![
            name.into(),
            count(memory),
            time(it.median(Cold)),
            time(it.median(Keyed)),
            cell(it.ratio(Cold, Keyed), |ratio| ratio.at_most(3.0)),
            cell(it.median(Cold), |it| {
                format!("{:.2}", it.rows_read as f64 / workload.rows as f64)
            }),
        ]);
    }
    let header = ["Workload", "Memory", "Cold", "Keyed", "Cold / keyed", "Reads for each row"];
    report::table("With memory for a sixteenth of the index", &header, &rows);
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
