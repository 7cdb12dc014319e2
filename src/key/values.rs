//! The values of keys. Those that fit 63 bits keep writers apart by starting at random.
//!
//! Rows that a table had before its key get lower values than new rows, so that they keep their place.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// No value that we make is lower, on either vendor.
pub const LEAST: u64 = 1 << 62;
const LEAST_OF_NEW_ROWS: u64 = LEAST + (1 << 60);
/// A table whose counter is beyond this is no longer followed, so that values never run out.
const MOST_TO_FOLLOW: u64 = i64::MAX as u64 - (1 << 56);
/// Two servers that write to one table would otherwise leap over each other without end.
const MOST_LEAPS: u64 = 16;

fn random_bits(bits: u32) -> u64 {
    RandomState::new().hash_one(()) >> (64 - bits)
}

/// Where an ALTER starts to number the rows that a table has.
pub fn start_for_old_rows() -> u64 {
    LEAST + random_bits(59)
}

/// Whether a field of a data file can be a value of ours.
pub fn is_value(field: &[u8]) -> bool {
    let number = str::from_utf8(field).ok().and_then(|text| text.parse::<u128>().ok());
    number.is_some_and(|number| (LEAST.into()..10_u128.pow(36)).contains(&number))
}

/// On MySQL, one sequence gives values to the new rows of all tables.
pub struct Sequence {
    next: AtomicU64,
    leaps: AtomicU64,
}

pub static SEQUENCE: Sequence = Sequence::new();

impl Sequence {
    const fn new() -> Self {
        Self { next: AtomicU64::new(0), leaps: AtomicU64::new(0) }
    }

    /// `counter` is above the table's values, or 0 if unknown. New rows follow the old ones if they can.
    /// `step` and `offset` are the session's, by which servers without the plugin keep apart.
    pub fn next(&self, counter: u64, step: u64, offset: u64) -> u64 {
        if self.next.load(Relaxed) == 0 {
            _ = self.next.compare_exchange(
                0,
                LEAST_OF_NEW_ROWS + random_bits(60),
                Relaxed,
                Relaxed,
            );
        }
        if (self.next.load(Relaxed) + 1..MOST_TO_FOLLOW).contains(&counter.saturating_sub(step))
            && self.leaps.fetch_add(1, Relaxed) < MOST_LEAPS
        {
            self.next.fetch_max(counter + random_bits(50), Relaxed);
        }
        let first = self.next.fetch_add(step, Relaxed);
        first + (offset % step + step - first % step) % step
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_rise_past_a_table_and_obey_the_step() {
        let sequence = Sequence::new();
        let first = sequence.next(0, 1, 1);
        assert!(first > start_for_old_rows());
        assert_eq!(sequence.next(first + 1, 1, 1), first + 1);
        let beyond = sequence.next(first + 1000, 10, 3);
        assert!(beyond > first + 1000 && beyond % 10 == 3);
        assert_eq!(sequence.next(u64::MAX, 10, 3), beyond + 10);
    }

    #[test]
    fn two_writers_of_one_table_stop_leaping() {
        let writers = [Sequence::new(), Sequence::new()];
        let mut highest = 0;
        for turn in 0..100_000 {
            highest = highest.max(writers[turn % 2].next(highest + 1, 1, 1));
        }
        assert!(highest < LEAST_OF_NEW_ROWS + (1 << 60) + (1 << 56));
    }

    #[test]
    fn a_users_number_is_no_value() {
        assert!(is_value(LEAST.to_string().as_bytes()) && is_value(&[b'9'; 36]));
        for field in [&b""[..], b"7", b"1798000000000000000", b"x", &[b'9'; 37], &[0xff]] {
            assert!(!is_value(field));
        }
    }
}
