//! `cargo xtask demo`: both of the plugin's jobs, on real servers.

use crate::bench::recording::{self, Recording};
use crate::bench::replay::{Replay, Sample, Variant};
use crate::bench::report::{self, count, duration};
use crate::bench::workload::Workload;
use crate::build;
use crate::process::announce;
use crate::servers::Choice;
use anyhow::{Result, ensure};
use std::io::IsTerminal;
use testkit::{Connection, Install, Plugin};

const REQUIRES_PRIMARY_KEY: u16 = 1173;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
}

pub fn run(args: &Args) -> Result<()> {
    let install = build::for_server(args.choice.server()?)?;
    guard(&install)?;
    accelerator(&install)
}

fn guard(install: &Install) -> Result<()> {
    println!("\n## The guard\n");
    let primary = recording::server(install).binlog().plugin(Plugin::Available).start();
    let session = &mut primary.connect();
    let keyless = "CREATE TABLE visits (page VARCHAR(80), seen DATETIME) ENGINE=MyISAM";
    if install.is_mariadb() {
        show(session, "SET GLOBAL innodb_force_primary_key = ON", None)?;
    }
    show(session, keyless, None)?;
    show(session, "DROP TABLE visits", None)?;
    show(session, "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'", None)?;
    show(session, keyless, None)?;
    session.warnings().iter().for_each(|it| println!("  {} {}: {}", it.level, it.code, it.message));
    show(session, "DROP TABLE visits", None)?;
    show(session, "SET GLOBAL pk_guard_mode = ENFORCE", None)?;
    show(session, keyless, Some(REQUIRES_PRIMARY_KEY))?;
    show(session, "CREATE TABLE visits (id SERIAL PRIMARY KEY, page VARCHAR(80))", None)
}

/// Prints a statement and the server's answer, which must be the error `expected`, or none.
fn show(session: &mut Connection, sql: &str, expected: Option<u16>) -> Result<()> {
    let error = session.try_run(sql).err();
    println!("> {sql};\n  {}", error.as_ref().map_or("OK".into(), ToString::to_string));
    ensure!(error.map(|error| error.code) == expected, "that is not the answer expected");
    Ok(())
}

fn accelerator(install: &Install) -> Result<()> {
    let blog = Workload::built_in("blog")?;
    println!("\n## The accelerator\n");
    println!("A replica with {} rows applies: {}\n", count(blog.rows), blog.work.join("; "));
    let (first, second) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let keyless = Recording::make(install, &blog, false, first.path());
    let keyed = Recording::make(install, &blog, true, second.path());

    let mut results = Vec::new();
    // One hiccup of the machine can double a run that takes milliseconds.
    for (name, recording, variant, runs) in [
        ("No key, stock", &keyless, Variant::Stock, 1),
        ("No key, with pk_guard", &keyless, Variant::Cold, 5),
        ("Primary key, stock", &keyed, Variant::Keyed, 5),
    ] {
        announce(format!("{name}: deleting {} rows", count(recording.changes)));
        let samples = (0..runs).map(|_| catch_up(install, recording, variant));
        let mut samples = samples.collect::<Result<Vec<_>>>()?;
        samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        results.push((name, samples.swap_remove(runs / 2)));
    }
    let stock = results[0].1.seconds;
    let rows = results.iter().map(|(name, Sample { seconds, rows_read, .. })| {
        let speed = format!("{}×", count((stock / seconds).round() as u64));
        vec![name.to_string(), duration(*seconds), count(*rows_read), speed]
    });
    let header = ["Replica", "Time", "Rows read", "Speed"];
    report::table("Catching up", &header, &rows.collect::<Vec<_>>());
    println!("\nThe two short times are medians of five runs, each on a freshly started replica.");
    println!("Each replica ended with the primary's rows ({}).", keyless.contents);
    Ok(())
}

fn catch_up(install: &Install, recording: &Recording, variant: Variant) -> Result<Sample> {
    let mut replay = Replay::start(recording, recording.replica(install), variant);
    replay.warm_up()?;
    let line_end = if std::io::stderr().is_terminal() { '\r' } else { '\n' };
    let sample = replay.time(f64::INFINITY, |seconds, share| {
        let bar = "#".repeat((share * 40.0) as usize);
        eprint!("    [{bar:<40}] {:3.0}% after {seconds:.0} s{line_end}", share * 100.0);
    })?;
    eprintln!("    {:<64}", format!("caught up after {}", duration(sample.seconds)));
    replay.ensure_rows_agree()?;
    Ok(sample)
}
