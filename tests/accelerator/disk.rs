//! Indexes that do not fit in memory, and a disk that lets them down.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use testkit::{quote_text, served, wait_until};

use crate::pair::Pair;

const ROWS: u64 = 40_000;
/// A sixteenth of the index.
const MEMORY: u64 = ROWS * 14 / 16;
const FROM_THE_END: &str = "ORDER BY id DESC LIMIT 2000";

fn short_of_memory(faults: &str) -> Pair {
    Pair::with(|it| it.option(format!("--loose-pk-guard-index-memory={MEMORY}")).faults(faults))
}

fn disk_bytes(pair: &mut Pair) -> u64 {
    pair.on_replica.status("Pk_guard_index_disk_bytes")
}

/// The server's descriptors for files without a name, with the directory of each.
fn nameless_files(pair: &Pair) -> Vec<(PathBuf, PathBuf)> {
    let descriptors = fs::read_dir(format!("/proc/{}/fd", pair.replica.pid())).unwrap();
    let links = descriptors
        .filter_map(|it| Some((it.as_ref().ok()?.path(), fs::read_link(it.ok()?.path()).ok()?)));
    let nameless = links.filter(|(_, target)| target.to_string_lossy().ends_with("(deleted)"));
    nameless.map(|(link, target)| (link, target.parent().unwrap().into())).collect()
}

fn index_file(pair: &Pair, directory: &Path) -> Option<PathBuf> {
    let directory = directory.canonicalize().unwrap();
    nameless_files(pair).into_iter().find(|(_, it)| *it == directory).map(|(link, _)| link)
}

#[test]
fn with_a_sixteenth_of_the_memory_a_table_is_read_once() {
    let mut pair = short_of_memory("");
    let single_rows: String = (1..=200)
        .map(|it| {
            let id = it * 7919 % ROWS;
            format!(
                "UPDATE t SET value = 20 WHERE id = {id} LIMIT 1; INSERT t VALUES (-{it}, 0);
                 DELETE FROM t WHERE id = {id} LIMIT 1;"
            )
        })
        .collect();
    for options in served(["ENGINE=InnoDB", "ENGINE=MyISAM", "PARTITION BY HASH (id) PARTITIONS 3"])
    {
        pair.fill("t", ROWS, options);
        let cost = pair.replicate(format!(
            "DELETE FROM t WHERE value = 5; UPDATE t SET value = value + 1 ORDER BY CRC32(id);
             UPDATE t SET id = 0, value = 0 WHERE id % 4 = 1; {single_rows} DELETE FROM t WHERE id = 0"
        ));
        assert_eq!((cost.builds, cost.fallbacks), (1, 0), "{options}");
        assert!(cost.reads <= 4 * ROWS, "{options}: {cost:?}");
        assert!(pair.index_bytes() <= MEMORY && disk_bytes(&mut pair) > 0, "{options}");
        let shown = "SELECT STATE, DISK_BYTES > 0 FROM information_schema.PK_GUARD_INDEXES";
        assert_eq!(pair.on_replica.rows(shown), [["READY", "1"]]);
        pair.assert_same("t");
    }
    pair.replicate("DROP TABLE t");
    wait_until("the file is gone", || index_file(&pair, &pair.replica.datadir()).is_none());
    assert_eq!(
        (disk_bytes(&mut pair), pair.on_replica.status("Pk_guard_index_disk_errors")),
        (0, 0)
    );
}

#[test]
fn the_file_is_private_has_no_name_and_holds_no_value() {
    let mut pair = short_of_memory("");
    let elsewhere = pair.replica.directory().join("index's home");
    let set_directory =
        |it: &Path| format!("SET GLOBAL pk_guard_index_dir = {}", quote_text(it.to_str().unwrap()));
    assert!(pair.on_replica.fails(set_directory(&elsewhere), 1231).contains("No such file"));
    pair.on_replica.fails("SET GLOBAL pk_guard_index_dir = NULL", 1231);
    assert_eq!(pair.on_replica.scalar("SELECT @@pk_guard_index_dir"), "");
    fs::create_dir(&elsewhere).unwrap();
    let schemas = pair.on_replica.column("SHOW DATABASES");

    for directory in [pair.replica.datadir(), elsewhere.clone()] {
        pair.replicate(format!(
            "CREATE OR REPLACE TABLE t (id INT, note CHAR(8)); INSERT t SELECT seq, 'a secret' FROM seq_1_to_{ROWS};
             DELETE FROM t {FROM_THE_END}"
        ));
        let file = index_file(&pair, &directory).expect("an index file");
        let (bytes, metadata) = (fs::read(&file).unwrap(), fs::metadata(&file).unwrap());
        assert_eq!((metadata.mode() & 0o777, metadata.nlink()), (0o600, 0));
        assert!(bytes.len() as u64 > 10 * ROWS && !bytes.windows(6).any(|it| it == b"secret"));
        assert_eq!(pair.on_replica.column("SHOW DATABASES"), schemas);
        pair.on_replica.run(set_directory(&elsewhere));
    }
    pair.replica.kill();
    assert_eq!(fs::read_dir(elsewhere).unwrap().count(), 0);
}

#[test]
fn an_index_moves_between_memory_and_disk_without_a_new_scan() {
    let mut pair = Pair::start();
    let on_disk = |pair: &mut Pair| {
        pair.on_replica.column(
            "SELECT TABLE_NAME FROM information_schema.PK_GUARD_INDEXES WHERE DISK_BYTES > 0",
        )
    };
    pair.on_replica.run(format!("SET GLOBAL pk_guard_index_memory = {}", ROWS * 21));
    for table in ["a", "b"] {
        pair.fill(table, ROWS, "");
        pair.warm(table);
    }
    assert_eq!(on_disk(&mut pair), ["a"]);
    let cost = pair.cost_of(|pair| {
        pair.on_replica.run(format!("SET GLOBAL pk_guard_index_memory = {MEMORY} * 3"));
        assert_eq!(on_disk(pair), ["a", "b"]);
        pair.replicate(format!("DELETE FROM a {FROM_THE_END}; DELETE FROM b {FROM_THE_END}"));
        pair.on_replica.run("SET GLOBAL pk_guard_index_memory = DEFAULT");
        wait_until("both are back in memory", || disk_bytes(pair) == 0);
        pair.replicate(format!("DELETE FROM a {FROM_THE_END}; DELETE FROM b {FROM_THE_END}"));
    });
    assert_eq!((cost.builds, cost.fallbacks), (0, 0));
    ["a", "b"].into_iter().for_each(|table| pair.assert_same(table));
}

#[test]
fn the_disk_limit_holds_and_a_table_that_fits_neither_is_over_budget() {
    let mut pair = short_of_memory("");
    let set_limit = |pair: &mut Pair, bytes: u64| {
        pair.on_replica.run(format!("SET GLOBAL pk_guard_index_disk = {bytes}"));
    };
    pair.fill("t", ROWS, "");
    set_limit(&mut pair, ROWS * 4);
    assert!(pair.replicate(format!("DELETE FROM t {FROM_THE_END}")).fallbacks > 0);
    pair.wait_for_builds();
    let state = "SELECT STATE FROM information_schema.PK_GUARD_INDEXES";
    assert_eq!(pair.on_replica.column(state), ["OVER BUDGET"]);
    assert_eq!(pair.replica.log_lines_with("bytes of pk_guard_index_disk").len(), 1);

    set_limit(&mut pair, ROWS * 64);
    assert_eq!(pair.replicate(format!("DELETE FROM t {FROM_THE_END}")).fallbacks, 0);
    let length = fs::metadata(index_file(&pair, &pair.replica.datadir()).unwrap()).unwrap().len();
    assert!(length <= ROWS * 64 && (1..=ROWS * 64).contains(&disk_bytes(&mut pair)));
    set_limit(&mut pair, 0);
    assert_eq!(disk_bytes(&mut pair), 0);
    pair.replicate(format!("DELETE FROM t {FROM_THE_END}"));
    pair.assert_same("t");
}

#[track_caller]
fn assert_unharmed(pair: &mut Pair, cause: &str) {
    for _ in 0..2 {
        pair.replicate(format!("UPDATE t SET value = value + 1 {FROM_THE_END}"));
    }
    pair.wait_for_builds();
    pair.assert_same("t");
    let mut lines = pair.replica.log_lines_with("pk_guard:");
    lines.retain(|line| !["starting with", "tmpfs", "injected"].iter().any(|it| line.contains(it)));
    assert!(lines.len() == 1 && lines[0].contains(cause), "{lines:?}");
    let has_failed = pair.on_replica.status("Pk_guard_index_disk_errors") > 0;
    assert_eq!(has_failed, lines[0].contains("failed"));
    assert_eq!(pair.link.retries(), 0);
}

#[test]
fn a_disk_that_is_full_failing_or_closed_to_us_costs_speed_and_one_line() {
    let mut pair = short_of_memory("none");
    pair.fill("t", ROWS, "");
    for (faults, directory, cause) in [
        ("disk_write=9", "", "No space left"),
        ("disk_read=50", "", "Input/output error"),
        ("none", "no such directory", "No such file"),
    ] {
        // Off, it forgets the table, which would otherwise be built as the server starts.
        pair.on_replica.run("SET GLOBAL pk_guard_accelerate = OFF");
        pair.replica.stop();
        fs::write(pair.replica.directory().join("error.log"), "").unwrap();
        let option = format!("--loose-pk-guard-index-dir={directory}");
        pair.replica.reconfigure(|it| it.faults(faults).option(option));
        pair.start_replica_again();
        assert_unharmed(&mut pair, cause);
    }
    pair.on_replica.run("SET GLOBAL pk_guard_index_dir = ''");
    assert_eq!(pair.replicate(format!("DELETE FROM t {FROM_THE_END}")).fallbacks, 0);
}

/// The server gets a file system of its own, in a namespace that ends with it.
#[test]
fn a_file_system_that_is_read_only_or_nearly_full_is_left_alone() {
    for (options, cause) in [("ro", "Read-only file system"), ("size=400k", "can spare")] {
        let mount = format!("mount -t tmpfs -o {options} none /mnt && exec \"$@\"");
        let mut pair = Pair::with(|replica| {
            replica
                .wrapper(["unshare", "--map-root-user", "--mount", "sh", "-c", &mount, "sh"])
                .option(format!("--loose-pk-guard-index-memory={MEMORY}"))
                .option("--loose-pk-guard-index-dir=/mnt")
        });
        pair.fill("t", ROWS, "");
        assert_unharmed(&mut pair, cause);
        assert_eq!(disk_bytes(&mut pair), 0);
    }
}

#[test]
fn a_damaged_file_costs_one_scan_and_one_line() {
    let mut pair = short_of_memory("");
    let overwrite = |file: &File| {
        let length = file.metadata().unwrap().len();
        (0..length).step_by(700).for_each(|at| file.write_all_at(b"damage", at).unwrap());
    };
    let truncate = |file: &File| file.set_len(0).unwrap();
    for (engine, damage) in [("InnoDB", &overwrite as &dyn Fn(&File)), ("MyISAM", &truncate)] {
        pair.fill("t", ROWS, &format!("ENGINE={engine}"));
        pair.warm("t");
        pair.wait_for_builds();
        fs::write(pair.replica.directory().join("error.log"), "").unwrap();
        pair.on_replica.run("SET GLOBAL pk_guard_index_disk = DEFAULT");
        let file = index_file(&pair, &pair.replica.datadir()).unwrap();
        damage(&File::options().write(true).open(file).unwrap());
        let cost = pair.cost_of(|pair| assert_unharmed(pair, "the index file"));
        assert!(cost.builds == 1 && cost.fallbacks <= 1, "{engine}: {cost:?}");
    }
}
