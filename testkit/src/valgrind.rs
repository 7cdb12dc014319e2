//! Runs every server that has the plugin under valgrind's memcheck, when the environment asks.

/// The environment variable that names the directory for valgrind's logs.
pub const LOG_DIRECTORY: &str = "PK_GUARD_TEST_VALGRIND";
/// The lines before and after each report in a log.
pub const MARKERS: [&str; 2] = ["REPORT-BEGIN", "REPORT-END"];
pub(crate) const SERVER_OPTIONS: &[&str] = &[
    // By default InnoDB reserves 8 TiB of address space, which valgrind cannot give.
    "--loose-innodb-buffer-pool-size-max=256M",
    // A session keeps its first block for the next statement, which hides a use of freed memory.
    "--loose-query-prealloc-size=1024",
    "--query-alloc-block-size=1024",
];

pub fn is_on() -> bool {
    std::env::var_os(LOG_DIRECTORY).is_some()
}

pub(crate) fn command() -> Vec<String> {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("unnamed");
    [
        "valgrind",
        "--error-limit=no",
        "--num-callers=40",
        // Leaks are found only in servers that are shut down, not killed.
        "--leak-check=full",
        "--show-leak-kinds=definite",
        "--errors-for-leak-kinds=definite",
        // The server's threads spin while they wait for each other.
        "--fair-sched=yes",
        &format!("--error-markers={}", MARKERS.join(",")),
        &format!("--log-file=%q{{{LOG_DIRECTORY}}}/{test}.%p.log"),
    ]
    .map(String::from)
    .into()
}
