//! The numbers in `SHOW GLOBAL STATUS LIKE 'Pk_guard%'`.

use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A number that the server reads in place.
pub struct Counter(AtomicU64);

impl Counter {
    pub fn increment(&self) {
        self.add(1);
    }

    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn subtract(&self, amount: u64) {
        self.0.fetch_sub(amount, Relaxed);
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub const fn place(&self) -> &AtomicU64 {
        &self.0
    }
}

macro_rules! counters {
    ($($(#[$condition:meta])? $counter:ident = $name:literal,)*) => {
        $($(#[$condition])? pub static $counter: Counter = Counter(AtomicU64::new(0));)*
        pub const ALL: &[(&CStr, &Counter)] = &[$($(#[$condition])? ($name, &$counter),)*];
    };
}

counters! {
    REFUSED = c"Pk_guard_refused",
    WARNED = c"Pk_guard_warned",
    BYPASSED = c"Pk_guard_bypassed",
    GENERATED = c"Pk_guard_generated",
    UNJUDGED = c"Pk_guard_unjudged",
    VERDICTS_DROPPED = c"Pk_guard_verdicts_dropped",

    WRITES_REFUSED = c"Pk_guard_writes_refused",
    WRITES_WARNED = c"Pk_guard_writes_warned",

    BARRIERS_PASSED = c"Pk_guard_barriers_passed",
    BARRIER_WAIT_SECONDS = c"Pk_guard_barrier_wait_seconds",
    PANICS = c"Pk_guard_panics",

    ACCELERATOR_RUNNING = c"Pk_guard_accelerator_running",
    LOOKUPS = c"Pk_guard_lookups",
    FALLBACK_SCANS = c"Pk_guard_fallback_scans",
    FALLBACK_SCANS_MISS = c"Pk_guard_fallback_scans_miss",
    FALLBACK_SCANS_MEMORY = c"Pk_guard_fallback_scans_memory",
    FALLBACK_SCANS_BLOCKED = c"Pk_guard_fallback_scans_blocked",
    FALLBACK_SCANS_OUTDATED = c"Pk_guard_fallback_scans_outdated",
    FALLBACK_SCANS_CONTENDED = c"Pk_guard_fallback_scans_contended",
    FALLBACK_SCANS_UNSUPPORTED = c"Pk_guard_fallback_scans_unsupported",
    FALLBACK_SCANS_PANIC = c"Pk_guard_fallback_scans_panic",
    INDEX_BUILDS = c"Pk_guard_index_builds",
    INDEX_EVICTIONS = c"Pk_guard_index_evictions",
    TABLES_OVER_BUDGET = c"Pk_guard_tables_over_budget",
    INDEX_BYTES = c"Pk_guard_index_bytes",
    INDEX_DISK_BYTES = c"Pk_guard_index_disk_bytes",
    INDEX_DISK_READS = c"Pk_guard_index_disk_reads",
    INDEX_DISK_ERRORS = c"Pk_guard_index_disk_errors",
    READ_AHEAD_ROWS = c"Pk_guard_read_ahead_rows",
    READ_AHEAD_LATE_ROWS = c"Pk_guard_read_ahead_late_rows",
    WAITING_ROW_SCANS = c"Pk_guard_waiting_row_scans",
    INDEPENDENT_TRANSACTIONS = c"Pk_guard_independent_transactions",
    #[cfg(any(test, feature = "test-faults"))]
    TEST_CALLS = c"Pk_guard_test_calls",
}

/// The library stays mapped after UNINSTALL, so a new INSTALL has to start the numbers again.
pub fn reset() {
    for (_, counter) in ALL {
        counter.set(0);
    }
}
