//! Faults on request, so that tests reach the failure paths of the very library that ships.
//!
//! The server's environment variable `PK_GUARD_TEST_FAULTS` lists faults, as `name` (strikes every
//! time) or `name=N` (every Nth time). The name of an entry point makes it panic.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use once_cell::sync::OnceCell;

const VARIABLE: &str = "PK_GUARD_TEST_FAULTS";

struct Fault {
    name: String,
    period: u64,
    chances: AtomicU64,
}

static FAULTS: OnceCell<Vec<Fault>> = OnceCell::new();

pub fn read_environment() {
    if let Ok(list) = std::env::var(VARIABLE) {
        log::warn!("{VARIABLE} is set to '{list}': faults will be injected");
        FAULTS.get_or_init(|| list.split(',').map(Fault::parse).collect());
    }
}

/// Whether the fault with this name happens now.
#[inline]
pub fn strikes(name: &str) -> bool {
    FAULTS.get().is_some_and(|faults| faults.iter().any(|fault| fault.strikes(name)))
}

impl Fault {
    fn parse(entry: &str) -> Self {
        let (name, period) = entry.split_once('=').unwrap_or((entry, "1"));
        let period = period.trim().parse().unwrap_or(1);
        Self { name: name.trim().into(), period, chances: AtomicU64::new(0) }
    }

    #[cold]
    fn strikes(&self, name: &str) -> bool {
        self.name == name && (self.chances.fetch_add(1, Relaxed) + 1).is_multiple_of(self.period)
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
}
