//! Faults on request, so that tests reach the failure paths. Only the `test-faults` feature has them.
//!
//! The server's environment variable `PK_GUARD_TEST_FAULTS` lists faults, as `name` (strikes every
//! time) or `name=N` (every Nth time). The name of an entry point makes it panic, and with
//! `starve:` before it, makes the system refuse every allocation during the call. With `hold:`
//! before it, the call waits for as long as the data directory has a file named `hold`.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use once_cell::sync::OnceCell;

const VARIABLE: &str = "PK_GUARD_TEST_FAULTS";

struct Fault {
    name: String,
    period: u64,
    chances: AtomicU64,
}

static FAULTS: OnceCell<Vec<Fault>> = OnceCell::new();

thread_local! {
    static IS_STARVING: Cell<bool> = const { Cell::new(false) };
}

pub fn read_environment() {
    if let Ok(list) = std::env::var(VARIABLE) {
        FAULTS.get_or_init(|| list.split(',').map(Fault::parse).collect());
    }
}

pub fn warn_of_any() {
    if let Some(faults) = FAULTS.get() {
        let names: Vec<_> = faults.iter().map(|fault| fault.name.as_str()).collect();
        log::warn!("{VARIABLE} is set to '{}': faults will be injected", names.join(","));
    }
}

/// Whether the fault with this name happens now.
#[inline]
pub fn strikes(name: &str) -> bool {
    FAULTS.get().is_some_and(|faults| faults.iter().any(|fault| fault.strikes(name)))
}

/// Whether the system is to refuse an allocation on this thread.
#[inline]
pub fn starves() -> bool {
    FAULTS.get().is_some() && IS_STARVING.get()
}

/// Allocations fail while it lives. It holds whether they did before.
pub struct Starvation(bool);

impl Drop for Starvation {
    fn drop(&mut self) {
        IS_STARVING.set(self.0);
    }
}

/// Injects the faults of an entry point, and counts the call unless it is the housekeeper's.
#[inline]
pub fn enter(entry_point: &str) -> Option<Starvation> {
    #[cold]
    fn inject(faults: &[Fault], entry_point: &str) -> Option<Starvation> {
        let strikes_as = |prefix| {
            let is_meant = |it: &&Fault| it.name.strip_prefix(prefix) == Some(entry_point);
            faults.iter().filter(is_meant).any(Fault::takes_its_chance)
        };
        if strikes_as("hold:") && std::fs::exists("hold").is_ok_and(|it| it) {
            log::warn!("holding {entry_point}");
            while std::fs::exists("hold").is_ok_and(|it| it) {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        }
        let starvation = strikes_as("starve:").then(|| Starvation(IS_STARVING.replace(true)));
        assert!(!strikes(entry_point), "injected fault in {entry_point}");
        starvation
    }
    if entry_point != "sweep" {
        crate::status::TEST_CALLS.increment();
    }
    inject(FAULTS.get()?, entry_point)
}

impl Fault {
    fn parse(entry: &str) -> Self {
        let (name, period) = entry.split_once('=').unwrap_or((entry, "1"));
        let period = period.trim().parse().unwrap_or(1);
        Self { name: name.trim().into(), period, chances: AtomicU64::new(0) }
    }

    #[cold]
    fn strikes(&self, name: &str) -> bool {
        self.name == name && self.takes_its_chance()
    }

    fn takes_its_chance(&self) -> bool {
        (self.chances.fetch_add(1, Relaxed) + 1).is_multiple_of(self.period)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_strikes_at_its_period_and_only_its_own_name() {
        let fault = Fault::parse(" allocation = 3");
        assert!(!fault.strikes("other"));
        let strikes: Vec<_> = (0..6).map(|_| fault.strikes("allocation")).collect();
        assert_eq!(strikes, [false, false, true, false, false, true]);
    }

    #[test]
    fn fuzz_an_entry_of_any_text() {
        let pieces = ["a", "starve:", "=", " ", "0", "2", "-1", "99999999999999999999", "é", "\0"];
        for entry in testkit::scale::texts_of(&pieces) {
            let fault = Fault::parse(&entry);
            assert!(entry.trim_start().starts_with(&fault.name) && !fault.name.contains('='));
            assert_eq!(fault.strikes(&fault.name), fault.period == 1, "{entry:?}");
        }
    }
}
